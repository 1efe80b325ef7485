//! A request that has the agent's own model write the narrative. It is the agent's last request plus one
//! instruction, so the provider reads it from the cache.

use super::marks::{self, Mark};
use super::{Dialect, edit, fields};
use crate::Tokens;
use crate::history::item::Item;
use crate::history::message::Role;
use crate::wire::json::Json;
use crate::wire::request::Envelope;

/// Fields that would make the reply something other than one plain text.
const REPLY_SHAPING: &[&str] = &[
    "audio",
    "background",
    "compaction",
    "grammar",
    "guided_choice",
    "guided_grammar",
    "guided_json",
    "guided_regex",
    "json_schema",
    "modalities",
    "n",
    "output_format",
    "prediction",
    "response_format",
    "stop",
    "stop_sequences",
    "structured_outputs",
];

/// The body that asks for text alone, given the `items` that the agent sent (leading ones included).
/// With `mark`, the end of those items is marked as the place to read the cache from.
pub fn build(
    envelope: &Envelope,
    mut items: Vec<Item>,
    mark: Option<Mark<'_>>,
    instruction: &str,
    output: Tokens,
) -> String {
    let dialect = envelope.dialect();
    // Trailing system messages must stay last, so the instruction goes before them.
    let end = items.iter().rposition(|item| item.role() != Role::System).map_or(items.len(), |last| last + 1);
    if let Some((last, mark)) = items[..end].last_mut().zip(mark).filter(|(last, _)| !last.has_mark()) {
        *last = Item::built(dialect, &marks::placed(last, &[mark]));
    }
    match items[..end].last_mut() {
        Some(last) if takes_text(last) => *last = edit::with_text_after(last, instruction),
        _ => items.insert(end, edit::user_text(dialect, instruction)),
    }
    fields::with_output_limit(&text_only(envelope), output).fill(&items)
}

/// Two user messages in a row are refused by strict chat templates.
fn takes_text(item: &Item) -> bool {
    match item.dialect() {
        Dialect::Messages => item.role() != Role::Assistant,
        Dialect::Chat => item.role() == Role::User,
        Dialect::Responses => false,
    }
}

fn text_only(envelope: &Envelope) -> Envelope {
    let body = envelope.json().object();
    let mut changes: Vec<_> = REPLY_SHAPING.iter().map(|name| (*name, None)).collect();
    if body.elements("functions").next().is_some() {
        changes.push(("function_call", Some(r#""none""#)));
    }
    let formats = ["text", "output_config"]
        .map(|name| (name, body.get(name).map(|value| value.object().without(&["format"]))));
    changes.extend(formats.iter().filter_map(|(name, value)| Some((*name, Some(value.as_deref()?)))));

    // Anthropic drops the cache when `tool_choice` changes, so there only a forced call is lifted.
    let is_forced = |choice: Json<'_>| matches!(&*choice.object().text("type"), "any" | "tool");
    match envelope.dialect() {
        Dialect::Messages if body.get("tool_choice").is_some_and(is_forced) => {
            changes.push(("tool_choice", None))
        }
        Dialect::Chat | Dialect::Responses if body.elements("tools").next().is_some() => {
            changes.push(("tool_choice", Some(r#""none""#)));
        }
        _ => {}
    }
    envelope.edited(&changes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_left_that_would_keep_the_reply_from_being_text() {
        let fields = br#"{"functions":[{"name":"f"}],"function_call":{"name":"f"},"background":true,"guided_json":{}}"#;
        let asked = text_only(&Envelope::from_fields(Dialect::Chat, fields).unwrap());
        assert_eq!(
            asked.json().raw(),
            r#"{"functions":[{"name":"f"}],"function_call":"none","messages":[]}"#
        );
    }
}
