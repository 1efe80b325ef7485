//! Carries out the ladder's plan: nothing, a trim, or a fold.

use std::{panic, thread};

use pleat_core::history::overlay::Overlay;
use pleat_core::plan::cut::Cut;
use pleat_core::plan::guards::SkipReason;
use pleat_core::plan::ladder::{self, Circumstances, Demand, FoldReason, PlannedFold, Rung, Shrunk, Step};
use pleat_core::plan::policy::Account;
use pleat_core::summary::SummaryFailure;
use pleat_core::{Digest, Handle, history::view};
use pleat_store::Document;

use super::branch::PendingOrders;
use super::edits::Rebuild;
use super::last_resort::LastResort;
use super::story::{self, PreviousFold, Readiness, Story};
use super::take_back::TakenBack;
use super::{Context, State, admit, inheritance, record};
use crate::engine::narrator::{EarlierAttempts, NarrativeJob};
use crate::engine::resent::Purpose;
use crate::log::Kind;
use crate::log::records::{Answer, SaferView, Undo};
use crate::{Error, EventKind, FoldReport, NarrativeReach};

/// A ledger is read through at most this many earlier ones, and only at a fold.
const LEDGERS_IN_A_ROW: usize = 8;

/// What calls for a fold whatever the request's size.
#[derive(Clone, Copy)]
pub(super) struct Demands<'a> {
    pub(super) orders: &'a PendingOrders,
    pub(super) taken_back: &'a TakenBack,
    pub(super) rebuild: Option<&'a Rebuild>,
}

/// What came of climbing the ladder.
#[derive(Default)]
pub(super) struct Shrinking {
    /// The fold or prune that was made.
    pub(super) fold: Option<FoldReport>,
    pub(super) rungs: Vec<Rung>,
    pub(super) ledger: Option<NewLedger>,
    /// Why none was made.
    pub(super) skip: Option<SkipReason>,
    /// A narrative to begin once the send is stored.
    pub(super) job: Option<NarrativeJob>,
    pub(super) events: Vec<EventKind>,
}

/// The ledger of a fold made for this request.
pub(super) struct NewLedger {
    pub(super) id: Digest,
    pub(super) document: Document,
}

impl Shrinking {
    fn skipped(reason: SkipReason, job: Option<NarrativeJob>) -> Self {
        Self { skip: Some(reason), job, ..Self::default() }
    }
}

pub(super) fn shrink(
    context: &Context<'_>,
    mut state: State,
    demands: Demands<'_>,
    earlier: &mut EarlierAttempts,
) -> Result<(State, Shrinking), Error> {
    if demands.taken_back.last_resort == Some(LastResort::Tries(SaferView::AsItCame)) {
        return Ok((state, Shrinking::skipped(SkipReason::LastResort, None)));
    }
    let demand = demands.strongest(context);
    let plan = |demand| {
        ladder::plan(&context.scene, &state.in_force.overlay, &circumstances(context, &state, demand))
    };
    let mut step = match context.input.options.purpose() {
        Some(Purpose::Record) => Step::Leave { reason: SkipReason::UnderTrigger, fold_is_near: false },
        _ => plan(demand)?,
    };
    if demands.taken_back.repinned && !(matches!(step, Step::Fold(..)) && step.is_needed()) {
        step = plan(Some(Demand::Rewrite { cut: state.in_force.overlay.cut() }))?;
    }
    let (mut state, shrinking) = match step {
        step if context.input.options.for_compaction && !step.is_needed() => {
            (state, Shrinking::skipped(SkipReason::ServerCompaction, None))
        }
        Step::Leave { reason, fold_is_near } => {
            if reason == SkipReason::NothingToFold && demand.is_none() {
                state.branch.guards.found_nothing(context.now);
            }
            let job = story::due_narrative(context, &mut state, fold_is_near)?;
            (state, Shrinking::skipped(reason, job))
        }
        Step::Trim(reason, trimmed) => {
            announce(context, &state, reason, earlier);
            adopt(context, state, reason, trimmed, None)
        }
        Step::Fold(reason, cut) => fold(context, state, (reason, cut), demands, earlier)?,
    };
    if let Some(account) = context.account.filter(|_| !context.repeats_base()) {
        let scene = context.rewritten_if(shrinking.fold.is_some()).scene;
        state.branch.rent += account.rent(&scene.budget, scene.size(&state.in_force.overlay).tokens);
    }
    Ok((state, shrinking))
}

impl Demands<'_> {
    fn strongest(&self, context: &Context<'_>) -> Option<Demand> {
        let restart = (self.taken_back.ends_the_turn || self.is_last_resort())
            .then_some(Demand::Rewrite { cut: context.scene.chain.len() });
        let overflowed =
            context.profile.settings.auto && matches!(context.answer(), Some(Answer::Overflow { .. }));
        let rebuild = self.rebuild.filter(|_| !self.taken_back.unfolded);
        restart
            .or(self.orders.demand)
            .or(overflowed.then_some(Demand::Overflow))
            .or(rebuild.map(|rebuild| Demand::Rewrite { cut: rebuild.cut }))
    }

    fn is_last_resort(&self) -> bool {
        self.taken_back.last_resort == Some(LastResort::Tries(SaferView::NoTail))
    }

    /// Whether all that is asked for is the checkpoint again, after the client edited what it stands for.
    fn only_rebuild(&self, reason: FoldReason) -> bool {
        self.rebuild.is_some() && self.orders.demand.is_none() && reason == FoldReason::Ordered
    }
}

fn circumstances(context: &Context<'_>, state: &State, demand: Option<Demand>) -> Circumstances {
    let resumed_at = context.resumed(&state.in_force).map(|resumed| resumed.record.view_len);
    // Two requests for one history must get one view, so the second gains no reason to fold.
    let unhurried = |account| Account { rent_paid: 0.0, cache_is_cold: false, ..account };
    Circumstances {
        now: context.now,
        guards: state.branch.guards,
        account: context
            .account
            .map(|account| if context.repeats_base() { unhurried(account) } else { account }),
        demand,
        server_compacts: context.server_compacts(),
        folded_at: state.in_force.overlay.fold.as_ref().map(|fold| fold.made_at).or(resumed_at),
    }
}

fn fold(
    context: &Context<'_>,
    mut state: State,
    (reason, cut): (FoldReason, Cut),
    demands: Demands<'_>,
    earlier: &mut EarlierAttempts,
) -> Result<(State, Shrinking), Error> {
    let (scene, focus) = (&context.scene, demands.orders.focus.as_deref());
    let readiness = story::readiness(context, &mut state, reason, focus)?;
    if let Readiness::Wait(skip, job) = readiness {
        return Ok((state, Shrinking::skipped(skip, job)));
    }
    let is_rebuild = demands.only_rebuild(reason);
    let told_reason = match reason {
        _ if demands.is_last_resort() => FoldReason::LastResort,
        _ if is_rebuild => FoldReason::ClientEdit,
        reason => reason,
    };
    announce(context, &state, told_reason, earlier);

    let (mut overlay, mut events) = (state.in_force.overlay.clone(), Vec::new());
    if context.decided_base().is_some() && !is_rebuild {
        overlay.instructions = admit::standing_context(context, &mut state, &mut events);
    }
    let mut previous = PreviousFold::of(context, &state, demands.rebuild)?;
    let (inherited, stored_ledger) = inheritance::for_fold(context, &state, (&overlay, cut), &mut previous)?;
    let planned = PlannedFold::new(scene, &overlay, inherited, cut)?;

    // A checkpoint that is only written again has nothing new to tell, and one on trial may be withdrawn.
    let is_rewrite = is_rebuild
        || demands.is_last_resort()
        || matches!(demands.orders.demand, Some(Demand::Rewrite { .. }));
    let story = match readiness {
        _ if is_rewrite || planned.cut() <= overlay.cut() => Story::unchanged(previous, None),
        Readiness::OverBudget => Story::unchanged(previous, Some(SummaryFailure::OverBudget)),
        _ => story::obtain(context, &mut state, reason, previous.extended(planned.cut(), focus), earlier)?,
    };
    let could_stay = reason != FoldReason::Overflow && scene.budget.fits(scene.size(&state.in_force.overlay));
    if could_stay && !is_rebuild && story.is_reason_to_keep_the_history(context) {
        return Ok((state, Shrinking { events, ..Shrinking::skipped(SkipReason::SummaryFailed, None) }));
    }

    let sections = context.input.engine.sections(&context.input.conversation.id);
    let previous = stored_ledger.as_ref().filter(|_| record::stays_with_its_base(context));
    let (ledger, reference) = (planned.ledger(), previous.map(|it| it.reference(LEDGERS_IN_A_ROW)));
    let ((id, document), shrunk) = side_by_side(
        || Kind::Ledger.addressed(&*ledger, reference),
        || planned.finish(story.narrative, &sections),
    );
    let weight = |overlay: &Overlay| scene.budget.weight(scene.rewritten().size(overlay));
    let (before, after) = (weight(&state.in_force.overlay), weight(&shrunk.overlay));
    let skip = if after >= before && could_stay && reason != FoldReason::Ordered {
        state.branch.guards.folded(before, after, context.now);
        SkipReason::Ineffective
    } else if shrunk.rungs().is_empty() {
        // A rewrite with no checkpoint to write still has its repairs.
        if reason == FoldReason::Ordered {
            state.in_force.overlay = shrunk.overlay;
        }
        SkipReason::NothingToFold
    } else {
        let ledger = shrunk.folded.then_some(NewLedger { id, document });
        let (state, shrinking) = adopt(context, state, told_reason, shrunk, story.failure);
        return Ok((state, Shrinking { ledger, events, job: story.late, ..shrinking }));
    };
    Ok((state, Shrinking { events, ..Shrinking::skipped(skip, None) }))
}

/// Runs `first` on a thread of its own, if one can be had, while `second` runs on this one.
fn side_by_side<A: Send, B>(first: impl Fn() -> A + Sync, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let spawned = thread::Builder::new().spawn_scoped(scope, &first);
        let second = second();
        let joined = spawned.map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        (joined.unwrap_or_else(|_| first()), second)
    })
}

fn announce(context: &Context<'_>, state: &State, reason: FoldReason, earlier: &mut EarlierAttempts) {
    let input = context.input;
    if !input.options.dry_run && !std::mem::replace(&mut earlier.announced, true) {
        let tokens = context.scene.size(&state.in_force.overlay).tokens;
        input.engine.emit(&input.conversation.id, EventKind::FoldStarted { reason, tokens });
    }
}

/// Puts `shrunk` in force.
fn adopt(
    context: &Context<'_>,
    State { mut branch, mut in_force }: State,
    reason: FoldReason,
    shrunk: Shrunk,
    summary_failure: Option<SummaryFailure>,
) -> (State, Shrinking) {
    let (scene, chain, leading) = (context.scene, context.scene.chain, context.input.head.items.len());
    let (before, after) = (scene.size(&in_force.overlay), scene.rewritten().size(&shrunk.overlay));
    let hidden = if shrunk.folded { shrunk.overlay.cut() } else { chain.len() };
    let span = chain.links()[..hidden]
        .last()
        .map(Handle::of_span)
        .filter(|_| context.input.engine.config().keep_originals());
    let report = FoldReport {
        reason,
        strategy: shrunk.strategy(),
        handle: span.clone(),
        items_before: leading + view::slots(chain, &in_force.overlay).len(),
        items_after: leading + view::slots(chain, &shrunk.overlay).len(),
        tokens_before: before.tokens,
        tokens_after: after.tokens,
        results_pruned: shrunk.pruned,
        duration_ms: u64::try_from(context.started.elapsed().as_millis()).unwrap_or(u64::MAX),
        summary_failure,
        narrative: shrunk.overlay.fold.as_deref().filter(|_| shrunk.folded).and_then(NarrativeReach::of),
    };

    // Writing a checkpoint again folds nothing more, and the view before it must not come back.
    let is_rebuild = reason == FoldReason::ClientEdit;
    if !is_rebuild {
        branch.guards.folded(scene.budget.weight(before), scene.budget.weight(after), context.now);
        branch.rent = 0.0;
    }
    in_force.undo = Some(Undo { span, made_at: chain.len(), before: in_force.id.filter(|_| !is_rebuild) });
    in_force
        .injected
        .retain(|position, injected| *position >= shrunk.overlay.cut() || injected.outlasts_its_item());
    let rungs = shrunk.rungs();
    in_force.overlay = shrunk.overlay;
    (State { branch, in_force }, Shrinking { fold: Some(report), rungs, ..Shrinking::default() })
}
