//! Gives a history back as it came.

use std::collections::HashSet;

use pleat_core::Handle;
use pleat_core::dialect::head::Head;
use pleat_core::history::item::Item;
use pleat_core::history::message::Role;
use pleat_core::history::overlay::Overlay;
use pleat_core::history::view::{self, Source};
use pleat_store::EntryKind;

use super::Archive;
use super::stored::{BranchHistory, Sent, Stored};
use crate::Error;

impl Archive {
    /// A conversation's whole original history, as a request body with each item's exact bytes.
    ///
    /// Where it opens with a view of another conversation, that one's originals stand in the view's place.
    pub fn export(&self, conversation: &str) -> Result<String, Error> {
        let stored = self.open(conversation)?;
        let sends = stored.sends()?;
        let (tip, len) = stored.tip(&sends);
        self.body(&stored, &sends, &stored.history(tip, &sends)?, len)
    }

    /// The same for the branch that ends with an item, or with the last item of a span.
    pub fn export_to(&self, handle: &Handle) -> Result<String, Error> {
        let (stored, entry) = self.locate(handle)?;
        let tip = match entry.kind {
            EntryKind::Item => Some(entry.handle),
            EntryKind::Span => entry.parent,
            _ => return Err(Error::Invalid(format!("{handle} is an artifact, and no part of a history"))),
        };
        let sends = stored.sends()?;
        let history = stored.history(tip.as_ref(), &sends)?;
        self.body(&stored, &sends, &history, history.chain().len().max(1))
    }

    fn body(
        &self,
        stored: &Stored<'_>,
        sends: &[Sent],
        history: &BranchHistory,
        len: usize,
    ) -> Result<String, Error> {
        if history.chain().len() < len {
            let id = &stored.key.id;
            return Err(Error::Invalid(format!("the originals of conversation {id:?} were not kept")));
        }
        let Head { envelope, items: mut leading } = stored.head(history.latest_of(sends).or(sends.last()))?;
        let mut items = history.originals(len);
        for parent in self.ancestors(stored)? {
            let Some(opening) = RepeatedView::longest(&parent, &items)? else { break };
            leading.retain(|item| opening.joined_the_head.iter().all(|carried| carried.id() != item.id()));
            items.splice(..opening.len, opening.originals);
        }
        leading.extend(items);
        Ok(envelope.fill(&leading))
    }
}

/// The start of a history that repeats one of its parent's views.
struct RepeatedView {
    /// How many items repeat the view.
    len: usize,
    /// What those stand for.
    originals: Vec<Item>,
    /// The carried items that led the view, and so became leading items of the child.
    joined_the_head: Vec<Item>,
}

impl RepeatedView {
    fn longest(parent: &Stored<'_>, items: &[Item]) -> Result<Option<Self>, Error> {
        let sends = parent.sends()?;
        // A view that a later one merely extends can match no further than that one.
        let extended: HashSet<_> = sends
            .iter()
            .filter(|send| send.state.rewrote.is_none())
            .filter_map(|send| send.state.base)
            .collect();
        let mut longest: Option<Self> = None;
        for send in sends.iter().filter(|send| !extended.contains(&send.sequence)) {
            let overlay = parent.in_force(Some(send))?.overlay;
            let checkpoint = overlay.fold.as_ref().map(|fold| fold.checkpoint.id());
            if checkpoint.is_none_or(|checkpoint| items.first().map(Item::id) == Some(checkpoint)) {
                let opening = Self::of(&parent.history(send.state.tip.as_ref(), &sends)?, &overlay, items);
                longest = longest.into_iter().chain(opening).max_by_key(|opening| opening.len);
            }
        }
        Ok(longest)
    }

    fn of(history: &BranchHistory, overlay: &Overlay, items: &[Item]) -> Option<Self> {
        let slots = view::slots(Some(history.chain()).filter(|chain| overlay.suits(chain.len()))?, overlay);
        let (leading, slots) =
            slots.split_at(slots.iter().take_while(|slot| slot.item.role() == Role::System).count());
        let len = slots.iter().zip(items).take_while(|(slot, item)| slot.item.id() == item.id()).count();
        let covered = slots[..len].iter().rev().find_map(|slot| match slot.source {
            Source::At(position) => Some(position + 1),
            Source::Checkpoint => Some(overlay.first_apart()),
            Source::Carried => None,
        })?;
        let joined_the_head = leading.iter().map(|slot| slot.item.clone()).collect();
        Some(Self { len, originals: history.originals(covered), joined_the_head })
    }
}
