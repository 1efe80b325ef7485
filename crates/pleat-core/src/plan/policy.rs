//! When a fold pays for itself.
//!
//! History that could be folded costs *rent*: it is read from the cache at every call. A fold ends the rent,
//! for the price of writing a new prompt to the cache and of a summary. Nobody knows how many calls remain,
//! so pleat folds once the rent paid since the last fold has reached a multiple of that price.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::models::Prices;
use crate::plan::budget::Budget;
use crate::{Tokens, Usage};

/// How many calls ahead a fold is foreseen, so that its narrative is ready in time.
const CALLS_OF_NOTICE: f64 = 3.0;
/// What it costs to fold away text that is in use, as a multiple of writing it to the cache again. The agent must
/// also notice the loss and spend a call on it.
const COST_OF_INTERRUPTING: f64 = 4.0;
/// On a cold cache a fold costs no extra write, so it pays with this little to fold away.
const LEAST_SAVING_WHEN_COLD: Tokens = Tokens(10_000);

/// When to fold before the trigger.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Policy {
    /// Only at the trigger.
    Window,
    /// When a fold has clearly paid for itself.
    #[default]
    Balanced,
    /// Soon after a fold pays, and deeper.
    Thrifty,
}

/// What sets the priced policies apart.
struct Parameters {
    /// The rent to pay before a fold, as a multiple of the fold's price.
    patience: f64,
    /// A conversation with less than this to fold away is still small.
    least_saving: Tokens,
    /// The same on a cold cache, for one that has never been folded and so still has all its history in view.
    least_first_saving_when_cold: Tokens,
    /// What its folds keep.
    depth: Depth,
}

/// How much a fold keeps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Depth {
    /// The most that the checkpoint and the tail take together.
    pub(crate) largest_target: Tokens,
    /// The tail's share of that. It is small, since the checkpoint holds more of what is needed, per token.
    pub(crate) tail_share: f64,
}

impl Depth {
    /// The depth where nothing but the window presses.
    const USUAL: Self = Self { largest_target: Tokens(40_000), tail_share: 0.25 };
}

impl Policy {
    /// Every policy.
    pub const ALL: &[Self] = &[Self::Window, Self::Balanced, Self::Thrifty];

    /// The policy's name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Window => "window",
            Self::Balanced => "balanced",
            Self::Thrifty => "thrifty",
        }
    }

    fn parameters(self) -> Option<Parameters> {
        match self {
            Self::Window => None,
            Self::Balanced => Some(Parameters {
                patience: 2.0,
                least_saving: Tokens(38_000),
                least_first_saving_when_cold: Tokens(25_000),
                depth: Depth { largest_target: Tokens(24_000), tail_share: 0.2 },
            }),
            Self::Thrifty => Some(Parameters {
                patience: 1.0,
                least_saving: Tokens(15_000),
                least_first_saving_when_cold: Tokens(15_000),
                depth: Depth { largest_target: Tokens(14_000), tail_share: 0.1 },
            }),
        }
    }

    pub(crate) fn depth(self) -> Depth {
        self.parameters().map_or(Depth::USUAL, |parameters| parameters.depth)
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A name that is no [`Policy`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown policy {0:?}: expected window, balanced or thrifty")]
pub struct UnknownPolicy(String);

impl FromStr for Policy {
    type Err = UnknownPolicy;

    fn from_str(name: &str) -> Result<Self, UnknownPolicy> {
        Self::ALL
            .iter()
            .copied()
            .find(|policy| policy.as_str() == name)
            .ok_or_else(|| UnknownPolicy(name.to_owned()))
    }
}

/// The money at stake in a running conversation whose tokens have a price.
#[derive(Clone, Copy, Debug)]
pub struct Account {
    /// The model's prices.
    pub prices: Prices,
    /// The rent paid since the last fold, in dollars.
    pub rent_paid: f64,
    /// Whether the provider's cache has expired since the last call.
    pub cache_is_cold: bool,
    /// Whether a fold also pays for a summary.
    pub summarizes: bool,
}

/// What the policy thinks of folding now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advice {
    /// Not for a while.
    Wait,
    /// Within a few calls.
    Soon,
    /// Now: the rent has justified it.
    Paid,
    /// Now: the whole prompt must be written to the cache anyway.
    Cold,
}

impl Account {
    /// The rent of one call with a prompt of `size`: what it costs more than it would just after a fold.
    pub fn rent(&self, budget: &Budget, size: Tokens) -> f64 {
        let read = |prompt| self.prices.cost(&Usage { prompt, cache_read: prompt, ..Usage::default() });
        (read(size) - read(budget.head + budget.target)).max(0.0)
    }

    /// What `policy` advises for a prompt of `size`. `in_use` tells how much that is in use a fold would hide.
    pub fn advice(
        &self,
        policy: Policy,
        budget: &Budget,
        size: Tokens,
        was_folded: bool,
        in_use: impl FnOnce() -> Tokens,
    ) -> Advice {
        let Some(parameters) = policy.parameters() else { return Advice::Wait };
        let saving = size - budget.head - budget.target;
        let least_when_cold =
            if was_folded { LEAST_SAVING_WHEN_COLD } else { parameters.least_first_saving_when_cold };
        if self.cache_is_cold && saving >= least_when_cold {
            return Advice::Cold;
        } else if saving + budget.notice() < parameters.least_saving {
            return Advice::Wait;
        }
        let in_use = in_use();
        let rereading = self.prices.cost(&Usage { prompt: in_use, cache_write: in_use, ..Usage::default() });
        let price = self.price_of_a_fold(budget, size) + COST_OF_INTERRUPTING * rereading;
        let owed = parameters.patience * price - self.rent_paid;
        if saving >= parameters.least_saving && owed <= 0.0 {
            Advice::Paid
        } else if owed <= CALLS_OF_NOTICE * self.rent(budget, size) {
            Advice::Soon
        } else {
            Advice::Wait
        }
    }

    fn price_of_a_fold(&self, budget: &Budget, size: Tokens) -> f64 {
        let prompt = budget.head + budget.target;
        let rewritten = self.prices.cost(&Usage {
            prompt,
            cache_read: budget.head,
            cache_write: budget.target,
            ..Usage::default()
        });
        let read = self.prices.cost(&Usage { prompt, cache_read: prompt, ..Usage::default() });
        let summary = self.prices.cost(&Usage {
            prompt: size,
            cache_read: size,
            // A whole narrative takes more than this, and an addition less.
            output: budget.summary / 2,
            ..Usage::default()
        });
        rewritten - read + if self.summarizes { summary } else { 0.0 }
    }
}
