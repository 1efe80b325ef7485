//! The head: the system prompt, the tools, and the leading items that set standing state.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Dialect, blocks, edit, marks};
use crate::history::item::Item;
use crate::history::message::{Part, Role};
use crate::text::count::{self, TokenCounter};
use crate::wire::json::{Json, Object, array, map_elements, paragraphs, quote, surrogates};
use crate::wire::request::Envelope;
use crate::{Digest, Tokens};

const PROMPT_FIELDS: [&str; 2] = ["system", "instructions"];
/// A response schema reaches the model as a tool's does.
const TOOL_FIELDS: [&str; 4] = ["tools", "functions", "response_format", "text"];
const SECRET_FIELDS: [&str; 4] = ["authorization", "authorization_token", "headers", "api_key"];

/// Everything of a request that comes before its chain.
#[derive(Clone, Debug)]
pub struct Head {
    /// The request without its items.
    pub envelope: Envelope,
    /// The leading items.
    pub items: Vec<Item>,
}

/// Tells heads apart, by the two parts whose change breaks a provider's cache.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HeadId {
    /// A short hash of the system prompt and the leading items.
    pub system: String,
    /// A short hash of the tools.
    pub tools: String,
}

impl Head {
    /// Its identity.
    pub fn id(&self) -> HeadId {
        let body = self.envelope.json().object();
        let raw = |name: &&str| body.get(name).map_or(&[][..], |value| value.raw().as_bytes());
        let system: Vec<_> =
            PROMPT_FIELDS.iter().map(raw).chain(self.items.iter().map(|item| &item.id().0[..])).collect();
        let short = |fields: &[&[u8]]| Digest::of_fields(fields).short(20);
        HeadId { system: short(&system), tools: short(&TOOL_FIELDS.each_ref().map(raw)) }
    }

    /// The text of the system prompt, where the dialect keeps it outside the items.
    pub fn prompt(&self) -> String {
        let body = self.envelope.json().object();
        let parts = PROMPT_FIELDS.iter().flat_map(|name| blocks::parts(body.get(name), |_| None));
        parts.map(|part| part.text()).collect::<Vec<_>>().join("\n")
    }

    /// Whether the system prompt or a leading item holds `text`.
    pub fn says(&self, text: &str) -> bool {
        self.prompt().contains(text) || self.items.iter().any(|item| item.message().text().contains(text))
    }

    /// The size of the system prompt with the leading items, and that of the tools.
    pub fn tokens(&self, counter: &dyn TokenCounter) -> (Tokens, Tokens) {
        let body = self.envelope.json().object();
        let prompts = PROMPT_FIELDS.iter().flat_map(|name| blocks::parts(body.get(name), |_| None));
        let prompt: Tokens = prompts.map(|part| count::tokens(counter, &part.text())).sum();
        let items: Tokens = self.items.iter().map(|item| item.tokens(counter)).sum();

        let values = TOOL_FIELDS.iter().filter_map(|name| body.get(name));
        let tools =
            values.flat_map(|value| value.elements().chain(Some(value).filter(|value| value.is_object())));
        let loaded = tools.filter(|tool| !tool.get("defer_loading").is_some_and(Json::is_true));
        (prompt + items, loaded.map(|tool| count::tokens(counter, &unformatted(tool))).sum())
    }

    /// Its size on the wire.
    pub fn bytes(&self) -> usize {
        self.envelope.json().raw().len() + self.items.iter().map(|item| item.raw().len() + 1).sum::<usize>()
    }

    /// The names of the tools, those in a namespace as `namespace.name`.
    pub fn tool_names(&self) -> Vec<String> {
        let holders = self.items.iter().map(Item::json).chain([self.envelope.json()]);
        holders.flat_map(|holder| holder.object().elements("tools")).flat_map(names_of).collect()
    }

    /// This head with `text` at the end of its system prompt, where it leaves the cached start alone.
    #[must_use]
    pub fn with_instructions(&self, text: &str) -> Self {
        let (dialect, body) = (self.envelope.dialect(), self.envelope.json().object());
        let mut head = self.clone();
        if dialect == Dialect::Messages {
            let mut system = blocks::as_blocks(dialect, body.get("system"));
            system.push(blocks::text_block(dialect, text));
            head.envelope = self.envelope.edited(&[("system", Some(&array(system)))]);
        } else if let Some(instructions) =
            body.get("instructions").and_then(|before| paragraphs(before, Json::trusted(&quote(text))))
        {
            head.envelope = self.envelope.edited(&[("instructions", Some(&instructions))]);
        } else if let Some(last) = head.items.iter_mut().rfind(|item| has_text(item)) {
            // Many chat templates allow one system message only.
            *last = edit::with_text_after(last, text);
        } else {
            head.items.push(edit::text_message(dialect, Role::System, text));
        }
        head
    }

    /// This head as its provider accepts it.
    pub fn repaired(&self) -> Cow<'_, Self> {
        if edit::refuses_lone_surrogates(self.envelope.dialect())
            && let Cow::Owned(text) = surrogates::repair(self.envelope.json().raw())
        {
            return Cow::Owned(Self { envelope: self.envelope.respelled(&text), items: self.items.clone() });
        }
        Cow::Borrowed(self)
    }

    /// Whether its provider caches a history only if an item is marked, and has a mark left for that.
    pub fn wants_a_mark(&self) -> bool {
        const MOST_MARKS: usize = 4;
        let body = self.envelope.json().object();
        let used = || {
            body.elements("system")
                .chain(body.elements("tools"))
                .map(|holder| marks::of(holder).len())
                .sum::<usize>()
        };
        self.envelope.dialect() == Dialect::Messages && !body.has("cache_control") && used() < MOST_MARKS
    }

    /// The head as a request body that is safe to store: without the credentials of remote tools.
    pub fn for_the_log(&self) -> String {
        let body = self.envelope.json().object();
        let cleaned = ["tools", "mcp_servers"].map(|name| (name, body.get(name).and_then(without_secrets)));
        let lists = cleaned.iter().filter_map(|(name, list)| Some((*name, Some(list.as_deref()?))));
        let changes: Vec<_> = lists.chain(secrets_in(&body).map(|name| (name, None))).collect();
        if changes.is_empty() {
            self.envelope.fill(&self.items)
        } else {
            self.envelope.edited(&changes).fill(&self.items)
        }
    }
}

fn has_text(item: &Item) -> bool {
    item.message().parts.iter().any(|part| matches!(part, Part::Text(_)))
}

fn unformatted(json: Json<'_>) -> String {
    serde_json::from_str::<serde_json::Value>(json.raw())
        .map_or_else(|_| json.raw().to_owned(), |value| value.to_string())
}

fn names_of(tool: Json<'_>) -> Vec<String> {
    let tool = tool.get("function").unwrap_or(tool).object();
    let name = tool.text("name");
    if tool.has("tools") {
        tool.elements("tools").flat_map(names_of).map(|inner| format!("{name}.{inner}")).collect()
    } else {
        Some(name.into_owned()).filter(|name| !name.is_empty()).into_iter().collect()
    }
}

fn secrets_in(object: &Object<'_>) -> impl Iterator<Item = &'static str> {
    SECRET_FIELDS.into_iter().filter(|name| object.has(name))
}

fn without_secrets(list: Json<'_>) -> Option<String> {
    map_elements(list, |entry| {
        let entry = entry.object();
        secrets_in(&entry).next().map(|_| entry.without(&SECRET_FIELDS))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn head(dialect: Dialect, fields: &str) -> Head {
        Head { envelope: Envelope::from_fields(dialect, fields.as_bytes()).unwrap(), items: Vec::new() }
    }

    #[test]
    fn credentials_of_remote_tools_stay_out_of_the_log() {
        let fields = r#"{"tools":[{"type":"mcp","authorization":"k1","headers":{"x":"k2"}}],"api_key":"k3"}"#;
        assert_eq!(
            head(Dialect::Responses, fields).for_the_log(),
            r#"{"tools":[{"type":"mcp"}],"input":[]}"#
        );
    }

    #[test]
    fn tools_are_named_with_their_namespace() {
        let fields = r#"{"tools":[{"function":{"name":"a"}},{"type":"web_search"},{"name":"n","tools":[{"name":"b"}]}]}"#;
        assert_eq!(head(Dialect::Responses, fields).tool_names(), ["a", "n.b"]);
    }
}
