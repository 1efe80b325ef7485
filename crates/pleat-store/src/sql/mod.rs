//! The contract, written once in the SQL that SQLite and PostgreSQL have in common.
//!
//! A change is a script: statements that need none of each other's results. So a backend only has to run
//! queries and scripts, and one that is across a network can send a whole script at once.

mod notes;
mod reads;
mod row;
mod statement;
mod verify;
mod writes;

use pleat_core::{Digest, Handle, Timestamp};

pub(crate) use reads::entries_by_id;
pub(crate) use row::{Columns, Row};
pub(crate) use statement::{Param, Statement, sql};
pub(crate) use writes::{claim_if_idle, forget_script, sweep_blobs};

use crate::records::{
    ConversationKey, ConversationRecord, Damage, Document, Entry, EntryKind, FoundSend, Hit, Note,
    SearchQuery, StoredSend, Write,
};
use crate::{Result, Store, StoreError, search};

/// A database that holds pleat's tables.
pub(crate) trait Backend: Send + Sync {
    /// What a script must run before it adds a send, for the sake of [`Self::settled_sequence`].
    const BEFORE_A_SEND: Option<&'static str>;

    /// Runs a query, and reads each row with `read`.
    fn query<T>(&self, query: &Statement<'_>, read: impl Fn(&mut Row<'_>) -> Result<T>) -> Result<Vec<T>>;

    /// Tries `query` with each of `keys` as its first parameter, last key first, and reads the first row found.
    fn query_last<T>(
        &self,
        query: &Statement<'_>,
        keys: &[Digest],
        read: impl Fn(&mut Row<'_>) -> Result<T>,
    ) -> Result<Option<T>>;

    /// Runs a script in one transaction, or fails with [`StoreError::Conflict`] if one of its required
    /// statements changes no row. The script may be asked for again, to retry it.
    fn transact<'a, S>(&self, guarantee: Guarantee, script: impl Fn() -> S) -> Result<()>
    where
        S: IntoIterator<Item = Statement<'a>>;

    /// What the database's own checks find wrong with it.
    fn physical_damage(&self) -> Result<Vec<String>>;

    /// A sequence number up to which no further send can appear.
    fn settled_sequence(&self) -> Result<u64>;

    /// [`Store::forget`], for when the usual script has met a full disk.
    fn forget_without_room(&self, key: &ConversationKey, idle_since: Option<Timestamp>) -> Result<bool>;

    /// [`Store::used_bytes`].
    fn size(&self) -> Result<u64>;

    /// [`Store::bytes_freed_by`].
    fn share_of_size(&self, key: &ConversationKey) -> Result<Option<u64>>;

    /// [`Store::has_room`].
    fn check_room(&self) -> Result<bool>;

    /// Runs a query that has at most one row.
    fn query_one<T>(
        &self,
        query: &Statement<'_>,
        read: impl Fn(&mut Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.query(query, read)?.pop())
    }

    /// Like [`Self::query_one`], for a small row that an index finds at once. It may hold up a writer, so it is not for
    /// items and documents, which can have megabytes.
    fn query_by_key<T>(
        &self,
        query: &Statement<'_>,
        read: impl Fn(&mut Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.query_one(query, read)
    }
}

/// What a transaction needs beyond atomicity. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Guarantee {
    /// It survives the death of the process.
    Ordinary,
    /// It survives a power cut.
    Flush,
    /// It removes text: no copy may stay behind, and no other removal may run beside it.
    Erase,
}

/// Whether a transaction applied, for those whose conflict is an answer and not a failure.
pub(crate) fn applied(outcome: Result<()>) -> Result<bool> {
    match outcome {
        Err(StoreError::Conflict) => Ok(false),
        other => other.map(|()| true),
    }
}

impl<B: Backend> Store for B {
    fn commit(&self, writes: &[Write]) -> Result<()> {
        writes::commit(self, writes)
    }

    fn deepest_send(&self, keys: &[Digest], session: Option<&str>) -> Result<Option<FoundSend>> {
        reads::deepest_send(self, keys, session)
    }

    fn record_reply(&self, key: &Digest, attempt: u32, reply: &[u8]) -> Result<()> {
        writes::record_reply(self, key, attempt, reply)
    }

    fn sends(&self, conversation: &ConversationKey, limit: usize) -> Result<Vec<StoredSend>> {
        reads::sends(self, conversation, limit)
    }

    fn sends_after(&self, tenant: &str, after: u64, limit: usize) -> Result<Vec<StoredSend>> {
        reads::sends_after(self, tenant, after, limit)
    }

    fn sends_with_anchor(
        &self,
        tenant: &str,
        anchor: i64,
        session: Option<&str>,
        limit: usize,
    ) -> Result<Vec<StoredSend>> {
        reads::sends_with_anchor(self, tenant, anchor, session, limit)
    }

    fn sends_of_session(&self, tenant: &str, session: &str, limit: usize) -> Result<Vec<StoredSend>> {
        reads::sends_of_session(self, tenant, session, limit)
    }

    fn conversation(&self, key: &ConversationKey) -> Result<Option<ConversationRecord>> {
        reads::conversation(self, key)
    }

    fn conversations(&self, tenant: Option<&str>, limit: usize) -> Result<Vec<ConversationRecord>> {
        reads::conversations(self, tenant, limit)
    }

    fn document(&self, conversation: &ConversationKey, name: &str) -> Result<Option<Vec<u8>>> {
        reads::document(self, conversation, name)
    }

    fn documents(&self, conversation: &ConversationKey, prefix: &str) -> Result<Vec<Document>> {
        reads::documents(self, conversation, prefix)
    }

    fn find_document(&self, tenant: &str, name: &str) -> Result<Option<(ConversationKey, Vec<u8>)>> {
        reads::find_document(self, tenant, name)
    }

    fn holder(&self, tenant: &str, handle: &Handle) -> Result<Option<ConversationKey>> {
        reads::holder(self, tenant, handle)
    }

    fn entry(&self, conversation: &ConversationKey, handle: &Handle) -> Result<Option<Entry>> {
        reads::entry(self, conversation, handle)
    }

    fn entries(&self, conversation: &ConversationKey, kind: EntryKind) -> Result<Vec<Entry>> {
        reads::entries(self, conversation, kind)
    }

    fn lineage(&self, conversation: &ConversationKey, tip: &Handle) -> Result<Vec<Entry>> {
        reads::lineage(self, conversation, tip)
    }

    fn search(&self, query: &SearchQuery<'_>) -> Result<Vec<Hit>> {
        search::search(self, query)
    }

    fn index_ahead(&self, written_before: Timestamp, goes_on: &mut dyn FnMut(usize) -> bool) -> Result<()> {
        search::index_ahead(self, written_before, goes_on)
    }

    fn forget(&self, conversation: &ConversationKey, idle_since: Option<Timestamp>) -> Result<bool> {
        writes::forget(self, conversation, idle_since)
    }

    fn note(&self, key: &str, now: Timestamp) -> Result<Option<Vec<u8>>> {
        notes::get(self, key, now)
    }

    fn notes(&self, prefix: &str, now: Timestamp) -> Result<Vec<Note>> {
        notes::list(self, prefix, now)
    }

    fn put_note(&self, note: &Note) -> Result<()> {
        notes::put(self, note)
    }

    fn claim_note(&self, note: &Note, now: Timestamp) -> Result<bool> {
        notes::claim(self, note, now)
    }

    fn remove_note(&self, key: &str) -> Result<bool> {
        notes::remove(self, key)
    }

    fn stored_bytes(&self) -> Result<u64> {
        reads::stored_bytes(self)
    }

    fn used_bytes(&self) -> Result<u64> {
        self.size()
    }

    fn bytes_freed_by(&self, conversation: &ConversationKey) -> Result<Option<u64>> {
        self.share_of_size(conversation)
    }

    fn has_room(&self) -> Result<bool> {
        self.check_room()
    }

    fn verify(&self) -> Result<Vec<Damage>> {
        verify::verify(self)
    }
}
