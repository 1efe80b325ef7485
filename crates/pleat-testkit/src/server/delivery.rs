//! Puts an answer on the wire, with any fault in its timing.

use std::future::pending;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};

use super::{Fault, Shared};
use crate::provider::{Answer, Wait};
use crate::wire::Output;

/// Counts a hang-up if it is dropped while the client is still owed something. The server drops a handler
/// or a body as soon as its connection closes.
pub(super) struct Debt(Option<Arc<Shared>>);

impl Debt {
    pub(super) fn new(shared: &Arc<Shared>) -> Self {
        Self(Some(Arc::clone(shared)))
    }

    pub(super) fn settle(mut self) {
        self.0 = None;
    }
}

impl Drop for Debt {
    fn drop(&mut self) {
        if let Some(shared) = &self.0 {
            shared.hangups.fetch_add(1, Ordering::SeqCst);
        }
    }
}

pub(super) async fn deliver(Answer { output, wait }: Answer, fault: Fault, debt: Debt) -> Response {
    match (wait, &fault) {
        (Wait::Forever, _) | (_, Fault::Stall) => pending().await,
        (Wait::For(delay), _) | (_, &Fault::Delay(delay)) => tokio::time::sleep(delay).await,
        _ => {}
    }
    if matches!(fault, Fault::StallMidStream | Fault::DropMidStream | Fault::Gate(_)) {
        return interrupted(output, fault, debt);
    }
    debt.settle();
    let mut response = whole(output);
    if let Fault::Respond { headers, .. } = fault {
        if headers.iter().any(|(name, _)| CONTENT_TYPE == name.as_str()) {
            response.headers_mut().remove(CONTENT_TYPE);
        }
        for (name, value) in headers {
            let name: HeaderName = name.parse().expect("a fault's header has a valid name");
            response.headers_mut().append(name, value.parse().expect("a fault's header has a valid value"));
        }
    }
    response
}

pub(super) fn whole(output: Output) -> Response {
    let head = head(&output);
    let body = match output {
        Output::Whole(response) => Body::from(response.body),
        Output::Stream(events) => Body::from_stream(stream::iter(events.chunks()).map(io::Result::Ok)),
    };
    (head, body).into_response()
}

fn interrupted(output: Output, fault: Fault, debt: Debt) -> Response {
    let head = head(&output);
    let (before, after) = match output {
        Output::Whole(mut response) => {
            let after = response.body.split_off(response.body.len() / 2);
            (Bytes::from(response.body), Bytes::from(after))
        }
        Output::Stream(stream) => {
            let chunks = stream.chunks();
            let (before, after) = chunks.split_at(stream.middle().min(chunks.len()));
            (Bytes::from(before.concat()), Bytes::from(after.concat()))
        }
    };
    let rest = async move {
        // Yielding makes the server flush the first part before anything happens to the connection.
        tokio::task::yield_now().await;
        let rest = match fault {
            Fault::DropMidStream => Err(io::Error::other("the connection is dropped on purpose")),
            Fault::Gate(gate) => {
                gate.pass().await;
                Ok(after)
            }
            _ => pending().await,
        };
        debt.settle();
        rest
    };
    (head, Body::from_stream(stream::iter([Ok(before)]).chain(stream::once(rest)))).into_response()
}

fn head(output: &Output) -> Response<()> {
    let (status, content_type) = match output {
        Output::Whole(response) => (response.status, "application/json"),
        Output::Stream(stream) => (200, stream.content_type()),
    };
    let status = StatusCode::from_u16(status).expect("a fault's status is valid");
    Response::builder().status(status).header(CONTENT_TYPE, content_type).body(()).unwrap()
}
