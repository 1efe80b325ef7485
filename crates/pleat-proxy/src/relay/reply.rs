//! An upstream's reply: held back while it could still be an overflow, then forwarded as it arrives.

use std::io::{self, Write};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream;
use pleat_context::{Dialect, Receipt, Recovery, Usage};
use pleat_core::wire::refusal::{self, Refusal};
use pleat_core::wire::reply::{ReplyReader, ReplyStart};
use tokio::runtime::Handle;
use tokio::task::{JoinHandle, yield_now};
use tokio::time::{Instant, timeout_at};

use super::record::Record;
use crate::encoding::{Decoder, Encoding};
use crate::failure::Failure;
use crate::headers;
use crate::upstream::read_up_to;
use crate::workers::Workers;

/// The most of an error's body that is read to classify it.
const LARGEST_ERROR: usize = 1024 * 1024;
/// Compressed padding could go on without the reader seeing a byte.
const LARGEST_HELD: usize = 16 * 1024 * 1024;

pub(super) struct Reply {
    response: reqwest::Response,
    /// What has been read of it, and not yet forwarded.
    held: Vec<u8>,
    tap: Option<Tap>,
}

/// Where a reply is reported.
pub(super) struct Reporter {
    pub(super) receipt: Arc<Receipt>,
    pub(super) workers: Arc<Workers>,
}

/// An error that a provider answered with.
#[derive(Clone)]
pub(super) struct Complaint {
    /// None for an error inside a 200.
    status: Option<u16>,
    body: Bytes,
}

impl Complaint {
    /// Whether a fold or a repair would help.
    pub(super) fn is_curable(&self) -> bool {
        refusal::classify(self.status, &self.body) != Refusal::Other
    }

    pub(super) fn report(&self, receipt: &Receipt) -> Recovery {
        receipt.report_error(self.status, &self.body).unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot record the provider's error");
            Recovery::None
        })
    }
}

impl Reply {
    /// A reply that the Engine need not hear of.
    pub(super) fn unread(response: reqwest::Response) -> Self {
        Self { response, held: Vec::new(), tap: None }
    }

    /// Reads until the reply shows what it is, for at most `hold`. An error before any content is returned, and
    /// is then the caller's to report.
    pub(super) async fn open(
        response: reqwest::Response,
        dialect: Dialect,
        hold: Duration,
        reporter: Option<Reporter>,
    ) -> Result<(Self, Option<Complaint>), Failure> {
        let mut reply = Self::unread(response);
        let status = reply.response.status();
        let encoding = Encoding::of(reply.response.headers());
        if status.is_client_error() || status.is_server_error() {
            reply.held = read_up_to(&mut reply.response, LARGEST_ERROR).await?;
            let body = encoding.decode_start(&reply.held, LARGEST_ERROR).into();
            return Ok((reply, Some(Complaint { status: Some(status.as_u16()), body })));
        }
        let content_type = headers::text(reply.response.headers(), "content-type").unwrap_or_default();
        let reader = ReplyReader::new(dialect, content_type.starts_with("text/event-stream"));
        let decoder = Decoder::new(encoding, Feed(reader)).filter(|_| status.is_success());
        let Some(mut decoder) = decoder else { return Ok((reply, None)) };

        if let ReplyStart::Error(data) = reply.hold_back(&mut decoder, Instant::now() + hold).await? {
            return Ok((reply, Some(Complaint { status: None, body: data.into() })));
        }
        reply.tap = Some(Tap { decoder, reporter, record: None });
        Ok((reply, None))
    }

    async fn hold_back(
        &mut self,
        decoder: &mut Decoder<Feed>,
        deadline: Instant,
    ) -> Result<ReplyStart, Failure> {
        while decoder.sink().0.opening() == ReplyStart::Undecided
            && let Ok(chunk) = timeout_at(deadline, self.response.chunk()).await
        {
            let Some(chunk) = chunk? else {
                decoder.sink().0.end();
                break;
            };
            self.held.extend_from_slice(&chunk);
            if decoder.feed(&chunk).is_err() || self.held.len() > LARGEST_HELD {
                break;
            }
        }
        Ok(decoder.sink().0.opening())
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

/// Reads a reply as it passes, and tells the Engine how it went, once.
struct Tap {
    decoder: Decoder<Feed>,
    reporter: Option<Reporter>,
    record: Option<Record>,
}

impl Tap {
    /// The last event waits for the store, so that the client's next request finds the usage on any replica.
    async fn read(&mut self, chunk: &[u8]) {
        if self.reporter.is_some() && (self.decoder.feed(chunk).is_err() || self.decoder.sink().0.is_over()) {
            self.settle().await;
        }
    }

    async fn settle(&mut self) {
        if let Some(reporting) = self.begin_report() {
            _ = reporting.await;
        }
        self.record = None;
    }

    fn begin_report(&mut self) -> Option<JoinHandle<()>> {
        let Reporter { receipt, workers } = self.reporter.take()?;
        let reader = &mut self.decoder.sink().0;
        reader.end();
        let (usage, error) = (reader.usage(), reader.error().map(Bytes::copy_from_slice));
        if let Some(record) = &mut self.record {
            record.note_usage(usage);
        }
        // A panic there has been logged, and the client is owed its reply all the same.
        let reporting = async move { _ = workers.run(move || report(&receipt, usage, error)).await };
        Some(Handle::try_current().ok()?.spawn(reporting))
    }
}

/// A client that hangs up has still had its request accepted.
impl Drop for Tap {
    fn drop(&mut self) {
        self.begin_report();
    }
}

fn report(receipt: &Receipt, usage: Option<Usage>, error: Option<Bytes>) {
    if let Some(body) = error {
        // It is too late to retry, but the client's own retry gains from what is learned.
        let _ = Complaint { status: None, body }.report(receipt);
    } else if let Err(error) = receipt.report_usage(usage) {
        tracing::warn!(%error, "cannot record the provider's usage");
    }
}

struct Feed(ReplyReader);

impl Write for Feed {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        self.0.feed(chunk);
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
