//! Shortens a text to its two ends. What is kept is exact, and the gap says what it stands for.

mod boundary;

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr};

use crate::Tokens;
use crate::text::count::{TokenCounter, tokens};

/// The share of the budget that goes to the beginning, which says what the text is. The end gets the rest.
const HEAD_PERCENT: u64 = 60;

/// A first guess at how far a budget reaches.
const BYTES_PER_TOKEN: u64 = 4;

/// The search for the longest end that fits stops within one part in this many.
const PRECISION: usize = 64;

/// The first and last lines of `text` around one line that marks the gap, or `None` if all of it fits.
///
/// `gap_note` goes into the marker, to say where the rest can be read. The result is within `budget`, unless
/// the marker alone is not. However long the text, only a few budgets' worth of it is tokenized.
pub fn clip(counter: &dyn TokenCounter, text: &str, budget: Tokens, gap_note: &str) -> Option<String> {
    let start_size = |length| tokens(counter, start(text, length));
    gallop(text.len(), budget, start_size)?;

    let marker_alone = marker(text, 0..text.len(), gap_note);
    let mut room = budget - tokens(counter, &marker_alone);
    // Tokens do not add up exactly, and the marker's numbers depend on the cut, so the whole is checked.
    while room > Tokens::ZERO {
        let clipped = close_up(text, gap(counter, text, room), gap_note);
        let excess = tokens(counter, &clipped) - budget;
        if excess == Tokens::ZERO {
            return Some(clipped);
        }
        room = room - excess.max(room / PRECISION as u64);
    }
    Some(marker_alone)
}

/// The first line of `text` that is not blank, trimmed, in at most `max_chars` characters. If the line was
/// longer, the last of them is `…`.
pub fn first_line(text: &str, max_chars: usize) -> String {
    let line = text.trim_start().split(['\n', '\r']).next().unwrap_or_default().trim_end();
    if line.chars().nth(max_chars).is_none() {
        return line.to_owned();
    }
    let last_place = max_chars.checked_sub(1).and_then(|kept| line.char_indices().nth(kept));
    last_place
        .map_or_else(String::new, |(at, _)| format!("{}…", line[..boundary::before(line, at)].trim_end()))
}

/// The bytes to leave out, so that the two ends take about `room` together.
fn gap(counter: &dyn TokenCounter, text: &str, room: Tokens) -> Range<usize> {
    let head_reach = reach(text.len(), room * HEAD_PERCENT / 100, |n| tokens(counter, start(text, n)));
    let (head, rest) = text.split_at(head_end(text, head_reach));
    let tail_reach = reach(rest.len(), room - tokens(counter, head), |n| tokens(counter, end(rest, n)));
    head.len()..head.len() + tail_start(rest, tail_reach)
}

/// Where a head of at most `reach` bytes ends.
fn head_end(text: &str, reach: usize) -> usize {
    let bytes = text.as_bytes();
    let whole_lines = memrchr(b'\n', &bytes[..reach]).map_or(0, |at| at + 1);
    let next_line = memchr(b'\n', &bytes[whole_lines..]).map_or(text.len() - whole_lines, |at| at + 1);
    if cuts_line(reach, whole_lines, next_line) { boundary::before(text, reach) } else { whole_lines }
}

/// Where a tail of at most `reach` bytes starts.
fn tail_start(text: &str, reach: usize) -> usize {
    let bytes = text.as_bytes();
    let earliest = text.len() - reach;
    let from = earliest.saturating_sub(1);
    let line_start = memchr(b'\n', &bytes[from..]).map_or(text.len(), |at| from + at + 1);
    let previous_line = line_start - memrchr(b'\n', &bytes[..from]).map_or(0, |at| at + 1);
    let whole_lines = text.len() - line_start;
    if cuts_line(reach, whole_lines, previous_line) { boundary::after(text, earliest) } else { line_start }
}

/// A line is cut only if it could never be shown whole, and stopping short of it would waste half the reach.
fn cuts_line(reach: usize, whole_lines: usize, line: usize) -> bool {
    line > reach && whole_lines < reach / 2
}

/// About the greatest length, up to `limit`, whose `size` is within `budget`.
fn reach(limit: usize, budget: Tokens, size: impl Fn(usize) -> Tokens) -> usize {
    let Some(Range { start: mut fits, end: mut too_long }) = gallop(limit, budget, &size) else {
        return limit;
    };
    while too_long - fits > 1 + fits / PRECISION {
        let middle = fits.midpoint(too_long);
        if size(middle) <= budget {
            fits = middle;
        } else {
            too_long = middle;
        }
    }
    fits
}

/// A length that is within `budget` and a greater one that is not, or `None` if `limit` itself is within it.
fn gallop(limit: usize, budget: Tokens, size: impl Fn(usize) -> Tokens) -> Option<Range<usize>> {
    let mut fits = 0;
    let mut next = usize::try_from((budget * BYTES_PER_TOKEN).0).unwrap_or(limit).max(PRECISION);
    // Half a word can take more tokens than the whole word, so no length just short of the limit is tried.
    while next < limit / 2 {
        if size(next) > budget {
            return Some(fits..next);
        }
        (fits, next) = (next, next * 2);
    }
    (size(limit) > budget).then_some(fits..limit)
}

fn start(text: &str, length: usize) -> &str {
    &text[..text.floor_char_boundary(length)]
}

fn end(text: &str, length: usize) -> &str {
    &text[text.ceil_char_boundary(text.len() - length)..]
}

/// The text with the marker, on a line of its own, in place of `gap`.
fn close_up(text: &str, gap: Range<usize>, note: &str) -> String {
    let (head, tail) = (&text[..gap.start], &text[gap.end..]);
    let above = if ends_a_line(head) { "" } else { "\n" };
    let below = if tail.is_empty() { "" } else { "\n" };
    format!("{head}{above}{}{below}{tail}", marker(text, gap, note))
}

fn marker(text: &str, gap: Range<usize>, note: &str) -> String {
    let (head, hidden) = (&text[..gap.start], &text[gap.clone()]);
    let first = 1 + line_breaks(head);
    let last = first + line_breaks(hidden.strip_suffix('\n').unwrap_or(hidden));
    let part =
        if ends_a_line(head) && (ends_a_line(hidden) || gap.end == text.len()) { "" } else { "part of " };
    let lines = match first == last {
        true => format!("line {}", grouped(first)),
        false => format!("lines {}-{}", grouped(first), grouped(last)),
    };
    let separator = if note.is_empty() { "" } else { "; " };
    format!("[… {part}{lines} ({} bytes) left out{separator}{note} …]", grouped(gap.len()))
}

fn ends_a_line(text: &str) -> bool {
    text.is_empty() || text.ends_with('\n')
}

fn line_breaks(text: &str) -> usize {
    memchr_iter(b'\n', text.as_bytes()).count()
}

fn grouped(number: usize) -> String {
    Tokens(number as u64).to_string()
}

#[cfg(test)]
mod tests;
