//! Decodes server-sent events from chunks that may end anywhere.

use std::mem;
use std::ops::ControlFlow;

use super::MAX_BUFFERED;
use super::decoder::{Decoder, Event};

#[derive(Debug, Default)]
pub(super) struct SseDecoder {
    /// The start of a line whose end has not arrived.
    partial: Vec<u8>,
    /// The last line ended in CR, so an LF that comes next belongs to it.
    after_cr: bool,
    data: Vec<u8>,
    is_error: bool,
    is_oversized: bool,
}

impl Decoder for SseDecoder {
    fn feed(&mut self, mut chunk: &[u8], emit: &mut dyn FnMut(Event<'_>)) -> ControlFlow<()> {
        while let [first, rest @ ..] = chunk {
            if mem::take(&mut self.after_cr) && *first == b'\n' {
                chunk = rest;
                continue;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', chunk) else {
                self.hold(chunk);
                break;
            };
            self.end_line(&chunk[..end], emit);
            self.after_cr = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
        }
        ControlFlow::Continue(())
    }

    /// Emits a last event that lacks its blank line.
    fn finish(&mut self, emit: &mut dyn FnMut(Event<'_>)) {
        self.end_line(b"", emit);
        self.end_event(emit);
    }
}

impl SseDecoder {
    fn hold(&mut self, bytes: &[u8]) {
        let room = MAX_BUFFERED - self.partial.len();
        self.is_oversized |= bytes.len() > room;
        self.partial.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn end_line(&mut self, end: &[u8], emit: &mut dyn FnMut(Event<'_>)) {
        if self.partial.is_empty() {
            return self.read_line(end, emit);
        }
        self.hold(end);
        let line = mem::take(&mut self.partial);
        self.read_line(&line, emit);
    }

    fn read_line(&mut self, line: &[u8], emit: &mut dyn FnMut(Event<'_>)) {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if line.is_empty() {
            return self.end_event(emit);
        }
        let (field, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(line.len()));
        let value = value.get(1..).unwrap_or_default().trim_ascii();
        match field {
            b"data" => self.push_data(value),
            b"event" => self.is_error = value == b"error",
            // Older llama.cpp servers put an error in a field of its own.
            b"error" => emit(Event::Error(value)),
            _ if field.trim_ascii().iter().all(u8::is_ascii_alphabetic) => {}
            _ => emit(Event::Unreadable),
        }
    }

    fn push_data(&mut self, value: &[u8]) {
        self.is_oversized |= self.data.len() + value.len() >= MAX_BUFFERED;
        if !self.is_oversized {
            self.data.extend_from_slice(value);
            self.data.push(b'\n');
        }
    }

    fn end_event(&mut self, emit: &mut dyn FnMut(Event<'_>)) {
        let is_error = mem::take(&mut self.is_error);
        match self.data.trim_ascii() {
            _ if mem::take(&mut self.is_oversized) => emit(Event::Unreadable),
            [] => {}
            data if is_error => emit(Event::Error(data)),
            data => emit(Event::Data(data)),
        }
        self.data.clear();
    }
}
