//! Reads a request's body within the limits on its size and on all bytes in flight.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::app::App;
use crate::encoding::Encoding;
use crate::failure::Failure;

/// How long the rest of a refused body is read.
const LINGER: Duration = Duration::from_secs(5);

/// A whole body, counted as in flight for as long as it lives.
pub(crate) struct Payload {
    /// The bytes that the client sent.
    pub(crate) wire: Bytes,
    /// The same without their compression; none if that cannot be undone.
    pub(crate) plain: Option<Bytes>,
    _share: InFlightShare,
}

impl Payload {
    pub(crate) async fn read(app: &App, mut body: Body, encoding: Encoding) -> Result<Self, Failure> {
        let limits = app.settings.limits;
        let mut buffer =
            LimitedBuffer::new(InFlightShare { of: Arc::clone(&app.in_flight), bytes: 0 }, limits.body_bytes);
        let filled = timeout(limits.client_patience, buffer.fill(&mut body)).await;
        filled.unwrap_or(Err(Failure::SlowBody)).inspect_err(|_| discard(body))?;

        let wire = Bytes::from(buffer.bytes);
        if encoding == Encoding::Plain {
            return Ok(Self { plain: Some(wire.clone()), wire, _share: buffer.share });
        }
        let buffer = LimitedBuffer::new(buffer.share, limits.body_bytes);
        spawn_blocking(move || Self::decode(wire, encoding, buffer)).await.unwrap_or(Err(Failure::BrokenBody))
    }

    fn decode(wire: Bytes, encoding: Encoding, mut buffer: LimitedBuffer) -> Result<Self, Failure> {
        let plain = match encoding.decode(&wire, &mut buffer).map_err(io::Error::downcast::<Failure>) {
            Ok(()) => Some(buffer.bytes.into()),
            Err(Ok(past_a_limit)) => return Err(past_a_limit),
            Err(Err(_)) => None,
        };
        Ok(Self { wire, plain, _share: buffer.share })
    }
}

/// Reads on in the background, for a while. A client that is cut off while it writes never sees why.
pub(crate) fn discard(mut body: Body) {
    if !body.is_end_stream() {
        tokio::spawn(timeout(LINGER, async move { while let Some(Ok(_)) = body.frame().await {} }));
    }
}

/// The bytes of all the bodies that are held.
pub(crate) struct InFlight {
    bytes: AtomicU64,
    limit: u64,
}

impl InFlight {
    pub(crate) fn new(limit: u64) -> Self {
        Self { bytes: AtomicU64::new(0), limit }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes.load(Ordering::Relaxed)
    }
}

/// One request's part of the bytes in flight.
struct InFlightShare {
    of: Arc<InFlight>,
    bytes: u64,
}

impl InFlightShare {
    fn grow(&mut self, more: u64) -> Result<(), Failure> {
        let limit = self.of.limit;
        let within = |held: u64| held.checked_add(more).filter(|total| *total <= limit);
        // Waiting would not help a body that is too large even alone.
        let grown = within(self.bytes).ok_or(Failure::TooLarge(limit))?;
        self.of.bytes.try_update(Ordering::Relaxed, Ordering::Relaxed, within).map_err(|_| Failure::Busy)?;
        self.bytes = grown;
        Ok(())
    }
}

impl Drop for InFlightShare {
    fn drop(&mut self) {
        self.of.bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// Bytes that grow only as far as both limits allow.
struct LimitedBuffer {
    bytes: Vec<u8>,
    granted: u64,
    limit: u64,
    share: InFlightShare,
}

impl LimitedBuffer {
    fn new(share: InFlightShare, limit: u64) -> Self {
        Self { bytes: Vec::new(), granted: 0, limit, share }
    }

    async fn fill(&mut self, body: &mut Body) -> Result<(), Failure> {
        self.make_room(body.size_hint().lower())?;
        while let Some(frame) = body.frame().await {
            if let Some(chunk) = frame.map_err(|_| Failure::BrokenBody)?.data_ref() {
                self.push(chunk)?;
            }
        }
        Ok(())
    }

    fn push(&mut self, chunk: &[u8]) -> Result<(), Failure> {
        self.make_room(chunk.len() as u64)?;
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }

    fn make_room(&mut self, more: u64) -> Result<(), Failure> {
        let size = more.saturating_add(self.bytes.len() as u64);
        if size > self.limit {
            return Err(Failure::TooLarge(self.limit));
        }
        if size > self.granted {
            self.share.grow(size - self.granted)?;
            self.granted = size;
        }
        self.bytes.try_reserve(usize::try_from(more).unwrap_or(usize::MAX)).map_err(|_| Failure::Busy)
    }
}

impl Write for LimitedBuffer {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        self.push(chunk).map(|()| chunk.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
