//! The items on either side of one.

use pleat_core::Handle;
use pleat_store::EntryKind;

use super::Archive;
use crate::Error;

/// The items before and after one. A span or an artifact has none.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Neighbours {
    /// The item before it.
    pub previous: Option<Handle>,
    /// The item after it, on the latest branch that goes on from it.
    pub next: Option<Handle>,
}

impl Archive {
    /// The items on either side of the one that `handle` names.
    #[doc(hidden)]
    pub fn neighbours(&self, handle: &Handle) -> Result<Neighbours, Error> {
        let (stored, entry) = self.locate(handle)?;
        if entry.kind != EntryKind::Item {
            return Ok(Neighbours::default());
        }
        let items = self.store.entries(&stored.key, EntryKind::Item)?;
        let next = items.into_iter().rfind(|item| item.parent.as_ref() == Some(handle));
        Ok(Neighbours { previous: entry.parent, next: next.map(|item| item.handle) })
    }
}
