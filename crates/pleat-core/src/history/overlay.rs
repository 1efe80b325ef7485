//! The decisions in force on a chain. They hold the exact bytes that they put in place, and are replayed,
//! never recomputed. The serialized forms here are part of the stored format.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::dialect::marks;
use crate::history::chain::Chain;
use crate::history::item::Item;
use crate::{Digest, Handle};

/// What stands in for the items of a chain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overlay {
    /// The checkpoint, once there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fold: Option<Arc<Fold>>,
    /// What is shown in place of single items, by position.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub edits: BTreeMap<usize, Edit>,
    /// Text that joins the system prompt until the next fold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Arc<str>>,
}

/// A checkpoint in place of everything before a cut.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fold {
    /// The position of the first item that stays.
    pub cut: usize,
    /// The length of the chain when the fold was made.
    pub made_at: usize,
    /// The message that stands for the span.
    pub checkpoint: Item,
    /// Whether the checkpoint's message holds the item at the cut as well.
    pub joined: bool,
    /// Folded items that stay in view: those that set tools or settings, and the provider's own summary.
    pub carried: Vec<Carried>,
    /// The span's handle.
    pub span: Handle,
    /// The narrative in the checkpoint.
    pub narrative: Option<Narrative>,
}

/// An item that crosses folds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Carried {
    /// What it sets. A later item with the same subject takes its place.
    pub subject: Digest,
    /// The item.
    pub item: Item,
}

/// A model's account of the start of a chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Narrative {
    /// The account.
    pub text: String,
    /// How many items it covers.
    pub covers: usize,
}

/// What is shown in place of one item.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// The most that was done to it.
    pub kind: EditKind,
    /// Usually one item; none if it was all thinking, and more where a missing result was added.
    pub items: Vec<Item>,
}

/// Why an item is not shown as it came, from the slightest change to the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EditKind {
    /// The provider would have refused it.
    Repair,
    /// Context was added to it.
    Injection,
    /// It is shown by its first and last lines.
    Cap,
    /// Its results or images became stubs.
    Prune,
}

impl Overlay {
    /// The position of the first item in view.
    pub fn cut(&self) -> usize {
        self.fold.as_ref().map_or(0, |fold| fold.cut)
    }

    /// The first position that is shown on its own, and so can be edited: after the checkpoint's message.
    pub fn first_apart(&self) -> usize {
        self.fold.as_ref().map_or(0, |fold| fold.cut + usize::from(fold.joined))
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.fold.is_none() && self.edits.is_empty() && self.instructions.is_none()
    }

    /// What stands for the item at `position`.
    pub fn shown<'a>(&'a self, chain: Chain<'a>, position: usize) -> &'a [Item] {
        self.edits.get(&position).map_or_else(|| chain.sent(position), |edit| &edit.items)
    }

    /// What was done to the item at `position`.
    pub fn kind_at(&self, position: usize) -> Option<EditKind> {
        self.edits.get(&position).map(|edit| edit.kind)
    }

    /// Shows `items` at `position`.
    pub fn show(&mut self, position: usize, kind: EditKind, items: &[Item]) {
        let kind = self.kind_at(position).map_or(kind, |earlier| earlier.max(kind));
        self.edits.insert(position, Edit { kind, items: items.iter().map(marks::stripped).collect() });
    }

    /// Replaces each item shown at `position` for which `change` gives another, and says whether any was.
    pub fn change(
        &mut self,
        chain: Chain<'_>,
        position: usize,
        kind: EditKind,
        mut change: impl FnMut(&Item) -> Option<Item>,
    ) -> bool {
        let shown = self.shown(chain, position);
        let items: Vec<_> = shown.iter().map(|item| change(item).unwrap_or_else(|| item.clone())).collect();
        let changed = items != shown;
        if changed {
            self.show(position, kind, &items);
        }
        changed
    }

    /// The edits to add to `earlier`, and the positions of those to take from it, if that is enough to get this.
    pub fn changes_since(&self, earlier: &Self) -> Option<(Self, Vec<usize>)> {
        let new = self.edits.iter().filter(|(position, edit)| earlier.edits.get(position) != Some(edit));
        let gone = earlier.edits.keys().filter(|position| !self.edits.contains_key(position));
        (self.fold == earlier.fold && self.instructions == earlier.instructions).then(|| {
            let edits = new.map(|(position, edit)| (*position, edit.clone())).collect();
            (Self { edits, ..Self::default() }, gone.copied().collect())
        })
    }

    /// Whether it can be laid over a chain of `len` items. Stored state that does not match a history changes nothing.
    pub fn suits(&self, len: usize) -> bool {
        self.first_apart() <= len && self.edits.keys().all(|position| *position < len)
    }
}
