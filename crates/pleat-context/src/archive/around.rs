//! The turns before and after an item.

use std::collections::HashMap;
use std::iter::successors;

use pleat_core::Handle;
use pleat_core::history::message::Role;
use pleat_store::{Entry, EntryKind};

use super::Archive;
use super::read::Passage;
use crate::Error;

/// How much is shown of the item that was asked for, and of each other. With two on each side, they fill a page.
const OWN_BYTES: usize = 3_000;
const NEIGHBOUR_BYTES: usize = 1_000;

impl Archive {
    /// A transcript of an item and up to `reach` items on each side. Where branches part, it follows the newest.
    pub(super) fn text_around(&self, handle: &Handle, reach: usize) -> Result<String, Error> {
        let (conversation, entry) = self.locate(handle)?;
        if entry.kind != EntryKind::Item {
            return Err(Error::Invalid(format!("{handle} is not an item, so nothing stands around it")));
        }
        let items = self.store.entries(&conversation.key, EntryKind::Item)?;
        let by_handle: HashMap<_, _> = items.iter().map(|item| (&item.handle, item)).collect();
        let by_parent: HashMap<_, _> =
            items.iter().filter_map(|item| Some((item.parent.as_ref()?, item))).collect();
        let before = successors(Some(&entry), |item| by_handle.get(item.parent.as_ref()?).copied());
        let after = successors(Some(&entry), |item| by_parent.get(&item.handle).copied());

        let reach = reach.min(items.len());
        let mut shown: Vec<&Entry> = before.take(reach + 1).collect();
        shown.reverse();
        shown.extend(after.skip(1).take(reach));
        let turn = |item: &Entry| {
            let most = if item.handle == *handle { OWN_BYTES } else { NEIGHBOUR_BYTES };
            Ok(shortened(&Passage::of(conversation.dialect, item)?, most))
        };
        shown.into_iter().map(turn).collect()
    }
}

fn shortened(Passage { handle, role, text }: &Passage, most: usize) -> String {
    let (start, rest) = text.split_at(text.floor_char_boundary(most));
    let gap =
        if rest.is_empty() { String::new() } else { format!("\n[{} more bytes in {handle}]", rest.len()) };
    format!("[{handle} {}]\n{start}{gap}\n\n", role.map_or("artifact", Role::as_str))
}
