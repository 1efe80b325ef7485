//! Moves the write-ahead log into the file on a thread of its own. That takes two syncs of the disk, which no commit
//! should wait for.

use std::path::Path;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags};

use super::file;

/// The latest checkpoint, which may still be running. Dropping it waits for that.
#[derive(Default)]
pub(super) struct Checkpointer(Mutex<Option<JoinHandle<()>>>);

impl Checkpointer {
    /// Begins a checkpoint of the store at `path`, unless one is running.
    pub(super) fn begin(&self, path: &Path) {
        let mut latest = self.0.lock();
        if latest.as_ref().is_none_or(JoinHandle::is_finished) {
            let path = path.to_owned();
            let run =
                move || file::connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE).iter().for_each(checkpoint);
            *latest = thread::Builder::new().name("pleat-checkpoint".to_owned()).spawn(run).ok();
        }
    }

    /// Waits for the checkpoint that is running, since SQLite refuses a second beside it.
    pub(super) fn wait(&self) {
        if let Some(latest) = self.0.lock().take() {
            _ = latest.join();
        }
    }
}

impl Drop for Checkpointer {
    fn drop(&mut self) {
        self.wait();
    }
}

/// Moves as much of the log as no reader needs. After a failure the next checkpoint tries again.
pub(super) fn checkpoint(connection: &Connection) {
    _ = connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Note, SqliteStore, Store};

    #[test]
    fn the_file_takes_in_the_log_while_the_store_stays_open() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("pleat.db");
        let store = SqliteStore::open(&path).unwrap();
        store.put_note(&Note { key: "note".into(), value: vec![7; 100_000], expires: None }).unwrap();
        let length = || path.metadata().unwrap().len();
        assert!(length() < 100_000);

        let checkpointer = Checkpointer::default();
        checkpointer.begin(&path);
        drop(checkpointer);
        assert!(length() > 100_000);
    }
}
