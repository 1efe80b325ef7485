//! The errors that the proxy itself answers with.

use std::error::Error;
use std::iter;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use pleat_context::{Dialect, DoesNotFit};
use pleat_core::wire::reply::{ErrorKind, error_body};

/// Why a request got no answer from the upstream. The text goes to the client and the log, so it holds no
/// content and no key.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("the request's {0} is not this proxy's; `pleat serve --allow-host NAME` admits another name")]
    Foreign(&'static str),
    #[error("this proxy needs a token in the x-pleat-token header")]
    NoToken,
    #[error("the pleat token is unknown or was revoked")]
    BadToken,
    #[error("there is no such route")]
    NoRoute,
    #[error("WebSockets are not supported; use HTTP")]
    Upgrade,
    #[error(
        "this request is signed with SigV4, and a signature does not survive a proxy: use a Bedrock API key \
         (AWS_BEARER_TOKEN_BEDROCK), or send it unsigned and make the upstream a gateway that signs"
    )]
    Signed,
    #[error(
        "the route does not show which region serves it: start pleat with --bedrock-upstream or --vertex-upstream"
    )]
    NoUpstream,
    #[error("the body is larger than the limit of {0} bytes")]
    TooLarge(u64),
    #[error("too many bytes are in flight; try again in a moment")]
    Busy,
    #[error("the body did not arrive in time")]
    SlowBody,
    #[error("the body broke off")]
    BrokenBody,
    #[error("{0}")]
    DoesNotFit(DoesNotFit),
    #[error("the request cannot go as it is, and cannot be folded: {0}")]
    Store(pleat_context::Error),
    #[error("no answer from the upstream: {0}")]
    Unreachable(String),
    #[error("the upstream stayed silent for too long")]
    Stalled,
}

impl Failure {
    pub(crate) fn status(&self) -> StatusCode {
        self.class().0
    }

    fn class(&self) -> (StatusCode, ErrorKind) {
        match self {
            Self::Foreign(_) => (StatusCode::FORBIDDEN, ErrorKind::Forbidden),
            Self::NoToken | Self::BadToken => (StatusCode::UNAUTHORIZED, ErrorKind::Unauthorized),
            Self::NoRoute => (StatusCode::NOT_FOUND, ErrorKind::NotFound),
            Self::Upgrade => (StatusCode::UPGRADE_REQUIRED, ErrorKind::InvalidRequest),
            Self::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, ErrorKind::TooLarge),
            Self::Busy => (StatusCode::TOO_MANY_REQUESTS, ErrorKind::RateLimited),
            Self::SlowBody => (StatusCode::REQUEST_TIMEOUT, ErrorKind::InvalidRequest),
            Self::BrokenBody | Self::Signed | Self::NoUpstream => {
                (StatusCode::BAD_REQUEST, ErrorKind::InvalidRequest)
            }
            Self::DoesNotFit(sizes) => (StatusCode::BAD_REQUEST, overflow(sizes)),
            Self::Store(_) => (StatusCode::SERVICE_UNAVAILABLE, ErrorKind::Unavailable),
            Self::Unreachable(_) => (StatusCode::BAD_GATEWAY, ErrorKind::Unavailable),
            Self::Stalled => (StatusCode::GATEWAY_TIMEOUT, ErrorKind::Unavailable),
        }
    }

    /// The error in the shape that the dialect's clients expect.
    pub(crate) fn response(&self, dialect: Dialect) -> Response {
        let (status, kind) = self.class();
        let body = error_body(dialect, kind, &format!("pleat: {self}"));
        let headers = [("content-type", "application/json"), ("x-pleat-action", "refuse")];
        let mut response = (status, headers, body).into_response();
        if matches!(self, Self::Busy | Self::Store(_)) {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}

fn overflow(sizes: &DoesNotFit) -> ErrorKind {
    let used = sizes.total();
    if used <= sizes.available && sizes.bytes > sizes.max_bytes {
        ErrorKind::TooLarge
    } else {
        ErrorKind::Overflow { used, limit: sizes.available }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() && !error.is_connect() {
            return Self::Stalled;
        }
        // A URL's query may hold a key.
        let error = error.without_url();
        let causes = iter::successors(Some(&error as &dyn Error), |error| (*error).source());
        Self::Unreachable(causes.last().map(ToString::to_string).unwrap_or_default())
    }
}
