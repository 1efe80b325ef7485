//! Taking items away. The caller orders it, so they leave the archive too.

use pleat_core::Handle;
use pleat_core::history::item::Item;
use pleat_store::{EntryKind, Write};

use super::append::parsed;
use super::history::Snapshot;
use super::item::Sending;
use super::{Conversation, NewItem, StoredItem};
use crate::Error;
use crate::log::records::{ConversationState, UserOrder};

impl Conversation {
    /// Removes the newest item, and returns it.
    pub fn pop(&self) -> Result<Option<StoredItem>, Error> {
        self.change(|snapshot| {
            let Some(last) = snapshot.history.len().checked_sub(1) else { return Ok(None) };
            self.rewind(snapshot, last, &[])?;
            Ok(Some(StoredItem::of(&snapshot.history.record(last))))
        })
    }

    /// Removes every item, with all that was made from them. Artifacts stay.
    pub fn clear(&self) -> Result<(), Error> {
        self.change(|snapshot| self.rewind(snapshot, 0, &[]))
    }

    /// Replaces the history with `items`. Those that it starts with already keep their handles, their sent
    /// forms and their folds.
    pub fn replace(&self, items: impl IntoIterator<Item = impl Into<NewItem>>) -> Result<(), Error> {
        let items = parsed(self.dialect, items)?;
        self.change(|snapshot| {
            let chain = snapshot.history.chain();
            let is_same = |position: &usize| match &items[*position] {
                (_, Sending::Given(sent)) if sent != chain.items()[*position].raw() => false,
                (item, _) => item.id() == chain.display(*position).id(),
            };
            let kept = (0..chain.len().min(items.len())).take_while(is_same).count();
            self.rewind(snapshot, kept, &items[kept..])
        })
    }

    /// Keeps the first `kept` items, and appends `items` to them.
    fn rewind(&self, snapshot: &Snapshot, kept: usize, items: &[(Item, Sending)]) -> Result<(), Error> {
        let batch = self.batch(snapshot, kept, items)?;
        let mut state = shortened(snapshot, kept);
        batch.update(&mut state, self.engine.config().speakers());
        let mut write = snapshot.write(&self.engine, &state);
        self.erase_from(snapshot, kept, &mut write)?;
        self.commit(write, batch).map(drop)
    }

    fn erase_from(&self, snapshot: &Snapshot, kept: usize, write: &mut Write) -> Result<(), Error> {
        let gone = &snapshot.history.chain().links()[kept..];
        let spans =
            self.engine.store().entries(&snapshot.key, EntryKind::Span)?.into_iter().map(|span| span.handle);
        let ended_there: Vec<_> = gone.iter().map(Handle::of_span).collect();
        write.erase.entries =
            spans.filter(|span| ended_there.contains(span)).chain(gone.iter().map(Handle::of_item)).collect();
        write.erase.derived = kept == 0;
        Ok(())
    }
}

fn shortened(snapshot: &Snapshot, kept: usize) -> ConversationState {
    let mut state = snapshot.state.clone();
    let owned = state.owned.get_or_insert_default();
    owned.edition += u64::from(kept < owned.len);
    (owned.tip, owned.len) = (snapshot.history.link_before(kept).map(Handle::of_item), kept);
    if kept == 0 {
        (state.title, state.orders) = (String::new(), Vec::new());
    }
    // Sends count the orders that they carried out, so one that concerned removed items is disarmed in place.
    for order in &mut state.orders {
        match order {
            UserOrder::Fold { from, .. } | UserOrder::Unfold { from } if *from > kept => *from = usize::MAX,
            UserOrder::Rebuild { cut } => *cut = (*cut).min(kept.saturating_sub(1)),
            _ => {}
        }
    }
    state
}
