//! What the Engine tells its listeners.

use pleat_core::plan::guards::SkipReason;
use pleat_core::plan::ladder::FoldReason;
use pleat_core::summary::SummaryFailure;
use pleat_core::{Handle, Tokens, Usage};
use serde::Serialize;

use crate::assembly::AssemblyEvent;
use crate::report::FoldReport;

/// Something that happened in a conversation. It holds none of the conversation's text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// Whose conversation it is; empty where tenants are not in use.
    #[serde(skip)]
    pub tenant: String,

    /// The user that it belongs to, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The conversation's id.
    pub conversation: String,
    /// What happened.
    #[serde(flatten)]
    pub kind: EventKind,
}

/// What an [`Event`] is about. Serialized, its name is in the field `type`.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// A fold began: the moment to show "Compacting context…". Unless preparing the request fails, a
    /// `FoldRecorded` or a `FoldSkipped` follows.
    #[non_exhaustive]
    FoldStarted {
        /// Why.
        reason: FoldReason,
        /// The size of the view.
        tokens: Tokens,
    },
    /// A fold or a prune was stored.
    FoldRecorded(FoldReport),
    /// A fold was due, and not made.
    #[non_exhaustive]
    FoldSkipped {
        /// Why not.
        reason: SkipReason,
    },
    /// A summarizer answered, or failed to.
    #[non_exhaustive]
    SummaryFinished {
        /// Why it gave no narrative.
        failure: Option<SummaryFailure>,
        /// What each of its calls used.
        usage: Vec<Usage>,
    },
    /// Text was stored under a handle: a caller's artifact, or the original of a capped item.
    #[non_exhaustive]
    ArtifactCreated {
        /// Its handle.
        handle: Handle,
        /// The caller's kind for it, or `capped`.
        kind: String,
        /// Its size.
        bytes: usize,
    },
    /// A step in assembling a turn's context.
    #[serde(untagged)]
    Assembly(AssemblyEvent),
}
