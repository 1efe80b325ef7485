//! A conversation whose history pleat keeps. What is stored is what is sent, so each request extends the last.

mod append;
mod copy;
mod history;
mod item;
mod prepare;
mod rewrite;
mod truncate;

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use pleat_core::dialect::head::Head;
use pleat_core::wire::json::Json;
use pleat_core::wire::request::{Envelope, Request};
use pleat_core::{Dialect, Handle};

use self::history::Snapshot;
pub use self::item::{NewItem, StoredItem};
pub use self::rewrite::Rewrite;
use crate::archive::Archive;
use crate::engine::until_uncontested;
use crate::{Engine, Error};

/// A conversation whose history pleat keeps. Open one with [`Engine::conversation`].
///
/// Every method sees what any other handle, thread or process has done, and every change is durable when it
/// returns. Items and fields go in as anything that prints as JSON: a `serde_json::Value`, or JSON text.
#[derive(Clone)]
pub struct Conversation {
    engine: Engine,
    dialect: Dialect,
    local: Arc<Mutex<Local>>,
}

/// What a handle and its clones keep in memory.
struct Local {
    snapshot: Snapshot,
    head: Arc<Head>,
    folds_into_child: bool,
}

impl Conversation {
    pub(crate) fn open(engine: &Engine, id: &str, dialect: Dialect) -> Result<Self, Error> {
        check_id(id)?;
        let snapshot = until_uncontested(|| Snapshot::open(engine, engine.key(id), dialect))?;
        let head = Arc::new(Head { envelope: Envelope::from_fields(dialect, b"{}")?, items: Vec::new() });
        let local = Arc::new(Mutex::new(Local { snapshot, head, folds_into_child: false }));
        Ok(Self { engine: engine.clone(), dialect, local })
    }

    /// Its id. That changes when a fold [continues it in a child](Self::fold_into_child).
    pub fn id(&self) -> String {
        self.local.lock().snapshot.key.id.clone()
    }

    /// The dialect of its items and requests.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Sets all that its requests hold beside the history: the model, the system prompt, the tools and so on.
    /// In Chat, the system prompt goes in as `"messages": [{"role": "system", …}]`.
    ///
    /// The fields belong to this handle and its clones, and are set again after each opening.
    pub fn set_fields(&self, fields: impl fmt::Display) -> Result<(), Error> {
        let fields = fields.to_string();
        let envelope = Envelope::from_fields(self.dialect, fields.as_bytes())?;
        let has_items = Json::trusted(&fields).get(self.dialect.history_field()).is_some();
        let request = has_items.then(|| Request::parse(self.dialect, fields.as_bytes())).transpose()?;
        let (items, chain) = request.as_ref().map_or((&[][..], &[][..]), Request::head_and_chain);
        if !chain.is_empty() {
            return Err(Error::Invalid(
                "the fields may hold system messages only: append the other items".to_owned(),
            ));
        }
        self.local.lock().head = Arc::new(Head { envelope, items: items.to_vec() });
        Ok(())
    }

    /// Whether a fold ends the conversation, with the reason "compacted", and continues it in a child. The
    /// child has the whole history, and this handle moves on to it. By default a fold happens in place.
    pub fn fold_into_child(&self, enabled: bool) {
        self.local.lock().folds_into_child = enabled;
    }

    /// The id of the conversation that this one was forked or continued from.
    pub fn parent(&self) -> Result<Option<String>, Error> {
        Ok(self.snapshot()?.state.parent.map(|parent| parent.id))
    }

    /// The id of the child that took its place, if a fold ended it.
    pub fn continued_in(&self) -> Result<Option<String>, Error> {
        Ok(self.snapshot()?.owned().continued_in)
    }

    /// The whole history, folded items included.
    pub fn items(&self) -> Result<Vec<StoredItem>, Error> {
        let history = self.snapshot()?.history;
        Ok((0..history.len()).map(|position| StoredItem::of(&history.record(position))).collect())
    }

    /// Keeps `item` whole in every later request.
    pub fn pin(&self, item: &Handle) -> Result<(), Error> {
        self.archive().order_pin(item).map(drop)
    }

    /// Undoes the latest fold, from the next request on and for as long as that fits.
    pub fn undo_fold(&self) -> Result<(), Error> {
        self.archive().order_unfold(&self.id())
    }

    /// Stores `text` under the conversation, to be searched and read by its handle.
    pub fn store_artifact(&self, kind: &str, label: &str, text: &str) -> Result<Handle, Error> {
        self.archive().store_artifact(&self.writable()?.key.id, kind, label, text)
    }

    /// The archive of this conversation alone: recall by handle, and the recall tools for its model.
    pub fn archive(&self) -> Archive {
        self.engine.archive().within(&self.id())
    }

    /// The conversation as the store has it now.
    fn snapshot(&self) -> Result<Snapshot, Error> {
        let mut local = self.local.lock();
        until_uncontested(|| local.snapshot.refresh(&self.engine))?;
        Ok(local.snapshot.clone())
    }

    fn writable(&self) -> Result<Snapshot, Error> {
        let snapshot = self.snapshot()?;
        snapshot.owned().continued_in.map_or(Ok(snapshot), |continued_in| Err(Error::Ended { continued_in }))
    }

    /// Runs `change` on the latest snapshot, again if another writer came between that and its commit.
    fn change<T>(&self, mut change: impl FnMut(&Snapshot) -> Result<T, Error>) -> Result<T, Error> {
        until_uncontested(|| change(&self.writable()?))
    }

    fn head(&self) -> Arc<Head> {
        Arc::clone(&self.local.lock().head)
    }
}

fn check_id(id: &str) -> Result<(), Error> {
    if id.is_empty() || id.contains('\0') {
        return Err(Error::Invalid("a conversation's id must not be empty or hold a NUL".to_owned()));
    }
    Ok(())
}

impl fmt::Debug for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversation")
            .field("id", &self.id())
            .field("dialect", &self.dialect)
            .finish_non_exhaustive()
    }
}
