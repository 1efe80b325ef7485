//! A Gemini request, apart from its items.

use serde_json::{Value, json};

use super::layout::{self, HISTORY, Section};
use super::spelling::EitherSpelling;
use super::{Gemini, head};
use crate::Tokens;
use crate::dialect::fields::Fields;
use crate::dialect::format::{Clue, HistoryPlace, RequestFormat};
use crate::dialect::head::Head;
use crate::dialect::marks::Mark;
use crate::history::item::Item;
use crate::history::message::Role;
use crate::wire::json::Json;
use crate::wire::request::{Envelope, Request};

const OUTPUT_LIMIT: &str = "maxOutputTokens";
/// The least budget that every thinking model accepts.
const LEAST_THINKING: u64 = 512;

/// Settings that would make the reply something other than one plain text.
const REPLY_SHAPING: [&str; 7] = [
    "candidateCount",
    "responseFormat",
    "responseJsonSchema",
    "responseMimeType",
    "responseSchema",
    "speechConfig",
    "stopSequences",
];

impl RequestFormat for Gemini {
    fn history_field(&self) -> &'static str {
        HISTORY
    }

    fn find_history(&self, body: &[u8]) -> Option<HistoryPlace> {
        layout::find_history(body)
    }

    fn claims(&self, clue: Clue<'_>) -> bool {
        matches!(clue, Clue::History(body) if layout::request(body).has(HISTORY))
    }

    fn sign_of_a_foreign_format(&self, _: &Request) -> Option<&'static str> {
        None
    }

    fn fields(&self, envelope: &Envelope, _items: &[Item]) -> Fields {
        let body = envelope.members();
        let model = body.get("model").or_else(|| layout::request(&body).get("model")).and_then(Json::as_str);
        Fields {
            model: model.unwrap_or_default().trim_start_matches("models/").to_owned(),
            output_limit: Section::Generation
                .of(envelope)
                .field(OUTPUT_LIMIT)
                .and_then(Json::as_u64)
                .map(Tokens),
            streamed: false,
            thinking_budget: None,
            // An explicit cache may hold the start of the history, and its size is unknown.
            continues_on_server: Section::Head.of(envelope).field("cachedContent").is_some(),
            asks_for_compaction: false,
            resumes_a_reply: false,
            has_hosted_tools: false,
            cache_lifetime: None,
        }
    }

    fn advice_on_held_history(&self) -> &'static str {
        "an explicit cache may hold part of its history: send all of it, without `cachedContent`, and Gemini caches it \
         by itself"
    }

    fn with_output_limit(&self, envelope: &Envelope, Tokens(limit): Tokens) -> Envelope {
        let generation = Section::Generation.of(envelope);
        if generation.field(OUTPUT_LIMIT).is_none() {
            return envelope.clone();
        }
        let thinking = generation.field("thinkingConfig").map(Json::object).unwrap_or_default();
        let budget =
            thinking.field("thinkingBudget").and_then(Json::as_u64).filter(|budget| *budget >= limit);
        let lowered = budget.map(|budget| (limit / 2).max(LEAST_THINKING).min(budget).to_string());
        let (limit, thinking) =
            (limit.to_string(), lowered.map(|budget| thinking.with_field("thinkingBudget", &budget)));
        let mut changes = vec![(OUTPUT_LIMIT, Some(&*limit))];
        changes.extend(thinking.as_deref().map(|thinking| ("thinkingConfig", Some(thinking))));
        Section::Generation.edited(envelope, &changes)
    }

    fn with_instructions(&self, head: &Head, text: &str) -> Head {
        head.with_envelope(head::with_instructions(&head.envelope, text))
    }

    fn spare_mark(&self, _envelope: &Envelope) -> Option<Mark<'static>> {
        None
    }

    fn tool_definition(&self, name: &str, description: &str, schema: &Value) -> Value {
        json!({"functionDeclarations": [{"name": name, "description": description, "parametersJsonSchema": schema}]})
    }

    fn text_only(&self, envelope: &Envelope) -> Envelope {
        let mut changes = REPLY_SHAPING.map(|name| (name, None)).to_vec();
        if Section::Generation.of(envelope).field("responseModalities").is_some() {
            changes.push(("responseModalities", Some(r#"["TEXT"]"#)));
        }
        let envelope = Section::Generation.edited(envelope, &changes);
        // The mode `NONE` takes the tools out of the prompt, and the cache with them, so only a forced call is lifted.
        let config = Section::Head.of(&envelope).field("toolConfig").map(Json::object).unwrap_or_default();
        let mode = config.field("functionCallingConfig").map(|calling| calling.object().text("mode"));
        if !mode.is_some_and(|mode| mode.eq_ignore_ascii_case("any")) {
            return envelope.clone();
        }
        let lifted = config.with_fields(&[("functionCallingConfig", None)]);
        Section::Head.edited(&envelope, &[("toolConfig", Some(&lifted))])
    }

    fn instruction_joins(&self, role: Role) -> bool {
        role != Role::Assistant
    }

    /// The model is named in the URL.
    fn prompt_request(&self, _model: &str, prompt: &str, output_limit: Tokens) -> Value {
        let contents = json!([{"role": "user", "parts": [{"text": prompt}]}]);
        json!({HISTORY: contents, "generationConfig": {OUTPUT_LIMIT: output_limit}})
    }
}
