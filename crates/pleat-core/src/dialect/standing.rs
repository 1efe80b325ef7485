//! What crosses a fold: later items that set tools or settings, and the provider's own summary. Mere reminders do not.

use super::{Dialect, edit, marks};
use crate::Digest;
use crate::history::item::Item;
use crate::history::message::Role;
use crate::history::overlay::Carried;

const SEPARATOR: &str = "[A setting from earlier in this conversation follows.]";

/// What the item at `position` sets, if anything. Of several that set the same thing, the last is in force.
///
/// System items that open a chain are its preamble, whatever they say. Where a dialect allows none before the
/// first user message, the preamble runs up to the `first_reply`.
pub(crate) fn subject(items: &[Item], position: usize, first_reply: usize) -> Option<Digest> {
    let item = &items[position];
    if item.role() != Role::System {
        return None;
    }
    let is_preamble = (follows_user_turn(item.dialect()) && position < first_reply)
        || items[..position].iter().all(|item| item.role() == Role::System);
    if is_preamble {
        return Some(*item.id());
    }
    item.format().setting(item).map(|setting| Digest::of(setting.as_bytes()))
}

/// What stays in view of the folded `item`, which sets `subject` if it sets anything.
pub(crate) fn carried(item: &Item, subject: Option<Digest>) -> Vec<Carried> {
    let Some(subject) = subject else { return server_summary(item).into_iter().collect() };
    let separator = item
        .format()
        .refuses_a_like_neighbour(item)
        .then(|| edit::text_message(item.dialect(), Role::System, SEPARATOR));
    separator.into_iter().chain([marks::stripped(item)]).map(|item| Carried { subject, item }).collect()
}

/// It is all that is left of the history before it, and it may be signed, so it stays as it is.
fn server_summary(item: &Item) -> Option<Carried> {
    let summary = item.format().server_summary(Some(item).filter(|item| item.role() == Role::Assistant)?)?;
    Some(Carried { subject: Digest::of(b"compaction"), item: marks::stripped(&item.rewritten(&summary)) })
}

/// Whether carried settings go after the checkpoint's user turn, or before the checkpoint.
pub(crate) fn follows_user_turn(dialect: Dialect) -> bool {
    dialect.format().rules().opens_with_user_turn
}
