//! The one Engine: it drives the pure core with a store, a summarizer and a clock.
//!
//! A request goes through [`lookup`] (what it inherits), [`decide`] (what must change), a commit, and only
//! then [`outgoing`] (its bytes). If another writer commits first, it starts over and inherits from that one.

pub(crate) mod assumptions;
mod builder;
mod counts;
pub(crate) mod decide;
mod eviction;
mod handoff;
mod heads;
pub(crate) mod inject;
pub(crate) mod lookup;
pub(crate) mod narrator;
mod options;
pub(crate) mod outgoing;
pub(crate) mod profile;
mod receipt;
mod resent;
mod warnings;

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use pleat_core::wire::request::Request;
use pleat_core::{Dialect, Timestamp, TokenCounter};
use pleat_store::{ConversationKey, Store, StoreError};

pub use self::builder::EngineBuilder;
pub use self::handoff::Handoff;
pub use self::options::PrepareOptions;
pub(crate) use self::receipt::MOST_RETRIES;
pub use self::receipt::{Receipt, Recovery};
pub use self::resent::{HeldHistory, Replacement};
use crate::archive::Archive;
use crate::assembly::Assembler;
use crate::namespace::Namespace;
use crate::{Clock, Config, Conversation, Error, Event, EventKind, Report, Summarizer};

/// Of racing writers one wins each round, so this bounds how many may race on one history.
const MOST_ATTEMPTS: usize = 256;

type Listener = Arc<dyn Fn(&Event) + Send + Sync>;
type Section = (String, Box<dyn Fn(&str) -> Option<String> + Send + Sync>);

/// Makes requests fit. Clones share everything, and may be used from any thread.
///
/// Its methods block: on the store, and on a summarizer when a fold needs one. Async code calls them
/// through its runtime's `spawn_blocking`.
#[derive(Clone)]
pub struct Engine {
    shared: Arc<Shared>,
    owner: Namespace,
}

struct Shared {
    store: Arc<dyn Store>,
    config: Config,
    counter: Arc<dyn TokenCounter>,
    clock: Arc<dyn Clock>,
    summarizer: Option<Arc<dyn Summarizer>>,
    summarizes_in_background: bool,
    assembler: Option<Assembler>,
    /// What feeds the assembler; chains that are fed differently share no decisions.
    assembler_scope: String,
    sections: Vec<Section>,
    listener: Listener,
    recent: resent::Recent,
    /// Held while the reserve for narratives is read and written.
    reserve: Mutex<()>,
    warnings: warnings::Given,
    heads: heads::Heads,
    read_ahead: decide::ReadAhead,
    models: profile::KnownModels,
    eviction: Option<eviction::Eviction>,
}

/// A request that is ready to send. Every decision in it has been stored.
#[derive(Debug)]
#[non_exhaustive]
pub struct Prepared {
    /// The bytes to send: the very ones that came in, if nothing had to change.
    pub body: Bytes,
    /// What was done to it.
    pub report: Report,
    /// Where to report the provider's answer.
    pub receipt: Receipt,
}

impl Engine {
    /// Starts an Engine with the defaults: a store in memory, no summarizer, and each model's own window.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::default()
    }

    /// Prepares a request whose `body` holds the whole history, in any dialect.
    pub fn prepare(&self, body: impl Into<Bytes>) -> Result<Prepared, Error> {
        self.prepare_with(body, &PrepareOptions::new())
    }

    /// Like [`prepare`](Self::prepare), with options for this request.
    pub fn prepare_with(&self, body: impl Into<Bytes>, options: &PrepareOptions) -> Result<Prepared, Error> {
        if let Some(eviction) = &self.shared.eviction {
            eviction.sweep_if_due(self.store(), self.now())?;
        }
        resent::prepare(&self.for_request(options), body.into(), options)
    }

    /// Like [`prepare_with`](Self::prepare_with), for a caller that has the items and no body. Its cost does not
    /// grow with the bytes of the folded history.
    #[doc(hidden)]
    pub fn prepare_parsed(&self, request: &Request, options: &PrepareOptions) -> Result<Prepared, Error> {
        resent::prepare_parsed(&self.for_request(options), request, options)
    }

    /// Whether `body` fits with no help. It asks nothing of the store, so it works when the store does not.
    #[doc(hidden)]
    pub fn fits_as_is(&self, body: &Bytes, options: &PrepareOptions) -> Result<bool, Error> {
        resent::fits_as_is(&self.for_request(options), body, options)
    }
    /// Opens the conversation `id`, whose history pleat keeps, and creates it if it is new.
    pub fn conversation(&self, id: &str, dialect: Dialect) -> Result<Conversation, Error> {
        Conversation::open(self, id, dialect)
    }

    /// The originals, and the record of what was done with them.
    pub fn archive(&self) -> Archive {
        let Shared { store, clock, config, listener, .. } = &*self.shared;
        Archive::new(
            Arc::clone(store),
            self.owner.clone(),
            Arc::clone(clock),
            config.clone(),
            Arc::clone(listener),
        )
    }

    /// This Engine for one tenant, who shares no conversation, handle or learned limit with any other.
    #[must_use]
    pub fn for_tenant(&self, tenant: &str) -> Self {
        Self { shared: Arc::clone(&self.shared), owner: Namespace::of_tenant(tenant) }
    }

    /// This Engine for one user of its tenant, who shares no conversation, decision or handle with any other, nor with
    /// requests that name no user. Its [`archive`](Self::archive) searches and forgets that user's alone.
    #[must_use]
    pub fn for_user(&self, user: &str) -> Self {
        Self { shared: Arc::clone(&self.shared), owner: self.owner.with_user(user) }
    }

    /// Loads the tokenizer and the model table now, so that the first request does not wait for them.
    pub fn warm_up(&self) {
        self.counter().count("warm up");
        pleat_core::models::lookup("");
    }

    pub(crate) fn store(&self) -> &dyn Store {
        &*self.shared.store
    }

    pub(crate) fn config(&self) -> &Config {
        &self.shared.config
    }

    pub(crate) fn counter(&self) -> &dyn TokenCounter {
        &*self.shared.counter
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.shared.clock.now()
    }

    pub(crate) fn tenant(&self) -> &str {
        self.owner.tenant()
    }

    pub(crate) fn user(&self) -> Option<&str> {
        self.owner.user()
    }

    /// What the store knows as the tenant of this Engine's conversations.
    pub(crate) fn namespace(&self) -> &str {
        self.owner.as_str()
    }

    pub(crate) fn key(&self, id: &str) -> ConversationKey {
        self.owner.key(id)
    }

    pub(crate) fn emit(&self, conversation: &str, kind: EventKind) {
        (self.shared.listener)(&self.owner.event(conversation, kind));
    }

    fn for_request(&self, options: &PrepareOptions) -> Self {
        options.user.as_ref().map_or_else(|| self.clone(), |user| self.for_user(user))
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine")
            .field("tenant", &self.tenant())
            .field("user", &self.user())
            .finish_non_exhaustive()
    }
}

/// Runs `attempt` until no other writer comes between its reading and its commit.
pub(crate) fn until_uncontested<T>(mut attempt: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
    for _ in 1..MOST_ATTEMPTS {
        match attempt() {
            Err(Error::Store(StoreError::Conflict)) => {}
            outcome => return outcome,
        }
    }
    attempt()
}
