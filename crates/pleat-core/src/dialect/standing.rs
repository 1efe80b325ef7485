//! Later items that set tools or settings. They cross a fold; mere reminders do not.

use super::{Dialect, messages, responses};
use crate::Digest;
use crate::history::item::Item;
use crate::history::message::Role;

/// Clients that restate their settings in a developer message open it with a tag that holds one of these.
const SETTING_TAGS: [&str; 6] =
    ["instructions", "mode", "permission", "personality", "environment", "settings"];

/// What the item at `position` sets, if anything. Of several that set the same thing, the last is in force.
///
/// System items that open a chain are its preamble, whatever they say. Messages allows none before the first
/// user message, so there the preamble runs up to the `first_reply`.
pub(crate) fn subject(items: &[Item], position: usize, first_reply: usize) -> Option<Digest> {
    let item = &items[position];
    if item.role() != Role::System {
        return None;
    }
    let object = item.json().object();
    let subject = match item.dialect() {
        Dialect::Messages if position < first_reply => return Some(*item.id()),
        _ if items[..position].iter().all(|item| item.role() == Role::System) => return Some(*item.id()),
        Dialect::Messages => messages::setting(&object),
        Dialect::Responses => responses::setting(&object).or_else(|| setting_tag(item)),
        Dialect::Chat => setting_tag(item),
    };
    subject.map(|subject| Digest::of(subject.as_bytes()))
}

fn setting_tag(item: &Item) -> Option<String> {
    let message = item.message();
    let (tag, _) = message.texts().next()?.trim_start().strip_prefix('<')?.split_once('>')?;
    (tag.len() <= 64 && SETTING_TAGS.iter().any(|word| tag.contains(word))).then(|| tag.to_owned())
}

/// Whether carried items go after the checkpoint's user turn, as Messages demands, or before the checkpoint.
pub(crate) fn follows_user_turn(dialect: Dialect) -> bool {
    dialect == Dialect::Messages
}
