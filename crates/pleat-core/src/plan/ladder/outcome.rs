//! What climbing the ladder came to.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Scene;
use crate::Tokens;
use crate::history::overlay::Overlay;
use crate::plan::budget::{Budget, Size};

/// A view that was made smaller, and what that took.
#[derive(Clone, Debug)]
pub struct Shrunk {
    /// The decisions now in force.
    pub overlay: Overlay,
    /// How many items were capped.
    pub capped: usize,
    /// How many results and images became stubs.
    pub pruned: usize,
    /// Whether a checkpoint was written.
    pub folded: bool,
    /// Whether the tail or the checkpoint had to be smaller than usual.
    pub squeezed: bool,
}

impl Shrunk {
    pub(super) fn of(overlay: Overlay) -> Self {
        Self { overlay, capped: 0, pruned: 0, folded: false, squeezed: false }
    }

    /// The rungs that ran.
    pub fn rungs(&self) -> Vec<Rung> {
        let rungs = [
            (self.capped > 0, Rung::Cap),
            (self.pruned > 0, Rung::Prune),
            (self.folded, Rung::Fold),
            (self.squeezed, Rung::Squeeze),
        ];
        rungs.into_iter().filter_map(|(ran, rung)| ran.then_some(rung)).collect()
    }

    /// What ended the matter.
    pub fn strategy(&self) -> Strategy {
        let has_narrative = self.overlay.fold.as_ref().is_some_and(|fold| fold.narrative.is_some());
        match self {
            Self { squeezed: true, .. } => Strategy::Squeeze,
            Self { folded: true, .. } if has_narrative => Strategy::Narrative,
            Self { folded: true, .. } => Strategy::Ledger,
            Self { pruned: 1.., .. } => Strategy::PruneSufficient,
            _ => Strategy::CapSufficient,
        }
    }
}

/// Declares an enum whose variants are known outside by the given names.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            /// Its name in reports and metrics.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

named! {
    /// A rung of the ladder.
    Rung {
        /// An oversized result or paste is shown by its first and last lines.
        Cap = "cap",
        /// Old results and images became stubs.
        Prune = "prune",
        /// The start of the history became a checkpoint.
        Fold = "fold",
        /// The tail or the checkpoint shrank until the request fitted.
        Squeeze = "squeeze",
    }
}

named! {
    /// What made a view small enough.
    Strategy {
        /// Caps alone.
        CapSufficient = "cap_sufficient",
        /// Stubs, with no checkpoint.
        PruneSufficient = "prune_sufficient",
        /// A checkpoint written by code alone.
        Ledger = "ledger",
        /// A checkpoint with a narrative.
        Narrative = "narrative",
        /// A squeeze.
        Squeeze = "squeeze",
    }
}

named! {
    /// Why a view was made smaller.
    FoldReason {
        /// It was above the trigger.
        Trigger = "trigger",
        /// It did not fit.
        DoesNotFit = "does_not_fit",
        /// The provider refused it as too large.
        Overflow = "overflow",
        /// The rent on its history had paid for a fold.
        Price = "price",
        /// The provider's cache had expired anyway.
        ColdCache = "cold_cache",
        /// The user asked.
        Ordered = "ordered",
        /// The client edited something that the checkpoint stands for, so that was written again.
        ClientEdit = "client_edit",
        /// The provider refused it as invalid, so all of it was folded.
        LastResort = "last_resort",
    }
}

impl FoldReason {
    /// Whether the request could also be sent as it is.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::Trigger | Self::Price | Self::ColdCache)
    }
}

/// A request that cannot be made to fit, with the sizes of its parts in the provider's tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[non_exhaustive]
pub struct DoesNotFit {
    /// The window.
    pub window: Tokens,
    /// The most that a prompt may take of it.
    pub available: Tokens,
    /// The system prompt, with the items that set standing state.
    pub system: Tokens,
    /// The tool definitions.
    pub tools: Tokens,
    /// Pinned items.
    pub pinned: Tokens,
    /// The least that the history can shrink to, apart from pinned items.
    pub history: Tokens,
    /// The size of the smallest body.
    pub bytes: u64,
    /// The largest body that the provider takes.
    pub max_bytes: u64,
    /// Whether the history was left whole because automatic folding is off.
    pub folding_is_off: bool,
}

impl DoesNotFit {
    /// `smallest` is the whole request, of which `standing` is neither in the head nor foldable.
    pub(super) fn new(scene: &Scene<'_>, smallest: Size, standing: Tokens) -> Self {
        let pinned = (0..scene.chain.len()).filter(|position| scene.is_pinned(*position));
        let pinned = scene.size_of(pinned.map(|position| &scene.chain.items()[position])).tokens;
        let head = Self::of_head(&scene.budget, scene.gauge.piece(scene.tools), smallest.bytes);
        let rest = smallest.tokens - head.total() - standing;
        Self { system: head.system + standing, pinned: pinned.min(rest), history: rest - pinned, ..head }
    }

    /// The error for a request with no history, whose head of `bytes` has `tools` among its tokens.
    pub fn of_head(budget: &Budget, tools: Tokens, bytes: u64) -> Self {
        Self {
            window: budget.limits.window,
            available: budget.last_resort,
            system: budget.head - tools,
            tools,
            pinned: Tokens::ZERO,
            history: Tokens::ZERO,
            bytes,
            max_bytes: budget.limits.bytes,
            folding_is_off: false,
        }
    }

    pub(super) fn unfolded(scene: &Scene<'_>, overlay: &Overlay) -> Self {
        Self {
            folding_is_off: true,
            available: scene.budget.ceiling,
            ..Self::new(scene, scene.size(overlay), Tokens::ZERO)
        }
    }

    /// The size of the smallest request.
    pub fn total(&self) -> Tokens {
        self.system + self.tools + self.pinned + self.history
    }
}

impl fmt::Display for DoesNotFit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { window, available, system, tools, pinned, history, bytes, max_bytes, .. } = self;
        let cause = if self.folding_is_off {
            "does not fit, and automatic folding is off"
        } else {
            "cannot be made to fit"
        };
        write!(
            f,
            "the request {cause}: it needs {} tokens (system prompt {system}, tools {tools}, ",
            self.total()
        )?;
        write!(f, "pinned items {pinned}, history {history}), and a window of {window} leaves {available}")?;
        if bytes > max_bytes {
            write!(f, "; it has {bytes} bytes, and the limit is {max_bytes}")?;
        }
        Ok(())
    }
}
