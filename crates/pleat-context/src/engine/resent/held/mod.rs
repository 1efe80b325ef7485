//! A history whose client calls the model by itself, and lets a plugin replace what it holds.
//!
//! After a fold such a client holds only the view: the checkpoint and the tail. [`restore`] finds the send that the
//! view was made from, and puts the folded items back. The rest of the Engine thus sees one history that only grows,
//! as it does behind the proxy, with one ledger, one set of pins and one account.
//!
//! pleat learns of a request only after it was sent, so nothing is decided when a call is recorded. The view changes
//! in [`HeldHistory::fold`] alone, which is stored before the client gets it.

mod outline;
mod replacement;
mod restore;

use std::sync::Arc;

use pleat_core::history::chain::Chain;
use pleat_core::history::continuity::reply_starts;
use pleat_core::history::item::Item;
use pleat_core::history::overlay::Overlay;
use pleat_core::wire::request::Request;
use pleat_core::{Digest, Timestamp, Tokens, Usage};

use self::outline::Outline;
pub(crate) use self::outline::checkpoint_alone;
pub use self::replacement::Replacement;
use self::restore::Restored;
use super::ClientRequest;
use crate::engine::narrator::EarlierAttempts;
use crate::engine::until_uncontested;
use crate::log::InForce;
use crate::{Engine, Error, PrepareOptions, Prepared};

/// What a client holds of one conversation, as its plugin reports it.
#[derive(Debug)]
pub struct HeldHistory {
    engine: Engine,
    options: PrepareOptions,
    request: Request,
    root: Digest,
    outline: Outline,
}

/// What the Engine must know of a request that stands for a held history.
#[derive(Clone, Debug)]
pub(crate) struct Holding {
    pub(crate) purpose: Purpose,
    /// The size of the system prompt and the tools, which a plugin cannot see, by pleat's count.
    pub(crate) head: Tokens,
    /// The outline of what the client holds now.
    outline: Outline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The request was sent as it is.
    Record,
    /// Its view may change. If `can_continue`, the model can be asked to go on from the last request that was sent.
    Fold { can_continue: bool },
}

impl HeldHistory {
    /// The history in `body`, whose tools need only name those for recall. `options` must name the dialect, and
    /// the session, which tells it from others that open with the same words.
    pub fn new(engine: &Engine, body: &[u8], options: PrepareOptions) -> Result<Self, Error> {
        let named = options.dialect.zip(options.session.as_deref());
        let (dialect, session) =
            named.ok_or_else(|| Error::Invalid("no dialect or session is named".to_owned()))?;
        let request = Request::parse(dialect, body)?;
        let root = super::root(engine, dialect, &options);
        let outline = Outline::of_held(engine, &root, session, request.items())?;
        Ok(Self { engine: engine.clone(), options, request, root, outline })
    }

    /// Records the call that the model's latest reply answered, with what the provider reported for it.
    pub fn record_call(&self, usage: Option<Usage>, sent_at: Timestamp) -> Result<(), Error> {
        let Some(sent) = reply_starts(self.request.items()).next_back() else { return Ok(()) };
        let restored = self.restore(sent)?;
        let head = restored.head.or_else(|| Some(self.unseen_part(usage?.prompt, sent))).unwrap_or_default();
        let holding = Holding { purpose: Purpose::Record, head, outline: self.outline.before(sent) };
        let (prepared, _) = self.prepare(&restored, holding, self.options.clone().written_at(&[sent_at]))?;
        prepared.receipt.report_usage(usage)
    }

    /// Whether [`fold`](Self::fold) would change the history now, with no force.
    pub fn is_due(&self) -> Result<bool, Error> {
        Ok(self.decide(self.options.clone().dry_run(), false)?.is_some())
    }

    /// What the client is to hold from now on; `None` if that is what it holds. `options` adds a focus, force or the
    /// agent's model. `can_continue` says whether that model can be asked to go on from the last request.
    pub fn fold(
        &self,
        options: impl FnOnce(PrepareOptions) -> PrepareOptions,
        can_continue: bool,
    ) -> Result<Option<Replacement>, Error> {
        self.decide(options(self.options.clone()), can_continue)
    }

    /// The items that the client holds, in the order that a [`Replacement`] counts them.
    pub fn items(&self) -> &[Item] {
        self.request.items()
    }

    fn decide(&self, options: PrepareOptions, can_continue: bool) -> Result<Option<Replacement>, Error> {
        let restored = self.restore(self.items().len())?;
        if restored.items.is_empty() {
            return Ok(None);
        }
        let (purpose, head) = (Purpose::Fold { can_continue }, restored.head.unwrap_or_default());
        let holding = Holding { purpose, head, outline: self.outline.clone() };
        let (prepared, in_force) = self.prepare(&restored, holding, options)?;
        let chain = Chain::new(&restored.items, &restored.links);
        // A checkpoint that an earlier call made may never have reached the client.
        let is_news =
            prepared.report.fold.is_some() || self.outline.lacks_the_checkpoint_of(&in_force.overlay);
        Ok(is_news.then(|| Replacement::of(self, chain, &in_force.overlay)))
    }

    fn prepare(
        &self,
        restored: &Restored,
        holding: Holding,
        options: PrepareOptions,
    ) -> Result<(Prepared, Arc<InForce>), Error> {
        let options = PrepareOptions { holding: Some(holding), ..options };
        let request = self.request.with_items(&restored.items);
        let whole = ClientRequest::new(&self.engine, &options, None, self.root, &request, &restored.links);
        let mut attempts = EarlierAttempts::default();
        let (prepared, outcome) = until_uncontested(|| whole.attempt(None, &mut attempts))?;
        Ok((prepared, outcome.in_force))
    }

    /// What a `reported` prompt holds beyond the first `len` items, by pleat's count.
    fn unseen_part(&self, reported: Tokens, len: usize) -> Tokens {
        let model = self.options.model.as_deref().unwrap_or_default();
        let seen: Tokens = self.items()[..len].iter().map(|item| item.tokens(self.engine.counter())).sum();
        reported.scaled(1.0 / pleat_core::models::lookup(model).token_ratio) - seen
    }
}

impl Holding {
    /// The anchor of the send: what the client holds once this request is dealt with.
    pub(super) fn anchor(&self, engine: &Engine, chain: Chain<'_>, overlay: &Overlay) -> i64 {
        let is_replaced = self.purpose != Purpose::Record;
        let replaced = is_replaced.then(|| self.outline.after_replacement(engine, chain, overlay));
        replaced.as_ref().unwrap_or(&self.outline).anchor()
    }
}
