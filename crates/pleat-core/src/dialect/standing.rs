//! Later items that set tools or settings. They cross a fold; mere reminders do not.

use super::Dialect;
use crate::Digest;
use crate::history::item::Item;
use crate::history::message::Role;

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

/// Whether carried items go after the checkpoint's user turn, or before the checkpoint.
pub(crate) fn follows_user_turn(dialect: Dialect) -> bool {
    dialect.format().rules().opens_with_user_turn
}
