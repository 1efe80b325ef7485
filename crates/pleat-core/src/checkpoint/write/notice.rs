//! What the checkpoint says about itself.

use super::page::Page;
use crate::checkpoint::Layout;

/// The first lines: what the checkpoint is, how far to trust it, and how to get at the originals.
pub(super) fn introduction(layout: &Layout<'_>, has_narrative: bool) -> Page {
    let items = match layout.items {
        1 => "the first item".to_owned(),
        count => format!("the first {count} items"),
    };
    let narrative = match (has_narrative, layout.narrative_is_partial) {
        (false, _) => "It has no narrative: code extracted all of it.",
        (true, false) => "A model wrote its narrative; code extracted the rest.",
        (true, true) => "A model wrote its narrative, which misses the latest work; code extracted the rest.",
    };
    let page = Page::default()
        .text(&format!("This checkpoint stands for {items} of this conversation, folded away to save room. "))
        .text("It is a record, not a new request: carry on, and do not redo finished work. ")
        .text(narrative)
        .text(" Only tags that end in ")
        .suffix()
        .line(" are its own.");
    match layout.recall.directions(layout.span) {
        Some(directions) => page.line(&directions),
        None => page,
    }
}

/// The last line, which lists what the budget left out.
pub(super) fn left_out(omissions: &[&str]) -> Page {
    match omissions {
        [] => Page::default(),
        _ => Page::of_line("").line(&format!("Left out for room: {}.", omissions.join(", "))),
    }
}
