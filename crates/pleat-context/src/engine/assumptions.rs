//! What the Engine takes to be true of a model, for code that simulates the model's provider.

use std::time::Duration;

use pleat_core::Tokens;
use pleat_core::dialect::fields::Fields;
use pleat_core::dialect::head::Head;
use pleat_core::models::Prices;
use pleat_core::plan::budget::Budget;
use pleat_core::wire::request::Request;

use super::profile::ModelProfile;
use super::{Engine, PrepareOptions};
use crate::WindowSource;

/// The figures that an Engine goes by for one request, before any reply has taught it better.
#[derive(Clone, Copy, Debug)]
pub struct Assumptions {
    /// The model's window.
    pub window: Tokens,
    /// Where that figure comes from.
    pub window_source: WindowSource,
    /// `None` if none are known, or the model is free.
    pub prices: Option<Prices>,
    /// The provider's tokens for each of pleat's.
    pub token_ratio: f64,
    /// How long the provider keeps a prompt in its cache.
    pub cache_lifetime: Duration,
    /// The lifetime that the request asks for, if it names one.
    pub bought_cache_lifetime: Option<Duration>,
    /// The length that a summarizer is asked for.
    pub narrative_length: Tokens,
}

impl Assumptions {
    /// It asks nothing of the store.
    pub fn of(engine: &Engine, request: &Request, options: &PrepareOptions) -> Self {
        let (leading, chain) = request.head_and_chain();
        let head = Head { envelope: request.envelope().clone(), items: leading.to_vec() };
        let fields = Fields::of(&head.envelope, request.items());
        let profile = ModelProfile::declared(engine, &fields, options);
        let head_size = engine.head_facts(&head, chain).size(&head).tokens;
        let budget =
            Budget::new(&profile.settings, profile.settings.policy, profile.limits(&fields, None), head_size);
        let (window, window_source) = profile.window();
        Self {
            window,
            window_source,
            prices: profile.prices(),
            token_ratio: profile.facts.token_ratio,
            cache_lifetime: profile.cache_lifetime(&fields),
            bought_cache_lifetime: fields.cache_lifetime,
            narrative_length: budget.summary / 2,
        }
    }
}
