//! The Engine's records in a store: their names, their encoding, and the decisions that they add up to.

pub(crate) mod edits;
pub(crate) mod history;
pub(crate) mod origin;
pub(crate) mod packed;
pub(crate) mod records;
pub(crate) mod sends;

use std::collections::BTreeMap;

use pleat_core::dialect::head::HeadId;
use pleat_core::history::item::Item;
use pleat_core::history::overlay::Overlay;
use pleat_core::{Dialect, Digest, Handle};
use pleat_store::{ConversationKey, Document, Entry, EntryKind, Store};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::records::{Briefed, Decision, HandoffRecord, Injected, ItemMeta, Undo};
use crate::error::Error;

/// The kinds of document that a conversation has. A document's name is its kind, a slash and its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A request body with its leading items alone.
    Head,
    Decision,
    Ledger,
    Narrative,
    Checkpoint,
    StandIn,
    /// A later form of an item that its client edited.
    Form,
    Handoff,
}

impl Kind {
    pub(crate) fn prefix(self) -> &'static str {
        match self {
            Self::Head => "head/",
            Self::Decision => "decision/",
            Self::Ledger => "ledger/",
            Self::Narrative => "narrative/",
            Self::Checkpoint => "checkpoint/",
            Self::StandIn => "stand-in/",
            Self::Form => "form/",
            Self::Handoff => "handoff/",
        }
    }

    pub(crate) fn name(self, id: &Digest) -> String {
        format!("{}{id}", self.prefix())
    }

    /// A document that is named by its own hash, and that hash. It is stored as its difference from `earlier`.
    pub(crate) fn addressed(self, record: &impl Serialize, earlier: Option<&Document>) -> (Digest, Document) {
        let bytes = encode(record);
        let id = Digest::of(&bytes);
        (id, packed::pack(Document { name: self.name(&id), bytes }, earlier))
    }

    pub(crate) fn find<T: DeserializeOwned>(
        self,
        store: &dyn Store,
        conversation: &ConversationKey,
        id: &Digest,
    ) -> Result<Option<T>, Error> {
        let name = self.name(id);
        packed::find(store, conversation, &name)?
            .map(|found| decode(&name, &found.document.bytes))
            .transpose()
    }

    /// A document that another record refers to.
    pub(crate) fn load<T: DeserializeOwned>(
        self,
        store: &dyn Store,
        conversation: &ConversationKey,
        id: &Digest,
    ) -> Result<T, Error> {
        self.find(store, conversation, id)?.ok_or_else(|| Error::damaged(&self.name(id), "it is missing"))
    }
}

pub(crate) fn head_name(id: &HeadId) -> String {
    format!("{}{}-{}", Kind::Head.prefix(), id.system, id.tools)
}

#[expect(clippy::expect_used, reason = "records hold nothing that JSON cannot express")]
pub(crate) fn encode(record: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(record).expect("a record is plain data")
}

pub(crate) fn decode<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(bytes).map_err(|cause| Error::damaged(what, cause))
}

/// A stored item.
pub(crate) fn item(dialect: Dialect, handle: &Handle, raw: &str) -> Result<Item, Error> {
    Item::parse(dialect, raw).map_err(|cause| Error::damaged(handle.as_str(), cause))
}

/// The entry of an item that follows the one whose link is `previous`.
pub(crate) fn item_entry(
    meta: &ItemMeta,
    previous: Option<&Digest>,
    display: &Item,
    sent: Option<&Item>,
) -> Entry {
    Entry {
        handle: Handle::of_item(&meta.link),
        kind: EntryKind::Item,
        parent: previous.map(Handle::of_item),
        body: display.shared_raw(),
        sent: sent.map(Item::shared_raw),
        meta: encode(meta),
    }
}

/// The entry of the span from the start of a chain to the item whose link is `last`.
pub(crate) fn span_entry(last: &Digest) -> Entry {
    let (handle, parent) = (Handle::of_span(last), Some(Handle::of_item(last)));
    Entry { handle, kind: EntryKind::Span, parent, body: "".into(), sent: None, meta: Vec::new() }
}

impl Briefed {
    /// Any conversation of `namespace` may hold the record, since a branch can move. Empty once that is forgotten.
    pub(crate) fn load(&self, store: &dyn Store, namespace: &str) -> Result<HandoffRecord, Error> {
        let holder = store.find_document(namespace, &Kind::Handoff.name(&self.record))?;
        let record =
            holder.map(|(holder, _)| Kind::Handoff.find(store, &holder, &self.record)).transpose()?;
        Ok(record.flatten().unwrap_or_default())
    }
}

/// All that a decision and those it extends put in place.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct InForce {
    /// The latest of those decisions.
    pub(crate) id: Option<Digest>,
    pub(crate) overlay: Overlay,
    pub(crate) injected: BTreeMap<usize, Injected>,
    pub(crate) ledger: Option<Digest>,
    pub(crate) undo: Option<Undo>,
}

impl InForce {
    pub(crate) fn load(
        store: &dyn Store,
        conversation: &ConversationKey,
        id: Option<Digest>,
    ) -> Result<Self, Error> {
        let mut newest_first: Vec<Decision> = Vec::new();
        let mut next = id;
        while let Some(id) = next {
            let decision: Decision = Kind::Decision.load(store, conversation, &id)?;
            next = decision.extends;
            newest_first.push(decision);
        }
        let Decision { overlay, injected, ledger, undo, .. } = newest_first.pop().unwrap_or_default();
        let mut in_force = Self { id, overlay, injected, ledger, undo };
        for addition in newest_first.into_iter().rev() {
            in_force.overlay.edits.retain(|position, _| !addition.removed.contains(position));
            in_force.overlay.edits.extend(addition.overlay.edits);
            in_force.injected.extend(addition.injected);
        }
        Ok(in_force)
    }

    /// The ledger that `holder` has for these decisions, to be copied into another conversation.
    pub(crate) fn ledger_document(
        &self,
        store: &dyn Store,
        holder: &ConversationKey,
    ) -> Result<Option<Document>, Error> {
        self.ledger.map(|id| packed::copy(store, holder, &Kind::Ledger.name(&id))).transpose()
    }

    /// The decision that turns `earlier` into this, as small as it can be.
    pub(crate) fn decision_since(&self, earlier: &Self) -> Decision {
        let only_adds = earlier.id.is_some() && self.ledger == earlier.ledger && self.undo == earlier.undo;
        match self.overlay.changes_since(&earlier.overlay).filter(|_| only_adds) {
            Some((overlay, removed)) => {
                let new = self
                    .injected
                    .iter()
                    .filter(|(position, own)| earlier.injected.get(position) != Some(own));
                let injected = new.map(|(position, injected)| (*position, injected.clone())).collect();
                Decision { extends: earlier.id, overlay, removed, injected, ..Decision::default() }
            }
            None => {
                let Self { overlay, injected, ledger, undo, .. } = self.clone();
                Decision { extends: None, overlay, removed: Vec::new(), injected, ledger, undo }
            }
        }
    }
}
