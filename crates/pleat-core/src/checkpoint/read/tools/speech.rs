//! What the agent says to the person through a tool: a question with its options, or a report.

use serde_json::Value;

use crate::checkpoint::abridged::one_line;
use crate::history::message::Call;

/// The arguments that are shown to the person, in the order in which they are.
const SHOWN_ARGUMENTS: &[&str] =
    &["questions", "question", "prompt", "message", "result", "response", "options", "choices", "follow_up"];
const OPTION_CHARS: usize = 200;

/// The text of `call` as the person saw it, with each option on a line.
pub(crate) fn addressed_text(call: &Call) -> String {
    let mut lines = Vec::new();
    for text in SHOWN_ARGUMENTS.iter().filter_map(|name| call.argument(name)) {
        match serde_json::from_str(text) {
            Ok(Value::Array(entries)) => entries.iter().for_each(|entry| add_entry(entry, &mut lines)),
            _ => lines.push(text.trim().replace("<suggest>", "- ").replace("</suggest>", "")),
        }
    }
    lines.join("\n")
}

/// Adds a question with its options, or one option.
fn add_entry(entry: &Value, lines: &mut Vec<String>) {
    let field = |name: &&str| entry.get(name)?.as_str();
    if let Some(question) = field(&"question") {
        lines.push(question.to_owned());
        let options = entry.get("options").and_then(Value::as_array);
        options.into_iter().flatten().for_each(|option| add_entry(option, lines));
    } else {
        let texts: Vec<&str> =
            ["label", "text", "description"].iter().filter_map(field).chain(entry.as_str()).collect();
        lines.push(format!("- {}", one_line(&texts.join(": "), OPTION_CHARS)));
    }
}
