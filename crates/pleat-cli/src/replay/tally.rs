//! What some calls came to. Tallies add up, from one call to a whole folder of logs.

use std::ops::AddAssign;

use pleat_context::Tokens;
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Tally {
    pub(crate) calls: usize,
    /// Of calls and summaries together: in dollars, or at relative prices for a model that has none.
    pub(crate) cost: f64,
    pub(crate) summary_cost: f64,
    pub(crate) peak_context: Tokens,
    /// The sizes of all prompts together.
    pub(crate) prompt_tokens: Tokens,
    /// The calls that a provider would have refused.
    pub(crate) calls_over_window: usize,
    /// Folds and prunes, or a client's own compactions.
    pub(crate) folds: usize,
    /// The calls whose reply used a name or a line that was out of view.
    pub(crate) calls_missing: usize,
    pub(crate) names: Missed,
    pub(crate) lines: Missed,
    pub(crate) typed: Missed,
}

/// How many of some things were out of view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Missed {
    pub(crate) missed: usize,
    pub(crate) of: usize,
}

impl Tally {
    pub(crate) fn mean_context(&self) -> Tokens {
        self.prompt_tokens / self.calls as u64
    }

    /// Its cost as a share of that of `other`.
    pub(crate) fn cost_beside(&self, other: &Self) -> f64 {
        if other.cost > 0.0 { self.cost / other.cost } else { 1.0 }
    }
}

impl AddAssign<&Self> for Tally {
    fn add_assign(&mut self, other: &Self) {
        self.calls += other.calls;
        self.cost += other.cost;
        self.summary_cost += other.summary_cost;
        self.peak_context = self.peak_context.max(other.peak_context);
        self.prompt_tokens += other.prompt_tokens;
        self.calls_over_window += other.calls_over_window;
        self.folds += other.folds;
        self.calls_missing += other.calls_missing;
        self.names += other.names;
        self.lines += other.lines;
        self.typed += other.typed;
    }
}

impl Missed {
    pub(super) fn among<T>(things: &[T], is_in_view: impl Fn(&T) -> bool) -> Self {
        Self { missed: things.iter().filter(|thing| !is_in_view(thing)).count(), of: things.len() }
    }
}

impl AddAssign for Missed {
    fn add_assign(&mut self, other: Self) {
        self.missed += other.missed;
        self.of += other.of;
    }
}
