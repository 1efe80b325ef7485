//! The head: the system prompt, the tools, and the leading items that set standing state.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::format::WireFormat;
use super::marks::Mark;
use super::{Dialect, edit};
use crate::history::item::Item;
use crate::history::message::Part;
use crate::text::count::{self, TokenCounter};
use crate::wire::json::{Json, surrogates};
use crate::wire::request::Envelope;
use crate::{Digest, Tokens};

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
        let leading = || self.items.iter().map(|item| *item.id());
        let (first_leading, id) =
            self.envelope.findings().head_id.get_or_init(|| (leading().collect(), self.hashed()));
        if leading().eq(first_leading.iter().copied()) { id.clone() } else { self.hashed() }
    }

    fn hashed(&self) -> HeadId {
        let raw = |value: Option<_>| value.map_or("", Json::raw).as_bytes();
        let prompt = self.format().prompt_fields(&self.envelope).into_iter().map(raw);
        let system: Vec<_> = prompt.chain(self.items.iter().map(|item| &item.id().0[..])).collect();
        let tools: Vec<_> = self.format().tool_fields(&self.envelope).into_iter().map(raw).collect();
        let short = |fields: &[&[u8]]| Digest::of_fields(fields).short(20);
        HeadId { system: short(&system), tools: short(&tools) }
    }

    /// The text of the system prompt, where the dialect keeps it outside the items.
    pub fn prompt(&self) -> String {
        self.format().prompt(&self.envelope).iter().map(Part::text).collect::<Vec<_>>().join("\n")
    }

    /// Whether the system prompt or a leading item holds `text`.
    pub fn says(&self, text: &str) -> bool {
        self.prompt().contains(text) || self.items.iter().any(|item| item.message().text().contains(text))
    }

    /// The size of the system prompt with the leading items, and that of the tools.
    pub fn tokens(&self, counter: &dyn TokenCounter) -> (Tokens, Tokens) {
        let parts = self.format().prompt(&self.envelope);
        let prompt: Tokens = parts.iter().map(|part| count::tokens(counter, &part.text())).sum();
        let items: Tokens = self.items.iter().map(|item| item.tokens(counter)).sum();
        let tools = self.format().loaded_tools(&self.envelope).into_iter();
        (prompt + items, tools.map(|tool| count::tokens(counter, &unformatted(tool))).sum())
    }

    /// Its size on the wire.
    pub fn bytes(&self) -> usize {
        self.envelope.json().raw().len() + self.items.iter().map(|item| item.raw().len() + 1).sum::<usize>()
    }

    /// The names of the tools, those in a namespace as `namespace.name`.
    pub fn tool_names(&self) -> Vec<String> {
        self.format().tool_names(self)
    }

    /// The name of each tool that says whether it only reads, and whether it does.
    pub fn read_only_hints(&self) -> Vec<(String, bool)> {
        self.format().read_only_hints(self)
    }

    /// This head with `text` at the end of its system prompt, where it leaves the cached start alone.
    #[must_use]
    pub fn with_instructions(&self, text: &str) -> Self {
        self.format().with_instructions(self, text)
    }

    /// This head as its provider accepts it.
    pub fn repaired(&self) -> Cow<'_, Self> {
        let repair = || surrogates::repair(self.envelope.json().raw());
        if edit::refuses_lone_surrogates(self.envelope.dialect())
            && *self.envelope.findings().has_lone_surrogate.get_or_init(|| matches!(repair(), Cow::Owned(_)))
        {
            return Cow::Owned(self.with_envelope(self.envelope.respelled(&repair())));
        }
        Cow::Borrowed(self)
    }

    /// The mark to put on the newest item, if its provider caches a history only then and allows one more.
    pub fn spare_mark(&self) -> Option<Mark<'static>> {
        self.format().spare_mark(&self.envelope)
    }

    /// The head as a request body that is safe to store: without the credentials of remote tools.
    pub fn for_the_log(&self) -> String {
        self.format().without_credentials(&self.envelope).as_ref().unwrap_or(&self.envelope).fill(&self.items)
    }

    pub(super) fn with_envelope(&self, envelope: Envelope) -> Self {
        Self { envelope, items: self.items.clone() }
    }

    fn format(&self) -> &'static dyn WireFormat {
        self.envelope.dialect().format()
    }
}

/// A function tool whose arguments follow `schema`, as a request of `dialect` lists it.
pub fn tool_definition(dialect: Dialect, name: &str, description: &str, schema: &Value) -> Value {
    dialect.format().tool_definition(name, description, schema)
}

fn unformatted(json: Json<'_>) -> String {
    serde_json::from_str::<serde_json::Value>(json.raw())
        .map_or_else(|_| json.raw().to_owned(), |value| value.to_string())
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
