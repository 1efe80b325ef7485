//! Cuts text into the terms that the index knows. Part of the stored format: a change needs a migration that
//! drops the index.

use std::ops::Range;

use pleat_core::text::words::stem;

/// Longer words are encoded data, whose parts mean nothing.
const LONGEST_SPLIT_WORD: usize = 160;
const LONGEST_STEMMED_WORD: usize = 32;

/// The hash of a word, a part of one, or one or two characters of a script without spaces. Case and
/// English endings are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Term(pub(super) u64);

impl Term {
    /// Every item has this term, as often as it has terms at all. Its postings list the items and their lengths.
    pub(super) const ITEM: Self = Self(0);
    /// Stands in its place for an item in which an agent only thinks or calls a tool.
    pub(super) const STEP: Self = Self(1);
    /// The same for an artifact.
    pub(super) const ARTIFACT: Self = Self(2);

    pub(super) fn of(text: &str) -> Self {
        let mut buffer = [0; LONGEST_STEMMED_WORD];
        let Some(word) = buffer.get_mut(..text.len()).filter(|_| text.is_ascii()) else {
            return Self::hash(text);
        };
        word.copy_from_slice(text.as_bytes());
        word.make_ascii_lowercase();
        Self::hash(str::from_utf8(word).map_or(text, stem))
    }

    /// FNV-1a, over characters.
    fn hash(text: &str) -> Self {
        let step = |hash: u64, c: char| (hash ^ u64::from(fold_case(c))).wrapping_mul(0x100_0000_01B3);
        Self(text.chars().fold(0xCBF2_9CE4_8422_2325, step))
    }
}

/// Calls `emit` with each term of `text`, and the bytes of the word or characters that it came from.
pub(super) fn each_term<'a>(text: &'a str, mut emit: impl FnMut(&'a str, Range<usize>)) {
    let (mut word_start, mut previous_unspaced) = (None, None);
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        if is_word_character(c) {
            word_start.get_or_insert(at);
        } else if let Some(start) = word_start.take() {
            each_term_of_word(&text[start..at], |term| emit(term, start..at));
        }
        let previous = std::mem::replace(&mut previous_unspaced, is_unspaced(c).then_some(at));
        if previous_unspaced.is_some() {
            let end = at + c.len_utf8();
            for start in previous.into_iter().chain([at]) {
                emit(&text[start..end], start..end);
            }
        }
    }
}

fn each_term_of_word<'a>(word: &'a str, mut emit: impl FnMut(&'a str)) {
    emit(word);
    if word.len() > LONGEST_SPLIT_WORD {
        return;
    }
    let mut emit_part = |part: &'a str| {
        if !part.is_empty() && part.len() < word.len() {
            emit(part);
        }
    };
    for piece in word.split('_') {
        let (mut start, mut previous) = (0, '_');
        for (at, c) in piece.char_indices() {
            let opens_lower_case = || piece[at + c.len_utf8()..].starts_with(char::is_lowercase);
            if c.is_uppercase() && (!previous.is_uppercase() || opens_lower_case()) {
                emit_part(&piece[start..at]);
                start = at;
            }
            previous = c;
        }
        emit_part(&piece[start..]);
    }
}

pub(super) fn is_word_character(c: char) -> bool {
    c == '_' || (c.is_alphanumeric() && !is_unspaced(c))
}

/// Whether `c` is a letter of a script in which words cannot be told apart by spaces.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{0E00}'..='\u{0EFF}' // Thai, Lao
        | '\u{1000}'..='\u{109F}' // Myanmar
        | '\u{1780}'..='\u{17FF}' // Khmer
        | '\u{3040}'..='\u{30FF}' | '\u{FF66}'..='\u{FF9F}' // kana
        | '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}' // Han
        | '\u{AC00}'..='\u{D7AF}' // Hangul, whose particles join the word before them
    )
}

/// Lower case, except where that takes a different number of bytes: offsets hold in both forms of a text.
pub(super) fn fold_case(c: char) -> char {
    if c.is_ascii() {
        return c.to_ascii_lowercase();
    }
    c.to_lowercase().next().filter(|lower| lower.len_utf8() == c.len_utf8()).unwrap_or(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        let mut terms = Vec::new();
        each_term(text, |term, _| terms.push(term));
        terms.join(" ")
    }

    #[test]
    fn an_identifier_gives_itself_and_its_parts() {
        assert_eq!(terms("parseHTTPRequest"), "parseHTTPRequest parse HTTP Request");
        assert_eq!(terms("MAX_RETRY_count"), "MAX_RETRY_count MAX RETRY count");
        assert_eq!(terms("__init__ base64Url Plain"), "__init__ init base64Url base64 Url Plain");
    }

    #[test]
    fn punctuation_only_separates() {
        assert_eq!(terms("src/main.rs:12 \"a\" OR (b*)"), "src main rs 12 a OR b");
        assert_eq!(terms("=> {}"), "");
    }

    #[test]
    fn unspaced_text_gives_characters_and_pairs() {
        assert_eq!(terms("用redis缓存，好"), "用 redis 缓 缓存 存 好");
    }

    #[test]
    fn case_and_endings_do_not_change_a_term() {
        assert_eq!(Term::of("Decided"), Term::of("decide"));
        assert_eq!(Term::of("ÉCOLE"), Term::of("école"));
        assert_ne!(Term::of("ecole"), Term::of("école"));
    }
}
