//! What can go wrong on the way to the server, and what may be done about it.

use std::error::Error as _;
use std::time::Duration;

use deadpool_postgres::{HookError, PoolError, TimeoutType};
use tokio_postgres::error::SqlState;

use crate::StoreError;

/// How long the server may say nothing. The server itself ends a wait for a lock much sooner.
pub(super) const ANSWER_PATIENCE: Duration = Duration::from_secs(30);
/// The same, for the statements that may have to visit a whole conversation or table.
pub(super) const BULK_PATIENCE: Duration = Duration::from_secs(300);

/// The code that the schema's `require_change` raises.
const CONFLICT: &str = "PL001";

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("{}", describe(.0))]
    Driver(#[from] tokio_postgres::Error),
    #[error("no connection to PostgreSQL: {0}")]
    NoConnection(String),
    #[error("PostgreSQL did not answer within {} s", .0.as_secs())]
    Silence(Duration),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Waits for the server's `answer`, but not for ever.
pub(super) async fn within<T>(
    patience: Duration,
    answer: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Failure> {
    Ok(tokio::time::timeout(patience, answer).await.map_err(|_| Failure::Silence(patience))??)
}

impl Failure {
    /// Whether the server rolled a transaction back because of another, so that running it again may succeed.
    pub(super) fn is_lost_race(&self) -> bool {
        matches!(self.code(), Some(&SqlState::FOREIGN_KEY_VIOLATION | &SqlState::T_R_DEADLOCK_DETECTED))
    }

    pub(super) fn is_lost_connection(&self) -> bool {
        matches!(self, Self::Driver(error) if error.is_closed())
            || matches!(self.code(), Some(&SqlState::ADMIN_SHUTDOWN | &SqlState::CRASH_SHUTDOWN))
    }

    /// Only after the failures that are part of normal work is a connection known to be sound and idle.
    pub(super) fn spoils_connection(&self) -> bool {
        !self.is_conflict() && !self.is_lost_race()
    }

    pub(super) fn is_full_disk(&self) -> bool {
        self.code() == Some(&SqlState::DISK_FULL)
    }

    fn is_conflict(&self) -> bool {
        self.code().is_some_and(|code| code.code() == CONFLICT)
    }

    fn code(&self) -> Option<&SqlState> {
        match self {
            Self::Driver(error) => error.code(),
            _ => None,
        }
    }
}

impl From<PoolError> for Failure {
    fn from(error: PoolError) -> Self {
        Self::NoConnection(match error {
            PoolError::Backend(error) | PoolError::PostCreateHook(HookError::Backend(error)) => {
                describe(&error)
            }
            PoolError::Timeout(TimeoutType::Wait) => "all of them stayed busy".to_owned(),
            PoolError::Timeout(_) => "the server did not answer in time".to_owned(),
            other => other.to_string(),
        })
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Store(error) => error,
            _ if failure.is_conflict() => Self::Conflict,
            _ if failure.is_full_disk() => Self::full_disk(failure),
            // As text, because the server's details can quote a row.
            _ => Self::Backend(failure.to_string().into()),
        }
    }
}

/// The driver's own message is as short as "db error"; the cause is in its source.
pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
