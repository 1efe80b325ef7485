//! pi's history: the entries of its session that the model sees, in pi's own form whatever the provider. A change is
//! one more entry.

use pleat_context::internal::{Item, Replacement};
use serde::Deserialize;
use serde_json::{Value, json};

use super::History;
use super::protocol::Thread;
use crate::error::Result;

#[derive(Deserialize)]
pub(super) struct PiHistory(Vec<Entry>);

#[derive(Deserialize)]
struct Entry {
    id: String,
    messages: Vec<Value>,
    /// The bare text, if it is a compaction that an extension made.
    summary: Option<String>,
}

/// An entry, with the message that it shows.
type Shown<'a> = (&'a Entry, &'a Value);

impl History for PiHistory {
    const CLIENT: &str = "pi";
    const TOOL_PREFIX: &str = "pleat_";
    const REGISTERED_PREFIX: &str = "pleat_";

    fn base_urls(thread: &Thread) -> Vec<String> {
        Vec::from_iter(thread.base_url.clone())
    }

    fn usage(usage: Value) -> Value {
        json!({
            "input_tokens": usage["input"],
            "output_tokens": usage["output"],
            "cache_read_input_tokens": usage["cacheRead"],
            "cache_creation_input_tokens": usage["cacheWrite"],
            "cache_creation": {"ephemeral_1h_input_tokens": usage["cacheWrite1h"]},
        })
    }

    fn items(&self) -> Vec<Value> {
        self.grouped().iter().map(|group| item(group)).collect()
    }

    fn replaced(&self, _: &[Item], replacement: &Replacement) -> Result<Value> {
        let groups = self.grouped();
        let mut edits = Vec::new();
        for (index, group) in groups.iter().enumerate().skip(replacement.cut) {
            for (entry, message) in group {
                let stub = message["toolCallId"].as_str().and_then(|id| replacement.stubs.get(id));
                let text = stub.or(replacement.shortened.get(&index));
                let content = match text {
                    Some(text) => Some(vec![json!({"type": "text", "text": text})]),
                    None => without_thinking(message).filter(|_| replacement.drops_thinking),
                };
                // pi takes no replacement for the removal of an entry.
                let edit = |content: Vec<Value>| (!content.is_empty()).then(|| json!({"content": content}));
                edits.extend(
                    content.map(|content| json!({"targetId": entry.id, "replacement": edit(content)})),
                );
            }
        }
        let first_kept =
            groups.get(replacement.cut).and_then(|group| group.first()).map(|(entry, _)| &entry.id);
        let compaction = replacement
            .checkpoint
            .as_ref()
            .map(|text| json!({"summary": text, "firstKeptEntryId": first_kept}));
        Ok(json!({"compaction": compaction, "edits": edits}))
    }
}

impl PiHistory {
    /// The messages of each item. The results of one reply share one.
    fn grouped(&self) -> Vec<Vec<Shown<'_>>> {
        let all = self.0.iter().flat_map(|entry| entry.messages.iter().map(move |message| (entry, message)));
        // pi sends no reply that failed, and the system prompt counts as the head.
        let is_sent = |(_, message): &Shown<'_>| {
            message["role"] != "system"
                && !matches!(message["stopReason"].as_str(), Some("error" | "aborted"))
        };
        let shown: Vec<_> = all.filter(is_sent).collect();
        let is_result = |(_, message): &Shown<'_>| message["role"] == "toolResult";
        shown.chunk_by(|first, second| is_result(first) && is_result(second)).map(<[_]>::to_vec).collect()
    }
}

fn item(group: &[Shown<'_>]) -> Value {
    let is_reply = group.iter().any(|(_, message)| message["role"] == "assistant");
    let content = group.iter().flat_map(|(entry, message)| match (&entry.summary, message["toolCallId"].as_str()) {
        (Some(summary), _) => vec![json!({"type": "text", "text": summary})],
        (None, Some(id)) => {
            let (content, is_error) = (blocks(message), message["isError"] == true);
            vec![json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error})]
        }
        (None, None) => blocks(message),
    });
    json!({"role": if is_reply { "assistant" } else { "user" }, "content": content.collect::<Vec<_>>()})
}

fn blocks(message: &Value) -> Vec<Value> {
    let block = |own: &Value| match own["type"].as_str() {
        Some("text") => json!({"type": "text", "text": own["text"]}),
        Some("image") => {
            json!({"type": "image", "source": {"type": "base64", "media_type": own["mimeType"], "data": own["data"]}})
        }
        Some("thinking") => {
            let signature = own["thinkingSignature"].as_str().unwrap_or_default();
            json!({"type": "thinking", "thinking": own["thinking"], "signature": signature})
        }
        Some("toolCall") => {
            json!({"type": "tool_use", "id": own["id"], "name": own["name"], "input": own["arguments"]})
        }
        _ => own.clone(),
    };
    match &message["content"] {
        Value::Array(own) => own.iter().map(block).collect(),
        text => vec![json!({"type": "text", "text": text})],
    }
}

/// The rest of the content, if it has thinking.
fn without_thinking(message: &Value) -> Option<Vec<Value>> {
    let content = message["content"].as_array()?;
    let rest: Vec<_> = content.iter().filter(|block| block["type"] != "thinking").cloned().collect();
    (rest.len() < content.len()).then_some(rest)
}
