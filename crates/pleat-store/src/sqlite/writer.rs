//! The one connection that writes. Small scripts that wait for it together share one commit.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, Transaction, TransactionBehavior, params_from_iter};

use super::disk::Disk;
use super::queue::{Leader, WaitOutcome, WriteQueue};
use super::{failed, full};
use crate::sql::{Guarantee, Statement};
use crate::{Cause, PATIENCE, Result, StoreError};

/// A script of more bytes is not copied for another thread to run.
const LARGEST_COPY: usize = 1 << 20;
/// A script of more statements touches index pages at random. Without room for them it would write each many
/// times over.
const LONGEST_IN_RESTING_CACHE: usize = 2_000;
const WORKING_CACHE: &str = "PRAGMA cache_size = -49152";
const RESTING_CACHE: &str = "PRAGMA cache_size = -8192";

pub(super) struct Writer {
    connection: Mutex<Connection>,
    disk: Option<Arc<Disk>>,
    queue: WriteQueue<Option<OwnedScript>, Result<()>>,
}

/// A script that any thread can run.
struct OwnedScript {
    guarantee: Guarantee,
    statements: Vec<Statement<'static>>,
}

type WriteLeader<'a> = Leader<'a, Option<OwnedScript>, Result<()>>;

impl Writer {
    pub(super) fn new(connection: Connection, disk: Option<Arc<Disk>>) -> Result<Self, Cause> {
        connection.execute_batch(RESTING_CACHE)?;
        Ok(Self { connection: connection.into(), disk, queue: WriteQueue::new() })
    }

    /// The connection, between two transactions.
    pub(super) fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock()
    }

    /// The same, unless that would mean waiting.
    pub(super) fn connection_if_free(&self) -> Option<MutexGuard<'_, Connection>> {
        self.connection.try_lock()
    }

    /// Only another process can make this give up. A queue that is merely long is no failure of the store.
    pub(super) fn transact<'a, S>(&self, guarantee: Guarantee, script: impl Fn() -> S) -> Result<()>
    where
        S: IntoIterator<Item = Statement<'a>>,
    {
        let deadline = Instant::now() + PATIENCE;
        let leader = match self.queue.join(|| OwnedScript::of(guarantee, script())) {
            WaitOutcome::Leading(leader) => leader,
            WaitOutcome::Done(Some(outcome)) => return outcome,
            WaitOutcome::Done(None) => {
                return Err(StoreError::Backend("a bug in pleat stopped the write".into()));
            }
        };
        let flushes = guarantee >= Guarantee::Flush
            || leader.is_followed_by(|next| next.as_ref().is_some_and(OwnedScript::flushes));
        let mut connection = self.connection();
        connection.busy_timeout(deadline.saturating_duration_since(Instant::now())).map_err(failed)?;
        if flushes {
            connection.execute_batch("PRAGMA synchronous = FULL").map_err(failed)?;
        }
        let mut is_long = false;
        let own = |transaction: &Transaction<'_>| {
            for (index, statement) in script().into_iter().enumerate() {
                if index == LONGEST_IN_RESTING_CACHE {
                    is_long = true;
                    transaction.execute_batch(WORKING_CACHE).map_err(failed)?;
                }
                run(transaction, &statement)?;
            }
            Ok(())
        };
        let admit = |transaction: &Transaction<'_>| {
            self.disk.as_ref().map(|disk| disk.admit(transaction, guarantee)).transpose()
        };
        let outcome = commit_with_followers(&mut connection, &leader, flushes, own, admit);
        if let (Some(disk), Ok(Some(space))) = (&self.disk, &outcome) {
            disk.catch_up(&connection, space);
        }
        // Failing to go back to the cheaper settings does not undo the script.
        if flushes {
            _ = connection.execute_batch("PRAGMA synchronous = NORMAL");
        }
        if is_long {
            _ = connection.execute_batch(RESTING_CACHE);
        }
        outcome.map(drop)
    }
}

/// Runs `own`, and then the scripts that wait behind it, and commits if `admit` agrees. None hears of its outcome
/// before the commit.
fn commit_with_followers<T>(
    connection: &mut Connection,
    leader: &WriteLeader<'_>,
    flushes: bool,
    own: impl FnOnce(&Transaction<'_>) -> Result<()>,
    admit: impl FnOnce(&Transaction<'_>) -> Result<T>,
) -> Result<T> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failed)?;
    own(&transaction)?;
    let followers = leader.take(|next| next.as_ref().is_some_and(|next| flushes || !next.flushes()));
    let scripts = followers.iter().flat_map(|follower| &follower.work);
    let outcomes: Result<Vec<_>> = scripts.map(|script| script.run_or_undo(&transaction)).collect();
    let committed = outcomes.and_then(|outcomes| {
        let admitted = admit(&transaction)?;
        transaction.commit().map_err(failed)?;
        Ok((outcomes, admitted))
    });
    match committed {
        Ok((outcomes, admitted)) => {
            followers.into_iter().zip(outcomes).for_each(|(follower, outcome)| follower.finish(outcome));
            Ok(admitted)
        }
        Err(error) => {
            followers.into_iter().for_each(|follower| follower.finish(Err(copy_of(&error))));
            Err(error)
        }
    }
}

fn copy_of(error: &StoreError) -> StoreError {
    match error {
        _ if error.is_full_disk() => full(),
        StoreError::Backend(cause) => StoreError::Backend(cause.to_string().into()),
        other => StoreError::Backend(other.to_string().into()),
    }
}

impl OwnedScript {
    /// A removal may take long, and so is never added to another's commit.
    fn of<'a>(guarantee: Guarantee, script: impl IntoIterator<Item = Statement<'a>>) -> Option<Self> {
        let mut room = if guarantee == Guarantee::Erase { 0 } else { LARGEST_COPY };
        let statements = script.into_iter().map(|statement| {
            room = room.checked_sub(statement.size())?;
            statement.into_owned()
        });
        Some(Self { guarantee, statements: statements.collect::<Option<_>>()? })
    }

    fn flushes(&self) -> bool {
        self.guarantee >= Guarantee::Flush
    }

    /// The script's own outcome, or an error that has ended the whole transaction, as a full disk may.
    fn run_or_undo(&self, transaction: &Transaction<'_>) -> Result<Result<()>> {
        let execute =
            |sql| transaction.prepare_cached(sql).and_then(|mut sql| sql.execute([])).map_err(failed);
        execute("SAVEPOINT follower")?;
        let outcome = match self.statements.iter().try_for_each(|statement| run(transaction, statement)) {
            Err(error) if transaction.is_autocommit() => return Err(error),
            Err(error) => execute("ROLLBACK TO follower").map(|_| Err(error))?,
            Ok(()) => Ok(()),
        };
        execute("RELEASE follower")?;
        Ok(outcome)
    }
}

fn run(connection: &Connection, statement: &Statement<'_>) -> Result<()> {
    let mut prepared = connection.prepare_cached(statement.text).map_err(failed)?;
    let changed = prepared.execute(params_from_iter(&statement.params)).map_err(failed)?;
    if statement.required && changed == 0 { Err(StoreError::Conflict) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;
    use crate::sql::sql;

    const ADD: &str = "INSERT INTO numbers VALUES (?1, zeroblob(?2)) ON CONFLICT DO NOTHING";

    /// Adds each script's numbers with `bytes` beside them. All wait in the queue, in order, before the first runs.
    fn in_one_queue(writer: &Writer, scripts: &[&[i64]], bytes: i64) -> Vec<Result<(), String>> {
        let WaitOutcome::Leading(leader) = writer.queue.join(|| None) else { panic!("the queue is empty") };
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for numbers in scripts {
                let script = move || numbers.iter().map(move |number| sql!(ADD, *number, bytes).required());
                threads.push(scope.spawn(move || writer.transact(Guarantee::Ordinary, script)));
                while leader.followers() < threads.len() {
                    thread::yield_now();
                }
            }
            drop(leader);
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap().map_err(|error| error.to_string()))
                .collect()
        })
    }

    fn writer() -> Writer {
        let connection = Connection::open_in_memory().unwrap();
        connection.execute_batch("CREATE TABLE numbers (n INTEGER UNIQUE, ballast BLOB)").unwrap();
        Writer::new(connection, None).unwrap()
    }

    fn numbers(writer: &Writer) -> Option<String> {
        let all = "SELECT group_concat(n ORDER BY rowid) FROM numbers";
        writer.connection().query_one(all, [], |row| row.get(0)).unwrap()
    }

    #[test]
    fn a_conflict_undoes_its_own_script_and_no_other_of_the_commit() {
        let writer = writer();
        let outcomes = in_one_queue(&writer, &[&[1, 1], &[2], &[3, 2], &[4, 3]], 0);
        let conflict = Err(StoreError::Conflict.to_string());
        assert_eq!(outcomes, [conflict.clone(), Ok(()), conflict, Ok(())]);
        assert_eq!(numbers(&writer).unwrap(), "2,4,3");
    }

    #[test]
    fn when_the_disk_fills_in_a_shared_commit_each_hears_the_truth() {
        let writer = writer();
        writer.connection().pragma_update(None, "max_page_count", 64).unwrap();
        let outcomes = in_one_queue(&writer, &[&[1], &[2], &[3], &[4]], 100_000);

        assert_eq!(outcomes[3], Err("the store failed: database or disk is full".to_owned()));
        let applied = (1..).zip(&outcomes).filter(|(_, outcome)| outcome.is_ok()).map(|(n, _)| n.to_string());
        assert_eq!(numbers(&writer).unwrap_or_default(), applied.collect::<Vec<_>>().join(","));
    }

    #[test]
    fn a_write_outwaits_the_patience_behind_others_of_its_own_process() {
        let writer = writer();
        let WaitOutcome::Leading(leader) = writer.queue.join(|| None) else { panic!("the queue is empty") };
        thread::scope(|scope| {
            let late = scope.spawn(|| writer.transact(Guarantee::Flush, || [sql!(ADD, 7_i64, 0_i64)]));
            thread::sleep(PATIENCE.mul_f64(1.1));
            drop(leader);
            late.join().unwrap().unwrap();
        });
        assert_eq!(numbers(&writer).unwrap(), "7");
    }
}
