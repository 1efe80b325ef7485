//! The HTTP side of pleat: point an agent's base URL here, and its requests always fit.
//!
//! ```
//! use pleat_context::{Engine, store};
//! use pleat_proxy::{Proxy, Settings};
//!
//! let settings = Settings { listen: ([127, 0, 0, 1], 0).into(), ..Settings::default() };
//! let proxy = Proxy::start(store::open(":memory:")?, Engine::builder(), settings)?;
//! println!("ANTHROPIC_BASE_URL={}", proxy.url());
//! proxy.shut_down();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Invariant: this crate decides nothing about a history. It hands each body to the Engine, sends what comes
//! back, and tells the Engine how the provider answered. It logs through `tracing` and prints nothing itself.
//!
//! It is an internal part of the `pleat` command and has no stable interface of its own.

mod access;
mod app;
mod connections;
mod encoding;
mod failure;
mod headers;
mod indexing;
pub mod mcp;
mod monitor;
mod page;
mod payload;
mod proxy;
mod relay;
mod retention;
mod routes;
mod settings;
mod upstream;
mod workers;

pub use axum::http::HeaderMap;

pub use pleat_context::Bypass;

/// The earlier name of [`TokenStore`].
pub use crate::access::TokenStore as Tokens;
pub use crate::access::{Access, Grant, TOKEN_HEADER, TokenError, TokenRecord, TokenStore};
pub use crate::monitor::{Activity, Call};
pub use crate::proxy::{Proxy, StartError};
pub use crate::retention::Retention;
pub use crate::settings::{Limits, Listener, Settings};
pub use crate::upstream::{Cloud, InvalidUpstream, Upstream, UpstreamHook, Upstreams};
