//! The log that pleat keeps, and the contract that every backend meets.
//!
//! A store holds facts and knows nothing of their meaning: the Engine encodes its records, and the store keeps
//! their bytes. Each conversation owns its rows, so forgetting one never touches another; only blobs are shared.
//!
//! `sql` implements the contract and `search` ranks, both over any backend; `sqlite` and `postgres` only run
//! their statements.
//!
//! Invariant: a [`Store::commit`] happens whole or not at all, and survives the process once it returns.

mod contract;
#[cfg(feature = "postgres")]
mod postgres;
mod records;
mod search;
mod sql;
mod sqlite;

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use contract::{Store, StoreError};
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
pub use records::*;
pub use sqlite::SqliteStore;

/// Opens the store at `location`: a `postgres://` or `postgresql://` URL, `:memory:`, or else a file's path.
pub fn open(location: &str) -> Result<Arc<dyn Store>, StoreError> {
    match location.split_once("://") {
        #[cfg(feature = "postgres")]
        Some(("postgres" | "postgresql", _)) => Ok(Arc::new(PostgresStore::connect(location)?)),
        // Taken for a path, a mistyped URL would become a folder with a password in its name.
        Some((scheme, _)) if scheme.len() > 1 && !scheme.contains(['/', '\\', ':']) => {
            Err(StoreError::opening(format_args!("{scheme}://..."), UNKNOWN_SCHEME.into()))
        }
        _ if location == ":memory:" => Ok(Arc::new(SqliteStore::in_memory()?)),
        _ => Ok(Arc::new(SqliteStore::open(Path::new(location))?)),
    }
}

const UNKNOWN_SCHEME: &str = if cfg!(feature = "postgres") {
    "a store is a path or a postgres:// URL"
} else {
    "this build of pleat has no PostgreSQL support, so a store is a path"
};

/// How long a backend waits for a lock or a connection.
const PATIENCE: Duration = Duration::from_secs(5);

type Result<T, E = StoreError> = std::result::Result<T, E>;
type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Those of a backend's `migrations` that a store of format `found` has yet to go through.
fn pending_migrations(migrations: &'static [&'static str], found: u32) -> Result<&'static [&'static str]> {
    migrations
        .get(found as usize..)
        .ok_or(StoreError::NewerFormat { found, supported: migrations.len() as u32 })
}

/// The cause of a [`StoreError::Backend`] that more room would mend, in the backend's words.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct FullDisk(String);

impl StoreError {
    fn is_full_disk(&self) -> bool {
        matches!(self, Self::Backend(cause) if cause.is::<FullDisk>())
    }

    fn full_disk(message: impl Display) -> Self {
        Self::Backend(FullDisk(message.to_string()).into())
    }

    fn opening(location: impl Display, cause: Cause) -> Self {
        match cause.downcast::<Self>().map(|error| *error) {
            Ok(Self::Backend(source)) | Err(source) => Self::Open { location: location.to_string(), source },
            Ok(error) => error,
        }
    }

    fn damaged(what: &str) -> Self {
        Self::Backend(format!("it is damaged: {what}").into())
    }
}
