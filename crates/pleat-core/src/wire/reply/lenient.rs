//! JSON as servers send it: a lone surrogate or a broken UTF-8 sequence becomes U+FFFD instead of an error.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Deserializer, Value};

use crate::text::pattern::pattern;

pub(super) fn parse(json: &[u8]) -> Option<Value> {
    let repaired = || parse_prefix(String::from_utf8_lossy(json).trim_start_matches('\u{feff}'));
    serde_json::from_slice(json).ok().or_else(|| Some(repaired()?.0))
}

/// The value that `text` begins with, and its length in bytes.
pub(crate) fn parse_prefix(text: &str) -> Option<(Value, usize)> {
    let text = without_lone_surrogates(text);
    let mut values = Deserializer::from_str(&text).into_iter();
    Some((values.next()?.ok()?, values.byte_offset()))
}

/// Keeps the text's length.
fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
    });
    ESCAPE.replace_all(text, |found: &Captures<'_>| found.get(1).map_or(&found[0], |_| r"\ufffd").to_owned())
}
