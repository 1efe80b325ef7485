//! A reply while it arrives: what it has shown so far, and whether it should still be held back.

use std::time::{Duration, Instant};

use pleat_core::wire::reply::{ReplyReader, ReplyStart};
use pleat_core::{Dialect, Usage};

/// The most of an error's body that is read to classify it.
const LARGEST_ERROR: usize = 1024 * 1024;

#[derive(Debug)]
pub(super) struct IncomingReply {
    status: u16,
    began: Instant,
    hold: Duration,
    body: Body,
}

#[derive(Debug)]
enum Body {
    Success(Box<ReplyReader>),
    Error(Vec<u8>),
    /// A redirect, or the reply to a request of no known dialect.
    Unread,
}

/// What a reply came to.
pub(super) enum ProviderAnswer {
    Accepted(Option<Usage>),
    Refused(u16, Vec<u8>),
}

impl IncomingReply {
    pub(super) fn new(status: u16, dialect: Option<Dialect>, is_stream: bool, hold: Duration) -> Self {
        let body = match (status, dialect) {
            (200..300, Some(dialect)) => Body::Success(Box::new(ReplyReader::new(dialect, is_stream))),
            (400.., _) => Body::Error(Vec::new()),
            _ => Body::Unread,
        };
        Self { status, began: Instant::now(), hold, body }
    }

    pub(super) fn read(&mut self, chunk: &[u8]) {
        match &mut self.body {
            Body::Success(reader) => reader.feed(chunk),
            Body::Error(start) => start.extend(chunk.iter().take(LARGEST_ERROR - start.len())),
            Body::Unread => {}
        }
    }

    pub(super) fn hold_left(&self) -> Option<Duration> {
        let is_undecided = match &self.body {
            Body::Success(reader) => reader.opening() == ReplyStart::Undecided,
            Body::Error(start) => start.len() < LARGEST_ERROR,
            Body::Unread => false,
        };
        self.hold.checked_sub(self.began.elapsed()).filter(|_| is_undecided)
    }

    pub(super) fn is_refusal(&self) -> bool {
        match &self.body {
            Body::Success(reader) => matches!(reader.opening(), ReplyStart::Error(_)),
            Body::Error(_) => true,
            Body::Unread => false,
        }
    }

    pub(super) fn is_over(&self) -> bool {
        matches!(&self.body, Body::Success(reader) if reader.is_over())
    }

    pub(super) fn usage(&self) -> Option<Usage> {
        if let Body::Success(reader) = &self.body { reader.usage() } else { None }
    }

    /// Notes that no more will be read.
    pub(super) fn end(&mut self) -> Option<ProviderAnswer> {
        match &mut self.body {
            Body::Success(reader) => {
                reader.end();
                let refused = |error: &[u8]| ProviderAnswer::Refused(self.status, error.to_vec());
                Some(reader.error().map_or(ProviderAnswer::Accepted(reader.usage()), refused))
            }
            Body::Error(start) => Some(ProviderAnswer::Refused(self.status, std::mem::take(start))),
            Body::Unread => None,
        }
    }
}
