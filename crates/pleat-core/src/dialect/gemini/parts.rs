//! Reads and writes the parts of an item.

use std::collections::HashMap;

use super::results;
use super::spelling::{EitherSpelling, is_spelling_of};
use crate::dialect::typed::blocks;
use crate::history::message::{Call, Media, MediaKind, Part};
use crate::wire::json::{Json, Object, array, quote};

pub(super) const CALL: &str = "functionCall";
pub(super) const RESULT: &str = "functionResponse";
pub(super) const SIGNATURE: &str = "thoughtSignature";
/// Stands for a signature on a call that the model did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

/// The parts of `holder`: an item or a system prompt.
pub(super) fn read(holder: &Object<'_>) -> Vec<Part> {
    let mut results_by_tool = HashMap::new();
    let mut parts = Vec::new();
    for part in holder.list("parts") {
        if let Some(text) = part.as_str() {
            parts.push(Part::Text(text.into_owned()));
            continue;
        }
        let part = part.object();
        parts.extend(thinking(&part));
        parts.extend(content(&part, &mut results_by_tool));
    }
    parts
}

/// A thought, or the signature that any part may carry.
fn thinking(part: &Object<'_>) -> Option<Part> {
    let signature = part.field(SIGNATURE).and_then(Json::as_str).filter(|text| text != NO_SIGNATURE);
    let text = is_thought(part).then(|| part.text("text").into_owned());
    (text.is_some() || signature.is_some()).then(|| Part::Thinking {
        text: text.unwrap_or_default(),
        opaque_bytes: signature.map_or(0, |signature| signature.len()),
    })
}

fn content(part: &Object<'_>, results_by_tool: &mut HashMap<String, usize>) -> Option<Part> {
    if let Some(call) = part.field(CALL).map(Json::object) {
        let (id, name) = (call.text("id").into_owned(), call.text("name").into_owned());
        Some(Part::Call(Call { id, name, arguments: blocks::arguments(call.get("args")) }))
    } else if let Some(result) = part.field(RESULT).map(Json::object) {
        let count = results_by_tool.entry(result.text("name").into_owned()).or_default();
        *count += 1;
        Some(Part::Result(results::read(&result, *count - 1)))
    } else if let Some(media) = media(part) {
        Some(Part::Media(media))
    } else if part.has("text") && !part.text("text").is_empty() {
        text(part).map(Part::Text)
    } else {
        other(part)
    }
}

/// The text of a part that the user or the model says aloud.
pub(super) fn text(part: &Object<'_>) -> Option<String> {
    Some(part.get("text").filter(|_| !is_thought(part))?.as_str()?.into_owned())
}

pub(super) fn is_thought(part: &Object<'_>) -> bool {
    part.get("thought").is_some_and(Json::is_true)
}

/// Code that the server ran, a server's tool, or something newer than this code.
fn other(part: &Object<'_>) -> Option<Part> {
    fn is_bookkeeping(name: &str) -> bool {
        matches!(name, "id" | "thought") || is_spelling_of(name, SIGNATURE)
    }
    let is_content =
        |(name, value): &(&str, Json<'_>)| !is_bookkeeping(name) && *name != "text" && !value.is_null();
    let (kind, _) = part.iter().find(is_content)?;
    let strings = part.iter().filter(is_content).flat_map(|(_, value)| value.strings(is_bookkeeping));
    Some(Part::Other { kind: kind.to_owned(), text: strings.collect::<Vec<_>>().join("\n") })
}

pub(super) fn media(part: &Object<'_>) -> Option<Media> {
    let file = part.field("inlineData").or_else(|| part.field("fileData"))?.object();
    let media_type = file.field("mimeType").and_then(Json::as_str).unwrap_or_default();
    Some(Media::from_base64(MediaKind::of_media_type(&media_type), &file.text("data")))
}

pub(super) fn text_part(text: &str) -> String {
    format!(r#"{{"text":{}}}"#, quote(text))
}

/// `holder` with each part replaced for which `change` gives raw JSON. `None` if it changed nothing.
pub(super) fn map(
    holder: &Object<'_>,
    mut change: impl FnMut(&Object<'_>) -> Option<String>,
) -> Option<String> {
    let parts: Vec<_> = holder.list("parts").into_iter().map(|part| (part, change(&part.object()))).collect();
    let new = parts.iter().map(|(old, new)| new.as_deref().unwrap_or(old.raw()));
    parts.iter().any(|(_, new)| new.is_some()).then(|| holder.with("parts", &array(new)))
}

/// `holder` with `text` as one more part.
pub(super) fn with_text_after(holder: &Object<'_>, text: &str) -> String {
    let new = text_part(text);
    holder.with("parts", &array(holder.list("parts").into_iter().map(Json::raw).chain([new.as_str()])))
}
