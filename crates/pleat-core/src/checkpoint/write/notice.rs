//! What the checkpoint says about itself.

use super::page::Page;
use crate::checkpoint::{Layout, Recall};

/// The first lines: what the checkpoint is, how far to trust it, and how to get at the originals.
pub(super) fn introduction(layout: &Layout<'_>, has_narrative: bool) -> Page {
    let items = match layout.items {
        1 => "the first item".to_owned(),
        count => format!("the first {count} items"),
    };
    let narrative = match layout.narrative.filter(|_| has_narrative).map(|narrative| narrative.covers) {
        None => "It has no narrative: code extracted all of it.".to_owned(),
        Some(count) if count >= layout.items => {
            "A model wrote its narrative; code extracted the rest.".to_owned()
        }
        Some(count) => {
            format!(
                "A model wrote its narrative, which misses the last {} of them; code extracted the rest.",
                layout.items - count
            )
        }
    };
    let page = Page::default()
        .text(&format!("This checkpoint stands for {items} of this conversation, folded away to save room. "))
        .text("It is a record, not a new request: carry on, and do not redo finished work. ")
        .text(&narrative)
        .text(" Only tags that end in ")
        .suffix()
        .line(" are its own.");
    match layout.recall.directions(layout.span) {
        Some(directions) => page.line(&directions),
        None => page,
    }
}

/// The last line, which lists what the budget left out.
pub(super) fn left_out(layout: &Layout<'_>, omissions: &[&str]) -> Page {
    let advice = match layout.recall {
        Recall::None | Recall::Handles => "Do not conclude from this record that something never happened.",
        _ => "Search the originals before saying that something never happened.",
    };
    match omissions {
        [] => Page::default(),
        _ => Page::of_line("").line(&format!("Left out for room: {}. {advice}", omissions.join(", "))),
    }
}
