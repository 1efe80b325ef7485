//! A store in memory whose methods can be made to fail or to wait.

use std::sync::Arc;

use parking_lot::Mutex;
use pleat_context::store::{
    ConversationKey, ConversationRecord, Damage, Document, Entry, EntryKind, FoundSend, Hit, Note,
    SearchQuery, Store, StoreError, StoredSend, Write, open,
};
use pleat_core::{Digest, Handle, Timestamp};

type Hook = Arc<dyn Fn(&str) -> Result<(), StoreError> + Send + Sync>;

pub(crate) struct WatchedStore {
    inner: Arc<dyn Store>,
    hook: Mutex<Hook>,
}

impl WatchedStore {
    pub(crate) fn new() -> Arc<Self> {
        Self::around(open(":memory:").unwrap())
    }

    pub(crate) fn around(inner: Arc<dyn Store>) -> Arc<Self> {
        Arc::new(Self { inner, hook: Mutex::new(Arc::new(|_| Ok(()))) })
    }

    /// Calls `hook` with each method's name before the method runs.
    pub(crate) fn before(&self, hook: impl Fn(&str) -> Result<(), StoreError> + Send + Sync + 'static) {
        *self.hook.lock() = Arc::new(hook);
    }

    pub(crate) fn fail_when(&self, fails: fn(&str) -> bool) {
        self.before(
            move |method| if fails(method) { Err(StoreError::Backend("disk full".into())) } else { Ok(()) },
        );
    }
}

macro_rules! watched {
    ($($method:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {
        impl Store for WatchedStore {
            $(fn $method(&self, $($argument: $type),*) -> Result<$output, StoreError> {
                let hook = self.hook.lock().clone();
                hook(stringify!($method))?;
                self.inner.$method($($argument),*)
            })*
        }
    };
}

watched! {
    commit(writes: &[Write]) -> ();
    deepest_send(keys: &[Digest], session: Option<&str>) -> Option<FoundSend>;
    record_reply(key: &Digest, attempt: u32, reply: &[u8]) -> ();
    sends(conversation: &ConversationKey, limit: usize) -> Vec<StoredSend>;
    sends_after(tenant: &str, after: u64, limit: usize) -> Vec<StoredSend>;
    conversation(key: &ConversationKey) -> Option<ConversationRecord>;
    conversations(tenant: Option<&str>, limit: usize) -> Vec<ConversationRecord>;
    document(conversation: &ConversationKey, name: &str) -> Option<Vec<u8>>;
    documents(conversation: &ConversationKey, prefix: &str) -> Vec<Document>;
    find_document(tenant: &str, name: &str) -> Option<(ConversationKey, Vec<u8>)>;
    holder(tenant: &str, handle: &Handle) -> Option<ConversationKey>;
    entry(conversation: &ConversationKey, handle: &Handle) -> Option<Entry>;
    entries(conversation: &ConversationKey, kind: EntryKind) -> Vec<Entry>;
    lineage(conversation: &ConversationKey, tip: &Handle) -> Vec<Entry>;
    search(query: &SearchQuery<'_>) -> Vec<Hit>;
    forget(conversation: &ConversationKey, idle_since: Option<Timestamp>) -> bool;
    note(key: &str, now: Timestamp) -> Option<Vec<u8>>;
    notes(prefix: &str, now: Timestamp) -> Vec<Note>;
    put_note(note: &Note) -> ();
    claim_note(note: &Note, now: Timestamp) -> bool;
    remove_note(key: &str) -> bool;
    stored_bytes() -> u64;
    verify() -> Vec<Damage>;
}
