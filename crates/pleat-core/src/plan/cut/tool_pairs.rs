//! A call stays with its result, which keeps a parallel batch whole. A call without a result blocks nothing.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::history::item::Item;

/// From each call to its first result.
pub(super) fn spans(items: &[Item]) -> Vec<RangeInclusive<usize>> {
    let (mut open, mut spans) = (HashMap::new(), Vec::new());
    for (index, item) in items.iter().enumerate() {
        spans.extend(item.answers().iter().filter_map(|id| Some(open.remove(id)?..=index)));
        open.extend(item.calls().iter().map(|id| (id, index)));
    }
    spans
}
