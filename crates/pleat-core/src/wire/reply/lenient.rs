//! JSON as servers send it: a lone surrogate or a broken UTF-8 sequence becomes U+FFFD instead of an error.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Deserializer, Value};

use crate::Tokens;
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

/// The first of the counts at these JSON pointers that is there.
pub(crate) fn count(value: &Value, pointers: &[&str]) -> Option<Tokens> {
    let whole = |n: &Value| n.as_u64().or_else(|| n.as_f64().map(|n| n as u64));
    pointers.iter().find_map(|pointer| whole(value.pointer(pointer)?)).map(Tokens)
}

/// The elements of an array. Any other value has none.
pub(crate) fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Whether `value` is a string, an array or an object with something in it.
pub(crate) fn is_filled(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(values) => !values.is_empty(),
        Value::Object(fields) => fields.values().any(|field| field.is_number() || is_filled(field)),
        _ => false,
    }
}
