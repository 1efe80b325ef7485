//! Statements, parameters and rows as the driver wants them.

use deadpool_postgres::Client;
use tokio_postgres::types::{ToSql, Type};

use super::failure::{ANSWER_PATIENCE, Failure, within};
use crate::sql::{Columns, Param, Statement};
use crate::{Result, StoreError};

/// PostgreSQL holds no value of 1 GiB or more.
const LARGEST_VALUE: usize = 1_000_000_000;

pub(super) type Value<'a> = (Box<dyn ToSql + 'a>, Type);

/// The statement in PostgreSQL's spelling.
pub(super) fn text(statement: &Statement<'_>) -> String {
    let text = statement.text.replace('?', "$").replace("json_each(", "unnest(");
    let text = text.replace("IN (/* each */", "= ANY (ARRAY(").replace("/* end */)", "))");
    if statement.required {
        format!("WITH changed AS ({text} RETURNING 1) SELECT require_change(count(*)) FROM changed")
    } else {
        text
    }
}

/// Refuses what the driver could not encode, so that no statement of a script fails unseen by the server.
pub(super) fn values<'a>(params: &'a [Param<'_>]) -> Result<Vec<Value<'a>>> {
    let value = |param: &'a Param<'_>| -> Result<Value<'a>> {
        match param {
            _ if param.size() > LARGEST_VALUE => {
                Err(StoreError::Backend("a value is larger than 1 GB".into()))
            }
            Param::Integer(number) => Ok((Box::new(number), Type::INT8)),
            Param::Bytes(bytes) => Ok((Box::new(bytes), Type::BYTEA)),
            Param::Owned(bytes) => Ok((Box::new(bytes), Type::BYTEA)),
            Param::Integers(numbers) => Ok((Box::new(numbers), Type::INT8_ARRAY)),
        }
    };
    params.iter().map(value).collect()
}

pub(super) async fn prepare(
    client: &Client,
    text: &str,
    values: &[Value<'_>],
) -> Result<tokio_postgres::Statement, Failure> {
    let types: Vec<_> = values.iter().map(|(_, kind)| kind.clone()).collect();
    within(ANSWER_PATIENCE, client.prepare_typed_cached(text, &types)).await
}

impl Columns for tokio_postgres::Row {
    fn integer(&self, index: usize) -> Result<Option<i64>> {
        Ok(self.try_get(index).map_err(Failure::from)?)
    }

    fn bytes(&self, index: usize) -> Result<Option<&[u8]>> {
        Ok(self.try_get(index).map_err(Failure::from)?)
    }
}
