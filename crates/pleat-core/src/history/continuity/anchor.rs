//! A key by which a request is found again after its client has edited it.

use super::change::{without_clocks, words};
use crate::Digest;
use crate::history::item::Item;
use crate::history::message::Role;
use crate::history::speakers::Speakers;

/// How many of the model's latest items make an anchor. A window must keep as many for it to be found.
const REPLIES: usize = 2;

/// A hash of the latest things that the model said in a request, which clients leave alone. Before the model has
/// said anything, it is a hash of the person's first line. Part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor(pub i64);

impl Anchor {
    /// The anchor of a request with `items`, in the scope whose chains start at `root`.
    pub fn of(root: &Digest, items: &[Item]) -> Self {
        let replies = items.iter().rev().filter_map(Item::reply_id).take(REPLIES);
        let mut content: Vec<u8> = replies.flat_map(u64::to_le_bytes).collect();
        if content.is_empty() {
            content = items.iter().find_map(first_line).unwrap_or_default().into_bytes();
        }
        Self(Digest::of_fields(&[&root.0, &content]).prefix().cast_signed())
    }
}

/// For each reply in `items`, the newest first: where it starts, and the anchor of the request that it answered.
pub fn anchors<'a>(root: &'a Digest, items: &'a [Item]) -> impl Iterator<Item = (usize, Anchor)> + 'a {
    reply_starts(items).rev().map(move |start| (start, Anchor::of(root, &items[..start])))
}

/// The indexes at which the model begins to answer something.
pub fn reply_starts(items: &[Item]) -> impl DoubleEndedIterator<Item = usize> + '_ {
    let is_reply = |index: usize| items[index].role() == Role::Assistant;
    (1..items.len()).filter(move |index| is_reply(*index) && !is_reply(index - 1))
}

fn first_line(item: &Item) -> Option<String> {
    // Anchors are stored, so they must not depend on the config.
    let words = words(&item.message(), &Speakers::default());
    let mut lines = words.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.next().map(|line| without_clocks(line).into_owned())
}
