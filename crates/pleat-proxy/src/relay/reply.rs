//! An upstream's reply: held back while it could still be an overflow, then forwarded as it arrives.

use std::io::{self, Write};
use std::mem;
use std::sync::Arc;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream;
use parking_lot::Mutex;
use pleat_context::{Call, Recovery};
use tokio::runtime::Handle;
use tokio::task::{JoinHandle, yield_now};
use tokio::time::timeout;

use super::record::Record;
use crate::encoding::{Decoder, Encoding};
use crate::failure::Failure;
use crate::headers;
use crate::workers::Worker;

/// Compressed padding could go on without the call seeing a byte.
const LARGEST_HELD: usize = 16 * 1024 * 1024;

pub(super) struct Reply {
    response: reqwest::Response,
    /// What has been read of it, and not yet forwarded.
    held: Vec<u8>,
    tap: Option<Tap>,
}

/// A call, and the worker on which its blocking steps run. Only one step runs at a time.
#[derive(Clone)]
pub(super) struct Driver {
    pub(super) call: Arc<Mutex<Call>>,
    pub(super) worker: Worker,
}

impl Driver {
    /// `None` after a panic, which has been logged.
    pub(super) async fn on_a_worker<T: Send + 'static>(&self, step: fn(&mut Call) -> T) -> Option<T> {
        let call = Arc::clone(&self.call);
        self.worker.run(move || step(&mut call.lock())).await.ok()
    }
}

impl Reply {
    /// A reply that the Engine need not hear of.
    pub(super) fn unread(response: reqwest::Response) -> Self {
        Self { response, held: Vec::new(), tap: None }
    }

    /// Reads for as long as the call holds the reply back. `None` if the request is to be prepared and sent again.
    pub(super) async fn open(response: reqwest::Response, driver: Driver) -> Result<Option<Self>, Failure> {
        let mut reply = Self::unread(response);
        let content_type = headers::text(reply.response.headers(), "content-type").unwrap_or_default();
        driver
            .call
            .lock()
            .begin_reply(reply.response.status().as_u16(), content_type.starts_with("text/event-stream"));
        let Some(mut decoder) =
            Decoder::new(Encoding::of(reply.response.headers()), Feed(Arc::clone(&driver.call)))
        else {
            return Ok(Some(reply));
        };

        let has_ended = reply.hold_back(&mut decoder).await?;
        let is_settled = has_ended || driver.call.lock().is_refused();
        if is_settled
            && driver.on_a_worker(Call::finish).await.transpose().map_err(Failure::Store)?
                == Some(Recovery::Retry)
        {
            return Ok(None);
        }
        reply.tap = Some(Tap { decoder, unfinished: Some(driver).filter(|_| !is_settled), record: None });
        Ok(Some(reply))
    }

    /// Returns whether the body has ended.
    async fn hold_back(&mut self, decoder: &mut Decoder<Feed>) -> Result<bool, Failure> {
        loop {
            let time_left = decoder.sink().0.lock().holds_back().filter(|_| self.held.len() <= LARGEST_HELD);
            let Some(time_left) = time_left else { return Ok(false) };
            let Ok(chunk) = timeout(time_left, self.response.chunk()).await else { return Ok(false) };
            let Some(chunk) = chunk? else { return Ok(true) };
            self.held.extend_from_slice(&chunk);
            if decoder.feed(&chunk).is_err() {
                return Ok(false);
            }
        }
    }

    /// The response for the client, with the upstream's status, headers and bytes.
    pub(super) async fn deliver(mut self, mut record: Record) -> Response {
        let mut head = Response::new(Body::empty());
        *head.status_mut() = self.response.status();
        *head.headers_mut() = mem::take(self.response.headers_mut());
        headers::remove_hop_by_hop(head.headers_mut());
        let head = record.stamp(head);
        if let Some(tap) = &mut self.tap {
            tap.record = Some(record);
            tap.read(&[]).await;
        }
        let chunks = stream::try_unfold(self, |mut reply| async {
            Ok::<_, Failure>(reply.next_chunk().await?.map(|chunk| (chunk, reply)))
        });
        head.map(|_| Body::from_stream(chunks))
    }

    async fn next_chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        if !self.held.is_empty() {
            return Ok(Some(mem::take(&mut self.held).into()));
        }
        let chunk = self.response.chunk().await.map_err(Failure::from);
        match (&mut self.tap, &chunk) {
            (Some(tap), Ok(Some(chunk))) => tap.read(chunk).await,
            (Some(tap), _) => tap.settle().await,
            (None, _) => {}
        }
        if let Err(failure) = &chunk {
            tracing::warn!("a reply broke off: {failure}");
            // The error closes the client's connection, so what came before it must be flushed first.
            yield_now().await;
        }
        chunk
    }
}

/// Reads a reply as it passes, and finishes its call.
struct Tap {
    decoder: Decoder<Feed>,
    unfinished: Option<Driver>,
    record: Option<Record>,
}

impl Tap {
    /// The last event waits for the store, so that the client's next request finds the usage on any replica.
    async fn read(&mut self, chunk: &[u8]) {
        if self.unfinished.is_none()
            || self.decoder.feed(chunk).is_err()
            || self.decoder.sink().0.lock().is_over()
        {
            self.settle().await;
        }
    }

    async fn settle(&mut self) {
        if let Some(finishing) = self.begin_finishing() {
            _ = finishing.await;
        }
        self.note_usage();
        self.record = None;
    }

    /// It is too late to retry, but the client's own retry gains from what is learned.
    fn begin_finishing(&mut self) -> Option<JoinHandle<()>> {
        let driver = self.unfinished.take()?;
        Some(Handle::try_current().ok()?.spawn(async move { _ = driver.on_a_worker(Call::finish).await }))
    }

    fn note_usage(&mut self) {
        // The call is locked only while it is being finished, for a client that has hung up by then.
        if let Some((record, call)) = self.record.as_mut().zip(self.decoder.sink().0.try_lock()) {
            record.note_usage(call.usage());
        }
    }
}

/// A client that hangs up has still had its request accepted.
impl Drop for Tap {
    fn drop(&mut self) {
        self.note_usage();
        self.begin_finishing();
    }
}

struct Feed(Arc<Mutex<Call>>);

impl Write for Feed {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        self.0.lock().read(chunk);
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
