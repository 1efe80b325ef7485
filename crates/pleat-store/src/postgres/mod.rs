//! The PostgreSQL backend. A query takes one round trip, and so does a script of ordinary size.

mod failure;
mod pool;
mod runtime;
mod schema;
mod script;
mod sequence;
mod space;
mod tls;
mod url;
mod wire;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use deadpool_postgres::{Client, Pool};
use futures_util::TryStreamExt;
use pleat_core::{Digest, Timestamp};
use tokio_postgres::types::Type;

use crate::sql::{Backend, Guarantee, Row, Statement, sql};
use crate::{Cause, ConversationKey, PATIENCE, Result, StoreError};
use failure::{ANSWER_PATIENCE, Failure, within};
use runtime::Runtime;
use url::ConnectionSettings;
use wire::{Value, prepare};

/// However long they take, a script that loses a race on the server is tried this many times.
const LEAST_ATTEMPTS: usize = 3;

/// A [`Store`](crate::Store) in a PostgreSQL database, which any number of replicas may share.
///
/// It may be called and dropped on any thread, in or out of an async runtime.
pub struct PostgresStore {
    location: String,
    /// Two pools, so that writers who wait for a lock cannot take every connection from readers.
    readers: Pool,
    writers: Pool,
    runtime: Runtime,
    /// Set when a write finds the disk full, until a probe finds room.
    is_short_of_room: AtomicBool,
}

impl PostgresStore {
    /// Connects to the database that a libpq URL names, and creates or updates the `pleat` schema there.
    pub fn connect(url: &str) -> Result<Self, StoreError> {
        let target = ConnectionSettings::parse(url, |name| std::env::var(name).ok());
        let target = target.map_err(|cause| StoreError::opening("the PostgreSQL URL", cause))?;
        Self::connect_to(&target).map_err(|cause| StoreError::opening(&target.location, cause))
    }

    fn connect_to(target: &ConnectionSettings) -> Result<Self, Cause> {
        let tls = tls::connector(&target.tls)?;
        let store = Self {
            location: target.location.clone(),
            readers: pool::new(&target.config, tls.clone())?,
            writers: pool::new(&target.config, tls)?,
            runtime: Runtime::start()?,
            is_short_of_room: AtomicBool::new(false),
        };
        store.on(&store.writers, schema::migrate).map_err(StoreError::from)?;
        Ok(store)
    }

    /// Does `work` on a connection of `pool`, and closes the connection if that leaves it in doubt.
    fn on<T>(
        &self,
        pool: &Pool,
        work: impl AsyncFnOnce(&Client) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.runtime.wait_for(async {
            let client = pool.get().await?;
            let outcome = work(&client).await;
            if outcome.as_ref().is_err_and(Failure::spoils_connection) {
                drop(Client::take(client));
            }
            outcome
        })
    }

    fn query_within<T>(
        &self,
        patience: Duration,
        query: &Statement<'_>,
        read: impl Fn(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.rows(patience, &wire::text(query), &wire::values(&query.params)?, read)
    }

    fn rows<T>(
        &self,
        patience: Duration,
        text: &str,
        values: &[Value<'_>],
        read: impl Fn(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let fetch = async |client: &Client| {
            let statement = prepare(client, text, values).await?;
            let rows = client.query_raw(&statement, values.iter().map(|(value, _)| &**value));
            let (mut rows, mut found) = (std::pin::pin!(within(patience, rows).await?), Vec::new());
            while let Some(row) = within(patience, rows.try_next()).await? {
                found.push(read(&mut Row::new(&row))?);
            }
            Ok(found)
        };
        let outcome = match self.on(&self.readers, fetch) {
            Err(failure) if failure.is_lost_connection() => {
                // Whatever closed one idle connection has probably closed them all.
                self.readers.retain(|_, _| false);
                self.on(&self.readers, fetch)
            }
            outcome => outcome,
        };
        Ok(outcome?)
    }
}

impl Backend for PostgresStore {
    const BEFORE_A_SEND: Option<&'static str> = Some(sequence::ANNOUNCE);

    fn query<T>(&self, query: &Statement<'_>, read: impl Fn(&mut Row<'_>) -> Result<T>) -> Result<Vec<T>> {
        self.query_within(ANSWER_PATIENCE, query, read)
    }

    fn query_last<T>(
        &self,
        query: &Statement<'_>,
        keys: &[Digest],
        read: impl Fn(&mut Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let text = format!(
            "SELECT found.* FROM unnest($1) WITH ORDINALITY AS tried (key, turn), LATERAL ({}) AS found
             ORDER BY tried.turn LIMIT 1",
            wire::text(query).replace("$1", "tried.key")
        );
        let keys: Vec<_> = keys.iter().rev().map(|key| key.0.as_slice()).collect();
        let mut values = wire::values(&query.params)?;
        values.splice(..1, [(Box::new(keys) as _, Type::BYTEA_ARRAY)]);
        Ok(self.rows(ANSWER_PATIENCE, &text, &values, read)?.pop())
    }

    fn transact<'a, S>(&self, guarantee: Guarantee, script: impl Fn() -> S) -> Result<()>
    where
        S: IntoIterator<Item = Statement<'a>>,
    {
        let (deadline, mut attempts) = (Instant::now() + PATIENCE, 0);
        loop {
            attempts += 1;
            let may_retry = || attempts < LEAST_ATTEMPTS || Instant::now() < deadline;
            match self.on(&self.writers, async |client| script::run(client, guarantee, script()).await) {
                Err(failure) if failure.is_lost_race() && may_retry() => {}
                Err(failure) => {
                    self.is_short_of_room.fetch_or(failure.is_full_disk(), Ordering::Relaxed);
                    return Err(failure.into());
                }
                Ok(()) => return Ok(()),
            }
        }
    }

    /// The server checks its own pages as it reads them.
    fn physical_damage(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn settled_sequence(&self) -> Result<u64> {
        Ok(self.query_one(&sql!(sequence::SETTLED), |row| row.integer())?.unwrap_or_default())
    }

    fn forget_without_room(&self, key: &ConversationKey, idle_since: Option<Timestamp>) -> Result<bool> {
        self.forget_by_deleting(key, idle_since)
    }

    fn size(&self) -> Result<u64> {
        self.size_of_all()
    }

    fn share_of_size(&self, key: &ConversationKey) -> Result<Option<u64>> {
        self.size_of(key).map(Some)
    }

    fn check_room(&self) -> Result<bool> {
        self.probe_for_room()
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore").field("location", &self.location).finish_non_exhaustive()
    }
}
