//! Cuts a text into pages, by lines and by bytes.

use std::ops::Range;

use memchr::{memchr_iter, memrchr, memrchr_iter};
use pleat_core::Handle;
use serde::Serialize;

use crate::Error;

/// Which page to read. By default the first, of at most 200 lines and 8,000 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Paging {
    start: Place,
    lines: usize,
    bytes: usize,
    pub(super) around: usize,
}

/// A place in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// Its line, from 1.
    pub line: usize,
    /// The bytes between the start of that line and the place.
    pub offset: usize,
}

/// A part of what a handle names. Pages that follow each other add up to the whole text, exactly.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Page {
    /// What it is a part of.
    pub handle: Handle,
    /// The part.
    pub text: String,
    /// Where it starts.
    pub start: Place,
    /// The line that it ends in.
    pub last_line: usize,
    /// The lines of the whole text.
    pub total_lines: usize,
    /// The bytes of the whole text.
    pub total_bytes: usize,
    /// Where the next page starts, unless this is the last.
    pub next: Option<Place>,
}

impl Default for Paging {
    fn default() -> Self {
        Self { start: Place { line: 1, offset: 0 }, lines: 200, bytes: Self::DEFAULT_BYTES, around: 0 }
    }
}

impl Paging {
    pub(super) const DEFAULT_BYTES: usize = 8_000;

    /// The first page.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts at this line, counted from 1.
    pub fn line(self, line: usize) -> Self {
        Self { start: Place { line: line.max(1), ..self.start }, ..self }
    }

    /// Starts this many bytes after the start of that line.
    pub fn offset(self, offset: usize) -> Self {
        Self { start: Place { offset, ..self.start }, ..self }
    }

    /// Takes at most this many lines.
    pub fn lines(self, lines: usize) -> Self {
        Self { lines: lines.max(1), ..self }
    }

    /// Takes at most this many bytes, but never less than one character.
    pub fn bytes(self, bytes: usize) -> Self {
        Self { bytes: bytes.max(1), ..self }
    }

    /// Reads a transcript of an item with this many items on each side. Long ones are shortened in it.
    pub fn around(self, items: usize) -> Self {
        Self { around: items, ..self }
    }

    /// Ends at a line's end, unless the first line alone is too long.
    pub(super) fn page(self, handle: &Handle, text: &str) -> Result<Page, Error> {
        let start = self.start.index_in(text).ok_or_else(|| {
            let size = format!("{} lines and {} bytes", count_lines(text), text.len());
            Error::Invalid(format!("that page starts past the end of {handle}, which has {size}"))
        })?;
        let rest = &text[start..];
        let room = rest.floor_char_boundary(self.bytes).max(rest.ceil_char_boundary(1));
        let within = &rest.as_bytes()[..room];
        let last_break = memchr_iter(b'\n', within)
            .nth(self.lines - 1)
            .or_else(|| memrchr(b'\n', within).filter(|_| room < rest.len()));
        Ok(Page::of(handle, text, start..start + last_break.map_or(room, |at| at + 1)))
    }

    /// Starts at a line's start, unless the last line alone is too long.
    pub(super) fn last_page(self, handle: &Handle, text: &str) -> Page {
        let earliest = text.ceil_char_boundary(text.len().saturating_sub(self.bytes));
        let earliest = earliest.min(text.floor_char_boundary(text.len().saturating_sub(1)));
        let unended = text.strip_suffix('\n').unwrap_or(text);
        let starts = memrchr_iter(b'\n', unended.as_bytes()).map(|at| at + 1).chain([0]);
        let start = starts.take(self.lines).take_while(|start| *start >= earliest).last();
        Page::of(handle, text, start.unwrap_or(earliest)..text.len())
    }
}

impl Place {
    fn of(text: &str, index: usize) -> Self {
        let before = &text.as_bytes()[..index];
        let line_start = memrchr(b'\n', before).map_or(0, |at| at + 1);
        Self { line: memchr_iter(b'\n', before).count() + 1, offset: index - line_start }
    }

    /// The start of the character at this place, if the text reaches that far.
    fn index_in(self, text: &str) -> Option<usize> {
        let mut starts = std::iter::once(0).chain(memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1));
        let index = starts.nth(self.line - 1)?.checked_add(self.offset)?;
        (index == 0 || index < text.len()).then(|| text.floor_char_boundary(index))
    }
}

impl Page {
    fn of(handle: &Handle, text: &str, part: Range<usize>) -> Self {
        Self {
            handle: handle.clone(),
            start: Place::of(text, part.start),
            last_line: count_lines(&text[..part.end]),
            total_lines: count_lines(text),
            total_bytes: text.len(),
            next: (part.end < text.len()).then(|| Place::of(text, part.end)),
            text: text[part].to_owned(),
        }
    }
}

fn count_lines(text: &str) -> usize {
    memchr_iter(b'\n', text.as_bytes()).count() + usize::from(!text.is_empty() && !text.ends_with('\n'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn handle() -> Handle {
        "pleat:a".parse().unwrap()
    }

    #[test]
    fn a_page_ends_with_a_whole_line_where_it_can() {
        let page = Paging::new().line(2).bytes(12).page(&handle(), "one\ntwo\nthree\nfour").unwrap();
        assert_eq!((page.text.as_str(), page.last_line, page.total_lines), ("two\nthree\n", 3, 4));
        assert_eq!(page.next, Some(Place { line: 4, offset: 0 }));
    }

    #[test]
    fn a_giant_line_is_cut_between_characters() {
        let page = Paging::new().bytes(7).page(&handle(), "折叠折叠\n").unwrap();
        assert_eq!((page.text.as_str(), page.next), ("折叠", Some(Place { line: 1, offset: 6 })));
    }

    #[test]
    fn a_start_past_the_end_is_an_error_that_gives_the_size() {
        for paging in [Paging::new().line(3), Paging::new().line(2).offset(usize::MAX)] {
            let error = paging.page(&handle(), "a\nb\n").unwrap_err().to_string();
            assert_eq!(error, "that page starts past the end of pleat:a, which has 2 lines and 4 bytes");
        }
    }

    #[test]
    fn the_last_page_is_bounded_by_lines_and_by_bytes() {
        let tail = |paging: Paging, text| paging.last_page(&handle(), text).text;
        assert_eq!(tail(Paging::new().lines(2), "a\nb\nc\n"), "b\nc\n");
        assert_eq!(tail(Paging::new().bytes(5), "aa\nbb\ncc"), "bb\ncc");
        assert_eq!(tail(Paging::new().bytes(4), "a\n折叠"), "叠");
        assert_eq!(tail(Paging::new().bytes(1), "折叠"), "叠");
        assert_eq!(tail(Paging::new(), ""), "");
    }

    proptest! {
        #[test]
        fn pages_add_up_to_the_text(text in "[a折🙂\r\n]{0,60}", lines in 1..5usize, bytes in 1..20usize) {
            let paging = Paging::new().lines(lines).bytes(bytes);
            let (mut read, mut next) = (String::new(), Some(paging.start));
            while let Some(place) = next {
                let page = paging.line(place.line).offset(place.offset).page(&handle(), &text).unwrap();
                prop_assert!(page.text.len() <= bytes.max(4) && count_lines(&page.text) <= lines);
                read.push_str(&page.text);
                next = page.next;
            }
            prop_assert_eq!(read, text);
        }
    }
}
