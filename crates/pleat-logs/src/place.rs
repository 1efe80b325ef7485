//! A place in the user's file, with enough of its line to show.

use std::fmt;

use miette::{MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

/// How many bytes of the line are kept on each side of the place.
const CONTEXT_BYTES: usize = 40;

/// A line and column of the user's file. It is its own miette source, and holds only a short excerpt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The text around the place, with `…` where the line goes on. Safe to print on a terminal.
    pub excerpt: String,
    /// Where the place is in the excerpt, in bytes.
    pub excerpt_offset: usize,
}

impl Place {
    /// The place of the byte at `offset`. Past the last visible character, the place just after it.
    pub(crate) fn at(text: &[u8], offset: usize) -> Self {
        let (before, after) = text.split_at(offset.min(text.trim_ascii_end().len()));
        let before_in_line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let after_in_line = after.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
        let lead = clipped_to_end(before_in_line);
        Self {
            line: 1 + memchr::memchr_iter(b'\n', before).count(),
            column: 1 + before_in_line.iter().filter(|&&byte| starts_character(byte)).count(),
            excerpt_offset: lead.len(),
            excerpt: lead + &clipped_to_start(after_in_line),
        }
    }

    /// The character at the place, as a span of the excerpt.
    pub fn span(&self) -> SourceSpan {
        let rest = self.excerpt.get(self.excerpt_offset..).unwrap_or_default();
        (self.excerpt_offset, rest.chars().next().map_or(0, char::len_utf8)).into()
    }
}

/// The offset at which `line`, counted from 1, starts.
pub(crate) fn offset_of_line(text: &[u8], line: usize) -> usize {
    line.checked_sub(2).and_then(|breaks| memchr::memchr_iter(b'\n', text).nth(breaks)).map_or(0, |at| at + 1)
}

fn clipped_to_end(bytes: &[u8]) -> String {
    match bytes.len().saturating_sub(CONTEXT_BYTES) {
        0 => printable(bytes),
        cut => format!("…{}", printable(&bytes[next_boundary(bytes, cut)..])),
    }
}

fn clipped_to_start(bytes: &[u8]) -> String {
    match bytes.split_at_checked(next_boundary(bytes, CONTEXT_BYTES)) {
        Some((kept, [_, ..])) => format!("{}…", printable(kept)),
        _ => printable(bytes),
    }
}

/// A character has at most three continuation bytes; damaged text may have any number.
fn next_boundary(bytes: &[u8], at: usize) -> usize {
    at + bytes.iter().skip(at).take(3).take_while(|&&byte| !starts_character(byte)).count()
}

fn starts_character(byte: u8) -> bool {
    byte & 0xC0 != 0x80
}

fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\t', " ").replace(char::is_control, "\u{FFFD}")
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}

impl SourceCode for Place {
    fn read_span<'a>(
        &'a self,
        _span: &SourceSpan,
        _lines_before: usize,
        _lines_after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let (excerpt, whole) = (self.excerpt.as_bytes(), (0, self.excerpt.len()).into());
        let (line, column) = (self.line.saturating_sub(1), self.column.saturating_sub(1));
        Ok(Box::new(MietteSpanContents::new(excerpt, whole, line, column, 1)))
    }
}
