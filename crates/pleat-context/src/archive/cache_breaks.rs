//! Why a call missed the provider's cache.

use std::collections::BTreeSet;

use pleat_core::history::continuity::Change;
use pleat_core::{Tokens, models};
use serde::Serialize;

use super::stored::Sent;
use crate::FoldReason;
use crate::log::records::Rewrote;

/// Caches work in blocks and take no short prompt, so a smaller shortfall is no miss.
const LEAST_MISS: Tokens = Tokens(1_024);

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
    /// The provider caches a history only up to a mark, and the client set none.
    NoCacheMarks,
    /// The provider reports no use of a cache at all.
    NoCacheReported,
    /// The provider reported a miss, and nothing that pleat can see explains it.
    Unknown,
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
            Self::NoCacheMarks => "the client sets no cache marks",
            Self::NoCacheReported => "the provider reports no caching",
            Self::Unknown => "cause unknown",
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

    fn of_rewrite(rewrote: &Rewrote) -> Option<Self> {
        match rewrote {
            Rewrote::Fold(fold) => (fold.reason != FoldReason::ClientEdit).then_some(Self::Fold),
            Rewrote::Unfold => Some(Self::Unfold),
            Rewrote::Thinking => Some(Self::RepairedThinking),
        }
    }

    /// The one of `causes` that a miss is charged to: pleat's own only if the cache would otherwise have been read.
    pub(super) fn to_blame(causes: &[Self]) -> Option<Self> {
        let rank = |cause: &Self| match cause {
            Self::NoCacheMarks | Self::NoCacheReported => 0,
            _ if cause.is_pleats() => 2,
            _ if cause.is_within_the_history() => 3,
            _ => 1,
        };
        causes.iter().copied().min_by_key(rank)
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

/// How a call stands to those before it in its conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Succession {
    /// It goes on from the end of its line.
    Extends,
    /// It takes the place of one call, which was a side request or has been edited.
    Replaces,
    /// It leaves a longer line behind.
    GoesBack,
}

/// The causes for `send`. `previous` is the latest on its line that may have filled the cache.
pub(super) fn of(
    sends: &[Sent],
    send: &Sent,
    previous: Option<&Sent>,
    succession: Succession,
    shadow: bool,
) -> Vec<CacheBreak> {
    let mut causes = BTreeSet::new();
    causes.extend((succession == Succession::GoesBack).then_some(CacheBreak::HistoryChanged));
    if let Some(previous) = previous {
        causes.extend(changes(sends, send, previous).filter(|cause| !(shadow && cause.is_pleats())));
        if missed_tokens(send, previous) > LEAST_MISS.max(send.state.estimated / 20) {
            let is_uncached = |send: &Sent| send.usage().is_some_and(|usage| !usage.uses_cache());
            if previous.state.lacks_cache_mark {
                causes.insert(CacheBreak::NoCacheMarks);
            } else if send.line(sends).take(3).all(is_uncached) {
                causes.insert(CacheBreak::NoCacheReported);
            } else if causes.is_empty() {
                causes.insert(CacheBreak::Unknown);
            }
        }
    }
    causes.into_iter().collect()
}

/// How much less of `send` the provider read from its cache than `previous` could have left there.
pub(super) fn missed_tokens(send: &Sent, previous: &Sent) -> Tokens {
    let usages = send.usage().zip(previous.usage());
    usages.map_or(Tokens::ZERO, |(now, then)| now.prompt.min(then.prompt) - now.cache_read)
}

/// What pleat, the client and time have changed since `previous`.
fn changes<'a>(sends: &'a [Sent], send: &'a Sent, previous: &'a Sent) -> impl Iterator<Item = CacheBreak> {
    let since = send.line(sends).take_while(|later| later.sequence > previous.sequence);
    let in_history = since.flat_map(|later| {
        let edit = later.state.edits.as_ref().and_then(|edits| edits.cause).map(CacheBreak::of_edit);
        edit.into_iter().chain(later.state.rewrote.as_ref().and_then(CacheBreak::of_rewrite))
    });
    let (now, then) = (&send.state, &previous.state);
    let others = [
        (now.model != then.model, CacheBreak::ModelChanged),
        (now.head.system != then.head.system, CacheBreak::SystemChanged),
        (now.head.tools != then.head.tools, CacheBreak::ToolsChanged),
        (has_expired(send, previous), CacheBreak::Expired),
    ];
    in_history.chain(others.into_iter().filter_map(|(changed, cause)| changed.then_some(cause)))
}

/// An entry may outlast its lifetime, so the provider's report has the last word.
fn has_expired(send: &Sent, previous: &Sent) -> bool {
    let was_read = send.usage().is_some_and(|usage| usage.cache_read * 2 > usage.prompt);
    let by_default = models::lookup(&send.state.model).cache_lifetime;
    !was_read
        && send.at.since(previous.at) > by_default.max(previous.state.cache_lifetime.unwrap_or_default())
}
