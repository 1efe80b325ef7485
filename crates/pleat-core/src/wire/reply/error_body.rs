//! Errors of pleat's own, in the shape that a dialect's clients expect.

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
    let format = dialect.format();
    let message = match kind {
        ErrorKind::Overflow { used, limit } => format!("{} {message}", format.overflow_wording(used, limit)),
        _ => message.to_owned(),
    };
    format.error_body(kind, message.trim_end()).to_string().into_bytes()
}
