//! The built-in tokenizer.

use std::iter;
use std::sync::LazyLock;

use tiktoken::CoreBpe;

use super::TokenCounter;

/// The most that the tokenizer sees at once. Merging an unbroken run takes more than linear time, and many
/// times the run's length in memory.
const CHUNK_BYTES: usize = 4096;

static VOCABULARY: LazyLock<CoreBpe> = LazyLock::new(tiktoken::encoding::o200k_base);

/// OpenAI's `o200k_base` tokenizer, loaded on first use.
///
/// The text of a special token, such as `<|endoftext|>`, is ordinary text. Time is linear and memory constant
/// on any input: the price is a token or so of error for each 4 KiB of a run that has no word break.
#[derive(Clone, Copy, Debug, Default)]
pub struct O200k;

impl TokenCounter for O200k {
    fn count(&self, text: &str) -> u64 {
        // A run of one character is the slowest input, and its chunks are all alike.
        let (mut previous, mut size, mut total) = ("", 0, 0);
        for chunk in chunks(text) {
            if chunk != previous {
                (previous, size) = (chunk, VOCABULARY.count(chunk) as u64);
            }
            total += size;
        }
        total
    }
}

fn chunks(mut text: &str) -> impl Iterator<Item = &str> {
    iter::from_fn(move || {
        let chunk;
        (chunk, text) = text.split_at(chunk_end(text));
        (!chunk.is_empty()).then_some(chunk)
    })
}

fn chunk_end(text: &str) -> usize {
    if text.len() <= CHUNK_BYTES {
        return text.len();
    }
    let last_seam = text.as_bytes()[..=CHUNK_BYTES].windows(2).rposition(|pair| is_seam(pair[0], pair[1]));
    last_seam.map_or_else(|| text.floor_char_boundary(CHUNK_BYTES), |at| at + 1)
}

/// Whether no token can span these two bytes, so that splitting between them leaves the count as it is.
fn is_seam(before: u8, after: u8) -> bool {
    match before {
        // An apostrophe may begin a contraction, which belongs to its word.
        b'a'..=b'z' | b'A'..=b'Z' => after.is_ascii() && !after.is_ascii_alphabetic() && after != b'\'',
        b'0'..=b'9' => after.is_ascii() && !after.is_ascii_digit(),
        b'\n' => after.is_ascii_alphanumeric(),
        _ => before.is_ascii_punctuation() && after == b' ',
    }
}
