//! Reads and writes content: a string, or an array of typed blocks.

use std::borrow::Cow;

use super::media::{self, LooseContent};
use crate::history::item::MAX_DEPTH;
use crate::history::message::{Part, Role, ToolResult};
use crate::wire::json::{Json, Object, quote, scan};

pub(in crate::dialect) fn role(name: &str) -> Role {
    match name {
        "system" | "developer" => Role::System,
        "assistant" => Role::Assistant,
        "tool" | "function" => Role::Tool,
        _ => Role::User,
    }
}

/// Reads content, with `special` getting the first look at each block.
pub(in crate::dialect) fn parts(
    content: Option<Json<'_>>,
    special: impl Fn(&Object<'_>) -> Option<Part>,
) -> Vec<Part> {
    match content {
        None => Vec::new(),
        Some(blocks) if blocks.is_array() => {
            let read = |block: Json<'_>| {
                special(&block.object()).map_or_else(|| block_parts(block), |part| vec![part])
            };
            blocks.elements().flat_map(read).collect()
        }
        Some(single) => block_parts(single),
    }
}

fn block_parts(block: Json<'_>) -> Vec<Part> {
    if let Some(text) = block.as_str() {
        return vec![Part::Text(text.into_owned())];
    }
    let object = block.object();
    if is_text(&object) {
        vec![Part::Text(object.text("text").into_owned())]
    } else {
        media::of_block(&object).map_or_else(|| other(&object), |media| vec![Part::Media(media)])
    }
}

pub(super) fn is_text(block: &Object<'_>) -> bool {
    matches!(&*block.text("type"), "text" | "input_text" | "output_text")
}

pub(in crate::dialect) fn is_thinking(block: Json<'_>) -> bool {
    matches!(&*block.object().text("type"), "thinking" | "redacted_thinking")
}

/// A block of a type that has no reader of its own: its strings, and any media within it.
pub(in crate::dialect) fn other(block: &Object<'_>) -> Vec<Part> {
    let is_bookkeeping = |name: &str| {
        matches!(name, "type" | "id" | "status" | "signature" | "cache_control" | "tool_use_id")
            || name.starts_with("encrypted_")
    };
    let values = block.iter().filter(|(name, _)| !is_bookkeeping(name)).map(|(_, value)| value);
    LooseContent::within(values, is_bookkeeping).into_parts(&block.text("type"))
}

pub(in crate::dialect) fn result(id: &str, content: Option<Json<'_>>, is_error: Option<bool>) -> ToolResult {
    let (mut texts, mut media) = (Vec::new(), Vec::new());
    for part in parts(content, |_| None) {
        match part {
            Part::Media(found) => media.push(found),
            Part::Text(text) | Part::Other { text, .. } => texts.push(text),
            _ => {}
        }
    }
    ToolResult { id: id.to_owned(), by_name: None, text: texts.join("\n"), media, is_error }
}

/// The `name` of a message.
pub(in crate::dialect) fn speaker_name(message: &Object<'_>) -> Option<String> {
    message.get("name")?.as_str().filter(|name| !name.is_empty()).map(Cow::into_owned)
}

/// The name of the tool that `definition` defines, and whether MCP's annotations on it say that it only reads.
pub(in crate::dialect) fn read_only_hint(definition: Json<'_>) -> Option<(String, bool)> {
    let function = definition.get("function").unwrap_or(definition);
    let annotations = function.get("annotations").or(definition.get("annotations"))?;
    let is_read_only = match ["readOnlyHint", "read_only"].iter().find_map(|name| annotations.get(name)) {
        Some(hint) => hint.is_true(),
        None if annotations.get("destructiveHint")?.is_true() => false,
        None => return None,
    };
    Some((function.object().text("name").into_owned(), is_read_only))
}

/// A call's arguments, given as an object or as a string that should hold one.
pub(in crate::dialect) fn arguments(given: Option<Json<'_>>) -> Vec<(String, String)> {
    let Some(given) = given else { return Vec::new() };
    let text = given.as_str().unwrap_or(Cow::Borrowed(given.raw()));
    let is_shallow =
        |json: &Json<'_>| scan::value(json.raw().as_bytes(), 0).is_some_and(|e| e.depth <= MAX_DEPTH);
    match Json::parse(&text).ok().filter(|json| json.is_object()).filter(is_shallow) {
        Some(object) => {
            object.object().iter().map(|(name, value)| (name.to_owned(), value.to_text())).collect()
        }
        None => vec![("input".to_owned(), text.into_owned())],
    }
}

/// A text block of a user's item or of a result.
pub(in crate::dialect) fn text_block(text_type: &str, text: &str) -> String {
    block_of_string(text_type, Json::trusted(&quote(text)))
}

fn block_of_string(text_type: &str, string: Json<'_>) -> String {
    format!(r#"{{"type":"{text_type}","text":{}}}"#, string.raw())
}

/// Content as a list of raw blocks; a string becomes one text block.
pub(in crate::dialect) fn as_blocks(text_type: &str, content: Option<Json<'_>>) -> Vec<String> {
    match content.map(|content| (content, content.as_str())) {
        Some((_, Some(text))) if text.trim().is_empty() => Vec::new(),
        Some((string, Some(_))) => vec![block_of_string(text_type, string)],
        Some((blocks, None)) => blocks.elements().map(|block| block.raw().to_owned()).collect(),
        None => Vec::new(),
    }
}
