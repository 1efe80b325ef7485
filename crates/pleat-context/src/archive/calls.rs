//! The calls of a conversation: their sizes, their cost, and why the provider's cache was missed.

use std::collections::{BTreeSet, HashSet};

use pleat_core::history::continuity::Change;
use pleat_core::models::{self, Prices};
use pleat_core::plan::guards::SkipReason;
use pleat_core::{Timestamp, Tokens, Usage};
use serde::Serialize;

use super::stored::{Sent, Stored};
use super::{Archive, cost};
use crate::log::records::{Answer, Rewrote};
use crate::{Error, FoldReason, FoldReport};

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
    pub cost_without_pleat: Option<f64>,
    /// Why it could not read the call before it from the provider's cache; empty if it could.
    pub cache_breaks: Vec<CacheBreak>,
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
    /// The provider refused it as too large, or for its thinking.
    Refused,
}

/// Why a call could not read the one before it from the provider's cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CacheBreak {
    /// pleat folded or pruned.
    Fold,
    /// pleat undid a fold.
    Unfold,
    /// pleat removed thinking that the provider had refused.
    RepairedThinking,
    /// The client changed the model.
    ModelChanged,
    /// The client changed the system prompt.
    SystemChanged,
    /// The client changed the tools.
    ToolsChanged,
    /// The client rewound or edited the history.
    HistoryChanged,
    /// The cache had expired.
    Expired,
    /// The client wrote another time into an earlier message.
    ClockRewritten,
    /// The client moved, changed or took back a note of its own, such as a reminder.
    ReminderMoved,
    /// The client stripped thinking from earlier replies.
    ThinkingStripped,
    /// The client dropped earlier images or documents.
    ImagesDropped,
    /// The client cleared earlier results.
    ResultsCleared,
    /// The client dropped its oldest messages.
    WindowSlid,
    /// The client changed the text of an earlier message, or inserted one.
    MessageEdited,
}

impl CacheBreak {
    /// The cause in a few words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Fold => "a fold",
            Self::Unfold => "an unfold",
            Self::RepairedThinking => "repaired thinking",
            Self::ModelChanged => "the model changed",
            Self::SystemChanged => "the system prompt changed",
            Self::ToolsChanged => "the tools changed",
            Self::HistoryChanged => "the history was rewound or edited",
            Self::Expired => "the cache expired",

            Self::ClockRewritten => "the client rewrote a clock",
            Self::ReminderMoved => "the client moved a reminder",
            Self::ThinkingStripped => "the client stripped thinking",
            Self::ImagesDropped => "the client dropped images",
            Self::ResultsCleared => "the client cleared old results",
            Self::WindowSlid => "the client dropped old messages",
            Self::MessageEdited => "the client edited a message",
        }
    }

    fn of_edit(change: Change) -> Self {
        match change {
            Change::Clock => Self::ClockRewritten,
            Change::Note | Change::Trimmed => Self::ReminderMoved,
            Change::Thinking => Self::ThinkingStripped,
            Change::Media => Self::ImagesDropped,
            Change::Cleared => Self::ResultsCleared,
            Change::Window => Self::WindowSlid,
            Change::Inserted | Change::Extended | Change::Reworded => Self::MessageEdited,
        }
    }

    /// Whether the start of the prompt was still in the cache.
    pub(super) fn is_within_the_history(self) -> bool {
        self == Self::HistoryChanged || self > Self::Expired
    }

    /// Whether it would not have happened without pleat.
    pub fn is_pleats(self) -> bool {
        matches!(self, Self::Fold | Self::Unfold | Self::RepairedThinking)
    }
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
        // One request beside the line is a retry or a side request; more than one is a line left behind.
        let mut outgrown = HashSet::new();
        let calls = sends.iter().enumerate().filter_map(|(index, send)| {
            let went_back = send.state.base.map_or(index > 0, |base| outgrown.contains(&base));
            outgrown.extend(send.base(&sends).and_then(|base| base.state.base));
            is_wanted(send).then(|| self.call(stored, &sends, send, went_back))
        });
        Ok(calls.collect())
    }

    fn call(&self, stored: &Stored<'_>, sends: &[Sent], send: &Sent, went_back: bool) -> Call {
        let (state, usage, shadow) = (&send.state, send.usage(), stored.state.shadow);
        let previous =
            send.line(sends).skip(1).find(|earlier| Outcome::of(earlier).may_have_filled_the_cache());
        let mut cache_breaks = cache_breaks(sends, send, previous, went_back);
        cache_breaks
            .retain(|cause| !(shadow && cause.is_pleats()) && Outcome::of(send).may_have_filled_the_cache());

        let (tokens, tokens_without_pleat) = cost::sizes(send, shadow);
        let without =
            |usage| if shadow { usage } else { cost::without_pleat(send, usage, previous, &cache_breaks) };
        let prices = self.prices(&state.model).filter(|_| !state.unpriced);
        let price = |usage: Option<Usage>| Some(prices?.cost(&usage?));
        Call {
            sequence: send.sequence,
            conversation: stored.key.id.clone(),
            at: send.at,
            model: state.model.clone(),
            items: state.sent_len(),
            window: state.window,
            tokens,
            tokens_without_pleat,
            shadow,
            outcome: Outcome::of(send),
            usage,
            fold: send.fold().cloned(),
            unfolded: state.rewrote == Some(Rewrote::Unfold),
            skip: state.skip,
            cost: price(usage),
            cost_without_pleat: price(usage.map(without)),
            cache_breaks,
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
            Some(_) => Self::Refused,
        }
    }

    fn may_have_filled_the_cache(self) -> bool {
        matches!(self, Self::Pending | Self::Accepted)
    }
}

fn cache_breaks(sends: &[Sent], send: &Sent, previous: Option<&Sent>, went_back: bool) -> Vec<CacheBreak> {
    let mut causes: BTreeSet<_> = went_back.then_some(CacheBreak::HistoryChanged).into_iter().collect();
    if let Some(previous) = previous {
        for later in send.line(sends).take_while(|later| later.sequence > previous.sequence) {
            causes.extend(later.state.edits.as_ref().and_then(|edits| edits.cause).map(CacheBreak::of_edit));
            causes.extend(later.state.rewrote.as_ref().and_then(|rewrote| match rewrote {
                Rewrote::Fold(fold) => (fold.reason != FoldReason::ClientEdit).then_some(CacheBreak::Fold),
                Rewrote::Unfold => Some(CacheBreak::Unfold),
                Rewrote::Thinking => Some(CacheBreak::RepairedThinking),
            }));
        }
        let (now, then) = (&send.state, &previous.state);
        let changes = [
            (now.model != then.model, CacheBreak::ModelChanged),
            (now.head.system != then.head.system, CacheBreak::SystemChanged),
            (now.head.tools != then.head.tools, CacheBreak::ToolsChanged),
            (has_expired(send, previous), CacheBreak::Expired),
        ];
        causes.extend(changes.into_iter().filter_map(|(changed, cause)| changed.then_some(cause)));
    }
    causes.into_iter().collect()
}

/// A client can pay for a longer lifetime than the default, so the provider's report has the last word.
fn has_expired(send: &Sent, previous: &Sent) -> bool {
    let was_read = send.usage().is_some_and(|usage| usage.cache_read * 2 > usage.prompt);
    !was_read && send.at.since(previous.at) > models::lookup(&send.state.model).cache_lifetime
}
