//! Gets a fold its narrative: ahead of time where it can, and only within the budget for narratives.

use pleat_core::checkpoint::Ledger;
use pleat_core::history::overlay::Narrative;
use pleat_core::plan::guards::SkipReason;
use pleat_core::plan::ladder::{FirstItem, FoldReason};
use pleat_core::plan::settings::OnSummaryFailure;
use pleat_core::summary::{SummaryFailure, budget};
use pleat_core::{Digest, Usage};

use super::edits::Rebuild;
use super::{Context, State, inheritance};
use crate::Error;
use crate::engine::narrator::{EarlierAttempts, NarrativeJob, NarrativeScope, Progress, Writer};
use crate::log::InForce;

/// The narrative for a fold, and why it is not a new one.
pub(super) struct Story {
    pub(super) narrative: Option<Narrative>,
    pub(super) failure: Option<SummaryFailure>,
    /// The narrative that the fold does not wait for, to begin once the send is stored.
    pub(super) late: Option<NarrativeJob>,
}

/// What the last fold left, whether it was made on this chain or came back as its first item.
pub(super) struct PreviousFold {
    pub(super) ledger: Option<Digest>,
    /// The ledger that came with a brief, until a fold has one of its own.
    pub(super) handed_ledger: Option<Ledger>,
    pub(super) first_item: FirstItem,
    narrative: Option<Narrative>,
}

/// Whether a fold should be made now, as far as its narrative goes.
pub(super) enum Readiness {
    Ready,
    /// Now, and on the ledger alone.
    OverBudget,
    /// Later. There may be a narrative to begin meanwhile.
    Wait(SkipReason, Option<NarrativeJob>),
}

impl Story {
    pub(super) fn unchanged(previous: PreviousFold, failure: Option<SummaryFailure>) -> Self {
        Self { narrative: previous.narrative, failure, late: None }
    }

    pub(super) fn is_reason_to_keep_the_history(&self, context: &Context<'_>) -> bool {
        keeps_without_summary(context)
            && self.failure.as_ref().is_some_and(|failure| *failure != SummaryFailure::OverBudget)
    }
}

impl PreviousFold {
    pub(super) fn of(
        context: &Context<'_>,
        State { in_force, branch }: &State,
        rebuild: Option<&Rebuild>,
    ) -> Result<Self, Error> {
        let narrative_of = |in_force: &InForce| in_force.overlay.fold.as_ref()?.narrative.clone();
        let own = rebuild.map_or_else(|| narrative_of(in_force), |rebuild| rebuild.narrative.clone());
        let late = branch
            .late_narrative
            .map(|id| context.input.engine.written_narrative(context.input.conversation, &id));
        let own = late.transpose()?.flatten().into_iter().chain(own).max_by_key(|narrative| narrative.covers);
        let Some(resumed) = context.resumed(in_force) else {
            let (engine, briefed) =
                (context.input.engine, branch.briefed.as_ref().filter(|_| in_force.ledger.is_none()));
            let handed =
                briefed.map(|briefed| briefed.load(engine.store(), engine.namespace())).transpose()?;
            let (handed_ledger, narrative) = handed.map(|handed| (handed.ledger, handed.narrative)).unzip();
            let narrative = own.or(narrative.flatten());
            return Ok(Self {
                ledger: in_force.ledger,
                handed_ledger,
                first_item: FirstItem::Plain,
                narrative,
            });
        };
        let parent = InForce::load(
            context.input.engine.store(),
            &resumed.conversation,
            Some(resumed.record.decision),
        )?;
        Ok(Self {
            ledger: parent.ledger,
            handed_ledger: None,
            first_item: FirstItem::Checkpoint { joined: resumed.record.joined.clone() },
            // The parent's covers the parent's items, and none of this chain's.
            narrative: own.or_else(|| Some(Narrative { covers: 0, ..narrative_of(&parent)? })),
        })
    }

    /// What the next narrative is to cover.
    pub(super) fn extended(&self, up_to: usize, focus: Option<&str>) -> NarrativeScope {
        NarrativeScope {
            previous: self.narrative.clone(),
            first_item: self.first_item.clone(),
            up_to,
            focus: focus.map(str::to_owned),
            catches_up: false,
        }
    }
}

/// An optional fold can wait for its narrative without making the agent wait.
pub(super) fn readiness(
    context: &Context<'_>,
    state: &mut State,
    reason: FoldReason,
    focus: Option<&str>,
) -> Result<Readiness, Error> {
    let (input, keeps) = (context.input, keeps_without_summary(context));
    if !reason.is_optional() || input.engine.writer(input.options).is_none() {
        return Ok(Readiness::Ready);
    }
    let twin_went_unfolded = context.repeats_base()
        && input.base.is_some_and(|base| base.state.skip == Some(SkipReason::NarrativePending));
    let progress = state
        .branch
        .narrative
        .map_or(Ok(Progress::Absent), |id| input.engine.progress(input.conversation, &id))?;
    Ok(match progress {
        _ if twin_went_unfolded => Readiness::Wait(SkipReason::NarrativePending, None),
        // By the next call the cache will be warm again, and the chance gone.
        _ if reason == FoldReason::ColdCache && !keeps => Readiness::Ready,
        Progress::Pending => Readiness::Wait(SkipReason::NarrativePending, None),
        Progress::Done => Readiness::Ready,
        Progress::Absent if keeps && !state.branch.guards.may_summarize(context.now) => {
            Readiness::Wait(SkipReason::SummaryFailed, None)
        }
        Progress::Absent => begin_ahead(context, state, focus)?,
    })
}

/// The narrative to begin with a request that is not folded: that of a fold that is near, or else one that the last
/// fold went without.
pub(super) fn due_narrative(
    context: &Context<'_>,
    state: &mut State,
    fold_is_near: bool,
) -> Result<Option<NarrativeJob>, Error> {
    if fold_is_near && state.branch.narrative.is_none() {
        let readiness = begin_ahead(context, state, None)?;
        return Ok(if let Readiness::Wait(_, job) = readiness { job } else { None });
    }
    let Some(id) = state.branch.owed_narrative.take_if(|_| !context.repeats_base()) else { return Ok(None) };
    let scope = PreviousFold::of(context, state, None)?.extended(state.in_force.overlay.cut(), None);
    let job = job_for(context, state, NarrativeScope { catches_up: true, ..scope });
    let Some(job) = job.map(|job| job.with_id(id)) else { return Ok(None) };
    if !pay_for(context, state, &job)? {
        let conversation = &context.input.conversation.id;
        tracing::warn!(conversation, "the last fold gets no narrative: {}", SummaryFailure::OverBudget);
        return Ok(None);
    }
    state.branch.late_narrative = Some(id);
    Ok(Some(job))
}

/// Has a narrative begun in the background, if narratives are written so.
fn begin_ahead(context: &Context<'_>, state: &mut State, focus: Option<&str>) -> Result<Readiness, Error> {
    if !context.input.engine.summarizes_in_background() || !state.branch.guards.may_summarize(context.now) {
        return Ok(Readiness::Ready);
    }
    let previous = PreviousFold::of(context, state, None)?;
    let scope = previous.extended(context.scene.chain.len(), focus);
    (state.branch.narrative, state.branch.owed_narrative) = (None, None);
    let Some(job) = job_for(context, state, scope) else { return Ok(Readiness::Ready) };
    if !pay_for(context, state, &job)? {
        return Ok(Readiness::OverBudget);
    }
    state.branch.narrative = Some(job.id());
    inheritance::read_ahead(context, state, previous);
    Ok(Readiness::Wait(SkipReason::NarrativePending, Some(job)))
}

/// The narrative that was begun for this fold, or else a new one if the request can wait for it.
pub(super) fn obtain(
    context: &Context<'_>,
    state: &mut State,
    reason: FoldReason,
    scope: NarrativeScope,
    earlier: &mut EarlierAttempts,
) -> Result<Story, Error> {
    let (previous, is_ordered) = (scope.previous.clone(), reason == FoldReason::Ordered);
    // A narrative that was begun before the user gave a focus does not have it.
    let begun = state.branch.narrative.take().filter(|_| scope.focus.is_none());
    let may_wait = !(reason.is_optional() && context.input.engine.summarizes_in_background());
    let unchanged = |failure| Story { narrative: previous.clone(), failure, late: None };
    let Some(job) = job_for(context, state, NarrativeScope { catches_up: !may_wait, ..scope }) else {
        return Ok(unchanged(None));
    };

    let may_summarize = is_ordered || state.branch.guards.may_summarize(context.now);
    let is_paid_for = is_ordered || begun.is_some() || earlier.has_a_narrative();
    let comes_late = may_summarize && !may_wait && !is_paid_for;
    // By the next request the folded view is cached, and the agent's model can read it for a tenth of the price.
    let is_agent = matches!(context.input.engine.writer(context.input.options), Some(Writer::Agent(_)));
    state.branch.owed_narrative = (comes_late && is_agent).then(|| job.id());
    if state.branch.owed_narrative.is_some() {
        return Ok(unchanged(None));
    } else if may_summarize && !is_paid_for && !pay_for(context, state, &job)? {
        return Ok(unchanged(Some(SummaryFailure::OverBudget)));
    }
    let id = begun.unwrap_or(job.id());
    if comes_late {
        state.branch.late_narrative = Some(id);
        return Ok(Story { late: Some(job), ..unchanged(None) });
    }
    let narration = job.obtain(begun, may_wait && may_summarize, earlier)?;
    Ok(match narration.map(|narration| (narration.outcome, narration.covers)) {
        None => {
            state.branch.late_narrative = begun.or(state.branch.late_narrative);
            unchanged(None)
        }
        Some((Ok(text), covers)) => {
            state.branch.guards.summary_succeeded();
            state.branch.late_narrative = None;
            Story { narrative: Some(Narrative { text, covers }), failure: None, late: None }
        }
        Some((Err(failure), _)) => {
            state.branch.guards.summary_failed(context.now);
            if failure == SummaryFailure::TimedOut {
                state.branch.late_narrative = Some(id);
            }
            unchanged(Some(failure))
        }
    })
}

fn job_for(context: &Context<'_>, state: &State, scope: NarrativeScope) -> Option<NarrativeJob> {
    NarrativeJob::new(context.input, context.profile, &context.scene, &state.in_force.overlay, scope)
}

/// Charges a narrative to its branch's credit, or else to the reserve. Says whether either could bear it.
fn pay_for(context: &Context<'_>, state: &mut State, job: &NarrativeJob) -> Result<bool, Error> {
    let (engine, profile) = (context.input.engine, context.profile);
    let (share, cost) = (profile.settings.summary_budget, job.estimated_cost(profile));
    if let Some(credit) = state.branch.credit.after_narrative(cost) {
        state.branch.credit = credit;
        return Ok(true);
    }
    // A twin of this request may have paid already.
    if share >= 1.0 || !matches!(engine.progress(context.input.conversation, &job.id())?, Progress::Absent) {
        return Ok(true);
    }
    let prompt = context.scene.budget.head + context.scene.budget.target;
    let earned = share * budget::cost(&Usage { prompt, ..Usage::default() }, profile.prices());
    // A branch with credit of its own has been paid for this call already.
    let earned = if state.branch.credit == budget::Credit::default() { earned } else { 0.0 };
    engine.draw_on_the_reserve(&job.id(), earned, cost)
}

fn keeps_without_summary(context: &Context<'_>) -> bool {
    context.profile.settings.on_summary_failure == OnSummaryFailure::Keep
}
