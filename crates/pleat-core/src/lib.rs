//! Chooses what a model sees of a conversation.
//!
//! Invariant: equal inputs give equal plans. This crate reads no clock, file or socket; time and model
//! replies arrive as arguments, and work leaves as data.
//!
//! It is an internal part of `pleat-context` and has no stable interface of its own.

pub mod budget;
pub mod chain;
pub mod checkpoint;
pub mod clip;
pub mod continuity;
pub mod count;
pub mod cut;
pub mod dialect;
pub mod encoding;
pub mod gauge;
pub mod guards;
pub mod id;
pub mod item;
pub mod json;
pub mod ladder;
pub mod message;
pub mod models;
pub mod overlay;
mod pattern;
pub mod policy;
pub mod recall_tools;
pub mod refusal;
pub mod reply;
pub mod request;
pub mod secrets;
pub mod settings;
pub mod summary;
pub mod units;
pub mod usage;
pub mod view;

pub use count::TokenCounter;
pub use dialect::Dialect;
pub use id::{Digest, Handle};
pub use units::{Timestamp, Tokens};
pub use usage::Usage;
