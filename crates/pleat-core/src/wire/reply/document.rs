//! Gathers a reply that is one JSON document, and sees where it ends without parsing it again and again.

use std::ops::ControlFlow;

use super::MAX_BUFFERED;
use super::decoder::{Decoder, Event};

#[derive(Debug, Default)]
pub(super) struct DocumentDecoder {
    bytes: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Decoder for DocumentDecoder {
    fn feed(&mut self, chunk: &[u8], emit: &mut dyn FnMut(Event<'_>)) -> ControlFlow<()> {
        let end = chunk.iter().position(|&byte| self.is_closed_by(byte));
        let chunk = end.map_or(chunk, |end| &chunk[..=end]);
        if self.bytes.len() + chunk.len() > MAX_BUFFERED {
            emit(Event::Unreadable);
            return ControlFlow::Break(());
        }
        self.bytes.extend_from_slice(chunk);
        if end.is_none() {
            return ControlFlow::Continue(());
        }
        emit(Event::Document(&self.bytes));
        ControlFlow::Break(())
    }

    /// A document that was cut off cannot be read.
    fn finish(&mut self, _emit: &mut dyn FnMut(Event<'_>)) {}
}

impl DocumentDecoder {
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
