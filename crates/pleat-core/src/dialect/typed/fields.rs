//! The top-level fields that say how a request is to be answered.

use std::time::Duration;

use crate::Tokens;
use crate::dialect::fields::Fields;
use crate::dialect::marks;
use crate::history::item::Item;
use crate::wire::json::{Json, Object};
use crate::wire::request::Envelope;

const OUTPUT_LIMITS: [&str; 3] = ["max_completion_tokens", "max_output_tokens", "max_tokens"];
/// The least `budget_tokens` that Messages accepts.
const LEAST_THINKING: u64 = 1_024;

/// How the types of hosted tools start. Most end in a date.
const HOSTED_TYPES: [&str; 6] =
    ["web_search", "web_fetch", "file_search", "code_interpreter", "code_execution", "mcp"];

/// Fields that would make the reply something other than one plain text, or have the provider keep it.
const REPLY_SHAPING: &[&str] = &[
    "audio",
    "background",
    "compaction",
    "grammar",
    "guided_choice",
    "guided_grammar",
    "guided_json",
    "guided_regex",
    "json_schema",
    "modalities",
    "n",
    "output_format",
    "prediction",
    "response_format",
    "resumption",
    "stop",
    "stop_sequences",
    "structured_outputs",
    "thread",
];

/// What `envelope` asks for. `retention` is the lifetime that it gives cache entries for which it states no other.
pub(in crate::dialect) fn read(envelope: &Envelope, items: &[Item], retention: Option<Json<'_>>) -> Fields {
    let body = &envelope.members();
    let continues_thread = body.get("thread").is_some_and(|thread| thread.object().text("type") != "create");
    Fields {
        model: body.text("model").into_owned(),
        output_limit: OUTPUT_LIMITS.iter().find_map(|name| body.get(name)?.as_u64()).map(Tokens),
        streamed: body.get("stream").is_some_and(Json::is_true),
        thinking_budget: thinking_budget(body).map(Tokens),
        continues_on_server: body.has("previous_response_id") || body.has("conversation") || continues_thread,
        resumes_a_reply: body.get("resumption").is_some_and(|resumption| resumption.get("token").is_some()),
        asks_for_compaction: asks_for_compaction(body),
        has_hosted_tools: *envelope.findings().has_hosted_tools.get_or_init(|| has_hosted_tools(body)),
        cache_lifetime: cache_lifetime(body, items, retention),
    }
}

fn thinking_budget(body: &Object<'_>) -> Option<u64> {
    let thinking = body.get("thinking")?.object();
    thinking.get("budget_tokens").filter(|_| thinking.text("type") == "enabled")?.as_u64()
}

fn asks_for_compaction(body: &Object<'_>) -> bool {
    let management = body.get("context_management");
    let mut entries =
        management.into_iter().flat_map(|value| value.elements().chain(value.object().elements("edits")));
    body.has("compaction") || entries.any(|entry| entry.object().text("type").starts_with("compact"))
}

fn has_hosted_tools(body: &Object<'_>) -> bool {
    let is_hosted = |tool: Json<'_>| {
        let kind = tool.object().text("type");
        HOSTED_TYPES.iter().any(|start| kind.starts_with(start))
    };
    body.has("mcp_servers") || body.has("web_search_options") || body.elements("tools").any(is_hosted)
}

/// The last mark counts, since it covers the most. Items with none, such as a reminder, may follow it.
fn cache_lifetime(body: &Object<'_>, items: &[Item], retention: Option<Json<'_>>) -> Option<Duration> {
    let newest = items.iter().rfind(|item| item.has_mark());
    let on_newest = newest.and_then(|item| Json::trusted(marks::of(item).last()?.value).get("ttl")?.as_str());
    let automatic =
        || ["cache_control", "prompt_cache_options"].iter().find_map(|name| body.get(name)?.get("ttl"));
    let asked = on_newest.or_else(|| automatic().or(retention)?.as_str())?;
    let seconds = |unit: char, each: u64| asked.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(each);
    seconds('m', 60).or_else(|| seconds('h', 3_600)).map(Duration::from_secs)
}

/// `envelope` with its output limit, if it has one, set to `limit`, and a thinking budget that stays below it.
pub(in crate::dialect) fn with_output_limit(envelope: &Envelope, limit: Tokens) -> Envelope {
    let body = envelope.members();
    let written = limit.0.to_string();
    let mut changes: Vec<_> =
        OUTPUT_LIMITS.into_iter().filter(|name| body.has(name)).map(|name| (name, Some(&*written))).collect();
    let thinking =
        body.get("thinking").filter(|_| thinking_budget(&body).is_some_and(|budget| budget >= limit.0));
    let thinking = thinking.map(|thinking| match limit.0 {
        ..=LEAST_THINKING => r#"{"type":"disabled"}"#.to_owned(),
        limit => thinking.object().with("budget_tokens", &(limit / 2).max(LEAST_THINKING).to_string()),
    });
    changes.extend(thinking.as_deref().map(|thinking| ("thinking", Some(thinking))));
    envelope.edited(&changes)
}

/// `envelope` without the fields that shape a reply, and with `tool_change`, the format's way to avoid a call.
pub(in crate::dialect) fn text_only(
    envelope: &Envelope,
    tool_change: Option<(&str, Option<&str>)>,
) -> Envelope {
    let body = envelope.members();
    let mut changes: Vec<_> = REPLY_SHAPING.iter().map(|name| (*name, None)).collect();
    if body.elements("functions").next().is_some() {
        changes.push(("function_call", Some(r#""none""#)));
    }
    let formats = ["text", "output_config"]
        .map(|name| (name, body.get(name).map(|value| value.object().without(&["format"]))));
    changes.extend(formats.iter().filter_map(|(name, value)| Some((*name, Some(value.as_deref()?)))));
    changes.extend(tool_change);
    envelope.edited(&changes)
}
