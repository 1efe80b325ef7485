//! How a request differs from an earlier history.

use std::collections::HashSet;
use std::ops::Range;

use super::change::{self, Change, Past, words};
use super::pairing::{self, Pair};
use super::{EditedHistory, Revision};
use crate::Digest;
use crate::history::item::Item;
use crate::history::message::Role;
use crate::history::speakers::Speakers;

/// The most items that a client keeps from the start of a conversation when it drops the old ones after them.
const LONGEST_KEPT_OPENING: usize = 4;
/// A person may edit a message twice in a row. What changes more often than that changes by itself.
const RESTLESS: u32 = 2;

/// The items of a request, paired with those of an earlier history.
#[derive(Debug)]
pub struct Alignment {
    pub(super) pairs: Vec<Pair>,
    /// What the request changes, by rising position.
    pub revisions: Vec<Revision>,
}

/// What is the same for every position of one alignment.
struct Comparison<'a> {
    history: &'a EditedHistory,
    speakers: &'a Speakers,
    /// The positions that a sliding window has dropped.
    window: Range<usize>,
    /// The position after the model's last reply.
    newest: usize,
    /// Whether the request still has one of the items from there on.
    keeps_a_newest: bool,
    /// The items of the request that have no pair. A dropped item that is among them has only moved.
    unpaired: HashSet<&'a Digest>,
}

impl Alignment {
    /// Compares `history` with the first `end` items of `request`. What follows those is new.
    pub fn of(history: &EditedHistory, request: &[Item], end: usize, speakers: &Speakers) -> Self {
        let mut alignment =
            Self { pairs: pairing::pairs(history.chain(), &request[..end]), revisions: Vec::new() };
        let comparison = Comparison::new(history, request, &alignment.pairs, speakers);
        let mut stretches = alignment.stretches().peekable();
        let revisions = (0..history.items.len()).filter_map(|position| {
            match stretches.next_if(|(paired, ..)| *paired == position) {
                Some((_, stretch, own)) => comparison.kept(position, &request[stretch], own),
                None => comparison.dropped(position),
            }
        });
        let revisions = revisions.collect();
        drop(stretches);
        alignment.revisions = revisions;
        alignment
    }

    /// `history` as `request` has it, with the items that are new.
    pub fn applied_to(&self, history: &EditedHistory, request: &[Item]) -> EditedHistory {
        let (mut next, new) =
            (history.clone(), &request[self.pairs.last().map_or(0, |(_, index)| index + 1)..]);
        // A request that is only sent again says nothing about what changes from call to call.
        if !(self.revisions.is_empty() && new.is_empty()) {
            next.revise(&self.revisions);
        }
        // An item that is the same may still be spelled differently, or have other cache marks.
        for (position, stretch, own) in self.stretches() {
            next.items[position] = request[stretch.start + own].clone();
            if let Some(edit) = next.edits.get_mut(&position).filter(|_| stretch.len() > 1) {
                edit.sent = Some(request[stretch].to_vec());
            }
        }
        next.extend(new);
        next
    }

    /// The index in the request of the first item that is at or after `position` in the history.
    pub fn index_from(&self, position: usize) -> Option<usize> {
        self.pairs.iter().find(|(paired, _)| *paired >= position).map(|(_, index)| *index)
    }

    /// Each paired position, the items of the request that go there, and which of those is its own. An item with no
    /// pair goes with the one before it.
    fn stretches(&self) -> impl Iterator<Item = (usize, Range<usize>, usize)> + '_ {
        self.pairs.iter().enumerate().map(|(number, &(position, index))| {
            let start = if number == 0 { 0 } else { index };
            let end = self.pairs.get(number + 1).map_or(index + 1, |(_, next)| *next);
            (position, start..end, index - start)
        })
    }
}

impl<'a> Comparison<'a> {
    fn new(history: &'a EditedHistory, request: &'a [Item], pairs: &[Pair], speakers: &'a Speakers) -> Self {
        let newest =
            history.items.iter().rposition(|item| item.role() == Role::Assistant).map_or(0, |last| last + 1);
        let mut paired = pairs.iter().map(|(_, index)| *index).peekable();
        let unpaired = (0..request.len()).filter(|index| paired.next_if_eq(index).is_none());
        Self {
            history,
            speakers,
            window: window(&history.items, pairs),
            newest,
            keeps_a_newest: pairs.last().is_some_and(|(position, _)| *position >= newest),
            unpaired: unpaired.map(|index| request[index].id()).collect(),
        }
    }

    /// The revision of a position whose item is `sent[own]`, if anything changed there.
    fn kept(&self, position: usize, sent: &[Item], own: usize) -> Option<Revision> {
        let (chain, latest) = (self.history.chain(), &self.history.items[position]);
        let earlier = chain.sent(position);
        if earlier.iter().map(Item::id).eq(sent.iter().map(Item::id)) {
            return None;
        }
        let is_restless = self.history.streaks.get(&position).is_some_and(|streak| *streak >= RESTLESS);
        let past = Past {
            restless_since: self.history.edits.get(&position).filter(|_| is_restless).map(|edit| &edit.first),
            was_newest: position >= self.newest,
        };
        let of_own = match chain.quoted(position) {
            None => Some(Change::Inserted),
            Some(quoted) => (latest.id() != sent[own].id())
                .then(|| change::between(quoted, &sent[own], past, self.speakers)),
        };
        let others = |items: &[Item], own: &Item| -> Vec<String> {
            let others = items.iter().filter(|item| item.id() != own.id());
            others
                .map(|item| words(&item.message(), self.speakers))
                .filter(|words| !words.is_empty())
                .collect()
        };
        let inserts_words = !is_restless && others(earlier, latest) != others(sent, &sent[own]);
        let change = of_own.max(inserts_words.then_some(Change::Inserted)).unwrap_or(Change::Note);
        Some(Revision { position, change, sent: sent.to_vec(), own: Some(own) })
    }

    /// The revision of a position that the request lacks, unless the one before it lacked it too.
    fn dropped(&self, position: usize) -> Option<Revision> {
        self.history.chain().sent(position).first()?;
        let item = &self.history.items[position];
        let is_wordless = || words(&item.message(), self.speakers).is_empty();
        let change = match item.role() {
            Role::System => Change::Note,
            Role::Assistant if item.reply_id().is_none() => Change::Thinking,
            _ if self.window.contains(&position) => Change::Window,
            Role::User if self.unpaired.contains(item.id()) => Change::Note,
            Role::User if item.images() > 0 && is_wordless() => Change::Media,
            Role::User if is_wordless() => Change::Note,
            Role::User if position >= self.newest && self.keeps_a_newest => Change::Trimmed,
            Role::Tool => Change::Cleared,
            Role::Assistant if !item.calls().is_empty() => Change::Cleared,
            _ => Change::Reworded,
        };
        Some(Revision { position, change, sent: Vec::new(), own: None })
    }
}

/// The first run of dropped positions that has a reply in it, if hardly anything is kept before it.
fn window(items: &[Item], pairs: &[Pair]) -> Range<usize> {
    let kept = pairs
        .iter()
        .map(|(position, _)| *position)
        .filter(|position| items[*position].role() != Role::System);
    let mut start = 0;
    let gaps = kept.take(LONGEST_KEPT_OPENING + 1).map(|end| std::mem::replace(&mut start, end + 1)..end);
    { gaps }.find(|gap| items[gap.clone()].iter().any(|item| item.reply_id().is_some())).unwrap_or_default()
}
