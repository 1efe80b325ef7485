//! Turns what a client holds back into the whole history.

use pleat_core::history::chain;
use pleat_core::history::item::Item;
use pleat_core::{Digest, Tokens};

use super::{HeldHistory, outline};
use crate::Error;
use crate::log::history::History;
use crate::log::sends::Sent;

/// A whole history, as far as the store has it.
pub(super) struct Restored {
    pub(super) items: Vec<Item>,
    pub(super) links: Vec<Digest>,
    /// The size of the head, once a provider's report has shown it.
    pub(super) head: Option<Tokens>,
}

impl HeldHistory {
    /// The whole history behind the first `len` held items: that of the longest send which they start with, and
    /// then the new ones. Without such a send they stand for themselves, and a checkpoint among them starts a child.
    pub(super) fn restore(&self, len: usize) -> Result<Restored, Error> {
        let (store, held) = (self.engine.store(), &self.items()[..len]);
        let from_checkpoint = &held[self.outline.checkpoint.map_or(0, |(index, _)| index)..];
        let Some((known, send)) = self.longest_send(len)? else {
            return Ok(self.extended(&History::default(), from_checkpoint, None));
        };
        let state = Sent::decode(&send)?.state;
        let head = (!state.unsent || state.branch.reading.is_some()).then_some(state.head_tokens);
        let stored =
            History::load(store, &send.conversation, self.request.envelope().dialect(), state.tip.as_ref())?;
        if stored.len() != state.len {
            return Ok(self.extended(&History::default(), from_checkpoint, head));
        }

        // The notes after the last landmark may be in both.
        let is_note = |item: &&Item| outline::identity(&self.engine, item).is_none();
        let notes: Vec<_> = stored.chain().items().iter().rev().take_while(is_note).map(Item::id).collect();
        let repeated = held[known..].iter().take_while(|item| notes.contains(&item.id())).count();
        Ok(self.extended(&stored, &held[known + repeated..], head))
    }

    /// The latest of the sends that had the most of the first `len` items, and how many that is.
    fn longest_send(&self, len: usize) -> Result<Option<(usize, pleat_store::StoredSend)>, Error> {
        let (store, session) = (self.engine.store(), self.options.session.as_deref());
        for (known, anchor) in self.outline.prefixes().filter(|(known, _)| *known <= len) {
            if let Some(send) = store.sends_with_anchor(self.engine.namespace(), anchor, session, 1)?.pop() {
                return Ok(Some((known, send)));
            }
        }
        Ok(None)
    }

    fn extended(&self, stored: &History, new: &[Item], head: Option<Tokens>) -> Restored {
        let items = [stored.chain().items(), new].concat();
        let mut links = stored.chain().links().to_vec();
        chain::extend_links(&mut links, &self.root, &items);
        Restored { items, links, head }
    }
}
