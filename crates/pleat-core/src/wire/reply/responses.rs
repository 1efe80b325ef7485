//! Responses replies and events.

use serde_json::Value;

use super::Ending;
use super::progress::{Progress, count, elements};
use crate::wire::usage::Usage;

pub(super) fn read(value: &Value, progress: &mut Progress) {
    let Some(kind) = value["type"].as_str() else { return read_response(value, progress) };
    match kind.strip_prefix("response.") {
        // Events outside the `response.` family are keep-alives and notices.
        None | Some("created" | "queued" | "in_progress") => return,
        Some("output_text.delta") => progress.write(&value["delta"]),
        Some("output_item.added" | "output_item.done") => note_item(&value["item"], progress),
        Some("refusal.done") => progress.show(Ending::Refused),
        Some("completed" | "done") => read_response(&value["response"], progress),
        Some("incomplete") => {
            read_response(&value["response"], progress);
            end_early(&value["response"], progress);
        }
        Some(_) => {}
    }
    progress.open();
}

fn read_response(response: &Value, progress: &mut Progress) {
    // A stream's last event repeats the text of its deltas.
    let is_repeat = progress.has_text();
    for item in elements(&response["output"]) {
        note_item(item, progress);
        let texts = elements(&item["content"]).iter().filter(|part| part["type"] == "output_text");
        texts.filter(|_| !is_repeat).for_each(|part| progress.write(&part["text"]));
    }
    match response["status"].as_str() {
        Some("incomplete") => end_early(response, progress),
        Some("queued" | "in_progress" | "cancelled") => {}
        None if response["output"].is_null() && response["id"].is_null() => {}
        _ => progress.close(),
    }
}

fn end_early(response: &Value, progress: &mut Progress) {
    progress.show(Ending::CutOff);
    progress.stop(&response["incomplete_details"]["reason"]);
    progress.close();
}

fn note_item(item: &Value, progress: &mut Progress) {
    // The server runs its own tools, whose calls have no `call_id`.
    let is_call = item["type"].as_str().is_some_and(|kind| kind.ends_with("_call"));
    if (is_call && item["call_id"].is_string()) || item["type"] == "mcp_approval_request" {
        progress.show(Ending::ToolCall);
    }
    if elements(&item["content"]).iter().any(|part| part["type"] == "refusal") {
        progress.show(Ending::Refused);
    }
}

/// `input_tokens` includes cache reads and writes.
pub(super) fn usage(value: &Value) -> Usage {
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
