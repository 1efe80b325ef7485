//! Pairs the items of a request with those of an earlier history, in order.
//!
//! The model's items are paired first, since clients leave them alone. That leaves short gaps, in which items pair
//! by their call or their identity, and then whatever is left by its role.

use std::collections::HashMap;
use std::ops::Range;

use crate::history::chain::Chain;
use crate::history::item::Item;

/// A position in the history, and an index in the request.
pub(super) type Pair = (usize, usize);

/// What makes two items a pair, from the surest sign to the least sure.
const KEYS: [fn(&Item) -> Option<u64>; 2] = [Item::reply_id, |item| {
    // The name of a tool is too common to show which call was answered.
    let call = item.answers().first().filter(|_| !item.pairs_by_name());
    Some(call.map_or_else(|| item.id().prefix(), |call| call.as_u64()))
}];

/// The pairs, in rising order of both their sides.
pub(super) fn pairs(history: Chain<'_>, request: &[Item]) -> Vec<Pair> {
    let mut pairing = Pairing { history, request, pairs: Vec::with_capacity(request.len()) };
    pairing.fill(0..history.len(), 0..request.len(), 0);
    pairing.pairs
}

struct Pairing<'a> {
    history: Chain<'a>,
    request: &'a [Item],
    pairs: Vec<Pair>,
}

impl Pairing<'_> {
    /// Pairs what it can of a gap, by the keys from `level` on.
    fn fill(&mut self, old: Range<usize>, new: Range<usize>, level: usize) {
        let both = old.clone().zip(new.clone());
        let is_same =
            |(position, index): Pair| self.history.items()[position].id() == self.request[index].id();
        if old.is_empty() || new.is_empty() || (old.len() == new.len() && both.clone().all(is_same)) {
            return self.pairs.extend(both);
        }
        let Some(key) = KEYS.get(level) else { return self.by_role(old, new) };

        let mut from = (old.start, new.start);
        for (position, index) in self.by_key(old.clone(), new.clone(), *key) {
            self.fill(from.0..position, from.1..index, level + 1);
            self.pairs.push((position, index));
            from = (position + 1, index + 1);
        }
        self.fill(from.0..old.end, from.1..new.end, level + 1);
    }

    /// From the end, since of items that look alike a window keeps the newest.
    fn by_key(&self, old: Range<usize>, new: Range<usize>, key: fn(&Item) -> Option<u64>) -> Vec<Pair> {
        let mut positions = HashMap::<_, Vec<_>>::new();
        for position in old.clone() {
            if let Some(key) = key(&self.history.items()[position]) {
                positions.entry(key).or_default().push(position);
            }
        }
        let mut end = old.end;
        let pair = |index: usize| {
            let alike = positions.get(&key(&self.request[index])?)?;
            end = *alike[..alike.partition_point(|position| *position < end)].last()?;
            Some((end, index))
        };
        let mut pairs: Vec<_> = new.rev().filter_map(pair).collect();
        pairs.reverse();
        pairs
    }

    /// From the start, since a window also keeps the first message.
    fn by_role(&mut self, old: Range<usize>, new: Range<usize>) {
        let mut rest = old.filter(|position| !self.history.sent(*position).is_empty());
        for index in new {
            let mut ahead = rest.clone().take(LOOK_AHEAD);
            if let Some(skipped) =
                ahead.position(|position| self.history.items()[position].role() == self.request[index].role())
            {
                self.pairs.extend(rest.nth(skipped).map(|position| (position, index)));
            }
        }
    }
}

/// How many items of other roles may lie before an item that pairs by its role alone.
const LOOK_AHEAD: usize = 8;
