//! How many tokens a text or an item takes.
//!
//! These are counts by one tokenizer. The ratio between them and a provider's own is applied elsewhere.

pub(crate) mod media;
mod o200k;
pub(crate) mod pdf;

pub use o200k::O200k;

use crate::history::message::{Message, Part};
use crate::{Dialect, Tokens};

/// The role and delimiter tokens that a provider puts around each part.
const FRAMING: Tokens = Tokens(4);

/// The quotes, colon and comma around each argument of a call.
const ARGUMENT_FRAMING: Tokens = Tokens(2);

/// Hidden reasoning travels padded, signed and in base64, so it is longer than the text that is billed.
const OPAQUE_BYTES_PER_TOKEN: u64 = 8;

/// A tokenizer, as far as counting goes.
///
/// Counts are cached and decisions rest on them, so the same text must always give the same count.
pub trait TokenCounter: Send + Sync {
    /// The number of tokens in `text`.
    fn count(&self, text: &str) -> u64;
}

/// The size of `text`.
pub fn tokens(counter: &dyn TokenCounter, text: &str) -> Tokens {
    Tokens(counter.count(text))
}

/// The size of an item as its model sees it: text by the tokenizer, media by the provider's formulas.
pub(crate) fn message_tokens(counter: &dyn TokenCounter, dialect: Dialect, message: &Message) -> Tokens {
    let parts = message.parts.iter().map(|part| FRAMING + part_tokens(counter, dialect, part));
    parts.sum::<Tokens>().max(FRAMING)
}

fn part_tokens(counter: &dyn TokenCounter, dialect: Dialect, part: &Part) -> Tokens {
    let size = |text: &str| tokens(counter, text);
    match part {
        Part::Thinking { text, opaque_bytes } if text.is_empty() => {
            Tokens(*opaque_bytes as u64) / OPAQUE_BYTES_PER_TOKEN
        }
        Part::Text(text) | Part::Thinking { text, .. } | Part::Other { text, .. } => size(text),
        Part::Media(media) => dialect.format().media_tokens(media),
        Part::Call(call) => {
            let arguments = call.arguments.iter();
            size(&call.name)
                + arguments.map(|(name, value)| ARGUMENT_FRAMING + size(name) + size(value)).sum()
        }
        Part::Result(result) => {
            size(&result.text) + result.media.iter().map(|media| dialect.format().media_tokens(media)).sum()
        }
    }
}

#[cfg(test)]
mod tests;
