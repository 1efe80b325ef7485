//! Where a body keeps what. Three layouts are in use:
//!
//! - the request itself;
//! - the request in a wrapper, as Gemini CLI's login and `countTokens` have it;
//! - the arguments of Google's SDKs, in which one `config` holds all but the model and the history.

use super::spelling::{EitherSpelling, is_spelling_of};
use crate::dialect::format::HistoryPlace;
use crate::wire::json::{Json, Object, scan};
use crate::wire::request::Envelope;

pub(super) const HISTORY: &str = "contents";
/// The history, and the wrappers that may hold it. The first of these in a body says which layout it has.
const HOLDERS: [&str; 4] = [HISTORY, "request", "generateContentRequest", "generate_content_request"];
const SDK_CONFIG: &str = "config";

pub(super) fn find_history(body: &[u8]) -> Option<HistoryPlace> {
    let start = match scan::first_member(body, 0, &HOLDERS)? {
        (HISTORY, start) => start,
        (_, wrapper) => scan::member(body, wrapper, HISTORY)?,
    };
    if body.get(start)? == &b'[' {
        return Some(HistoryPlace::Array(start));
    }
    let span = start..scan::value(body, start)?.end;
    let item = match &body[span.clone()] {
        item @ [b'{', ..] => item.to_vec(),
        text @ [b'"', ..] => [br#"{"role":"user","parts":[{"text":"#, text, b"}]}"].concat(),
        _ => return None,
    };
    Some(HistoryPlace::Shorthand { span, item })
}

/// The object in `body` that has the history.
pub(super) fn request<'a>(body: &Object<'a>) -> Object<'a> {
    wrapper(body).and_then(|name| body.get(name)).map_or_else(|| body.clone(), Json::object)
}

fn wrapper(body: &Object<'_>) -> Option<&'static str> {
    let first = body.iter().find_map(|(name, _)| HOLDERS.into_iter().find(|holder| *holder == name));
    first.filter(|holder| *holder != HISTORY)
}

/// A group of a request's fields.
#[derive(Clone, Copy)]
pub(super) enum Section {
    /// The system prompt, the tools and the cache.
    Head,
    /// How the reply is to be written.
    Generation,
}

impl Section {
    /// Its fields in `envelope`.
    pub(super) fn of(self, envelope: &Envelope) -> Object<'_> {
        let body = envelope.members();
        let path = self.path(&body);
        path.iter().fold(body, |holder, name| holder.field(name).map(Json::object).unwrap_or_default())
    }

    /// `envelope` with fields of this section set to raw JSON, or removed.
    pub(super) fn edited(self, envelope: &Envelope, changes: &[(&str, Option<&str>)]) -> Envelope {
        let section = self.of(envelope);
        let has = |name: &str| section.iter().any(|(written, _)| is_spelling_of(written, name));
        if changes.iter().all(|(name, value)| value.is_none() && !has(name)) {
            return envelope.clone();
        }
        let body = envelope.members();
        envelope.respelled(&edited_at(&body, &self.path(&body), changes))
    }

    fn path(self, body: &Object<'_>) -> Vec<&'static str> {
        match self {
            _ if body.has(SDK_CONFIG) => vec![SDK_CONFIG],
            Self::Head => wrapper(body).into_iter().collect(),
            Self::Generation => wrapper(body).into_iter().chain(["generationConfig"]).collect(),
        }
    }
}

fn edited_at(holder: &Object<'_>, path: &[&str], changes: &[(&str, Option<&str>)]) -> String {
    let [name, rest @ ..] = path else { return holder.with_fields(changes) };
    let inner = holder.field(name).map(Json::object).unwrap_or_default();
    holder.with_field(name, &edited_at(&inner, rest, changes))
}
