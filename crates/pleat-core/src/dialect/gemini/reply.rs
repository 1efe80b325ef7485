//! Gemini's replies. Each event of a stream has the shape of a whole reply, with the next parts.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::Gemini;
use super::parts::CALL;
use super::spelling::{EitherSpelling, is_spelling_of};
use crate::dialect::format::ReplyFormat;
use crate::text::pattern::pattern;
use crate::wire::json::{Json, Object};
use crate::wire::reply::lenient::{count, elements};
use crate::wire::reply::{ArrayDecoder, Decoder, Ending, ErrorKind, ReplyState, text_decoder};
use crate::{Tokens, Usage};

/// Holds each reply that Gemini CLI's login gets.
const WRAPPER: &str = "response";

impl ReplyFormat for Gemini {
    /// Without `alt=sse` in the URL, a stream is one long array.
    fn decoder(&self, first_byte: u8, streamed: bool) -> Option<Box<dyn Decoder>> {
        match first_byte {
            b'[' => Some(Box::<ArrayDecoder>::default()),
            _ => text_decoder(first_byte, streamed),
        }
    }

    fn end_marker(&self) -> Option<&'static [u8]> {
        None
    }

    fn is_plain_delta(&self, data: &str) -> bool {
        static WORTH_PARSING: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#""(?:finishReason|functionCall|blockReason|error)""#));
        data.contains(r#""text""#) && !WORTH_PARSING.is_match(data)
    }

    fn read_reply(&self, value: &Value, state: &mut ReplyState) {
        let reply = value.get(WRAPPER).unwrap_or(value);
        let candidate = &reply["candidates"][0];
        for part in elements(&candidate["content"]["parts"]) {
            // A stream may open with an empty text, and go on to an error.
            if *part != json!({"text": ""}) {
                state.note_content();
            }
            if !field(part, CALL).is_null() {
                state.note_implied_ending(Ending::ToolCall);
            } else if part["thought"] != true {
                state.append_text(&part["text"]);
            }
        }
        if field(field(reply, "promptFeedback"), "blockReason").is_string() {
            state.note_ending(Ending::Refused);
            state.note_last_event();
        } else if let Some(ending) = field(candidate, "finishReason").as_str().and_then(ending) {
            state.note_ending(ending);
            // If the usage is not here, it is yet to come.
            if self.usage(reply, Usage::default()).prompt > Tokens::ZERO {
                state.note_last_event();
            }
        }
    }

    /// The prompt includes what was cached, and the candidates exclude the thoughts.
    fn usage(&self, value: &Value, earlier: Usage) -> Usage {
        let reply = value.get(WRAPPER).unwrap_or(value);
        let totals = Some(field(reply, "usageMetadata")).filter(|totals| totals.is_object()).unwrap_or(reply);
        let stated = |name| count(field(totals, name), &[""]);
        let written = ["candidatesTokenCount", "thoughtsTokenCount"].into_iter().filter_map(stated);
        Usage {
            prompt: stated("promptTokenCount").unwrap_or(earlier.prompt),
            cache_read: stated("cachedContentTokenCount").unwrap_or(earlier.cache_read),
            output: written.sum::<Tokens>().max(earlier.output),
            ..earlier
        }
    }

    fn reply_items(&self, reply: &Object<'_>) -> Vec<String> {
        let reply = reply.get(WRAPPER).map_or_else(|| reply.clone(), Json::object);
        let content = reply.elements("candidates").next().and_then(|candidate| candidate.get("content"));
        let content = content.map(Json::object).filter(|content| !content.list("parts").is_empty());
        content.map(|content| content.with("role", r#""model""#)).into_iter().collect()
    }

    fn text_reply(&self, text: &str) -> Value {
        json!({"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}]})
    }

    fn error_body(&self, kind: ErrorKind, message: &str) -> Value {
        let (code, status) = match kind {
            ErrorKind::Overflow { .. } | ErrorKind::InvalidRequest => (400, "INVALID_ARGUMENT"),
            ErrorKind::TooLarge => (413, "INVALID_ARGUMENT"),
            ErrorKind::RateLimited => (429, "RESOURCE_EXHAUSTED"),
            ErrorKind::Unauthorized => (401, "UNAUTHENTICATED"),
            ErrorKind::Forbidden => (403, "PERMISSION_DENIED"),
            ErrorKind::NotFound => (404, "NOT_FOUND"),
            ErrorKind::Unavailable => (503, "UNAVAILABLE"),
        };
        json!({"error": {"code": code, "message": message, "status": status}})
    }

    fn overflow_wording(&self, Tokens(used): Tokens, Tokens(limit): Tokens) -> String {
        format!("The input token count ({used}) exceeds the maximum number of tokens allowed ({limit}).")
    }
}

fn ending(reason: &str) -> Option<Ending> {
    Some(match reason {
        "" | "FINISH_REASON_UNSPECIFIED" => return None,
        "STOP" => Ending::Complete,
        "MAX_TOKENS" => Ending::CutOff,
        "BLOCKLIST" | "LANGUAGE" | "SPII" => Ending::Refused,
        _ if ["SAFETY", "RECITATION", "PROHIBITED_CONTENT"].iter().any(|word| reason.ends_with(word)) => {
            Ending::Refused
        }
        // A malformed call, a missing signature and the like.
        _ => Ending::Failed,
    })
}

/// The field `name` of `value`, or null. An SDK's own objects have their fields in snake case.
fn field<'a>(value: &'a Value, name: &str) -> &'a Value {
    let mut fields = value.as_object().into_iter().flatten();
    fields.find(|(written, _)| is_spelling_of(written, name)).map_or(&Value::Null, |(_, value)| value)
}
