//! The dialogue: both sides word for word and in order, with a mark wherever something is left out.

mod excerpt;
mod paragraphs;
mod selection;

use std::collections::BTreeMap;

use self::excerpt::Extent;
use self::selection::{Selection, ShownEntry};
use super::{SectionInputs, SectionText};
use crate::checkpoint::ledger::dialogue::{Author, Dialogue, Entry, PASTE_ENDS_CHARS};
use crate::checkpoint::read::rules::Bearing;
use crate::checkpoint::write::page::{Page, Room};
use crate::history::speakers::Occasion;
use crate::text::count::TokenCounter;
use crate::units::Tokens;

const PREFACE: &str =
    "Verbatim, oldest first; […] is a gap. The user's instructions hold unless a later message changed them.";
const GAP: &str = "[…]";
const GAP_LINE: &str = "\n[…]\n";
/// Up to this size, rules take their room ahead of every other section.
const MAX_RULES_SIZE: Tokens = Tokens(1_500);
/// The section's tags and preface, and the line that points to the live request.
const FRAME_SIZE: Tokens = Tokens(80);

pub(super) fn write(inputs: &SectionInputs<'_>, room: &mut Room<'_>) -> SectionText {
    let dialogue = &inputs.ledger.dialogue;
    SectionText::framed(room, "dialogue", PREFACE, |room| {
        let shown = Selection::choose(inputs, room);
        let mut section = SectionText { page: page(dialogue, &shown), left_out: Vec::new() };
        let missing = |is_typed: bool| {
            let entries = dialogue.entries.iter().zip(&shown);
            entries.filter(|(entry, shown)| entry.is_typed() == is_typed && shown.is_none()).count()
        };
        section.omit(dialogue.forgotten.0 + missing(true), "user message");
        section.omit(dialogue.forgotten.1 + missing(false), "statement");
        let is_clipped = shown.iter().flatten().any(|shown| !shown.is_whole);
        section.left_out.extend(is_clipped.then(|| "parts of long messages".to_owned()));
        section
    })
}

/// What the section needs for the first request and the rules alone.
pub(crate) fn rules_size(dialogue: &Dialogue, counter: &dyn TokenCounter) -> Tokens {
    let room = Room::new(counter, Tokens::ZERO);
    let cost = |entry: &Entry, text: &str| room.cost(&typed(entry, text)) + room.cost_of_text(GAP_LINE);
    let mut extents = BTreeMap::new();
    for (index, entry) in dialogue.entries.iter().enumerate().filter(|(_, entry)| entry.rules.is_some()) {
        let amendments =
            dialogue.amendments_of(index).map(|(later, bearing)| (later, Extent::needed_for(bearing)));
        for (index, needed) in amendments.chain((entry.number > 1).then_some((index, Extent::Least))) {
            let extent = extents.entry(index).or_insert(needed);
            *extent = needed.max(*extent);
        }
    }
    let mut rules = Tokens::ZERO;
    for (index, extent) in extents {
        let entry = &dialogue.entries[index];
        rules += cost(entry, &extent.text_of(entry, ""));
        if rules >= MAX_RULES_SIZE {
            break;
        }
    }
    let first = dialogue.entries.iter().find(|entry| entry.is_typed());
    let first =
        first.map_or(Tokens::ZERO, |first| cost(first, &first.text.shortened(PASTE_ENDS_CHARS).show("")));
    // The first request is whole only if it takes at most half of the section.
    (FRAME_SIZE + first + rules.max(first)).min(MAX_RULES_SIZE)
}

/// What is `shown` of each entry. Consecutive statements of one author share a pair of tags.
fn page(dialogue: &Dialogue, shown: &[Option<ShownEntry>]) -> Page {
    let is_shown =
        |number: usize| dialogue.position_of_message(number).is_some_and(|index| shown[index].is_some());
    let indices: Vec<usize> = (0..shown.len()).filter(|index| shown[*index].is_some()).collect();
    let shares_tags = |a: &usize, b: &usize| {
        let (a, b) = (&dialogue.entries[*a], &dialogue.entries[*b]);
        !b.is_typed() && (&a.author, &a.name, a.number) == (&b.author, &b.name, b.number)
    };
    let (mut page, mut next) = (Page::default(), 0);
    for group in indices.chunk_by(shares_tags) {
        let first = &dialogue.entries[group[0]];
        if group[0] > next {
            page = page.line(GAP);
        }
        let mut text = String::new();
        for &index in group {
            let separator = if index == group[0] {
                ""
            } else if index > next {
                GAP_LINE
            } else {
                "\n\n"
            };
            text.extend([separator, shown[index].as_ref().map_or("", |shown| &shown.text)]);
            next = index + 1;
        }
        page = match shown[group[0]].as_ref() {
            Some(ShownEntry { is_live_request: true, .. }) => page.then(&live_request_pointer(first)),
            _ if first.is_typed() => page.then(&typed(first, &text)),
            _ => page.then(&statement(first, &text)),
        };
        // Only the first request can be shown without these, or a rule whose amendment the ledger has dropped.
        let changes = first.amendments.iter().filter(|(_, bearing)| *bearing == Bearing::Changes);
        for (number, _) in changes.filter(|(number, _)| !is_shown(*number)) {
            page = page.line(&format!("(Message {number}, which is left out, may have changed this.)"));
        }
    }
    if next > 0 && next < shown.len() { page.line(GAP) } else { page }
}

/// `text` as the message of a person.
fn typed(entry: &Entry, text: &str) -> Page {
    let (tag, occasion) = match &entry.author {
        Author::Person(Occasion::Refusal, call) => ("user", format!("(refusing {call}) ")),
        Author::Person(Occasion::Aside, call) => {
            ("relayed", format!("(the user, according to the output of {call}) "))
        }
        _ => ("user", String::new()),
    };
    Page::default().text(&label(entry)).text(&occasion).open(tag).text(text).close(tag)
}

fn live_request_pointer(entry: &Entry) -> Page {
    Page::default().text(&label(entry)).line("is the latest request, given below.")
}

/// `text` as the statement of anyone else.
fn statement(entry: &Entry, text: &str) -> Page {
    let name = entry.name.as_ref().map(|name| format!("({name}) ")).unwrap_or_default();
    let (tag, note) = match entry.author {
        Author::OtherAgent => ("other-agent", "Not the user: "),
        Author::Client => ("client-summary", "Not the user: "),
        _ => ("you", ""),
    };
    Page::default().text(note).text(&name).open(tag).text(text).close(tag)
}

/// The number of a person's message, their name if they have one, and how often they sent it.
fn label(entry: &Entry) -> String {
    let name = entry.name.as_ref().map(|name| format!("{name} ")).unwrap_or_default();
    let times =
        if entry.repeats > 0 { format!("(sent {} times) ", entry.repeats + 1) } else { String::new() };
    format!("{} {name}{times}", entry.number)
}
