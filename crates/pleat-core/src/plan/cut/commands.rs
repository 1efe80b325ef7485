//! Some agents write commands as text and get the output back as a user's message. The two are a pair too.

use crate::checkpoint::is_command_output;
use crate::history::item::Item;
use crate::history::message::Role;

pub(super) fn allows(items: &[Item], position: usize) -> bool {
    let previous = || items[..position].last().map(Item::message);
    items[position].role() != Role::User
        || !is_command_output(previous().as_ref(), &items[position].message())
}
