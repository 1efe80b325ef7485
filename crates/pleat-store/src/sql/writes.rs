//! The scripts that change a conversation.
//!
//! Each starts by changing the conversation's row, which makes its other writers wait. A row that refers to a
//! blob lists it in `released` before it goes, and the script ends by removing those that nothing else needs.

use pleat_core::{Digest, Handle, Timestamp};

use super::{Backend, Guarantee, Param, Statement, applied, sql};
use crate::Result;
use crate::records::{ConversationKey, Document, Entry, SendRecord, Write};

/// A statement about the conversation `$key`. Its SQL is cut wherever the conversation's row id belongs, and its
/// own parameters start at `?3`.
macro_rules! about {
    ($key:expr, [$first:expr $(, $piece:expr)*] $(, $param:expr)* $(,)?) => {
        sql!(
            concat!($first $(, " (SELECT id FROM conversations WHERE tenant = ?1 AND name = ?2) ", $piece)*),
            &$key.tenant, &$key.id $(, $param)*
        )
    };
}

/// The statement that inserts an entry's row, and does `$if_present` if the handle is taken.
macro_rules! insert_entry {
    ($key:expr, $entry:expr, $body:expr, $sent:expr, $if_present:literal) => {
        about!(
            $key,
            [
                "INSERT INTO entries (conversation, handle, kind, parent, body, sent, meta) VALUES (",
                concat!(", ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (handle, conversation) ", $if_present)
            ],
            &$entry.handle,
            $entry.kind,
            $entry.parent.as_ref(),
            $body.hash,
            $sent.map(|sent| sent.hash),
            &$entry.meta
        )
    };
}

pub(super) fn commit<B: Backend>(db: &B, writes: &[Write]) -> Result<()> {
    let Some(guarantee) = writes.iter().map(guarantee_for).max() else { return Ok(()) };
    let sweep = || (guarantee == Guarantee::Erase).then(sweep_blobs).into_iter().flatten();
    db.transact(guarantee, || writes.iter().flat_map(script::<B>).chain(sweep()))
}

pub(super) fn record_reply(db: &impl Backend, key: &Digest, attempt: u32, reply: &[u8]) -> Result<()> {
    let text = "UPDATE sends SET reply = ?3 WHERE key = ?1 AND attempt = ?2";
    db.transact(Guarantee::Ordinary, || [sql!(text, *key, attempt, reply)])
}

pub(super) fn forget(
    db: &impl Backend,
    key: &ConversationKey,
    idle_since: Option<Timestamp>,
) -> Result<bool> {
    match db.transact(Guarantee::Erase, || forget_script(key, idle_since)) {
        Err(error) if error.is_full_disk() => db.forget_without_room(key, idle_since),
        outcome => applied(outcome),
    }
}

pub(crate) fn forget_script(
    key: &ConversationKey,
    idle_since: Option<Timestamp>,
) -> impl Iterator<Item = Statement<'_>> {
    let entries = [
        about!(key, ["INSERT INTO released SELECT body, sent FROM entries WHERE conversation =", ""]),
        about!(key, ["DELETE FROM entries WHERE conversation =", ""]),
    ];
    std::iter::once(claim_if_idle(key, idle_since))
        .chain(drop_index(key))
        .chain(erase_derived(key))
        .chain(entries)
        .chain([about!(key, ["DELETE FROM conversations WHERE tenant = ?1 AND name = ?2"])])
        .chain(sweep_blobs())
}

/// A conflict if the conversation is missing, or was written at or after `idle_since`.
pub(crate) fn claim_if_idle(key: &ConversationKey, idle_since: Option<Timestamp>) -> Statement<'_> {
    let text = "UPDATE conversations SET updated = updated
                WHERE tenant = ?1 AND name = ?2 AND (?3 IS NULL OR updated < ?3)";
    sql!(text, &key.tenant, &key.id, idle_since).required()
}

fn guarantee_for(write: &Write) -> Guarantee {
    if write.erase.derived || removes_entries(write) {
        Guarantee::Erase
    } else if write.flush {
        Guarantee::Flush
    } else {
        Guarantee::Ordinary
    }
}

fn removes_entries(write: &Write) -> bool {
    !write.erase.entries.is_empty() || !write.replaced_entries.is_empty()
}

/// Made as it is run, so that a large import is not held in memory twice.
fn script<B: Backend>(write: &Write) -> impl Iterator<Item = Statement<'_>> {
    let key = &write.conversation;
    std::iter::once(write_conversation(write).required())
        .chain(removes_entries(write).then(|| drop_index(key)).into_iter().flatten())
        .chain(write.erase.derived.then(|| erase_derived(key)).into_iter().flatten())
        .chain(write.erase.entries.iter().flat_map(|handle| erase_entry(key, handle)))
        .chain(write.entries.iter().flat_map(|entry| add_entry(key, entry)))
        .chain(write.replaced_entries.iter().flat_map(|entry| replace_entry(key, entry)))
        .chain(write.documents.iter().flat_map(|document| add_document(key, document)))
        .chain(write.send.as_ref().and(B::BEFORE_A_SEND).map(|text| sql!(text)))
        .chain(write.send.iter().map(|send| add_send(write, send).required()))
}

fn write_conversation(write: &Write) -> Statement<'_> {
    let (key, at) = (&write.conversation, write.at);
    match &write.state {
        None => about!(
            key,
            ["UPDATE conversations SET updated = CASE WHEN updated < ?3 THEN ?3 ELSE updated END
              WHERE tenant = ?1 AND name = ?2"],
            at
        ),
        Some(change) if change.expected_revision == 0 => about!(
            key,
            ["INSERT INTO conversations (tenant, name, dialect, revision, state, created, updated)
              VALUES (?1, ?2, ?3, 1, ?4, ?5, ?5) ON CONFLICT DO NOTHING"],
            change.dialect.as_str(),
            &change.state,
            at
        ),
        Some(change) => about!(
            key,
            ["UPDATE conversations
              SET updated = CASE WHEN updated < ?3 THEN ?3 ELSE updated END, revision = revision + 1, state = ?4
              WHERE tenant = ?1 AND name = ?2 AND revision = ?5"],
            at,
            &change.state,
            change.expected_revision
        ),
    }
}

fn add_entry<'a>(key: &'a ConversationKey, entry: &'a Entry) -> impl Iterator<Item = Statement<'a>> {
    let (body, sent) = Blob::of_entry(entry);
    let row = insert_entry!(key, entry, body, sent, "DO NOTHING");
    let blobs = std::iter::once(body).chain(sent).map(move |blob| {
        about!(
            key,
            [
                "INSERT INTO blobs (hash, bytes) SELECT ?4, ?5
                 WHERE NOT EXISTS (SELECT 1 FROM entries WHERE handle = ?3 AND conversation =",
                ") ON CONFLICT DO NOTHING"
            ],
            &entry.handle,
            blob.hash,
            blob.bytes
        )
    });
    blobs.chain([row])
}

/// An entry that is overwritten keeps its row, and so its place in the order of first writing.
fn replace_entry<'a>(key: &'a ConversationKey, entry: &'a Entry) -> impl Iterator<Item = Statement<'a>> {
    let (body, sent) = Blob::of_entry(entry);
    let row = insert_entry!(
        key,
        entry,
        body,
        sent,
        "DO UPDATE SET kind = ?4, parent = ?5, body = ?6, sent = ?7, meta = ?8"
    );
    let blobs = std::iter::once(body).chain(sent).map(|blob| {
        sql!("INSERT INTO blobs (hash, bytes) VALUES (?1, ?2) ON CONFLICT DO NOTHING", blob.hash, blob.bytes)
    });
    blobs.chain([release_entry(key, &entry.handle), row])
}

fn add_document<'a>(key: &'a ConversationKey, document: &'a Document) -> [Statement<'a>; 2] {
    let blob = Blob::of(&document.bytes);
    [
        about!(
            key,
            [
                "INSERT INTO blobs (hash, bytes) SELECT ?4, ?5
                 WHERE NOT EXISTS (SELECT 1 FROM documents WHERE name = ?3 AND conversation =",
                ") ON CONFLICT DO NOTHING"
            ],
            &document.name,
            blob.hash,
            blob.bytes
        ),
        about!(
            key,
            ["INSERT INTO documents (conversation, name, body) VALUES (", ", ?3, ?4) ON CONFLICT DO NOTHING"],
            &document.name,
            blob.hash
        ),
    ]
}

fn add_send<'a>(write: &'a Write, send: &'a SendRecord) -> Statement<'a> {
    let (key, at) = (&write.conversation, write.at);
    about!(
        key,
        [
            "INSERT INTO sends (conversation, at, key, attempt, session, state, anchor) VALUES (",
            ", ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO NOTHING"
        ],
        at,
        send.key,
        send.attempt,
        send.session.as_deref(),
        &send.state,
        Param::Integer(write.anchor)
    )
}

fn erase_entry<'a>(key: &'a ConversationKey, handle: &'a Handle) -> [Statement<'a>; 2] {
    [
        release_entry(key, handle),
        about!(key, ["DELETE FROM entries WHERE handle = ?3 AND conversation =", ""], handle),
    ]
}

fn release_entry<'a>(key: &'a ConversationKey, handle: &'a Handle) -> Statement<'a> {
    about!(
        key,
        ["INSERT INTO released SELECT body, sent FROM entries WHERE handle = ?3 AND conversation =", ""],
        handle
    )
}

fn erase_derived(key: &ConversationKey) -> [Statement<'_>; 3] {
    [
        about!(key, ["INSERT INTO released (body) SELECT body FROM documents WHERE conversation =", ""]),
        about!(key, ["DELETE FROM documents WHERE conversation =", ""]),
        about!(key, ["DELETE FROM sends WHERE conversation =", ""]),
    ]
}

/// The next search builds the index again. The new epoch turns away a search that is indexing the old text now.
fn drop_index(key: &ConversationKey) -> [Statement<'_>; 2] {
    [
        about!(key, ["DELETE FROM postings WHERE conversation =", ""]),
        about!(
            key,
            ["UPDATE conversations
              SET index_epoch = index_epoch + 1, indexed_through = 0, indexed_entries = 0, indexed_terms = 0
              WHERE tenant = ?1 AND name = ?2"]
        ),
    ]
}

/// Written without `NOT EXISTS`, which PostgreSQL may plan as a join that reads the whole store.
pub(crate) fn sweep_blobs<'a>() -> [Statement<'a>; 2] {
    [
        sql!(
            "DELETE FROM blobs
             WHERE hash IN (/* each */ SELECT body FROM released UNION SELECT sent FROM released /* end */)
             AND (SELECT 1 FROM entries WHERE body = blobs.hash LIMIT 1) IS NULL
             AND (SELECT 1 FROM entries WHERE sent = blobs.hash LIMIT 1) IS NULL
             AND (SELECT 1 FROM documents WHERE body = blobs.hash LIMIT 1) IS NULL"
        ),
        sql!("DELETE FROM released"),
    ]
}

#[derive(Clone, Copy)]
struct Blob<'a> {
    hash: Digest,
    bytes: &'a [u8],
}

impl<'a> Blob<'a> {
    fn of(bytes: &'a [u8]) -> Self {
        Self { hash: Digest::of(bytes), bytes }
    }

    /// Its body and its sent form.
    fn of_entry(entry: &'a Entry) -> (Self, Option<Self>) {
        (Self::of(entry.body.as_bytes()), entry.sent.as_deref().map(|sent| Self::of(sent.as_bytes())))
    }
}
