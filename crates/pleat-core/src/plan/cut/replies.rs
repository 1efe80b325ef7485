//! A tail opens with a user's message or with a whole reply. So reasoning stays with the items that were
//! produced with it, and a system message with the turn that it follows.

use crate::history::item::Item;
use crate::history::message::Role;

pub(super) fn allows(items: &[Item], position: usize) -> bool {
    let speaker_before = || items[..position].iter().map(Item::role).rfind(|role| *role != Role::System);
    match items[position].role() {
        Role::User => true,
        Role::Assistant => speaker_before() != Some(Role::Assistant),
        Role::System | Role::Tool => false,
    }
}
