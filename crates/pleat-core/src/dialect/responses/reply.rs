//! Responses replies and events.

use serde_json::{Value, json};

use super::Responses;
use crate::dialect::format::{ReplyFormat, RequestFormat};
use crate::dialect::typed::{openai, reply};
use crate::wire::json::Object;
use crate::wire::reply::lenient::{count, elements};
use crate::wire::reply::{Decoder, Ending, ErrorKind, ReplyState, text_decoder};
use crate::{Tokens, Usage};

impl ReplyFormat for Responses {
    fn decoder(&self, first_byte: u8, streamed: bool) -> Option<Box<dyn Decoder>> {
        text_decoder(first_byte, streamed)
    }

    fn end_marker(&self) -> Option<&'static [u8]> {
        None
    }

    fn is_plain_delta(&self, data: &str) -> bool {
        reply::is_plain_delta(data)
    }

    fn read_reply(&self, value: &Value, state: &mut ReplyState) {
        let Some(kind) = value["type"].as_str() else { return read_response(value, state) };
        match kind.strip_prefix("response.") {
            // Events outside the `response.` family are keep-alives and notices.
            None | Some("created" | "queued" | "in_progress") => return,
            Some("output_text.delta") => state.append_text(&value["delta"]),
            Some("output_item.added" | "output_item.done") => note_item(&value["item"], state),
            Some("refusal.done") => state.note_implied_ending(Ending::Refused),
            Some("completed" | "done") => read_response(&value["response"], state),
            Some("incomplete") => {
                read_response(&value["response"], state);
                end_early(&value["response"], state);
            }
            Some(_) => {}
        }
        state.note_content();
    }

    /// `input_tokens` includes cache reads and writes.
    fn usage(&self, value: &Value, _earlier: Usage) -> Usage {
        let response = value.get("response").unwrap_or(value);
        let usage = response.get("usage").unwrap_or(response);
        let at = |pointer| count(usage, &[pointer]).unwrap_or_default();
        Usage {
            prompt: at("/input_tokens"),
            cache_read: at("/input_tokens_details/cached_tokens"),
            cache_write: at("/input_tokens_details/cache_write_tokens"),
            output: at("/output_tokens"),
        }
    }

    fn reply_items(&self, reply: &Object<'_>) -> Vec<String> {
        reply.elements("output").map(|item| item.raw().to_owned()).collect()
    }

    fn text_reply(&self, text: &str) -> Value {
        json!({"status": "completed", "output": [{"content": [{"type": "output_text", "text": text}]}]})
    }

    fn error_body(&self, kind: ErrorKind, message: &str) -> Value {
        openai::error_body(kind, message, self.history_field())
    }

    fn overflow_wording(&self, used: Tokens, limit: Tokens) -> String {
        format!(
            "Your input exceeds the context window of this model. {}",
            openai::overflow_wording(used, limit)
        )
    }
}

fn read_response(response: &Value, state: &mut ReplyState) {
    // A stream's last event repeats the text of its deltas.
    let is_repeat = state.has_text();
    for item in elements(&response["output"]) {
        note_item(item, state);
        let texts = elements(&item["content"]).iter().filter(|part| part["type"] == "output_text");
        texts.filter(|_| !is_repeat).for_each(|part| state.append_text(&part["text"]));
    }
    match response["status"].as_str() {
        Some("incomplete") => end_early(response, state),
        Some("queued" | "in_progress" | "cancelled") => {}
        None if response["output"].is_null() && response["id"].is_null() => {}
        _ => state.note_last_event(),
    }
}

fn end_early(response: &Value, state: &mut ReplyState) {
    state.note_implied_ending(Ending::CutOff);
    state.note_stop_reason(&response["incomplete_details"]["reason"]);
    state.note_last_event();
}

fn note_item(item: &Value, state: &mut ReplyState) {
    // The server runs its own tools, whose calls have no `call_id`.
    let is_call = item["type"].as_str().is_some_and(|kind| kind.ends_with("_call"));
    if (is_call && item["call_id"].is_string()) || item["type"] == "mcp_approval_request" {
        state.note_implied_ending(Ending::ToolCall);
    }
    if elements(&item["content"]).iter().any(|part| part["type"] == "refusal") {
        state.note_implied_ending(Ending::Refused);
    }
}
