//! Gathers a reply that is one JSON document, and sees where it ends without parsing it again and again.

use super::MAX_BUFFERED;
use super::event_stream::Event;

#[derive(Debug, Default)]
pub(super) struct Document {
    bytes: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Document {
    /// Returns the document once it is whole.
    pub(super) fn feed(&mut self, chunk: &[u8]) -> Option<Event<'_>> {
        let end = chunk.iter().position(|&byte| self.is_closed_by(byte));
        let chunk = end.map_or(chunk, |end| &chunk[..=end]);
        if self.bytes.len() + chunk.len() > MAX_BUFFERED {
            return Some(Event::Unreadable);
        }
        self.bytes.extend_from_slice(chunk);
        end.map(|_| Event::Data(&self.bytes))
    }

    fn is_closed_by(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' => self.escaped = true,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => {}
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.depth == 0
    }
}
