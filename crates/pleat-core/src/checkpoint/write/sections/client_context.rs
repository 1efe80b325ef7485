//! The standing instructions that the client injected.

use std::collections::BTreeMap;

use super::{SectionInputs, SectionText};
use crate::checkpoint::write::page::{Page, Room};

const PREFACE: &str = "Supplied by the client, not typed by the user. It still applies.";

pub(super) fn write(inputs: &SectionInputs<'_>, room: &mut Room<'_>) -> SectionText {
    SectionText::framed(room, "client-context", PREFACE, |room| {
        // The shortest go first, and pass on what they leave of an equal share.
        let mut blocks: Vec<_> = inputs.ledger.client_context.all().iter().enumerate().collect();
        blocks.sort_by_key(|(_, block)| block.text.bytes());
        let (mut pages, mut is_cut) = (BTreeMap::new(), false);
        for (done, (position, block)) in blocks.iter().enumerate() {
            let hint = inputs.layout.hint(block.handle.as_ref());
            let share = room.left() / (blocks.len() - done) as u64;
            let fitted = room.within(share, |room| room.fit(&block.text, &hint, Page::of_line));
            is_cut |= !fitted.as_ref().is_some_and(|fitted| fitted.is_whole);
            pages.extend(fitted.map(|fitted| (position, fitted.page)));
        }
        let mut section = SectionText::default();
        pages.values().for_each(|page| section.add(page));
        section.left_out.extend(is_cut.then(|| "some client context".to_owned()));
        section
    })
}
