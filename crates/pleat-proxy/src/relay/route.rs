//! What a request is for.

use axum::extract::Request;
use axum::http::Method;
use axum::http::request::Parts;
use pleat_context::Dialect;
use pleat_core::dialect::api;

use crate::{Cloud, Upstreams, headers};

/// How the paths of model calls end in the APIs that pleat cannot fold, and what to use instead.
const UNKNOWN_APIS: [(&[&str], &str); 5] = [
    (
        &["/converse", "/converse-stream"],
        "it uses Bedrock's Converse API: for Claude, have the client use InvokeModel",
    ),
    (&["/interactions"], "it uses Gemini's Interactions API: have the client use generateContent"),
    (
        &[":rawPredict", ":streamRawPredict"],
        "its model on Vertex AI is not Claude: have the client use Chat Completions",
    ),
    (&["/api/chat", "/v2/chat"], "it uses its server's own chat API: have the client use Chat Completions"),
    (&["/completions", "/api/generate"], "its prompt is one text: have the client use Chat Completions"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Route {
    /// Whose upstream it goes to, and whose shape its errors have.
    pub(super) dialect: Dialect,
    pub(super) purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    /// To have a model answer.
    Call,
    /// To count the tokens of such a call.
    Count,
    /// To have a model compact the history.
    Compact,
    Other,
}

impl Route {
    pub(super) fn of(request: &Request, upstreams: &Upstreams) -> Self {
        let path = request.uri().path().trim_end_matches('/');
        // OpenAI's threads have `/messages` too, and their key must not go to Anthropic.
        let may_call = request.method() == Method::POST && !path.contains("/threads/");
        if let Some((dialect, route)) = api::route(path).filter(|_| may_call) {
            let purpose = match route.purpose {
                api::Purpose::Call => Purpose::Call,
                api::Purpose::Count => Purpose::Count,
                api::Purpose::Compact => Purpose::Compact,
            };
            return Self { dialect, purpose };
        }
        let has = |segment| path.split('/').any(|found| found == segment);
        let cloud = Cloud::of(path);
        let dialect = if headers::are_anthropics(request.headers()) || cloud == Some(Cloud::Bedrock) {
            Dialect::Messages
        } else if headers::are_googles(request.headers()) || cloud.is_some() || has("v1beta") {
            Dialect::Gemini
        } else if has("responses") || has("conversations") {
            Dialect::Responses
        } else {
            upstreams.openai_dialect()
        };
        Self { dialect, purpose: Purpose::Other }
    }
}

/// Why a request that is for no dialect's route goes unfolded, if it is a model call all the same.
pub(super) fn unknown_api(request: &Parts) -> Option<&'static str> {
    let path = request.uri.path().trim_end_matches('/');
    let found = UNKNOWN_APIS.iter().find(|(endings, _)| endings.iter().any(|ending| path.ends_with(ending)));
    found.filter(|_| request.method == Method::POST).map(|(_, reason)| *reason)
}
