//! Keeps what narratives cost to a share of what the agent's own calls cost.
//!
//! Each call earns its branch some credit, and each narrative spends it. A request that follows no earlier one has
//! no credit, and draws on a reserve that all such requests share. So the share holds even where a client's edits
//! make every request look like a new conversation. Costs are counted in uncached input tokens of the agent's model.

use serde::{Deserialize, Serialize};

use crate::models::Prices;
use crate::{Tokens, Usage};

/// A summarizer is chosen for being cheaper than the agent's model, so one with no known price counts as this share.
const UNPRICED_SUMMARIZER: f64 = 1.0 / 3.0;
/// After this many calls a branch is surely being followed, and may spend what its next calls will earn.
const CALLS_TO_BE_TRUSTED: u32 = 8;
/// What the reserve starts with, and the most that it holds.
const RESERVE: f64 = 50_000.0;

/// What `usage` costs at `prices`, in uncached input tokens.
pub fn cost(usage: &Usage, prices: Option<Prices>) -> f64 {
    let prices = prices.unwrap_or(Prices::USUAL);
    prices.cost(usage) / prices.cost(&Usage { prompt: Tokens(1), ..Usage::default() })
}

/// What `usage` of a summarizer with the prices `own` costs, in uncached input tokens of the `agent`'s model.
pub fn cost_of_summarizer(usage: &Usage, own: Option<Prices>, agent: Option<Prices>) -> f64 {
    match own.zip(agent) {
        Some((own, agent)) => own.cost(usage) / agent.cost(&Usage { prompt: Tokens(1), ..Usage::default() }),
        None => cost(usage, agent) * UNPRICED_SUMMARIZER,
    }
}

/// What a branch may spend on narratives. Part of the stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Credit {
    balance: f64,
    calls: u32,
}

impl Credit {
    /// The credit after a call that `earned` so much.
    #[must_use]
    pub fn after_call(self, earned: f64) -> Self {
        Self { balance: (self.balance + earned).round(), calls: self.calls.saturating_add(1) }
    }

    /// The credit after a narrative of this `cost`, if the branch can afford one.
    pub fn after_narrative(self, cost: f64) -> Option<Self> {
        let can_afford = self.balance >= cost || (self.balance >= 0.0 && self.calls >= CALLS_TO_BE_TRUSTED);
        can_afford.then_some(Self { balance: (self.balance - cost).round(), ..self })
    }
}

/// What the branches without credit may spend together. Part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reserve(f64);

impl Default for Reserve {
    fn default() -> Self {
        Self(RESERVE)
    }
}

impl Reserve {
    /// The reserve after a request that `earned` so much asked for a narrative, and whether it may have one.
    pub fn after_request(self, earned: f64, cost: f64) -> (Self, bool) {
        let balance = (self.0 + earned).min(RESERVE);
        if balance >= 0.0 { (Self(balance - cost), true) } else { (Self(balance), false) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reserve_grants_what_its_requests_earn_and_one_narrative_more() {
        let (mut reserve, mut granted) = (Reserve::default(), 0);
        for _ in 0..1_000 {
            let (next, is_granted) = reserve.after_request(1_000.0, 100_000.0);
            (reserve, granted) = (next, granted + u32::from(is_granted));
        }
        assert_eq!(granted, 11);
    }

    #[test]
    fn only_a_branch_that_is_followed_may_go_into_debt_and_only_once() {
        let after = |calls| (0..calls).fold(Credit::default(), |credit, _| credit.after_call(10.0));
        assert_eq!(after(7).after_narrative(500.0), None);
        assert!(after(7).after_narrative(70.0).is_some());
        assert_eq!(after(8).after_narrative(500.0).unwrap().after_narrative(1.0), None);
    }
}
