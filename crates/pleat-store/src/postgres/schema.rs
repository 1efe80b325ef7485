//! Creates the `pleat` schema, and brings its format up to date.

use deadpool_postgres::Client;

use super::failure::{ANSWER_PATIENCE, BULK_PATIENCE, Failure, within};
use super::pool::BEGIN_FLUSHED;
use crate::{StoreError, pending_migrations};

/// Each takes a store from the format that is its index to the next. A released one never changes.
const MIGRATIONS: &[&str] = &[include_str!("format-1.sql"), include_str!("format-2.sql")];

/// The first half of the key of each of pleat's advisory locks: "plet".
pub(super) const LOCK_SPACE: i32 = 0x706C_6574;

/// A store that is up to date needs no lock, and no right to create anything.
pub(super) async fn migrate(client: &Client) -> Result<(), Failure> {
    if pending_migrations(MIGRATIONS, inspect(client).await?.format)?.is_empty() {
        return Ok(());
    }
    let lock =
        format!("{BEGIN_FLUSHED}; SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock({LOCK_SPACE}, 0)");
    within(ANSWER_PATIENCE, client.batch_execute(&lock)).await?;
    // Look again under the lock: another replica may have come first.
    let found = inspect(client).await?;
    let record = format!("UPDATE store_format SET version = {}; COMMIT", MIGRATIONS.len());
    let steps = (!found.has_schema)
        .then_some("CREATE SCHEMA pleat")
        .into_iter()
        .chain((found.format == 0).then_some("CREATE TABLE store_format AS SELECT 0 AS version"))
        .chain(pending_migrations(MIGRATIONS, found.format)?.iter().copied())
        .chain([record.as_str()]);
    for step in steps {
        within(BULK_PATIENCE, client.batch_execute(step)).await?;
    }
    Ok(())
}

struct SchemaState {
    has_schema: bool,
    format: u32,
}

async fn inspect(client: &Client) -> Result<SchemaState, Failure> {
    let survey = "SELECT count(n.oid) > 0, count(c.oid) > 0, coalesce(bool_or(c.relname = 'store_format'), false)
                  FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'pleat'";
    let row = within(ANSWER_PATIENCE, client.query_one(survey, &[])).await?;
    let (has_schema, has_tables, has_format) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
    if has_format {
        let row =
            within(ANSWER_PATIENCE, client.query_one("SELECT version FROM pleat.store_format", &[])).await?;
        let format = u32::try_from(row.try_get::<_, i32>(0)?);
        Ok(SchemaState {
            has_schema,
            format: format.map_err(|_| StoreError::damaged("its format is negative"))?,
        })
    } else if has_tables {
        Err(StoreError::Backend("the schema `pleat` is not a pleat store: it holds other tables".into())
            .into())
    } else {
        Ok(SchemaState { has_schema, format: 0 })
    }
}
