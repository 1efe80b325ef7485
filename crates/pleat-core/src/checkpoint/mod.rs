//! The checkpoint: the message that stands for everything folded away.
//!
//! It is made in three stages, each in a folder that depends only on those before it:
//!
//! 1. `read` says what a message means: what a tool call did, which rules it states, which names occur.
//! 2. `ledger` keeps that in a [`Ledger`], which is stored with the fold so that the next fold resumes it.
//! 3. `write` turns the ledger into text within a budget, by the table in `write/sections/mod.rs`.
//!
//! Invariants: quoted text is exact; nothing quoted can close or forge a fence; equal inputs give equal bytes.

mod abridged;
mod ledger;
mod read;
mod recall;
#[cfg(test)]
mod tests;
mod write;

pub use ledger::Ledger;
pub(crate) use read::tools::is_unchanged_notice;
pub use read::tools::{ToolKind, ToolShape, ToolShapes};
pub use recall::Recall;
pub use write::Brief;

use crate::history::message::{Message, ToolEvent};
use crate::history::overlay::Narrative;
use crate::history::speakers::Speakers;
use crate::id::Handle;
use crate::text::count::TokenCounter;
use crate::units::Tokens;

/// An item that leaves the view.
#[derive(Clone, Debug)]
pub(crate) struct Retired {
    /// The item as it came in.
    pub message: Message,
    /// The item as it was sent, with injections, where that differs.
    pub sent: Option<Message>,
    /// What it says of tools, apart from its calls and results.
    pub tool_events: Vec<ToolEvent>,
    /// What the original can be read back by.
    pub handle: Handle,
}

/// What a checkpoint's text depends on, besides the ledger.
#[derive(Clone, Copy)]
pub(crate) struct Layout<'a> {
    /// Counts against the two limits.
    pub counter: &'a dyn TokenCounter,
    /// The most that the whole text may take. Only the notice, the pins and the live request can exceed it.
    pub budget: Tokens,
    /// The handle of the folded span.
    pub span: &'a Handle,
    /// How many items the span holds.
    pub items: usize,
    /// How the agent can open a handle.
    pub recall: &'a Recall,
    /// A model's account of the span.
    pub narrative: Option<&'a Narrative>,
    /// What stays in view after the checkpoint.
    pub tail: &'a [Message],
    /// What the tail's tools do.
    pub shapes: &'a ToolShapes,
    /// Who speaks in the tail.
    pub speakers: &'a Speakers,
    /// A caller's own sections, each a title and a text.
    pub sections: &'a [(String, String)],
    /// The most that the live request may take before it is clipped.
    pub live_request: Tokens,
}

impl Layout<'_> {
    /// A few words on how to open `handle`; empty if there is no handle, or no way.
    fn hint(&self, handle: Option<&Handle>) -> String {
        handle.map(|handle| self.recall.hint(handle)).unwrap_or_default()
    }
}
