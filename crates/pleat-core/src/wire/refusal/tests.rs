use serde_json::{Value, json};

use super::*;

fn overflow(limit: u64, used: u64) -> Refusal {
    let stated = |n| (n > 0).then_some(Tokens(n));
    Refusal::Overflow { limit: stated(limit), used: stated(used) }
}

/// Checks each message bare and in every envelope.
#[track_caller]
fn check<'a>(status: u16, cases: impl IntoIterator<Item = (&'a str, Refusal)>) {
    let mut wrong = Vec::new();
    for (message, expected) in cases {
        let nested = json!({"error": {"message": message, "type": "invalid_request_error"}});
        let python = message.replace('\'', "\\'");
        let bodies = [
            message.to_owned(),
            nested.to_string(),
            json!([nested]).to_string(),
            json!({"detail": message}).to_string(),
            json!({"error": {"message": "Provider returned error", "metadata": {"raw": nested.to_string()}}})
                .to_string(),
            format!("event: error\ndata: {nested}\n\n"),
            format!(
                "Error code: 400 - {{'error': {{'message': '{python}', 'param': 'messages', 'code': None}}}}"
            ),
        ];
        let verdicts = bodies.iter().map(|body| (body, classify(Some(status), body.as_bytes())));
        let first_wrong = verdicts.filter(|(_, got)| *got != expected).take(1);
        wrong.extend(first_wrong.map(|(body, got)| format!("{got:?}: {body}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[pleat_testkit_needs::needs(corpus)]
#[test]
fn every_collected_error_is_read_correctly() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/overflow-errors.jsonl");
    let samples = std::fs::read_to_string(path).unwrap();
    let mut wrong = Vec::new();
    for line in samples.lines() {
        let sample: Value = serde_json::from_str(line).unwrap();
        let body = sample["body"].as_str().map_or_else(|| sample["body"].to_string(), str::to_owned);
        let got = classify(sample["status"].as_u64().map(|status| status as u16), body.as_bytes());
        let [limit, used] = ["limit", "used"].map(|name| sample[name].as_u64().unwrap_or(0));
        let note = sample["source"].as_str().unwrap();
        let right = match got {
            _ if sample["overflow"] == true => got == overflow(limit, used),
            _ if note.contains("byte limit") => matches!(got, Refusal::TooManyBytes { .. }),
            _ if note.contains("own recovery") => got == Refusal::StaleThinking { message: Some(1) },
            _ => got == Refusal::Other,
        };
        wrong.extend((!right).then(|| format!("{got:?}: {body}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_overflow_is_known_by_its_meaning() {
    let cases = [
        (
            "Input tokens exceed the configured limit of 9000 tokens. Your messages resulted in 9500 tokens.",
            9000,
            9500,
        ),
        ("The decoder prompt (length 5100) is longer than the maximum model length of 4096.", 4096, 5100),
        ("Prompt 40000 > 32768 maximum context length", 32768, 40000),
        ("Please shorten the messages. Current length is 9001 while limit is 8192", 8192, 9001),
        ("This conversation doesn't fit in the model's 32k context window.", 32000, 0),
        ("Context length 70,123 exceeds the limit of 65,536 for qwen3-235b", 65536, 70123),
        ("Request body too large for gpt-4o model. Max size: 8000 tokens. Token limit reached.", 8000, 0),
        ("inputs must have less than 2048 tokens. Given: 3000", 2048, 3000),
        ("You sent 140000 tokens, but this model supports at most 131072.", 131072, 140000),
        (
            "max context is 8192 tokens; you asked for 9000 (7000 in the messages, 1500 in the functions)",
            8192,
            8500,
        ),
        ("Context window exceeded. Upgrade on the billing page for a larger one.", 0, 0),
        ("The maximum context length is 4096 tokens, and your prompt contains 90000 characters", 4096, 0),
        ("max_tokens must be at least 1, got -312.", 0, 0),
        ("ContextWindowExceededError", 0, 0),
        ("The prompt is too long: 9000 tokens > 8000 maximum (request id: 2026abc)", 8000, 9000),
        ("Input is too long: 9000 tokens including images, over the 8000 token limit", 8000, 9000),
        ("Your messages are too long. Try again after shortening them.", 0, 0),
        ("The conversation is 9000 tokens long, and the window holds 8000.", 8000, 9000),
        ("The model ran out of context.", 0, 0),
        ("There are more tokens in the request than max tokens allows: too many.", 0, 0),
        ("The upstream said: \"Prompt exceeds max length\"", 0, 0),
        ("输入内容超过模型的上下文长度", 0, 0),
    ];
    check(400, cases.map(|(message, limit, used)| (message, overflow(limit, used))));
}

#[test]
fn other_limits_are_not_the_window() {
    let messages = [
        "Too many tokens, please wait before trying again.",
        "Daily token limit exceeded: 510000 > 500000",
        "Request too large on tokens per minute. Reduce the length of the prompt.",
        "max_tokens=9000 cannot be greater than max_model_len=8192",
        "Maximum context length is 4096 tokens. You requested 5020 tokens (20 in the messages, 5000 in the completion).",
        "max_tokens must be greater than thinking.budget_tokens",
        "context deadline exceeded",
        "Input should be less than or equal to 2",
        "Your prompt was flagged: its score exceeds the threshold",
        "No more than one system prompt is allowed",
        "You have exceeded your token budget: 5000 > 4000",
        "Tokens per 5 hours exceeded",
        "max_tokens in the request exceeds the model limit of 8192",
        "The requested context size is too large for this model",
        "The prompt took too long to process",
        "Not enough memory for a context length of 131072",
        "Invalid 'messages[3].tool_call_id': string too long. Expected at most 40.",
        "Too many images in the input: 120 > 100",
        "The access token is too long",
        "A maximum of 4 blocks with cache_control may be provided. Found 5.",
        "Request header fields too large",
        "messages.2.content.0: Invalid `signature` in `thinking` block",
    ];
    check(400, messages.map(|message| (message, Refusal::Other)));
    check(429, [("Token limit exceeded", Refusal::Other), ("Context length exceeded", overflow(0, 0))]);
}

#[test]
fn an_echo_of_the_request_is_not_the_complaint() {
    let messages = [
        "Invalid value: 'the prompt is too long'. Supported values are 'user' and 'assistant'.",
        "Unknown role \"context_length_exceeded\"",
        "1 validation error: not a list [type=list_type, input_value=context window exceeded]",
        "Failed to parse input at pos 12: the block is bound to a different conversation",
        r#"Bad tool choice. Request: {"error": {"message": "prompt is too long"}}"#,
    ];
    check(400, messages.map(|message| (message, Refusal::Other)));
    let echo = "prompt is too long: 9000 tokens > 8000 maximum";
    for body in [
        json!({"detail": [{"msg": "Field required", "input": {"message": echo}}]}),
        json!({"type": "response.failed", "response": {"instructions": echo, "error": {"message": "Oops"}}}),
    ] {
        assert_eq!(classify(None, body.to_string().as_bytes()), Refusal::Other);
    }
}

#[test]
fn a_body_that_is_too_large_gives_its_limit_in_bytes() {
    let bytes = |limit| Refusal::TooManyBytes { limit };
    check(413, [("", bytes(None)), ("The image exceeds 5 MB", Refusal::Other)]);
    check(
        400,
        [
            ("Request payload size exceeds the limit: 20971520 bytes.", bytes(Some(20_971_520))),
            ("request body of 6.2 MiB is larger than the 4.5 MiB allowed", bytes(Some(4_718_592))),
            ("http: request body too large", bytes(None)),
        ],
    );
}

#[test]
fn stale_thinking_names_its_message() {
    let message =
        "messages.41.content.0: Invalid `signature`. The block is bound to a different conversation.";
    check(400, [(message, Refusal::StaleThinking { message: Some(41) })]);
}

#[test]
fn damaged_and_endless_bodies_are_read_as_far_as_they_go() {
    assert_eq!(classify(None, br#"{"error":{"message":"prompt is too long \ud83d"}}"#), overflow(0, 0));
    assert_eq!(classify(None, b"\xff{\"error\":{\"message\":\"prompt is too long"), overflow(0, 0));
    for unit in [r#"{"error":"#, "'", "é9 ", r#"{"a":1}"#] {
        assert_eq!(classify(None, unit.repeat(20_000).as_bytes()), Refusal::Other);
    }
}
