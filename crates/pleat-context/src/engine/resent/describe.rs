//! What a request tells of its conversation, for people who look for it later: its origin, its title and its dates.

use pleat_core::Timestamp;
use pleat_core::history::opening;
use pleat_store::{ConversationKey, StateChange, Write};

use super::ClientRequest;
use crate::log;
use crate::log::records::{ConversationState, Origin};

impl ClientRequest<'_> {
    /// `state` with what this request adds to it, if it adds anything. The conversation's own items start at `first`,
    /// and those before `seen` have been looked at before.
    pub(super) fn described(
        &self,
        state: &ConversationState,
        first: usize,
        seen: usize,
    ) -> Option<ConversationState> {
        let (config, items) = (self.engine.config(), self.chain.items());
        let (origin, unread) = match &state.origin {
            None => (Some(Origin::of(&self.head, items, self.options, config)), Some(first)),
            Some(known) => {
                (known.completed_by(self.options), state.title.is_empty().then_some(seen.max(first)))
            }
        };
        let title = unread
            .filter(|_| config.keep_originals())
            .map(|start| opening::title(&items[start..], config.speakers()));
        let title = title.filter(|title| !title.is_empty());
        (origin.is_some() || title.is_some()).then(|| ConversationState {
            origin: origin.or_else(|| state.origin.clone()),
            title: title.unwrap_or_else(|| state.title.clone()),
            ..state.clone()
        })
    }

    /// Replaces the state at `revision`, or at 0 creates the conversation, dated by its first item.
    pub(super) fn state_write(
        &self,
        key: &ConversationKey,
        revision: u64,
        state: &ConversationState,
    ) -> Write {
        let mut write = Write::to(key.clone(), self.time_from_end(self.chain.len() - 1));
        let dialect = self.head.envelope.dialect();
        write.state = Some(StateChange { expected_revision: revision, dialect, state: log::encode(state) });
        write
    }

    /// When the item was written that has `later` items after it.
    pub(super) fn time_from_end(&self, later: usize) -> Timestamp {
        let (times, now) = (&self.options.times, self.engine.now());
        times.iter().nth_back(later).or(times.first()).map_or(now, |time| now.min(*time))
    }
}
