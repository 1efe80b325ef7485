//! A `functionResponse`. What a tool returned is an object, so clients wrap plain text in one.

use super::parts::{self, RESULT};
use super::spelling::EitherSpelling;
use crate::history::message::{Media, NamedCall, ToolResult};
use crate::wire::json::{Json, Object, array, quote};

/// The fields in which clients wrap what a tool returned.
const WRAPPERS: [&str; 5] = ["output", "error", "result", "content", "response"];

/// Reads `result`, before which its item has `earlier` results of the same tool.
pub(super) fn read(result: &Object<'_>, earlier: usize) -> ToolResult {
    ToolResult {
        id: result.text("id").into_owned(),
        by_name: Some(NamedCall { name: result.text("name").into_owned(), earlier }),
        text: text(result),
        media: result.list("parts").iter().filter_map(|part| parts::media(&part.object())).collect(),
        is_error: has_failed(result).then_some(true),
    }
}

fn text(result: &Object<'_>) -> String {
    let name = result.text("name");
    let unwrapped = std::iter::successors(result.get("response"), |value| wrapped_in(*value, &name)).last();
    unwrapped.filter(|value| value.raw() != "{}").map(Json::to_text).unwrap_or_default()
}

/// What `response` holds, if it is only a wrapper. Some repeat the name of the `tool`.
fn wrapped_in<'a>(response: Json<'a>, tool: &str) -> Option<Json<'a>> {
    let response = response.object();
    let mut fields = response.iter().filter(|(name, _)| *name != "name" || response.text("name") != tool);
    let (name, value) = fields.next().filter(|_| fields.next().is_none())?;
    WRAPPERS.contains(&name).then_some(value)
}

fn has_failed(result: &Object<'_>) -> bool {
    let error = result.get("response").and_then(|response| response.get("error"));
    error.is_some_and(|error| !matches!(error.raw(), "false" | r#""""#))
}

/// An item that answers the call to the tool `name` with `text`. `id` is empty if the call has none.
pub(super) fn item(id: &str, name: &str, text: &str) -> String {
    let id = if id.is_empty() { String::new() } else { format!(r#""id":{},"#, quote(id)) };
    let result = format!(r#"{{{id}"name":{},"response":{{"output":{}}}}}"#, quote(name), quote(text));
    format!(r#"{{"role":"user","parts":[{{"{RESULT}":{result}}}]}}"#)
}

/// `result` with `text` as its response, and with only those of its parts that are `kept`.
pub(super) fn rewritten(result: &Object<'_>, text: &str, kept: &[Json<'_>]) -> String {
    let wrapper = if has_failed(result) { "error" } else { "output" };
    let response = format!(r#"{{"{wrapper}":{}}}"#, quote(text));
    let parts = (!kept.is_empty()).then(|| array(kept.iter().map(|part| part.raw())));
    result.edited(&[("response", Some(&response)), ("parts", parts.as_deref())])
}

/// `result` without each piece of media for which `replace` gives a text. Its parts cannot be text, so those texts
/// join its response, which then no longer refers to a part that is gone.
pub(super) fn replace_media(
    result: &Object<'_>,
    replace: &mut dyn FnMut(&Media) -> Option<String>,
) -> Option<String> {
    let (mut lines, mut kept) = (Vec::new(), result.list("parts"));
    kept.retain(|part| {
        let stub = parts::media(&part.object()).and_then(|media| replace(&media));
        stub.map(|stub| lines.push(stub)).is_none()
    });
    (!lines.is_empty())
        .then(|| rewritten(result, format!("{}\n{}", text(result), lines.join("\n")).trim_start(), &kept))
}
