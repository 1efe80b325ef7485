//! OpenAI Chat Completions: calls hang on an assistant message, and each result is a `tool` message.

use super::blocks;
use crate::history::message::{Call, Message, Part, Role};
use crate::wire::json::{Json, Object, quote};

/// The fields that are read, or that only repeat or annotate those.
const KNOWN: [&str; 7] = [
    "annotations",
    "content",
    "function_call",
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "tool_calls",
];
/// A field of no more bytes is bookkeeping, such as a name or an id.
const SHORT_FIELD: usize = 128;

pub(super) fn read(item: &Object<'_>) -> Message {
    let role = blocks::role(&item.text("role"));
    if role == Role::Tool {
        // The legacy `function` role answers by name.
        let id = item.text(if item.has("tool_call_id") { "tool_call_id" } else { "name" });
        return Message { role, parts: vec![Part::Result(blocks::result(&id, item.get("content"), false))] };
    }
    let reasoning = ["reasoning_content", "reasoning"].iter().find_map(|name| item.get(name)?.as_str());
    let thinking = reasoning.map(|text| Part::Thinking { text: text.into_owned(), opaque_bytes: 0 });
    let content = blocks::parts(item.get("content"), |_| None);
    let calls = item.elements("tool_calls").chain(item.get("function_call")).map(call);
    Message {
        role,
        parts: thinking.into_iter().chain(content).chain(calls).chain(unfamiliar(item)).collect(),
    }
}

/// A server that knows a field may show it to its model, so a long text in one must not count for nothing.
fn unfamiliar(item: &Object<'_>) -> Option<Part> {
    let others = item.iter().filter(|(name, value)| value.raw().len() > SHORT_FIELD && !KNOWN.contains(name));
    let is_opaque = |name: &str| name.contains("signature") || name.contains("encrypted");
    let texts: Vec<_> = others.flat_map(|(_, value)| value.strings(is_opaque)).collect();
    (!texts.is_empty()).then(|| Part::Other { kind: "fields".to_owned(), text: texts.join("\n") })
}

fn call(call: Json<'_>) -> Part {
    let outer = call.object();
    let inner = outer.get("function").or(outer.get("custom")).unwrap_or(call).object();
    let name = inner.text("name").into_owned();
    let id = outer.get("id").and_then(Json::as_str).map_or_else(|| name.clone(), Into::into);
    Part::Call(Call { id, name, arguments: blocks::arguments(inner.get("arguments").or(inner.get("input"))) })
}

pub(super) fn result(call_id: &str, text: &str) -> String {
    format!(r#"{{"role":"tool","tool_call_id":{},"content":{}}}"#, quote(call_id), quote(text))
}
