//! One conversation's records, decoded.

use pleat_core::dialect::head::Head;
use pleat_core::history::chain::Chain;
use pleat_core::history::continuity::EditedHistory;
use pleat_core::history::item::Item;
use pleat_core::wire::request::{Envelope, Request};
use pleat_core::{Dialect, Handle, Timestamp};
use pleat_store::{ConversationKey, ConversationRecord, Store};

use crate::Error;
use crate::log::history::History;
use crate::log::records::{ConversationState, Origin, Relation};
pub(super) use crate::log::sends::Sent;
use crate::log::{self, InForce, packed};

/// A conversation, and the store that has the rest of it.
pub(super) struct Stored<'a> {
    store: &'a dyn Store,
    pub(super) key: ConversationKey,
    pub(super) dialect: Dialect,
    pub(super) revision: u64,
    pub(super) state: ConversationState,
    pub(super) created: Timestamp,
    pub(super) updated: Timestamp,
}

/// The items of one branch.
pub(super) enum BranchHistory {
    Unedited(History),
    Edited(EditedHistory),
}

impl<'a> Stored<'a> {
    pub(super) fn new(store: &'a dyn Store, record: ConversationRecord) -> Result<Self, Error> {
        let ConversationRecord { key, dialect, revision, state, created, updated } = record;
        let state = log::decode(&format!("conversation {}", key.id), &state)?;
        Ok(Self { store, key, dialect, revision, state, created, updated })
    }

    pub(super) fn origin(&self) -> Origin {
        self.state.origin.clone().unwrap_or_default()
    }

    /// The id of the conversation that has the originals behind this one's opening: a view of it, a summary or a brief.
    pub(super) fn resumes(&self) -> Option<&str> {
        let parent = self.state.parent.as_ref().filter(|parent| {
            matches!(parent.relation, Relation::Resumed | Relation::Summarized | Relation::HandedOver)
        });
        parent.map(|parent| parent.id.as_str())
    }

    /// The id of the conversation that took its place at a fold.
    pub(super) fn continued_in(&self) -> Option<&str> {
        self.state.owned.as_ref()?.continued_in.as_deref()
    }

    /// Its latest `limit` sends, oldest first.
    pub(super) fn latest_sends(&self, limit: usize) -> Result<Vec<Sent>, Error> {
        self.store.sends(&self.key, limit)?.iter().map(Sent::decode).collect()
    }

    pub(super) fn sends(&self) -> Result<Vec<Sent>, Error> {
        self.latest_sends(usize::MAX)
    }

    /// The newest item of its main line, and that line's length.
    pub(super) fn tip<'s>(&'s self, sends: &'s [Sent]) -> (Option<&'s Handle>, usize) {
        match (&self.state.owned, sends.last()) {
            (Some(owned), _) => (owned.tip.as_ref(), owned.len),
            (None, Some(latest)) => (latest.state.tip.as_ref(), latest.state.len),
            (None, None) => (None, 0),
        }
    }

    /// The history of its main line, and the latest send of that.
    pub(super) fn main_line<'s>(
        &self,
        sends: &'s [Sent],
    ) -> Result<(BranchHistory, Option<&'s Sent>), Error> {
        let history = self.history(self.tip(sends).0, sends)?;
        let latest = if self.state.owned.is_some() { history.latest_of(sends) } else { sends.last() };
        Ok((history, latest))
    }

    /// The history that ends with `tip`, as the latest of `sends` that ends there had it. It is empty unless all of
    /// its originals were kept.
    pub(super) fn history(&self, tip: Option<&Handle>, sends: &[Sent]) -> Result<BranchHistory, Error> {
        let first_forms = History::load(self.store, &self.key, self.dialect, tip)?;
        let Some(send) = sends
            .iter()
            .rfind(|send| send.state.tip.as_ref() == tip)
            .filter(|send| send.state.edits.is_some())
        else {
            return Ok(BranchHistory::Unedited(first_forms));
        };
        let line = send.line(sends).map(|send| &send.state);
        log::edits::replayed(self.store, &self.key, self.dialect, first_forms.chain(), line)
            .map(BranchHistory::Edited)
    }

    /// The head that `send` had; an empty one if nothing was sent yet.
    pub(super) fn head(&self, send: Option<&Sent>) -> Result<Head, Error> {
        let Some(name) = send.map(|send| log::head_name(&send.state.head)) else {
            return Ok(Head { envelope: Envelope::from_fields(self.dialect, b"{}")?, items: Vec::new() });
        };
        let body = packed::load(self.store, &self.key, &name)?.document.bytes;
        let request = Request::parse(self.dialect, &body).map_err(|cause| Error::damaged(&name, cause))?;
        Ok(Head { envelope: request.envelope().clone(), items: request.items().to_vec() })
    }

    pub(super) fn in_force(&self, send: Option<&Sent>) -> Result<InForce, Error> {
        InForce::load(self.store, &self.key, send.and_then(|send| send.state.decision))
    }
}

impl BranchHistory {
    pub(super) fn chain(&self) -> Chain<'_> {
        match self {
            Self::Unedited(history) => history.chain(),
            Self::Edited(history) => history.chain(),
        }
    }

    /// Its first `len` items as they were written, before the client cleared or dropped any.
    pub(super) fn originals(&self, len: usize) -> Vec<Item> {
        (0..len.min(self.chain().len()))
            .filter_map(|position| self.chain().quoted(position))
            .cloned()
            .collect()
    }

    /// Whether `send` was made of this history, or of a part of it.
    pub(super) fn includes(&self, send: &Sent) -> bool {
        let link = send.state.len.checked_sub(1).and_then(|last| self.chain().links().get(last));
        link.is_some_and(|link| Some(Handle::of_item(link)) == send.state.tip)
    }

    /// The latest of `sends` that it includes.
    pub(super) fn latest_of<'s>(&self, sends: &'s [Sent]) -> Option<&'s Sent> {
        sends.iter().rfind(|send| self.includes(send))
    }
}
