//! Messages replies and events.

use serde_json::Value;

use super::Ending;
use super::progress::{Progress, count, elements};
use crate::Tokens;
use crate::wire::usage::Usage;

pub(super) fn read(value: &Value, progress: &mut Progress) {
    match value["type"].as_str() {
        Some("content_block_start") => read_block(&value["content_block"], progress),
        Some("content_block_delta") => {
            progress.open();
            progress.write(&value["delta"]["text"]);
        }
        Some("message_delta") => progress.stop(&value["delta"]["stop_reason"]),
        Some("message_stop") => progress.close(),
        Some("message") | None if value["content"].is_array() => {
            elements(&value["content"]).iter().for_each(|block| read_block(block, progress));
            progress.stop(&value["stop_reason"]);
            progress.close();
        }
        _ => {}
    }
}

fn read_block(block: &Value, progress: &mut Progress) {
    progress.open();
    match block["type"].as_str() {
        Some("text") => progress.write(&block["text"]),
        Some("tool_use") => progress.show(Ending::ToolCall),
        _ => {}
    }
}

/// `input_tokens` excludes the cache. A stream's counts are cumulative: each replaces the `earlier` one.
pub(super) fn usage(value: &Value, earlier: Usage) -> Usage {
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
