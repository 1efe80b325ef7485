//! What Chat, Responses and Messages have in common: content is a string, or an array of blocks with a `type`.
//!
//! Gateways carry the fields and blocks of one of these formats in another, as with Claude's cache marks and
//! thinking budget over Chat. So the code here reads the names of all three in each.

pub(super) mod blocks;
pub(super) mod content;
pub(super) mod fields;
pub(super) mod foreign;
mod head;
pub(super) mod identity;
pub(super) mod marks;
pub(super) mod media;
pub(super) mod openai;
pub(super) mod reply;

use super::format::HistoryPlace;
use crate::history::message::Role;
use crate::wire::json::{Json, Object, scan};

/// A format whose content is typed blocks. With these few facts it gets its content edits, marks and head.
pub(crate) trait TypedBlocks {
    /// The type of a text block in a user's item or in a result.
    const TEXT_TYPE: &'static str;

    /// Whether two strings of content in an item of `role` are joined into one string, and not into two blocks.
    fn joins_strings(role: Role) -> bool;

    /// Whether `block` may carry a cache mark.
    fn takes_mark(block: Json<'_>) -> bool;
}

/// The history in the top-level `field` of `body`, if that is an array.
pub(super) fn history_array(body: &[u8], field: &str) -> Option<HistoryPlace> {
    scan::member(body, 0, field).filter(|&start| body.get(start) == Some(&b'[')).map(HistoryPlace::Array)
}

/// Refuses an item that does not say who speaks.
pub(super) fn check_role(item: &Object<'_>) -> Result<(), &'static str> {
    if item.get("role").is_some_and(Json::is_string) { Ok(()) } else { Err("it has no \"role\"") }
}

/// The first tool that a body lists, which is enough to tell in which format they are.
pub(super) fn first_tool<'a>(body: &Object<'a>) -> Object<'a> {
    body.elements("tools").next().map(Json::object).unwrap_or_default()
}
