//! A Chat request, apart from its items.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::Chat;
use crate::Tokens;
use crate::dialect::fields::Fields;
use crate::dialect::format::{Clue, HistoryPlace, RequestFormat};
use crate::dialect::head::Head;
use crate::dialect::marks::Mark;
use crate::dialect::typed::{self, fields, foreign, openai};
use crate::history::item::Item;
use crate::history::message::Role;
use crate::text::pattern::pattern;
use crate::wire::request::{Envelope, Request};

impl RequestFormat for Chat {
    fn history_field(&self) -> &'static str {
        "messages"
    }

    fn find_history(&self, body: &[u8]) -> Option<HistoryPlace> {
        typed::history_array(body, self.history_field())
    }

    fn claims(&self, clue: Clue<'_>) -> bool {
        match clue {
            Clue::History(body) => body.has(self.history_field()),
            Clue::Fields(body) => {
                body.has("max_completion_tokens")
                    || body.has("stream_options")
                    || typed::first_tool(body).has("function")
            }
            Clue::Item(index, item) => {
                let role = item.text("role");
                item.has("tool_calls")
                    || matches!(&*role, "tool" | "developer")
                    || (index == 0 && role == "system")
            }
            Clue::BlockType(kind) => matches!(kind, "image_url" | "input_audio" | "file"),
            Clue::Model(_) => false,
        }
    }

    fn sign_of_a_foreign_format(&self, request: &Request) -> Option<&'static str> {
        foreign::sign_in(request)
    }

    fn fields(&self, envelope: &Envelope, items: &[Item]) -> Fields {
        openai::read_fields(envelope, items)
    }

    fn advice_on_held_history(&self) -> &'static str {
        "the server holds part of its history: send all of it, without `previous_response_id` or `conversation`"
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
        json!({"type": "function", "function": {"name": name, "description": description, "parameters": schema}})
    }

    fn text_only(&self, envelope: &Envelope) -> Envelope {
        openai::text_only(envelope)
    }

    /// Strict chat templates refuse two user messages in a row.
    fn instruction_joins(&self, role: Role) -> bool {
        role == Role::User
    }

    fn prompt_request(&self, model: &str, prompt: &str, output_limit: Tokens) -> Value {
        let messages = json!([{"role": "user", "content": prompt}]);
        json!({"model": model, "messages": messages, output_limit_field(model): output_limit})
    }
}

/// OpenAI's reasoning models refuse `max_tokens`, and many compatible servers know nothing else.
fn output_limit_field(model: &str) -> &'static str {
    static REASONING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)(?:^|[/:.])(?:o[1-9](?:$|[-:])|gpt-(?:[5-9]|[12][0-9])|codex-)"));
    if REASONING.is_match(model) { "max_completion_tokens" } else { "max_tokens" }
}
