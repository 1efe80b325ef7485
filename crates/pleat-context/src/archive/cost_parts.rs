//! What a cost was for.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use pleat_core::models::Prices;
use pleat_core::{Tokens, Usage};
use serde::Serialize;

use super::CacheBreak;

/// What a cost was for, in dollars. The parts add up to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CostParts {
    /// Input that was read from the cache.
    pub cache_reads: f64,
    /// Input that was sent for the first time.
    pub new_input: f64,
    /// Input that was paid for again because the cache was missed, by the cause.
    pub cache_breaks: BTreeMap<CacheBreak, f64>,
    /// Output, thinking included.
    pub output: f64,
    /// pleat's own calls for narratives.
    pub summaries: f64,
}

impl CostParts {
    /// The cost of the cache breaks, whatever their cause.
    pub fn all_cache_breaks(&self) -> f64 {
        self.cache_breaks.values().fold(0.0, |sum, cost| sum + cost)
    }

    /// The parts of a call of which `missed` tokens were sent again, if there is a `cause` for that.
    pub(super) fn of_call(prices: &Prices, usage: &Usage, cause: Option<CacheBreak>, missed: Tokens) -> Self {
        let cost = prices.itemized(usage);
        let cache_break = cause.filter(|_| missed > Tokens::ZERO).map(|cause| {
            (cause, cost.other_input * missed.as_f64() / (usage.prompt - usage.cache_read).as_f64())
        });
        Self {
            cache_reads: cost.cache_read,
            new_input: (cost.other_input - cache_break.map_or(0.0, |(_, cost)| cost)).max(0.0),
            cache_breaks: cache_break.into_iter().collect(),
            output: cost.output,
            summaries: 0.0,
        }
    }
}

impl AddAssign<&Self> for CostParts {
    fn add_assign(&mut self, other: &Self) {
        self.cache_reads += other.cache_reads;
        self.new_input += other.new_input;
        for (cause, cost) in &other.cache_breaks {
            *self.cache_breaks.entry(*cause).or_default() += cost;
        }
        self.output += other.output;
        self.summaries += other.summaries;
    }
}
