//! A Responses request, apart from its items.

use serde_json::{Value, json};

use super::Responses;
use crate::Tokens;
use crate::dialect::fields::Fields;
use crate::dialect::format::{Clue, HistoryPlace, RequestFormat};
use crate::dialect::head::Head;
use crate::dialect::marks::Mark;
use crate::dialect::typed::{fields, openai};
use crate::history::item::Item;
use crate::history::message::Role;
use crate::wire::json::scan;
use crate::wire::request::{Envelope, Request};

impl RequestFormat for Responses {
    fn history_field(&self) -> &'static str {
        "input"
    }

    fn find_history(&self, body: &[u8]) -> Option<HistoryPlace> {
        let start = scan::member(body, 0, self.history_field())?;
        match body.get(start)? {
            b'[' => Some(HistoryPlace::Array(start)),
            b'"' => {
                let span = start..scan::value(body, start)?.end;
                let item = [br#"{"role":"user","content":"#, &body[span.clone()], b"}"].concat();
                Some(HistoryPlace::Shorthand { span, item })
            }
            _ => None,
        }
    }

    fn claims(&self, clue: Clue<'_>) -> bool {
        matches!(clue, Clue::History(body) if body.has(self.history_field()) && !body.has("messages"))
    }

    fn sign_of_a_foreign_format(&self, _: &Request) -> Option<&'static str> {
        None
    }

    fn fields(&self, envelope: &Envelope, items: &[Item]) -> Fields {
        let mut fields = openai::read_fields(envelope, items);
        fields.asks_for_compaction |=
            items.last().is_some_and(|newest| newest.json().object().text("type") == "compaction_trigger");
        fields
    }

    fn advice_on_held_history(&self) -> &'static str {
        "the provider holds part of its history: send all of it, without `previous_response_id`, `conversation` or \
         item references (in the Vercel AI SDK, set `store: false` in `providerOptions.openai`)"
    }

    fn with_output_limit(&self, envelope: &Envelope, limit: Tokens) -> Envelope {
        fields::with_output_limit(envelope, limit)
    }

    fn with_instructions(&self, head: &Head, text: &str) -> Head {
        openai::with_instructions(head, text)
    }

    fn spare_mark(&self, _envelope: &Envelope) -> Option<Mark<'static>> {
        None
    }

    fn tool_definition(&self, name: &str, description: &str, schema: &Value) -> Value {
        // A tool is strict unless told otherwise, and then allows no optional argument.
        json!({"type": "function", "name": name, "description": description, "parameters": schema, "strict": false})
    }

    fn text_only(&self, envelope: &Envelope) -> Envelope {
        openai::text_only(envelope)
    }

    fn instruction_joins(&self, _role: Role) -> bool {
        false
    }

    fn prompt_request(&self, model: &str, prompt: &str, output_limit: Tokens) -> Value {
        let messages = json!([{"role": "user", "content": prompt}]);
        json!({"model": model, "input": messages, "max_output_tokens": output_limit, "store": false})
    }
}
