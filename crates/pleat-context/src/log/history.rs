//! A history as the store has it: the items from the start of a chain to some tip.

use std::collections::{BTreeMap, BTreeSet};

use pleat_core::history::chain::Chain;
use pleat_core::history::item::Item;
use pleat_core::{Dialect, Digest, Handle, Timestamp};
use pleat_store::{ConversationKey, Entry, Store};

use super::records::{Injected, ItemMeta};
use crate::Error;

/// One item, in both its forms.
#[derive(Clone)]
pub(crate) struct Record {
    pub(crate) display: Item,
    pub(crate) sent: Option<Item>,
    pub(crate) meta: ItemMeta,
}

impl Record {
    pub(crate) fn read(dialect: Dialect, entry: &Entry) -> Result<Self, Error> {
        let item = |raw: &str| super::item(dialect, &entry.handle, raw);
        let meta = super::decode(entry.handle.as_str(), &entry.meta)?;
        Ok(Self { display: item(&entry.body)?, sent: entry.sent.as_deref().map(item).transpose()?, meta })
    }

    pub(crate) fn outgoing(&self) -> &Item {
        self.sent.as_ref().unwrap_or(&self.display)
    }

    pub(crate) fn handle(&self) -> Handle {
        Handle::of_item(&self.meta.link)
    }

    /// Its entry, after the item whose link is `previous`.
    pub(crate) fn entry(&self, previous: Option<&Digest>) -> Entry {
        super::item_entry(&self.meta, previous, &self.display, self.sent.as_ref())
    }
}

#[derive(Clone, Default)]
pub(crate) struct History {
    /// The forms that are sent.
    items: Vec<Item>,
    links: Vec<Digest>,
    times: Vec<Timestamp>,
    displays: BTreeMap<usize, Item>,
    expired: BTreeSet<usize>,
    pub(crate) injected: BTreeMap<usize, Injected>,
}

impl History {
    /// The history that ends with `tip`; empty unless all of its originals were kept.
    pub(crate) fn load(
        store: &dyn Store,
        conversation: &ConversationKey,
        dialect: Dialect,
        tip: Option<&Handle>,
    ) -> Result<Self, Error> {
        let lineage = tip.map(|tip| store.lineage(conversation, tip)).transpose()?.unwrap_or_default();
        let mut history = Self::default();
        if lineage.first().is_some_and(|first| first.parent.is_none()) {
            for entry in &lineage {
                history.push(Record::read(dialect, entry)?);
            }
        }
        Ok(history)
    }

    pub(crate) fn len(&self) -> usize {
        self.items.len()
    }

    pub(crate) fn chain(&self) -> Chain<'_> {
        Chain::new(&self.items, &self.links).with_displays(&self.displays)
    }

    pub(crate) fn record(&self, position: usize) -> Record {
        let (link, at, expired) =
            (self.links[position], self.times[position], self.expired.contains(&position));
        Record {
            display: self.chain().display(position).clone(),
            sent: self.displays.contains_key(&position).then(|| self.items[position].clone()),
            meta: ItemMeta { position, link, at, injected: self.injected.get(&position).cloned(), expired },
        }
    }

    pub(crate) fn position_of(&self, handle: &Handle) -> Option<usize> {
        self.links.iter().rposition(|link| Handle::of_item(link) == *handle)
    }

    /// The link of the item before `position`.
    pub(crate) fn link_before(&self, position: usize) -> Option<&Digest> {
        self.links[..position].last()
    }

    pub(crate) fn tip(&self) -> Option<Handle> {
        self.links.last().map(Handle::of_item)
    }

    pub(crate) fn push(&mut self, record: Record) {
        let position = self.len();
        self.items.push(record.outgoing().clone());
        self.links.push(record.meta.link);
        self.times.push(record.meta.at);
        self.expired.extend(record.meta.expired.then_some(position));
        self.injected.extend(record.meta.injected.map(|injected| (position, injected)));
        self.displays.extend(record.sent.map(|_| (position, record.display)));
    }
}
