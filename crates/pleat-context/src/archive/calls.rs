//! The calls of a conversation: their sizes, their cost, and what came of them.

use std::collections::{BTreeSet, HashSet};

use pleat_core::models::Prices;
use pleat_core::plan::guards::SkipReason;
use pleat_core::{Handle, Timestamp, Tokens, Usage};
use serde::Serialize;

use super::alternatives::{Alternatives, SentCall};
use super::cache_breaks::{self, Succession};
use super::stored::{Sent, Stored};
use super::{Archive, CacheBreak, CostParts};
use crate::log::records::{Answer, Rewrote};
use crate::{Error, FoldReport};

/// One request, and what came of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Call {
    /// Rises with each call in the store.
    pub sequence: u64,
    /// The id of its conversation.
    pub conversation: String,
    /// When it was prepared.
    pub at: Timestamp,
    /// The model that it names.
    pub model: String,
    /// The items of its history, after the head.
    pub items: usize,
    /// The window in force.
    pub window: Tokens,
    /// The size of its view: the provider's count if there is one, or else an estimate.
    pub tokens: Tokens,
    /// The size of its whole history, on the same scale.
    pub tokens_without_pleat: Tokens,
    /// Whether its view was only recorded, and the whole history sent.
    pub shadow: bool,
    /// What came of it.
    pub outcome: Outcome,
    /// What the provider reported.
    pub usage: Option<Usage>,
    /// The fold or prune made for it.
    pub fold: Option<FoldReport>,
    /// Whether a fold was undone for it.
    pub unfolded: bool,
    /// Why no fold was made.
    pub skip: Option<SkipReason>,
    /// Its cost in dollars, if its usage was reported and its model has prices.
    pub cost: Option<f64>,
    /// An estimate of what the whole history would have cost, with a cache as warm as the client kept it.
    /// No client sends a history without end, so a saving is measured against `baseline_cost`.
    pub cost_without_pleat: Option<f64>,
    /// Why it could not read the call before it from the provider's cache; empty if it could.
    pub cache_breaks: Vec<CacheBreak>,
    /// Whether it takes the place of an earlier call: that was a side request, or its last turn has been edited.
    pub replaces_a_call: bool,
    /// The new items that it showed by their first and last lines.
    pub capped: Vec<Handle>,
    /// The HTTP status with which it failed, if that is known.
    pub error_status: Option<u16>,
    /// What its cost was for.
    pub cost_parts: CostParts,
    /// An estimate of its size for a client without pleat, which compacts at its own threshold.
    pub baseline_tokens: Tokens,
    /// An estimate of what that client would have paid for it, with any summary of its own.
    pub baseline_cost: Option<f64>,
    /// In shadow mode, an estimate of what it would have cost with its view sent, with any narrative.
    pub shadow_cost: Option<f64>,
}

/// What came of a [`Call`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// No request went out: it only records a decision, such as a fold made between turns.
    Unsent,
    /// No answer has been reported.
    Pending,
    /// The provider took it.
    Accepted,
    /// The provider refused it as too large, or as invalid.
    Refused,
    /// The provider answered with another error, such as a rate limit.
    Failed,
}

impl Archive {
    /// A conversation's calls on all its branches, oldest first.
    pub fn calls(&self, conversation: &str) -> Result<Vec<Call>, Error> {
        self.calls_of(&self.open(conversation)?, |_| true)
    }

    /// The latest `limit` calls of any conversation whose sequence numbers are above `sequence`, oldest first.
    #[doc(hidden)]
    pub fn calls_after(&self, sequence: u64, limit: usize) -> Result<Vec<Call>, Error> {
        let sends = match &self.only {
            Some(id) => self.store.sends(&self.key(id), limit)?,
            None => self.store.sends_after(self.owner.as_str(), sequence, limit)?,
        };
        let sends = || sends.iter().filter(|send| send.sequence > sequence);
        let wanted: HashSet<_> = sends().map(|send| send.sequence).collect();
        let mut calls = Vec::new();
        for id in sends().map(|send| &send.conversation.id).collect::<BTreeSet<_>>() {
            let Some(stored) = self.find(id)? else { continue };
            calls.extend(self.calls_of(&stored, |send| wanted.contains(&send.sequence))?);
        }
        calls.sort_by_key(|call| call.sequence);
        Ok(calls)
    }

    pub(super) fn calls_of(
        &self,
        stored: &Stored<'_>,
        is_wanted: impl Fn(&Sent) -> bool,
    ) -> Result<Vec<Call>, Error> {
        let sends = stored.sends()?;
        let (shadow, mut alternatives) = (stored.state.shadow, Alternatives::new(&self.config));
        // One request beside the line is a side request or an edited turn; more than one is a line left behind.
        let (mut extended, mut outgrown, mut calls) = (HashSet::new(), HashSet::new(), Vec::new());
        for (index, send) in sends.iter().enumerate() {
            let succession = match send.state.base {
                None if index > 0 => Succession::GoesBack,
                Some(base) if outgrown.contains(&base) => Succession::GoesBack,
                Some(base) if !extended.insert(base) => Succession::Replaces,
                _ => Succession::Extends,
            };
            outgrown.extend(send.base(&sends).and_then(|base| base.state.base));
            alternatives.follow(send, shadow);
            if is_wanted(send) {
                let previous =
                    send.line(&sends).skip(1).find(|it| Outcome::of(it).may_have_filled_the_cache());
                let mut breaks = cache_breaks::of(&sends, send, previous, succession, shadow);
                breaks.retain(|_| Outcome::of(send).may_have_filled_the_cache());
                let sent = SentCall { send, previous, breaks: &breaks, shadow };
                calls.push(self.call(&stored.key.id, sent, succession, &alternatives));
            }
        }
        Ok(calls)
    }

    fn call(
        &self,
        conversation: &str,
        sent: SentCall<'_>,
        succession: Succession,
        alternatives: &Alternatives<'_>,
    ) -> Call {
        let SentCall { send, previous, breaks, shadow } = sent;
        let (state, usage) = (&send.state, send.usage());
        let prices = self.prices(&state.model).filter(|_| !state.unpriced);
        let prices = prices.map(|prices| prices.for_cache_lifetime(state.cache_lifetime));
        let price = |usages: Option<Vec<Usage>>| {
            prices.zip(usages).map(|(prices, usages)| usages.iter().map(|usage| prices.cost(usage)).sum())
        };
        let missed = previous.map_or(Tokens::ZERO, |previous| cache_breaks::missed_tokens(send, previous));
        let parts =
            |(prices, usage)| CostParts::of_call(&prices, &usage, CacheBreak::to_blame(breaks), missed);
        let (view, whole, baseline) =
            (alternatives.view(sent), alternatives.whole(sent), alternatives.baseline(sent));
        Call {
            sequence: send.sequence,
            conversation: conversation.to_owned(),
            at: send.at,
            model: state.model.clone(),
            items: state.sent_len(),
            window: state.window,
            tokens: view.tokens,
            tokens_without_pleat: whole.tokens,
            shadow,
            outcome: Outcome::of(send),
            usage,
            fold: send.fold().cloned(),
            unfolded: state.rewrote == Some(Rewrote::Unfold),
            skip: state.skip,
            cost: price(usage.map(|usage| vec![usage])),
            cost_without_pleat: price(whole.usages),
            cache_breaks: breaks.to_vec(),
            replaces_a_call: succession == Succession::Replaces && !state.unsent,
            capped: state.capped.clone(),
            error_status: if let Some(Answer::Failed { status }) = send.answer { status } else { None },
            cost_parts: prices.zip(usage).map(parts).unwrap_or_default(),
            baseline_tokens: baseline.tokens,
            baseline_cost: price(baseline.usages),
            shadow_cost: price(view.usages).filter(|_| shadow),
        }
    }

    pub(super) fn prices(&self, model: &str) -> Option<Prices> {
        self.config.prices_of(model)
    }
}

impl Outcome {
    fn of(send: &Sent) -> Self {
        match send.answer {
            _ if send.state.unsent => Self::Unsent,
            None => Self::Pending,
            Some(Answer::Accepted { .. }) => Self::Accepted,
            Some(Answer::Failed { .. }) => Self::Failed,
            Some(_) => Self::Refused,
        }
    }

    fn may_have_filled_the_cache(self) -> bool {
        matches!(self, Self::Pending | Self::Accepted)
    }
}
