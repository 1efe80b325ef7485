//! Reads what a handle names.

use pleat_core::history::message::Role;
use pleat_core::{Dialect, Handle, wire::json};
use pleat_store::{Entry, EntryKind};

use super::{Archive, Page, Paging};
use crate::{Error, log};

/// The text of one item or artifact.
pub(super) struct Passage {
    pub(super) handle: Handle,
    /// `None` for an artifact.
    pub(super) role: Option<Role>,
    pub(super) text: String,
}

impl Archive {
    /// One page of [`Archive::text`].
    pub fn read(&self, handle: &Handle, paging: Paging) -> Result<Page, Error> {
        let text =
            if paging.around == 0 { self.text(handle) } else { self.text_around(handle, paging.around) };
        paging.page(handle, &text?)
    }

    /// The last page of [`Archive::text`]. Only the limits of `paging` count, and not its start.
    pub fn tail(&self, handle: &Handle, paging: Paging) -> Result<Page, Error> {
        Ok(paging.last_page(handle, &self.text(handle)?))
    }

    /// The whole text of an item or an artifact, exactly. A span is a transcript of its items, first to last,
    /// each under a line with its handle and role.
    pub fn text(&self, handle: &Handle) -> Result<String, Error> {
        let entry = |Passage { handle: own, role, text }| match role {
            Some(role) if own != *handle => format!("[{own} {}]\n{text}\n\n", role.as_str()),
            _ => text,
        };
        self.passages(handle)?.map(|passage| passage.map(entry)).collect()
    }

    /// An item's JSON as it came, images included; for a span, an array of those; for an artifact, a string.
    pub fn json(&self, handle: &Handle) -> Result<String, Error> {
        let (conversation, entry) = self.locate(handle)?;
        Ok(match entry.kind {
            EntryKind::Item => entry.body.to_string(),
            EntryKind::Span => {
                json::array(self.items_of(&conversation.key, &entry)?.iter().map(|item| &item.body))
            }
            _ => json::quote(&entry.body),
        })
    }

    /// The one item or artifact that `handle` names, or each item of its span.
    pub(super) fn passages(
        &self,
        handle: &Handle,
    ) -> Result<impl Iterator<Item = Result<Passage, Error>> + use<>, Error> {
        let (conversation, entry) = self.locate(handle)?;
        let entries = if entry.kind == EntryKind::Span {
            self.items_of(&conversation.key, &entry)?
        } else {
            vec![entry]
        };
        let dialect = conversation.dialect;
        Ok(entries.into_iter().map(move |entry| Passage::of(dialect, &entry)))
    }

    fn items_of(
        &self,
        conversation: &pleat_store::ConversationKey,
        span: &Entry,
    ) -> Result<Vec<Entry>, Error> {
        let items = span.parent.as_ref().map(|last| self.store.lineage(conversation, last)).transpose()?;
        items
            .filter(|items| !items.is_empty())
            .ok_or_else(|| Error::damaged(span.handle.as_str(), "its items are missing"))
    }
}

impl Passage {
    pub(super) fn of(dialect: Dialect, entry: &Entry) -> Result<Self, Error> {
        let handle = entry.handle.clone();
        if entry.kind != EntryKind::Item {
            return Ok(Self { handle, role: None, text: entry.body.to_string() });
        }
        let message = log::item(dialect, &handle, &entry.body)?.message();
        Ok(Self { handle, role: Some(message.role), text: message.text() })
    }
}
