//! Notes: small values that belong to no conversation.

use std::time::Duration;

use pleat_core::Timestamp;

use super::{Backend, Guarantee, Param, applied, sql};
use crate::Result;
use crate::records::Note;

/// How long an expired note keeps its row, so that a replica whose clock runs ahead removes no live one.
const GRACE: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) fn get(db: &impl Backend, key: &str, now: Timestamp) -> Result<Option<Vec<u8>>> {
    let text = "SELECT value FROM notes WHERE key = ?1 AND (expires IS NULL OR expires > ?2)";
    db.query_by_key(&sql!(text, key, now), |row| Ok(row.bytes()?.to_vec()))
}

pub(super) fn list(db: &impl Backend, prefix: &str, now: Timestamp) -> Result<Vec<Note>> {
    let text = "SELECT key, value, expires FROM notes
                WHERE key >= ?1 AND key < ?2 AND (expires IS NULL OR expires > ?3) ORDER BY key";
    db.query(&sql!(text, prefix, Param::end_of_prefix(prefix), now), |row| {
        Ok(Note {
            key: row.text()?.to_owned(),
            value: row.bytes()?.to_vec(),
            expires: row.optional_integer()?.map(Timestamp),
        })
    })
}

pub(super) fn put(db: &impl Backend, note: &Note) -> Result<()> {
    let text = "INSERT INTO notes (key, value, expires) VALUES (?1, ?2, ?3)
                ON CONFLICT (key) DO UPDATE SET value = ?2, expires = ?3";
    db.transact(Guarantee::Ordinary, || [sql!(text, &note.key, &note.value, note.expires)])
}

/// Also clears away notes that expired long ago, since this is the one write that is told the time.
pub(super) fn claim(db: &impl Backend, note: &Note, now: Timestamp) -> Result<bool> {
    let text = "INSERT INTO notes (key, value, expires) VALUES (?1, ?2, ?3)
                ON CONFLICT (key) DO UPDATE SET value = ?2, expires = ?3 WHERE notes.expires <= ?4";
    applied(db.transact(Guarantee::Ordinary, || {
        [
            sql!("DELETE FROM notes WHERE expires < ?1", now - GRACE),
            sql!(text, &note.key, &note.value, note.expires, now).required(),
        ]
    }))
}

/// Flushed, so that a revoked token does not come back after a power cut.
pub(super) fn remove(db: &impl Backend, key: &str) -> Result<bool> {
    applied(db.transact(Guarantee::Flush, || [sql!("DELETE FROM notes WHERE key = ?1", key).required()]))
}
