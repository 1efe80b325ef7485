//! Items as the page shows them, within a number of bytes.

use pleat_context::Handle;
use pleat_context::archive::{Shown, ViewItem};

use crate::numbers::counted;

/// About what an item's markup and its first line take.
const FRAME_BYTES: usize = 500;
const LEAST_TEXT_BYTES: usize = 200;
const PREVIEW_CHARS: usize = 140;

/// Some items, of which those in the middle get a line each if they are too many.
#[derive(Clone, Debug, Default)]
pub(crate) struct Excerpts {
    pub(crate) items: Vec<Excerpt>,
}

#[derive(Clone, Debug)]
pub(crate) struct Excerpt {
    /// The items just before it, for which there is no room.
    pub(crate) skipped: Vec<SkippedItem>,
    pub(crate) role: &'static str,
    /// How it differs from the original.
    pub(crate) change: Option<&'static str>,
    pub(crate) is_checkpoint: bool,
    pub(crate) handle: Option<Handle>,
    pub(crate) preview: String,
    pub(crate) text: String,
    /// How much of its end is not shown.
    pub(crate) rest: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct SkippedItem {
    pub(crate) role: &'static str,
    pub(crate) handle: Option<Handle>,
    pub(crate) preview: String,
}

impl Excerpts {
    /// A checkpoint may take three quarters of `bytes`, and the other items share the rest.
    pub(crate) fn of(items: &[ViewItem], bytes: usize, clean_text: &impl Fn(&str) -> String) -> Self {
        let is_checkpoint = |item: &ViewItem| item.shown == Shown::Checkpoint;
        let checkpoint = items.iter().find(|item| is_checkpoint(item));
        let for_checkpoint = checkpoint.map_or(0, |item| escaped_len(&item.text).min(bytes / 4 * 3));
        let listed =
            ((bytes - for_checkpoint) / (FRAME_BYTES + LEAST_TEXT_BYTES)).clamp(2, items.len().max(2));
        let each = ((bytes - for_checkpoint) / listed).saturating_sub(FRAME_BYTES).max(LEAST_TEXT_BYTES);

        let (mut excerpts, mut skipped) = (Self::default(), Vec::new());
        for (index, item) in items.iter().enumerate() {
            if index < listed / 2 || items.len() - index <= listed.div_ceil(2) || is_checkpoint(item) {
                let room = if is_checkpoint(item) { for_checkpoint } else { each };
                excerpts.items.push(Excerpt::of(
                    item,
                    &clean_text(&item.text),
                    room,
                    std::mem::take(&mut skipped),
                ));
            } else {
                let preview = preview(&clean_text(&item.text), PREVIEW_CHARS / 2);
                skipped.push(SkippedItem { role: item.role.as_str(), handle: item.handle.clone(), preview });
            }
        }
        excerpts
    }
}

impl Excerpt {
    fn of(item: &ViewItem, text: &str, bytes: usize, skipped: Vec<SkippedItem>) -> Self {
        let is_checkpoint = item.shown == Shown::Checkpoint;
        let (shown, rest) = text.split_at(end_within(text, bytes));
        Self {
            skipped,
            role: if is_checkpoint { "checkpoint" } else { item.role.as_str() },
            change: matches!(item.shown, Shown::Capped | Shown::Pruned | Shown::Injected | Shown::Repaired)
                .then(|| item.shown.as_str()),
            is_checkpoint,
            handle: item.handle.clone(),
            preview: preview(text, PREVIEW_CHARS),
            text: visible(shown),
            rest: (!rest.is_empty()).then(|| counted(rest.chars().count(), "more character")),
        }
    }

    pub(crate) fn skipped_count(&self) -> String {
        counted(self.skipped.len(), "more item")
    }
}

/// The first `chars` of `text`, on one line.
fn preview(text: &str, chars: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
    visible(&words.take(chars).collect::<String>())
}

/// `text` with a mark for each character that would vanish, or reorder what follows it.
pub(crate) fn visible(text: &str) -> String {
    text.replace(is_hidden, "\u{FFFD}")
}

fn is_hidden(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\r' | '\t'))
        || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// The end of the longest start of `text` that takes at most `bytes` in the page.
fn end_within(text: &str, bytes: usize) -> usize {
    let mut taken = 0;
    let overflowing = text.char_indices().find(|&(_, c)| {
        taken += escaped_size(c);
        taken > bytes
    });
    overflowing.map_or(text.len(), |(at, _)| at)
}

fn escaped_len(text: &str) -> usize {
    text.chars().map(escaped_size).sum()
}

fn escaped_size(c: char) -> usize {
    match c {
        '<' | '>' | '&' | '"' | '\'' => "&#60;".len(),
        _ if is_hidden(c) => '\u{FFFD}'.len_utf8(),
        _ => c.len_utf8(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_between_characters_by_its_size_once_escaped() {
        assert_eq!([end_within("a<b>c", 7), end_within("折叠", 5), end_within("abc", 3)], [3, 3, 3]);
    }

    #[test]
    fn characters_that_hide_or_reorder_text_are_marked() {
        assert_eq!(visible("a\u{1b}[0m\u{202E}b\n\tשלום"), "a\u{FFFD}[0m\u{FFFD}b\n\tשלום");
    }
}
