//! A conversation, ready to be replayed: its calls, what its log leaves out, and what is known of its models.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pleat_context::internal::{Assumptions, Fields, Head, Item, O200k, Prices, Request, tokens};
use pleat_context::{Config, Engine, PrepareOptions, Tokens};
use pleat_logs::{BilledCall, Billing, Input};

use super::ReplayError;
use super::cache::CacheModel;
use super::calls::{self, CallDefaults, LoggedCall, RecordedCall};
use super::needs::NeededFragments;
use super::sizes::{Growth, ProviderSizes};

/// Repeated, it takes the room of the system prompt and the tools that a log leaves out.
pub(super) const HEAD_PADDING: &str = "\nThis line only takes the room of a system prompt and tools.";
/// No model takes a larger head, so a log that implies one is damaged.
const LARGEST_HEAD: Tokens = Tokens(1_000_000);
/// A head that takes more of the window leaves too little to replay in.
const LARGEST_HEAD_SHARE: f64 = 0.75;

/// All that the passes over one conversation share.
#[derive(Debug)]
pub(crate) struct Recording {
    /// The model of its last call.
    pub(crate) model: String,
    pub(crate) profile: Assumptions,
    /// Whether the window is the one that the log shows.
    pub(crate) has_logged_window: bool,
    /// Whether the times of its calls were logged.
    pub(crate) is_timed: bool,
    pub(crate) has_system_prompt: bool,
    /// Whether its usage was set aside, since the head that it shows is too large for the window.
    pub(crate) head_fills_the_window: bool,
    /// What the usage in its log comes to, if there is any.
    pub(crate) recorded_cost: Option<f64>,
    /// By model. It is empty unless all have prices, since dollars and proportions cannot be added.
    prices: HashMap<String, Prices>,
    /// The user's settings, with the logged window.
    pub(super) config: Config,
    pub(super) request: Request,
    pub(super) calls: Vec<RecordedCall>,
    pub(super) sizes: Arc<ProviderSizes>,
    pub(super) cache: CacheModel,
    pub(super) needs: NeededFragments,
}

impl Recording {
    /// `other_model` stands in for those that `input` names.
    pub(crate) fn new(
        input: &Input,
        config: &Config,
        other_model: Option<&str>,
    ) -> Result<Self, ReplayError> {
        let recording = Self::with_billing(input, &input.billing, config, other_model)?;
        if recording.has_usage() && recording.cache.head > recording.profile.window.scaled(LARGEST_HEAD_SHARE)
        {
            let without_usage = Self::with_billing(input, &Billing::default(), config, other_model)?;
            return Ok(Self { head_fills_the_window: true, ..without_usage });
        }
        Ok(recording)
    }

    fn with_billing(
        input: &Input,
        billing: &Billing,
        config: &Config,
        other_model: Option<&str>,
    ) -> Result<Self, ReplayError> {
        let as_logged = Request::parse(input.dialect, &input.body_with_closing_reply())?;
        if Fields::of(as_logged.envelope(), as_logged.items()).continues_on_server {
            return Err(ReplayError::PartialHistory);
        }
        let (head, items) = (head_of(&as_logged), as_logged.items());
        let replies = calls::replies(items, head.items.len());
        if replies.is_empty() {
            return Err(ReplayError::NoCalls);
        }
        let logged = calls::logged(input, billing, &replies);

        let model = other_model.or(input.model.as_deref()).unwrap_or_default();
        let mut config = config.clone();
        let window =
            billing.window.filter(|_| other_model.is_none() && config.settings_for(model).window.is_none());
        window.map(|window| config.set("window", &window.0.to_string())).transpose()?;
        let engine = Engine::builder().config(config.clone()).counter(Arc::new(O200k)).build()?;
        let assumptions = |request: &Request, model: &str| {
            Assumptions::of(&engine, request, &PrepareOptions::new().model(model))
        };

        let mut sizes =
            ProviderSizes::new(&calls::growths(&logged, items), assumptions(&as_logged, model).token_ratio);
        let request = as_really_sent(&as_logged, &logged, billing, &mut sizes)?;
        let profile = assumptions(&request, model);
        let cache = CacheModel {
            head: sizes.of_envelope(request.envelope()) + sizes.of_items(request.head_and_chain().0),
            reports_writes: billing.calls.is_empty()
                || billing.calls.iter().any(|call| call.usage.cache_write.0 > 0),
        };
        let (replaces_models, cache_lifetime) = (other_model.is_some(), profile.cache_lifetime);
        let defaults =
            CallDefaults { model, replaces_models, token_ratio: sizes.ratio, cache, cache_lifetime };
        let mut calls = defaults.complete(&logged, items, request.items().len() - items.len());
        calls::note_trims(&mut calls, &request, &sizes);

        let billed_model = |call: &BilledCall| defaults.model_for(call.model.as_deref()).to_owned();
        let models: HashSet<_> = calls
            .iter()
            .map(|call| call.model.clone())
            .chain(billing.calls.iter().map(billed_model))
            .collect();
        let prices = models
            .into_iter()
            .map(|model| assumptions(&as_logged, &model).prices.map(|prices| (model, prices)));
        let prices: HashMap<_, _> = prices.collect::<Option<_>>().unwrap_or_default();
        let billed = billing.calls.iter().map(|call| call.cost(listed(&prices, &billed_model(call))));
        Ok(Self {
            model: model.to_owned(),
            has_logged_window: window.is_some(),
            is_timed: input.times.iter().chain(&input.closing_times).any(Option::is_some),
            has_system_prompt: !head.items.is_empty() || !head.prompt().is_empty(),
            head_fills_the_window: false,
            recorded_cost: billed.reduce(|sum, cost| sum + cost),
            needs: NeededFragments::of(&head, items, &replies, config.speakers()),
            sizes: Arc::new(sizes),
            profile,
            prices,
            config,
            request,
            calls,
            cache,
        })
    }

    pub(crate) fn call_count(&self) -> usize {
        self.calls.len()
    }

    pub(crate) fn has_usage(&self) -> bool {
        self.recorded_cost.is_some()
    }

    /// Whether its costs are dollars.
    pub(crate) fn is_priced(&self) -> bool {
        !self.prices.is_empty()
    }

    pub(super) fn history(&self, call: &RecordedCall) -> &[Item] {
        &self.request.items()[..call.sent]
    }

    pub(super) fn options(&self) -> PrepareOptions {
        PrepareOptions::new().dialect(self.request.envelope().dialect()).model(&self.model)
    }

    pub(super) fn prices_of(&self, call: &RecordedCall) -> Prices {
        listed(&self.prices, &call.model).for_cache_lifetime(self.profile.bought_cache_lifetime)
    }
}

fn listed(prices: &HashMap<String, Prices>, model: &str) -> Prices {
    prices.get(model).copied().unwrap_or(Prices::USUAL)
}

fn head_of(request: &Request) -> Head {
    Head { envelope: request.envelope().clone(), items: request.head_and_chain().0.to_vec() }
}

/// `logged` with a head as large as the usage of its first call shows, and the cache lifetime that was bought.
fn as_really_sent(
    logged: &Request,
    calls: &[LoggedCall],
    billing: &Billing,
    sizes: &mut ProviderSizes,
) -> Result<Request, ReplayError> {
    let first = calls.iter().find_map(|call| Some((call.reply.start, call.usage?.prompt)));
    let Some((sent, prompt)) = first else { return Ok(logged.clone()) };
    let unlogged = prompt - sizes.of_envelope(logged.envelope()) - sizes.of_items(&logged.items()[..sent]);
    // Counted after a line, since the line break joins the full stop before it.
    let line = tokens(&O200k, &HEAD_PADDING.repeat(2)) - tokens(&O200k, HEAD_PADDING);
    let lines = unlogged.min(LARGEST_HEAD).as_f64() / (line.as_f64() * sizes.ratio);
    let head = head_of(logged).with_instructions(&HEAD_PADDING.repeat(lines as usize));

    let cache_field = billing.cache_field().map(|(name, value)| (name, Some(value)));
    let items: Vec<_> = head.items.iter().chain(logged.head_and_chain().1).map(Item::raw).collect();
    let body = head.envelope.edited(cache_field.as_slice()).fill(&items);
    let request =
        Request::parse_reusing(head.envelope.dialect(), body.as_bytes(), None, |_| Some(logged.clone()))?;
    let opening = &request.items()[..sent + request.items().len() - logged.items().len()];
    sizes.measure(Growth { items: opening, reported: prompt - sizes.of_envelope(request.envelope()) });
    Ok(request)
}
