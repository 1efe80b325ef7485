//! The skills that the client loaded. Half of a procedure misleads, so each is shown whole or only named.

use super::{SectionInputs, SectionText};
use crate::checkpoint::ledger::Ledger;
use crate::checkpoint::ledger::blocks::Block;
use crate::checkpoint::write::page::{Page, Room};
use crate::text::count::TokenCounter;
use crate::units::Tokens;

const PREFACE: &str =
    "Loaded by the client, not typed by the user. Each holds for the task that it was loaded for.";

pub(super) fn write(inputs: &SectionInputs<'_>, room: &mut Room<'_>) -> SectionText {
    SectionText::framed(room, "skills", PREFACE, |room| {
        let (mut pages, mut missing) = (Vec::new(), 0);
        for skill in unpinned(inputs.ledger).rev() {
            let hint = inputs.layout.hint(skill.handle.as_ref());
            let whole = Page::of_line(&skill.topic).fenced("loaded", &skill.text.show(&hint));
            if room.take(&whole) {
                pages.push(whole);
            } else {
                let hint = if hint.is_empty() { hint } else { format!(" ({hint})") };
                let named = Page::of_line(&format!(
                    "{}: left out{hint}. Load it again before following it.",
                    skill.topic
                ));
                pages.extend(room.take(&named).then_some(named));
                missing += 1;
            }
        }
        let mut section = SectionText::default();
        pages.iter().rev().for_each(|page| section.add(page));
        section.omit(missing, "skill");
        section
    })
}

/// About what the section takes with the newest skill alone.
pub(crate) fn newest_size(ledger: &Ledger, counter: &dyn TokenCounter) -> Tokens {
    let size =
        |skill: &Block| Room::new(counter, Tokens::ZERO).cost_of_text(&skill.text.show("")) + Tokens(100);
    unpinned(ledger).next_back().map_or(Tokens::ZERO, size)
}

/// A skill of pleat's own may come back as input, and is pinned already.
fn unpinned(ledger: &Ledger) -> impl DoubleEndedIterator<Item = &Block> {
    let is_pinned =
        |skill: &Block| ledger.pins.iter().any(|pin| pin.label.strip_prefix("skill ") == Some(&skill.topic));
    ledger.skills.all().iter().filter(move |skill| !is_pinned(skill))
}
