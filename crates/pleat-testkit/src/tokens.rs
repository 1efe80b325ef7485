//! The fake's own tokenizer. It has no vocabulary: it splits text where a BPE would, and prices each run.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::Dialect;

/// Costs are kept in hundredths, since a run often takes part of a token on average.
const TOKEN: usize = 100;

/// The tokens that the fake provider counts in `text`, at a scale of 1.
pub fn count_text(text: &str) -> u64 {
    let bytes = text.as_bytes();
    let (mut at, mut total) = (0, 0);
    while at < bytes.len() {
        let (end, cost) = match bytes[at] {
            b'a'..=b'z' | b'A'..=b'Z' => word(bytes, at),
            b'0'..=b'9' => number(bytes, at),
            b' ' | b'\t' | b'\n' | b'\r' => blank(bytes, at),
            0xf0.. => (at + 4, 170),
            0xe0.. => (at + 3, 67),
            0x80.. => (at + 2, 40),
            _ => punctuation(bytes, at),
        };
        (at, total) = (end, total + cost);
    }
    total.div_ceil(TOKEN) as u64
}

/// Where the run of bytes that match the pattern ends. A macro, since closures are slow in a debug build.
macro_rules! run_end {
    ($bytes:ident, $from:expr, $pattern:pat) => {{
        let mut end = $from;
        while end < $bytes.len() && matches!($bytes[end], $pattern) {
            end += 1;
        }
        end
    }};
}

fn word(bytes: &[u8], start: usize) -> (usize, usize) {
    let capitals_end = run_end!(bytes, start, b'A'..=b'Z');
    let end = run_end!(bytes, capitals_end, b'a'..=b'z');
    let (capitals, length) = (capitals_end - start, end - start);
    // A vocabulary holds most words whole after a space, and fewer inside a name or a hash.
    let whole = if start > 0 && bytes[start - 1] == b' ' { 9 } else { 6 };
    (end, TOKEN + length.saturating_sub(whole) * 18 + capitals.saturating_sub(2) * 15)
}

fn number(bytes: &[u8], start: usize) -> (usize, usize) {
    let end = run_end!(bytes, start, b'0'..=b'9');
    (end, (end - start).div_ceil(3) * TOKEN)
}

fn blank(bytes: &[u8], start: usize) -> (usize, usize) {
    let breaks_end = run_end!(bytes, start, b'\n' | b'\r');
    let end = run_end!(bytes, breaks_end, b' ' | b'\t');
    // A line break joins the punctuation before it, and the last space joins anything but a number.
    let own_break = breaks_end > start && (start == 0 || !bytes[start - 1].is_ascii_punctuation());
    let indent = end - breaks_end > 1;
    let own_space = end > breaks_end && bytes.get(end).is_some_and(u8::is_ascii_digit);
    let tokens = usize::from(own_break) + usize::from(indent) + usize::from(own_space);
    (end, tokens * TOKEN + (end - start) / 32 * TOKEN)
}

fn punctuation(bytes: &[u8], start: usize) -> (usize, usize) {
    let end = run_end!(bytes, start + 1, b'!'..=b'/' | b':'..=b'@' | b'['..=b'`' | b'{'..=b'~');
    let joins_word = end == start + 1
        && (start == 0 || bytes[start - 1] != b' ')
        && bytes.get(end).is_some_and(u8::is_ascii_alphabetic);
    if joins_word {
        return (end, 20);
    }
    let changes = bytes[start..end].windows(2).filter(|pair| pair[0] != pair[1]).count();
    (end, TOKEN + changes.saturating_sub(1) * 35 + (end - start) / 32 * TOKEN)
}

/// What an image costs, by its pixels. One whose size cannot be read counts as 1,024 pixels square.
pub(crate) fn count_image(dialect: Dialect, base64: &str) -> u64 {
    let opening = &base64.as_bytes()[..base64.len().min(65_536)];
    let size = STANDARD.decode(opening).ok().and_then(|bytes| imagesize::blob_size(&bytes).ok());
    let (width, height) = size.map_or((1024, 1024), |size| (size.width as u64, size.height as u64));
    match dialect {
        Dialect::Messages => (width.div_ceil(28) * height.div_ceil(28)).min(1_568),
        Dialect::Gemini => 1_120,
        _ => (width.div_ceil(32) * height.div_ceil(32)).min(2_500) * 6 / 5,
    }
}
