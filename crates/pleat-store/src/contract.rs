//! The [`Store`] trait.

use pleat_core::{Digest, Handle, Timestamp};

use crate::records::{
    ConversationKey, ConversationRecord, Damage, Document, Entry, EntryKind, FoundSend, Hit, Note,
    SearchQuery, StoredSend, Write,
};

/// Where the Engine keeps its log.
///
/// Calls block, and may come from any thread. Several processes may share one store.
pub trait Store: Send + Sync {
    /// Applies all of `writes` or none of them.
    ///
    /// Fails with [`StoreError::Conflict`] if a [`Write::state`] expects another revision, if a write without
    /// one names a conversation that does not exist, or if a send's key and attempt are taken.
    fn commit(&self, writes: &[Write]) -> Result<(), StoreError>;

    /// Finds a send for the last of `keys` that has one. Among the sends of that key it prefers those of
    /// `session`, and then the latest.
    fn deepest_send(&self, keys: &[Digest], session: Option<&str>) -> Result<Option<FoundSend>, StoreError>;

    /// Attaches what the provider answered to a send. Does nothing if the send is gone.
    fn record_reply(&self, key: &Digest, attempt: u32, reply: &[u8]) -> Result<(), StoreError>;

    /// A conversation's latest `limit` sends, oldest first.
    fn sends(&self, conversation: &ConversationKey, limit: usize) -> Result<Vec<StoredSend>, StoreError>;

    /// A tenant's sends whose [`StoredSend::sequence`] is above `after`: the latest `limit`, oldest first.
    ///
    /// A send is held back while one with a lower number may still commit, so a reader who goes on from the last
    /// number that it saw misses none.
    fn sends_after(&self, tenant: &str, after: u64, limit: usize) -> Result<Vec<StoredSend>, StoreError>;

    /// At most `limit` of a tenant's sends that were written with [`Write::anchor`], newest first, but those of
    /// `session` before the others. A store that finds none still works: an edited history is then a new conversation.
    fn sends_with_anchor(
        &self,
        tenant: &str,
        anchor: i64,
        session: Option<&str>,
        limit: usize,
    ) -> Result<Vec<StoredSend>, StoreError> {
        let _ = (tenant, anchor, session, limit);
        Ok(Vec::new())
    }

    /// The latest `limit` of a tenant's sends that have the id `session`, newest first.
    fn sends_of_session(
        &self,
        tenant: &str,
        session: &str,
        limit: usize,
    ) -> Result<Vec<StoredSend>, StoreError> {
        let sends = self.sends_after(tenant, 0, usize::MAX)?.into_iter().rev();
        Ok(sends.filter(|send| send.record.session.as_deref() == Some(session)).take(limit).collect())
    }

    /// One conversation.
    fn conversation(&self, key: &ConversationKey) -> Result<Option<ConversationRecord>, StoreError>;

    /// At most `limit` conversations of one tenant, or of all, the most recently written first.
    fn conversations(
        &self,
        tenant: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ConversationRecord>, StoreError>;

    /// The bytes of a conversation's document.
    fn document(&self, conversation: &ConversationKey, name: &str) -> Result<Option<Vec<u8>>, StoreError>;

    /// A conversation's documents whose names start with `prefix`, in the order of their first writing.
    fn documents(&self, conversation: &ConversationKey, prefix: &str) -> Result<Vec<Document>, StoreError>;

    /// The tenant's oldest conversation that has a document called `name`, with the document's bytes.
    fn find_document(
        &self,
        tenant: &str,
        name: &str,
    ) -> Result<Option<(ConversationKey, Vec<u8>)>, StoreError>;

    /// The tenant's oldest conversation that has an entry for `handle`.
    fn holder(&self, tenant: &str, handle: &Handle) -> Result<Option<ConversationKey>, StoreError>;

    /// One entry.
    fn entry(&self, conversation: &ConversationKey, handle: &Handle) -> Result<Option<Entry>, StoreError>;

    /// A conversation's entries of one kind, in the order of their first writing.
    fn entries(&self, conversation: &ConversationKey, kind: EntryKind) -> Result<Vec<Entry>, StoreError>;

    /// The entry `tip` and all that its [`Entry::parent`] leads to, oldest first. Empty if `tip` is unknown.
    fn lineage(&self, conversation: &ConversationKey, tip: &Handle) -> Result<Vec<Entry>, StoreError>;

    /// The items and artifacts that best match a query, best first. Whatever was committed is found.
    fn search(&self, query: &SearchQuery<'_>) -> Result<Vec<Hit>, StoreError>;

    /// Does now what the next search would have to do first, for the conversations that were last written before
    /// `written_before`. Before each step it tells `goes_on` how many conversations are left, and stops at `false`.
    fn index_ahead(
        &self,
        written_before: Timestamp,
        goes_on: &mut dyn FnMut(usize) -> bool,
    ) -> Result<(), StoreError> {
        let _ = (written_before, goes_on);
        Ok(())
    }

    /// Removes a conversation with all its text, from the search index too, and keeps the blobs that others
    /// share. With `idle_since`, it removes nothing if the conversation was written at or after that time.
    /// Returns whether it removed anything.
    fn forget(
        &self,
        conversation: &ConversationKey,
        idle_since: Option<Timestamp>,
    ) -> Result<bool, StoreError>;

    /// The value of a note that has not expired by `now`.
    fn note(&self, key: &str, now: Timestamp) -> Result<Option<Vec<u8>>, StoreError>;

    /// The notes whose keys start with `prefix` and that have not expired by `now`, by key.
    fn notes(&self, prefix: &str, now: Timestamp) -> Result<Vec<Note>, StoreError>;

    /// Writes a note, replacing any of the same key.
    fn put_note(&self, note: &Note) -> Result<(), StoreError>;

    /// Writes a note only if its key is free or expired at `now`, and says whether it did. This is a lease:
    /// of any number of racing callers, one gets `true`.
    fn claim_note(&self, note: &Note, now: Timestamp) -> Result<bool, StoreError>;

    /// Removes a note, and says whether it existed.
    fn remove_note(&self, key: &str) -> Result<bool, StoreError>;

    /// The bytes of all blobs, each counted once.
    fn stored_bytes(&self) -> Result<u64, StoreError>;

    /// The size of all that the store holds, with its rows and indexes, and without room that a removal has freed.
    fn used_bytes(&self) -> Result<u64, StoreError> {
        self.stored_bytes()
    }

    /// What forgetting `conversation` would take off [`used_bytes`](Self::used_bytes). Only a store that is slow
    /// to measure need say: with `None`, it is measured again after the removal.
    fn bytes_freed_by(&self, conversation: &ConversationKey) -> Result<Option<u64>, StoreError> {
        let _ = conversation;
        Ok(None)
    }

    /// False while commits are known to fail for lack of room.
    fn has_room(&self) -> Result<bool, StoreError> {
        Ok(true)
    }

    /// Checks every blob against its hash and every reference against its target.
    fn verify(&self) -> Result<Vec<Damage>, StoreError>;
}

/// Why a store could not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Another writer came first. Nothing was written; read again and retry.
    #[error("another writer changed the conversation first")]
    Conflict,
    /// The store was written by a later release.
    #[error("the store has format {found}, but this pleat reads formats up to {supported}: upgrade pleat")]
    NewerFormat {
        /// The store's format version.
        found: u32,
        /// The latest format that this release knows.
        supported: u32,
    },
    /// The store could not be opened.
    #[error("cannot open the store at {location}: {source}")]
    Open {
        /// The path, or the URL without its password.
        location: String,
        /// The cause.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    /// The backend failed: a full disk, a lock that was never released, a lost connection.
    #[error("the store failed: {0}")]
    Backend(#[source] Box<dyn std::error::Error + Send + Sync>),
}
