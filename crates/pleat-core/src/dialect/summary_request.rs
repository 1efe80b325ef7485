//! The requests that ask a model for a narrative.

use super::marks::{self, Mark};
use super::{Dialect, edit, fields};
use crate::Tokens;
use crate::history::item::Item;
use crate::history::message::Role;
use crate::wire::request::Envelope;

/// Some providers refuse a lower output limit.
const LEAST_OUTPUT: Tokens = Tokens(16);

/// The agent's last request plus one instruction, which its provider reads from the cache. It asks for text alone.
///
/// `items` are those that the agent sent, leading ones included. With `mark`, their end is marked as the place to
/// read the cache from.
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
        *last = last.rewritten(&marks::placed(last, &[mark]));
    }
    match items[..end].last_mut().filter(|last| dialect.format().instruction_joins(last.role())) {
        Some(last) => *last = edit::with_text_after(last, instruction),
        None => items.insert(end, edit::user_text(dialect, instruction)),
    }
    fields::with_output_limit(&dialect.format().text_only(envelope), output).fill(&items)
}

/// An unstreamed request of one user message. It sets nothing that some model refuses, such as a temperature.
pub fn request_body(dialect: Dialect, model: &str, prompt: &str, max_output: Tokens) -> Vec<u8> {
    dialect.format().prompt_request(model, prompt, max_output.max(LEAST_OUTPUT)).to_string().into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_left_that_would_keep_the_reply_from_being_text() {
        let fields = br#"{"functions":[{"name":"f"}],"function_call":{"name":"f"},"background":true,"guided_json":{}}"#;
        let asked = Dialect::Chat.format().text_only(&Envelope::from_fields(Dialect::Chat, fields).unwrap());
        assert_eq!(
            asked.json().raw(),
            r#"{"functions":[{"name":"f"}],"function_call":"none","messages":[]}"#
        );
    }
}
