//! Reads a provider's reply as it passes: how it opens, how it ends, what it used and, if asked, what it says.

mod array;
mod decoder;
mod document;
mod error_body;
mod event_stream;
pub(crate) mod lenient;
mod state;
#[cfg(test)]
mod tests;

pub(crate) use self::array::ArrayDecoder;
pub(crate) use self::decoder::{Decoder, Event, text_decoder};
pub use self::error_body::{ErrorKind, error_body};
pub(crate) use self::state::ReplyState;
use crate::Dialect;
use crate::wire::usage::Usage;

/// The most that is held of one event, one whole reply or a reply's text.
const MAX_BUFFERED: usize = 16 * 1024 * 1024;

/// Reads one reply from chunks that may end anywhere.
#[derive(Debug)]
pub struct ReplyReader {
    phase: Phase,
    state: ReplyState,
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
enum Phase {
    /// Nothing but white space has arrived.
    Waiting {
        streamed: bool,
    },
    Decoding(Box<dyn Decoder>),
    Over,
}

impl ReplyReader {
    /// A reader for a reply in `dialect` that is expected to be an event stream, or else one JSON document.
    pub fn new(dialect: Dialect, streamed: bool) -> Self {
        Self { phase: Phase::Waiting { streamed }, state: ReplyState::new(dialect), bytes_fed: 0 }
    }

    /// Keeps the reply's text. Without this, memory does not grow with a stream's length.
    #[must_use]
    pub fn keeping_text(mut self) -> Self {
        self.state.keep_text();
        self
    }

    /// Reads the next bytes of the body.
    pub fn feed(&mut self, chunk: &[u8]) {
        self.bytes_fed = self.bytes_fed.saturating_add(chunk.len());
        self.decode(chunk);
        // Whoever holds back an undecided reply must not hold it without end.
        if self.bytes_fed > MAX_BUFFERED || matches!(self.phase, Phase::Over) {
            self.state.note_content();
        }
    }

    fn decode(&mut self, chunk: &[u8]) {
        match &mut self.phase {
            Phase::Waiting { streamed } => {
                let is_padding =
                    |byte: &u8| byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(byte);
                if let Some(start) = chunk.iter().position(|byte| !is_padding(byte)) {
                    let decoder = self.state.dialect().format().decoder(chunk[start], *streamed);
                    self.phase = decoder.map_or(Phase::Over, Phase::Decoding);
                    self.decode(&chunk[start..]);
                }
            }
            Phase::Decoding(decoder) => {
                if decoder.feed(chunk, &mut |event| self.state.read_event(event)).is_break() {
                    self.phase = Phase::Over;
                }
            }
            Phase::Over => {}
        }
    }

    /// How the reply begins, as far as it has been fed.
    pub fn opening(&self) -> ReplyStart {
        self.state.start()
    }

    /// Whether the reply's last event, or an error, has been fed. A client may act on it at once.
    pub fn is_over(&self) -> bool {
        self.state.is_over() || matches!(self.phase, Phase::Over)
    }

    /// The usage reported so far.
    pub fn usage(&self) -> Option<Usage> {
        self.state.usage()
    }

    /// The data of the first error so far.
    pub fn error(&self) -> Option<&[u8]> {
        self.state.error()
    }

    /// Notes that no more bytes will come, and reads an event that lacks its blank line.
    pub fn end(&mut self) {
        if let Phase::Decoding(mut decoder) = std::mem::replace(&mut self.phase, Phase::Over) {
            decoder.finish(&mut |event| self.state.read_event(event));
        }
    }

    /// Ends the body.
    pub fn finish(mut self) -> Reply {
        self.end();
        self.state.into_reply()
    }
}

/// The least body that reads as a complete reply of `text`, for whatever stands in for a model.
pub fn text_reply(dialect: Dialect, text: &str) -> Vec<u8> {
    dialect.format().text_reply(text).to_string().into_bytes()
}

/// The usage in a whole reply, one event or a bare usage object. `None` unless it gives the prompt's size.
pub fn usage_of(dialect: Dialect, json: &[u8]) -> Option<Usage> {
    state::usage_in(dialect, &lenient::parse(json)?, None)
}
