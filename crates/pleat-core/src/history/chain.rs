//! A history as a hash chain: each link stands for an item and for everything before it.

use std::collections::BTreeMap;

use crate::history::continuity::EditedItem;
use crate::history::item::Item;
use crate::{Digest, Handle};

/// The items of a history after its head, with their links. A position is an index into it.
#[derive(Clone, Copy, Debug)]
pub struct Chain<'a> {
    items: &'a [Item],
    links: &'a [Digest],
    displays: &'a BTreeMap<usize, Item>,
    edits: &'a BTreeMap<usize, EditedItem>,
}

impl<'a> Chain<'a> {
    /// The chain of `items`, as far as they have `links`.
    pub fn new(items: &'a [Item], links: &'a [Digest]) -> Self {
        static NONE: BTreeMap<usize, Item> = BTreeMap::new();
        static UNEDITED: BTreeMap<usize, EditedItem> = BTreeMap::new();
        let len = items.len().min(links.len());
        Self { items: &items[..len], links: &links[..len], displays: &NONE, edits: &UNEDITED }
    }

    /// This chain, where the person wrote `displays` and something else was sent.
    #[must_use]
    pub fn with_displays(self, displays: &'a BTreeMap<usize, Item>) -> Self {
        Self { displays, ..self }
    }

    /// This chain, where its client has made `edits`.
    #[must_use]
    pub(crate) fn with_edits(self, edits: &'a BTreeMap<usize, EditedItem>) -> Self {
        Self { edits, ..self }
    }

    /// The first `len` items.
    #[must_use]
    pub fn prefix(self, len: usize) -> Self {
        let len = len.min(self.len());
        Self { items: &self.items[..len], links: &self.links[..len], ..self }
    }

    /// How many items it has.
    pub fn len(self) -> usize {
        self.items.len()
    }

    /// Whether it has none.
    pub fn is_empty(self) -> bool {
        self.items.is_empty()
    }

    /// Its items, with those that its client has dropped.
    pub fn items(self) -> &'a [Item] {
        self.items
    }

    /// Its links.
    pub fn links(self) -> &'a [Digest] {
        self.links
    }

    /// The item at `position` as the person wrote it.
    pub fn display(self, position: usize) -> &'a Item {
        self.displays.get(&position).unwrap_or(&self.items[position])
    }

    /// What its client sends at `position`: the item, unless that was dropped, and any inserted beside it.
    pub fn sent(self, position: usize) -> &'a [Item] {
        let edited = self.edits.get(&position).and_then(|edit| edit.sent.as_deref());
        edited.unwrap_or(&self.items[position..=position])
    }

    /// All that its client sends, each item with its position.
    pub fn all_sent(self) -> impl Iterator<Item = (usize, &'a Item)> {
        (0..self.len()).flat_map(move |position| self.sent(position).iter().map(move |item| (position, item)))
    }

    /// The item at `position` before its client cleared anything from it; none if the client took it back.
    pub fn uncleared(self, position: usize) -> Option<&'a Item> {
        self.edits.get(&position).map_or(Some(&self.items[position]), |edit| edit.quoted.as_ref())
    }

    /// The form of the item at `position` that a checkpoint quotes: uncleared, and as the person wrote it.
    pub fn quoted(self, position: usize) -> Option<&'a Item> {
        self.displays.get(&position).or_else(|| self.uncleared(position))
    }

    /// The items that its client inserted at `position`.
    pub fn inserted(self, position: usize) -> impl Iterator<Item = &'a Item> {
        self.sent(position).iter().filter(move |item| item.id() != self.items[position].id())
    }

    /// The handle of the item at `position`.
    pub fn handle(self, position: usize) -> Handle {
        Handle::of_item(&self.links[position])
    }
}

/// Extends `links`, which hold for the first of `items`, to all of them. The chain starts at `root`.
pub fn extend_links(links: &mut Vec<Digest>, root: &Digest, items: &[Item]) {
    for item in items.iter().skip(links.len()) {
        links.push(links.last().unwrap_or(root).chain(item.id()));
    }
}
