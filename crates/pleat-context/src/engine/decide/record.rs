//! Turns what was decided into records for the log and a report for the caller.

use std::sync::Arc;

use pleat_core::dialect::edit;
use pleat_core::history::item::Item;
use pleat_core::history::overlay::{EditKind, Overlay};
use pleat_core::history::view::{self, Source};
use pleat_core::plan::budget::Size;
use pleat_core::plan::guards::SkipReason;
use pleat_core::plan::ladder::Rung;
use pleat_core::summary::SummaryFailure;
use pleat_core::{Digest, Handle, Tokens};
use pleat_store::{Document, SendRecord, Write};

use super::admit::Admitted;
use super::edits::Followed;
use super::shrink::{NewLedger, Shrinking};
use super::take_back::TakenBack;
use super::{Context, HistoryOwner, State};
use crate::engine::Engine;
use crate::engine::narrator::{EarlierAttempts, NarrativeJob};
use crate::engine::receipt::{Resort, SentRequestFacts};
use crate::engine::resent::{Purpose, checkpoint_alone};
use crate::log::records::{CheckpointRecord, ClientEdits, Injected, Rewrote, SendState, StandInRecord};
use crate::log::{self, InForce, Kind, packed};
use crate::{Error, EventKind, Report};

/// The outcome of each step.
#[derive(Default)]
pub(super) struct Outcomes {
    pub(super) followed: Followed,
    pub(super) taken_back: TakenBack,
    pub(super) admitted: Admitted,
    pub(super) shrunk: Shrinking,
}

/// What was decided for one request. None of it counts until [`Decided::write`] is committed.
pub(crate) struct Decided {
    pub(crate) in_force: Arc<InForce>,
    pub(crate) state: SendState,
    pub(crate) report: Report,
    pub(crate) sent: SentRequestFacts,
    documents: Vec<Document>,
    /// The link of the last item of a span that was hidden.
    span: Option<Digest>,
    is_new_decision: bool,
    job: Option<NarrativeJob>,
    events: Vec<EventKind>,
}

impl Decided {
    /// Adds the decision and its send to `write`.
    pub(crate) fn write(&mut self, write: &mut Write, key: Digest, attempt: u32, session: Option<String>) {
        write.entries.extend(self.span.as_ref().map(log::span_entry));
        write.documents.append(&mut self.documents);
        write.send = Some(SendRecord { key, attempt, session, state: log::encode(&self.state) });
        // A send that is lost can be made again from the history. A decision that was sent cannot.
        write.flush |= self.is_new_decision;
    }

    /// Tells listeners of the assembly alone, since nothing else has happened.
    pub(crate) fn previewed(&mut self, engine: &Engine, conversation: &str) {
        let assembly = self.events.drain(..).filter(|event| matches!(event, EventKind::Assembly(_)));
        assembly.for_each(|event| engine.emit(conversation, event));
    }

    /// Does what had to wait for the commit.
    pub(crate) fn committed(&mut self, engine: &Engine, conversation: &str) {
        if let Some(failure @ SummaryFailure::OverBudget) =
            self.report.fold.as_ref().and_then(|fold| fold.summary_failure.as_ref())
        {
            tracing::warn!(conversation, "folded with no new narrative: {failure}");
        }
        self.events.drain(..).for_each(|event| engine.emit(conversation, event));
        if let Some(job) = self.job.take() {
            job.begin_in_background();
        }
    }
}

pub(super) fn finish(
    context: &Context<'_>,
    State { mut branch, mut in_force }: State,
    outcomes: Outcomes,
    known_ratio: Option<f64>,
    earlier: &EarlierAttempts,
) -> Result<Decided, Error> {
    let (input, Outcomes { followed, taken_back, admitted, shrunk }) = (context.input, outcomes);
    let mut documents = decision_documents(context, &mut in_force, shrunk.ledger.as_ref())?;
    let is_new_decision = !documents.is_empty();
    documents.extend(head_document(context, shrunk.ledger.is_some())?);
    documents.extend(earlier.document());

    let rewrote = shrunk.fold.clone().map(Rewrote::Fold).or(taken_back.rewrote);
    branch.reading_is_outdated |= rewrote.is_some();
    let revisions = context.client().and_then(|client| client.revisions.as_deref());
    let edits = revisions.map(|revisions| ClientEdits {
        sent_len: input.chain.all_sent().count(),
        revisions: log::edits::listed(revisions),
        cause: followed.cause,
    });
    let state = SendState { rewrote, skip: shrunk.skip, branch, edits, ..measured(context, &in_force) };

    let mut rungs: Vec<_> = admitted.capped.then_some(Rung::Cap).into_iter().chain(shrunk.rungs).collect();
    rungs.dedup();
    let report = Report { rungs, fold: shrunk.fold, ..report(context, &in_force, &state) };
    let events =
        [admitted.events, shrunk.events, closing_events(context, &in_force.overlay, &report, earlier)]
            .concat();

    let links = input.chain.links();
    let is_span = |link: &&Digest| report.handle.as_ref() == Some(&Handle::of_span(link));
    let hidden = [links[..in_force.overlay.cut()].last(), links.last()];
    let span = hidden.into_iter().flatten().filter(|_| is_new_decision).find(is_span).copied();

    let has_thinking =
        || view::slots(input.chain, &in_force.overlay).iter().any(|slot| slot.item.has_thinking());
    let sent = SentRequestFacts {
        profile: context.profile.clone(),
        counted: state.sent(input.options.shadow),
        estimated: state.estimated,
        known_ratio,
        largest_accepted: state.branch.reading.map(|reading| reading.reported),
        has_output_limit: input.fields.output_limit.is_some(),
        has_thinking: edit::signs_thinking(context.scene.dialect) && has_thinking(),
        retries: state.branch.retries,
        decision: state.decision,
        resort: match state.branch.trial {
            Some(_) => Resort::OnTrial,
            None if in_force.overlay.is_empty() => Resort::Needless,
            None => Resort::Available,
        },
        is_binding: !input.options.shadow && !input.fields.resumes_a_reply,
        calibrates: !context.server_compacts() && !input.fields.has_hosted_tools,
    };
    Ok(Decided {
        in_force: Arc::new(in_force),
        state,
        report,
        sent,
        documents,
        span,
        is_new_decision,
        job: shrunk.job,
        events,
    })
}

/// Whether the documents will join those of the request's base, and so may be stored as differences from them.
pub(super) fn stays_with_its_base(context: &Context<'_>) -> bool {
    !context.is_moving() && !matches!(context.input.owner, HistoryOwner::Pleat { folds_into_child: true, .. })
}

/// The documents that put `in_force` in force, whose ids it gets; none if its base has it in force already.
fn decision_documents(
    context: &Context<'_>,
    in_force: &mut InForce,
    ledger: Option<&NewLedger>,
) -> Result<Vec<Document>, Error> {
    let nothing = InForce::default();
    let earlier = context.input.base.filter(|_| !context.is_moving()).map_or(&nothing, |base| &base.in_force);
    let mut documents = Vec::new();
    if let Some(NewLedger { id, document }) = ledger {
        in_force.ledger = Some(*id);
        documents.push(document.clone());
    } else if context.is_moving() {
        documents.extend(in_force.ledger_document(context.input.engine.store(), context.holder())?);
    }
    if in_force == earlier {
        return Ok(Vec::new());
    }
    let (id, document) = Kind::Decision.addressed(&in_force.decision_since(earlier), None);
    in_force.id = Some(id);
    documents.push(document);
    documents.extend(ledger.and_then(|_| checkpoint_document(context, &in_force.overlay, id)));
    documents.extend(context.client().into_iter().flat_map(|_| stand_in_documents(in_force, earlier)));
    Ok(documents)
}

/// A clock in the system prompt makes a new head at every call, so each is stored as its difference from an earlier one.
fn head_document(context: &Context<'_>, made_a_checkpoint: bool) -> Result<Option<Document>, Error> {
    let (input, stays) = (context.input, stays_with_its_base(context));
    let earlier = input
        .base
        .map(|base| &base.state.head)
        .filter(|_| stays || !(context.is_moving() || made_a_checkpoint));
    if earlier == Some(&context.head.id) {
        return Ok(None);
    }
    let find = |id| packed::find(input.engine.store(), input.conversation, &log::head_name(id));
    let earlier = earlier.map(find).transpose()?.flatten();
    let document =
        Document { name: log::head_name(&context.head.id), bytes: input.head.for_the_log().into_bytes() };
    Ok(Some(packed::pack(document, earlier.as_ref().map(|earlier| earlier.reference(1)))))
}

/// One for each new injection. Of the shortened items the newest is enough to lead back here.
fn stand_in_documents<'a>(
    in_force: &'a InForce,
    earlier: &'a InForce,
) -> impl Iterator<Item = Document> + 'a {
    let InForce { overlay, injected, .. } = in_force;
    let shortened = overlay.edits.iter().rfind(|(_, edit)| edit.kind >= EditKind::Cap);
    let added_to = injected.keys().filter_map(|position| overlay.edits.get_key_value(position));
    let is_new = |(position, edit): &(_, _)| earlier.overlay.edits.get(*position) != Some(*edit);
    shortened.into_iter().chain(added_to).filter(is_new).filter_map(|(position, edit)| {
        // The item that comes back holds the added text already.
        let injected = injected.get(position).map(|injected| Injected { text: None, ..injected.clone() });
        Some(Document {
            name: Kind::StandIn.name(edit.items.first()?.id()),
            bytes: log::encode(&StandInRecord { injected }),
        })
    })
}

fn checkpoint_document(context: &Context<'_>, overlay: &Overlay, decision: Digest) -> Option<Document> {
    let (chain, fold) = (context.scene.chain, overlay.fold.as_ref()?);
    let from_checkpoint =
        view::slots(chain, overlay).into_iter().skip_while(|slot| slot.source != Source::Checkpoint);
    let alone = context.input.options.holding.as_ref().map(|_| checkpoint_alone(fold));
    let joined = (fold.joined && alone.is_none()).then(|| overlay.shown(chain, fold.cut).first()).flatten();
    let record = CheckpointRecord { decision, view_len: from_checkpoint.count(), joined: joined.cloned() };
    let name = Kind::Checkpoint.name(alone.as_ref().unwrap_or(&fold.checkpoint).id());
    Some(Document { name, bytes: log::encode(&record) })
}

/// The send's place and its sizes.
fn measured(context: &Context<'_>, in_force: &InForce) -> SendState {
    let (input, scene, chain) = (context.input, &context.scene, context.scene.chain);
    let counted = scene.counted(&in_force.overlay);
    // Counting every item again would cost a restarted process more than the rest of the call.
    let is_edited =
        context.client().is_some_and(|client| client.revisions.as_ref().is_some_and(|it| !it.is_empty()));
    let (known, counted_from) = input
        .base
        .filter(|_| !is_edited)
        .map_or((Tokens::ZERO, 0), |base| (base.state.unfolded - base.state.head_tokens, base.state.len));
    let new: Tokens = (counted_from..chain.len())
        .flat_map(|position| chain.sent(position).iter().map(move |item| (position, item)))
        .map(|(position, item)| Size::at(chain, position, item, scene.counter).tokens)
        .sum();
    let keeps_items = input.engine.config().keep_originals() || context.client().is_none();
    SendState {
        len: chain.len(),
        tip: chain.len().checked_sub(1).filter(|_| keeps_items).map(|last| chain.handle(last)),
        base: input.base.filter(|_| !context.is_moving()).map(|base| base.sequence),
        unsent: input.options.record_only || matches!(input.options.purpose(), Some(Purpose::Fold { .. })),
        decision: in_force.id,
        head: context.head.id.clone(),
        model: context.profile.model.clone(),
        window: scene.budget.limits.window,
        counted: counted.tokens,
        estimated: scene.gauge.prompt(counted).tokens,
        unfolded: scene.head.tokens + known + new,
        media: counted.media,
        unfolded_media: chain.all_sent().map(|(_, item)| Item::media_tokens(item)).sum(),
        head_tokens: scene.head.tokens,
        unpriced: context.profile.prices().is_none(),
        cache_lifetime: input.fields.cache_lifetime,
        lacks_cache_mark: context.client().is_some()
            && !chain.all_sent().any(|(_, item)| item.has_mark())
            && input.head.spare_mark().is_some(),
        capped: capped_from(context, &in_force.overlay, context.seen()).map(|at| chain.handle(at)).collect(),
        ..SendState::default()
    }
}

/// The report, but for the rungs that ran and their fold.
fn report(context: &Context<'_>, in_force: &InForce, state: &SendState) -> Report {
    let (input, scene, overlay) = (context.input, &context.scene, &in_force.overlay);
    let capped = || capped_from(context, overlay, 0).last().map(|position| scene.chain.handle(position));
    let lowers_output = context.profile.output_counts() && !context.server_compacts();
    let lowered_output_limit = scene.budget.lowered_output(state.estimated).filter(|_| lowers_output);
    Report {
        conversation: Some(input.conversation.id.clone()),
        dialect: scene.dialect,
        model: state.model.clone(),
        window: state.window,
        window_source: context.profile.window().1,
        trigger: scene.budget.trigger,
        tokens_before: scene.gauge.prompt(state.whole()).tokens,
        tokens_after: state.estimated,
        items_before: input.head.items.len() + state.sent_len(),
        items_after: input.head.items.len() + view::slots(scene.chain, overlay).len(),
        changed: !overlay.is_empty() || lowered_output_limit.is_some(),
        replayed: input.base.is_some_and(|base| !base.in_force.overlay.is_empty()),
        rungs: Vec::new(),
        fold: None,
        skip: state.skip,
        handle: in_force.undo.as_ref().and_then(|undo| undo.span.clone()).or_else(capped),
        lowered_output_limit,
        warnings: Vec::new(),
    }
}

fn closing_events(
    context: &Context<'_>,
    overlay: &Overlay,
    report: &Report,
    earlier: &EarlierAttempts,
) -> Vec<EventKind> {
    let chain = context.scene.chain;
    let created = capped_from(context, overlay, context.seen()).map(|position| EventKind::ArtifactCreated {
        handle: chain.handle(position),
        kind: "capped".to_owned(),
        bytes: chain.items()[position].raw().len(),
    });
    // A fold that was announced needs its ending, also when another writer made it first.
    let overtaken = (earlier.announced && report.fold.is_none()).then_some(SkipReason::AlreadyFolded);
    let skip = report.skip.filter(|reason| !reason.is_silent()).or(overtaken);
    let recorded = report.fold.clone().map(EventKind::FoldRecorded);
    created.chain(recorded).chain(skip.map(|reason| EventKind::FoldSkipped { reason })).collect()
}

/// The capped items from `position` on, whose originals can be read back.
fn capped_from<'a>(
    context: &Context<'_>,
    overlay: &'a Overlay,
    position: usize,
) -> impl Iterator<Item = usize> + 'a {
    let keeps = context.input.engine.config().keep_originals();
    let edits = overlay.edits.range(position..);
    edits.filter(move |(_, edit)| keeps && edit.kind == EditKind::Cap).map(|(position, _)| *position)
}
