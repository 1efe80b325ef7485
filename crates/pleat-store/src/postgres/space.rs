//! How much a store holds, and what it does when the server's disk is full.

use std::sync::atomic::Ordering;

use pleat_core::{Digest, Timestamp};

use super::PostgresStore;
use super::failure::BULK_PATIENCE;
use crate::sql::{Backend, Guarantee, Statement, applied, sql};
use crate::{ConversationKey, Result, StoreError};

/// What a store must take before it counts as having room again.
const PROBE_BYTES: usize = 1 << 20;

/// A query for the size of the rows that pass a condition on their `conversation`, and of the blobs that pass another.
///
/// The server's own figures include removed rows until it has vacuumed them, so they cannot tell retention when to
/// stop. The number added for each row stands for its header, its small columns and its index entries.
macro_rules! size_of_rows {
    ($owned:literal, $blobs:literal) => {
        concat!(
            "SELECT CAST(coalesce(sum(size), 0) AS BIGINT) FROM (
                 SELECT size FROM (
                     SELECT id, 250 + pg_column_size(state) FROM conversations
                     UNION ALL SELECT conversation, 320 + pg_column_size(meta) FROM entries
                     UNION ALL SELECT conversation, 220 + 3 * pg_column_size(name) FROM documents
                     UNION ALL SELECT conversation, 280 + pg_column_size(state) + coalesce(pg_column_size(reply), 0)
                               FROM sends
                     UNION ALL SELECT conversation, 80 + pg_column_size(block) FROM postings
                 ) AS owned (conversation, size) WHERE ", $owned,
            "    UNION ALL SELECT 140 + pg_column_size(bytes) FROM blobs WHERE ", $blobs,
            ") AS sizes"
        )
    };
}

impl PostgresStore {
    pub(super) fn size_of_all(&self) -> Result<u64> {
        self.sum(&sql!(size_of_rows!("true", "true")))
    }

    /// The part of the whole that no other conversation shares.
    pub(super) fn size_of(&self, key: &ConversationKey) -> Result<u64> {
        let find = sql!("SELECT id FROM conversations WHERE tenant = ?1 AND name = ?2", &key.tenant, &key.id);
        let Some(id) = self.query_one(&find, |row| row.integer::<i64>())? else { return Ok(0) };
        let text = size_of_rows!(
            "conversation = ?1",
            "hash = ANY (ARRAY(
                 SELECT unnest(ARRAY[body, sent]) FROM entries WHERE conversation = ?1
                 UNION SELECT body FROM documents WHERE conversation = ?1))
             AND (SELECT 1 FROM entries WHERE body = hash AND conversation <> ?1 LIMIT 1) IS NULL
             AND (SELECT 1 FROM entries WHERE sent = hash AND conversation <> ?1 LIMIT 1) IS NULL
             AND (SELECT 1 FROM documents WHERE body = hash AND conversation <> ?1 LIMIT 1) IS NULL"
        );
        self.sum(&sql!(text, id))
    }

    fn sum(&self, query: &Statement<'_>) -> Result<u64> {
        Ok(self.query_within(BULK_PATIENCE, query, |row| row.integer())?.pop().unwrap_or_default())
    }

    /// A client cannot see the server's disk. So once a write has found it full, this tries one and takes it back.
    pub(super) fn probe_for_room(&self) -> Result<bool> {
        if !self.is_short_of_room.load(Ordering::Relaxed) {
            return Ok(true);
        }
        // Hashes, because the server would compress anything more regular.
        let hashes = (0_usize..).flat_map(|index| Digest::of(&index.to_le_bytes()).0);
        let filler: Vec<u8> = hashes.take(PROBE_BYTES).collect();
        let insert = "INSERT INTO blobs (hash, bytes) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        let conflict = || sql!("DELETE FROM released WHERE false").required();
        match self.transact(Guarantee::Ordinary, || [sql!(insert, Digest::of(&filler), &filler), conflict()])
        {
            Ok(()) | Err(StoreError::Conflict) => {
                self.is_short_of_room.store(false, Ordering::Relaxed);
                Ok(true)
            }
            Err(error) if error.is_full_disk() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Locking and deleting mark a row where it is. Updating one, or listing a blob in `released`, takes new room.
    pub(super) fn forget_by_deleting(
        &self,
        key: &ConversationKey,
        idle_since: Option<Timestamp>,
    ) -> Result<bool> {
        let claim = "SELECT require_change(count(*)) FROM (
                         SELECT 1 FROM conversations
                         WHERE tenant = ?1 AND name = ?2 AND (?3 IS NULL OR updated < ?3) FOR UPDATE
                     ) AS claimed";
        // The last part still sees the rows that the others delete, and so must pass over them.
        let delete = "WITH gone AS (DELETE FROM conversations WHERE tenant = ?1 AND name = ?2 RETURNING id),
                 p AS (DELETE FROM postings WHERE conversation = (TABLE gone)),
                 s AS (DELETE FROM sends WHERE conversation = (TABLE gone)),
                 d AS (DELETE FROM documents WHERE conversation = (TABLE gone) RETURNING body),
                 e AS (DELETE FROM entries WHERE conversation = (TABLE gone) RETURNING body, sent)
             DELETE FROM blobs
             WHERE hash = ANY (ARRAY(SELECT unnest(ARRAY[body, sent]) FROM e UNION SELECT body FROM d))
             AND (SELECT 1 FROM entries WHERE body = hash AND conversation <> (TABLE gone) LIMIT 1) IS NULL
             AND (SELECT 1 FROM entries WHERE sent = hash AND conversation <> (TABLE gone) LIMIT 1) IS NULL
             AND (SELECT 1 FROM documents WHERE body = hash AND conversation <> (TABLE gone) LIMIT 1) IS NULL";
        applied(self.transact(Guarantee::Erase, || {
            [sql!(claim, &key.tenant, &key.id, idle_since), sql!(delete, &key.tenant, &key.id)]
        }))
    }
}
