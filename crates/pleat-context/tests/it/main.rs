//! The Engine through its public interface, against a strict fake provider.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how a test's helper fails")]

mod archive;
mod callers;
mod calls;
mod conversation;
mod edits;
mod folding;
mod growth;
mod handoff;
mod hard_cases;
mod item_types;
mod last_resort;
mod narratives;
mod policies;
mod promises;
mod receipts;
mod replay;
mod squeeze;
mod standing;
mod summary_requests;
mod support;
#[cfg(feature = "tokenizer")]
mod tokenizer;
mod validity;
