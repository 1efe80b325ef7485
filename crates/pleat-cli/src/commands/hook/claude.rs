//! Claude Code's history. It shows it as Messages, and takes it back as rows: one for each block of a reply, each
//! result, and each message of the person's.

use std::env;

use pleat_context::Role;
use pleat_context::internal::{Item, Message, Replacement};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::History;
use super::protocol::Thread;
use crate::error::{CliError, Result};

#[derive(Deserialize)]
pub(super) struct ClaudeHistory {
    messages: Vec<ApiMessage>,
    #[serde(default)]
    rows: Vec<Row>,
}

#[derive(Deserialize)]
struct ApiMessage {
    role: String,
    content: Value,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Row {
    role: String,
    text: String,
    tool_uses: Vec<ToolUse>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_results: Vec<ToolResult>,
}

#[derive(Clone, Deserialize, Serialize)]
struct ToolUse {
    tool_use_id: String,
}

#[derive(Clone, Deserialize, Serialize)]
struct ToolResult {
    tool_use_id: String,
    text: String,
    #[serde(rename = "isError", default)]
    is_error: bool,
}

impl History for ClaudeHistory {
    const CLIENT: &str = "claude-code";
    const TOOL_PREFIX: &str = "mcp__pleat__";
    const REGISTERED_PREFIX: &str = "";

    /// Claude Code's settings are in its environment by the time that it starts a program.
    fn base_urls(_: &Thread) -> Vec<String> {
        let variables =
            env::vars_os().filter_map(|(name, url)| name.into_string().ok().zip(url.into_string().ok()));
        let is_base_url = |name: &str| name.starts_with("ANTHROPIC_") && name.ends_with("BASE_URL");
        variables.filter(|(name, _)| is_base_url(name)).map(|(_, url)| url).collect()
    }

    fn usage(mut usage: Value) -> Value {
        if let Some(for_an_hour) = usage.get("ephemeral_1h_input_tokens").cloned() {
            usage["cache_creation"] = json!({"ephemeral_1h_input_tokens": for_an_hour});
        }
        usage
    }

    fn items(&self) -> Vec<Value> {
        let split = |message: &ApiMessage| match (message.role.as_str(), &message.content) {
            ("assistant", content) => vec![json!({"role": "assistant", "content": content})],
            (_, Value::Array(blocks)) => user_items(blocks),
            (_, text) => user_items(&[json!({"type": "text", "text": text})]),
        };
        self.messages.iter().flat_map(split).collect()
    }

    /// A list of rows, each the index of one that stays as it is, or a new one.
    fn replaced(&self, items: &[Item], replacement: &Replacement) -> Result<Value> {
        let messages: Vec<_> = items.iter().map(Item::message).collect();
        let first =
            if replacement.checkpoint.is_some() { self.first_kept(&messages, replacement.cut)? } else { 0 };
        let kept = self.rows.iter().enumerate().skip(first);
        let kept = kept.filter(|(_, row)| !(replacement.drops_thinking && row.is_thinking()));
        let rows = kept
            .map(|(index, row)| row.shortened(&messages, replacement).map_or(json!(index), |row| json!(row)));
        let checkpoint =
            replacement.checkpoint.clone().map(|text| Row { role: "user".into(), text, ..Row::default() });
        Ok(checkpoint.iter().map(|row| json!(row)).chain(rows).collect())
    }
}

impl ClaudeHistory {
    /// The first row of the items from `cut` on. The client's notes have no rows.
    fn first_kept(&self, messages: &[Message], cut: usize) -> Result<usize> {
        for (index, message) in messages.iter().enumerate().skip(cut) {
            match self.row_of(message, &messages[index + 1..]) {
                Some(row) if message.role == Role::Assistant => {
                    return Ok(self.rows[..row]
                        .iter()
                        .rposition(|row| row.role != "assistant")
                        .map_or(0, |it| it + 1));
                }
                Some(row) => return Ok(row),
                None if message.role == Role::User => {}
                None => return Err(CliError::failed("Claude Code's rows do not match its messages")),
            }
        }
        Ok(self.rows.len())
    }

    /// A row of `message`, which the `later` ones follow.
    fn row_of(&self, message: &Message, later: &[Message]) -> Option<usize> {
        if let Some(call) = message.calls().next() {
            return self
                .rows
                .iter()
                .rposition(|row| row.tool_uses.iter().any(|it| it.tool_use_id == call.id));
        }
        let (text, is_reply) = (message.texts().next()?.trim(), message.role == Role::Assistant);
        let same_later = later.iter().filter(|other| other.role == message.role);
        let repeats = same_later.flat_map(Message::texts).filter(|other| other.trim() == text).count();
        let rows = self.rows.iter().enumerate().rev();
        let mut same =
            rows.filter(|(_, row)| (row.role == "assistant") == is_reply && row.text.trim() == text);
        same.nth(repeats).map(|(index, _)| index)
    }
}

impl Row {
    fn is_thinking(&self) -> bool {
        self.role == "assistant" && self.text.is_empty() && self.tool_uses.is_empty()
    }

    /// What stands in for it, if anything does.
    fn shortened(&self, messages: &[Message], replacement: &Replacement) -> Option<Self> {
        let is_of = |index: usize| {
            self.role == "user" && messages[index].texts().any(|text| text == self.text.trim_end())
        };
        let text = replacement.shortened.iter().find(|(index, _)| is_of(**index)).map(|(_, text)| text);
        let stub = |result: &ToolResult| replacement.stubs.get(&result.tool_use_id);
        if text.is_none() && self.tool_results.iter().all(|result| stub(result).is_none()) {
            return None;
        }
        let results = self.tool_results.iter().map(|result| ToolResult {
            text: stub(result).unwrap_or(&result.text).clone(),
            ..result.clone()
        });
        Some(Self {
            text: text.unwrap_or(&self.text).clone(),
            tool_results: results.collect(),
            ..self.clone()
        })
    }
}

/// Claude Code joins its notes, a checkpoint, results and the person's words into one message, and a later request may
/// join them otherwise. So each text is an item of its own, with the images beside it.
fn user_items(blocks: &[Value]) -> Vec<Value> {
    let mut items: Vec<Vec<Value>> = Vec::new();
    for block in blocks {
        let has = |item: &[Value], kind: &str| item.iter().any(|block| block["type"] == kind);
        let joins = |item: &&mut Vec<Value>| match block["type"].as_str() {
            Some("tool_result") => has(item, "tool_result"),
            Some("text") => !has(item, "text") && !has(item, "tool_result"),
            _ => !has(item, "tool_result"),
        };
        // It ends a text with a line break once another follows.
        let text = block["text"].as_str().map(|text| json!({"type": "text", "text": text.trim_end()}));
        let block = text.unwrap_or_else(|| block.clone());
        match items.last_mut().filter(joins) {
            Some(item) => item.push(block),
            None => items.push(vec![block]),
        }
    }
    items.into_iter().map(|content| json!({"role": "user", "content": content})).collect()
}
