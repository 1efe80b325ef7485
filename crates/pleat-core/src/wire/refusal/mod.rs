//! Tells why a provider refused a request, and so whether a smaller history would help.
//!
//! Every server words its errors in its own way, so no list of sentences will do. An error is reduced to what
//! the server itself says, and each sentence is judged by its subject, by whether it speaks of excess, and by
//! whether it names a limit other than the window.

mod server_text;
mod stated_sizes;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::sync::LazyLock;

use regex::Regex;

use self::stated_sizes::StatedSizes;
use self::vocabulary::{
    ALLOWANCE, ATTACHMENT, BODY, BYTES, EXCESS, INPUT, INVALID, MACHINE, MEASURE, NO_ROOM_LEFT, NOT_ALLOWED,
    ONE_FIELD, OUTPUT, PROMPT, SENTENCE_END, SETTING, WINDOW,
};
use crate::Tokens;
use crate::text::pattern::pattern;
use crate::text::{clip, secrets};

/// Why a provider refused a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The prompt does not fit the model's window.
    Overflow {
        /// The window, where the error states it.
        limit: Option<Tokens>,
        /// The prompt's size, or the stated total where the error gives no split. May be a lower bound.
        used: Option<Tokens>,
    },
    /// The body as a whole is too large. One oversized image or string is not this.
    TooManyBytes {
        /// The largest body allowed, where the error states it.
        limit: Option<u64>,
    },
    /// A thinking block was signed over another history.
    StaleThinking {
        /// The index of the message that holds it.
        message: Option<usize>,
    },
    /// Anything that a smaller history would not cure, and allowances such as tokens per minute.
    Other,
}

/// Classifies an error: a response body, the data of a stream's event, or the text of an SDK's exception.
pub fn classify(status: Option<u16>, body: &[u8]) -> Refusal {
    if matches!(status, Some(401 | 402)) {
        return Refusal::Other;
    }
    let said = server_text::read(body);
    stale_thinking(&said)
        .or_else(|| overflow(status, &said))
        .or_else(|| too_many_bytes(status, &said))
        .unwrap_or(Refusal::Other)
}

/// Whether an error refuses the request for its form, so that another view of the history may pass.
pub fn is_about_form(status: Option<u16>, body: &[u8]) -> bool {
    let said = server_text::read(body);
    let is_invalid = match status {
        Some(400 | 422) => true,
        None | Some(200 | 500) => INVALID.is_match(&said),
        Some(_) => false,
    };
    is_invalid && !ALLOWANCE.is_match(&said) && !NOT_ALLOWED.is_match(&said)
}

/// The server's own words in an error, on one line for a log: without secrets, and without any echo of the request.
pub fn complaint(body: &[u8]) -> String {
    const LONGEST: usize = 300;
    let words = server_text::read(body).split_whitespace().collect::<Vec<_>>().join(" ");
    clip::first_line(&secrets::mask(&words), LONGEST)
}

fn stale_thinking(said: &str) -> Option<Refusal> {
    static STALE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:bound|tied|belongs) to (?:a different|another) conversation"));
    static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"messages[.\[]([0-9]+)"));
    STALE.is_match(said).then(|| Refusal::StaleThinking {
        message: PLACE.captures(said).and_then(|place| place[1].parse().ok()),
    })
}

fn overflow(status: Option<u16>, said: &str) -> Option<Refusal> {
    let sizes = StatedSizes::read(said);
    // "Too many tokens" is also how a rate limit speaks; only naming the window outweighs signs of one.
    let is_rate_limited = status == Some(429) || ALLOWANCE.is_match(said);
    let is_prompt_size = |sentence: &str| PROMPT.is_match(sentence) && MEASURE.is_match(sentence);
    let is_subject =
        |sentence: &str| WINDOW.is_match(sentence) || (!is_rate_limited && is_prompt_size(sentence));
    let is_excess = |sentence: &str| EXCESS.is_match(sentence) || sizes.exceed_limit();
    let claimed = SENTENCE_END
        .split(said)
        .any(|sentence| is_subject(sentence) && is_excess(sentence) && !names_another_limit(sentence));
    let overflowed = (claimed || NO_ROOM_LEFT.is_match(said)) && !sizes.output_alone_fills_limit();
    overflowed.then_some(Refusal::Overflow { limit: sizes.limit, used: sizes.used })
}

fn names_another_limit(sentence: &str) -> bool {
    let of_output = OUTPUT.is_match(sentence) && !INPUT.is_match(sentence);
    let of_bytes = BYTES.is_match(sentence) && !sentence.contains("token");
    let of_storage = (of_bytes || is_of_one_part(sentence)) && !WINDOW.is_match(sentence);
    of_output || of_storage || [&ALLOWANCE, &MACHINE, &SETTING].iter().any(|words| words.is_match(sentence))
}

/// Attachments have limits of their own, but none in tokens.
fn is_of_one_part(sentence: &str) -> bool {
    ONE_FIELD.is_match(sentence) || (ATTACHMENT.is_match(sentence) && !sentence.contains("tokens"))
}

fn too_many_bytes(status: Option<u16>, said: &str) -> Option<Refusal> {
    let mut excesses = SENTENCE_END.split(said).filter(|sentence| EXCESS.is_match(sentence));
    let claimed = status == Some(413) || SENTENCE_END.split(said).any(is_about_a_large_body);
    let vetoed = ALLOWANCE.is_match(said)
        || excesses.any(|sentence| is_of_one_part(sentence) && !BODY.is_match(sentence));
    (claimed && !vetoed).then(|| Refusal::TooManyBytes { limit: stated_sizes::byte_limit(said) })
}

fn is_about_a_large_body(sentence: &str) -> bool {
    let sized = BODY.is_match(sentence) || (BYTES.is_match(sentence) && sentence.contains("request"));
    sized && EXCESS.is_match(sentence) && !sentence.contains("header") && !MACHINE.is_match(sentence)
}
