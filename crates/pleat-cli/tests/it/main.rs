//! The `pleat` binary, run as a user runs it.

#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod compact;
mod config;
mod context;
mod corpus;
mod cost;
#[cfg(unix)]
mod doctor;
#[cfg(unix)]
mod faults;
mod import;
#[cfg(unix)]
mod installed;
mod mcp;
mod recall;
mod replay;
mod replay_page;
#[cfg(unix)]
mod run;
mod sandbox;
mod serve;
mod summarizers;
mod upgrade;
