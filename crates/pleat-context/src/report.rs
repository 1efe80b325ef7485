//! What pleat did to a request.

use pleat_core::history::overlay::Fold;
use pleat_core::plan::guards::SkipReason;
use pleat_core::plan::ladder::{FoldReason, Rung, Strategy};
use pleat_core::summary::SummaryFailure;
use pleat_core::{Dialect, Handle, Tokens};
use serde::{Deserialize, Serialize};

/// What pleat did to a request. Sizes are estimates of the provider's count, on the high side.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The conversation's id; none for a request that was passed through unrecorded.
    pub conversation: Option<String>,
    /// The request's dialect.
    pub dialect: Dialect,
    /// The model that it names.
    pub model: String,
    /// The window in force.
    pub window: Tokens,
    /// Where that window came from.
    pub window_source: WindowSource,
    /// The size above which a fold is due.
    pub trigger: Tokens,
    /// The size of the request with its whole history.
    pub tokens_before: Tokens,
    /// The size of what is sent.
    pub tokens_after: Tokens,
    /// The items of the whole history, leading ones included.
    pub items_before: usize,
    /// The items that are sent.
    pub items_after: usize,
    /// Whether the body differs from the one that came in.
    pub changed: bool,
    /// Whether decisions made for earlier requests were applied.
    pub replayed: bool,
    /// The rungs that ran for this request.
    pub rungs: Vec<Rung>,
    /// The fold or prune made for this request.
    pub fold: Option<FoldReport>,
    /// Why none was made.
    pub skip: Option<SkipReason>,
    /// The handle of what is out of view: the latest folded or pruned span, or else the latest capped item.
    pub handle: Option<Handle>,
    /// The request's output limit, if it had to be lowered to leave room for the prompt.
    pub lowered_output_limit: Option<Tokens>,
    /// What is wrong with how pleat is set up. An Engine gives each warning once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// Where a window came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WindowSource {
    /// A setting.
    Configured,
    /// The server stated it.
    Server,
    /// The model table.
    Table,
    /// An overflow error.
    Learned,
    /// Nowhere: the model is unknown, and 128,000 is assumed. This deserves a warning.
    Assumed,
}

/// One fold or prune.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FoldReport {
    /// Why it was made.
    pub reason: FoldReason,
    /// What made the view small enough.
    pub strategy: Strategy,
    /// The handle of the span that it hid; none if originals are not kept.
    pub handle: Option<Handle>,
    /// The items in view before it.
    pub items_before: usize,
    /// The items in view after it.
    pub items_after: usize,
    /// The size of the view before it.
    pub tokens_before: Tokens,
    /// The size of the view after it.
    pub tokens_after: Tokens,
    /// How many results and images became stubs.
    pub results_pruned: usize,
    /// How long it took, with any wait for its narrative.
    pub duration_ms: u64,
    /// Why it has no new narrative, if one was asked for.
    pub summary_failure: Option<SummaryFailure>,
    /// How far its checkpoint's narrative reaches, if it has one.
    #[serde(default)]
    pub narrative: Option<NarrativeReach>,
}

/// How much of what a checkpoint stands for its narrative covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NarrativeReach {
    /// How many of the folded items it covers, from the first on.
    pub covered: usize,
    /// How many items are folded, by this fold and earlier ones.
    pub folded: usize,
}

impl NarrativeReach {
    pub(crate) fn of(fold: &Fold) -> Option<Self> {
        Some(Self { covered: fold.narrative.as_ref()?.covers.min(fold.cut), folded: fold.cut })
    }
}
