//! Finds the names in a text that a model could not guess: compound identifiers, file names and ids.

use std::ops::RangeInclusive;

const LENGTH: RangeInclusive<usize> = 6..=80;
const DEFINING_WORDS: &[&str] =
    &["class", "const", "def", "enum", "fn", "func", "function", "interface", "struct", "trait", "type"];

/// What qualifies a name from the standard library of Go, Python, JavaScript, Java or Rust, or from a test library.
const LIBRARIES: &[&str] = &[
    "Array",
    "JSON",
    "Math",
    "Number",
    "Object",
    "Promise",
    "String",
    "System",
    "assert",
    "asyncio",
    "atomic",
    "bufio",
    "bytes",
    "console",
    "context",
    "document",
    "errors",
    "exec",
    "filepath",
    "fmt",
    "fs",
    "http",
    "httptest",
    "io",
    "itertools",
    "json",
    "os",
    "regexp",
    "require",
    "slices",
    "slog",
    "sort",
    "std",
    "strconv",
    "strings",
    "subprocess",
    "sync",
    "sys",
    "testing",
    "time",
];

/// A name where it occurs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct NameOccurrence<'a> {
    pub(crate) name: &'a str,
    /// All of the text before it.
    before: &'a str,
}

/// The names in `text`, in order and with repeats.
pub(crate) fn find_names(text: &str) -> impl Iterator<Item = NameOccurrence<'_>> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let mut start =
                at + bytes[at..].iter().position(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')?;
            // In JSON text, the letter of `\n` or `\t` is no part of the word that follows.
            if start > 0 && bytes[start - 1] == b'\\' && matches!(bytes[start], b'n' | b't') {
                start += 1;
            }
            at = start + bytes[start..].iter().take_while(|byte| is_inner(**byte)).count();
            at += extension(&bytes[at..]);
            let name = text[start..at].trim_end_matches('-');
            if LENGTH.contains(&name.len()) && is_distinctive(name.as_bytes()) {
                return Some(NameOccurrence { name, before: &text[..start] });
            }
        }
    })
}

fn is_inner(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// The length of the `.rs` or `.test.ts` that `rest` starts with.
fn extension(rest: &[u8]) -> usize {
    let mut length = 0;
    while let Some([b'.', after @ ..]) = rest.get(length..) {
        let letters = after.iter().take(6).take_while(|byte| byte.is_ascii_lowercase()).count();
        if !(1..=4).contains(&letters)
            || after.get(letters).is_some_and(|next| is_inner(*next) && *next != b'-')
        {
            break;
        }
        length += 1 + letters;
    }
    length
}

fn is_distinctive(name: &[u8]) -> bool {
    let is_compound = name.windows(2).any(|pair| match pair {
        [b'_' | b'-' | b'.', next] => next.is_ascii_alphabetic(),
        [first, next] => first.is_ascii_lowercase() && next.is_ascii_uppercase(),
        _ => false,
    });
    is_compound || is_id(name)
}

/// A commit, an order or a booking: letters mixed with digits, or a long number.
pub(crate) fn is_id(name: &[u8]) -> bool {
    let digits = name.iter().filter(|byte| byte.is_ascii_digit()).count();
    let is_code = digits > 0 && name.iter().all(|byte| !byte.is_ascii_lowercase() && *byte != b'-');
    let has_letters = name.iter().any(u8::is_ascii_alphabetic);
    if has_letters { digits >= 3 || is_code } else { digits == name.len() && digits >= 7 }
}

impl<'a> NameOccurrence<'a> {
    /// Whether a keyword such as `fn` or `class` introduces it.
    pub(crate) fn is_definition(&self) -> bool {
        let word = self
            .before
            .strip_suffix(' ')
            .map(|before| trailing(before, 10, |byte| byte.is_ascii_lowercase()));
        word.is_some_and(|word| DEFINING_WORDS.contains(&word))
    }

    /// Whether a model knows it anyway: a language's own library name, or two words with a hyphen in running text.
    pub(crate) fn is_common_knowledge(&self) -> bool {
        if let Some(before) = self.before.strip_suffix('.').or(self.before.strip_suffix("::")) {
            return LIBRARIES.contains(&trailing(before, 12, is_inner));
        }
        let follows_a_word = self
            .before
            .strip_suffix(' ')
            .is_some_and(|it| it.ends_with(|c: char| c.is_alphabetic() || c == ','));
        let is_word = |part: &str| part.bytes().all(|byte| byte.is_ascii_alphabetic());
        follows_a_word
            && self.name.split_once('-').is_some_and(|(first, second)| is_word(first) && is_word(second))
    }

    /// The directory before a file's name, with its last slash. `./` and `../` say nothing outside their file.
    pub(crate) fn directory(&self) -> Option<&'a str> {
        if !self.before.ends_with('/') || !self.name.contains('.') {
            return None;
        }
        let directory = trailing(self.before, 200, |byte| is_inner(byte) || b"/.@~".contains(&byte));
        let lead = &self.before[..self.before.len() - directory.len()];
        let is_whole = lead.chars().next_back().is_none_or(|c| c.is_whitespace() || "\"'`(=[".contains(c));
        let directory = directory.strip_prefix("./").unwrap_or(directory);
        let is_plain = !["..", "//", "a/", "b/"].iter().any(|prefix| directory.starts_with(prefix));
        (is_whole && is_plain && directory.len() > 1).then_some(directory)
    }
}

/// The end of `text` that consists of the ASCII bytes that `accepts`, up to `most` of them.
fn trailing(text: &str, most: usize, accepts: impl Fn(u8) -> bool) -> &str {
    &text[text.len() - text.bytes().rev().take(most).take_while(|byte| accepts(*byte)).count()..]
}
