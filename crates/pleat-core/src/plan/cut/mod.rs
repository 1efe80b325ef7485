//! Where a history may be cut. A cut is legal if every rule allows it.

mod commands;
mod replies;
mod server_tools;
mod tool_pairs;

use crate::history::chain::Chain;
use crate::history::message::Role;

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
    pairs: tool_pairs::Pairs,
}

impl<'a> Cuts<'a> {
    /// The cuts of `chain`, which was last cut at `from`.
    pub fn new(chain: Chain<'a>, from: usize) -> Self {
        Self { chain, from, pairs: tool_pairs::Pairs::of(chain.items(), from) }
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
            && self.pairs.allows(position)
            && server_tools::allows(items, position)
            && commands::allows(items, position)
    }
}

#[cfg(test)]
mod tests;
