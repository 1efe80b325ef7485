//! What a request asks for, apart from its history.

use std::time::Duration;

use crate::history::item::Item;
use crate::wire::request::Envelope;
use crate::{Dialect, Tokens};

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
    /// Whether it takes up a paused reply, and so must repeat the request that was paused.
    pub resumes_a_reply: bool,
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
        let (in_body, in_url) = (envelope.dialect().format().fields(envelope, items), envelope.url_fields());
        Self {
            model: in_url.model.clone().unwrap_or(in_body.model),
            streamed: in_url.streamed.unwrap_or(in_body.streamed),
            continues_on_server: in_body.continues_on_server
                || items.iter().any(|item| item.ties().is_reference),
            ..in_body
        }
    }
}

/// How a request of `dialect` comes to [continue on the server](Fields::continues_on_server), and how to avoid that.
pub fn advice_on_held_history(dialect: Dialect) -> &'static str {
    dialect.format().advice_on_held_history()
}

/// `envelope` with its output limit, if it has one, set to `limit`, and a thinking budget that stays below it.
pub fn with_output_limit(envelope: &Envelope, limit: Tokens) -> Envelope {
    envelope.dialect().format().with_output_limit(envelope, limit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::api::UrlFields;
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
    fn the_cache_lifetime_is_that_of_the_last_mark_wherever_it_stands() {
        let marked = |mark| {
            format!(r#"{{"role":"user","content":[{{"type":"text","text":"a","cache_control":{mark}}}]}}"#)
        };
        let (hour, plain) = (marked(r#"{"type":"ephemeral","ttl":"1h"}"#), marked(r#"{"type":"ephemeral"}"#));
        let lifetime = |last: &str| {
            fields(Dialect::Messages, &format!(r#"{{"messages":[{hour},{last}]}}"#)).cache_lifetime
        };
        assert_eq!(lifetime(r#"{"role":"system","content":"A reminder."}"#), Some(Duration::from_hours(1)));
        assert_eq!(lifetime(&plain), None);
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
    fn what_the_url_says_counts_as_a_field_and_outlasts_an_edit() {
        let in_url = UrlFields { model: Some("claude-x".to_owned()), streamed: Some(true) };
        let request = Request::parse(Dialect::Messages, br#"{"max_tokens":9,"messages":[]}"#).unwrap();
        let lowered = with_output_limit(request.with_url_fields(in_url).envelope(), Tokens(5));
        let fields = Fields::of(&lowered, &[]);
        assert_eq!((fields.model.as_str(), fields.streamed), ("claude-x", true));
        assert_eq!(lowered.json().raw(), r#"{"max_tokens":5,"messages":[]}"#);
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
