//! Reads a provider's reply as it passes: how it opens, how it ends, what it used and, if asked, what it says.

mod chat;
mod document;
mod error_body;
mod event_stream;
pub(crate) mod lenient;
mod messages;
mod progress;
mod responses;
#[cfg(test)]
mod tests;

use self::document::Document;
pub use self::error_body::{ErrorKind, error_body};
use self::event_stream::{Event, EventStream};
use self::progress::Progress;
use crate::Dialect;
use crate::wire::usage::Usage;

/// The most that is held of one event, one whole reply or a reply's text.
const MAX_BUFFERED: usize = 16 * 1024 * 1024;

/// Reads one reply from chunks that may end anywhere.
#[derive(Debug)]
pub struct ReplyReader {
    framing: Framing,
    progress: Progress,
    bytes_fed: usize,
}

/// How a reply begins. Once decided, it does not change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReplyStart {
    /// Only preamble so far, so the request could still be retried without the client noticing.
    Undecided,
    /// The model has begun to answer, or the reply is something that cannot be read.
    Content,
    /// An error came before any content. Holds the event's data.
    Error(Vec<u8>),
}

/// What a reply came to.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    /// What the provider reported, if that included the prompt's size.
    pub usage: Option<Usage>,
    /// The answer without its thinking. Empty unless the reader was [keeping text](ReplyReader::keeping_text).
    pub text: String,
    /// How it ended.
    pub ending: Ending,
    /// The data of the first error in it.
    pub error: Option<Vec<u8>>,
}

/// How a reply ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The model said all that it had to say.
    Complete,
    /// The model called a tool.
    ToolCall,
    /// The output limit was reached, or the server paused the turn.
    CutOff,
    /// The model or a filter declined.
    Refused,
    /// The window filled up while the model was writing.
    WindowExceeded,
    /// The provider reported an error.
    Failed,
    /// The bytes stopped before the reply did, or could not be read.
    Unfinished,
}

#[derive(Debug)]
enum Framing {
    /// Nothing but white space has arrived.
    Expected {
        streamed: bool,
    },
    Stream(EventStream),
    Whole(Document),
    Over,
}

impl Framing {
    /// Servers answer a streamed request with a plain error, and some always stream, so the bytes decide.
    fn starting_with(byte: u8, streamed: bool) -> Self {
        match byte {
            b'{' | b'[' => Self::Whole(Document::default()),
            _ if streamed || matches!(byte, b'd' | b'e' | b':') => Self::Stream(EventStream::default()),
            _ => Self::Over,
        }
    }
}

impl ReplyReader {
    /// A reader for a reply in `dialect` that is expected to be an event stream, or else one JSON document.
    pub fn new(dialect: Dialect, streamed: bool) -> Self {
        Self { framing: Framing::Expected { streamed }, progress: Progress::new(dialect), bytes_fed: 0 }
    }

    /// Keeps the reply's text. Without this, memory does not grow with a stream's length.
    #[must_use]
    pub fn keeping_text(mut self) -> Self {
        self.progress.keep_text();
        self
    }

    /// Reads the next bytes of the body.
    pub fn feed(&mut self, chunk: &[u8]) {
        self.bytes_fed = self.bytes_fed.saturating_add(chunk.len());
        self.decode(chunk);
        // Whoever holds back an undecided reply must not hold it without end.
        if self.bytes_fed > MAX_BUFFERED || matches!(self.framing, Framing::Over) {
            self.progress.open();
        }
    }

    fn decode(&mut self, chunk: &[u8]) {
        match &mut self.framing {
            Framing::Expected { streamed } => {
                let is_padding =
                    |byte: &u8| byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(byte);
                if let Some(start) = chunk.iter().position(|byte| !is_padding(byte)) {
                    self.framing = Framing::starting_with(chunk[start], *streamed);
                    self.decode(&chunk[start..]);
                }
            }
            Framing::Stream(stream) => stream.feed(chunk, &mut |event| self.progress.read_event(event)),
            Framing::Whole(document) => {
                let Some(whole) = document.feed(chunk) else { return };
                if let Event::Data(json) = whole {
                    self.progress.read_json(json);
                }
                self.framing = Framing::Over;
            }
            Framing::Over => {}
        }
    }

    /// How the reply begins, as far as it has been fed.
    pub fn opening(&self) -> ReplyStart {
        self.progress.opening()
    }

    /// Whether the reply's last event, or an error, has been fed. A client may act on it at once.
    pub fn is_over(&self) -> bool {
        self.progress.is_over() || matches!(self.framing, Framing::Over)
    }

    /// The usage reported so far.
    pub fn usage(&self) -> Option<Usage> {
        self.progress.usage()
    }

    /// The data of the first error so far.
    pub fn error(&self) -> Option<&[u8]> {
        self.progress.error()
    }

    /// Notes that no more bytes will come, and reads an event that lacks its blank line.
    pub fn end(&mut self) {
        if let Framing::Stream(stream) = std::mem::replace(&mut self.framing, Framing::Over) {
            stream.finish(&mut |event| self.progress.read_event(event));
        }
    }

    /// Ends the body.
    pub fn finish(mut self) -> Reply {
        self.end();
        self.progress.into_reply()
    }
}

/// The usage in a whole reply, one event or a bare usage object. `None` unless it gives the prompt's size.
pub fn usage_of(dialect: Dialect, json: &[u8]) -> Option<Usage> {
    progress::usage_in(dialect, &lenient::parse(json)?, None)
}
