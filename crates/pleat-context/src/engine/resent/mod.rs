//! Prepares a request whose client keeps the history and resends all of it. Such a conversation is known by
//! its content.

mod briefing;
mod callers;
mod describe;
mod held;
mod predecessor;
mod recent;
mod returned;
mod summarized;

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use pleat_core::dialect::fields::{self, Fields};
use pleat_core::dialect::head::Head;
use pleat_core::history::chain::{self, Chain};
use pleat_core::history::continuity::Anchor;
use pleat_core::history::item::Item;
use pleat_core::plan::budget::{Budget, Size};
use pleat_core::plan::guards::SkipReason;
use pleat_core::wire::request::Request;
use pleat_core::{Dialect, Digest, dialect};
use pleat_store::{ConversationKey, Write};

pub(crate) use self::briefing::Briefing;
pub use self::held::{HeldHistory, Replacement};
pub(crate) use self::held::{Holding, Purpose, checkpoint_alone};
use self::predecessor::Predecessor;
pub(super) use self::recent::Recent;
use self::recent::{Outcome, Remembered};
pub(crate) use self::returned::{Resumed, StandIns};
use super::decide::{ClientHistory, Decided, DecisionInput, HistoryOwner, decide};
use super::narrator::EarlierAttempts;
use super::profile::ModelProfile;
use super::{Engine, PrepareOptions, Prepared, Receipt, outgoing, until_uncontested, warnings};
use crate::log::records::{CallerBlocks, ConversationState, ItemMeta, Parent, Relation};
use crate::log::{self, InForce};
use crate::{DoesNotFit, Error, Report};

const ID_LENGTH: usize = 12;

/// A client's request, taken apart.
struct ClientRequest<'a> {
    engine: &'a Engine,
    options: &'a PrepareOptions,
    /// The bytes that `request` was parsed from, if the caller had any.
    body: Option<&'a Bytes>,
    request: &'a Request,
    root: Digest,
    head: Head,
    fields: Fields,
    /// The items as the client sent them.
    chain: Chain<'a>,
}

/// The conversation that a request is recorded in.
struct Destination {
    key: ConversationKey,
    state: ConversationState,
    is_new: bool,
    /// What comes before the request's own write: the conversation's state if that is new, and a write to its parent.
    writes: Vec<Write>,
}

pub(super) fn prepare(engine: &Engine, body: Bytes, options: &PrepareOptions) -> Result<Prepared, Error> {
    let (root, request, earlier) = parse(engine, &body, options)?;
    prepare_request(engine, root, (&request, Some(&body)), earlier, options)
}

pub(super) fn prepare_parsed(
    engine: &Engine,
    request: &Request,
    options: &PrepareOptions,
) -> Result<Prepared, Error> {
    let root = root(engine, request.envelope().dialect(), options);
    let earlier = engine.shared.recent.find_parsed(&root, request.items());
    prepare_request(engine, root, (request, None), earlier, options)
}

fn prepare_request(
    engine: &Engine,
    root: Digest,
    (request, body): (&Request, Option<&Bytes>),
    earlier: Option<Arc<Remembered>>,
    options: &PrepareOptions,
) -> Result<Prepared, Error> {
    let (_, items) = request.head_and_chain();
    let mut links = earlier.as_ref().map_or(&[][..], |earlier| earlier.links_shared_with(items)).to_vec();
    chain::extend_links(&mut links, &root, items);
    let parsed = ClientRequest::new(engine, options, body, root, request, &links);
    if parsed.fields.continues_on_server {
        let mut prepared = parsed.passed_through(SkipReason::PartialHistory);
        let advice = fields::advice_on_held_history(request.envelope().dialect());
        prepared.report.warnings.extend(engine.warn_of_unfolded(options, advice, advice));
        return Ok(prepared);
    } else if items.is_empty() {
        return parsed.head_alone();
    }

    let known = earlier.as_ref().map(|earlier| &earlier.outcome.in_force);
    let mut attempts = EarlierAttempts::default();
    let (prepared, outcome) = until_uncontested(|| parsed.attempt(known, &mut attempts))?;
    // A preview must not push out the request that the next real one goes on from.
    let superseded = earlier.as_ref().filter(|earlier| !options.dry_run || earlier.outcome.send.is_none());
    // Files are imported one after another, so only the last can go on.
    if options.record_only {
        engine.shared.recent.forget(&root);
    }
    engine.shared.recent.remember(Remembered::new(root, request, links, outcome), superseded);
    Ok(prepared)
}

pub(super) fn fits_as_is(engine: &Engine, body: &Bytes, options: &PrepareOptions) -> Result<bool, Error> {
    let (root, request, _) = parse(engine, body, options)?;
    let (_, budget, size) = ClientRequest::new(engine, options, Some(body), root, &request, &[])
        .measured(request.head_and_chain().1);
    Ok(budget.can_be_sent(size))
}

/// Whether the request's session names a [`Conversation`](crate::Conversation), from which its client takes the history.
fn is_kept_by_pleat(engine: &Engine, options: &PrepareOptions) -> Result<bool, Error> {
    let Some(session) = &options.session else { return Ok(false) };
    Ok(engine.store().conversation(&engine.key(session))?.is_some())
}

fn parse(
    engine: &Engine,
    body: &[u8],
    options: &PrepareOptions,
) -> Result<(Digest, Request, Option<Arc<Remembered>>), Error> {
    let dialect = options.dialect.map_or_else(|| dialect::detect(body), Ok)?;
    let root = root(engine, dialect, options);
    let mut earlier = None;
    let like = engine.shared.recent.envelope_that_opens(body);
    let request = Request::parse_reusing(dialect, body, like.as_ref(), |history| {
        earlier = engine.shared.recent.find(&root, history);
        earlier.as_ref().map(|earlier| earlier.request.clone())
    })?;
    let request = request.with_url_fields(options.url_fields.clone());
    dialect::refuse_foreign(&request)?;
    Ok((root, request, earlier))
}

/// The root of a chain: everything that must never share decisions. Part of the stored format.
fn root(engine: &Engine, dialect: Dialect, options: &PrepareOptions) -> Digest {
    let mode = if options.shadow { "shadow" } else { "client" };
    Digest::of_fields(
        &[mode, engine.namespace(), dialect.as_str(), &options.scope, &engine.shared.assembler_scope]
            .map(str::as_bytes),
    )
}

impl<'a> ClientRequest<'a> {
    fn new(
        engine: &'a Engine,
        options: &'a PrepareOptions,
        body: Option<&'a Bytes>,
        root: Digest,
        request: &'a Request,
        links: &'a [Digest],
    ) -> Self {
        let (leading, items) = request.head_and_chain();
        let head = Head { envelope: request.envelope().clone(), items: leading.to_vec() };
        Self {
            engine,
            options,
            body,
            request,
            root,
            fields: Fields::of(&head.envelope, request.items()),
            head,
            chain: Chain::new(items, links),
        }
    }

    fn attempt(
        &self,
        known: Option<&Arc<InForce>>,
        earlier: &mut EarlierAttempts,
    ) -> Result<(Prepared, Outcome), Error> {
        let Self { engine, options, .. } = *self;
        let mut found = self.predecessor(known)?;
        let send = (self.chain.links()[self.chain.len() - 1], found.attempt);
        let (destination, client) = self.destination(&mut found, send)?;
        let edited = found.edited.as_ref().map(|edited| &edited.history);
        let input = DecisionInput {
            engine,
            conversation: &destination.key,
            head: &self.head,
            fields: &self.fields,
            chain: edited.map_or(self.chain, |history| history.chain()),
            options,
            base: found.base.as_ref(),
            orders: &destination.state.orders,
            owner: HistoryOwner::Client(&client),
        };
        let mut decided = decide(&input, earlier)?;
        decided.state.is_contested = found.claim.is_contested();
        if let Some(witnessed) = found.witnessed.filter(|_| found.base.is_none()) {
            decided.state.branch.witnessed = witnessed;
        }
        let body = self.outgoing(&input, &mut decided);

        let mut receipt = Receipt::unrecorded(engine, self.head.envelope.dialect());
        if options.dry_run {
            decided.previewed(engine, &destination.key.id);
        } else {
            let mut write = self.new_items(&input, &destination, &client);
            if let Some(holding) = &options.holding {
                write.anchor = Some(holding.anchor(engine, input.chain, &decided.in_force.overlay));
            }
            decided.write(&mut write, send.0, send.1, options.session.clone());
            engine.store().commit(&Vec::from_iter(destination.writes.into_iter().chain([write])))?;
            decided.committed(engine, &destination.key.id);
            receipt = receipt.for_send(send.0, send.1, body.len(), decided.sent);
        }
        if decided.state.branch.caller_blocks > Some(CallerBlocks::None)
            && options.session.is_none()
            && engine.user().is_none()
        {
            decided.report.warnings.extend(engine.warn_once(warnings::NO_SESSION));
        }
        if engine.config().confirmations().is_some() && !is_kept_by_pleat(engine, options)? {
            decided.report.warnings.extend(engine.warn_once(warnings::CONFIRMATIONS_KEPT));
        }
        if decided.report.skip == Some(SkipReason::ServerCompaction) {
            let reason = warnings::SERVER_COMPACTS;
            decided.report.warnings.extend(engine.warn_of_unfolded(options, reason, reason));
        }
        let outcome = Outcome {
            send: Some(send).filter(|_| !options.dry_run),
            base: found
                .base
                .as_ref()
                .filter(|_| !options.dry_run && !destination.is_new)
                .map(|base| (base.key, base.attempt)),
            in_force: decided.in_force,
            edited: edited.cloned(),
        };
        Ok((Prepared { body, report: decided.report, receipt }, outcome))
    }

    /// The conversation of the request's base, or else a new one, which may go on from an older.
    fn destination(
        &self,
        found: &mut Predecessor,
        (link, attempt): (Digest, u32),
    ) -> Result<(Destination, ClientHistory), Error> {
        let Self { engine, chain, .. } = *self;
        let revisions = found.edited.as_mut().map(|edited| std::mem::take(&mut edited.revisions));
        let mut client =
            ClientHistory { revisions, starts_afresh: !found.claim.is_granted(), ..ClientHistory::default() };
        if let Some(base) = found.base.as_ref().filter(|_| found.is_same_conversation) {
            let mut state: ConversationState = log::decode("conversation", &base.conversation.state)?;
            if state.parent.is_some() {
                client.resumed =
                    returned::resumed(engine, found.edited.as_ref().map_or(chain, |it| it.history.chain()))?;
            }
            let (key, mut writes) = (base.conversation.key.clone(), Vec::new());
            let seen = base.state.sent_len().min(chain.len());
            if let Some(described) = self.described(&state, usize::from(client.resumed.is_some()), seen) {
                state = described;
                writes.push(self.state_write(&key, base.conversation.revision, &state));
            }
            return Ok((Destination { key, state, is_new: false, writes }, client));
        }

        (client.resumed, client.stand_ins) =
            (returned::resumed(engine, chain)?, returned::stand_ins(engine, chain)?);
        let parent = |key: &ConversationKey, relation| Parent { id: key.id.clone(), relation };
        let resumes =
            client.resumed.as_ref().map(|resumed| &resumed.conversation).or(client.stand_ins.source.as_ref());
        let mut state = ConversationState {
            shadow: self.options.shadow,
            has_plugin: self.options.holding.is_some(),
            parent: resumes.map(|key| parent(key, Relation::Resumed)),
            root: Some(self.root),
            ..ConversationState::default()
        };
        state = self.described(&state, usize::from(client.resumed.is_some()), 0).unwrap_or(state);
        let summarized =
            client.resumed.is_none().then(|| self.summarized(found.summarized.take())).transpose()?;
        let mut write_to_parent = None;
        if let Some(summarized) = summarized.flatten() {
            state.parent = Some(parent(&summarized.parent, Relation::Summarized));
            (client.handover, write_to_parent) = (summarized.handover, summarized.span);
        }
        if state.parent.is_none() && found.base.is_none() {
            client.briefing = self.briefing()?;
            let from = client.briefing.as_ref().map(|briefing| briefing.briefed.from.clone());
            state.parent = from.map(|id| Parent { id, relation: Relation::HandedOver });
        }
        let key = engine.key(&Digest::of_fields(&[&link.0, &attempt.to_le_bytes()]).short(ID_LENGTH));
        let writes = write_to_parent.into_iter().chain([self.state_write(&key, 0, &state)]).collect();
        Ok((Destination { key, state, is_new: true, writes }, client))
    }

    fn outgoing(&self, input: &DecisionInput<'_>, decided: &mut Decided) -> Bytes {
        let report = &mut decided.report;
        report.changed =
            (report.changed || matches!(self.head.repaired(), Cow::Owned(_))) && !self.options.shadow;
        if report.changed {
            outgoing::body(input, &decided.in_force.overlay, report.lowered_output_limit).into()
        } else {
            self.unchanged_body()
        }
    }

    fn unchanged_body(&self) -> Bytes {
        self.body.cloned().unwrap_or_else(|| self.request.envelope().fill(self.request.items()).into())
    }

    /// The write of all that `destination` does not have yet: the new items, and new forms of the old ones.
    fn new_items(
        &self,
        input: &DecisionInput<'_>,
        destination: &Destination,
        client: &ClientHistory,
    ) -> Write {
        let chain = input.chain;
        let mut write = Write::to(destination.key.clone(), self.time_from_end(0));
        write.documents.extend(client.briefing.as_ref().map(|briefing| briefing.record.clone()));
        write.anchor = Some(Anchor::of(&self.root, self.chain.items()).0);
        if self.engine.config().keep_originals() {
            let stored = input.base.filter(|base| !destination.is_new && base.state.tip.is_some());
            write.entries.extend((stored.map_or(0, |base| base.state.len)..chain.len()).map(|position| {
                let at = self.time_from_end(chain.len() - 1 - position);
                let meta =
                    ItemMeta { position, link: chain.links()[position], at, injected: None, expired: false };
                log::item_entry(&meta, chain.links()[..position].last(), &chain.items()[position], None)
            }));
            log::edits::store_forms(&mut write, chain, client.revisions.as_deref().unwrap_or_default());
        }
        write
    }

    /// The request's limits and size, as far as they are known without the store.
    fn measured(&self, items: &[Item]) -> (ModelProfile, Budget, Size) {
        let profile = ModelProfile::declared(self.engine, &self.fields, self.options);
        let (gauge, head) = (profile.gauge(None), self.engine.head_facts(&self.head, items).size(&self.head));
        let counted = head + items.iter().map(|item| Size::of(item, self.engine.counter())).sum();
        let budget = profile.plain_budget(&self.fields, gauge.piece(head.tokens));
        (profile, budget, gauge.prompt(counted))
    }

    fn head_alone(&self) -> Result<Prepared, Error> {
        let (profile, budget, size) = self.measured(&[]);
        if budget.can_be_sent(size) {
            return Ok(self.passed_through(SkipReason::NothingToFold));
        }
        let tools = profile.gauge(None).piece(self.engine.head_facts(&self.head, &[]).tools);
        Err(DoesNotFit::of_head(&budget, tools, size.bytes).into())
    }

    fn passed_through(&self, reason: SkipReason) -> Prepared {
        let (profile, budget, size) = self.measured(self.chain.items());
        let (dialect, items) = (self.head.envelope.dialect(), self.head.items.len() + self.chain.len());
        let (window, window_source) = profile.window();
        let report = Report {
            conversation: None,
            dialect,
            model: profile.model,
            window,
            window_source,
            trigger: budget.trigger,
            tokens_before: size.tokens,
            tokens_after: size.tokens,
            items_before: items,
            items_after: items,
            changed: false,
            replayed: false,
            rungs: Vec::new(),
            fold: None,
            skip: Some(reason),
            handle: None,
            lowered_output_limit: None,
            warnings: Vec::new(),
        };
        Prepared { body: self.unchanged_body(), report, receipt: Receipt::unrecorded(self.engine, dialect) }
    }
}
