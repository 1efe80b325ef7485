//! Reads a conversation's messages: who spoke, what a tool call did, which sentences state rules, and which
//! names occur. Nothing here keeps state, or knows of the ledger or the page.

pub(super) mod names;
pub(super) mod rules;
pub(super) mod speech;
pub(super) mod tools;
