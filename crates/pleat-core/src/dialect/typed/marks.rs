//! Cache marks as a field of a block, or of the item itself.

use super::{TypedBlocks, blocks};
use crate::dialect::format::MarkFormat;
use crate::dialect::marks::Mark;
use crate::history::item::Item;
use crate::wire::json::{Json, array, map_elements};

pub(super) const FIELDS: [&str; 2] = ["cache_control", "prompt_cache_breakpoint"];
const CONTENT_FIELDS: [&str; 2] = ["content", "output"];

impl<F: TypedBlocks> MarkFormat for F {
    fn marks<'a>(&self, item: Json<'a>) -> Vec<Mark<'a>> {
        within(item)
    }

    fn without_marks(&self, item: &Item) -> Option<String> {
        strip(item.json())
    }

    fn with_marks(&self, item: &Item, marks: &[Mark<'_>]) -> String {
        let object = item.json().object();
        let field = CONTENT_FIELDS.into_iter().find(|name| object.has(name)).unwrap_or("content");
        let mut blocks = blocks::as_blocks(F::TEXT_TYPE, object.get(field));
        let (on_item, on_blocks): (Vec<&Mark<'_>>, Vec<_>) = marks.iter().partition(|mark| mark.on_item);

        let mut markable: Vec<_> =
            blocks.iter_mut().filter(|block| F::takes_mark(Json::trusted(block))).collect();
        let unmarked = markable.len().saturating_sub(on_blocks.len());
        for (block, mark) in markable.iter_mut().skip(unmarked).zip(&on_blocks) {
            **block = Json::trusted(block).object().with(mark.field, mark.value);
        }

        let content = (!on_blocks.is_empty() && !blocks.is_empty()).then(|| array(&blocks));
        let content = content.as_deref().map(|content| (field, Some(content)));
        let own = on_item.first().map(|mark| (mark.field, Some(mark.value)));
        object.edited(&content.into_iter().chain(own).collect::<Vec<_>>())
    }
}

/// The marks of an item, a block or a tool, in the order that the provider reads them.
pub(in crate::dialect) fn within(holder: Json<'_>) -> Vec<Mark<'_>> {
    let mut marks = Vec::new();
    collect(holder, true, &mut marks);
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
