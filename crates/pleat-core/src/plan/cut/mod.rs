//! Where a history may be cut. A cut is legal if every rule allows it.

mod commands;
mod replies;
mod server_tools;
mod tool_pairs;

use std::ops::RangeInclusive;

use crate::history::chain::Chain;
use crate::history::message::Role;
use crate::history::speakers::Speakers;

/// A legal place to cut: the position of the first item that stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cut(usize);

impl Cut {
    /// The position of the first item that stays.
    pub fn position(self) -> usize {
        self.0
    }
}

/// The legal cuts of a chain, from its last cut on.
pub struct Cuts<'a> {
    chain: Chain<'a>,
    from: usize,
    speakers: &'a Speakers,
    /// For each position from `from` on, whether it is tied to an item before it.
    is_tied: Vec<bool>,
}

impl<'a> Cuts<'a> {
    /// The cuts of `chain`, which was last cut at `from`.
    pub fn new(chain: Chain<'a>, from: usize, speakers: &'a Speakers) -> Self {
        let items = chain.items().get(from..).unwrap_or_default();
        let spans = [tool_pairs::spans(items), server_tools::spans(items)].concat();
        Self { chain, from, speakers, is_tied: inside_any(&spans, items.len()) }
    }

    /// The cut that folds nothing more.
    pub fn current(&self) -> Cut {
        Cut(self.from)
    }

    /// The cut that keeps nothing.
    pub fn end(&self) -> Cut {
        Cut(self.chain.len())
    }

    /// The cuts that fold something more and keep something, from `latest` backwards.
    pub(crate) fn back_from(&self, latest: usize) -> impl Iterator<Item = Cut> {
        let last = latest.min(self.chain.len().saturating_sub(1));
        (self.from + 1..=last).rev().filter(|position| self.allows(*position)).map(Cut)
    }

    /// Whether a user's turn begins at `cut`.
    pub(crate) fn starts_turn(&self, cut: Cut) -> bool {
        self.chain.items().get(cut.0).is_some_and(|item| item.role() == Role::User)
    }

    fn allows(&self, position: usize) -> bool {
        let items = self.chain.items();
        replies::allows(items, position)
            && !self.is_tied[position - self.from]
            && commands::allows(items, position, self.speakers)
    }
}

/// For each of `len` indexes, whether a cut there would part one of `spans`.
fn inside_any(spans: &[RangeInclusive<usize>], len: usize) -> Vec<bool> {
    let mut ends = vec![0; len];
    for span in spans {
        ends[*span.start()] = ends[*span.start()].max(*span.end());
    }
    let mut reach = 0;
    let is_inside = |(index, end): (usize, usize)| {
        let is_inside = index > 0 && reach >= index;
        reach = reach.max(end);
        is_inside
    };
    ends.into_iter().enumerate().map(is_inside).collect()
}

#[cfg(test)]
mod tests;
