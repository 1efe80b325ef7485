//! Lone surrogates: what is left of an emoji when a JavaScript client cuts a string in its middle.

use std::borrow::Cow;

use memchr::memchr;

const ESCAPE_LENGTH: usize = r"\ud83d".len();

/// `raw` with each lone surrogate escape replaced by U+FFFD, and every other byte as it was.
pub fn repair(raw: &str) -> Cow<'_, str> {
    let mut repaired = Cow::Borrowed(raw);
    let mut at = 0;
    while let Some(found) = raw.as_bytes().get(at..).and_then(|rest| memchr(b'\\', rest)) {
        at += found;
        at += match (code_unit(raw, at), code_unit(raw, at + ESCAPE_LENGTH)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 2 * ESCAPE_LENGTH,
            (Some(0xD800..=0xDFFF), _) => {
                repaired.to_mut().replace_range(at..at + ESCAPE_LENGTH, r"\ufffd");
                ESCAPE_LENGTH
            }
            _ => 2,
        };
    }
    repaired
}

fn code_unit(raw: &str, at: usize) -> Option<u16> {
    let digits = raw.get(at..at + ESCAPE_LENGTH)?.strip_prefix(r"\u")?;
    u16::from_str_radix(digits, 16).ok()
}
