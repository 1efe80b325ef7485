//! Queries for conversations, sends, documents and entries.
//!
//! Blobs are reached by outer joins, so that a missing one is reported and its entry is not silently left out.

use std::cmp::Reverse;
use std::collections::HashMap;

use pleat_core::{Digest, Handle};

use super::{Backend, Param, Row, sql};
use crate::Result;
use crate::records::{
    ConversationKey, ConversationRecord, Document, Entry, EntryKind, FoundSend, SendRecord, StoredSend,
};

/// A query whose rows [`read_conversation`] reads.
macro_rules! select_conversations {
    ($rest:literal) => {
        concat!("SELECT tenant, name, dialect, revision, state, created, updated FROM conversations ", $rest)
    };
}

/// A query whose rows [`read_send`] reads, with any further columns after those.
macro_rules! select_sends {
    ($more:literal, $rest:literal) => {
        concat!(
            "SELECT s.sequence, c.tenant, c.name, s.at, s.key, s.attempt, s.session, s.state, s.reply",
            $more,
            " FROM sends s JOIN conversations c ON c.id = s.conversation ",
            $rest
        )
    };
}

/// A query whose rows [`read_entry`] reads, with any further columns after those.
macro_rules! select_entries {
    ($more:literal, $rest:literal) => {
        concat!(
            "SELECT e.handle, e.kind, e.parent, body.bytes, e.sent, sent.bytes, e.meta",
            $more,
            " FROM entries e LEFT JOIN blobs body ON body.hash = e.body
              LEFT JOIN blobs sent ON sent.hash = e.sent ",
            $rest
        )
    };
}

pub(super) fn conversation(db: &impl Backend, key: &ConversationKey) -> Result<Option<ConversationRecord>> {
    let query = sql!(select_conversations!("WHERE tenant = ?1 AND name = ?2"), &key.tenant, &key.id);
    db.query_by_key(&query, read_conversation)
}

pub(super) fn conversations(
    db: &impl Backend,
    tenant: Option<&str>,
    limit: usize,
) -> Result<Vec<ConversationRecord>> {
    let text =
        select_conversations!("WHERE ?1 IS NULL OR tenant = ?1 ORDER BY updated DESC, id DESC LIMIT ?2");
    db.query(&sql!(text, tenant, limit), read_conversation)
}

pub(super) fn deepest_send(
    db: &impl Backend,
    keys: &[Digest],
    session: Option<&str>,
) -> Result<Option<FoundSend>> {
    let text = select_sends!(
        ", c.tenant, c.name, c.dialect, c.revision, c.state, c.created, c.updated,
         (SELECT max(attempt) FROM sends WHERE key = ?1)",
        "WHERE s.key = ?1 ORDER BY CASE WHEN s.session = ?2 THEN 0 ELSE 1 END, s.sequence DESC LIMIT 1"
    );
    db.query_last(&sql!(text, None::<Digest>, session), keys, |row| {
        let send = read_send(row)?;
        let index = keys.iter().rposition(|key| *key == send.record.key).unwrap_or_default();
        let conversation = read_conversation(row)?;
        Ok(FoundSend { index, send, conversation, next_attempt: row.integer::<u32>()?.saturating_add(1) })
    })
}

pub(super) fn sends(db: &impl Backend, key: &ConversationKey, limit: usize) -> Result<Vec<StoredSend>> {
    let text = select_sends!(
        "",
        "WHERE s.conversation = (SELECT id FROM conversations WHERE tenant = ?1 AND name = ?2)
         ORDER BY s.sequence DESC LIMIT ?3"
    );
    db.query(&sql!(text, &key.tenant, &key.id, limit), read_send).map(reversed)
}

pub(super) fn sends_after(
    db: &impl Backend,
    tenant: &str,
    after: u64,
    limit: usize,
) -> Result<Vec<StoredSend>> {
    // The tenant is tested in a subquery so that the planner walks the newest sends, not all conversations.
    let text = select_sends!(
        "",
        "WHERE s.sequence > ?2 AND s.sequence <= ?4
         AND (SELECT tenant FROM conversations WHERE id = s.conversation) = ?1
         ORDER BY s.sequence DESC LIMIT ?3"
    );
    db.query(&sql!(text, tenant, after, limit, db.settled_sequence()?), read_send).map(reversed)
}

pub(super) fn sends_with_anchor(
    db: &impl Backend,
    tenant: &str,
    anchor: i64,
    session: Option<&str>,
    limit: usize,
) -> Result<Vec<StoredSend>> {
    // Many sends can share an anchor, so only the latest are read: those of the session, and then those of any.
    let of_session = select_sends!(
        "",
        "WHERE s.sequence IN (SELECT sequence FROM sends WHERE session = ?4 ORDER BY sequence DESC LIMIT 64)
         AND s.anchor + 0 = ?2 AND (SELECT tenant FROM conversations WHERE id = s.conversation) = ?1
         ORDER BY s.sequence DESC LIMIT ?3"
    );
    let of_any = select_sends!(
        "",
        "WHERE s.anchor = ?2 AND (SELECT tenant FROM conversations WHERE id = s.conversation) = ?1
         ORDER BY s.sequence DESC LIMIT ?3"
    );
    let mut found = db.query(&sql!(of_any, tenant, anchor, limit), read_send)?;
    if let Some(session) = session.filter(|_| found.len() == limit) {
        found.extend(db.query(&sql!(of_session, tenant, anchor, limit, session), read_send)?);
    }
    found.sort_by_key(|send| (send.record.session.as_deref() != session, Reverse(send.sequence)));
    found.dedup_by_key(|send| send.sequence);
    found.truncate(limit);
    Ok(found)
}

pub(super) fn sends_of_session(
    db: &impl Backend,
    tenant: &str,
    session: &str,
    limit: usize,
) -> Result<Vec<StoredSend>> {
    let text = select_sends!(
        "",
        "WHERE s.session = ?2 AND (SELECT tenant FROM conversations WHERE id = s.conversation) = ?1
         ORDER BY s.sequence DESC LIMIT ?3"
    );
    db.query(&sql!(text, tenant, session, limit), read_send)
}

pub(super) fn document(db: &impl Backend, key: &ConversationKey, name: &str) -> Result<Option<Vec<u8>>> {
    let text = "SELECT b.bytes FROM documents d LEFT JOIN blobs b ON b.hash = d.body
                WHERE d.conversation = (SELECT id FROM conversations WHERE tenant = ?1 AND name = ?2)
                AND d.name = ?3";
    db.query_one(&sql!(text, &key.tenant, &key.id, name), |row| Ok(row.bytes()?.to_vec()))
}

pub(super) fn documents(db: &impl Backend, key: &ConversationKey, prefix: &str) -> Result<Vec<Document>> {
    let text = "SELECT d.name, b.bytes FROM documents d LEFT JOIN blobs b ON b.hash = d.body
                WHERE d.conversation = (SELECT id FROM conversations WHERE tenant = ?1 AND name = ?2)
                AND d.name >= ?3 AND d.name < ?4 ORDER BY d.id";
    db.query(&sql!(text, &key.tenant, &key.id, prefix, Param::end_of_prefix(prefix)), |row| {
        Ok(Document { name: row.text()?.to_owned(), bytes: row.bytes()?.to_vec() })
    })
}

pub(super) fn find_document(
    db: &impl Backend,
    tenant: &str,
    name: &str,
) -> Result<Option<(ConversationKey, Vec<u8>)>> {
    let text = "SELECT c.tenant, c.name, b.bytes FROM documents d CROSS JOIN conversations c
                LEFT JOIN blobs b ON b.hash = d.body
                WHERE c.id = d.conversation AND c.tenant = ?1 AND d.name = ?2 ORDER BY c.created, c.id LIMIT 1";
    db.query_one(&sql!(text, tenant, name), |row| Ok((row.conversation_key()?, row.bytes()?.to_vec())))
}

pub(super) fn holder(db: &impl Backend, tenant: &str, handle: &Handle) -> Result<Option<ConversationKey>> {
    let text = "SELECT c.tenant, c.name FROM entries e CROSS JOIN conversations c
                WHERE c.id = e.conversation AND c.tenant = ?1 AND e.handle = ?2
                ORDER BY c.created, c.id LIMIT 1";
    db.query_one(&sql!(text, tenant, handle), |row| row.conversation_key())
}

pub(super) fn entry(db: &impl Backend, key: &ConversationKey, handle: &Handle) -> Result<Option<Entry>> {
    let text = select_entries!(
        "",
        "WHERE e.conversation = (SELECT id FROM conversations WHERE tenant = ?1 AND name = ?2) AND e.handle = ?3"
    );
    db.query_one(&sql!(text, &key.tenant, &key.id, handle), read_entry)
}

pub(super) fn entries(db: &impl Backend, key: &ConversationKey, kind: EntryKind) -> Result<Vec<Entry>> {
    let text = select_entries!(
        "",
        "WHERE e.conversation = (SELECT id FROM conversations WHERE tenant = ?1 AND name = ?2) AND e.kind = ?3
         ORDER BY e.id"
    );
    db.query(&sql!(text, &key.tenant, &key.id, kind), read_entry)
}

/// The entries with these row ids that still exist, each with its id, in the order of the ids' values.
pub(crate) fn entries_by_id(db: &impl Backend, ids: &[i64]) -> Result<Vec<(i64, Entry)>> {
    let text =
        select_entries!(", e.id", "WHERE e.id IN (SELECT value FROM json_each(?1) AS value) ORDER BY e.id");
    db.query(&sql!(text, ids), |row| {
        let entry = read_entry(row)?;
        Ok((row.integer()?, entry))
    })
}

pub(super) fn lineage(db: &impl Backend, key: &ConversationKey, tip: &Handle) -> Result<Vec<Entry>> {
    // UNION, and taking each entry out of the map once, both end the walk even if the parents form a ring.
    let text = select_entries!(
        "",
        "WHERE e.id IN (
             WITH RECURSIVE line (id, conversation, parent) AS (
                 SELECT id, conversation, parent FROM entries WHERE handle = ?3
                 AND conversation = (SELECT id FROM conversations WHERE tenant = ?1 AND name = ?2)
                 UNION
                 SELECT up.id, up.conversation, up.parent FROM line
                 JOIN entries up ON up.handle = line.parent AND up.conversation = line.conversation
             ) SELECT id FROM line)"
    );
    let found = db.query(&sql!(text, &key.tenant, &key.id, tip), read_entry)?;
    let mut by_handle: HashMap<_, _> = found.into_iter().map(|entry| (entry.handle.clone(), entry)).collect();
    let line = std::iter::successors(by_handle.remove(tip), |entry| by_handle.remove(entry.parent.as_ref()?));
    Ok(reversed(line.collect()))
}

pub(super) fn stored_bytes(db: &impl Backend) -> Result<u64> {
    let query = sql!("SELECT coalesce(sum(length(bytes)), 0) FROM blobs");
    Ok(db.query_one(&query, |row| row.integer())?.unwrap_or_default())
}

fn reversed<T>(mut list: Vec<T>) -> Vec<T> {
    list.reverse();
    list
}

fn read_conversation(row: &mut Row<'_>) -> Result<ConversationRecord> {
    Ok(ConversationRecord {
        key: row.conversation_key()?,
        dialect: row.parsed()?,
        revision: row.integer()?,
        state: row.bytes()?.to_vec(),
        created: row.time()?,
        updated: row.time()?,
    })
}

fn read_send(row: &mut Row<'_>) -> Result<StoredSend> {
    Ok(StoredSend {
        sequence: row.integer()?,
        conversation: row.conversation_key()?,
        at: row.time()?,
        record: SendRecord {
            key: row.digest()?,
            attempt: row.integer()?,
            session: row.optional_text()?.map(str::to_owned),
            state: row.bytes()?.to_vec(),
        },
        reply: row.optional_bytes()?.map(<[u8]>::to_vec),
    })
}

fn read_entry(row: &mut Row<'_>) -> Result<Entry> {
    Ok(Entry {
        handle: row.parsed()?,
        kind: row.kind()?,
        parent: row.optional_parsed()?,
        body: row.text()?.into(),
        sent: match row.optional_bytes()? {
            Some(_hash) => Some(row.text()?.into()),
            None => row.optional_text()?.map(Into::into),
        },
        meta: row.bytes()?.to_vec(),
    })
}
