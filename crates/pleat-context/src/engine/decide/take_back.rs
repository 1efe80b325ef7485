//! Takes back what the user or the provider objected to: a fold, the shortening of an item, or thinking.

use pleat_core::history::overlay::{EditKind, Overlay};
use pleat_core::plan::ladder;

use super::branch::PendingOrders;
use super::last_resort::LastResort;
use super::{Context, State};
use crate::Error;
use crate::log::records::{Answer, Decision, Rewrote, Undo};
use crate::log::{InForce, Kind};

/// What was taken back.
#[derive(Default)]
pub(super) struct TakenBack {
    /// Why the view no longer extends the last one, if it does not.
    pub(super) rewrote: Option<Rewrote>,
    pub(super) unfolded: bool,
    /// Whether the view has lost the thinking without which its provider refuses the current turn.
    pub(super) ends_the_turn: bool,
    /// Whether an item was pinned that is not whole in the view.
    pub(super) repinned: bool,
    pub(super) last_resort: Option<LastResort>,
}

pub(super) fn take_back(
    context: &Context<'_>,
    mut state: State,
    orders: &PendingOrders,
    last_resort: Option<LastResort>,
) -> Result<(State, TakenBack), Error> {
    let undo = state.in_force.undo.clone().filter(|_| orders.unfold);
    if let Some(undo) = &undo {
        state.in_force = unfolded(context, state.in_force, undo)?;
        state.branch.guards.unfolded();
    }
    let overlay = &mut state.in_force.overlay;
    let lost_thinking = context.answer() == Some(Answer::StaleThinking)
        && ladder::remove_thinking(context.scene.chain, overlay);
    let repinned = restore_pinned(overlay, &orders.new_pins);

    let rewrote = match (lost_thinking, undo.is_some() || repinned || last_resort.is_some()) {
        (true, _) => Some(Rewrote::Thinking),
        (false, unfolded) => unfolded.then_some(Rewrote::Unfold),
    };
    let ends_the_turn = lost_thinking && context.scene.needs_its_thinking();
    Ok((state, TakenBack { rewrote, unfolded: undo.is_some(), ends_the_turn, repinned, last_resort }))
}

/// The decisions from before the latest fold or prune, with the caps, repairs and injections that came since.
fn unfolded(context: &Context<'_>, later: InForce, undo: &Undo) -> Result<InForce, Error> {
    let (store, holder) = (context.input.engine.store(), context.holder());
    // A conversation that began as a copy has none of the earlier decisions, and so unfolds whole.
    let is_held = |id| Ok::<_, Error>(Kind::Decision.find::<Decision>(store, holder, &id)?.map(|_| id));
    let mut earlier = InForce::load(store, holder, undo.before.map(is_held).transpose()?.flatten())?;
    // The client may have dropped an item since, and then nothing stands in for it.
    earlier.overlay.edits.retain(|position, _| !context.scene.chain.sent(*position).is_empty());
    for (position, edit) in later.overlay.edits.into_iter().filter(|(_, edit)| edit.kind != EditKind::Prune) {
        earlier.overlay.edits.entry(position).or_insert(edit);
    }
    earlier.injected.extend(later.injected);
    earlier.overlay.instructions = earlier.overlay.instructions.or(later.overlay.instructions);
    let from = earlier.overlay.first_apart();
    ladder::readmit(&context.scene, &mut earlier.overlay, from);
    Ok(InForce { id: later.id, ..earlier })
}

/// Takes the caps and stubs off newly pinned items, and says whether the view must be written again.
fn restore_pinned(overlay: &mut Overlay, positions: &[usize]) -> bool {
    let mut is_hidden = |position: &usize| {
        let is_shortened = overlay.kind_at(*position).is_some_and(|kind| kind >= EditKind::Cap);
        (is_shortened && overlay.edits.remove(position).is_some()) || *position < overlay.cut()
    };
    positions.iter().filter(|position| is_hidden(position)).count() > 0
}
