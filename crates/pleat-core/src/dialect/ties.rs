//! What ties an item to others, or to the provider, apart from the calls that its client answers.

use crate::history::item::{CallId, Item};
use crate::history::message::Role;

/// The ties of one item. Most have none.
#[derive(Debug, Default)]
pub(crate) struct Ties {
    /// The server tools and programs that it starts, and that go on in later items.
    pub(crate) starts: Box<[CallId]>,
    /// Those of earlier items that it goes on with: it holds their result, or a call that they make.
    pub(crate) continues: Box<[CallId]>,
    /// The calls that it answers only for now. Another result follows.
    pub(crate) leaves_running: Box<[CallId]>,
    /// Whether its calls are made by a program that the provider runs, or its results go to one.
    pub(crate) serves_a_program: bool,
    /// Whether it cites sources, which the provider looks up by their place in the request.
    pub(crate) has_citations: bool,
    /// Whether it only refers to an item that the provider holds.
    pub(crate) is_reference: bool,
}

/// Whether the item at `position` holds results that a program reads, and the model never sees.
pub(crate) fn is_program_input(items: &[Item], position: usize) -> bool {
    let (item, previous) = (&items[position], items[..position].last());
    let caller = previous.filter(|previous| previous.role() == Role::Assistant);
    item.role() == Role::Tool && caller.into_iter().chain([item]).any(|item| item.ties().serves_a_program)
}

/// Whether the latest reply in `items` left a server tool or a program waiting. Only results may follow such a reply.
pub fn awaits_server_tool(items: &[Item]) -> bool {
    let is_reply = |item: &&Item| item.role() == Role::Assistant;
    let newest_first = items.iter().rev().take_while(|item| item.role() != Role::User);
    let mut reply = newest_first.skip_while(|item| !is_reply(item)).take_while(is_reply);
    reply.any(|item| item.ties().serves_a_program || !item.ties().starts.is_empty())
}
