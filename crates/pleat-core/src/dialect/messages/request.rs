//! A Messages request, apart from its items.

use serde_json::{Value, json};

use super::{Messages, clouds};
use crate::Tokens;
use crate::dialect::fields::Fields;
use crate::dialect::format::{Clue, HistoryPlace, RequestFormat};
use crate::dialect::head::Head;
use crate::dialect::marks::Mark;
use crate::dialect::typed::{self, TypedBlocks, blocks, fields, foreign, marks};
use crate::history::item::Item;
use crate::history::message::Role;
use crate::wire::json::{Json, array};
use crate::wire::request::{Envelope, Request};

const PLAIN_MARK: Mark<'static> =
    Mark { field: "cache_control", value: r#"{"type":"ephemeral"}"#, on_item: false };
const MOST_MARKS: usize = 4;

/// The types of block that no other format has.
const OWN_BLOCK_TYPES: [&str; 9] = [
    "compaction",
    "document",
    "image",
    "redacted_thinking",
    "server_tool_use",
    "thinking",
    "tool_addition",
    "tool_result",
    "tool_use",
];

impl RequestFormat for Messages {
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
                ["system", "stop_sequences", "anthropic_version"].iter().any(|name| body.has(name))
                    || typed::first_tool(body).has("input_schema")
            }
            Clue::Item(..) => false,
            Clue::BlockType(kind) => OWN_BLOCK_TYPES.contains(&kind),
            // Plain text messages are valid in Chat too.
            Clue::Model(name) => name.starts_with("claude"),
        }
    }

    fn sign_of_a_foreign_format(&self, request: &Request) -> Option<&'static str> {
        foreign::sign_in(request).or_else(|| clouds::sign_of_another_model(request.envelope()))
    }

    fn fields(&self, envelope: &Envelope, items: &[Item]) -> Fields {
        fields::read(envelope, items, None)
    }

    fn advice_on_held_history(&self) -> &'static str {
        "the provider holds part of its history: send all of it, without `thread` (in Anthropic's tool runner, set \
         `thread` to false)"
    }

    fn with_output_limit(&self, envelope: &Envelope, limit: Tokens) -> Envelope {
        fields::with_output_limit(envelope, limit)
    }

    fn with_instructions(&self, head: &Head, text: &str) -> Head {
        let mut system = blocks::as_blocks(Self::TEXT_TYPE, head.envelope.members().get("system"));
        system.push(blocks::text_block(Self::TEXT_TYPE, text));
        head.with_envelope(head.envelope.edited(&[("system", Some(&array(system)))]))
    }

    fn spare_mark(&self, envelope: &Envelope) -> Option<Mark<'static>> {
        let body = envelope.members();
        let holders = body.elements("system").chain(body.elements("tools"));
        // With `cache_control` on the request, the provider marks the newest item itself.
        (!body.has("cache_control") && holders.flat_map(marks::within).count() < MOST_MARKS)
            .then_some(PLAIN_MARK)
    }

    fn tool_definition(&self, name: &str, description: &str, schema: &Value) -> Value {
        json!({"name": name, "description": description, "input_schema": schema})
    }

    fn text_only(&self, envelope: &Envelope) -> Envelope {
        // Anthropic drops the cache when `tool_choice` changes, so only a forced call is lifted.
        let is_forced = |choice: Json<'_>| matches!(&*choice.object().text("type"), "any" | "tool");
        let forces_a_call = envelope.members().get("tool_choice").is_some_and(is_forced);
        fields::text_only(envelope, forces_a_call.then_some(("tool_choice", None)))
    }

    fn instruction_joins(&self, role: Role) -> bool {
        role != Role::Assistant
    }

    fn prompt_request(&self, model: &str, prompt: &str, output_limit: Tokens) -> Value {
        let messages = json!([{"role": "user", "content": prompt}]);
        json!({"model": model, "messages": messages, "max_tokens": output_limit})
    }
}
