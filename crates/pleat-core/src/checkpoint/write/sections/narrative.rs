//! The sections that others write: a model's narrative, and a caller's notes.

use super::{SectionInputs, SectionText};
use crate::checkpoint::abridged::{Abridged, one_line};
use crate::checkpoint::write::page::{Page, Room};

const PREFACE: &str = "A model's account. Where it differs from the user's own words, they prevail.";

pub(super) fn write(inputs: &SectionInputs<'_>, room: &mut Room<'_>) -> SectionText {
    match inputs.layout.narrative.map(|narrative| &*narrative.text).filter(|text| !text.trim().is_empty()) {
        Some(text) => prose(room, "narrative", PREFACE, text, "the narrative"),
        None => SectionText::default(),
    }
}

/// Each of a caller's notes, in an equal share of what those before it left.
pub(super) fn write_notes(inputs: &SectionInputs<'_>, room: &mut Room<'_>) -> SectionText {
    let notes = inputs.layout.sections;
    let (mut all, mut cut) = (SectionText::default(), 0);
    for (done, (title, text)) in notes.iter().enumerate().filter(|(_, (_, text))| !text.is_empty()) {
        let share = room.left() / (notes.len() - done) as u64;
        let note = room.within(share, |room| prose(room, "note", &one_line(title, 200), text, ""));
        all.add(&note.page);
        cut += note.left_out.len();
    }
    if cut > 0 {
        all.left_out.push(format!("text from {cut} of {} notes", notes.len()));
    }
    all
}

/// `text` between tags, without its middle if it is too long. The list of omissions calls it `name`.
fn prose(room: &mut Room<'_>, tag: &str, preface: &str, text: &str, name: &str) -> SectionText {
    SectionText::framed(room, tag, preface, |room| {
        let mut section = SectionText::default();
        section.add_fitted(room.fit(&Abridged::new(text, usize::MAX), "", Page::of_line), name);
        section
    })
}
