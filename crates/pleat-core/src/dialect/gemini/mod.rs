//! Gemini's `generateContent`: an item is a role and parts, and the field that a part has says what it is.
//!
//! The model and the choice to stream are in the URL. Calls need no ids, so results name their tool.

mod content;
mod head;
mod identity;
mod items;
mod layout;
mod parts;
mod reply;
mod request;
mod results;
mod spelling;
#[cfg(test)]
mod tests;

use super::api::{Provider, Purpose, Route, UrlFields};
use super::format::WireFormat;

const GOOGLE: Provider = Provider {
    origin: "https://generativelanguage.googleapis.com",
    base_has_version: false,
    key_variable: "GEMINI_API_KEY",
    key_header: "x-goog-api-key",
    key_prefix: "",
    headers: &[],
};

pub(super) struct Gemini;

impl WireFormat for Gemini {
    fn provider(&self) -> &'static Provider {
        &GOOGLE
    }

    fn path(&self) -> &'static str {
        "/v1beta/models/{model}:generateContent"
    }

    /// The path of Gemini CLI's login, `/v1internal:METHOD`, names no model.
    fn route(&self, path: &str) -> Option<Route> {
        let (resource, method) = path.rsplit_once(':')?;
        let (purpose, streamed) = match method {
            "generateContent" => (Purpose::Call, false),
            "streamGenerateContent" => (Purpose::Call, true),
            "countTokens" => (Purpose::Count, false),
            _ => return None,
        };
        let model = resource.rsplit('/').next().filter(|name| *name != "v1internal");
        Some(Route { purpose, url_fields: UrlFields::of_segment(model, Some(streamed)) })
    }

    /// Google serves Chat Completions too, under `/openai`.
    fn claims_base_url(&self, host: &str, path: &str) -> bool {
        GOOGLE.origin.strip_prefix("https://") == Some(host) && !path.contains("/openai")
    }
}
