//! The items of Responses.

use super::Responses;
use crate::Tokens;
use crate::dialect::edit::Replacement;
use crate::dialect::format::{HistoryRules, ItemFormat};
use crate::dialect::typed::{blocks, content, openai};
use crate::history::item::Item;
use crate::history::message::{Call, Media, MediaKind, Message, Part, Role, ToolEvent};
use crate::text::count::media;
use crate::wire::json::{Json, Object, array, quote};

impl ItemFormat for Responses {
    fn rules(&self) -> HistoryRules {
        HistoryRules {
            roles_must_alternate: false,
            batches_results: false,
            pairs_by_name: false,
            signs_thinking: false,
            refuses_lone_surrogates: false,
            opens_with_user_turn: false,
        }
    }

    fn check_shape(&self, item: &Object<'_>) -> Result<(), &'static str> {
        let is_known = ["role", "type", "id"].iter().any(|name| item.get(name).is_some_and(Json::is_string));
        if is_known { Ok(()) } else { Err("it has neither a \"role\" nor a \"type\"") }
    }

    fn read(&self, item: &Object<'_>) -> Message {
        let kind = item.text("type");
        let (role, parts) = match &*kind {
            "message" | "" if item.has("role") => {
                let role = Some(blocks::role(&item.text("role"))).filter(|role| *role != Role::Tool);
                let parts = blocks::parts(item.get("content"), |_| None);
                return Message { role: role.unwrap_or(Role::User), name: blocks::speaker_name(item), parts };
            }
            "reasoning" => (Role::Assistant, vec![reasoning(item)]),
            "additional_tools" | "configuration_update" | "compaction" | "compaction_trigger" => {
                (Role::System, blocks::other(item))
            }
            "image_generation_call" => (Role::Assistant, generated_image(item)),
            "mcp_approval_request" => (Role::Assistant, vec![call(item, "id")]),
            "mcp_approval_response" => (Role::Tool, vec![result(item, "approval_request_id")]),
            _ if is_run_by_server(item) => (Role::Assistant, blocks::other(item)),
            _ if kind.ends_with("_output") => {
                (Role::Tool, vec![result(item, if item.has("call_id") { "call_id" } else { "id" })])
            }
            _ if item.has("call_id") => (Role::Assistant, vec![call(item, "call_id")]),
            _ => (Role::Assistant, blocks::other(item)),
        };
        Message::new(role, parts)
    }

    fn setting(&self, item: &Item) -> Option<String> {
        let object = item.json().object();
        let kind = object.text("type");
        let fields = object.iter().filter(|(name, _)| *name != "id");
        match &*kind {
            "additional_tools" => Some(fields.map(|(_, value)| value.raw()).collect()),
            "configuration_update" => Some(fields.flat_map(updated).collect::<Vec<_>>().join(" ")),
            "compaction" => Some(kind.into_owned()),
            _ => openai::setting_tag(item),
        }
    }

    fn tool_events(&self, item: &Item) -> Vec<ToolEvent> {
        if !item.raw().contains("tool_search_output") && !item.raw().contains("\"mcp_") {
            return Vec::new();
        }
        let item = item.json().object();
        match &*item.text("type") {
            "tool_search_output" => item
                .elements("tools")
                .map(|tool| ToolEvent::Loaded(tool.object().text("name").into_owned()))
                .collect(),
            "mcp_list_tools" => {
                let hints = item.elements("tools").filter_map(blocks::read_only_hint);
                hints.map(|(name, is_read_only)| ToolEvent::Annotated(name, is_read_only)).collect()
            }
            "mcp_call" => {
                let (id, name) = (item.text("id").into_owned(), item.text("name").into_owned());
                let error = item.get("error").filter(|error| !error.is_null());
                let result = blocks::result(&id, error.or(item.get("output")), Some(error.is_some()));
                vec![ToolEvent::Called(
                    Call { id, name, arguments: blocks::arguments(item.get("arguments")) },
                    result,
                )]
            }
            _ => Vec::new(),
        }
    }

    fn may_use_hosted_tool(&self, item: &Item) -> bool {
        let item = item.json().object();
        item.text("type").ends_with("_call") && !item.has("call_id")
    }

    fn media_tokens(&self, media: &Media) -> Tokens {
        media::tokens(media, openai::image_tokens)
    }

    fn tool_result(&self, call_id: &str, text: &str) -> String {
        format!(r#"{{"type":"function_call_output","call_id":{},"output":{}}}"#, quote(call_id), quote(text))
    }

    fn result_for(&self, caller: &Item, _call: &Call, text: &str) -> Option<String> {
        let item = caller.json().object();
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

    fn replace_results(&self, item: &Item, next: &mut dyn FnMut() -> Option<Replacement>) -> Option<String> {
        let (item, new) = (item.json().object(), next()?);
        match &*item.text("type") {
            // Its schema wants a screenshot, and has no place for text.
            "computer_call_output" => None,
            "shell_call_output" => {
                let outcome = item.get("output")?.elements().last().and_then(|record| record.get("outcome"));
                Some(item.with("output", &shell_output(&quote(new.text()), outcome)))
            }
            _ => content::replace_result::<Self>(&item, "output", &new),
        }
    }
}

/// Whether it is the call or the output of a tool that the server ran. Both are then part of the model's reply.
fn is_run_by_server(item: &Object<'_>) -> bool {
    let kind = item.text("type");
    item.text("execution") == "server"
        || kind.starts_with("clock_call")
        || (kind == "tool_search_output" && !item.has("call_id"))
}

/// What one field of a `configuration_update` sets. Tools that are added or removed add up, so there the value counts.
fn updated((field, value): (&str, Json<'_>)) -> Vec<String> {
    let setting = |(name, value): (&str, Json<'_>)| match name {
        "add" | "remove" => format!("{field}.{name}={}", value.raw()),
        _ => format!("{field}.{name}"),
    };
    value.object().iter().map(setting).collect()
}

fn generated_image(item: &Object<'_>) -> Vec<Part> {
    let prompt =
        Part::Other { kind: item.text("type").into_owned(), text: item.text("revised_prompt").into_owned() };
    // Without its data, the provider takes the image from its own storage.
    vec![prompt, Part::Media(Media::from_base64(MediaKind::Image, &item.text("result")))]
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
    let exit_code = || output?.elements().last()?.get("outcome")?.get("exit_code");
    let has_failed = item.text("status") == "failed" || exit_code().is_some_and(|code| code.raw() != "0");
    Part::Result(blocks::result(&item.text(id_field), output, has_failed.then_some(true)))
}

/// A shell's output is a list of records, each with an outcome.
fn shell_output(quoted_text: &str, outcome: Option<Json<'_>>) -> String {
    let outcome = outcome.map_or(r#"{"type":"timeout"}"#, Json::raw);
    array([format!(r#"{{"stdout":{quoted_text},"stderr":"","outcome":{outcome}}}"#)])
}
