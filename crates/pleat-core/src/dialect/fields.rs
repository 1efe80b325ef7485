//! What a request asks for, apart from its history.

use std::time::Duration;

use super::{Dialect, hosted, marks};
use crate::Tokens;
use crate::history::item::{Dependence, Item};
use crate::wire::json::{Json, Object};
use crate::wire::request::Envelope;

const OUTPUT_LIMITS: [&str; 3] = ["max_completion_tokens", "max_output_tokens", "max_tokens"];
/// The least `budget_tokens` that Messages accepts.
const LEAST_THINKING: u64 = 1_024;

/// The top-level fields that planning depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fields {
    /// The model's name; empty if the request has none.
    pub model: String,
    /// The most that the model may write.
    pub output_limit: Option<Tokens>,
    /// Whether the reply is an event stream.
    pub streamed: bool,
    /// With a thinking budget, the final assistant turn must open with thinking.
    pub thinking_budget: Option<Tokens>,
    /// Whether the provider holds part of the history.
    pub continues_on_server: bool,
    /// Whether the request asks for the provider's own compaction.
    pub asks_for_compaction: bool,
    /// Whether the provider may run tools by itself, and so report more input than it was sent.
    pub has_hosted_tools: bool,
    /// A longer life than the default that it asks for its cache entries.
    pub cache_lifetime: Option<Duration>,
}

impl Fields {
    /// The fields of a request with `envelope`, whose history has `items`.
    pub fn of(envelope: &Envelope, items: &[Item]) -> Self {
        let body = envelope.json().object();
        let newest = items.last();
        let continues_thread =
            body.get("thread").is_some_and(|thread| thread.object().text("type") != "create");
        Self {
            model: body.text("model").into_owned(),
            output_limit: OUTPUT_LIMITS.iter().find_map(|name| body.get(name)?.as_u64()).map(Tokens),
            streamed: body.get("stream").is_some_and(Json::is_true),
            thinking_budget: thinking_budget(&body).map(Tokens),
            continues_on_server: body.has("previous_response_id")
                || body.has("conversation")
                || continues_thread
                || items.iter().any(|item| item.dependence() == Dependence::Provider),
            asks_for_compaction: asks_for_compaction(&body)
                || newest.is_some_and(|item| item.json().object().text("type") == "compaction_trigger"),
            has_hosted_tools: hosted::are_offered(&body),
            cache_lifetime: cache_lifetime(envelope, &body, newest),
        }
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

fn cache_lifetime(envelope: &Envelope, body: &Object<'_>, newest: Option<&Item>) -> Option<Duration> {
    let on_newest =
        newest.filter(|item| item.has_mark()).and_then(|item| marks::of(item.json()).last()?.lifetime());
    let automatic =
        || ["cache_control", "prompt_cache_options"].iter().find_map(|name| body.get(name)?.get("ttl"));
    let retention = || body.get("prompt_cache_retention").filter(|_| envelope.dialect() != Dialect::Messages);
    let asked = on_newest.or_else(|| automatic().or_else(retention)?.as_str().map(Into::into))?;
    let seconds = |unit: char, each: u64| asked.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(each);
    seconds('m', 60).or_else(|| seconds('h', 3_600)).map(Duration::from_secs)
}

/// `envelope` with its output limit, if it has one, set to `limit`, and a thinking budget that stays below it.
pub fn with_output_limit(envelope: &Envelope, limit: Tokens) -> Envelope {
    let body = envelope.json().object();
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::request::Request;

    fn fields(dialect: Dialect, body: &str) -> Fields {
        let request = Request::parse(dialect, body.as_bytes()).unwrap();
        Fields::of(request.envelope(), request.items())
    }

    #[test]
    fn only_a_request_for_compaction_counts_as_one() {
        let edit =
            |kind| format!(r#"{{"messages":[],"context_management":{{"edits":[{{"type":"{kind}"}}]}}}}"#);
        assert!(fields(Dialect::Messages, &edit("compact_20260112")).asks_for_compaction);
        assert!(!fields(Dialect::Messages, &edit("clear_thinking_20251015")).asks_for_compaction);
        assert!(
            fields(Dialect::Responses, r#"{"input":[],"context_management":[{"type":"compaction"}]}"#)
                .asks_for_compaction
        );
        assert!(
            fields(Dialect::Responses, r#"{"input":[{"type":"compaction_trigger"}]}"#).asks_for_compaction
        );
    }

    #[test]
    fn a_history_held_by_the_provider_is_noticed() {
        assert!(fields(Dialect::Responses, r#"{"input":[{"id":"msg_1"}]}"#).continues_on_server);
        assert!(fields(Dialect::Responses, r#"{"input":"a","conversation":"c"}"#).continues_on_server);
        assert!(
            fields(Dialect::Messages, r#"{"messages":[],"thread":{"type":"continue"}}"#).continues_on_server
        );
        assert!(
            !fields(Dialect::Responses, r#"{"input":"a","previous_response_id":null}"#).continues_on_server
        );
    }

    #[test]
    fn a_lower_output_limit_takes_the_thinking_budget_with_it() {
        let body = br#"{"max_tokens":32000,"thinking":{"type":"enabled","budget_tokens":31999}}"#;
        let lowered =
            with_output_limit(&Envelope::from_fields(Dialect::Messages, body).unwrap(), Tokens(6_000));
        let expected =
            r#"{"max_tokens":6000,"thinking":{"type":"enabled","budget_tokens":3000},"messages":[]}"#;
        assert_eq!(lowered.json().raw(), expected);
    }
}
