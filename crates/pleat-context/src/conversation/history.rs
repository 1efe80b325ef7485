//! A conversation's items in memory, kept level with the store at the cost of what changed.
//!
//! A link here is made when an item is appended and then stays, whatever is rewritten. So an item keeps its
//! handle for life, and one that is popped and typed again is another item.

use std::sync::Arc;

use pleat_core::{Dialect, Digest};
use pleat_store::{ConversationKey, StateChange, StoreError, Write};

use super::rewrite;
use crate::engine::lookup::{Inherited, Lookup};
use crate::log::history::{History, Record};
use crate::log::records::{ConversationState, Owned};
use crate::log::{self, InForce};
use crate::{Engine, Error};

/// More new items than this are read with one query for the whole history.
const MOST_READ_SINGLY: usize = 64;

/// A conversation at one revision.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub(super) key: ConversationKey,
    pub(super) dialect: Dialect,
    pub(super) revision: u64,
    pub(super) state: ConversationState,
    pub(super) history: Arc<History>,
    /// The items with a confirmation that has not yet been made void.
    pub(super) confirmations: Vec<usize>,
    /// The decisions of the latest request prepared here, to save loading them.
    pub(super) in_force: Option<Arc<InForce>>,
}

impl Snapshot {
    /// A conversation that the store does not have yet.
    pub(super) fn unborn(key: ConversationKey, dialect: Dialect) -> Self {
        let state = ConversationState { owned: Some(Owned::default()), ..ConversationState::default() };
        Self {
            key,
            dialect,
            revision: 0,
            state,
            history: Arc::default(),
            confirmations: Vec::new(),
            in_force: None,
        }
    }

    pub(super) fn open(engine: &Engine, key: ConversationKey, dialect: Dialect) -> Result<Self, Error> {
        let mut snapshot = Self::unborn(key, dialect);
        if engine.store().conversation(&snapshot.key)?.is_none() {
            engine.store().commit(&[snapshot.write(engine, &snapshot.state)])?;
        }
        snapshot.refresh(engine)?;
        Ok(snapshot)
    }

    /// Catches up with the store. Fails with a conflict if the items changed while they were being read.
    pub(super) fn refresh(&mut self, engine: &Engine) -> Result<(), Error> {
        let id = &self.key.id;
        let record =
            engine.store().conversation(&self.key)?.ok_or_else(|| Error::UnknownConversation(id.clone()))?;
        let state: ConversationState = log::decode("conversation", &record.state)?;
        let owned = state.owned.as_ref().ok_or_else(|| {
            Error::Invalid(format!("the history of conversation {id:?} is kept by its client"))
        })?;
        if record.dialect != self.dialect {
            return Err(Error::Invalid(format!("conversation {id:?} is in the {} dialect", record.dialect)));
        }
        if owned.edition != self.owned().edition || !self.read_appended(engine, owned)? {
            self.history = Arc::new(self.read_all(engine, owned, record.revision)?);
            self.confirmations.clear();
            self.find_confirmations(engine, 0);
        }
        (self.revision, self.state) = (record.revision, state);
        Ok(())
    }

    /// Reads the items after those in memory, and says whether that was all that changed.
    fn read_appended(&mut self, engine: &Engine, owned: &Owned) -> Result<bool, Error> {
        let (mut newest_first, mut next) = (Vec::new(), owned.tip.clone());
        let known = self.history.tip();
        while next != known {
            let entry = next
                .filter(|_| newest_first.len() < MOST_READ_SINGLY)
                .map(|handle| engine.store().entry(&self.key, &handle));
            let Some(entry) = entry.transpose()?.flatten() else { return Ok(false) };
            newest_first.push(Record::read(self.dialect, &entry)?);
            next = entry.parent;
        }
        let known = self.history.len();
        newest_first.into_iter().rev().for_each(|record| Arc::make_mut(&mut self.history).push(record));
        self.find_confirmations(engine, known);
        Ok(true)
    }

    fn find_confirmations(&mut self, engine: &Engine, from: usize) {
        let records = (from..self.history.len()).map(|position| self.history.record(position));
        let valid = records
            .filter(|record| !record.meta.expired && rewrite::confirms(engine.config(), &record.display));
        self.confirmations.extend(valid.map(|record| record.meta.position));
    }

    fn read_all(&self, engine: &Engine, owned: &Owned, revision: u64) -> Result<History, Error> {
        let history = History::load(engine.store(), &self.key, self.dialect, owned.tip.as_ref())?;
        match history.len() {
            len if len == owned.len => Ok(history),
            _ if engine.store().conversation(&self.key)?.is_none_or(|now| now.revision != revision) => {
                Err(StoreError::Conflict.into())
            }
            len => Err(Error::damaged(&self.key.id, format_args!("it has {len} of its {} items", owned.len))),
        }
    }

    pub(super) fn owned(&self) -> Owned {
        self.state.owned.clone().unwrap_or_default()
    }

    /// A durable write of `state`, which fails if anyone has changed the conversation since this snapshot.
    pub(super) fn write(&self, engine: &Engine, state: &ConversationState) -> Write {
        let mut write = Write::to(self.key.clone(), engine.now());
        write.state = Some(StateChange {
            expected_revision: self.revision,
            dialect: self.dialect,
            state: log::encode(state),
        });
        write.flush = true;
        write
    }

    /// What the next request inherits.
    pub(super) fn inherited(&self, engine: &Engine) -> Result<Inherited, Error> {
        let (chain, key_of) = (self.history.chain(), |link: &Digest| send_key(&self.key, link));
        Lookup { engine, chain, key_of: &key_of, session: None, known: self.in_force.as_ref() }
            .deepest(0..chain.len(), |_| true)
    }
}

/// A fork shares its parent's links and not its sends, so a send's key has the conversation in it.
pub(super) fn send_key(conversation: &ConversationKey, link: &Digest) -> Digest {
    Digest::of_fields(&[b"owned", conversation.tenant.as_bytes(), conversation.id.as_bytes(), &link.0])
}
