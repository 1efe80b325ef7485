//! A call stays with its result, which keeps a parallel batch whole. A call without a result blocks nothing.

use std::collections::HashMap;

use crate::history::item::Item;

pub(super) struct Pairs {
    from: usize,
    /// For each position from `from` on, whether a call before it is answered at or after it.
    spanned: Vec<bool>,
}

impl Pairs {
    pub(super) fn of(items: &[Item], from: usize) -> Self {
        let items = items.get(from..).unwrap_or_default();
        let mut open = HashMap::new();
        let mut answered_at = vec![0; items.len()];
        for (index, item) in items.iter().enumerate() {
            for caller in item.answers().iter().filter_map(|id| open.remove(id)) {
                answered_at[caller] = index;
            }
            open.extend(item.calls().iter().map(|id| (id, index)));
        }
        let mut reach = 0;
        let spanned = answered_at.into_iter().enumerate().map(|(index, answer)| {
            let is_spanned = index > 0 && reach >= index;
            reach = reach.max(answer);
            is_spanned
        });
        Self { from, spanned: spanned.collect() }
    }

    pub(super) fn allows(&self, position: usize) -> bool {
        self.spanned.get(position - self.from) == Some(&false)
    }
}
