//! Runs a script without waiting for each statement: `BEGIN`, the statements and `COMMIT` leave together.
//!
//! That is safe because anything that can go wrong after the first has left goes wrong on the server, which then
//! ignores the rest and takes the `COMMIT` for a `ROLLBACK`.

use std::iter::Peekable;
use std::pin::Pin;
use std::time::Duration;

use deadpool_postgres::Client;
use futures_util::future::{FutureExt, TryFutureExt, ready};

use super::failure::{ANSWER_PATIENCE, BULK_PATIENCE, Failure, within};
use super::pool::BEGIN_FLUSHED;
use super::schema::LOCK_SPACE;
use super::wire;
use crate::sql::{Guarantee, Statement};

/// The limits of what is sent before any answer is read, and so of the memory that an import takes.
const FLIGHT_STATEMENTS: usize = 1024;
const FLIGHT_BYTES: usize = 4 << 20;

type Request<'a> = Pin<Box<dyn Future<Output = Result<(), tokio_postgres::Error>> + 'a>>;

pub(super) async fn run<'a>(
    client: &Client,
    guarantee: Guarantee,
    script: impl IntoIterator<Item = Statement<'a>>,
) -> Result<(), Failure> {
    let patience = if guarantee == Guarantee::Erase { BULK_PATIENCE } else { ANSWER_PATIENCE };
    let (mut script, mut begin) = (script.into_iter().peekable(), Some(begin(guarantee)));
    loop {
        let statements = next_flight(&mut script);
        let is_last = script.peek().is_none();
        if let ([only], true, Guarantee::Ordinary, Some(_)) = (&statements[..], is_last, guarantee, &begin) {
            // One statement is a transaction by itself.
            return within(patience, request(client, only).await?).await;
        }
        let mut requests = Vec::<Request<'_>>::new();
        if let Some(begin) = begin.take() {
            requests.push(Box::pin(async move { client.batch_execute(&begin).await }));
        }
        for statement in &statements {
            requests.push(request(client, statement).await?);
        }
        if is_last {
            requests.push(Box::pin(client.batch_execute("COMMIT")));
            return send(requests, patience).await;
        }
        if let Err(failure) = send(requests, patience).await {
            if !failure.spoils_connection() {
                within(patience, client.batch_execute("ROLLBACK")).await?;
            }
            return Err(failure);
        }
    }
}

fn begin(guarantee: Guarantee) -> String {
    match guarantee {
        Guarantee::Ordinary => "BEGIN".to_owned(),
        Guarantee::Flush => BEGIN_FLUSHED.to_owned(),
        // Two removals side by side would each keep a blob for the other's sake.
        Guarantee::Erase => format!("{BEGIN_FLUSHED}; SELECT pg_advisory_xact_lock({LOCK_SPACE}, 1)"),
    }
}

fn next_flight<'a>(script: &mut Peekable<impl Iterator<Item = Statement<'a>>>) -> Vec<Statement<'a>> {
    let (mut flight, mut bytes) = (Vec::new(), 0);
    while let Some(statement) = script.next_if(|_| flight.len() < FLIGHT_STATEMENTS && bytes < FLIGHT_BYTES) {
        bytes += statement.size();
        flight.push(statement);
    }
    flight
}

/// Prepares a statement, if this connection has not seen it yet, but does not send it.
async fn request<'a>(client: &'a Client, statement: &'a Statement<'_>) -> Result<Request<'a>, Failure> {
    let values = wire::values(&statement.params)?;
    let prepared = wire::prepare(client, &wire::text(statement), &values).await?;
    Ok(Box::pin(async move {
        client.execute_raw(&prepared, values.iter().map(|(value, _)| &**value)).map_ok(drop).await
    }))
}

/// Sends all of `requests`, and then reads their answers up to the first failure.
async fn send(requests: Vec<Request<'_>>, patience: Duration) -> Result<(), Failure> {
    // The driver sends a request when it is first polled, so this fixes their order.
    let start = |mut request| match FutureExt::now_or_never(&mut request) {
        Some(answer) => Box::pin(ready(answer)) as Request<'_>,
        None => request,
    };
    let started: Vec<_> = requests.into_iter().map(start).collect();
    for request in started {
        within(patience, request).await?;
    }
    Ok(())
}
