//! A section as it was written, with a count of what did not fit.

use super::page::{Page, Room};

/// One section of the checkpoint, cut to its room.
#[derive(Debug, Default)]
pub(super) struct SectionText {
    pub(super) page: Page,
    /// What did not fit, such as `3 user messages`.
    pub(super) left_out: Vec<String>,
}

impl SectionText {
    /// Puts what `fill` writes between two tags, after `preface`. With no content, nothing is spent.
    pub(super) fn framed(
        room: &mut Room<'_>,
        tag: &str,
        preface: &str,
        fill: impl FnOnce(&mut Room<'_>) -> Self,
    ) -> Self {
        let opening = Page::of_line("").open(tag).line("").line(preface);
        let frame = room.cost(&opening.clone().close(tag));
        let mut section = room.within(room.left() - frame, fill);
        if !section.page.content().is_empty() {
            room.spend(frame);
            section.page = opening.then(&section.page).close(tag);
        }
        section
    }

    pub(super) fn add(&mut self, page: &Page) {
        self.page = std::mem::take(&mut self.page).then(page);
    }

    /// Notes that `count` of `what` did not fit.
    pub(super) fn omit(&mut self, count: usize, what: &str) {
        if count > 0 {
            self.left_out.push(format!("{count} {what}{}", if count == 1 { "" } else { "s" }));
        }
    }
}
