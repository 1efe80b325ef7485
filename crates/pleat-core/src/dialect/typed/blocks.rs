//! Reads and writes content: a string, or an array of typed blocks.

use std::borrow::Cow;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use crate::history::item::MAX_DEPTH;
use crate::history::message::{Media, MediaKind, Part, Role, ToolResult};
use crate::wire::json::{Json, Object, quote, scan};

/// Enough encoded data to reach the size of a JPEG that opens with a thumbnail. A multiple of four.
const IMAGE_HEADER_BYTES: usize = 128 * 1024;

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
            blocks.elements().map(|block| special(&block.object()).unwrap_or_else(|| part(block))).collect()
        }
        Some(single) => vec![part(single)],
    }
}

fn part(block: Json<'_>) -> Part {
    if let Some(text) = block.as_str() {
        return Part::Text(text.into_owned());
    }
    let object = block.object();
    if is_text(&object) {
        Part::Text(object.text("text").into_owned())
    } else {
        media(&object).map_or_else(|| other(&object), Part::Media)
    }
}

pub(super) fn is_text(block: &Object<'_>) -> bool {
    matches!(&*block.text("type"), "text" | "input_text" | "output_text")
}

pub(in crate::dialect) fn is_thinking(block: Json<'_>) -> bool {
    matches!(&*block.object().text("type"), "thinking" | "redacted_thinking")
}

pub(in crate::dialect) fn other(block: &Object<'_>) -> Part {
    let is_bookkeeping = |name: &str| {
        matches!(name, "type" | "id" | "status" | "signature" | "cache_control" | "tool_use_id")
            || name.starts_with("encrypted_")
    };
    let values = block.iter().filter(|(name, _)| !is_bookkeeping(name));
    let strings: Vec<_> = values.flat_map(|(_, value)| value.strings(is_bookkeeping)).collect();
    Part::Other { kind: block.text("type").into_owned(), text: strings.join("\n") }
}

pub(in crate::dialect) fn result(id: &str, content: Option<Json<'_>>, is_error: bool) -> ToolResult {
    let (mut texts, mut media) = (Vec::new(), Vec::new());
    for part in parts(content, |_| None) {
        match part {
            Part::Media(found) => media.push(found),
            Part::Text(text) | Part::Other { text, .. } => texts.push(text),
            _ => {}
        }
    }
    ToolResult { id: id.to_owned(), text: texts.join("\n"), media, is_error }
}

pub(super) fn media(block: &Object<'_>) -> Option<Media> {
    let kind = match &*block.text("type") {
        "image" | "image_url" | "input_image" | "computer_screenshot" => MediaKind::Image,
        // A document given as text is read, and billed, as text.
        "document" if block.get("source").is_some_and(|source| is_plain_source(&source.object())) => {
            return None;
        }
        "document" | "file" | "input_file" => MediaKind::Document,
        "input_audio" => MediaKind::Audio,
        _ => return None,
    };
    let data = inline_data(block).unwrap_or_default();
    let encoded = data.split_once(";base64,").map_or(&*data, |(_, encoded)| encoded);
    let pixels = if kind == MediaKind::Image { pixels(encoded) } else { None };
    Some(Media { kind, encoded_bytes: encoded.len(), pixels })
}

fn is_plain_source(source: &Object<'_>) -> bool {
    matches!(&*source.text("type"), "text" | "content")
}

fn inline_data<'a>(block: &Object<'a>) -> Option<Cow<'a, str>> {
    let holder = ["source", "image_url", "file", "file_data", "input_audio"]
        .iter()
        .find_map(|name| block.get(name))?;
    let inner = holder.object();
    let data = ["data", "url", "file_data"].iter().find_map(|name| inner.get(name)).unwrap_or(holder);
    data.as_str().filter(|data| !data.starts_with("http"))
}

fn pixels(encoded: &str) -> Option<(u32, u32)> {
    let header = STANDARD.decode(encoded.get(..IMAGE_HEADER_BYTES).unwrap_or(encoded)).ok()?;
    let size = imagesize::blob_size(&header).ok()?;
    Some((size.width.try_into().ok()?, size.height.try_into().ok()?))
}

/// A call's arguments, given as an object or as a string that should hold one.
pub(in crate::dialect) fn arguments(given: Option<Json<'_>>) -> Vec<(String, String)> {
    let Some(given) = given else { return Vec::new() };
    let text = given.as_str().unwrap_or(Cow::Borrowed(given.raw()));
    let is_shallow =
        |json: &Json<'_>| scan::value(json.raw().as_bytes(), 0).is_some_and(|e| e.depth <= MAX_DEPTH);
    match Json::parse(&text).ok().filter(|json| json.is_object()).filter(is_shallow) {
        Some(object) => {
            object.object().iter().map(|(name, value)| (name.to_owned(), argument(value))).collect()
        }
        None => vec![("input".to_owned(), text.into_owned())],
    }
}

/// Anything but a string is printed afresh, so that its text does not depend on the client's formatting.
fn argument(value: Json<'_>) -> String {
    let compact = || serde_json::from_str::<serde_json::Value>(value.raw()).map(|value| value.to_string());
    value.as_str().map_or_else(|| compact().unwrap_or_else(|_| value.raw().to_owned()), Cow::into_owned)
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
