//! Chat Completions replies and chunks.

use serde_json::{Value, json};

use super::Chat;
use crate::dialect::format::{ReplyFormat, RequestFormat};
use crate::dialect::typed::{openai, reply};
use crate::wire::json::Object;
use crate::wire::reply::lenient::{count, elements, is_filled};
use crate::wire::reply::{Decoder, Ending, ErrorKind, ReplyState, text_decoder};
use crate::{Tokens, Usage};

impl ReplyFormat for Chat {
    fn decoder(&self, first_byte: u8, streamed: bool) -> Option<Box<dyn Decoder>> {
        text_decoder(first_byte, streamed)
    }

    fn end_marker(&self) -> Option<&'static [u8]> {
        Some(b"[DONE]")
    }

    fn is_plain_delta(&self, data: &str) -> bool {
        reply::is_plain_delta(data)
    }

    fn read_reply(&self, value: &Value, state: &mut ReplyState) {
        let is_first = |choice: &&Value| choice["index"].as_u64().unwrap_or(0) == 0;
        let Some(choice) = elements(&value["choices"]).iter().find(is_first) else { return };
        let delta = choice.get("delta").filter(|delta| delta.is_object());
        let message = delta.unwrap_or(&choice["message"]);
        if message.as_object().into_iter().flatten().any(|(name, field)| name != "role" && is_filled(field)) {
            state.note_content();
        }
        state.append_text(&message["content"]);
        for part in elements(&message["content"]).iter().filter(|part| part["type"] == "text") {
            state.append_text(&part["text"]);
        }
        if is_filled(&message["tool_calls"]) || is_filled(&message["function_call"]) {
            state.note_implied_ending(Ending::ToolCall);
        }
        if is_filled(&message["refusal"]) {
            state.note_implied_ending(Ending::Refused);
        }
        state.note_stop_reason(&choice["finish_reason"]);
        if delta.is_none() && message.is_object() {
            state.note_last_event();
        }
    }

    /// `prompt_tokens` includes the cached ones. DeepSeek states hits and misses, and llama.cpp its `timings`.
    fn usage(&self, value: &Value, _earlier: Usage) -> Usage {
        let places = [&value["usage"], &value["x_groq"]["usage"], &value["choices"][0]["usage"]];
        let usage = places.into_iter().find(|usage| usage.is_object()).unwrap_or(value);
        let read = ["/prompt_tokens_details/cached_tokens", "/prompt_cache_hit_tokens", "/cached_tokens"];
        let written = ["/prompt_tokens_details/cache_write_tokens", "/cache_creation_input_tokens"];
        let either = |pointers: &[&str], timing| count(usage, pointers).or_else(|| count(value, &[timing]));
        let cache_read = either(&read, "/timings/cache_n").unwrap_or_default();
        let fresh = either(&["/prompt_cache_miss_tokens"], "/timings/prompt_n");
        let prompt = count(usage, &["/prompt_tokens"]).or(fresh.map(|fresh| fresh + cache_read));
        // Gemini counts its thinking in the total alone, and bills it as output.
        let beyond_prompt =
            count(usage, &["/total_tokens"]).zip(prompt).map(|(total, prompt)| total - prompt);
        Usage {
            prompt: prompt.unwrap_or_default(),
            cache_read,
            cache_write: count(usage, &written).unwrap_or_default(),
            output: either(&["/completion_tokens"], "/timings/predicted_n")
                .max(beyond_prompt)
                .unwrap_or_default(),
        }
    }

    fn reply_items(&self, reply: &Object<'_>) -> Vec<String> {
        let message = reply.elements("choices").next().and_then(|choice| choice.get("message"));
        message.map(|message| message.raw().to_owned()).into_iter().collect()
    }

    fn text_reply(&self, text: &str) -> Value {
        json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})
    }

    fn error_body(&self, kind: ErrorKind, message: &str) -> Value {
        openai::error_body(kind, message, self.history_field())
    }

    fn overflow_wording(&self, used: Tokens, limit: Tokens) -> String {
        openai::overflow_wording(used, limit)
    }
}
