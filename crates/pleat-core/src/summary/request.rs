//! The request that carries a prompt to a summarizer.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use crate::text::pattern::pattern;
use crate::{Dialect, Tokens};

/// Responses refuses a lower output limit.
const LEAST_OUTPUT: Tokens = Tokens(16);

/// An unstreamed request of one user message. It sets nothing that some model refuses, such as a temperature.
pub fn request_body(dialect: Dialect, model: &str, prompt: &str, max_output: Tokens) -> Vec<u8> {
    let messages = json!([{"role": "user", "content": prompt}]);
    let limit = max_output.max(LEAST_OUTPUT);
    let body = match dialect {
        Dialect::Chat => json!({"model": model, "messages": messages, chat_limit_field(model): limit}),
        Dialect::Messages => json!({"model": model, "messages": messages, "max_tokens": limit}),
        Dialect::Responses => {
            json!({"model": model, "input": messages, "max_output_tokens": limit, "store": false})
        }
    };
    body.to_string().into_bytes()
}

/// OpenAI's reasoning models refuse `max_tokens`, and many compatible servers know nothing else.
fn chat_limit_field(model: &str) -> &'static str {
    static REASONING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)(?:^|[/:.])(?:o[1-9](?:$|[-:])|gpt-(?:[5-9]|[12][0-9])|codex-)"));
    if REASONING.is_match(model) { "max_completion_tokens" } else { "max_tokens" }
}
