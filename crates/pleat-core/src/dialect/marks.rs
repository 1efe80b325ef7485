//! Cache marks. A client moves them from request to request, so decisions are stored without them, and each
//! request's marks are put on whatever stands in for the items that carried them.

use crate::history::item::Item;

/// One mark, with its lifetime, as the client wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark<'a> {
    pub(super) field: &'static str,
    /// Raw JSON.
    pub(super) value: &'a str,
    /// Some Chat gateways take the mark on the message instead of on a block.
    pub(super) on_item: bool,
}

/// The marks of `item`, in the order that the provider reads them.
pub fn of(item: &Item) -> Vec<Mark<'_>> {
    if item.has_mark() { item.format().marks(item.json()) } else { Vec::new() }
}

/// `item` without its marks.
pub(crate) fn stripped(item: &Item) -> Item {
    let raw = item.has_mark().then(|| item.format().without_marks(item)).flatten();
    raw.map_or_else(|| item.clone(), |raw| item.rewritten(&raw))
}

/// The bytes of `item`, which has no marks, with `marks` on its last blocks. Where it has too few blocks the
/// earliest marks stay, since longer lifetimes come first.
pub fn placed(item: &Item, marks: &[Mark<'_>]) -> String {
    item.format().with_marks(item, marks)
}
