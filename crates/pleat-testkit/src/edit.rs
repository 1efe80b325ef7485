//! What clients do to their history between calls.

use serde_json::{Value, json};

use crate::{Dialect, gemini};

/// How many of the newest items are spared by the edits that work on old ones.
const SPARED: usize = 8;
/// About how many items a sliding window keeps.
const WINDOW: usize = 24;

/// A way in which a client sends something other than the history that it has recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// A reminder on the newest item alone.
    Reminder,
    /// The time, written anew into the first message.
    Clock,
    /// A placeholder for each old result.
    Cleared,
    /// A placeholder for each old image.
    Imageless,
    /// No thinking before the user's latest message.
    Unthinking,
    /// The first message and the newest items.
    Sliding,
}

impl Edit {
    /// Every edit. Applied in this order, any of them can be mixed.
    pub const ALL: [Self; 6] =
        [Self::Clock, Self::Cleared, Self::Imageless, Self::Unthinking, Self::Sliding, Self::Reminder];

    pub(crate) fn apply(self, dialect: Dialect, items: &mut Vec<Value>) {
        let (len, first) = (items.len(), items.iter().position(is_typed).unwrap_or_default());
        let old = len.saturating_sub(SPARED);
        match self {
            Self::Reminder => {
                let newest = items
                    .iter_mut()
                    .rfind(|item| is_typed(item) || !results_in(&mut (*item).clone()).is_empty());
                newest.into_iter().for_each(|item| {
                    add_text(dialect, item, "<system-reminder>Keep going.</system-reminder>")
                });
            }
            Self::Clock => add_text(
                dialect,
                &mut items[first],
                &format!("Current time: {:02}:{:02}", len / 60, len % 60),
            ),
            Self::Cleared => {
                items[..old].iter_mut().flat_map(results_in).for_each(|result| *result = "[cleared]".into())
            }
            Self::Imageless if dialect == Dialect::Gemini => {
                let images =
                    items[..old].iter_mut().flat_map(parts).filter(|part| part["inlineData"].is_object());
                images.for_each(|image| *image = json!({"text": "[image removed]"}));
            }
            Self::Imageless => {
                let blocks = items[..old]
                    .iter_mut()
                    .filter_map(|item| item.get_mut("content")?.as_array_mut())
                    .flatten();
                let images =
                    blocks.filter(|block| block["type"].as_str().is_some_and(|kind| kind.contains("image")));
                images.for_each(|image| *image = text_block(dialect, "[image removed]"));
            }
            Self::Unthinking => {
                let turn = items.split_off(items.iter().rposition(is_typed).unwrap_or_default());
                items.retain(|item| item["type"] != "reasoning");
                items.iter_mut().for_each(strip_thinking);
                items.extend(turn);
            }
            Self::Sliding => {
                let starts_a_reply = |index: &usize| is_reply(&items[*index]) && !is_reply(&items[index - 1]);
                if let Some(start) = (first + 1..len.saturating_sub(WINDOW)).rfind(starts_a_reply) {
                    items.drain(first + 1..start);
                }
            }
        }
    }
}

fn is_typed(item: &Value) -> bool {
    item["role"] == "user" && item["content"][0]["type"] != "tool_result" && gemini::starts_turn(item)
}

fn is_reply(item: &Value) -> bool {
    item["role"] == "assistant"
        || item["role"] == "model"
        || item["type"].as_str().is_some_and(|kind| kind == "reasoning" || kind.ends_with("_call"))
}

fn results_in(item: &mut Value) -> Vec<&mut Value> {
    if item["role"] == "tool" {
        return vec![&mut item["content"]];
    } else if item["output"].is_string() {
        return vec![&mut item["output"]];
    } else if item["parts"].is_array() {
        return parts(item)
            .filter_map(|part| part.pointer_mut("/functionResponse/response/output"))
            .collect();
    }
    let blocks = item.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten();
    blocks.filter(|block| block["type"] == "tool_result").map(|block| &mut block["content"]).collect()
}

/// The parts of one of Gemini's items.
fn parts(item: &mut Value) -> impl Iterator<Item = &mut Value> {
    item.get_mut("parts").and_then(Value::as_array_mut).into_iter().flatten()
}

fn add_text(dialect: Dialect, item: &mut Value, text: &str) {
    if let Some(parts) = item.get_mut("parts").and_then(Value::as_array_mut) {
        return parts.push(json!({"text": text}));
    }
    let field = if item["output"].is_string() { "output" } else { "content" };
    match &mut item[field] {
        Value::String(content) => *content = format!("{content}\n\n{text}"),
        Value::Array(blocks) => blocks.push(text_block(dialect, text)),
        _ => {}
    }
}

fn text_block(dialect: Dialect, text: &str) -> Value {
    json!({"type": if dialect == Dialect::Responses { "input_text" } else { "text" }, "text": text})
}

/// In Responses an item with an id needs the reasoning that came before it, so the id goes too.
fn strip_thinking(item: &mut Value) {
    if let Some(fields) = item.as_object_mut() {
        fields.retain(|name, _| name != "reasoning_content" && name != "id");
    }
    if let Some(blocks) = item.get_mut("content").and_then(Value::as_array_mut) {
        blocks.retain(|block| block["type"] != "thinking");
    }
    if let Some(parts) = item.get_mut("parts").and_then(Value::as_array_mut) {
        parts.retain(|part| part["thought"] != true);
    }
    parts(item).filter_map(Value::as_object_mut).for_each(|part| drop(part.shift_remove("thoughtSignature")));
}
