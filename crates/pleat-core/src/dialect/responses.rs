//! OpenAI Responses: reasoning, each call and each result are items of their own.

use super::blocks;
use crate::history::message::{Call, Message, Part, Role};
use crate::wire::json::{Json, Object, array, quote};

pub(super) fn read(item: &Object<'_>) -> Message {
    let kind = item.text("type");
    let (role, part) = match &*kind {
        "message" | "" if item.has("role") => {
            let role = Some(blocks::role(&item.text("role"))).filter(|role| *role != Role::Tool);
            let parts = blocks::parts(item.get("content"), |_| None);
            return Message { role: role.unwrap_or(Role::User), parts };
        }
        "reasoning" => (Role::Assistant, reasoning(item)),
        "additional_tools" | "configuration_update" | "compaction" | "compaction_trigger" => {
            (Role::System, blocks::other(item))
        }
        "mcp_approval_request" => (Role::Assistant, call(item, "id")),
        "mcp_approval_response" => (Role::Tool, result(item, "approval_request_id")),
        _ if kind.ends_with("_output") => {
            (Role::Tool, result(item, if item.has("call_id") { "call_id" } else { "id" }))
        }
        _ if item.has("call_id") => (Role::Assistant, call(item, "call_id")),
        _ => (Role::Assistant, blocks::other(item)),
    };
    Message { role, parts: vec![part] }
}

fn reasoning(item: &Object<'_>) -> Part {
    let pieces = item.elements("summary").chain(item.elements("content"));
    Part::Thinking {
        text: pieces.map(|piece| piece.object().text("text")).collect::<Vec<_>>().join("\n"),
        opaque_bytes: item.get("encrypted_content").map_or(0, |content| content.raw().len()),
    }
}

fn call(item: &Object<'_>, id_field: &str) -> Part {
    let name = item.text(if item.has("name") { "name" } else { "type" });
    // Servers give their tools such plain names that an MCP `read` would pass for the client's own.
    let server = Some(item.text("namespace")).filter(|namespace| namespace.starts_with("mcp__"));
    let name = server.map_or_else(|| name.to_string(), |server| format!("{server}.{name}"));
    let arguments = match item.get("input").and_then(Json::as_str) {
        Some(input) => vec![("input".to_owned(), input.into_owned())],
        None => blocks::arguments(
            ["arguments", "action", "operation", "code"].iter().find_map(|name| item.get(name)),
        ),
    };
    Part::Call(Call { id: item.text(id_field).into_owned(), name, arguments })
}

fn result(item: &Object<'_>, id_field: &str) -> Part {
    let output = ["output", "result", "tools"].iter().find_map(|name| item.get(name));
    Part::Result(blocks::result(&item.text(id_field), output, item.text("status") == "failed"))
}

/// A result for the call `item`, if its type has one that can be written as text.
pub(super) fn result_for(item: &Object<'_>, text: &str) -> Option<String> {
    let (kind, id, text) = (item.text("type"), item.get("call_id")?.raw(), quote(text));
    let fields = match &*kind {
        // An asynchronous call may be answered turns later.
        _ if item.get("async").is_some_and(Json::is_true) => return None,
        "function_call" | "custom_tool_call" => format!(r#""call_id":{id},"output":{text}"#),
        "apply_patch_call" => format!(r#""call_id":{id},"status":"failed","output":{text}"#),
        "local_shell_call" => format!(r#""id":{id},"output":{text}"#),
        "shell_call" => format!(r#""call_id":{id},"output":{}"#, shell_output(&text, None)),
        _ => return None,
    };
    Some(format!(r#"{{"type":"{kind}_output",{fields}}}"#))
}

/// A shell's output is a list of records, each with an outcome.
pub(super) fn shell_output(quoted_text: &str, outcome: Option<Json<'_>>) -> String {
    let outcome = outcome.map_or(r#"{"type":"timeout"}"#, Json::raw);
    array([format!(r#"{{"stdout":{quoted_text},"stderr":"","outcome":{outcome}}}"#)])
}

/// What an item of the system role sets, if it does more than remind.
pub(super) fn setting(item: &Object<'_>) -> Option<String> {
    let kind = item.text("type");
    let fields = item.iter().filter(|(name, _)| *name != "id");
    match &*kind {
        "additional_tools" => Some(fields.map(|(_, value)| value.raw()).collect()),
        "configuration_update" => Some(fields.map(|(name, _)| name).collect()),
        "compaction" => Some(kind.into_owned()),
        _ => None,
    }
}

pub(super) fn is_reference(item: &Object<'_>) -> bool {
    item.text("type") == "item_reference" || !(item.has("type") || item.has("role"))
}
