//! Removes text so that no copy stays behind and its room goes back to the disk, even if that disk is full.

use std::time::Instant;

use pleat_core::Timestamp;

use super::disk::{LOG_TURN, try_to_empty_log};
use super::{SqliteStore, failed, pragma};
use crate::sql::{Guarantee, Statement, applied, claim_if_idle, forget_script, sql, sweep_blobs};
use crate::{ConversationKey, PATIENCE, Result, StoreError};

const LOG_IN_USE: &str = "the change is made, but another open transaction keeps the removed text on disk: \
                          repeat this when it has finished";

/// Moving a page rewrites a few others. This many fit in the reserve.
const PAGES_MOVED_AT_ONCE: u32 = 32;

/// The end of a statement about the newest `?3` rows that a conversation has in a table.
macro_rules! newest_rows {
    ($table:literal) => {
        concat!(
            " FROM ",
            $table,
            " WHERE rowid IN (SELECT rowid FROM ",
            $table,
            " WHERE conversation = (SELECT id FROM conversations WHERE tenant = ?1 AND name = ?2)
             ORDER BY rowid DESC LIMIT ?3)"
        )
    };
}

/// For each table, the statements that remove some of a conversation's rows. In this order, and newest first, no
/// row goes before one that refers to it.
const PARTS: [&[&str]; 4] = [
    &[concat!("DELETE", newest_rows!("postings"))],
    &[concat!("DELETE", newest_rows!("sends"))],
    &[
        concat!("INSERT INTO released (body) SELECT body", newest_rows!("documents")),
        concat!("DELETE", newest_rows!("documents")),
    ],
    &[
        concat!("INSERT INTO released SELECT body, sent", newest_rows!("entries")),
        concat!("DELETE", newest_rows!("entries")),
    ],
];

impl SqliteStore {
    /// Runs a script that removes text.
    pub(super) fn erase<'a, S>(&self, script: impl Fn() -> S) -> Result<()>
    where
        S: IntoIterator<Item = Statement<'a>>,
    {
        let outcome = self.with_reserve(|| self.writer.transact(Guarantee::Erase, &script));
        // After a conflict too: it may be the repeat of a removal that could not empty the log.
        if matches!(outcome, Ok(()) | Err(StoreError::Conflict)) {
            self.shrink()?;
            self.with_reserve(|| self.empty_log())?;
        }
        outcome
    }

    /// A transaction needs as much room in the log as it frees, so this takes a conversation apart in many. If it
    /// is cut short, the conversation is still listed, with less in it, and can be forgotten again.
    pub(super) fn forget_in_steps(
        &self,
        key: &ConversationKey,
        idle_since: Option<Timestamp>,
    ) -> Result<bool> {
        if !applied(self.erase(|| [claim_if_idle(key, idle_since)]))? {
            return Ok(false);
        }
        for part in PARTS {
            let mut rows = 1_usize;
            loop {
                let statements = || part.iter().map(|text| sql!(text, &key.tenant, &key.id, rows).required());
                match self.erase_by_shrinking(|| statements().chain(sweep_blobs())) {
                    Ok(()) => rows *= 2,
                    Err(StoreError::Conflict) => break,
                    Err(error) if error.is_full_disk() && rows > 1 => rows = rows.div_ceil(4),
                    Err(error) => return Err(error),
                }
            }
        }
        applied(self.erase(|| forget_script(key, None)))
    }

    /// Like `erase`, but without filling the freed pages with zeros, for which one large item would need more room
    /// than there is. Shrinking overwrites or cuts off each of them anyway.
    fn erase_by_shrinking<'a, S>(&self, script: impl Fn() -> S) -> Result<()>
    where
        S: IntoIterator<Item = Statement<'a>>,
    {
        if !self.can_shrink()? {
            return self.erase(script);
        }
        let set = |mode| self.writer.connection().pragma_update(None, "secure_delete", mode).map_err(failed);
        set("FAST")?;
        let outcome = self.erase(script);
        set("ON").and(outcome)
    }

    /// Does `work`, and if the disk is full does it again with the room of the reserve and the log.
    fn with_reserve(&self, work: impl Fn() -> Result<()>) -> Result<()> {
        match (work(), &self.disk) {
            (Err(error), Some(disk)) if error.is_full_disk() => {
                let _loan = disk.reserve.lend();
                self.reclaim_log();
                let outcome = work();
                self.reclaim_log();
                outcome
            }
            (outcome, _) => outcome,
        }
    }

    /// Gives the log's room back to the disk, if it can.
    pub(super) fn reclaim_log(&self) {
        _ = self.empty_log();
    }

    /// Empties the write-ahead log, which holds earlier versions of the pages that a removal has cleared.
    fn empty_log(&self) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        self.disk.iter().for_each(|disk| disk.checkpointer.wait());
        while !try_to_empty_log(&self.writer.connection())? {
            if Instant::now() >= deadline {
                return Err(StoreError::Backend(LOG_IN_USE.into()));
            }
            std::thread::sleep(LOG_TURN);
        }
        Ok(())
    }

    /// Moves the file's last pages into its free ones, until it has none.
    fn shrink(&self) -> Result<()> {
        let free_pages = || pragma(&self.writer.connection(), "PRAGMA freelist_count");
        while self.can_shrink()? && free_pages()? > 0 {
            self.with_reserve(|| {
                let writer = self.writer.connection();
                writer.busy_timeout(PATIENCE).map_err(failed)?;
                writer.pragma(None, "incremental_vacuum", PAGES_MOVED_AT_ONCE, |_| Ok(())).map_err(failed)
            })?;
        }
        Ok(())
    }

    /// That is settled when a file is made, and those of the first release cannot.
    fn can_shrink(&self) -> Result<bool> {
        Ok(pragma(&self.writer.connection(), "PRAGMA auto_vacuum")? != 0)
    }
}
