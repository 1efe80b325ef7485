//! Short ways to write records.

use pleat_core::{Dialect, Digest, Handle, Timestamp};
use pleat_store::{
    ConversationKey, Document, Entry, EntryKind, Hit, Note, SearchQuery, SendRecord, StateChange, Store,
    Write,
};

/// `tenant/id`, or an id alone.
pub(crate) fn key(name: &str) -> ConversationKey {
    let (tenant, id) = name.split_once('/').unwrap_or(("", name));
    ConversationKey { tenant: tenant.into(), id: id.into() }
}

pub(crate) fn handle(code: &str) -> Handle {
    code.parse().unwrap()
}

pub(crate) fn digest(name: &str) -> Digest {
    Digest::of(name.as_bytes())
}

pub(crate) fn change(name: &str, at: i64, fill: impl FnOnce(&mut Write)) -> Write {
    let mut write = Write::to(key(name), Timestamp(at));
    fill(&mut write);
    write
}

pub(crate) fn create(name: &str, at: i64, fill: impl FnOnce(&mut Write)) -> Write {
    change(name, at, |write| {
        write.state = state(0, "new");
        fill(write);
    })
}

pub(crate) fn state(expected_revision: u64, state: &str) -> Option<StateChange> {
    Some(StateChange { expected_revision, dialect: Dialect::Chat, state: state.into() })
}

pub(crate) fn artifact(code: &str, body: &str) -> Entry {
    let (kind, meta) = (EntryKind::Artifact, code.into());
    Entry { handle: handle(code), kind, parent: None, body: body.into(), sent: None, meta }
}

pub(crate) fn item(code: &str, parent: Option<&str>, body: &str) -> Entry {
    Entry { kind: EntryKind::Item, parent: parent.map(handle), ..artifact(code, body) }
}

pub(crate) fn document(name: &str, content: &str) -> Document {
    Document { name: name.into(), bytes: content.into() }
}

pub(crate) fn send(position: &str, attempt: u32, session: Option<&str>) -> Option<SendRecord> {
    Some(SendRecord {
        key: digest(position),
        attempt,
        session: session.map(Into::into),
        state: position.into(),
    })
}

pub(crate) fn note(key: &str, value: &str, expires: Option<i64>) -> Note {
    Note { key: key.into(), value: value.into(), expires: expires.map(Timestamp) }
}

/// Creates a conversation of artifacts whose handles are their positions: 0, 1, 2 and so on.
pub(crate) fn fill(store: &dyn Store, name: &str, texts: &[impl AsRef<str>]) {
    let entries = texts.iter().enumerate().map(|(n, text)| artifact(&n.to_string(), text.as_ref()));
    store.commit(&[create(name, 1, |write| write.entries = entries.collect())]).unwrap();
}

/// Creates a conversation with a send, a document and a line of items. Each item is the name, over and over,
/// between hashes that keep it from being shared or compressed.
pub(crate) fn talk(name: &str, items: usize, bytes: usize) -> Write {
    let entry = |n: usize| {
        let words = (0..=bytes / 64).map(|word| format!("{name} {} ", digest(&format!("{name} {n} {word}"))));
        let parent = n.checked_sub(1).map(|parent| parent.to_string());
        item(&n.to_string(), parent.as_deref(), &words.collect::<String>()[..bytes])
    };
    create(name, 1, |write| {
        write.entries = (0..items).map(entry).collect();
        (write.documents, write.send) = (vec![document("d", name)], send(name, 0, None));
    })
}

pub(crate) fn search(store: &dyn Store, text: &str) -> Vec<Hit> {
    store.search(&SearchQuery { tenant: "", conversations: None, text, limit: 5 }).unwrap()
}

/// The handles of the hits, without their prefix.
pub(crate) fn found(store: &dyn Store, text: &str) -> Vec<String> {
    search(store, text).iter().map(|hit| hit.entry.handle.as_str().replace("pleat:", "")).collect()
}

/// How many of eight threads, started together, get `true` from `attempt`.
pub(crate) fn winners(attempt: impl Fn(usize) -> bool + Sync) -> usize {
    let (start, attempt) = (&std::sync::Barrier::new(8), &attempt);
    std::thread::scope(|scope| {
        let racer = |n| {
            scope.spawn(move || {
                start.wait();
                attempt(n)
            })
        };
        let racers: Vec<_> = (0..8).map(racer).collect();
        racers.into_iter().map(|racer| usize::from(racer.join().unwrap())).sum()
    })
}
