//! An original, a page at a time, with the words that a search found in it and the way to its neighbours.

use std::ops::Range;

use askama::Template;
use pleat_context::archive::{Archive, Neighbours, Page, Paging};
use pleat_context::{Error, Handle};
use regex::{Regex, RegexBuilder};

use super::{ViewQuery, link};
use crate::excerpt::visible;
use crate::frame;

const LINES_A_PAGE: usize = 1_000;
const BYTES_A_PAGE: usize = 100_000;
/// How much is shown before a hit, at most.
const LINES_BEFORE: usize = 5;
const BYTES_BEFORE: usize = 2_000;

#[derive(Template)]
#[template(path = "original.html")]
pub(super) struct Original {
    page: Page,
    /// The page's text.
    pieces: Vec<Piece>,
    conversation: String,
    neighbours: Neighbours,
}

#[derive(Debug, PartialEq)]
enum Piece {
    Plain(String),
    Found(String),
    /// What was found first in the line of the hit. The browser opens at it.
    Hit(String),
}

impl Original {
    pub(super) fn of(archive: &Archive, handle: &str, asked: &ViewQuery) -> Result<Self, Error> {
        let handle = handle.parse::<Handle>().map_err(|error| Error::Invalid(error.to_string()))?;
        let paging = Paging::new().lines(LINES_A_PAGE).bytes(BYTES_A_PAGE);
        let (page, pieces) = match asked.hit {
            Some(line) => {
                let (text, words) = (archive.text(&handle)?, any_word_of(&asked.q));
                let (start, hit) = find_hit(&text, line, words.as_ref());
                let page = archive.read(&handle, paging.offset(start))?;
                let pieces = marked(&page.text, words.as_ref(), hit.start - start..hit.end - start);
                (page, pieces)
            }
            None => {
                let page = archive.read(&handle, paging.line(asked.line).offset(asked.offset))?;
                let pieces = vec![Piece::Plain(visible(&page.text))];
                (page, pieces)
            }
        };
        let conversation = archive.resolve(Some(handle.as_str()))?;
        Ok(Self { page, pieces, conversation, neighbours: archive.neighbours(&handle)? })
    }
}

/// `None` if the query has no words, or too many to look for.
fn any_word_of(query: &str) -> Option<Regex> {
    let words = query.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let mut words: Vec<_> = words.map(regex::escape).collect();
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    (!words.is_empty()).then(|| RegexBuilder::new(&words.join("|")).case_insensitive(true).build().ok())?
}

/// Where in `text` the page starts, and the first of `words` in the line numbered `line`. A search also matches other
/// forms of a word, so the whole line stands in where there is none.
fn find_hit(text: &str, line: usize, words: Option<&Regex>) -> (usize, Range<usize>) {
    let start_of =
        |line: usize| text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum::<usize>();
    let start = start_of(line);
    let own = text[start..].lines().next().unwrap_or_default();
    let found = words.and_then(|words| words.find(own)).map_or(0..own.len(), |found| found.range());
    let earliest = text.ceil_char_boundary((start + found.start).saturating_sub(BYTES_BEFORE));
    (start_of(line.saturating_sub(LINES_BEFORE)).max(earliest), start + found.start..start + found.end)
}

/// `text` in pieces, with `hit` as one of them as far as the page has it.
fn marked(text: &str, words: Option<&Regex>, hit: Range<usize>) -> Vec<Piece> {
    let with_words = |text: &str| {
        let (mut pieces, mut end) = (Vec::new(), 0);
        for found in words.into_iter().flat_map(|words| words.find_iter(text)) {
            pieces.extend([
                Piece::Plain(visible(&text[end..found.start()])),
                Piece::Found(visible(found.as_str())),
            ]);
            end = found.end();
        }
        pieces.push(Piece::Plain(visible(&text[end..])));
        pieces
    };
    let [start, end] = [hit.start, hit.end].map(|at| text.floor_char_boundary(at));
    let hit = Piece::Hit(visible(&text[start..end]));
    with_words(&text[..start]).into_iter().chain([hit]).chain(with_words(&text[end..])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_starts_shortly_before_the_hit_even_in_a_giant_line() {
        let (text, words) =
            (format!("a port\n{}the PORT is 8443", "折".repeat(50_000)), any_word_of("(port"));
        let (start, hit) = find_hit(&text, 2, words.as_ref());
        assert_eq!((&text[hit.clone()], (hit.start - start).div_ceil(3)), ("PORT", BYTES_BEFORE.div_ceil(3)));
        assert_eq!(find_hit("one\nran\n", 2, any_word_of("running").as_ref()), (0, 4..7));
        assert_eq!(find_hit("one", usize::MAX, None), (3, 3..3));
    }
}
