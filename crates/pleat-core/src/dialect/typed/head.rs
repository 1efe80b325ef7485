//! The system prompt and the tools, as top-level fields.

use super::{TypedBlocks, blocks};
use crate::dialect::format::HeadFormat;
use crate::dialect::head::Head;
use crate::history::message::Part;
use crate::wire::json::{Json, Object, map_elements};
use crate::wire::request::Envelope;

const PROMPT_FIELDS: [&str; 2] = ["system", "instructions"];
/// A response schema reaches the model as a tool's does.
const TOOL_FIELDS: [&str; 4] = ["tools", "functions", "response_format", "text"];
/// Of no use to a request that stands apart from its conversation, or refused there.
const CONVERSATION_FIELDS: [&str; 11] = [
    "cache_control",
    "container",
    "context_management",
    "function_call",
    "functions",
    "max_tool_calls",
    "mcp_servers",
    "parallel_tool_calls",
    "tool_choice",
    "tools",
    "web_search_options",
];
const SECRET_FIELDS: [&str; 4] = ["authorization", "authorization_token", "headers", "api_key"];

impl<F: TypedBlocks> HeadFormat for F {
    fn prompt_fields<'a>(&self, envelope: &'a Envelope) -> Vec<Option<Json<'a>>> {
        values_of(envelope, &PROMPT_FIELDS)
    }

    fn tool_fields<'a>(&self, envelope: &'a Envelope) -> Vec<Option<Json<'a>>> {
        values_of(envelope, &TOOL_FIELDS)
    }

    fn prompt(&self, envelope: &Envelope) -> Vec<Part> {
        self.prompt_fields(envelope).into_iter().flat_map(|value| blocks::parts(value, |_| None)).collect()
    }

    fn loaded_tools<'a>(&self, envelope: &'a Envelope) -> Vec<Json<'a>> {
        let values = self.tool_fields(envelope).into_iter().flatten();
        let tools =
            values.flat_map(|value| value.elements().chain(Some(value).filter(|value| value.is_object())));
        tools.filter(|tool| !tool.get("defer_loading").is_some_and(Json::is_true)).collect()
    }

    fn tool_names(&self, head: &Head) -> Vec<String> {
        let holders = head.items.iter().map(|item| item.json().object()).chain([head.envelope.members()]);
        holders.flat_map(|holder| holder.elements("tools")).flat_map(names_of).collect()
    }

    fn standalone(&self, envelope: &Envelope, keeps_prompt: bool) -> Envelope {
        let prompt = PROMPT_FIELDS.into_iter().filter(|_| !keeps_prompt);
        envelope.edited(
            &CONVERSATION_FIELDS.into_iter().chain(prompt).map(|name| (name, None)).collect::<Vec<_>>(),
        )
    }

    fn read_only_hints(&self, head: &Head) -> Vec<(String, bool)> {
        head.envelope.members().elements("tools").filter_map(blocks::read_only_hint).collect()
    }

    fn without_credentials(&self, envelope: &Envelope) -> Option<Envelope> {
        let body = envelope.members();
        let cleaned = ["tools", "mcp_servers"].map(|name| (name, body.get(name).and_then(without_secrets)));
        let lists = cleaned.iter().filter_map(|(name, list)| Some((*name, Some(list.as_deref()?))));
        let changes: Vec<_> = lists.chain(secrets_in(&body).map(|name| (name, None))).collect();
        (!changes.is_empty()).then(|| envelope.edited(&changes))
    }
}

fn values_of<'a>(envelope: &'a Envelope, names: &[&str]) -> Vec<Option<Json<'a>>> {
    let body = envelope.members();
    names.iter().map(|name| body.get(name)).collect()
}

fn names_of(tool: Json<'_>) -> Vec<String> {
    let tool = tool.get("function").unwrap_or(tool).object();
    let name = tool.text("name");
    if tool.has("tools") {
        tool.elements("tools").flat_map(names_of).map(|inner| format!("{name}.{inner}")).collect()
    } else {
        Some(name.into_owned()).filter(|name| !name.is_empty()).into_iter().collect()
    }
}

fn secrets_in(object: &Object<'_>) -> impl Iterator<Item = &'static str> {
    SECRET_FIELDS.into_iter().filter(|name| object.has(name))
}

fn without_secrets(list: Json<'_>) -> Option<String> {
    map_elements(list, |entry| {
        let entry = entry.object();
        secrets_in(&entry).next().map(|_| entry.without(&SECRET_FIELDS))
    })
}
