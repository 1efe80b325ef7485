//! What the agent took from its history at each call, and whether a view still showed it.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use memchr::memmem;
use pleat_context::internal::{Head, Item, Message, Part, Speakers};
use pleat_context::store::Digest;

use super::Missed;
use super::fragments::{self, Fragment};
use super::provider::shared_start;

#[derive(Debug, Default)]
pub(super) struct NeededFragments {
    /// For each call, the names and the lines of its reply that the history before it had.
    calls: Vec<(Vec<Fragment>, Vec<Fragment>)>,
    /// What the person typed, with the identity of its item.
    typed: Vec<(Digest, String)>,
    originals: HashSet<Digest>,
}

/// The fragments in the latest view.
#[derive(Debug, Default)]
pub(super) struct VisibleFragments {
    items: Arc<[Item]>,
    fragments: HashSet<Fragment>,
}

impl NeededFragments {
    /// Whatever the head shows is never folded, and so is no need.
    pub(super) fn of(head: &Head, items: &[Item], replies: &[Range<usize>], speakers: &Speakers) -> Self {
        let mut in_head: HashSet<_> = fragments::offered(head.envelope.json().raw()).into_iter().collect();
        in_head.extend(head.items.iter().flat_map(|item| offered_by(&item.message())));

        let mut needs = Self { originals: items.iter().map(|item| *item.id()).collect(), ..Self::default() };
        let (mut seen, mut read) = (HashSet::new(), head.items.len());
        let messages: Vec<_> =
            items[..replies.last().map_or(0, |last| last.start)].iter().map(Item::message).collect();
        needs.typed.extend(
            speakers.all_typed(&messages).into_iter().map(|(index, text)| (*items[index].id(), text)),
        );
        for reply in replies {
            seen.extend(messages[read..reply.start].iter().flat_map(offered_by));
            read = reply.start;
            let used: BTreeSet<_> =
                items[reply.clone()].iter().flat_map(|item| used_by(&item.message())).collect();
            let taken =
                used.into_iter().filter(|fragment| seen.contains(fragment) && !in_head.contains(fragment));
            needs.calls.push(taken.partition(|fragment| matches!(fragment, Fragment::Name(_))));
        }
        needs
    }

    /// The names and the lines that the call at `index` needed and `sight` lacks.
    pub(super) fn missing_at(&self, index: usize, visible: &VisibleFragments) -> (Missed, Missed) {
        let (names, lines) = &self.calls[index];
        let is_in_view = |fragment: &Fragment| visible.fragments.contains(fragment);
        (Missed::among(names, is_in_view), Missed::among(lines, is_in_view))
    }

    /// The person's messages that `view` neither holds as they came nor quotes in full.
    pub(super) fn typed_missing_from(&self, view: &[Item]) -> Missed {
        let whole: HashSet<_> = view.iter().map(Item::id).collect();
        let written = view.iter().filter(|item| !self.originals.contains(item.id())).map(Item::message);
        let written: String = written.map(|message| message.text()).collect();
        let is_quoted = |line: &str| memmem::find(written.as_bytes(), line.trim().as_bytes()).is_some();
        Missed::among(&self.typed, |(id, text)| whole.contains(id) || text.lines().all(is_quoted))
    }

    /// The names, the lines and the person's messages, with none missed.
    pub(super) fn none_missed(&self) -> (Missed, Missed, Missed) {
        let met = |of| Missed { missed: 0, of };
        let names = self.calls.iter().map(|(names, _)| names.len()).sum();
        let lines = self.calls.iter().map(|(_, lines)| lines.len()).sum();
        (met(names), met(lines), met(self.typed.len()))
    }
}

impl VisibleFragments {
    /// Reads only what is new, unless `view` does not extend the one before.
    pub(super) fn move_to(&mut self, view: &Arc<[Item]>) {
        let mut known = self.items.len();
        if shared_start(&self.items, view) < known {
            self.fragments.clear();
            known = 0;
        }
        self.fragments.extend(view[known..].iter().flat_map(|item| offered_by(&item.message())));
        self.items = Arc::clone(view);
    }
}

fn offered_by(message: &Message) -> Vec<Fragment> {
    passages(message).flat_map(|text| fragments::offered(&text)).collect()
}

fn used_by(message: &Message) -> Vec<Fragment> {
    passages(message).flat_map(|text| fragments::used(&text)).collect()
}

/// Thinking is left out: it is no action, and providers drop it from later turns.
fn passages(message: &Message) -> impl Iterator<Item = Cow<'_, str>> {
    message.parts.iter().flat_map(|part| match part {
        Part::Thinking { .. } | Part::Media(_) => Vec::new(),
        Part::Call(call) => call.arguments.iter().map(|(_, value)| value.into()).collect(),
        part => vec![part.text().into()],
    })
}
