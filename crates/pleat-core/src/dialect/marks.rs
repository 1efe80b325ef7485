//! Cache marks. A client moves them from request to request, so decisions are stored without them, and each
//! request's marks are put on whatever stands in for the items that carried them.

use super::{Dialect, blocks, messages};
use crate::history::item::Item;
use crate::wire::json::{Json, array, map_elements};

pub(super) const FIELDS: [&str; 2] = ["cache_control", "prompt_cache_breakpoint"];
const CONTENT_FIELDS: [&str; 2] = ["content", "output"];

/// One mark, with its lifetime, as the client wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark<'a> {
    field: &'static str,
    value: &'a str,
    /// Some Chat gateways take the mark on the message instead of on a block.
    on_item: bool,
}

impl Mark<'_> {
    /// The plain mark of the Messages dialect.
    pub const EPHEMERAL: Mark<'static> =
        Mark { field: "cache_control", value: r#"{"type":"ephemeral"}"#, on_item: false };

    /// The lifetime that it asks for, such as `1h`.
    pub fn lifetime(&self) -> Option<String> {
        Json::trusted(self.value).get("ttl")?.as_str().map(Into::into)
    }
}

/// The marks of an item, or of any other object with content, in the order that the provider reads them.
pub fn of(item: Json<'_>) -> Vec<Mark<'_>> {
    let mut marks = Vec::new();
    collect(item, true, &mut marks);
    marks
}

fn collect<'a>(holder: Json<'a>, on_item: bool, marks: &mut Vec<Mark<'a>>) {
    let holder = holder.object();
    for block in CONTENT_FIELDS.iter().flat_map(|name| holder.elements(name)) {
        collect(block, false, marks);
    }
    marks.extend(
        FIELDS.iter().filter_map(|&field| Some(Mark { field, value: holder.get(field)?.raw(), on_item })),
    );
}

/// `item` without its marks.
pub(crate) fn stripped(item: &Item) -> Item {
    let raw = item.has_mark().then(|| strip(item.json())).flatten();
    raw.map_or_else(|| item.clone(), |raw| Item::built(item.dialect(), &raw))
}

fn strip(holder: Json<'_>) -> Option<String> {
    let holder = holder.object();
    let inner = CONTENT_FIELDS.map(|name| holder.get(name).and_then(|blocks| map_elements(blocks, strip)));
    let contents = CONTENT_FIELDS
        .iter()
        .zip(&inner)
        .filter_map(|(name, blocks)| Some((*name, Some(blocks.as_deref()?))));
    let changes: Vec<_> =
        contents.chain(FIELDS.iter().filter(|name| holder.has(name)).map(|name| (*name, None))).collect();
    (!changes.is_empty()).then(|| holder.edited(&changes))
}

/// The bytes of `item`, which has no marks, with `marks` on its last blocks. Where it has too few blocks the
/// earliest marks stay, since longer lifetimes come first.
pub fn placed(item: &Item, marks: &[Mark<'_>]) -> String {
    let object = item.json().object();
    let field = CONTENT_FIELDS.into_iter().find(|name| object.has(name)).unwrap_or("content");
    let mut blocks = blocks::as_blocks(item.dialect(), object.get(field));
    let (on_item, on_blocks): (Vec<&Mark<'_>>, Vec<_>) = marks.iter().partition(|mark| mark.on_item);

    let takes_mark = |block: &&mut String| {
        item.dialect() != Dialect::Messages || !messages::is_thinking(Json::trusted(block))
    };
    let mut hosts: Vec<_> = blocks.iter_mut().filter(takes_mark).collect();
    let unmarked = hosts.len().saturating_sub(on_blocks.len());
    for (block, mark) in hosts.iter_mut().skip(unmarked).zip(&on_blocks) {
        **block = Json::trusted(block).object().with(mark.field, mark.value);
    }

    let content = (!on_blocks.is_empty() && !blocks.is_empty()).then(|| array(&blocks));
    let content = content.as_deref().map(|content| (field, Some(content)));
    let own = on_item.first().map(|mark| (mark.field, Some(mark.value)));
    object.edited(&content.into_iter().chain(own).collect::<Vec<_>>())
}
