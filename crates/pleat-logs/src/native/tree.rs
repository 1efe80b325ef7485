//! Finds the main branch of a log whose records name their parents.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::{Skip, Skipped};

/// What a record says that it follows.
pub(super) enum Parent<'a> {
    /// Nothing: it opens a conversation.
    Root,
    /// It does not say, so the record before it.
    Previous,
    Id(Cow<'a, str>),
}

struct Node<'a, T> {
    parent: Parent<'a>,
    line: usize,
    value: T,
}

/// The records of a log, in the order of the file.
pub(super) struct Tree<'a, T> {
    nodes: Vec<Node<'a, T>>,
    by_id: HashMap<Cow<'a, str>, usize>,
}

/// A record, and whether the main branch runs through it.
pub(super) struct OrderedRecord<T> {
    pub(super) value: T,
    pub(super) is_main: bool,
}

impl<'a, T> Tree<'a, T> {
    pub(super) fn new() -> Self {
        Self { nodes: Vec::new(), by_id: HashMap::new() }
    }

    pub(super) fn contains(&self, id: &str) -> bool {
        self.by_id.contains_key(id)
    }

    pub(super) fn push(&mut self, id: Option<Cow<'a, str>>, parent: Parent<'a>, line: usize, value: T) {
        if let Some(id) = id {
            self.by_id.entry(id).or_insert(self.nodes.len());
        }
        self.nodes.push(Node { parent, line, value });
    }

    /// Every record, with the main branch in order: the way from the root to the last that `may_end` it.
    /// Other records stand where the file has them.
    pub(super) fn into_ordered(
        self,
        may_end: impl Fn(&T) -> bool,
        skipped: &mut Skipped,
    ) -> Vec<OrderedRecord<T>> {
        let leaf = self.nodes.iter().rposition(|node| may_end(&node.value));
        let mut ranks: Vec<_> = (0..self.nodes.len()).map(|index| (index, None)).collect();
        let mut furthest = 0;
        for (depth, index) in self.ancestry(leaf, skipped).into_iter().rev().enumerate() {
            // A record that was written ahead of its parent moves behind it.
            furthest = index.max(furthest);
            ranks[index] = (furthest, Some(depth));
        }
        let mut ranked: Vec<_> =
            ranks.into_iter().zip(self.nodes.into_iter().map(|node| node.value)).collect();
        ranked.sort_unstable_by_key(|&(rank, _)| rank);
        ranked
            .into_iter()
            .map(|((_, depth), value)| OrderedRecord { value, is_main: depth.is_some() })
            .collect()
    }

    /// The leaf and its ancestors. A broken link goes on at the record before the earliest one met, so
    /// that a torn line costs only itself and no record is visited twice.
    fn ancestry(&self, leaf: Option<usize>, skipped: &mut Skipped) -> Vec<usize> {
        let mut visited = vec![false; self.nodes.len()];
        let mut earliest = usize::MAX;
        let mut ancestry = Vec::new();
        let mut next = leaf;
        while let Some(index) = next {
            visited[index] = true;
            earliest = earliest.min(index);
            ancestry.push(index);
            let node = &self.nodes[index];
            next = match &node.parent {
                Parent::Root => None,
                Parent::Previous => earliest.checked_sub(1),
                Parent::Id(id) => {
                    self.by_id.get(id).copied().filter(|&parent| !visited[parent]).or_else(|| {
                        skipped.note(Skip::BrokenLink, node.line);
                        earliest.checked_sub(1)
                    })
                }
            };
        }
        ancestry
    }
}
