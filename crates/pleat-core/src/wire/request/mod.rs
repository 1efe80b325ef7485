//! A request body, taken apart into its items and everything around them.

mod split;

use std::sync::{Arc, OnceLock};

use crate::Digest;
use crate::dialect::Dialect;
use crate::dialect::api::UrlFields;
use crate::dialect::head::HeadId;
use crate::history::item::{Item, ItemError, MAX_DEPTH};
use crate::history::message::Role;
use crate::wire::json::{IndexedObject, Json, Object, scan};

/// The largest body accepted.
pub const MAX_BYTES: usize = 256 * 1024 * 1024;
/// The most items accepted in one body.
pub const MAX_ITEMS: usize = 200_000;
/// An item sits in an array, in the body.
const MAX_BODY_DEPTH: usize = MAX_DEPTH + 2;

/// A parsed request.
#[derive(Clone, Debug)]
pub struct Request {
    envelope: Envelope,
    items: Arc<[Item]>,
}

/// A request without its items: valid JSON, with an empty history at a known place.
#[derive(Clone, Debug, PartialEq)]
pub struct Envelope {
    dialect: Dialect,
    /// Indexed and shared, since the system prompt and the tools make it large.
    body: Arc<IndexedObject>,
    /// Where in `body` the items belong.
    gap: usize,
    /// What the client writes between items.
    separator: String,
    url_fields: UrlFields,
    findings: Arc<Findings>,
}

/// What has been worked out from an envelope's text. It can hold 200 KB of tools, and comes again with every call.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub(crate) has_lone_surrogate: OnceLock<bool>,
    pub(crate) has_hosted_tools: OnceLock<bool>,
    /// The identities of the leading items that it first came with, and the id of that head.
    pub(crate) head_id: OnceLock<(Vec<Digest>, HeadId)>,
}

/// They follow from the text, so they never tell two envelopes apart.
impl PartialEq for Findings {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Why some bytes are not a request.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// They are not UTF-8.
    #[error("invalid UTF-8 at byte {offset}")]
    Encoding {
        /// The first bad byte.
        offset: usize,
    },
    /// They are not JSON.
    #[error("malformed JSON: {source}")]
    Syntax {
        /// Where reading stopped.
        offset: usize,
        /// The cause, with its line and column.
        source: serde_json::Error,
    },
    /// They are JSON, but no request of any dialect.
    #[error("not a request: expected an object with a \"messages\", an \"input\" or a \"contents\" array")]
    UnknownShape,
    /// They are a request in a format that pleat does not know, as this sign shows.
    #[error("not in a format that pleat knows: {0}")]
    ForeignFormat(&'static str),
    /// They lack the history field of their dialect, or have it twice.
    #[error("not a {0} request: expected an object with one \"{field}\" array", field = .0.history_field())]
    NoHistory(Dialect),
    /// One item is at fault.
    #[error("item {index} cannot be read: {source}")]
    Item {
        /// Its index in the history array.
        index: usize,
        /// Its first byte.
        offset: usize,
        /// The cause.
        source: ItemError,
    },
    /// They are past [`MAX_BYTES`].
    #[error("the request is larger than the limit of 256 MiB")]
    TooLarge,
    /// They hold more than [`MAX_ITEMS`].
    #[error("the request has more than the limit of 200,000 items")]
    TooManyItems,
    /// They nest past [`MAX_DEPTH`].
    #[error("the request nests deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
}

impl Request {
    /// Parses `body`.
    pub fn parse(dialect: Dialect, body: &[u8]) -> Result<Self, RequestError> {
        Self::parse_reusing(dialect, body, None, |_| None)
    }

    /// Parses `body`, taking over each item that an earlier request has too, byte for byte.
    /// `earlier` picks that request, given the bytes from the first item on. Its envelope is taken over too
    /// if it is the same, and so is `like`, which also spares the search for the history if it [opens](Envelope::opens) the body.
    pub fn parse_reusing(
        dialect: Dialect,
        body: &[u8],
        like: Option<&Envelope>,
        earlier: impl FnOnce(&[u8]) -> Option<Self>,
    ) -> Result<Self, RequestError> {
        if body.len() > MAX_BYTES {
            return Err(RequestError::TooLarge);
        }
        // Splitting sees pieces only. A syntax error is better reported against the whole body.
        split::split(dialect, body, like, earlier).map_err(|fault| match (fault, validate(body)) {
            (_, Err(whole @ (RequestError::Syntax { .. } | RequestError::Encoding { .. }))) => whole,
            (fault, _) => fault,
        })
    }

    /// This request as one that was sent to a URL which says `url_fields`.
    #[must_use]
    pub fn with_url_fields(mut self, url_fields: UrlFields) -> Self {
        self.envelope.url_fields = url_fields;
        self
    }

    /// Everything but the items.
    pub fn envelope(&self) -> &Envelope {
        &self.envelope
    }

    /// Every element of the history array.
    pub fn items(&self) -> &Arc<[Item]> {
        &self.items
    }

    /// This request with only its first `count` items.
    #[must_use]
    pub fn truncated(&self, count: usize) -> Self {
        Self { envelope: self.envelope.clone(), items: self.items[..count.min(self.items.len())].into() }
    }

    /// This request with `items` for its history.
    #[must_use]
    pub fn with_items(&self, items: &[Item]) -> Self {
        Self { envelope: self.envelope.clone(), items: items.into() }
    }

    /// The leading items that set standing state, and the rest: the chain.
    pub fn head_and_chain(&self) -> (&[Item], &[Item]) {
        self.items.split_at(self.items.iter().take_while(|item| item.role() == Role::System).count())
    }
}

impl Envelope {
    /// The envelope of a request that has `fields`, a JSON object with or without a history.
    pub fn from_fields(dialect: Dialect, fields: &[u8]) -> Result<Self, RequestError> {
        let fields = Some(validate(fields)?)
            .filter(|json| json.is_object())
            .ok_or(RequestError::NoHistory(dialect))?;
        let body = fields.object().with(dialect.history_field(), "[]");
        Ok(Request::parse(dialect, body.as_bytes())?.envelope)
    }

    /// The request's dialect.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Whether `body` is the same as this up to its history.
    pub fn opens(&self, body: &[u8]) -> bool {
        body.starts_with(&self.body.text().as_bytes()[..self.gap])
    }

    pub(crate) fn findings(&self) -> &Findings {
        &self.findings
    }

    /// What the client writes between items.
    pub fn separator(&self) -> &str {
        &self.separator
    }

    /// What the request's URL says in the body's place.
    pub fn url_fields(&self) -> &UrlFields {
        &self.url_fields
    }

    /// The top-level fields. Their values are not scanned again.
    pub fn members(&self) -> Object<'_> {
        self.body.object()
    }

    /// The request with an empty history. To look up a field, use [`Self::members`].
    pub fn json(&self) -> Json<'_> {
        Json::trusted(self.body.text())
    }

    /// This envelope with top-level fields set to raw JSON, or removed.
    #[must_use]
    pub fn edited(&self, changes: &[(&str, Option<&str>)]) -> Self {
        self.respelled(&self.members().edited(changes))
    }

    /// This envelope as `text` spells it, which must be a request with an empty history.
    pub(crate) fn respelled(&self, text: &str) -> Self {
        let (separator, url_fields) = (self.separator.clone(), self.url_fields.clone());
        Request::parse(self.dialect, text.as_bytes())
            .map_or_else(|_| self.clone(), |request| Self { separator, url_fields, ..request.envelope })
    }

    /// The body that has `items` as its history.
    pub fn fill<T: AsRef<str>>(&self, items: &[T]) -> String {
        let size: usize = items.iter().map(|item| item.as_ref().len() + self.separator.len()).sum();
        let (before, after) = self.body.text().split_at(self.gap);
        let mut body = String::with_capacity(self.body.text().len() + size);
        body.push_str(before);
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                body.push_str(&self.separator);
            }
            body.push_str(item.as_ref());
        }
        body + after
    }
}

/// Checks that `body` is one JSON value within the limits.
pub fn validate(body: &[u8]) -> Result<Json<'_>, RequestError> {
    if body.len() > MAX_BYTES {
        return Err(RequestError::TooLarge);
    }
    let text =
        str::from_utf8(body).map_err(|error| RequestError::Encoding { offset: error.valid_up_to() })?;
    let json = Json::parse(text).map_err(|source| {
        let lines_before = text.split_inclusive('\n').take(source.line().saturating_sub(1));
        let offset = lines_before.map(str::len).sum::<usize>() + source.column().saturating_sub(1);
        RequestError::Syntax { offset, source }
    })?;
    match scan::value(json.raw().as_bytes(), 0) {
        Some(extent) if extent.depth <= MAX_BODY_DEPTH => Ok(json),
        _ => Err(RequestError::TooDeep),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(body: &str) -> String {
        Request::parse(Dialect::Chat, body.as_bytes()).unwrap_err().to_string()
    }

    #[test]
    fn a_request_is_put_together_as_it_came() {
        let body =
            "{\"a\": \"]\", \"messages\": [\n  {\"role\": \"user\"},\n  {\"role\": \"x\"}\n ], \"b\": 1.0}\n";
        let request = Request::parse(Dialect::Chat, body.as_bytes()).unwrap();
        let items: Vec<_> = request.items().iter().map(Item::raw).collect();
        assert_eq!(request.envelope().fill(&items), body);
    }

    #[test]
    fn the_fields_of_an_envelope_are_those_of_its_text() {
        let body = r#" { "é" : [1, "}"], "messages": [{"role":"user"}], "n\u0061me": {"a": 2}, "é": 3.0 } "#;
        let parsed = Request::parse(Dialect::Chat, body.as_bytes()).unwrap().envelope;
        for envelope in [parsed.edited(&[("é", None), ("z", Some("1"))]), parsed] {
            let (indexed, scanned) = (envelope.members(), envelope.json().object());
            assert!(indexed.iter().eq(scanned.iter()));
            assert_eq!(indexed.get("name").unwrap().raw(), r#"{"a": 2}"#);
        }
    }

    #[test]
    fn a_string_input_is_one_user_item() {
        let request = Request::parse(Dialect::Responses, br#"{"input":"hi","model":"m"}"#).unwrap();
        let body = request.envelope().fill(&[request.items()[0].raw()]);
        assert_eq!(body, r#"{"input":[{"role":"user","content":"hi"}],"model":"m"}"#);
    }

    #[test]
    fn items_that_an_earlier_request_had_are_not_parsed_again() {
        let body = |first| format!(r#"{{"messages":[{{"role":"{first}"}},{{"role":"user"}}]}}"#);
        let earlier = Request::parse(Dialect::Chat, body("a").as_bytes()).unwrap();
        let parse = |body: &str| {
            Request::parse_reusing(Dialect::Chat, body.as_bytes(), Some(earlier.envelope()), |_| {
                Some(earlier.clone())
            })
        };
        let later = parse(&body("bb")).unwrap();
        assert_eq!(later.items()[0].raw(), r#"{"role":"bb"}"#);
        assert!(std::ptr::eq(later.items()[1].raw(), earlier.items()[1].raw()));
        assert!(std::ptr::eq(later.envelope().json().raw(), earlier.envelope().json().raw()));

        // What follows the history is still checked.
        assert!(parse(&body("a").replace("]}", r#"],"messages":[]}"#)).is_err());
    }

    #[test]
    fn a_refusal_names_the_cause_and_the_place() {
        assert_eq!(
            refusal("{\"messages\":[\n{\"role\":}]}"),
            "malformed JSON: expected value at line 2 column 9"
        );
        assert!(refusal(r#"{"messages":[{"role":"user"},]}"#).starts_with("malformed JSON"));
        assert!(refusal(r#"{"messages":[]} x"#).starts_with("malformed JSON"));
        assert_eq!(
            refusal(r#"{"messages":[{"role":"user"},7]}"#),
            "item 1 cannot be read: it is not a JSON object"
        );
        assert!(refusal(r#"{"messages":[],"messages":[]}"#).starts_with("not a chat request"));
        let deep =
            format!(r#"{{"messages":[{{"role":"user","x":{}{}}}]}}"#, "[".repeat(9_999), "]".repeat(9_999));
        assert_eq!(refusal(&deep), "item 0 cannot be read: it nests deeper than the limit of 128 levels");
    }
}
