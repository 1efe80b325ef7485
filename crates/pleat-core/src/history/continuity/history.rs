//! A history whose items keep their positions while a client edits them.

use std::collections::BTreeMap;

use super::Change;
use crate::Digest;
use crate::history::chain::{self, Chain};
use crate::history::item::Item;

/// Every item that a branch has had, in its latest form and under the link of its first.
#[derive(Clone, Debug, Default)]
pub struct EditedHistory {
    pub(super) items: Vec<Item>,
    links: Vec<Digest>,
    pub(super) edits: BTreeMap<usize, EditedItem>,
    /// The positions that the latest request changed, and how many requests in a row have changed each.
    pub(super) streaks: BTreeMap<usize, u32>,
}

/// What is kept of an item that its client has edited.
#[derive(Clone, Debug)]
pub struct EditedItem {
    /// The form in which it first came.
    pub(super) first: Item,
    /// The form that a checkpoint quotes: the latest but for what was only cleared. None if it was taken back.
    pub(crate) quoted: Option<Item>,
    /// What the client sends here, unless that is the item alone: nothing, or the item among inserted ones.
    pub(crate) sent: Option<Vec<Item>>,
}

/// What one request changed at one position.
#[derive(Clone, Debug)]
pub struct Revision {
    /// The position.
    pub position: usize,
    /// What kind of change it is.
    pub change: Change,
    /// What the client sends there now.
    pub sent: Vec<Item>,
    /// Which of those is the position's own item; none if that was dropped.
    pub own: Option<usize>,
}

impl EditedHistory {
    /// The history of `chain`, before any edit.
    pub fn of(chain: Chain<'_>) -> Self {
        Self { items: chain.items().to_vec(), links: chain.links().to_vec(), ..Self::default() }
    }

    /// The history as the ladder reads it.
    pub fn chain(&self) -> Chain<'_> {
        Chain::new(&self.items, &self.links).with_edits(&self.edits)
    }

    /// The forms that it holds beside those that its client sends, for weighing it.
    pub fn earlier_forms(&self) -> impl Iterator<Item = &Item> {
        self.edits.values().map(|edit| &edit.first)
    }

    /// Makes the changes of one request. Those at positions that it does not have are ignored.
    pub fn revise(&mut self, revisions: &[Revision]) {
        for Revision { position, change, sent, own } in revisions {
            let Some(item) = self.items.get_mut(*position) else { continue };
            let unedited = || EditedItem { first: item.clone(), quoted: Some(item.clone()), sent: None };
            let edit = self.edits.entry(*position).or_insert_with(unedited);
            let own = own.and_then(|index| sent.get(index));
            if !change.only_saves_room() || edit.quoted.is_none() {
                edit.quoted = own.cloned();
            }
            edit.sent = (sent.len() != 1).then(|| sent.clone());
            own.into_iter().for_each(|own| *item = own.clone());
        }
        let streak = |position| self.streaks.get(&position).map_or(1, |streak| streak.saturating_add(1));
        self.streaks =
            revisions.iter().map(|revision| (revision.position, streak(revision.position))).collect();
    }

    /// Adds items at the end. It must have some already.
    pub(super) fn extend(&mut self, items: &[Item]) {
        self.items.extend_from_slice(items);
        if let Some(first) = self.links.first().copied() {
            chain::extend_links(&mut self.links, &first, &self.items);
        }
    }
}
