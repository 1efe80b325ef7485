//! The proxy between a real HTTP client and the strict fake provider, all on loopback.

#![allow(clippy::unwrap_used, reason = "a helper that cannot do its part should fail the test")]

mod branches;
mod faults;
mod folding;
mod forwarding;
mod limits;
mod mcp;
mod operating;
mod page;
mod recovery;
mod rig;
mod services;
mod sessions;
mod tenants;
mod watched_store;
mod windows;
