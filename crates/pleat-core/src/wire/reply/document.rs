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

/// What a chunk made of a document.
pub(super) enum Gathered {
    Part,
    /// It ended after so many bytes of the chunk.
    Whole(usize),
    TooMuch,
}

impl Decoder for DocumentDecoder {
    fn feed(&mut self, chunk: &[u8], emit: &mut dyn FnMut(Event<'_>)) -> ControlFlow<()> {
        match self.gather(chunk) {
            Gathered::Part => return ControlFlow::Continue(()),
            Gathered::Whole(_) => emit(Event::Document(&self.bytes)),
            Gathered::TooMuch => emit(Event::Unreadable),
        }
        ControlFlow::Break(())
    }

    /// A document that was cut off cannot be read.
    fn finish(&mut self, _emit: &mut dyn FnMut(Event<'_>)) {}
}

impl DocumentDecoder {
    pub(super) fn gather(&mut self, chunk: &[u8]) -> Gathered {
        let end = chunk.iter().position(|&byte| self.is_closed_by(byte));
        let chunk = end.map_or(chunk, |end| &chunk[..=end]);
        if self.bytes.len() + chunk.len() > MAX_BUFFERED {
            return Gathered::TooMuch;
        }
        self.bytes.extend_from_slice(chunk);
        if end.is_some() { Gathered::Whole(chunk.len()) } else { Gathered::Part }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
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
