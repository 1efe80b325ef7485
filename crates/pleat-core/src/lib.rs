//! Chooses what a model sees of a conversation.
//!
//! Invariant: equal inputs give equal plans. This crate reads no clock, file or socket; time and model
//! replies arrive as arguments, and work leaves as data.
//!
//! It is an internal part of `pleat-context` and has no stable interface of its own.

pub mod checkpoint;
pub mod dialect;
pub mod history;
pub mod id;
pub mod models;
pub mod plan;
pub mod recall_tools;
pub mod summary;
pub mod text;
pub mod units;
pub mod wire;

pub use dialect::Dialect;
pub use id::{Digest, Handle};
pub use text::count::TokenCounter;
pub use units::{Timestamp, Tokens};
pub use wire::usage::Usage;
