//! What a request is for.

use axum::extract::Request;
use axum::http::Method;
use pleat_context::Dialect;
use pleat_core::dialect::api;

use crate::{Upstreams, headers};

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
        let dialect = if headers::are_anthropics(request.headers()) {
            Dialect::Messages
        } else if has("responses") || has("conversations") {
            Dialect::Responses
        } else {
            upstreams.openai_dialect()
        };
        Self { dialect, purpose: Purpose::Other }
    }
}
