//! Anthropic Messages: calls and results are blocks, and all results of a batch share one user message.

use std::collections::HashSet;

use super::blocks;
use crate::history::message::{Call, Message, Part, Role};
use crate::wire::json::{Json, Object, quote};

pub(super) fn read(item: &Object<'_>) -> Message {
    let parts = blocks::parts(item.get("content"), own_block);
    let answers = parts.iter().any(|part| matches!(part, Part::Result(_)));
    Message { role: if answers { Role::Tool } else { blocks::role(&item.text("role")) }, parts }
}

fn own_block(block: &Object<'_>) -> Option<Part> {
    let length = |name| block.get(name).map_or(0, |value| value.raw().len());
    Some(match &*block.text("type") {
        "tool_use" => Part::Call(Call {
            id: block.text("id").into_owned(),
            name: block.text("name").into_owned(),
            arguments: blocks::arguments(block.get("input")),
        }),
        "tool_result" => {
            let is_error = block.get("is_error").is_some_and(Json::is_true);
            Part::Result(blocks::result(&block.text("tool_use_id"), block.get("content"), is_error))
        }
        "thinking" | "redacted_thinking" => Part::Thinking {
            text: block.text("thinking").into_owned(),
            opaque_bytes: length("signature") + length("data"),
        },
        _ => return None,
    })
}

pub(super) fn is_thinking(block: Json<'_>) -> bool {
    matches!(&*block.object().text("type"), "thinking" | "redacted_thinking")
}

pub(super) fn result_block(call_id: &str, text: &str) -> String {
    format!(r#"{{"type":"tool_result","tool_use_id":{},"content":{}}}"#, quote(call_id), quote(text))
}

/// What a system message sets, if it does more than remind.
pub(super) fn setting(item: &Object<'_>) -> Option<String> {
    let changes_tools =
        |block: &Json<'_>| matches!(&*block.object().text("type"), "tool_addition" | "tool_removal");
    let tools = item.elements("content").filter(changes_tools);
    let mut subjects: Vec<_> =
        tools.flat_map(|block| block.strings(|name| name == "cache_control")).collect();
    if let Some(config) = item.get("output_config") {
        subjects.extend(config.object().iter().map(|(name, _)| format!("output_config.{name}").into()));
    }
    (!subjects.is_empty()).then(|| subjects.join("\n"))
}

/// A server tool that ran beside a client's tool delivers its result in the next assistant message.
pub(super) fn ends_earlier_server_call(item: &Object<'_>) -> bool {
    if item.text("role") != "assistant" {
        return false;
    }
    let blocks: Vec<_> = item.elements("content").map(Json::object).collect();
    let started: HashSet<_> = blocks.iter().map(|block| block.text("id")).collect();
    blocks.iter().any(|block| block.has("tool_use_id") && !started.contains(&block.text("tool_use_id")))
}
