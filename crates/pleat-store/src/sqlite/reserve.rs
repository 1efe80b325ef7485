//! A file that only takes up room, so that a store can still be opened and made smaller on a full disk.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use super::file::sibling;
use crate::PATIENCE;

pub(super) const RESERVE_BYTES: u64 = 1 << 20;
const LOCK_POLL: Duration = Duration::from_millis(2);

pub(super) struct Reserve {
    store: PathBuf,
    path: PathBuf,
}

/// The reserve's room is free until this is dropped. Its lock keeps other writers from refilling the file.
pub(super) struct ReserveLoan(File);

impl Reserve {
    pub(super) fn of(store: &Path) -> Self {
        Self { store: store.to_owned(), path: sibling(store, "-reserve") }
    }

    /// Brings the file up to its size. False if the disk has no room for that, or if a loan goes on too long.
    pub(super) fn refill(&self) -> bool {
        if fs::metadata(&self.path).is_ok_and(|file| file.len() >= RESERVE_BYTES) {
            return true;
        }
        // Where the file cannot be had for another reason, such as its owner, the store does without.
        let refilled = self.create().and_then(|()| self.lock()).and_then(|file| fill(&file));
        !refilled.is_err_and(|error| {
            matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::WouldBlock)
        })
    }

    /// `None` if there is no reserve to be had.
    pub(super) fn lend(&self) -> Option<ReserveLoan> {
        let file = self.lock().ok()?;
        file.set_len(0).ok().map(|()| ReserveLoan(file))
    }

    fn create(&self) -> io::Result<()> {
        match File::create_new(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            created => created?.set_permissions(fs::metadata(&self.store)?.permissions()),
        }
    }

    /// Opens the file, and waits for whoever is filling it or has it on loan.
    fn lock(&self) -> io::Result<File> {
        // A loan empties the file, so it is never reached through a link.
        if !self.path.symlink_metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let (file, deadline) = (File::options().write(true).open(&self.path)?, Instant::now() + PATIENCE);
        loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => thread::sleep(LOCK_POLL),
                outcome => return Ok(outcome.map(|()| file)?),
            }
        }
    }
}

impl Drop for ReserveLoan {
    fn drop(&mut self) {
        // The next write makes up for whatever does not fit now.
        _ = fill(&self.0);
    }
}

/// Really writes the bytes: a file that is only given a length takes no room.
fn fill(mut file: &File) -> io::Result<()> {
    let missing = RESERVE_BYTES.saturating_sub(file.seek(SeekFrom::End(0))?);
    io::copy(&mut io::repeat(0).take(missing), &mut file).map(drop)
}
