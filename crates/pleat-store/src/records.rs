//! What goes into a store and what comes out.

use std::sync::Arc;

use pleat_core::{Dialect, Digest, Handle, Timestamp};

/// Names a conversation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConversationKey {
    /// Whose it is. Empty where tenants are not in use.
    pub tenant: String,
    /// Its id, unique within the tenant.
    pub id: String,
}

/// A conversation's own row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConversationRecord {
    /// Its name.
    pub key: ConversationKey,
    /// The dialect of its items.
    pub dialect: Dialect,
    /// How many times its state was written: 1 after creation.
    pub revision: u64,
    /// The Engine's record of it.
    pub state: Vec<u8>,
    /// The time of its first write.
    pub created: Timestamp,
    /// The latest time of any of its writes.
    pub updated: Timestamp,
}

/// Changes to one conversation. They apply in the order of the fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Write {
    /// The conversation.
    pub conversation: ConversationKey,
    /// The time of the write.
    pub at: Timestamp,
    /// Creates the conversation or replaces its state.
    pub state: Option<StateChange>,
    /// What to remove. Blobs that nothing refers to afterwards go too, as they do in a forget.
    pub erase: Erase,
    /// Entries to add; one whose handle the conversation has already is left as it is.
    pub entries: Vec<Entry>,
    /// Entries to add or to overwrite. The overwritten text leaves the store and its index.
    pub replaced_entries: Vec<Entry>,
    /// Documents to add; one whose name the conversation has already is left as it is.
    pub documents: Vec<Document>,
    /// A send to record.
    pub send: Option<SendRecord>,

    /// A second key for the send, which others may have too: see `sends_with_anchor`.
    pub anchor: Option<i64>,
    /// Whether the write must also survive a power cut, and not only the death of the process.
    pub flush: bool,
}

impl Write {
    /// A write that changes nothing but the conversation's time.
    pub fn to(conversation: ConversationKey, at: Timestamp) -> Self {
        Self {
            conversation,
            at,
            state: None,
            erase: Erase::default(),
            entries: Vec::new(),
            replaced_entries: Vec::new(),
            documents: Vec::new(),
            send: None,
            anchor: None,
            flush: false,
        }
    }
}

/// A new state for a conversation, on condition that nobody else changed it.
#[derive(Clone, Debug)]
pub struct StateChange {
    /// The revision that the writer read, or 0 to create the conversation.
    pub expected_revision: u64,
    /// The dialect, used at creation.
    pub dialect: Dialect,
    /// The new state.
    pub state: Vec<u8>,
}

/// What a [`Write`] removes from its conversation.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Erase {
    /// All sends and documents: everything that was derived from the entries.
    pub derived: bool,
    /// These entries.
    pub entries: Vec<Handle>,
}

/// Something that a handle names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its handle, unique within the conversation.
    pub handle: Handle,
    /// What it is.
    pub kind: EntryKind,
    /// For an item, the item before it; for a span, its last item.
    pub parent: Option<Handle>,
    /// An item's JSON or an artifact's text; empty for a span. Stored as a blob, and searchable.
    pub body: Arc<str>,
    /// An item's sent form, where it differs from `body`. Stored as a blob.
    pub sent: Option<Arc<str>>,
    /// The Engine's small record of it.
    pub meta: Vec<u8>,
}

/// The kinds of [`Entry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EntryKind {
    /// An element of a history.
    Item,
    /// A folded span.
    Span,
    /// Text that a caller stored.
    Artifact,
}

/// Named bytes that belong to a conversation: a decision, a ledger, a narrative. Stored as a blob.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    /// Its name, unique within the conversation.
    pub name: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// The record of one request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SendRecord {
    /// Its position in a chain. Keys are derived from the tenant, so tenants never share one.
    pub key: Digest,
    /// Tells the sends of one key apart. Key and attempt together are unique in the store.
    pub attempt: u32,
    /// The client's session id.
    pub session: Option<String>,
    /// The Engine's record of it: a few hundred bytes, stored inline.
    pub state: Vec<u8>,
}

/// A send as it is read back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredSend {
    /// Rises with each send of the store, and is never reused.
    pub sequence: u64,
    /// The conversation that it belongs to.
    pub conversation: ConversationKey,
    /// The time of its write.
    pub at: Timestamp,
    /// What was written.
    pub record: SendRecord,
    /// What was attached with `record_reply`.
    pub reply: Option<Vec<u8>>,
}

/// The answer of `deepest_send`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoundSend {
    /// Which of the keys it has.
    pub index: usize,
    /// The send.
    pub send: StoredSend,
    /// Its conversation, as it stands now.
    pub conversation: ConversationRecord,
    /// One more than the highest attempt of that key, in any session.
    pub next_attempt: u32,
}

/// What to search for, and where.
#[derive(Clone, Copy, Debug)]
pub struct SearchQuery<'a> {
    /// Whose conversations.
    pub tenant: &'a str,
    /// The ids of the conversations to search; all of the tenant's if `None`.
    pub conversations: Option<&'a [String]>,
    /// Plain text. No character has a special meaning.
    pub text: &'a str,
    /// The most hits to return.
    pub limit: usize,
}

/// An entry that matches a search.
#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    /// The conversation that holds it.
    pub conversation: ConversationKey,
    /// The entry.
    pub entry: Entry,
    /// How well it matches; higher is better. Comparable within one search only.
    pub score: f64,
    /// The passage that matches best: part of one line of the entry's text, exactly.
    pub excerpt: String,
    /// The number of that line in the entry's text, from 1.
    pub line: usize,
}

/// A small value that belongs to no conversation: a learned limit, a lease, a token's hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// Its key.
    pub key: String,
    /// Its value.
    pub value: Vec<u8>,
    /// When it stops being returned, if ever.
    pub expires: Option<Timestamp>,
}

/// A fault that `verify` found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    /// The conversation that it affects, where that is known.
    pub conversation: Option<ConversationKey>,
    /// What is wrong, in a sentence.
    pub description: String,
}
