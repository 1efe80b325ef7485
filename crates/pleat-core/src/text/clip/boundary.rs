//! Where a line can be cut without breaking what a reader sees as one character.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern::pattern;

const ZERO_WIDTH_JOINER: char = '\u{200D}';

/// What attaches to the character before it: marks, variation selectors, skin tones, tags, Hangul finals.
static ATTACHES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[\p{gcb=Extend}\p{gcb=ZWJ}\p{gcb=SpacingMark}\p{gcb=V}\p{gcb=T}]"));

/// The last boundary at or before byte `at`.
pub(super) fn before(text: &str, at: usize) -> usize {
    (1..=at).rfind(|&at| is_boundary(text, at)).unwrap_or(0)
}

/// The first boundary at or after byte `at`.
pub(super) fn after(text: &str, at: usize) -> usize {
    (at..text.len()).find(|&at| is_boundary(text, at)).unwrap_or(text.len())
}

fn is_boundary(text: &str, at: usize) -> bool {
    let Some((left, right)) = text.split_at_checked(at) else { return false };
    let joined = left.ends_with(ZERO_WIDTH_JOINER) || ATTACHES.is_match(right);
    let inside_line_break = left.ends_with('\r') && right.starts_with('\n');
    !(joined || inside_line_break || right.starts_with(is_half_a_flag) && ends_in_half_a_flag(left))
}

fn ends_in_half_a_flag(text: &str) -> bool {
    text.chars().rev().take_while(|&character| is_half_a_flag(character)).count() % 2 == 1
}

fn is_half_a_flag(character: char) -> bool {
    ('\u{1F1E6}'..='\u{1F1FF}').contains(&character)
}
