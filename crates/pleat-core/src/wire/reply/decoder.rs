//! How a reply's bytes become JSON. A dialect picks the decoder, and reads what it finds.

use std::fmt;
use std::ops::ControlFlow;

use super::document::DocumentDecoder;
use super::event_stream::SseDecoder;

/// Takes a body apart, from chunks that may end anywhere. It holds at most `MAX_BUFFERED` of one event.
pub(crate) trait Decoder: fmt::Debug + Send + Sync {
    /// Emits each event that `chunk` completes. It breaks if nothing more can be read of the body.
    fn feed(&mut self, chunk: &[u8], emit: &mut dyn FnMut(Event<'_>)) -> ControlFlow<()>;

    /// Emits what is left to emit when the body ends.
    fn finish(&mut self, emit: &mut dyn FnMut(Event<'_>));
}

/// What a decoder finds.
pub(crate) enum Event<'a> {
    /// A whole reply.
    Document(&'a [u8]),
    /// The data of a stream's event.
    Data(&'a [u8]),
    /// The data of an event that the stream itself names as an error.
    Error(&'a [u8]),
    /// Something too large to hold, or bytes that belong in no stream.
    Unreadable,
}

/// The decoder of one JSON document or of server-sent events.
///
/// Servers answer a streamed request with a plain error, and some always stream, so the bytes decide.
pub(crate) fn text_decoder(first_byte: u8, streamed: bool) -> Option<Box<dyn Decoder>> {
    match first_byte {
        b'{' | b'[' => Some(Box::<DocumentDecoder>::default()),
        _ if streamed || matches!(first_byte, b'd' | b'e' | b':') => Some(Box::<SseDecoder>::default()),
        _ => None,
    }
}
