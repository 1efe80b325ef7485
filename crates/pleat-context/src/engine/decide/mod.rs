//! Decides what one request shows. Nothing here writes to the log: the outcome is data, for the caller to commit.
//!
//! Each step takes the [`State`] that the step before it left, and returns the next with its own outcome:
//!
//! 1. [`edits`] follows what the client changed in its history.
//! 2. [`take_back`] undoes what the user or the provider objected to, with the [`last_resort`] for a refusal of unknown cause.
//! 3. [`admit`] caps, repairs and adds context to the new items.
//! 4. [`shrink`] climbs the ladder, with a ledger from [`inheritance`] and a narrative from [`story`].
//! 5. [`record`] turns all that into records and a report.

mod admit;
mod branch;
mod edits;
mod inheritance;
mod last_resort;
mod record;
mod shrink;
mod story;
mod take_back;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use pleat_core::Timestamp;
use pleat_core::dialect::fields::Fields;
use pleat_core::dialect::head::Head;
use pleat_core::history::chain::Chain;
use pleat_core::history::continuity::Revision;
use pleat_core::plan::budget::Budget;
use pleat_core::plan::guards::SkipReason;
use pleat_core::plan::ladder::Scene;
use pleat_core::plan::policy::{Account, Policy};
use pleat_store::ConversationKey;

pub(super) use self::inheritance::ReadAhead;
pub(crate) use self::record::Decided;
use self::record::Outcomes;
use self::shrink::Shrinking;
use super::heads::HeadFacts;
use super::inject::{self, Handover, Surroundings};
use super::lookup::Base;
use super::narrator::EarlierAttempts;
use super::profile::{Learned, ModelProfile};
use super::resent::{Briefing, Resumed, StandIns};
use super::{Engine, PrepareOptions};
use crate::Error;
use crate::log::InForce;
use crate::log::records::{Answer, Branch, Injected, UserOrder};

/// A request, and all that it inherits.
pub(crate) struct DecisionInput<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) conversation: &'a ConversationKey,
    pub(crate) head: &'a Head,
    pub(crate) fields: &'a Fields,
    pub(crate) chain: Chain<'a>,
    pub(crate) options: &'a PrepareOptions,
    pub(crate) base: Option<&'a Base>,
    pub(crate) orders: &'a [UserOrder],
    pub(crate) owner: HistoryOwner<'a>,
}

/// Who keeps the history.
#[derive(Clone, Copy)]
pub(crate) enum HistoryOwner<'a> {
    /// The client, which resends it. Injections are then decisions.
    Client(&'a ClientHistory),
    /// pleat, whose items hold their injections already.
    Pleat { injected: &'a BTreeMap<usize, Injected>, edition: u64, folds_into_child: bool },
}

/// What is known of a history that its client keeps, beyond its items.
#[derive(Default)]
pub(crate) struct ClientHistory {
    pub(crate) resumed: Option<Resumed>,
    pub(crate) stand_ins: StandIns,
    /// What the request changed, once the client has edited this branch.
    pub(crate) revisions: Option<Vec<Revision>>,
    pub(crate) handover: Option<Handover>,
    pub(crate) briefing: Option<Briefing>,
    /// Whether earlier decisions for this history were withheld from the request, as perhaps another caller's.
    pub(crate) starts_afresh: bool,
}

/// What no step changes.
#[derive(Clone, Copy)]
struct Context<'a> {
    input: &'a DecisionInput<'a>,
    profile: &'a ModelProfile,
    head: &'a Arc<HeadFacts>,
    scene: Scene<'a>,
    now: Timestamp,
    started: Instant,
    account: Option<Account>,
}

/// What a send hands on to the next, as one step hands it to the next.
struct State {
    branch: Branch,
    in_force: InForce,
}

/// Decides what `input` shows. `earlier` carries a narrative that was paid for from one attempt to the next.
pub(crate) fn decide(input: &DecisionInput<'_>, earlier: &mut EarlierAttempts) -> Result<Decided, Error> {
    let mut profile = ModelProfile::of(input.engine, input.fields, input.options)?;
    match decide_with(input, &profile, earlier) {
        // A guess may make pleat fold early, but only the provider may refuse on it.
        Err(Error::DoesNotFit(_)) if profile.learned.is_guess => {
            profile.learned = Learned { output_counts: profile.learned.output_counts, ..Learned::default() };
            decide_with(input, &profile, earlier)
        }
        outcome => outcome,
    }
}

fn decide_with(
    input: &DecisionInput<'_>,
    profile: &ModelProfile,
    earlier: &mut EarlierAttempts,
) -> Result<Decided, Error> {
    let (engine, now) = (input.engine, input.engine.now());
    let (branch, orders) = branch::with_orders(input, branch::inherited(input, profile))?;

    let ratio = profile.ratio(engine, branch.reading)?;
    let gauge = match branch.reading.filter(|_| !branch.reading_is_outdated) {
        Some(reading) => profile.gauge(ratio).anchored(reading),
        None => profile.gauge(ratio),
    };
    let head = engine.head_facts(input.head, input.chain.items());
    let limits = profile
        .limits(input.fields, branch::retry_limit(input, gauge, now).filter(|_| profile.settings.auto));
    let account = branch::account(input, profile, &branch, now);
    let policy = account.map_or(Policy::Window, |_| profile.settings.policy);
    let pins = branch.pins.clone();
    let mut head_size = head.size(input.head);
    head_size.tokens =
        input.options.holding.iter().map(|holding| holding.head).fold(head_size.tokens, Ord::max);
    let scene = Scene {
        dialect: input.head.envelope.dialect(),
        chain: input.chain,
        head: head_size,
        tools: head.tools,
        budget: Budget::new(&profile.settings, policy, limits, gauge.piece(head_size.tokens)),
        gauge,
        counter: engine.counter(),
        settings: &profile.settings,
        shapes: &head.shapes,
        speakers: engine.config().speakers(),
        recall: &head.recall,
        pins: &pins,
        binds_thinking: profile.binds_thinking(),
        opens_with_thinking: input.fields.thinking_budget.is_some(),
    };
    let context = Context { input, profile, head: &head, scene, now, started: Instant::now(), account };
    let state =
        State { branch, in_force: input.base.map(|base| InForce::clone(&base.in_force)).unwrap_or_default() };

    let (state, withdrawn) = last_resort::withdraw(&context, state)?;
    let context = context.rewritten_if(withdrawn.is_some());
    let (state, followed) = edits::follow(&context, state);
    if (input.options.record_only || input.fields.resumes_a_reply) && followed.rebuild.is_none() {
        let skip = input.fields.resumes_a_reply.then_some(SkipReason::Resumption);
        let shrunk = Shrinking { skip, ..Shrinking::default() };
        return record::finish(
            &context,
            state,
            Outcomes { followed, shrunk, ..Outcomes::default() },
            ratio,
            earlier,
        );
    }
    let (state, last_resort) = match withdrawn {
        Some(_) => (state, withdrawn),
        None => last_resort::try_safer_view(&context, state),
    };
    let (state, taken_back) = take_back::take_back(&context, state, &orders, last_resort)?;
    let context = context.rewritten_if(taken_back.rewrote.is_some() || followed.rebuild.is_some());
    let (state, admitted) = admit::admit(&context, state);
    let demands =
        shrink::Demands { orders: &orders, taken_back: &taken_back, rebuild: followed.rebuild.as_ref() };
    let (state, shrunk) = shrink::shrink(&context, state, demands, earlier)?;
    let context = context.rewritten_if(shrunk.fold.is_some());
    record::finish(&context, state, Outcomes { followed, taken_back, admitted, shrunk }, ratio, earlier)
}

impl<'a> Context<'a> {
    /// The context for a view that may no longer extend the one that the provider counted.
    fn rewritten_if(self, was_rewritten: bool) -> Self {
        if was_rewritten { Self { scene: self.scene.rewritten(), ..self } } else { self }
    }

    fn client(&self) -> Option<&'a ClientHistory> {
        match self.input.owner {
            HistoryOwner::Client(client) => Some(client),
            HistoryOwner::Pleat { .. } => None,
        }
    }

    fn injected<'s>(&'s self, in_force: &'s InForce) -> &'s BTreeMap<usize, Injected> {
        match self.input.owner {
            HistoryOwner::Client(_) => &in_force.injected,
            HistoryOwner::Pleat { injected, .. } => injected,
        }
    }

    fn surroundings(&self, in_force: &InForce) -> Surroundings<'a> {
        let injected = self.injected(in_force);
        let shown = injected
            .range(in_force.overlay.cut()..)
            .filter(|(at, _)| !self.scene.chain.sent(**at).is_empty());
        Surroundings {
            session: self
                .client()
                .map_or(Some(&self.input.conversation.id), |_| self.input.options.session.as_deref()),
            tools: &self.head.tool_names,
            room: self.scene.budget.room,
            in_view: inject::fingerprints_in_view(shown, injected.iter()),
        }
    }

    /// The checkpoint that opens the chain, until a fold of this chain has taken it in.
    fn resumed(&self, in_force: &InForce) -> Option<&'a Resumed> {
        self.client()?.resumed.as_ref().filter(|_| in_force.overlay.fold.is_none())
    }

    /// The conversation that has the inherited decisions.
    fn holder(&self) -> &'a ConversationKey {
        self.input.base.map_or(self.input.conversation, |base| &base.conversation.key)
    }

    /// Whether the request inherits from another conversation, and so needs copies of its own.
    fn is_moving(&self) -> bool {
        self.holder() != self.input.conversation
    }

    fn server_compacts(&self) -> bool {
        self.profile.settings.server_compaction.unwrap_or(self.input.fields.asks_for_compaction)
    }

    /// The base, if the request has its decisions.
    fn decided_base(&self) -> Option<&'a Base> {
        self.input.base.filter(|_| !self.client().is_some_and(|client| client.starts_afresh))
    }

    /// How many of the items have been decided on for an earlier request.
    fn seen(&self) -> usize {
        self.decided_base().map_or(0, |base| base.state.len)
    }

    fn repeats_base(&self) -> bool {
        self.seen() == self.scene.chain.len()
    }

    fn answer(&self) -> Option<Answer> {
        self.input.base?.answer
    }
}
