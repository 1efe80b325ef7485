//! Errors of pleat's own, in the shape that a dialect's clients expect.

use serde_json::json;

use crate::{Dialect, Tokens};

/// What an error is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request cannot be made to fit the window.
    Overflow {
        /// The request's size.
        used: Tokens,
        /// The window.
        limit: Tokens,
    },
    /// The request is malformed.
    InvalidRequest,
    /// The body has too many bytes.
    TooLarge,
    /// An allowance is used up.
    RateLimited,
    /// The credentials are missing or wrong.
    Unauthorized,
    /// The caller may not do this.
    Forbidden,
    /// There is no such thing.
    NotFound,
    /// The upstream or the store cannot be reached.
    Unavailable,
}

/// An error body in `dialect`. An overflow opens with the provider's own wording, which clients match on.
pub fn error_body(dialect: Dialect, kind: ErrorKind, message: &str) -> Vec<u8> {
    let message = match kind {
        ErrorKind::Overflow { used, limit } => {
            format!("{} {message}", overflow_wording(dialect, used, limit))
        }
        _ => message.to_owned(),
    };
    let message = message.trim_end();
    let body = if dialect == Dialect::Messages {
        json!({"type": "error", "error": {"type": anthropic_type(kind), "message": message}})
    } else {
        let (error_type, code) = openai_type_and_code(kind);
        let history = if dialect == Dialect::Chat { "messages" } else { "input" };
        let param = matches!(kind, ErrorKind::Overflow { .. }).then_some(history);
        json!({"error": {"message": message, "type": error_type, "param": param, "code": code}})
    };
    body.to_string().into_bytes()
}

fn overflow_wording(dialect: Dialect, Tokens(used): Tokens, Tokens(limit): Tokens) -> String {
    let sizes = format!(
        "This model's maximum context length is {limit} tokens. However, your messages resulted in {used} tokens."
    );
    match dialect {
        Dialect::Chat => sizes,
        Dialect::Responses => format!("Your input exceeds the context window of this model. {sizes}"),
        Dialect::Messages => format!("prompt is too long: {used} tokens > {limit} maximum."),
    }
}

fn anthropic_type(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::Overflow { .. } | ErrorKind::InvalidRequest => "invalid_request_error",
        ErrorKind::TooLarge => "request_too_large",
        ErrorKind::RateLimited => "rate_limit_error",
        ErrorKind::Unauthorized => "authentication_error",
        ErrorKind::Forbidden => "permission_error",
        ErrorKind::NotFound => "not_found_error",
        ErrorKind::Unavailable => "api_error",
    }
}

fn openai_type_and_code(kind: ErrorKind) -> (&'static str, Option<&'static str>) {
    match kind {
        ErrorKind::Overflow { .. } => ("invalid_request_error", Some("context_length_exceeded")),
        ErrorKind::InvalidRequest => ("invalid_request_error", None),
        ErrorKind::TooLarge => ("invalid_request_error", Some("request_too_large")),
        ErrorKind::RateLimited => ("rate_limit_error", Some("rate_limit_exceeded")),
        ErrorKind::Unauthorized => ("invalid_request_error", Some("invalid_api_key")),
        ErrorKind::Forbidden => ("invalid_request_error", Some("permission_denied")),
        ErrorKind::NotFound => ("invalid_request_error", Some("not_found")),
        ErrorKind::Unavailable => ("server_error", None),
    }
}
