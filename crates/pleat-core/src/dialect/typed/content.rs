//! Edits of content that is typed blocks.

use super::identity::identity;
use super::{TypedBlocks, blocks, media};
use crate::Digest;
use crate::dialect::edit::Replacement;
use crate::dialect::format::ContentFormat;
use crate::history::item::Item;
use crate::history::message::{Media, Role};
use crate::wire::json::{self, Json, Object, array, map_elements, quote};
use crate::wire::request::validate;

impl<F: TypedBlocks> ContentFormat for F {
    fn identity(&self, item: Json<'_>) -> Digest {
        identity(item)
    }

    fn text_message(&self, role: Role, text: &str) -> String {
        format!(r#"{{"role":"{}","content":{}}}"#, role.as_str(), quote(text))
    }

    fn joined(&self, first: &Item, second: &Item) -> String {
        with_contents::<F>(second, first.json().get("content"), second.json().get("content"))
    }

    fn with_text_after(&self, item: &Item, text: &str) -> String {
        with_contents::<F>(item, item.json().get("content"), Some(Json::trusted(&quote(text))))
    }

    fn with_media_of(&self, item: &Item, lender: &Item) -> String {
        let is_media = |block: &Json<'_>| media::of_block(&block.object()).is_some();
        let media = array(lender.json().object().elements("content").filter(is_media).map(Json::raw));
        with_contents::<F>(item, item.json().get("content"), Some(Json::trusted(&media)))
    }

    fn replace_texts(&self, item: &Item, replace: &mut dyn FnMut(&str) -> Option<String>) -> Option<String> {
        let object = item.json().object();
        let old = object.get("content")?;
        let content = match old.as_str() {
            Some(text) => quote(&replace(&text)?),
            None => map_elements(old, |block| {
                let block = Some(block.object()).filter(blocks::is_text)?;
                Some(block.with("text", &quote(&replace(&block.text("text"))?)))
            })?,
        };
        Some(object.with("content", &content))
    }

    fn replace_media(
        &self,
        item: &Item,
        replace: &mut dyn FnMut(&Media) -> Option<String>,
    ) -> Option<String> {
        replace_media_in::<F>(&item.json().object(), replace)
    }

    fn replace_strings(&self, item: &Item, change: &dyn Fn(&str) -> Option<String>) -> Option<String> {
        let is_generated_image = item.json().object().text("type") == "image_generation_call";
        json::map_strings(item.json(), "input", &mut |name, text| match name {
            "type" | "role" | "name" | "signature" | "encrypted_content" | "media_type" | "id"
            | "call_id" | "tool_call_id" | "tool_use_id" => None,
            // Encoded media may hold any run of letters by chance.
            "data" => None,
            "result" if is_generated_image => None,
            "url" | "image_url" | "audio_url" | "video_url" | "file_data" if text.starts_with("data:") => {
                None
            }
            // JSON within a string: its own escapes must not hide the text.
            "arguments" => match validate(text.as_bytes()) {
                Ok(inner) => json::map_strings(inner, "", &mut |_, text| change(text)),
                Err(_) => change(text),
            },
            _ => change(text),
        })
    }

    fn without_thinking(&self, item: &Item) -> Option<String> {
        let object = item.json().object();
        let rest: Vec<_> =
            object.elements("content").filter(|block| !blocks::is_thinking(*block)).map(Json::raw).collect();
        (!rest.is_empty()).then(|| object.with("content", &array(rest)))
    }

    fn with_thinking_of(&self, item: &Item, lender: &Item) -> String {
        let thinking = lender.json().object().elements("content").filter(|block| blocks::is_thinking(*block));
        let thinking = array(thinking.map(Json::raw));
        with_contents::<F>(item, Some(Json::trusted(&thinking)), item.json().get("content"))
    }
}

/// `item` with `first` and then `second` as its content.
fn with_contents<F: TypedBlocks>(item: &Item, first: Option<Json<'_>>, second: Option<Json<'_>>) -> String {
    let both = first.zip(second).filter(|_| F::joins_strings(item.role()));
    let as_string = both.and_then(|(first, second)| json::paragraphs(first, second));
    let as_blocks =
        || array([first, second].into_iter().flat_map(|content| blocks::as_blocks(F::TEXT_TYPE, content)));
    item.json().object().with("content", &as_string.unwrap_or_else(as_blocks))
}

fn replace_media_in<F: TypedBlocks>(
    holder: &Object<'_>,
    replace: &mut dyn FnMut(&Media) -> Option<String>,
) -> Option<String> {
    let field = ["content", "output"].into_iter().find(|name| holder.has(name))?;
    let content = map_elements(holder.get(field)?, |block| {
        let block = block.object();
        match media::of_block(&block) {
            Some(media) => Some(blocks::text_block(F::TEXT_TYPE, &replace(&media)?)),
            None => replace_media_in::<F>(&block, replace),
        }
    })?;
    Some(holder.with(field, &content))
}

/// `result` with `new` in place of the content in its `field`. `None` if it has none, or none that text may replace.
pub(in crate::dialect) fn replace_result<F: TypedBlocks>(
    result: &Object<'_>,
    field: &str,
    new: &Replacement,
) -> Option<String> {
    let old = result.get(field).filter(|old| takes_text(*old))?;
    let keeps_media = matches!(new, Replacement::Text(_));
    let stays = |block: &Object<'_>| {
        block.text("type") == "browser_state" || (keeps_media && media::of_block(block).is_some())
    };
    let kept: Vec<_> = old.elements().filter(|block| stays(&block.object())).map(Json::raw).collect();
    let content = if kept.is_empty() {
        quote(new.text())
    } else {
        array([blocks::text_block(F::TEXT_TYPE, new.text()).as_str()].into_iter().chain(kept))
    };
    Some(result.with(field, &content))
}

/// A tool reference keeps a deferred tool callable, and may have no text beside it. Nor may the state of a browser,
/// where that is the whole answer. And an object has a schema of its own.
fn takes_text(content: Json<'_>) -> bool {
    let kinds: Vec<_> = content.elements().map(|block| block.object().text("type")).collect();
    !(content.is_object() || kinds == ["browser_state"] || kinds.iter().any(|kind| kind == "tool_reference"))
}
