//! One conversation in detail: its folds, its branches, and what the model sees.

use std::collections::HashSet;

use pleat_core::history::chain::Chain;
use pleat_core::history::overlay::{EditKind, Overlay};
use pleat_core::{Handle, Timestamp};
use serde::Serialize;

use super::stored::{BranchHistory, Sent, Stored};
use super::{Archive, ConversationSummary, Shown, View, ViewItem};
use crate::{Error, FoldReport};

/// A conversation in detail.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Overview {
    /// The conversation at a glance.
    pub conversation: ConversationSummary,
    /// Its folds and prunes, oldest first.
    pub folds: Vec<RecordedFold>,
    /// The ends of its other branches, oldest first.
    pub branches: Vec<BranchTip>,
    /// The pinned items of its main line.
    pub pins: Vec<Handle>,
    /// What the model sees of its main line.
    pub view: View,
}

/// A fold or a prune, and its place in the log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RecordedFold {
    /// The sequence number of the call that it was made for.
    pub sequence: u64,
    /// When it was made.
    pub at: Timestamp,
    /// Whether it was made on the main line, and not on another branch.
    pub on_main_line: bool,
    /// What it did.
    #[serde(flatten)]
    pub report: FoldReport,
}

/// The end of a branch that a rewind, an edit or a side request left behind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BranchTip {
    /// Its newest item, which [`Archive::export_to`] takes.
    pub handle: Handle,
    /// Its length.
    pub items: usize,
    /// When it was last sent.
    pub at: Timestamp,
}

/// Both sides of one fold or prune.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FoldDetail {
    /// What it did.
    pub report: FoldReport,
    /// What the model saw after it.
    pub view: View,
    /// The originals that it took out of view, in whole or in part.
    pub folded: Vec<ViewItem>,
}

impl Archive {
    /// A conversation's folds, branches and pins, and what the model sees of it.
    pub fn show(&self, conversation: &str) -> Result<Overview, Error> {
        let stored = self.open(conversation)?;
        let sends = stored.sends()?;
        let (history, latest) = stored.main_line(&sends)?;
        let main_line: HashSet<_> =
            latest.iter().flat_map(|latest| latest.line(&sends)).map(|send| send.sequence).collect();
        let recorded = |send: &Sent| {
            let (sequence, on_main_line) = (send.sequence, main_line.contains(&send.sequence));
            Some(RecordedFold { sequence, at: send.at, on_main_line, report: send.fold()?.clone() })
        };
        Ok(Overview {
            conversation: self.summary(&stored, &sends)?,
            folds: sends.iter().filter_map(recorded).collect(),
            branches: if stored.state.owned.is_none() { other_tips(&history, &sends) } else { Vec::new() },
            pins: pins(&stored, history.chain(), latest),
            view: View::of(&stored.head(latest)?, history.chain(), &stored.in_force(latest)?.overlay),
        })
    }

    /// What the model saw after the fold of the call numbered `sequence`, and what that fold took away.
    #[doc(hidden)]
    pub fn fold_detail(&self, conversation: &str, sequence: u64) -> Result<FoldDetail, Error> {
        let stored = self.open(conversation)?;
        let sends = stored.sends()?;
        let (send, report) = (sends.iter().find(|send| send.sequence == sequence))
            .and_then(|send| Some((send, send.fold()?.clone())))
            .ok_or_else(|| {
                Error::Invalid(format!("conversation {conversation:?} has no fold at call {sequence}"))
            })?;
        let history = stored.history(send.state.tip.as_ref(), &sends)?;
        let (before, after) = (stored.in_force(send.base(&sends))?, stored.in_force(Some(send))?);
        let chain = history.chain();
        let hidden =
            (before.overlay.cut()..chain.len()).filter(|at| hides(&before.overlay, &after.overlay, *at));
        let folded = hidden.map(|at| ViewItem::of(chain.display(at), Some(chain.handle(at)), Shown::Whole));
        let view = View::of(&stored.head(Some(send))?, chain, &after.overlay);
        Ok(FoldDetail { report, view, folded: folded.collect() })
    }
}

fn hides(before: &Overlay, after: &Overlay, position: usize) -> bool {
    let is_shortened = after.kind_at(position) >= Some(EditKind::Cap);
    position < after.cut() || (is_shortened && after.kind_at(position) != before.kind_at(position))
}

/// Only a client leaves branches behind: what is taken from a history that pleat keeps is erased.
fn other_tips(main_line: &BranchHistory, sends: &[Sent]) -> Vec<BranchTip> {
    let extended: HashSet<_> = sends.iter().filter_map(|send| send.state.base).collect();
    let ends = sends.iter().filter(|send| !extended.contains(&send.sequence) && !main_line.includes(send));
    let tips = ends.filter_map(|send| {
        Some(BranchTip { handle: send.state.tip.clone()?, items: send.state.len, at: send.at })
    });
    let mut seen = HashSet::new();
    tips.filter(|tip| seen.insert(tip.handle.clone())).collect()
}

/// Those in force, and those ordered for the next request.
fn pins(stored: &Stored<'_>, chain: Chain<'_>, latest: Option<&Sent>) -> Vec<Handle> {
    let positions = stored.state.pinned(chain, latest.map(|send| &send.state.branch));
    positions.into_iter().map(|position| chain.handle(position)).collect()
}
