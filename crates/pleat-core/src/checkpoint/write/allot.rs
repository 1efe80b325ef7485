//! Shares a budget among the sections, by their allowances in the table.

use std::cmp::Reverse;

use super::page::Room;
use super::section_text::SectionText;
use super::sections::{Allowance, SECTIONS, SectionInputs};
use crate::units::Tokens;

/// With less than this to spare, a section that was cut is not written again.
const LEAST_FOR_SECOND_TURN: Tokens = Tokens(200);

/// The text of each row of [`SECTIONS`], in its order, within `budget` all together.
pub(super) fn write_sections(inputs: SectionInputs<'_>, budget: Tokens) -> Vec<SectionText> {
    let mut writer = SectionWriter {
        inputs,
        room: Room::new(inputs.layout.counter, budget),
        texts: SECTIONS.iter().map(|_| SectionText::default()).collect(),
    };
    let (mut shares, mut remainders, mut rest, mut last) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (row, section) in SECTIONS.iter().enumerate() {
        match section.allowance {
            Allowance::Share { worth, share, at_least } => {
                shares.push((Reverse(worth), row, budget.scaled(share).max(at_least(&inputs))));
            }
            Allowance::Remainder { worth, share, at_least } => {
                remainders.push((worth, row, share, at_least(&inputs)))
            }
            Allowance::Rest => rest.push(row),
            Allowance::Last { share, at_least, at_most } => {
                last.push((row, share, at_least, at_most(&inputs)))
            }
        }
    }

    shares.sort_unstable();
    let mut costs = Vec::new();
    for (Reverse(worth), row, limit) in shares {
        let floors = remainders.iter().filter(|(higher, ..)| *higher > worth).map(|(.., floor)| *floor).sum();
        costs.push((row, writer.write(row, limit.min(writer.room.left() - floors))));
    }
    for (_, row, share, floor) in remainders {
        costs.push((row, writer.write(row, writer.room.left().scaled(share).max(floor))));
    }

    let left = writer.room.left();
    let reserved: Tokens =
        last.iter().map(|&(_, share, at_least, at_most)| left.scaled(share).max(at_least).min(at_most)).sum();
    for row in rest {
        writer.write(row, writer.room.left() - reserved);
    }
    writer.inputs.has_room_to_spare = true;
    for (row, cost) in costs {
        let spare = writer.room.left() - reserved;
        if !writer.texts[row].left_out.is_empty() && spare > LEAST_FOR_SECOND_TURN {
            writer.room.refund(cost);
            writer.write(row, cost + spare);
        }
    }
    for (row, ..) in last {
        writer.write(row, writer.room.left());
    }
    writer.texts
}

struct SectionWriter<'a> {
    inputs: SectionInputs<'a>,
    room: Room<'a>,
    texts: Vec<SectionText>,
}

impl SectionWriter<'_> {
    /// Writes the section of one row within `limit`, in place of its earlier text, and returns its cost.
    fn write(&mut self, row: usize, limit: Tokens) -> Tokens {
        self.texts[row] = SectionText::default();
        let (inputs, before) = (SectionInputs { written: &self.texts, ..self.inputs }, self.room.left());
        self.texts[row] = self.room.within(limit, |room| (SECTIONS[row].write)(&inputs, room));
        before - self.room.left()
    }
}
