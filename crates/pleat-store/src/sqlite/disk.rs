//! Keeps a store from filling its disk so far that nothing could be removed.
//!
//! A commit goes to the write-ahead log, and the file grows only at a later checkpoint. If there is no room for
//! that, the log can never be emptied, and a removal needs the log too. So a commit is refused unless the file
//! could take it in, and the file never lags by more than the [`Reserve`] makes up for, whoever fills the disk.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::Connection;

use super::checkpointer::{Checkpointer, checkpoint};
use super::file::sibling;
use super::reserve::{RESERVE_BYTES, Reserve};
use super::{failed, full, pragma};
use crate::Result;
use crate::sql::Guarantee;

/// How far the file may lag behind the log. The rest of the reserve is for the log's index.
const LONGEST_LAG: u64 = RESERVE_BYTES / 4 * 3;
/// Beyond this lag the file catches up in the background, so that a commit seldom has to wait for that.
const USUAL_LAG: u64 = LONGEST_LAG / 3;
/// A store stops growing this far from the end of the disk, so that the log has room to reuse free pages.
const LOG_ROOM: u64 = 512 << 10;
/// A disk with less than this takes no write.
const LEAST_ROOM: u64 = 64 << 10;
/// On a disk with this much room, a write that does not fit is merely too large.
const AMPLE_ROOM: u64 = 64 << 20;

/// How long a checkpoint waits for readers. It holds up every writer meanwhile.
pub(super) const LOG_TURN: Duration = Duration::from_millis(40);

/// A store's files, and the disk that they are on.
pub(super) struct Disk {
    pub(super) path: PathBuf,
    pub(super) reserve: Reserve,
    pub(super) checkpointer: Checkpointer,
    log: PathBuf,
    /// The room that proved too little for a write, until there has been more.
    too_little: Mutex<Option<u64>>,
}

/// How things stand at one moment, in bytes.
pub(super) struct Space {
    /// What the disk has left.
    available: u64,
    /// What the file will grow by at the next checkpoint.
    lag: u64,
}

impl Disk {
    pub(super) fn of(path: PathBuf) -> Self {
        // SQLite keeps its files beside the target of a link.
        let target = path.canonicalize().unwrap_or_else(|_| path.clone());
        Self {
            reserve: Reserve::of(&target),
            log: sibling(&target, "-wal"),
            path,
            checkpointer: Checkpointer::default(),
            too_little: Mutex::default(),
        }
    }

    /// Whether a write is worth starting.
    pub(super) fn takes_writes(&self) -> bool {
        self.reserve.refill() && self.available() >= LEAST_ROOM
    }

    /// Fails if the file would have no room for a `transaction` that is about to commit.
    pub(super) fn admit(&self, transaction: &Connection, guarantee: Guarantee) -> Result<Space> {
        let lag = self.lag(transaction)?;
        if lag > LONGEST_LAG {
            // So that the room which the commit takes in the log is not counted as available.
            transaction.cache_flush().map_err(failed)?;
        }
        let available = self.available();
        let needed = if guarantee == Guarantee::Erase || lag == 0 { lag } else { lag + LOG_ROOM };
        if available < needed { Err(full()) } else { Ok(Space { available, lag }) }
    }

    /// Checkpoints earlier than SQLite would, if a commit that was admitted with `space` calls for it.
    pub(super) fn catch_up(&self, connection: &Connection, space: &Space) {
        // The commit stands either way, and the next one tries again.
        if space.available < AMPLE_ROOM && length(&self.log).is_some_and(|log| log > space.available) {
            self.checkpointer.wait();
            _ = try_to_empty_log(connection);
        } else if space.lag > LONGEST_LAG {
            self.checkpointer.wait();
            if self.lag(connection).is_ok_and(|lag| lag > LONGEST_LAG) {
                checkpoint(connection);
            }
        } else if space.lag > USUAL_LAG && space.available >= AMPLE_ROOM {
            self.checkpointer.begin(&self.path);
        }
    }

    /// Notes that a write has just failed for lack of room.
    pub(super) fn note_shortage(&self, connection: &Connection) -> Result<()> {
        *self.too_little.lock() = Some(self.room(connection)?);
        Ok(())
    }

    /// Small writes go through long after real ones have begun to fail, so a shortage lasts until room is made.
    pub(super) fn has_room(&self, connection: &Connection) -> Result<bool> {
        if !self.takes_writes() {
            return Ok(false);
        }
        let (room, mut too_little) = (self.room(connection)?, self.too_little.lock());
        too_little
            .take_if(|little| room.saturating_sub(*little) >= LEAST_ROOM || self.available() >= AMPLE_ROOM);
        Ok(too_little.is_none() && room >= LOG_ROOM)
    }

    /// What is left for new pages, inside the file and outside it.
    fn room(&self, connection: &Connection) -> Result<u64> {
        let free = pragma(connection, "PRAGMA freelist_count")? * pragma(connection, "PRAGMA page_size")?;
        Ok(self.available().saturating_add(free).saturating_sub(self.lag(connection)?))
    }

    fn lag(&self, connection: &Connection) -> Result<u64> {
        let size = pragma(connection, "PRAGMA page_count")? * pragma(connection, "PRAGMA page_size")?;
        Ok(length(&self.path).map_or(0, |length| size.saturating_sub(length)))
    }

    /// A file system that does not tell its size is taken to have room.
    fn available(&self) -> u64 {
        let known = fs4::statvfs(&self.path).ok().filter(|disk| disk.total_space() > 0);
        known.map_or(u64::MAX, |disk| disk.available_space())
    }
}

/// Moves the log into the file and cuts it to nothing. False if a reader or another writer is in the way.
pub(super) fn try_to_empty_log(writer: &Connection) -> Result<bool> {
    writer.busy_timeout(LOG_TURN).map_err(failed)?;
    let blocked = writer.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
    Ok(!blocked.map_err(failed)?)
}

fn length(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| file.len())
}
