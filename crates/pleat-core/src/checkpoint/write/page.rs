//! Text under construction, with fences that its content cannot forge, and the room that it must fit.

use std::collections::BTreeSet;

use crate::checkpoint::abridged::Abridged;
use crate::id::{Digest, Handle};
use crate::text::count::{TokenCounter, tokens};
use crate::units::Tokens;

/// With room for fewer characters than this, a text is left out instead of shortened.
const SHORTEST_EXCERPT_CHARS: usize = 60;

/// Text whose tags still lack their suffix, which is chosen once all the content is known.
#[derive(Clone, Debug, Default)]
pub(super) struct Page {
    text: String,
    /// Where the suffix goes.
    slots: Vec<usize>,
}

impl Page {
    pub(super) fn of_line(line: &str) -> Self {
        Self::default().line(line)
    }

    #[must_use]
    pub(super) fn text(mut self, text: &str) -> Self {
        self.text.push_str(text);
        self
    }

    #[must_use]
    pub(super) fn line(self, line: &str) -> Self {
        self.text(line).text("\n")
    }

    #[must_use]
    pub(super) fn suffix(mut self) -> Self {
        self.slots.push(self.text.len());
        self
    }

    #[must_use]
    pub(super) fn open(self, tag: &str) -> Self {
        self.text("<").text(tag).suffix().text(">")
    }

    #[must_use]
    pub(super) fn close(self, tag: &str) -> Self {
        self.text("</").text(tag).suffix().line(">")
    }

    /// Adds `text`, byte for byte, on lines of its own between two tags.
    #[must_use]
    pub(super) fn fenced(self, tag: &str, text: &str) -> Self {
        self.open(tag).line("").line(text).close(tag)
    }

    #[must_use]
    pub(super) fn then(mut self, next: &Self) -> Self {
        self.slots.extend(next.slots.iter().map(|slot| slot + self.text.len()));
        self.text(&next.text)
    }

    pub(super) fn content(&self) -> &str {
        &self.text
    }

    /// The finished text. The suffix is a hyphen and a number that follows no hyphen in the content; the search
    /// for it starts from the span's handle, which no writer of that content can have known.
    pub(super) fn seal(&self, span: &Handle) -> String {
        let taken: BTreeSet<&str> = self.text.split('-').skip(1).flat_map(leading_numbers).collect();
        let [high, low, ..] = Digest::of(span.as_str().as_bytes()).0;
        let first = 100 + usize::from(u16::from_be_bytes([high, low])) % 800;
        let free = (first..).map(|number| number.to_string()).find(|number| !taken.contains(number.as_str()));
        let (number, mut sealed, mut from) = (free.unwrap_or_default(), String::new(), 0);
        for &slot in &self.slots {
            sealed.extend([&self.text[from..slot], "-", &number]);
            from = slot;
        }
        sealed + &self.text[from..]
    }
}

/// Each number of three to nine digits that `text` starts with.
fn leading_numbers(text: &str) -> impl Iterator<Item = &str> {
    (3..=text.bytes().take(9).take_while(u8::is_ascii_digit).count()).map(|length| &text[..length])
}

/// What is left of a budget of tokens.
#[derive(Clone, Copy)]
pub(super) struct Room<'a> {
    counter: &'a dyn TokenCounter,
    left: Tokens,
    /// What a tag's suffix costs.
    suffix: Tokens,
}

impl<'a> Room<'a> {
    pub(super) fn new(counter: &'a dyn TokenCounter, left: Tokens) -> Self {
        Self { counter, left, suffix: tokens(counter, "-000") }
    }

    pub(super) fn left(&self) -> Tokens {
        self.left
    }

    pub(super) fn cost(&self, page: &Page) -> Tokens {
        self.cost_of_text(&page.text) + self.suffix * page.slots.len() as u64
    }

    pub(super) fn cost_of_text(&self, text: &str) -> Tokens {
        tokens(self.counter, text)
    }

    /// Spends `cost` if there is that much left.
    pub(super) fn spend(&mut self, cost: Tokens) -> bool {
        let fits = cost <= self.left;
        if fits {
            self.left = self.left - cost;
        }
        fits
    }

    /// Spends what `page` costs if there is that much left.
    pub(super) fn take(&mut self, page: &Page) -> bool {
        self.spend(self.cost(page))
    }

    pub(super) fn refund(&mut self, cost: Tokens) {
        self.left += cost;
    }

    /// Lets `fill` spend at most `limit` of this room.
    pub(super) fn within<T>(&mut self, limit: Tokens, fill: impl FnOnce(&mut Self) -> T) -> T {
        let held_back = self.left - limit;
        self.left = self.left - held_back;
        let filled = fill(self);
        self.refund(held_back);
        filled
    }

    /// Spends this room on as much of `text` as it holds once `page_of` has made a page of it. The line that
    /// marks a gap ends in `hint`.
    pub(super) fn fit(
        &mut self,
        text: &Abridged,
        hint: &str,
        page_of: impl Fn(&str) -> Page,
    ) -> Option<FittedText> {
        let mut max_chars = text.chars();
        loop {
            let shown = text.shortened(max_chars).show(hint);
            let page = page_of(&shown);
            let cost = self.cost(&page);
            if self.spend(cost) {
                return Some(FittedText { page, text: shown, is_whole: max_chars == text.chars() });
            }
            max_chars = (max_chars as f64 * 0.95 * self.left.as_f64() / cost.as_f64()) as usize;
            if max_chars < SHORTEST_EXCERPT_CHARS {
                return None;
            }
        }
    }
}

/// A text that [`Room::fit`] found room for.
pub(super) struct FittedText {
    pub(super) page: Page,
    /// What the page was made of.
    pub(super) text: String,
    /// Whether all that the ledger has of the text is on the page.
    pub(super) is_whole: bool,
}
