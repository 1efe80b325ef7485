//! The last resort, for a rule of the provider's that pleat does not know.
//!
//! When a view is refused as invalid, the next attempt puts a safer one on trial: the history as it came if that fits,
//! and otherwise a checkpoint with no tail. If the provider takes it, it stays. If not, the fault is likely the
//! client's, and the decisions from before the trial come back. Should the next call be refused too, it tries the other view.

use pleat_core::plan::ladder;

use super::{Context, HistoryOwner, State};
use crate::Error;
use crate::log::records::{Answer, Decision, SaferView, Trial};
use crate::log::{InForce, Kind};

/// What the last resort does to a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LastResort {
    /// It gets a safer view.
    Tries(SaferView),
    /// The safer view was refused too, and has been withdrawn.
    Withdrawn,
}

/// Withdraws a safer view that was refused. This comes before every other step, so that they work on what is restored.
pub(super) fn withdraw(
    context: &Context<'_>,
    mut state: State,
) -> Result<(State, Option<LastResort>), Error> {
    let Some(trial) = state.branch.trial.take_if(|_| context.answer() == Some(Answer::Invalid)) else {
        return Ok((state, None));
    };
    let (store, holder) = (context.input.engine.store(), context.holder());
    // A conversation that began as a copy, or was rewritten, no longer has its earlier decisions.
    if let Some(id) = trial.decision
        && Kind::Decision.find::<Decision>(store, holder, &id)?.is_some()
    {
        state.in_force = InForce { id: state.in_force.id, ..InForce::load(store, holder, Some(id))? };
        (state.branch.guards, state.branch.rent) = (trial.guards, trial.rent);
    }
    state.branch.withdrawn = Some(trial.view);
    Ok((state, Some(LastResort::Withdrawn)))
}

/// Puts a safer view on trial, if the provider refused the last one as invalid.
pub(super) fn try_safer_view(context: &Context<'_>, mut state: State) -> (State, Option<LastResort>) {
    if context.answer() != Some(Answer::Invalid) || state.in_force.overlay.is_empty() {
        return (state, None);
    }
    let State { branch, in_force } = &mut state;
    // After an edit, the decisions of the base may stand in for text that is gone.
    let is_edited =
        context.client().and_then(|client| client.revisions.as_ref()).is_some_and(|it| !it.is_empty());
    // Replies that were made for a view may not suit the whole history, as when they cite its documents by number.
    let whole = ladder::as_it_came(&context.scene).filter(|_| branch.withdrawn != Some(SaferView::AsItCame));
    let view = if whole.is_some() { SaferView::AsItCame } else { SaferView::NoTail };
    let decision = in_force.id.filter(|_| !is_edited);
    branch.trial = Some(Trial { view, decision, guards: branch.guards, rent: branch.rent });

    if let Some(mut overlay) = whole {
        if matches!(context.input.owner, HistoryOwner::Pleat { .. }) {
            overlay.instructions = in_force.overlay.instructions.take();
        }
        *in_force = InForce { id: in_force.id, overlay, ..InForce::default() };
        // The next fold would most likely be refused alike.
        branch.guards.unfolded();
    }
    (state, Some(LastResort::Tries(view)))
}
