//! What a request takes over from its base, and from the user's orders.

use std::time::Duration;

use pleat_core::dialect::hosted;
use pleat_core::history::continuity::reply_starts;
use pleat_core::plan::gauge::{Gauge, Reading};
use pleat_core::plan::ladder::Demand;
use pleat_core::plan::policy::Account;
use pleat_core::summary::budget::{self, Credit};
use pleat_core::{Handle, Timestamp, Tokens, Usage};

use super::DecisionInput;
use crate::Error;
use crate::engine::lookup::Base;
use crate::engine::profile::ModelProfile;
use crate::engine::resent::Purpose;
use crate::log::records::{Answer, Branch, CallerBlocks, UserOrder};

/// Each attempt after an overflow is at most this share of the one before.
const RETRY_SHARE: f64 = 0.85;
/// Later than this, a request is no retry. The refusal may have been the server's own trouble.
const RETRY_WINDOW: Duration = Duration::from_secs(60);

/// How much of a prompt is taken to have been read from the cache, where the provider's report is not known.
const USUAL_CACHE_SHARE: f64 = 0.9;

/// A provider that has reported no use of a cache for so many calls is taken to have none. One such call proves
/// nothing, since some providers report reads alone, and a first call has none.
const CALLS_TO_SHOW_A_CACHE: u32 = 3;

/// What the user wants of this request.
#[derive(Debug, Default)]
pub(super) struct PendingOrders {
    pub(super) demand: Option<Demand>,
    pub(super) focus: Option<String>,
    pub(super) unfold: bool,
    pub(super) new_pins: Vec<usize>,
}

/// The branch of the request's base, with what the provider's answer to that has taught.
pub(super) fn inherited(input: &DecisionInput<'_>, profile: &ModelProfile) -> Branch {
    let caller_blocks = input.engine.asks_callers_providers().then_some(CallerBlocks::None);
    let Some(base) = input.base else {
        return Branch { witnessed: input.chain.len(), caller_blocks, ..Branch::default() };
    };
    let mut branch = base.state.branch.clone();
    let (reported, was_refused) = match base.answer {
        Some(Answer::Accepted { .. }) if used_a_hosted_tool(input, base) => (None, false),
        Some(Answer::Accepted { usage }) => (usage.map(|usage| usage.prompt), false),
        Some(Answer::Overflow { used }) => (used, true),
        Some(Answer::OutputTooLong | Answer::StaleThinking | Answer::Invalid) => (None, true),
        Some(Answer::Failed { .. }) | None => (None, false),
    };
    // In shadow mode the provider counted the whole history, so its report gives the ratio alone.
    let counted = base.state.sent(input.options.shadow);
    if let Some(reading) = reported.and_then(|reported| Reading::plausible(counted, reported)) {
        (branch.reading, branch.reading_is_outdated) = (Some(reading), input.options.shadow);
    }
    if base.state.model != profile.model {
        branch.reading = None;
    }
    if let Some(usage) = base.answer.and_then(Answer::usage) {
        branch.uncached_calls = if usage.uses_cache() { 0 } else { branch.uncached_calls.saturating_add(1) };
    }
    branch.retries = match base.answer {
        _ if base.state.len < input.chain.len() => 0,
        Some(Answer::Accepted { .. }) => 0,
        // A twin's attempt that is still on its way must not start the count again.
        _ => branch.retries.saturating_add(u32::from(was_refused)),
    };
    // A history that has grown shows that the provider answered, though nobody reported it.
    let has_grown = base.state.len < input.chain.len();
    if base.answer.map_or(has_grown, |answer| matches!(answer, Answer::Accepted { .. })) {
        (branch.trial, branch.withdrawn) = (None, None);
    }
    if has_grown {
        branch.credit = credit(input, profile, base);
        let aged = |own| if branch.caller_blocks == Some(own) { own } else { CallerBlocks::Earlier };
        (branch.caller_blocks, branch.fetched) = (caller_blocks.map(aged), None);
    }
    branch
}

/// The credit of `base`, with what its call has earned. Many requests can go on from one old send, so only the very
/// next call gets any.
fn credit(input: &DecisionInput<'_>, profile: &ModelProfile, base: &Base) -> Credit {
    let state = &base.state;
    if reply_starts(input.chain.items()).nth_back(1).is_some_and(|earlier| earlier >= state.len) {
        return Credit::default();
    }
    let unreported = Usage {
        prompt: state.estimated,
        cache_read: state.estimated.scaled(USUAL_CACHE_SHARE),
        ..Usage::default()
    };
    let cost = budget::cost(&base.answer.and_then(Answer::usage).unwrap_or(unreported), profile.prices());
    state.branch.credit.after_call(profile.settings.summary_budget * cost)
}

fn used_a_hosted_tool(input: &DecisionInput<'_>, base: &Base) -> bool {
    input.fields.has_hosted_tools && input.chain.items()[base.state.len..].iter().any(hosted::may_be_used_in)
}

/// The money at stake. Rent is only paid where a provider is answering, not on a file that is folded once.
pub(super) fn account(
    input: &DecisionInput<'_>,
    profile: &ModelProfile,
    branch: &Branch,
    now: Timestamp,
) -> Option<Account> {
    let base = input.base.filter(|base| base.answer.is_some() || branch.reading.is_some())?;
    let prices = profile.prices()?.for_cache_lifetime(input.fields.cache_lifetime);
    Some(Account {
        prices: if branch.uncached_calls < CALLS_TO_SHOW_A_CACHE { prices } else { prices.without_cache() },
        rent_paid: branch.rent,
        cache_is_cold: profile.has_gone_cold(base, input.fields, now),
        // A plugin's preview must price the fold as the fold itself will.
        summarizes: input.engine.writer(input.options).is_some() || input.options.holding.is_some(),
    })
}

/// What a retry after an overflow must stay within.
pub(super) fn retry_limit(input: &DecisionInput<'_>, gauge: Gauge, now: Timestamp) -> Option<Tokens> {
    let base = input.base.filter(|base| matches!(base.answer, Some(Answer::Overflow { .. })))?;
    (now.since(base.at) < RETRY_WINDOW)
        .then(|| gauge.prompt(base.state.sent(false)).tokens.scaled(RETRY_SHARE))
}

/// Reads the orders that `branch` has not carried out, and then the options, which have the last word. They wait
/// while a paused reply is taken up.
pub(super) fn with_orders(
    input: &DecisionInput<'_>,
    mut branch: Branch,
) -> Result<(Branch, PendingOrders), Error> {
    let (chain, options) = (input.chain, input.options);
    let mut orders = PendingOrders::default();
    if input.fields.resumes_a_reply || options.purpose() == Some(Purpose::Record) {
        return Ok((branch, orders));
    }
    let mut pins = Vec::new();
    for order in input.orders.iter().skip(branch.orders_done) {
        match order {
            UserOrder::Fold { from, focus } if *from <= chain.len() => {
                (orders.demand, orders.focus) = (Some(Demand::Order { keep_from: None }), focus.clone());
            }
            UserOrder::Unfold { from } if *from <= chain.len() => {
                (orders.unfold, orders.demand) = (true, None)
            }
            UserOrder::Pin { link } => pins.extend(chain.links().iter().position(|own| own == link)),
            UserOrder::Unpin { link } => {
                let stays = |position: &usize| chain.links().get(*position) != Some(link);
                pins.retain(stays);
                branch.pins.retain(stays);
            }
            UserOrder::Rebuild { cut } => orders.demand = Some(Demand::Rewrite { cut: *cut }),
            UserOrder::Fold { .. } | UserOrder::Unfold { .. } => {}
        }
    }
    branch.orders_done = input.orders.len();

    let leading = input.head.items.len();
    for &index in &options.pins {
        // The head is never folded, so a pin on it asks for nothing.
        let Some(index_in_chain) = index.checked_sub(leading) else { continue };
        let (position, _) = chain.all_sent().nth(index_in_chain).ok_or_else(|| {
            let len = leading + chain.all_sent().count();
            Error::Invalid(format!("cannot pin item {index}: the history has {len} items, counted from 0"))
        })?;
        pins.push(position);
    }
    orders.new_pins = pins.into_iter().filter(|position| branch.pins.insert(*position)).collect();

    if options.force {
        let keep_from = options.keep_from.as_ref().map(|handle| position_of(input, handle)).transpose()?;
        orders.demand = Some(Demand::Order { keep_from });
    }
    orders.focus = options.focus.clone().or(orders.focus);
    Ok((branch, orders))
}

fn position_of(input: &DecisionInput<'_>, handle: &Handle) -> Result<usize, Error> {
    let found = input.chain.links().iter().rposition(|link| Handle::of_item(link) == *handle);
    found.ok_or_else(|| Error::UnknownHandle(handle.clone()))
}
