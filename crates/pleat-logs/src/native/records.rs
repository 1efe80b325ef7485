//! Splits a log into records, and gets past whatever a crash left in it.

use pleat_core::wire::json::Json;
use serde_json::value::RawValue;

use super::fields::{Fields, elements};
use crate::{Skip, Skipped};

/// One value of a log, or one damaged part of it.
pub(super) struct Record<'a> {
    pub(super) line: usize,
    /// The record's fields, or why the line holds none.
    pub(super) fields: Result<Fields<'a>, Skip>,
}

/// Reads one record a line, several run together on one line, or pretty-printed ones.
pub(super) struct Records<'a> {
    /// What is left of the current line or pretty-printed record. No parse looks beyond it, which keeps the
    /// time linear however many records are torn.
    chunk: &'a [u8],
    rest: &'a [u8],
    line: usize,
}

/// A log that is one record, with a list of messages.
#[derive(Default)]
pub(super) struct Document<'a> {
    pub(super) fields: Fields<'a>,
    line: usize,
}

impl<'a> Document<'a> {
    /// The first record of `text` that `is_document`. Any other is noted.
    pub(super) fn read(text: &'a [u8], is_document: fn(&Fields<'_>) -> bool, skipped: &mut Skipped) -> Self {
        let mut document = None;
        for Record { line, fields } in Records::new(text) {
            match fields {
                Ok(fields) if document.is_none() && is_document(&fields) => {
                    document = Some(Self { fields, line })
                }
                other => skipped.note(other.err().unwrap_or(Skip::Unknown), line),
            }
        }
        document.unwrap_or_default()
    }

    pub(super) fn messages(&self) -> impl Iterator<Item = (Fields<'a>, usize)> + use<'a> {
        elements_with_lines(&self.fields, "messages", self.line)
    }
}

/// The elements of an array field of the `record` that starts at `line`, each with the line that it starts at.
pub(super) fn elements_with_lines<'a>(
    record: &Fields<'a>,
    name: &str,
    mut line: usize,
) -> impl Iterator<Item = (Fields<'a>, usize)> + use<'a> {
    let mut rest = record.json().raw().as_bytes();
    record.get(name).and_then(elements).unwrap_or_default().into_iter().map(move |element| {
        let offset = element.raw().as_ptr().addr().saturating_sub(rest.as_ptr().addr());
        line += memchr::memchr_iter(b'\n', rest.split_off(..offset).unwrap_or_default()).count();
        (Fields::of(element).unwrap_or_default(), line)
    })
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self { chunk: &[], rest: text, line: 1 }
    }

    /// Calls `visit` with each record and its line, and notes the lines that hold none.
    pub(super) fn visit(
        self,
        skipped: &mut Skipped,
        mut visit: impl FnMut(&Fields<'a>, usize, &mut Skipped),
    ) {
        for Record { line, fields } in self {
            match fields {
                Ok(fields) => visit(&fields, line, skipped),
                Err(kind) => skipped.note(kind, line),
            }
        }
    }

    fn advance(&mut self, bytes: usize) {
        let (passed, chunk) = self.chunk.split_at(bytes);
        let ends = memchr::memchr2_iter(b'\n', b'\r', passed);
        self.line += ends.filter(|at| !passed[*at..].starts_with(b"\r\n")).count();
        self.chunk = chunk;
    }

    fn take_chunk(&mut self) {
        let end_of =
            |needle: &[u8]| memchr::memmem::find(self.rest, needle).map_or(self.rest.len(), |at| at + 1);
        let line_end = memchr::memchr(b'\n', self.rest).map_or(self.rest.len(), |at| at + 1);
        let is_pretty = self.rest[..line_end].trim_ascii() == b"{";
        (self.chunk, self.rest) = self.rest.split_at(if is_pretty { end_of(b"\n{") } else { line_end });
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        loop {
            self.advance(self.chunk.len() - self.chunk.trim_ascii_start().len());
            match (self.chunk, self.rest) {
                ([], []) => return None,
                ([], _) => self.take_chunk(),
                _ => break,
            }
        }
        let (length, fields) = match first_value(self.chunk) {
            Some(value) => (value.raw().len(), Fields::of(value).ok_or(Skip::Unknown)),
            None => (appended_record(self.chunk).unwrap_or(self.chunk.len()), Err(Skip::Torn)),
        };
        let line = self.line;
        self.advance(length);
        Some(Record { line, fields })
    }
}

fn first_value(text: &[u8]) -> Option<Json<'_>> {
    let value: &RawValue = serde_json::Deserializer::from_slice(text).into_iter().next()?.ok()?;
    Some(Json::trusted(value.get()))
}

/// Where a whole record starts, if one was appended to the torn one that opens `chunk`.
fn appended_record(chunk: &[u8]) -> Option<usize> {
    let start = opening_brace(chunk.trim_ascii_end()).filter(|&start| start > 0)?;
    let fields = Fields::of(first_value(&chunk[start..])?)?;
    // A line torn just after a nested object also ends in a brace.
    (fields.has("type") && (fields.has("timestamp") || fields.has("uuid"))).then_some(start)
}

/// The brace that matches the one at the end of `text`, found by reading backwards.
fn opening_brace(text: &[u8]) -> Option<usize> {
    let (mut depth, mut in_string) = (0_usize, false);
    for (at, byte) in text.iter().enumerate().rev() {
        let is_escaped = || text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
        match byte {
            b'"' if !is_escaped() => in_string = !in_string,
            b'}' if !in_string => depth += 1,
            b'{' if !in_string => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 {
            return (*byte == b'{').then_some(at);
        }
    }
    None
}
