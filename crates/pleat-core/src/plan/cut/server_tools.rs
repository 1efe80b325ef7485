//! A server tool or a program stays with its result, and with the calls that it makes.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::history::item::Item;

/// From the start of each to every item that goes on with it.
pub(super) fn spans(items: &[Item]) -> Vec<RangeInclusive<usize>> {
    let (mut started, mut spans) = (HashMap::new(), Vec::new());
    for (index, item) in items.iter().enumerate() {
        spans.extend(item.ties().continues.iter().filter_map(|id| Some(*started.get(id)?..=index)));
        started.extend(item.ties().starts.iter().map(|id| (id, index)));
    }
    spans
}
