//! Reads a conversation's messages: what a tool call did, which sentences state rules, what a reply asks, and which
//! names occur. Nothing here keeps state, or knows of the ledger or the page.

pub(super) mod names;
pub(super) mod prose;
pub(super) mod rules;
pub(super) mod tools;
