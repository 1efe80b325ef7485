//! The table of the sections that share the checkpoint's budget. A new section is one file and one row.

mod actions;
mod client_context;
pub(super) mod dialogue;
mod names;
mod narrative;
pub(super) mod skills;
mod standing_state;
mod working_set;
mod working_state;

use super::common_directory::CommonDirectory;
use super::page::{Page, Room};
use super::section_text::SectionText;
use super::tail::Tail;
use crate::checkpoint::read::tools::Status;
use crate::checkpoint::{Layout, Ledger};
use crate::units::Tokens;

/// The sections, in the order in which they are read. Those that a later fold leaves alone or only adds to come first,
/// so that one checkpoint's sections start like the next one's.
pub(super) const SECTIONS: &[Section] = &[
    Section {
        write: client_context::write,
        author: Author::Code,
        allowance: Allowance::Share { worth: 30, share: 0.2, at_least: |_| Tokens(300) },
        longest_omissions: &["some client context"],
    },
    Section {
        write: skills::write,
        author: Author::Code,
        allowance: Allowance::Share {
            worth: 48,
            share: 0.2,
            at_least: |inputs| skills::newest_size(inputs.ledger, inputs.layout.counter),
        },
        longest_omissions: &["99 skills"],
    },
    Section {
        write: dialogue::write,
        author: Author::Code,
        allowance: Allowance::Remainder { worth: 50, share: 0.67, at_least: room_for_rules },
        longest_omissions: &["9999 user messages", "9999 statements", "parts of long messages"],
    },
    Section {
        write: actions::write,
        author: Author::Code,
        allowance: Allowance::Share { worth: 45, share: 0.2, at_least: |_| Tokens(600) },
        longest_omissions: &["999 actions"],
    },
    Section {
        write: standing_state::write,
        author: Author::Code,
        allowance: Allowance::Share { worth: 49, share: 0.3, at_least: |_| Tokens(800) },
        longest_omissions: &["the approved plan", "99 plan steps"],
    },
    Section {
        write: directory_statement,
        author: Author::Code,
        // The sections that shorten their paths cannot be read without it.
        allowance: Allowance::Share { worth: u8::MAX, share: 1.0, at_least: |_| Tokens::ZERO },
        longest_omissions: &[],
    },
    Section {
        write: working_state::write,
        author: Author::Code,
        allowance: Allowance::Share { worth: 10, share: 0.1, at_least: |_| Tokens(350) },
        longest_omissions: &["999 files", "999 calls"],
    },
    Section {
        write: names::write,
        author: Author::Code,
        allowance: Allowance::Last { share: 0.42, at_least: Tokens(200), at_most: names::full_size },
        longest_omissions: &["99999 names"],
    },
    Section {
        write: working_set::write,
        author: Author::Code,
        allowance: Allowance::Rest,
        longest_omissions: &[],
    },
    Section {
        write: narrative::write_notes,
        author: Author::Caller,
        allowance: Allowance::Share { worth: 20, share: 0.15, at_least: |_| Tokens(300) },
        longest_omissions: &["the notes"],
    },
    Section {
        write: narrative::write,
        author: Author::Model,
        allowance: Allowance::Share { worth: 40, share: 0.25, at_least: |_| Tokens(500) },
        longest_omissions: &["the narrative"],
    },
];

/// One row of [`SECTIONS`].
pub(super) struct Section {
    /// Writes the section, and spends its cost from the room. It may be called again with more room.
    pub(super) write: fn(&SectionInputs<'_>, &mut Room<'_>) -> SectionText,
    pub(super) author: Author,
    pub(super) allowance: Allowance,
    /// About the most that it adds to the list of what was left out. Only the size of this matters.
    pub(super) longest_omissions: &'static [&'static str],
}

/// Who wrote a section's content. The checkpoint's first lines say whether a model wrote any.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Author {
    Code,
    Caller,
    Model,
}

/// How a section gets its room. The kinds are served in this order.
#[derive(Clone, Copy)]
pub(super) enum Allowance {
    /// A share of the whole budget, with a floor below which the section would be of no use. These are served
    /// from the highest `worth` down, so the lowest vanish first from a small budget. One that was cut gets a
    /// second turn at what `Rest` did not use.
    Share { worth: u8, share: f64, at_least: fn(&SectionInputs<'_>) -> Tokens },
    /// A share of what the `Share` sections leave. Its floor is kept from those of lower `worth`, and it gets a second
    /// turn as they do.
    Remainder { worth: u8, share: f64, at_least: fn(&SectionInputs<'_>) -> Tokens },
    /// What the shares leave, less what is reserved for `Last`.
    Rest,
    /// All that remains, for a section that must see the others. Of what the shares leave, `share` is reserved
    /// for it, within the two bounds.
    Last { share: f64, at_least: Tokens, at_most: fn(&SectionInputs<'_>) -> Tokens },
}

/// What a section is written from.
#[derive(Clone, Copy)]
pub(super) struct SectionInputs<'a> {
    pub(super) ledger: &'a Ledger,
    pub(super) layout: &'a Layout<'a>,
    pub(super) tail: &'a Tail<'a>,
    pub(super) directory: CommonDirectory<'a>,
    pub(super) pins: &'a Page,
    /// The user's newest message, if the checkpoint repeats it after the sections.
    pub(super) live_request: Option<&'a str>,
    /// The other sections, as far as they are written.
    pub(super) written: &'a [SectionText],
    /// Whether no other section wants the room, so that what is worth little may have it.
    pub(super) has_room_to_spare: bool,
}

impl<'a> SectionInputs<'a> {
    /// All that the model sees beside the section being written.
    fn texts_in_view(&self) -> impl Iterator<Item = &'a str> {
        let pages = self.written.iter().map(|section| &section.page).chain([self.pins]);
        pages.map(Page::content).chain(self.live_request).chain(self.tail.texts.iter().copied())
    }
}

fn room_for_rules(inputs: &SectionInputs<'_>) -> Tokens {
    inputs.ledger.rules_size(inputs.layout.counter).max(Tokens(500))
}

/// How a call ended, for the end of its line.
fn ending(status: &Status, outcome: &str) -> String {
    let status = match status {
        Status::Returned => String::new(),
        Status::Exited(code) => format!(" [exit {code}]"),
        Status::Failed => " [failed]".to_owned(),
        Status::Running(session) => format!(" [left running, session {session}]"),
        Status::Unanswered => " [no result]".to_owned(),
    };
    if outcome.is_empty() { status } else { format!("{status} → {outcome}") }
}

fn directory_statement(inputs: &SectionInputs<'_>, room: &mut Room<'_>) -> SectionText {
    let page = Some(inputs.directory.statement()).filter(|page| room.take(page));
    SectionText { page: page.unwrap_or_default(), left_out: Vec::new() }
}
