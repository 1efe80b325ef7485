//! Puts an [`Engine`] together.

use std::fmt;
use std::sync::Arc;

use pleat_core::TokenCounter;
use pleat_core::text::count::O200k;
use pleat_store::{SqliteStore, Store};

use super::counts::CachedCounter;
use super::eviction::Eviction;
use super::{Engine, Listener, Section, Shared};
use crate::assembly::Assembler;
use crate::{Clock, Config, Error, Event, Summarizer, clock};

/// Puts an [`Engine`] together. Every part has a working default.
#[derive(Default)]
#[must_use]
pub struct EngineBuilder {
    store: Option<Arc<dyn Store>>,
    store_limit: Option<u64>,
    config: Config,
    window: Option<u64>,
    counter: Option<Arc<dyn TokenCounter>>,
    clock: Option<Arc<dyn Clock>>,
    summarizer: Option<Arc<dyn Summarizer>>,
    summarizes_in_background: bool,
    assembler: Option<Assembler>,
    sections: Vec<Section>,
    listeners: Vec<Listener>,
}

impl EngineBuilder {
    /// Where the log is kept; see [`store::open`](crate::store::open). The default is in memory.
    pub fn store(self, store: Arc<dyn Store>) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Lets whole conversations go, originals and all, to keep the store at about `bytes`. Only for a store that
    /// nobody reads back, of clients that keep their own history.
    #[doc(hidden)]
    pub fn evict_above(self, bytes: u64) -> Self {
        Self { store_limit: Some(bytes), ..self }
    }

    /// The settings.
    pub fn config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// The window of every model, whatever the settings and the model table say.
    pub fn window(self, tokens: u64) -> Self {
        Self { window: Some(tokens), ..self }
    }

    /// What counts text. The default is the setting `tokenizer`, or else OpenAI's `o200k_base`. Any counter is
    /// calibrated on reported usage.
    pub fn counter(self, counter: Arc<dyn TokenCounter>) -> Self {
        Self { counter: Some(counter), ..self }
    }

    /// What tells the time. The default is the system's clock.
    pub fn clock(self, clock: impl Clock + 'static) -> Self {
        Self { clock: Some(Arc::new(clock)), ..self }
    }

    /// Who writes narratives. Without one it is the request's [`agent_model`](crate::PrepareOptions::agent_model),
    /// and without that a checkpoint is the ledger alone.
    pub fn summarizer(self, summarizer: impl Summarizer + 'static) -> Self {
        Self { summarizer: Some(Arc::new(summarizer)), ..self }
    }

    /// Whether narratives are written ahead of time, on another thread. A request then waits for one only if
    /// it would not otherwise fit, and only briefly. By default a fold waits for its narrative.
    pub fn summarize_in_background(self, in_background: bool) -> Self {
        Self { summarizes_in_background: in_background, ..self }
    }

    /// What adds context to each of the user's turns.
    pub fn assembler(self, assembler: Assembler) -> Self {
        Self { assembler: Some(assembler), ..self }
    }

    /// Adds a section to each checkpoint. `write` gets the conversation's id, at the time of the fold.
    pub fn section(
        mut self,
        title: &str,
        write: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.sections.push((title.to_owned(), Box::new(write)));
        self
    }

    /// Adds a listener. It is called on the thread that does the work, so it should return quickly.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.listeners.push(Arc::new(listener));
        self
    }

    /// The Engine.
    pub fn build(self) -> Result<Engine, Error> {
        let Self { mut config, listeners, .. } = self;
        if let Some(window) = self.window {
            config.set("window", &window.to_string()).map_err(|error| Error::Invalid(error.to_string()))?;
        }
        let store = match self.store {
            Some(store) => store,
            None => Arc::new(SqliteStore::in_memory()?),
        };
        let counter = self.counter.map_or_else(|| configured_counter(&config), Ok)?;
        let assembler = self.assembler.map(|assembler| assembler.or_counter(&counter));
        let shared = Shared {
            store,
            config,
            counter: Arc::new(CachedCounter::new(counter)),
            clock: self.clock.unwrap_or_else(|| Arc::new(clock::system_time)),
            summarizer: self.summarizer,
            summarizes_in_background: self.summarizes_in_background,
            assembler_scope: assembler.as_ref().map(Assembler::scope).unwrap_or_default(),
            assembler,
            sections: self.sections,
            listener: Arc::new(move |event| listeners.iter().for_each(|listener| listener(event))),
            recent: Default::default(),
            heads: Default::default(),
            read_ahead: Default::default(),
            models: Default::default(),
            eviction: self.store_limit.map(Eviction::new),
            reserve: Default::default(),
            warnings: Default::default(),
        };
        Ok(Engine { shared: Arc::new(shared), owner: Default::default() })
    }
}

fn configured_counter(config: &Config) -> Result<Arc<dyn TokenCounter>, Error> {
    let Some(path) = &config.sections().tokenizer else { return Ok(Arc::new(O200k)) };
    #[cfg(feature = "tokenizer")]
    let counter = crate::tokenizer::TokenizerFile::read(path).map(|file| Arc::new(file) as _);
    #[cfg(not(feature = "tokenizer"))]
    let counter = Err("pleat-context was built without its feature `tokenizer`");
    counter.map_err(|cause| Error::Invalid(format!("cannot use the tokenizer {}: {cause}", path.display())))
}

impl fmt::Debug for EngineBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EngineBuilder").field("config", &self.config).finish_non_exhaustive()
    }
}
