//! What OpenAI's two formats, Chat and Responses, have in common.

use serde_json::{Value, json};

use super::fields;
use crate::Tokens;
use crate::dialect::api::Provider;
use crate::dialect::edit;
use crate::dialect::fields::Fields;
use crate::dialect::head::Head;
use crate::history::item::Item;
use crate::history::message::{Part, Role};
use crate::text::count::media::ImageSize;
use crate::wire::json::{Json, paragraphs, quote};
use crate::wire::reply::ErrorKind;
use crate::wire::request::Envelope;

pub(in crate::dialect) const PROVIDER: Provider = Provider {
    origin: "https://api.openai.com",
    base_has_version: true,
    key_variable: "OPENAI_API_KEY",
    key_header: "authorization",
    key_prefix: "Bearer ",
    headers: &[],
};

/// Clients that restate their settings in a developer message open it with a tag that holds one of these.
const SETTING_TAGS: [&str; 6] =
    ["instructions", "mode", "permission", "personality", "environment", "settings"];

/// The tag that opens a message, if it shows that the message restates a setting.
pub(in crate::dialect) fn setting_tag(item: &Item) -> Option<String> {
    let message = item.message();
    let (tag, _) = message.texts().next()?.trim_start().strip_prefix('<')?.split_once('>')?;
    (tag.len() <= 64 && SETTING_TAGS.iter().any(|word| tag.contains(word))).then(|| tag.to_owned())
}

pub(in crate::dialect) fn image_tokens(size: ImageSize) -> Tokens {
    // GPT-5.2 and later, with the limit of GPT-5.5.
    let by_patches = (size.squares(32).min(10_000) * 6).div_ceil(5);
    // GPT-4o and GPT-4.1.
    let by_tiles = 85 + 170 * size.with_long_side_within(2_048).with_short_side_within(768).squares(512);
    Tokens(by_patches.max(by_tiles))
}

pub(in crate::dialect) fn read_fields(envelope: &Envelope, items: &[Item]) -> Fields {
    let body = envelope.members();
    fields::read(envelope, items, body.get("prompt_cache_retention"))
}

pub(in crate::dialect) fn with_instructions(head: &Head, text: &str) -> Head {
    let before = head.envelope.members().get("instructions");
    if let Some(instructions) = before.and_then(|before| paragraphs(before, Json::trusted(&quote(text)))) {
        return head.with_envelope(head.envelope.edited(&[("instructions", Some(&instructions))]));
    }
    let mut head = head.clone();
    // Many chat templates allow one system message only.
    match head.items.iter_mut().rfind(|item| has_text(item)) {
        Some(last) => *last = edit::with_text_after(last, text),
        None => head.items.push(edit::text_message(head.envelope.dialect(), Role::System, text)),
    }
    head
}

fn has_text(item: &Item) -> bool {
    item.message().parts.iter().any(|part| matches!(part, Part::Text(_)))
}

pub(in crate::dialect) fn text_only(envelope: &Envelope) -> Envelope {
    let body = envelope.members();
    // Anthropic drops the cache when `tool_choice` changes, also behind a gateway. There only a forced call is lifted.
    let is_claude = body.text("model").to_lowercase().contains("claude") || body.has("cache_control");
    let is_forced = |choice: Json<'_>| choice.is_object() || choice.raw() == r#""required""#;
    let change = match is_claude {
        true => body.get("tool_choice").is_some_and(is_forced).then_some(None),
        false => body.elements("tools").next().map(|_| Some(r#""none""#)),
    };
    fields::text_only(envelope, change.map(|choice| ("tool_choice", choice)))
}

/// An overflow names the `history_field` as the parameter at fault.
pub(in crate::dialect) fn error_body(kind: ErrorKind, message: &str, history_field: &str) -> Value {
    let (error_type, code) = match kind {
        ErrorKind::Overflow { .. } => ("invalid_request_error", Some("context_length_exceeded")),
        ErrorKind::InvalidRequest => ("invalid_request_error", None),
        ErrorKind::TooLarge => ("invalid_request_error", Some("request_too_large")),
        ErrorKind::RateLimited => ("rate_limit_error", Some("rate_limit_exceeded")),
        ErrorKind::Unauthorized => ("invalid_request_error", Some("invalid_api_key")),
        ErrorKind::Forbidden => ("invalid_request_error", Some("permission_denied")),
        ErrorKind::NotFound => ("invalid_request_error", Some("not_found")),
        ErrorKind::Unavailable => ("server_error", None),
    };
    let param = matches!(kind, ErrorKind::Overflow { .. }).then_some(history_field);
    json!({"error": {"message": message, "type": error_type, "param": param, "code": code}})
}

pub(in crate::dialect) fn overflow_wording(Tokens(used): Tokens, Tokens(limit): Tokens) -> String {
    format!(
        "This model's maximum context length is {limit} tokens. However, your messages resulted in {used} tokens."
    )
}
