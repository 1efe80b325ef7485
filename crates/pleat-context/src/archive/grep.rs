//! Finds the lines that match a pattern.

use pleat_core::Handle;
use pleat_core::history::message::Role;
use regex::{Regex, RegexBuilder};
use serde::Serialize;

use super::read::Passage;
use super::{Archive, Paging};
use crate::Error;

/// A longer line is shown by the part around its match.
const LONGEST_LINE: usize = 400;
const BEFORE_A_MATCH: usize = 120;
/// What a line's handle and number take when it is printed.
const LINE_OVERHEAD: usize = 40;

/// How to grep. By default for a regular expression, with no context, up to 50 matches and 8,000 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct GrepOptions {
    literal: bool,
    ignore_case: bool,
    context: usize,
    skip: usize,
    limit: usize,
    bytes: usize,
}

/// What a grep found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Matches {
    /// The matching lines of this page and their context, in order, each once.
    pub lines: Vec<Line>,
    /// How many lines match in all.
    pub total: usize,
    /// What to give [`GrepOptions::skip`] for the next page, unless this is the last.
    pub next_skip: Option<usize>,
}

/// A line that matches, or one near it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Line {
    /// The item or artifact that it is in.
    pub handle: Handle,
    /// Who that item speaks for.
    pub role: Option<Role>,
    /// Its number there, from 1.
    pub line: usize,
    /// Whether it matches.
    pub is_match: bool,
    /// The line, or a part of it if it is long.
    pub text: String,
    /// How many of its bytes come before `text`.
    pub offset: usize,
    /// Whether more of it comes after `text`.
    pub continues: bool,
}

impl Default for GrepOptions {
    fn default() -> Self {
        Self {
            literal: false,
            ignore_case: false,
            context: 0,
            skip: 0,
            limit: 50,
            bytes: Paging::DEFAULT_BYTES,
        }
    }
}

impl GrepOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether the pattern is plain text.
    pub fn literal(self, literal: bool) -> Self {
        Self { literal, ..self }
    }

    /// Whether upper and lower case are alike.
    pub fn ignore_case(self, ignore_case: bool) -> Self {
        Self { ignore_case, ..self }
    }

    /// Adds this many lines on each side of a match, as far as the bytes allow.
    pub fn context(self, context: usize) -> Self {
        Self { context, ..self }
    }

    /// Leaves out the first so many matches.
    pub fn skip(self, skip: usize) -> Self {
        Self { skip, ..self }
    }

    /// Takes at most this many matches.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: limit.max(1), ..self }
    }

    /// Takes about this many bytes at most, but never less than one match.
    pub fn bytes(self, bytes: usize) -> Self {
        Self { bytes, ..self }
    }

    fn compile(self, pattern: &str) -> Result<Regex, Error> {
        let source = if self.literal { regex::escape(pattern) } else { pattern.to_owned() };
        RegexBuilder::new(&source).case_insensitive(self.ignore_case).build().map_err(|cause| {
            // The lines before the last repeat the pattern, which may be of any length.
            let cause = cause.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::Invalid(format!("the pattern is not a regular expression: {cause}"))
        })
    }
}

impl Archive {
    /// The lines that match `pattern` in an item, an artifact, or the items of a span.
    pub fn grep(&self, handle: &Handle, pattern: &str, options: GrepOptions) -> Result<Matches, Error> {
        let mut grep = Grep::new(pattern, options)?;
        for passage in self.passages(handle)? {
            grep.scan(&passage?);
        }
        Ok(grep.found)
    }
}

struct Grep {
    regex: Regex,
    options: GrepOptions,
    room: usize,
    found: Matches,
}

impl Grep {
    fn new(pattern: &str, options: GrepOptions) -> Result<Self, Error> {
        Ok(Self { regex: options.compile(pattern)?, options, room: options.bytes, found: Matches::default() })
    }

    fn scan(&mut self, passage: &Passage) {
        let lines: Vec<_> = passage.text.lines().collect();
        let mut unshown = 0;
        for (index, line) in lines.iter().enumerate() {
            if !self.regex.is_match(line) {
                continue;
            }
            if self.found.total >= self.options.skip && self.found.next_skip.is_none() {
                match self.take(passage, &lines, index, unshown) {
                    Some(end) => unshown = end,
                    None => self.found.next_skip = Some(self.found.total),
                }
            }
            self.found.total += 1;
        }
    }

    /// Adds the match at `index` with its context, none of it before `unshown` and none of it another match.
    /// Returns the first line after those, or `None` if the page is full.
    fn take(&mut self, passage: &Passage, lines: &[&str], index: usize, unshown: usize) -> Option<usize> {
        let taken = self.found.total - self.options.skip;
        if taken >= self.options.limit || !(self.afford(lines[index]) || taken == 0) {
            return None;
        }
        let context = self.options.context;
        let mut is_context = |line: &&&str| !self.regex.is_match(line) && self.afford(line);
        let before = lines[unshown..index].iter().rev().take(context).take_while(&mut is_context).count();
        let after = lines[index + 1..].iter().take(context).take_while(&mut is_context).count();
        let shown = index - before..index + 1 + after;
        self.found.lines.extend(shown.clone().map(|at| Line::of(passage, at, lines[at], &self.regex)));
        Some(shown.end)
    }

    fn afford(&mut self, line: &str) -> bool {
        let left = self.room.checked_sub(line.len().min(LONGEST_LINE) + LINE_OVERHEAD);
        self.room = left.unwrap_or(0);
        left.is_some()
    }
}

impl Line {
    fn of(passage: &Passage, index: usize, line: &str, regex: &Regex) -> Self {
        let found = regex.find(line);
        let around = found.filter(|_| line.len() > LONGEST_LINE).map_or(0, |found| found.start());
        let offset = line.floor_char_boundary(around.saturating_sub(BEFORE_A_MATCH));
        let end = line.floor_char_boundary(offset + LONGEST_LINE);
        Self {
            handle: passage.handle.clone(),
            role: passage.role,
            line: index + 1,
            is_match: found.is_some(),
            text: line[offset..end].to_owned(),
            offset,
            continues: end < line.len(),
        }
    }
}

impl Matches {
    /// The lines as grep prints them, under a heading for each item. `…` marks where a line was cut.
    #[doc(hidden)]
    pub fn listing(&self) -> String {
        let mut listing = String::new();
        for lines in self.lines.chunk_by(|a, b| a.handle == b.handle) {
            listing += &format!("[{} {}]\n", lines[0].handle, lines[0].role.map_or("artifact", Role::as_str));
            for Line { line, is_match, text, offset, continues, .. } in lines {
                let start = if *offset > 0 { format!("(offset {offset})…") } else { String::new() };
                let (mark, end) = (if *is_match { ':' } else { '-' }, if *continues { "…" } else { "" });
                listing += &format!("{line}{mark}{start}{text}{end}\n");
            }
        }
        listing
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grep(text: &str, pattern: &str, options: GrepOptions) -> Matches {
        let mut grep = Grep::new(pattern, options).unwrap();
        grep.scan(&Passage { handle: "a".parse().unwrap(), role: Some(Role::Tool), text: text.to_owned() });
        grep.found
    }

    #[test]
    fn context_that_two_matches_share_is_shown_once() {
        let found = grep("a\nb\nx\r\nc\nx\nd\ne", "^x$", GrepOptions::new().context(1));
        assert_eq!(found.listing(), "[pleat:a tool]\n2-b\n3:x\n4-c\n5:x\n6-d\n");
    }

    #[test]
    fn a_page_says_where_the_next_begins() {
        let page = |skip| grep("x1\nx2\nx3", "X", GrepOptions::new().ignore_case(true).limit(2).skip(skip));
        assert_eq!((page(0).lines.len(), page(0).total, page(0).next_skip), (2, 3, Some(2)));
        assert_eq!((page(2).listing().as_str(), page(2).next_skip), ("[pleat:a tool]\n3:x3\n", None));
    }

    #[test]
    fn a_giant_line_is_shown_around_its_match() {
        let text = format!("{}f(x){}", "折".repeat(9_000), "叠".repeat(9_000));
        let line = grep(&text, "f(x)", GrepOptions::new().literal(true)).lines.remove(0);
        assert!(line.text.contains("折f(x)叠") && line.text.len() <= LONGEST_LINE && line.continues);
        assert!(text[line.offset..].starts_with(&line.text));
    }

    #[test]
    fn no_context_takes_a_page_past_its_bytes() {
        let text = format!("{0}needle\n{0}needle", "hay\n".repeat(5_000));
        let found = grep(&text, "needle", GrepOptions::new().context(usize::MAX).bytes(500));
        assert!(found.listing().len() <= 500 && found.listing().contains("5001:needle"));
        assert_eq!(found.next_skip, Some(1));
    }

    #[test]
    fn a_wrong_pattern_is_explained_in_one_line() {
        let error = GrepOptions::new().compile("f(x").unwrap_err().to_string();
        assert_eq!(error, "the pattern is not a regular expression: unclosed group");
    }
}
