//! The SQLite backend: one connection that writes, and as many that read as there are readers.

mod checkpointer;
mod disk;
mod file;
mod queue;
mod removal;
mod reserve;
mod writer;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use pleat_core::{Digest, Timestamp};
use rusqlite::types::{Assign, ToSql, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi, params_from_iter};

use self::disk::Disk;
use self::writer::Writer;
use crate::sql::{Backend, Columns, Guarantee, Param, Row, Statement};
use crate::{ConversationKey, PATIENCE, Result, StoreError};

const MOST_IDLE_READERS: usize = 8;

/// A [`Store`](crate::Store) in one SQLite file, which several processes may share, or in memory.
pub struct SqliteStore {
    /// `None` in memory, where the writer is the only connection.
    disk: Option<Arc<Disk>>,
    idle_readers: Mutex<Vec<Connection>>,
    writer: Writer,
}

impl SqliteStore {
    /// Opens the store at `path`, creating it and its folders if need be.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let refused = |cause| StoreError::opening(path.display(), cause);
        // An absolute path survives a change of folder, and SQLite cannot take it for a `file:` URI.
        let absolute = std::path::absolute(path).map_err(|error| refused(error.into()))?;
        let disk = Arc::new(Disk::of(absolute));
        let connection = file::open_writer(&disk.path).or_else(|cause| {
            // Opening makes the log's index, which is a file too.
            let loan = cause.downcast_ref().is_some_and(is_full).then(|| disk.reserve.lend()).flatten();
            loan.map_or(Err(cause), |_loan| file::open_writer(&disk.path))
        });
        let writer = connection.and_then(|connection| Writer::new(connection, Some(Arc::clone(&disk))));
        let writer = writer.map_err(refused)?;
        Ok(Self { disk: Some(disk), idle_readers: Mutex::default(), writer })
    }

    /// Makes a store that lasts until it is dropped.
    pub fn in_memory() -> Result<Self, StoreError> {
        let writer = file::open_in_memory()
            .and_then(|connection| Writer::new(connection, None))
            .map_err(|cause| StoreError::opening(":memory:", cause))?;
        Ok(Self { disk: None, idle_readers: Mutex::default(), writer })
    }

    fn with_reader<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let Some(disk) = &self.disk else { return work(&self.writer.connection()) };
        let idle = self.idle_readers.lock().pop();
        let reader = idle.map_or_else(|| file::connect(&disk.path, OpenFlags::SQLITE_OPEN_READ_ONLY), Ok);
        let reader = reader.map_err(failed)?;
        let outcome = work(&reader);
        let mut idle = self.idle_readers.lock();
        if idle.len() < MOST_IDLE_READERS {
            idle.push(reader);
        }
        outcome
    }

    /// For a look-up by key. Each commit empties the readers' caches of pages, so the writer's connection is the fastest.
    fn with_warm_connection<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        match self.writer.connection_if_free() {
            Some(connection) => {
                // Each write sets this to what was left of its own patience.
                connection.busy_timeout(PATIENCE).map_err(failed)?;
                work(&connection)
            }
            None => self.with_reader(work),
        }
    }

    /// Runs a script that removes nothing, and so may not use the reserve.
    fn add<'a, S>(&self, disk: &Disk, guarantee: Guarantee, script: impl Fn() -> S) -> Result<()>
    where
        S: IntoIterator<Item = Statement<'a>>,
    {
        if !disk.takes_writes() {
            return Err(full());
        }
        let attempt = || {
            let outcome = self.writer.transact(guarantee, &script);
            if outcome.as_ref().is_err_and(StoreError::is_full_disk) {
                // The log may be what fills the disk, not least with this very script.
                self.reclaim_log();
            }
            outcome
        };
        let outcome = attempt().or_else(|error| if error.is_full_disk() { attempt() } else { Err(error) });
        if outcome.as_ref().is_err_and(StoreError::is_full_disk) {
            self.with_reader(|reader| disk.note_shortage(reader))?;
        }
        outcome
    }
}

impl Backend for SqliteStore {
    const BEFORE_A_SEND: Option<&'static str> = None;

    fn query<T>(&self, query: &Statement<'_>, read: impl Fn(&mut Row<'_>) -> Result<T>) -> Result<Vec<T>> {
        self.with_reader(|reader| rows_of(reader, query, read))
    }

    fn query_by_key<T>(
        &self,
        query: &Statement<'_>,
        read: impl Fn(&mut Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.with_warm_connection(|connection| rows_of(connection, query, read))?.pop())
    }

    fn query_last<T>(
        &self,
        query: &Statement<'_>,
        keys: &[Digest],
        read: impl Fn(&mut Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.with_warm_connection(|reader| {
            let _one_snapshot = reader.unchecked_transaction().map_err(failed)?;
            let mut prepared = reader.prepare_cached(query.text).map_err(failed)?;
            for key in keys.iter().rev() {
                let key = Param::from(key.0.as_slice());
                let params = std::iter::once(&key).chain(query.params.iter().skip(1));
                let mut rows = prepared.query(params_from_iter(params)).map_err(failed)?;
                if let Some(row) = rows.next().map_err(failed)? {
                    return read(&mut Row::new(row)).map(Some);
                }
            }
            Ok(None)
        })
    }

    fn transact<'a, S>(&self, guarantee: Guarantee, script: impl Fn() -> S) -> Result<()>
    where
        S: IntoIterator<Item = Statement<'a>>,
    {
        match &self.disk {
            None => self.writer.transact(guarantee, script),
            Some(_) if guarantee == Guarantee::Erase => self.erase(script),
            Some(disk) => self.add(disk, guarantee, script),
        }
    }

    /// A send gets its number under the lock that its commit releases.
    fn settled_sequence(&self) -> Result<u64> {
        Ok(u64::MAX)
    }

    fn forget_without_room(&self, key: &ConversationKey, idle_since: Option<Timestamp>) -> Result<bool> {
        self.forget_in_steps(key, idle_since)
    }

    fn size(&self) -> Result<u64> {
        self.with_reader(|reader| {
            let _one_snapshot = reader.unchecked_transaction().map_err(failed)?;
            let pages =
                pragma(reader, "PRAGMA page_count")?.saturating_sub(pragma(reader, "PRAGMA freelist_count")?);
            Ok(pages * pragma(reader, "PRAGMA page_size")?)
        })
    }

    /// The file's header has the size, so measuring again costs nothing.
    fn share_of_size(&self, _: &ConversationKey) -> Result<Option<u64>> {
        Ok(None)
    }

    fn check_room(&self) -> Result<bool> {
        self.disk.as_ref().map_or(Ok(true), |disk| self.with_reader(|reader| disk.has_room(reader)))
    }

    fn physical_damage(&self) -> Result<Vec<String>> {
        self.with_reader(|reader| {
            let mut findings = Vec::new();
            let checked = reader.pragma_query(None, "integrity_check", |row| {
                findings.push(row.get::<_, String>(0)?);
                Ok(())
            });
            match checked {
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt) => {
                    findings.push(error.to_string());
                }
                other => other.map_err(failed)?,
            }
            findings.retain(|finding| finding != "ok");
            Ok(findings)
        })
    }
}

fn rows_of<T>(
    connection: &Connection,
    query: &Statement<'_>,
    read: impl Fn(&mut Row<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut prepared = connection.prepare_cached(query.text).map_err(failed)?;
    let mut rows = prepared.query(params_from_iter(&query.params)).map_err(failed)?;
    let mut found = Vec::new();
    while let Some(row) = rows.next().map_err(failed)? {
        found.push(read(&mut Row::new(row))?);
    }
    Ok(found)
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

fn is_full(error: &rusqlite::Error) -> bool {
    let code = error.sqlite_error().map(|error| error.extended_code.get());
    matches!(code, Some(ffi::SQLITE_FULL | ffi::SQLITE_IOERR_SHMSIZE))
}

fn failed(error: rusqlite::Error) -> StoreError {
    if is_full(&error) { full() } else { StoreError::Backend(error.into()) }
}

fn full() -> StoreError {
    StoreError::full_disk("database or disk is full")
}

/// The number that a `PRAGMA` statement reports.
fn pragma(connection: &Connection, statement: &str) -> Result<u64> {
    let number =
        connection.prepare_cached(statement).and_then(|mut query| query.query_one([], |row| row.get(0)));
    number.map(u32::into).map_err(failed)
}

impl ToSql for Param<'_> {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Integer(number) => number.to_sql(slot),
            Self::Bytes(bytes) => bytes.to_sql(slot),
            Self::Owned(bytes) => bytes.to_sql(slot),
            Self::Integers(numbers) => {
                let numbers: Vec<_> = numbers.iter().map(i64::to_string).collect();
                format!("[{}]", numbers.join(",")).to_sql(slot)
            }
        }
    }
}

impl Columns for rusqlite::Row<'_> {
    fn integer(&self, index: usize) -> Result<Option<i64>> {
        self.get(index).map_err(failed)
    }

    fn bytes(&self, index: usize) -> Result<Option<&[u8]>> {
        match self.get_ref(index).map_err(failed)? {
            ValueRef::Null => Ok(None),
            ValueRef::Blob(bytes) | ValueRef::Text(bytes) => Ok(Some(bytes)),
            _ => Err(StoreError::damaged("a number stands where bytes belong")),
        }
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqliteStore")
            .field("path", &self.disk.as_ref().map(|disk| &disk.path))
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Note, Store};

    #[test]
    fn a_full_disk_is_an_error_and_the_store_works_again_when_there_is_room() {
        let folder = tempfile::tempdir().unwrap();
        let store = SqliteStore::open(&folder.path().join("pleat.db")).unwrap();
        let allow_pages =
            |pages: u32| store.writer.connection().pragma_update(None, "max_page_count", pages).unwrap();
        let note = Note { key: "large".into(), value: vec![7; 1 << 20], expires: None };

        allow_pages(64);
        assert_eq!(
            store.put_note(&note).unwrap_err().to_string(),
            "the store failed: database or disk is full"
        );
        assert_eq!(store.notes("", Default::default()).unwrap(), []);
        allow_pages(1024);
        store.put_note(&note).unwrap();
        assert_eq!(store.notes("", Default::default()).unwrap(), [note]);
    }
}
