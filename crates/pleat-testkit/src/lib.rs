//! A strict fake provider and conversation builders for testing pleat.
//!
//! ```
//! use pleat_testkit::{Dialect, Provider, Transcript, json, log};
//!
//! let provider = Provider::builder().window(8_000).build();
//! let mut chat = Transcript::new(Dialect::Messages);
//! chat.system("Be brief.").user("Run the tests.");
//! chat.exchange("bash", json!({"command": "make test"}), log(1, 500));
//!
//! let response = provider.call(Dialect::Messages, &chat.body());
//! assert_eq!(provider.last_request().outline(), "system user call result");
//!
//! chat.push_reply(&response).user(log(2, 9_000));
//! assert_eq!(provider.call(Dialect::Messages, &chat.body()).status, 400);
//! assert_eq!((provider.overflows(), provider.breaks()), (1, 0));
//! ```
//!
//! - [`check`], [`count`] and [`extends`] judge request bodies, with no provider.
//! - [`Provider`] is the model in process; [`FakeProvider`] serves it on loopback, and plays [`Fault`]s.
//! - [`Transcript`] builds a conversation by hand, and [`generate`] from a seed.
//! - [`needs`] marks a test as ignored on a machine that lacks what it needs, such as the corpus or PostgreSQL.
//!
//! Invariant: this crate is an independent witness. Of pleat it uses only [`Dialect`], so a mistake in
//! pleat's parsing or counting is not repeated here.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "in test support, a panic with a clear message is how a test fails"
)]

mod address;
mod browser;
mod corpus;
mod edit;
mod episode;
mod gemini;
mod generate;
mod item;
mod locate;
mod png;
mod provider;
mod random;
mod replica;
mod reply;
mod request;
mod response;
mod rules;
mod server;
mod signature;
mod small_disk;
mod text;
mod tokens;
mod transcript;
mod wire;

pub use browser::{Browser, HOSTILE};
pub use corpus::{corpus, corpus_folder};
pub use edit::Edit;
pub use episode::Episode;
pub use generate::{Input, Scenario, Step, generate};
pub use item::Item;
pub use pleat_core::Dialect;
pub use pleat_testkit_needs::needs;
pub use png::{heavy_png, png};
pub use provider::{Builder, Kind, Outcome, Provider, Received, Summary, Usage};
pub use replica::Replica;
pub use reply::{Call, Reply};
pub use request::{Request, count, extends};
pub use response::Response;
pub use rules::{Rule, Rules, check};
pub use serde_json::json;
pub use server::{FakeProvider, Fault, Gate, WindowRoute};
pub use small_disk::SmallDisk;
pub use text::{chinese, code, log, prose};
pub use tokens::count_text;
pub use transcript::{AGENT_OUTPUT_LIMIT, Service, Transcript};
pub use wire::Overflow;

pub mod postgres;
