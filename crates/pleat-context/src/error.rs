//! What can go wrong.

use std::fmt::Display;

use pleat_core::Handle;
use pleat_core::plan::ladder::DoesNotFit;
use pleat_core::wire::request::RequestError;
use pleat_store::StoreError;

/// Why the Engine could not do what it was asked. Nothing was stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The body is not a request that pleat understands.
    #[error(transparent)]
    Request(#[from] RequestError),
    /// The part of the request that cannot shrink is itself too large.
    #[error(transparent)]
    DoesNotFit(#[from] DoesNotFit),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A stored record is missing or cannot be read.
    #[error("the store's record {record} is damaged: {cause}")]
    Damaged {
        /// The record's name.
        record: String,
        /// What is wrong with it.
        cause: String,
    },
    /// No conversation has this id.
    #[error("there is no conversation {0:?}")]
    UnknownConversation(String),
    /// Nothing has this handle.
    #[error("nothing is stored as {0}")]
    UnknownHandle(Handle),
    /// A fold ended the conversation.
    #[error("the conversation was compacted, and continues as {continued_in:?}")]
    Ended {
        /// The id of the conversation that took its place.
        continued_in: String,
    },
    /// An argument is wrong; the text says how.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub(crate) fn damaged(record: &str, cause: impl Display) -> Self {
        Self::Damaged { record: record.to_owned(), cause: cause.to_string() }
    }
}
