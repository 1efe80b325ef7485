//! Text kept by its two ends. It can be shortened again at a later fold and still say how much is missing.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Abridged {
    start: String,
    /// How many characters are missing between the two ends.
    #[serde(skip_serializing_if = "is_zero")]
    missing: usize,
    #[serde(skip_serializing_if = "String::is_empty")]
    end: String,
}

impl Abridged {
    pub(super) fn new(text: &str, max_chars: usize) -> Self {
        Self::of_ends(text, text, text.chars().count(), max_chars)
    }

    fn of_ends(start: &str, end: &str, length: usize, max_chars: usize) -> Self {
        if length <= max_chars {
            return Self { start: start.to_owned(), ..Self::default() };
        }
        let start = first_chars(start, max_chars - max_chars / 3);
        let end = &end[end.char_indices().rev().take(max_chars / 3).last().map_or(end.len(), |(at, _)| at)..];
        // Whole lines are kept where that costs less than half of an end.
        let start = start.rfind('\n').filter(|at| *at > start.len() / 2).map_or(start, |at| &start[..at]);
        let end = end.find('\n').filter(|at| *at < end.len() / 2).map_or(end, |at| &end[at + 1..]);
        let missing = length.saturating_sub(start.chars().count() + end.chars().count());
        Self { start: start.to_owned(), missing, end: end.to_owned() }
    }

    #[must_use]
    pub(super) fn shortened(&self, max_chars: usize) -> Self {
        if self.chars() <= max_chars {
            return self.clone();
        }
        Self::of_ends(&self.start, self.end(), self.chars().saturating_add(self.missing), max_chars)
    }

    /// How many characters are kept.
    pub(super) fn chars(&self) -> usize {
        self.start.chars().count() + self.end.chars().count()
    }

    /// Whether the text had more than `chars` characters before it was shortened.
    pub(super) fn is_longer_than(&self, chars: usize) -> bool {
        self.bytes() + self.missing > chars && self.chars() + self.missing > chars
    }

    pub(super) fn is_whole(&self) -> bool {
        self.missing == 0
    }

    /// The text up to its gap, or all of it.
    pub(super) fn start(&self) -> &str {
        &self.start
    }

    /// Enough of the start to tell what kind of text it is.
    pub(super) fn opening(&self) -> &str {
        &self.start[..self.start.floor_char_boundary(2_400)]
    }

    /// The text after its gap, or all of it.
    pub(super) fn end(&self) -> &str {
        if self.is_whole() { &self.start } else { &self.end }
    }

    pub(super) fn bytes(&self) -> usize {
        self.start.len() + self.end.len()
    }

    /// The text, with a line for its gap that ends in `hint`.
    pub(super) fn show(&self, hint: &str) -> String {
        let Self { start, missing, end } = self;
        match (missing, hint) {
            (0, _) => start.clone(),
            (_, "") => format!("{start}\n[… {missing} characters left out]\n{end}"),
            _ => format!("{start}\n[… {missing} characters left out; {hint}]\n{end}"),
        }
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

fn first_chars(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(at, _)| &text[..at])
}

/// The start of `text` on one line, with each run of white space as one space.
pub(super) fn one_line(text: &str, max_chars: usize) -> String {
    let (mut line, mut length) = (String::new(), 0);
    for word in text.split_whitespace() {
        let word = first_chars(word, max_chars + 1);
        line.extend([if line.is_empty() { "" } else { " " }, word]);
        length += word.chars().count() + 1;
        if length > max_chars + 1 {
            let kept = first_chars(&line, max_chars.saturating_sub(1));
            let kept = kept.rfind(' ').filter(|at| at + 16 > kept.len()).map_or(kept, |at| &kept[..at]);
            return format!("{kept}…");
        }
    }
    line
}
