//! A statement of the agent's or of another's, which is shown paragraph by paragraph.

use std::ops::Range;

use super::GAP;
use super::selection::ShownEntry;
use crate::checkpoint::Layout;
use crate::checkpoint::ledger::dialogue::Entry;
use crate::checkpoint::read::prose::{is_prose, paragraphs};
use crate::checkpoint::write::page::Room;
use crate::units::Tokens;

/// A statement, parted into paragraphs.
#[derive(Default)]
pub(super) struct Statement {
    pub(super) text: String,
    pub(super) paragraphs: Vec<Range<usize>>,
    pub(super) is_chosen: Vec<bool>,
}

impl Statement {
    pub(super) fn of(entry: &Entry, layout: &Layout<'_>) -> Self {
        if entry.is_typed() {
            return Self::default();
        }
        let text = entry.text.show(&layout.hint(entry.handle.as_ref()));
        let paragraphs = paragraphs(&text);
        Self { is_chosen: vec![false; paragraphs.len()], paragraphs, text }
    }

    pub(super) fn paragraph(&self, position: usize) -> &str {
        &self.text[self.paragraphs[position].clone()]
    }

    /// The worth of the paragraph at `position`, as a share of the statement's.
    pub(super) fn weight_of(&self, position: usize) -> f64 {
        // A reply opens with its finding and closes with its proposal.
        let is_at_an_end = position == 0 || position + 1 == self.paragraphs.len();
        let by_place = if is_at_an_end { 1.0 } else { 0.8 / (1.0 + position as f64 / 25.0) };
        let by_kind = match self.paragraph(position) {
            code if code.contains("```") => 0.45,
            prose if is_prose(prose) => 1.0,
            _ => 0.8,
        };
        by_place * by_kind
    }

    /// What the paragraph at `position` adds, with the marks of the gaps that it leaves beside it.
    pub(super) fn cost_of(&self, position: usize, gap: Tokens, room: &Room<'_>) -> Tokens {
        let neighbours =
            [position.checked_sub(1), Some(position + 1)].map(|at| self.is_chosen.get(at?).copied());
        let open_sides = neighbours.iter().filter(|is_chosen| **is_chosen == Some(false)).count();
        let closed_sides = neighbours.iter().filter(|is_chosen| **is_chosen == Some(true)).count();
        let text = room.cost_of_text(self.paragraph(position)) + Tokens(1);
        text + gap * open_sides as u64 - gap * closed_sides as u64
    }

    pub(super) fn shown(&self) -> Option<ShownEntry> {
        let positions: Vec<usize> = (0..self.paragraphs.len()).collect();
        let runs = positions.chunk_by(|a, b| self.is_chosen[*a] == self.is_chosen[*b]).map(|run| {
            let range = self.paragraphs[run[0]].start..self.paragraphs[run[run.len() - 1]].end;
            if self.is_chosen[run[0]] { &self.text[range] } else { GAP }
        });
        let (is_whole, is_live_request) = (!self.is_chosen.contains(&false), false);
        self.is_chosen.contains(&true).then(|| ShownEntry {
            text: runs.collect::<Vec<_>>().join("\n"),
            is_whole,
            is_live_request,
        })
    }
}
