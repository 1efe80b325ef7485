//! Some agents write commands as text and get the output back as a user's message. The two are a pair too.

use crate::history::item::Item;
use crate::history::message::Role;
use crate::history::speakers::Speakers;

pub(super) fn allows(items: &[Item], position: usize, speakers: &Speakers) -> bool {
    let previous = || items[..position].last().map(Item::message);
    items[position].role() != Role::User
        || !speakers.is_output(previous().as_ref(), &items[position].message())
}
