//! Chat Completions replies and chunks.

use serde_json::Value;

use super::Ending;
use super::progress::{Progress, count, elements, is_filled};
use crate::wire::usage::Usage;

pub(super) fn read(value: &Value, progress: &mut Progress) {
    let is_first = |choice: &&Value| choice["index"].as_u64().unwrap_or(0) == 0;
    let Some(choice) = elements(&value["choices"]).iter().find(is_first) else { return };
    let delta = choice.get("delta").filter(|delta| delta.is_object());
    let message = delta.unwrap_or(&choice["message"]);
    if message.as_object().into_iter().flatten().any(|(name, field)| name != "role" && is_filled(field)) {
        progress.open();
    }
    progress.write(&message["content"]);
    for part in elements(&message["content"]).iter().filter(|part| part["type"] == "text") {
        progress.write(&part["text"]);
    }
    if is_filled(&message["tool_calls"]) || is_filled(&message["function_call"]) {
        progress.show(Ending::ToolCall);
    }
    if is_filled(&message["refusal"]) {
        progress.show(Ending::Refused);
    }
    progress.stop(&choice["finish_reason"]);
    if delta.is_none() && message.is_object() {
        progress.close();
    }
}

/// `prompt_tokens` includes the cached ones. DeepSeek states hits and misses, and llama.cpp its `timings`.
pub(super) fn usage(value: &Value) -> Usage {
    let places = [&value["usage"], &value["x_groq"]["usage"], &value["choices"][0]["usage"]];
    let usage = places.into_iter().find(|usage| usage.is_object()).unwrap_or(value);
    let read = ["/prompt_tokens_details/cached_tokens", "/prompt_cache_hit_tokens", "/cached_tokens"];
    let written = ["/prompt_tokens_details/cache_write_tokens", "/cache_creation_input_tokens"];
    let either = |pointers: &[&str], timing| count(usage, pointers).or_else(|| count(value, &[timing]));
    let cache_read = either(&read, "/timings/cache_n").unwrap_or_default();
    let fresh = either(&["/prompt_cache_miss_tokens"], "/timings/prompt_n");
    Usage {
        prompt: count(usage, &["/prompt_tokens"])
            .or(fresh.map(|fresh| fresh + cache_read))
            .unwrap_or_default(),
        cache_read,
        cache_write: count(usage, &written).unwrap_or_default(),
        output: either(&["/completion_tokens"], "/timings/predicted_n").unwrap_or_default(),
    }
}
