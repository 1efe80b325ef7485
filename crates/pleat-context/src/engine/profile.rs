//! What is known of a request's model: from the settings, the server, the table, and past refusals.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use pleat_core::dialect::fields::Fields;
use pleat_core::models::{self, ModelFacts, Prices};
use pleat_core::plan::budget::{Budget, Limits};
use pleat_core::plan::gauge::{Gauge, Reading};
use pleat_core::plan::policy::Policy;
use pleat_core::plan::settings::Settings;
use pleat_core::{Digest, Timestamp, Tokens};
use pleat_store::Note;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::lookup::Base;
use super::{Engine, PrepareOptions};
use crate::{Error, WindowSource, log};

/// The window of a model that nothing is known about.
pub const ASSUMED_WINDOW: Tokens = Tokens(128_000);
/// Servers are restarted with other windows and plans change, so what is learned expires.
const STATED_LIMIT_LIFETIME: Duration = Duration::from_secs(6 * 3_600);
const GUESSED_LIMIT_LIFETIME: Duration = Duration::from_secs(1_800);
const RATIO_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3_600);
const SMALLEST_GUESS: Tokens = Tokens(2_000);
/// A ratio that moved less than this is not worth a write.
const RATIO_TOLERANCE: f64 = 0.05;
/// A conversation whose provider drops part of the prompt must not teach others to undercount.
const LEAST_SHARED_RATIO: f64 = 0.8;
const MOST_MODELS: NonZeroUsize = NonZeroUsize::MIN.saturating_add(63);

/// The facts of the models that were named lately, by the hash of the name. Reading a name takes several patterns.
pub(super) struct KnownModels(Mutex<LruCache<Digest, ModelFacts>>);

impl Default for KnownModels {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(MOST_MODELS)))
    }
}

impl KnownModels {
    fn lookup(&self, name: &str) -> ModelFacts {
        self.0.lock().get_or_insert(Digest::of(name.as_bytes()), || models::lookup(name)).clone()
    }
}

/// What refusals have shown about a model on one server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Learned {
    pub(crate) window: Option<Tokens>,
    pub(crate) bytes: Option<u64>,
    /// Whether the refusal named no limit, and a size that was accepted stands in for it.
    pub(crate) is_guess: bool,
    pub(crate) output_counts: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct ModelProfile {
    pub(crate) model: String,
    pub(crate) settings: Arc<Settings>,
    pub(crate) facts: ModelFacts,
    pub(crate) learned: Learned,
    server_window: Option<Tokens>,
    /// Names the model on its server, for this tenant.
    place: Digest,
}

impl ModelProfile {
    /// The profile as far as it is known without the store.
    pub(crate) fn declared(engine: &Engine, fields: &Fields, options: &PrepareOptions) -> Self {
        let model = options.model.as_ref().unwrap_or(&fields.model).clone();
        Self {
            settings: engine.config().settings_for(&model),
            facts: engine.shared.models.lookup(&model),
            learned: Learned::default(),
            server_window: options.server_window,
            place: Digest::of_fields(&[
                engine.tenant().as_bytes(),
                options.upstream.as_bytes(),
                model.as_bytes(),
            ]),
            model,
        }
    }

    pub(crate) fn of(engine: &Engine, fields: &Fields, options: &PrepareOptions) -> Result<Self, Error> {
        let profile = Self::declared(engine, fields, options);
        Ok(Self { learned: profile.read(engine, "limits")?.unwrap_or_default(), ..profile })
    }

    pub(crate) fn window(&self) -> (Tokens, WindowSource) {
        let declared = self.declared_window();
        self.learned
            .window
            .filter(|learned| *learned < declared.0)
            .map_or(declared, |learned| (learned, WindowSource::Learned))
    }

    /// Whether `guess` is likelier to be the window than the size of a request with content that pleat cannot see,
    /// such as a file by its id. A guess folds every conversation on the model.
    pub(crate) fn believes(&self, guess: Tokens) -> bool {
        match self.declared_window() {
            (_, WindowSource::Assumed) => guess >= SMALLEST_GUESS,
            (declared, _) => guess >= SMALLEST_GUESS.max(declared / 8),
        }
    }

    fn declared_window(&self) -> (Tokens, WindowSource) {
        let configured = self.settings.window.map(|window| (window, WindowSource::Configured));
        let stated = self.server_window.map(|window| (window, WindowSource::Server));
        let listed = self
            .facts
            .window
            .map_or((ASSUMED_WINDOW, WindowSource::Assumed), |window| (window, WindowSource::Table));
        configured.or(stated).unwrap_or(listed)
    }

    pub(crate) fn limits(&self, fields: &Fields, retry: Option<Tokens>) -> Limits {
        Limits {
            window: self.window().0,
            output: fields.output_limit,
            bytes: self.settings.max_request_bytes.min(self.learned.bytes.unwrap_or(u64::MAX)),
            images: self.facts.max_images.into(),
            retry,
        }
    }

    /// The budget of a request that is no retry and pays no rent.
    pub(crate) fn plain_budget(&self, fields: &Fields, head: Tokens) -> Budget {
        Budget::new(&self.settings, Policy::Window, self.limits(fields, None), head)
    }

    pub(crate) fn prices(&self) -> Option<Prices> {
        let listed = self.facts.prices.filter(|_| self.server_window.is_none());
        self.settings.prices.or(listed).filter(|prices| prices.input > 0.0)
    }

    pub(crate) fn cache_lifetime(&self, fields: &Fields) -> Duration {
        self.facts.cache_lifetime.max(fields.cache_lifetime.unwrap_or_default())
    }

    /// Whether the provider no longer has the prompt of `base` in its cache for this model.
    pub(crate) fn has_gone_cold(&self, base: &Base, fields: &Fields, now: Timestamp) -> bool {
        let lifetime = self.cache_lifetime(fields).max(base.state.cache_lifetime.unwrap_or_default());
        now.since(base.at) > lifetime || base.state.model != self.model
    }

    pub(crate) fn binds_thinking(&self) -> bool {
        self.settings.binds_thinking.unwrap_or(self.facts.binds_thinking)
    }

    /// Whether the provider wants room for the whole output limit beside the prompt.
    pub(crate) fn output_counts(&self) -> bool {
        self.facts.output_counts_against_window || self.learned.output_counts
    }

    /// The best ratio known: that of this conversation's own `reading`, or else the model's.
    pub(crate) fn ratio(&self, engine: &Engine, reading: Option<Reading>) -> Result<Option<f64>, Error> {
        reading.and_then(Reading::ratio).map_or_else(|| self.read(engine, "ratio"), |ratio| Ok(Some(ratio)))
    }

    pub(crate) fn gauge(&self, ratio: Option<f64>) -> Gauge {
        ratio.map_or(Gauge::blind(self.facts.token_ratio), Gauge::learned)
    }

    pub(crate) fn learn_ratio(
        &self,
        engine: &Engine,
        known: Option<f64>,
        measured: f64,
    ) -> Result<(), Error> {
        let ratio = measured.max(LEAST_SHARED_RATIO);
        if known.is_some_and(|known| (ratio / known.max(LEAST_SHARED_RATIO) - 1.0).abs() < RATIO_TOLERANCE) {
            return Ok(());
        }
        self.write(engine, "ratio", &ratio, RATIO_LIFETIME)
    }

    pub(crate) fn learn_limits(&self, engine: &Engine, learned: Learned) -> Result<(), Error> {
        let lifetime = if learned.is_guess { GUESSED_LIMIT_LIFETIME } else { STATED_LIMIT_LIFETIME };
        if learned == self.learned { Ok(()) } else { self.write(engine, "limits", &learned, lifetime) }
    }

    fn read<T: DeserializeOwned>(&self, engine: &Engine, topic: &str) -> Result<Option<T>, Error> {
        let key = format!("{topic}/{}", self.place);
        engine.store().note(&key, engine.now())?.map(|bytes| log::decode(&key, &bytes)).transpose()
    }

    fn write(
        &self,
        engine: &Engine,
        topic: &str,
        value: &impl Serialize,
        lifetime: Duration,
    ) -> Result<(), Error> {
        let (key, expires) = (format!("{topic}/{}", self.place), Some(engine.now() + lifetime));
        Ok(engine.store().put_note(&Note { key, value: log::encode(value), expires })?)
    }
}
