//! The requests that ask a model for a narrative.

use super::fields::Fields;
use super::head::Head;
use super::marks::{self, Mark};
use super::{Dialect, edit, fields};
use crate::history::item::Item;
use crate::history::message::Role;
use crate::wire::request::Envelope;
use crate::{Tokens, models};

/// Some providers refuse a lower output limit.
const LEAST_OUTPUT: Tokens = Tokens(16);
/// An output limit that every chat model takes.
const UNIVERSAL_OUTPUT: Tokens = Tokens(4_096);
/// Stands between a tool's result and the instruction.
const PAUSE: &str = "I will pause here.";

/// The output limit for a narrative that may take up to `wanted`, given the request of the `agent` and the highest
/// limit that its model takes, if that is known.
///
/// The agent's own limit has room for the thinking that it asks for, and the narrative comes on top. A thinking budget
/// then stays as it is, and so does the cache.
pub fn output_limit(wanted: Tokens, agent: &Fields, highest: Option<Tokens>) -> Tokens {
    let own = agent.output_limit.unwrap_or_default();
    let thinking = agent.thinking_budget.unwrap_or(own);
    (wanted + thinking).min(highest.unwrap_or(UNIVERSAL_OUTPUT)).max(own)
}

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
        None => {
            let pause =
                needs_a_pause(&items[..end]).then(|| edit::text_message(dialect, Role::Assistant, PAUSE));
            items.splice(end..end, pause.into_iter().chain([edit::user_text(dialect, instruction)]));
        }
    }
    fields::with_output_limit(&dialect.format().text_only(envelope), output).fill(&items)
}

/// Mistral and strict chat templates want a reply between a tool's result and a user's message. Servers that return
/// their reasoning take none, and may refuse a reply that lacks it.
fn needs_a_pause(items: &[Item]) -> bool {
    let caller = items.iter().rfind(|item| item.role() == Role::Assistant);
    items.last().is_some_and(|last| last.role() == Role::Tool && edit::roles_must_alternate(last.dialect()))
        && !caller.is_some_and(Item::has_thinking)
}

/// `head` for requests that ask about a transcript: as the agent sends it, but without tools. Logins refuse a request
/// that lacks their client's system prompt, or is not streamed. Only a small window is a reason not to keep the prompt.
pub fn standalone_head(head: &Head, keeps_prompt: bool) -> Head {
    let format = head.envelope.dialect().format();
    let is_prompt = |item: &&Item| keeps_prompt && item.message().texts().next().is_some();
    Head {
        envelope: format.standalone(&head.envelope, keeps_prompt),
        items: head.items.iter().filter(is_prompt).cloned().collect(),
    }
}

/// An unstreamed request of one user message. It sets nothing that some model refuses, such as a temperature.
pub fn request_body(dialect: Dialect, model: &str, prompt: &str, max_output: Tokens) -> Vec<u8> {
    let output = max_output.min(models::lookup(model).max_output.unwrap_or(max_output)).max(LEAST_OUTPUT);
    dialect.format().prompt_request(model, prompt, output).to_string().into_bytes()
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
