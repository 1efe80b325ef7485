//! What keeps pleat from folding again and again to no effect. One state machine, with the clock as an
//! argument. It is asked only about folds that are optional: none that a request needs to fit.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Timestamp, Tokens};

const DEFERRAL: Duration = Duration::from_secs(300);
const BREAKER: Duration = Duration::from_secs(900);
const STRIKES_TO_BREAK: u32 = 2;
const FIRST_COOLDOWN: Duration = Duration::from_secs(30);
const LONGEST_COOLDOWN: Duration = Duration::from_secs(900);
/// A fold that saves less than this share is ineffective, and less growth than this is not real.
const REAL_CHANGE: f64 = 0.1;

/// The guards of one branch. Part of the stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Guards {
    deferred_until: Timestamp,
    strikes: u32,
    breaker_until: Timestamp,
    summary_failures: u32,
    cooldown_until: Timestamp,
    /// The size that the latest fold left.
    folded_to: Tokens,
    held_open: bool,
}

/// Why a fold was not made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SkipReason {
    /// The request is small enough.
    UnderTrigger,
    /// It has not grown since its last fold.
    AlreadyFolded,
    /// It has too few items, or all are protected.
    NothingToFold,
    /// It had nothing to fold a moment ago.
    Deferred,
    /// A fold would not have made it smaller.
    Ineffective,
    /// Two folds in a row saved too little.
    BreakerOpen,
    /// Its last fold was undone.
    Unfolded,
    /// Automatic folding is off.
    Disabled,
    /// The provider compacts it.
    ServerCompaction,
    /// The provider holds part of its history.
    PartialHistory,
    /// Its narrative is being written, and it still fits.
    NarrativePending,
    /// No narrative could be had, and the settings say to keep the history then.
    SummaryFailed,
    /// It takes up a paused reply, and so must repeat the request that was paused.
    Resumption,
    /// The provider refused its view as invalid, so it goes as it came.
    LastResort,
}

impl SkipReason {
    /// Whether it is too ordinary to tell anyone.
    pub fn is_silent(self) -> bool {
        matches!(self, Self::UnderTrigger | Self::AlreadyFolded)
    }

    /// Its name in reports and metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::UnderTrigger => "under_trigger",
            Self::AlreadyFolded => "already_folded",
            Self::NothingToFold => "nothing_to_fold",
            Self::Deferred => "deferred",
            Self::Ineffective => "ineffective",
            Self::BreakerOpen => "breaker_open",
            Self::Unfolded => "unfolded",
            Self::Disabled => "disabled",
            Self::ServerCompaction => "server_compaction",
            Self::PartialHistory => "partial_history",
            Self::NarrativePending => "narrative_pending",
            Self::SummaryFailed => "summary_failed",
            Self::Resumption => "resumption",
            Self::LastResort => "last_resort",
        }
    }
}

impl fmt::Display for SkipReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Guards {
    /// Why an optional fold of a prompt of `size` should not be tried now.
    pub(crate) fn objection(&self, size: Tokens, now: Timestamp) -> Option<SkipReason> {
        let objections = [
            (self.held_open, SkipReason::Unfolded),
            (size < self.folded_to.scaled(1.0 + REAL_CHANGE), SkipReason::AlreadyFolded),
            (now < self.breaker_until, SkipReason::BreakerOpen),
            (now < self.deferred_until, SkipReason::Deferred),
        ];
        objections.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }

    /// Whether the summarizer may be asked.
    pub fn may_summarize(&self, now: Timestamp) -> bool {
        now >= self.cooldown_until
    }

    /// There was nothing to fold. That is no strike: the conversation only has to grow.
    pub fn found_nothing(&mut self, now: Timestamp) {
        self.deferred_until = now + DEFERRAL;
    }

    /// A fold took a prompt from `before` to `after`.
    pub fn folded(&mut self, before: Tokens, after: Tokens, now: Timestamp) {
        (self.deferred_until, self.held_open, self.folded_to) =
            (Timestamp::default(), false, after.min(before));
        if after <= before.scaled(1.0 - REAL_CHANGE) {
            (self.strikes, self.breaker_until) = (0, Timestamp::default());
        } else if self.strikes + 1 >= STRIKES_TO_BREAK {
            (self.strikes, self.breaker_until) = (0, now + BREAKER);
        } else {
            self.strikes += 1;
        }
    }

    /// The user undid a fold. It stays undone for as long as the request fits.
    pub fn unfolded(&mut self) {
        self.held_open = true;
    }

    /// A narrative was written.
    pub fn summary_succeeded(&mut self) {
        (self.summary_failures, self.cooldown_until) = (0, Timestamp::default());
    }

    /// The summarizer failed. Each failure in a row doubles the time for which it is left alone.
    pub fn summary_failed(&mut self, now: Timestamp) {
        let cooldown = FIRST_COOLDOWN.saturating_mul(2_u32.saturating_pow(self.summary_failures));
        self.cooldown_until = now + cooldown.min(LONGEST_COOLDOWN);
        self.summary_failures = self.summary_failures.saturating_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LARGE: Tokens = Tokens(200_000);

    fn at(seconds: i64) -> Timestamp {
        Timestamp(seconds * 1_000)
    }

    #[test]
    fn nothing_to_fold_defers_for_five_minutes_and_is_no_strike() {
        let mut guards = Guards::default();
        (0..5).for_each(|_| guards.found_nothing(at(0)));
        assert_eq!(guards.objection(LARGE, at(299)), Some(SkipReason::Deferred));
        assert_eq!(guards.objection(LARGE, at(300)), None);
    }

    #[test]
    fn a_fold_clears_the_deferral_and_then_waits_for_real_growth() {
        let mut guards = Guards::default();
        guards.found_nothing(at(0));
        guards.folded(LARGE, Tokens(1_000), at(1));
        assert_eq!(guards.objection(Tokens(1_050), at(2)), Some(SkipReason::AlreadyFolded));
        assert_eq!(guards.objection(Tokens(1_200), at(2)), None);
    }

    #[test]
    fn two_strikes_open_a_breaker_that_closes_by_itself() {
        let mut guards = Guards::default();
        guards.folded(Tokens(1_000), Tokens(950), at(0));
        assert_eq!(guards.objection(LARGE, at(1)), None);
        guards.folded(Tokens(1_000), Tokens(950), at(1));
        assert_eq!(guards.objection(LARGE, at(2)), Some(SkipReason::BreakerOpen));
        assert_eq!(guards.objection(LARGE, at(901)), None);
    }

    #[test]
    fn the_summarizers_cooldown_grows_and_blocks_no_fold() {
        let mut guards = Guards::default();
        guards.summary_failed(at(0));
        assert!(!guards.may_summarize(at(29)) && guards.may_summarize(at(30)));
        guards.summary_failed(at(30));
        assert!(!guards.may_summarize(at(89)) && guards.may_summarize(at(90)));
        assert_eq!(guards.objection(LARGE, at(31)), None);
    }
}
