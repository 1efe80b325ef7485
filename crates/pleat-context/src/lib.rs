//! A context engine for LLM agents: every request fits, stays valid and loses nothing.
//!
//! ```
//! use pleat_context::{Dialect, Engine, NewItem};
//! use serde_json::json;
//!
//! let engine = Engine::builder().window(8_000).build()?;
//! let chat = engine.conversation("demo", Dialect::Chat)?;
//! chat.set_fields(json!({"model": "my-model"}))?;
//!
//! chat.append(NewItem::user("Never touch the vendor folder."))?;
//! for step in 0..200 {
//!     chat.append(json!({"role": "assistant", "content": format!("Build {step} is green. ").repeat(20)}))?;
//!     chat.append(NewItem::user("Go on."))?;
//! }
//!
//! // The request fits, the rule is still in it, and what was folded away can be found again.
//! let prepared = chat.prepare()?;
//! assert!(prepared.report.tokens_after.0 < 8_000);
//! assert!(String::from_utf8_lossy(&prepared.body).contains("Never touch the vendor folder."));
//! assert!(chat.archive().search("Build 17 is green", &Default::default())?[0].excerpt.contains("Build 17"));
//! # Ok::<(), pleat_context::Error>(())
//! ```
//!
//! Send [`Prepared::body`] with any HTTP client, and give the answer to [`Prepared::receipt`]. Or drive a [`Call`],
//! which also reads the reply and decides on retries.
//!
//! - If you keep the history yourself, pass each whole request to [`Engine::prepare`].
//! - If pleat should keep it, use a [`Conversation`].
//! - [`assembly`] adds memory, skills and instructions to each turn without breaking the prompt cache.
//! - [`archive`] reads originals back, and has the tools with which a model does that itself.
//!
//! Invariant: a decision is stored before it is first sent, and replayed from then on, never recomputed.

pub mod archive;
pub mod assembly;
mod call;
mod caller;
mod clock;
mod config;
mod conversation;
mod endpoint;
mod engine;
mod error;
mod event;
mod log;
mod namespace;
mod report;
mod summarizer;
#[cfg(feature = "tokenizer")]
mod tokenizer;

pub use pleat_core::history::item::ItemError;
pub use pleat_core::history::message::Role;
pub use pleat_core::plan::guards::SkipReason;
pub use pleat_core::plan::ladder::{DoesNotFit, FoldReason, Rung, Strategy};
pub use pleat_core::plan::policy::Policy;
pub use pleat_core::summary::SummaryFailure;
pub use pleat_core::wire::request::RequestError;
pub use pleat_core::{Dialect, Handle, Timestamp, TokenCounter, Tokens, Usage};

pub use crate::call::{Attempt, Bypass, Call};
pub use crate::clock::Clock;
pub use crate::config::{Config, ConfigError};
pub use crate::conversation::{Conversation, NewItem, Rewrite, StoredItem};
pub use crate::endpoint::{Endpoint, EndpointError};
pub use crate::engine::{Engine, EngineBuilder, PrepareOptions, Prepared, Receipt, Recovery};
pub use crate::error::Error;
pub use crate::event::{Event, EventKind};
pub use crate::report::{FoldReport, NarrativeReach, Report, WindowSource};
pub use crate::summarizer::{AgentModel, Summarizer, Summary, SummaryRequest};

/// Where the log is kept: the [`Store`](store::Store) trait, and SQLite and PostgreSQL behind it.
pub mod store {
    pub use pleat_core::Digest;
    pub use pleat_store::*;
}

/// What pleat's own crates share. No part of the public interface.
#[doc(hidden)]
pub mod internal {
    pub use pleat_core::dialect::fields::Fields;
    pub use pleat_core::dialect::head::{Head, HeadId};
    pub use pleat_core::history::item::Item;
    pub use pleat_core::history::message::{Message, Part};
    pub use pleat_core::history::opening::{client_of_user_agent, folder_name};
    pub use pleat_core::history::speakers::Speakers;
    pub use pleat_core::models::{Prices, lookup as model_facts};
    pub use pleat_core::plan::baseline::ClientCompaction;
    pub use pleat_core::plan::settings::Settings;
    pub use pleat_core::text::clip::first_line;
    pub use pleat_core::text::count::{O200k, tokens};
    pub use pleat_core::text::secrets::mask;
    pub use pleat_core::wire::reply::{text_reply, usage_of};
    pub use pleat_core::wire::request::{Envelope, Request};

    pub use crate::caller::{caller, work_for};
    pub use crate::clock::system_time;
    pub use crate::config::{
        Sections, ServeSection, SkillsSection, SummarizerSection, key_named, parse_duration,
    };
    pub use crate::endpoint::{install_tls, is_loopback};
    pub use crate::engine::Handoff;
    pub use crate::engine::assumptions::Assumptions;
    pub use crate::engine::profile::ASSUMED_WINDOW;
    pub use crate::engine::{HeldHistory, Replacement};
    pub use crate::namespace::owner_of;
}
