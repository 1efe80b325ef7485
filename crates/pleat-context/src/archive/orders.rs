//! Orders for a conversation's next request. They wait in its state, where any process finds them.

use pleat_core::history::item::Item;
use pleat_core::{Digest, Handle};
use pleat_store::{EntryKind, StateChange, Write};

use super::Archive;
use super::stored::Stored;
use crate::engine::until_uncontested;
use crate::log::records::{ItemMeta, UserOrder};
use crate::{Error, log};

/// How many of the newest conversations are asked for an item before its oldest holder is.
const RECENT: usize = 100;

impl Archive {
    /// Has a conversation folded at its next request. `focus` is a hint for the summarizer.
    pub fn order_fold(&self, conversation: &str, focus: Option<&str>) -> Result<(), Error> {
        self.order(conversation, |stored| {
            Ok(UserOrder::Fold { from: shortest_next_request(stored)?, focus: focus.map(str::to_owned) })
        })
    }

    /// Has a conversation's latest fold or prune undone at its next request.
    pub fn order_unfold(&self, conversation: &str) -> Result<(), Error> {
        self.order(conversation, |stored| {
            if stored.state.has_plugin {
                return Err(Error::Invalid(format!(
                    "the client of conversation {conversation:?} has replaced its history with the fold, which \
                     cannot be undone; the originals can still be searched, read and pinned"
                )));
            }
            match stored.in_force(stored.main_line(&stored.sends()?)?.1)?.undo {
                Some(_) => Ok(UserOrder::Unfold { from: shortest_next_request(stored)? }),
                None => Err(Error::Invalid(format!("conversation {conversation:?} has no fold to undo"))),
            }
        })
    }

    /// Has an item kept whole from the next request on, in the most recent conversation that has it.
    /// Returns that conversation's id.
    pub fn order_pin(&self, handle: &Handle) -> Result<String, Error> {
        let (id, link) = self.item_to_pin(handle)?;
        self.order(&id, |_| Ok(UserOrder::Pin { link }))?;
        Ok(id)
    }

    /// Takes a pin back, in the conversation that [`order_pin`](Self::order_pin) would choose, and returns its id.
    /// A checkpoint that holds the item keeps it until the next fold, so that the cache stays warm.
    pub fn order_unpin(&self, handle: &Handle) -> Result<String, Error> {
        let (id, link) = self.item_to_pin(handle)?;
        if !self.show(&id)?.pins.contains(handle) {
            return Err(Error::Invalid(format!("{handle} is not pinned in conversation {id:?}")));
        }
        self.order(&id, |_| Ok(UserOrder::Unpin { link }))?;
        Ok(id)
    }

    /// The last message of a conversation's main line that a person typed, folded or not.
    #[doc(hidden)]
    pub fn latest_request(&self, conversation: &str) -> Result<Option<Handle>, Error> {
        let stored = self.open(conversation)?;
        let (history, _) = stored.main_line(&stored.sends()?)?;
        let is_typed = |item: &Item| self.config.speakers().typed_text(None, &item.message()).is_some();
        Ok(history
            .chain()
            .items()
            .iter()
            .rposition(is_typed)
            .map(|position| history.chain().handle(position)))
    }

    /// The most recent conversation that has the item `handle`, and the item's link.
    fn item_to_pin(&self, handle: &Handle) -> Result<(String, Digest), Error> {
        let (oldest, entry) = self.locate(handle)?;
        if entry.kind != EntryKind::Item {
            return Err(Error::Invalid(format!("{handle} is not a single item, so it cannot be pinned")));
        }
        let ItemMeta { link, .. } = log::decode(handle.as_str(), &entry.meta)?;
        Ok((self.recent_holder(handle)?.unwrap_or(oldest.key.id), link))
    }

    fn recent_holder(&self, handle: &Handle) -> Result<Option<String>, Error> {
        for record in self.records(RECENT)? {
            if self.store.entry(&record.key, handle)?.is_some() {
                return Ok(Some(record.key.id));
            }
        }
        Ok(None)
    }

    fn order(&self, id: &str, make: impl Fn(&Stored<'_>) -> Result<UserOrder, Error>) -> Result<(), Error> {
        until_uncontested(|| {
            let mut stored = self.open(id)?;
            if let Some(child) = stored.continued_in() {
                return Err(Error::Ended { continued_in: child.to_owned() });
            }
            let order = make(&stored)?;
            stored.state.orders.push(order);

            let mut write = Write::to(stored.key, self.clock.now());
            let state = log::encode(&stored.state);
            write.state =
                Some(StateChange { expected_revision: stored.revision, dialect: stored.dialect, state });
            write.flush = true;
            Ok(self.store.commit(&[write])?)
        })
    }
}

/// The latest send may be a side request that is longer than the main line's next.
fn shortest_next_request(stored: &Stored<'_>) -> Result<usize, Error> {
    Ok(match &stored.state.owned {
        Some(owned) => owned.len,
        None => stored.latest_sends(2)?.iter().map(|send| send.state.len).min().unwrap_or(0),
    })
}
