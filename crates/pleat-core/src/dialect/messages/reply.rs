//! Messages replies and events.

use serde_json::{Value, json};

use super::Messages;
use super::clouds::BedrockDecoder;
use crate::dialect::format::ReplyFormat;
use crate::dialect::typed::reply;
use crate::wire::json::Object;
use crate::wire::reply::lenient::{count, elements};
use crate::wire::reply::{Decoder, Ending, ErrorKind, ReplyState, text_decoder};
use crate::{Tokens, Usage};

impl ReplyFormat for Messages {
    fn decoder(&self, first_byte: u8, streamed: bool) -> Option<Box<dyn Decoder>> {
        match first_byte {
            BedrockDecoder::FIRST_BYTE => Some(Box::new(BedrockDecoder::new())),
            _ => text_decoder(first_byte, streamed),
        }
    }

    fn end_marker(&self) -> Option<&'static [u8]> {
        None
    }

    fn is_plain_delta(&self, data: &str) -> bool {
        reply::is_plain_delta(data)
    }

    fn read_reply(&self, value: &Value, state: &mut ReplyState) {
        match value["type"].as_str() {
            Some("content_block_start") => read_block(&value["content_block"], state),
            Some("content_block_delta") => {
                state.note_content();
                state.append_text(&value["delta"]["text"]);
            }
            Some("message_delta") => state.note_stop_reason(&value["delta"]["stop_reason"]),
            Some("message_stop") => state.note_last_event(),
            Some("message") | None if value["content"].is_array() => {
                elements(&value["content"]).iter().for_each(|block| read_block(block, state));
                state.note_stop_reason(&value["stop_reason"]);
                state.note_last_event();
            }
            _ => {}
        }
    }

    /// `input_tokens` excludes the cache. A stream's counts are cumulative: each replaces the `earlier` one.
    fn usage(&self, value: &Value, earlier: Usage) -> Usage {
        let message = value.get("message").unwrap_or(value);
        let totals = message.get("usage").unwrap_or(message);
        // With server tools the totals add up several prompts, of which the last is the conversation's size.
        let last = elements(&totals["iterations"]).iter().rfind(|iteration| iteration["type"] == "message");
        let inputs = ["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"];
        let stated =
            inputs.map(|pointer| count(last.unwrap_or(totals), &[pointer]).or(last.map(|_| Tokens::ZERO)));
        let output = count(totals, &["/output_tokens"]).unwrap_or(earlier.output);
        // Some gateways fill the fields that they do not repeat with zeros.
        if stated.into_iter().flatten().sum::<Tokens>() == Tokens::ZERO {
            return Usage { output, ..earlier };
        }
        let [fresh, cache_read, cache_write] = stated;
        let fresh = fresh.unwrap_or(earlier.uncached());
        let cache_read = cache_read.unwrap_or(earlier.cache_read);
        let cache_write = cache_write.unwrap_or(earlier.cache_write);
        Usage { prompt: fresh + cache_read + cache_write, cache_read, cache_write, output }
    }

    fn reply_items(&self, reply: &Object<'_>) -> Vec<String> {
        let content = reply.get("content").filter(|content| content.elements().next().is_some());
        let message = content.map(|content| format!(r#"{{"role":"assistant","content":{}}}"#, content.raw()));
        message.into_iter().collect()
    }

    fn text_reply(&self, text: &str) -> Value {
        json!({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"})
    }

    fn error_body(&self, kind: ErrorKind, message: &str) -> Value {
        let error_type = match kind {
            ErrorKind::Overflow { .. } | ErrorKind::InvalidRequest => "invalid_request_error",
            ErrorKind::TooLarge => "request_too_large",
            ErrorKind::RateLimited => "rate_limit_error",
            ErrorKind::Unauthorized => "authentication_error",
            ErrorKind::Forbidden => "permission_error",
            ErrorKind::NotFound => "not_found_error",
            ErrorKind::Unavailable => "api_error",
        };
        json!({"type": "error", "error": {"type": error_type, "message": message}})
    }

    fn overflow_wording(&self, used: Tokens, limit: Tokens) -> String {
        format!("prompt is too long: {} tokens > {} maximum.", used.0, limit.0)
    }
}

fn read_block(block: &Value, state: &mut ReplyState) {
    state.note_content();
    match block["type"].as_str() {
        Some("text") => state.append_text(&block["text"]),
        Some("tool_use") => state.note_implied_ending(Ending::ToolCall),
        _ => {}
    }
}
