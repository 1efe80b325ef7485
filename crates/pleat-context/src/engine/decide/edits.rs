//! Brings the decisions up to date with what the client changed in its history. No summary is bought for an edit.

use pleat_core::history::continuity::Change;
use pleat_core::history::overlay::Narrative;
use pleat_core::plan::ladder;

use super::{Context, State};

/// What came of the client's edits.
#[derive(Default)]
pub(super) struct Followed {
    /// The first change that the provider will see, and so the one that breaks its cache.
    pub(super) cause: Option<Change>,
    pub(super) rebuild: Option<Rebuild>,
}

/// A checkpoint that was taken out of force, and must be written again from the history as it is now.
pub(super) struct Rebuild {
    pub(super) cut: usize,
    /// Its narrative, unless that may repeat text that the client took away.
    pub(super) narrative: Option<Narrative>,
}

pub(super) fn follow(context: &Context<'_>, mut state: State) -> (State, Followed) {
    let Some(revisions) = context.client().and_then(|client| client.revisions.as_deref()) else {
        return (state, Followed::default());
    };
    let State { branch, in_force } = &mut state;
    let injection = |position| in_force.injected.get(&position)?.text.as_deref();
    let in_the_tail = ladder::follow_edits(&context.scene, &mut in_force.overlay, revisions, injection);

    let taken_away = revisions.iter().find(|revision| revision.change.outdates_the_narrative());
    if taken_away.is_some() {
        // A narrative that is being written, and the views before the last fold, may have the old text.
        (branch.narrative, branch.late_narrative, branch.owed_narrative) = (None, None, None);
        in_force.undo.iter_mut().for_each(|undo| undo.before = None);
    }
    let narrative = in_force.overlay.fold.as_ref().and_then(|fold| fold.narrative.as_ref());
    let narrated = taken_away.filter(|revision| narrative.is_some_and(|it| revision.position < it.covers));
    let mut folded =
        revisions.iter().take_while(|revision| revision.position < in_force.overlay.first_apart());
    let Some(outdating) = folded.find(|revision| revision.change.outdates_the_ledger()).or(narrated) else {
        return (state, Followed { cause: in_the_tail, rebuild: None });
    };

    let rebuild =
        Rebuild { cut: in_force.overlay.cut(), narrative: narrative.filter(|_| narrated.is_none()).cloned() };
    (in_force.overlay.fold, in_force.ledger) = (None, None);
    (state, Followed { cause: Some(outdating.change), rebuild: Some(rebuild) })
}
