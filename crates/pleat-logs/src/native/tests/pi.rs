use serde_json::{Value, json};

use super::{billed, check, history, lines, read};

fn entry(message: Value) -> Value {
    json!({"type": "message", "timestamp": "2026-01-01T00:00:00Z", "message": message})
}

fn linked(id: &str, parent: Option<&str>, mut entry: Value) -> Value {
    (entry["id"], entry["parentId"]) = (id.into(), parent.into());
    entry
}

fn said(role: &str, text: &str) -> Value {
    entry(json!({"role": role, "content": [{"type": "text", "text": text}]}))
}

#[test]
fn pi_messages_become_messages_items() {
    let thinking = json!({"type": "thinking", "thinking": "hm", "thinkingSignature": "s"});
    let call = json!({"type": "toolCall", "id": "a|b", "name": "read", "arguments": {"path": "x"}});
    let image = json!({"type": "image", "mimeType": "image/png", "data": "AA=="});
    let input = read(&lines(&[
        entry(json!({"role": "bashExecution", "command": "make", "output": "no rule", "exitCode": 2})),
        entry(json!({"role": "assistant", "api": "anthropic-messages", "content": [thinking, call]})),
        entry(json!({"role": "toolResult", "toolCallId": "a|b", "content": [image], "isError": true})),
    ]));
    let image =
        json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}});
    let expected = [
        json!([{"type": "text", "text": "Ran `make`\n```\nno rule\n```\nExit code 2."}]),
        json!([
            {"type": "thinking", "thinking": "hm", "signature": "s"},
            {"type": "tool_use", "id": "a_b", "name": "read", "input": {"path": "x"}},
        ]),
        json!([{"type": "tool_result", "tool_use_id": "a_b", "content": [image], "is_error": true}]),
    ];
    assert_eq!(
        history(input.body()).iter().map(|item| item["content"].clone()).collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn another_providers_thinking_is_left_out() {
    let content = json!([{"type": "thinking", "thinking": "hm", "thinkingSignature": "s"}, {"type": "text", "text": "b"}]);
    let reply = entry(json!({"role": "assistant", "api": "openai-responses", "content": content}));
    let log = lines(&[said("user", "a"), reply, said("user", "c")]);
    check(&log, "user: a | assistant: b | user: c", &["unusable thinking: 1 (line 2)"]);
}

#[test]
fn the_main_branch_runs_through_a_compaction_to_the_last_entry() {
    let log = lines(&[
        json!({"type": "session", "version": 3, "id": "s", "timestamp": "2026-01-01T00:00:00Z"}),
        linked("1", None, said("user", "a")),
        linked("2", Some("1"), said("assistant", "b")),
        linked("3", Some("2"), said("user", "rewound")),
        linked("4", Some("2"), json!({"type": "compaction", "summary": "so far"})),
        linked("5", Some("4"), said("user", "c")),
    ]);
    let skipped = [
        "records off the main branch: 1 (line 4)",
        "client summaries: 1 (line 5)",
        "bookkeeping records: 1 (line 1)",
    ];
    check(&log, "user: a | assistant: b | user: c", &skipped);
}

#[test]
fn each_reply_is_billed_to_its_own_model_unless_nothing_was_counted() {
    let reply = |model: &str, input: u64| {
        let usage = json!({"input": input, "cacheRead": input * 2, "cacheWrite": input, "output": 5});
        entry(json!({"role": "assistant", "content": "ok", "model": model, "usage": usage}))
    };
    let asks = || said("user", "hi");
    let compaction = json!({"type": "compaction", "summary": "So far."});
    let input =
        read(&lines(&[asks(), reply("a", 10), asks(), reply("a", 0), asks(), compaction, reply("b", 1)]));
    assert_eq!(billed(&input), [(1, [40, 20, 5]), (5, [4, 2, 5])]);
    assert_eq!(Vec::from_iter(input.billing.calls.iter().flat_map(|call| &call.model)), ["a", "b"]);
    assert_eq!(input.billing.compactions[0].after, 5);
}

#[test]
fn usage_reads_the_same_with_other_line_ends_and_other_spellings_of_a_number() {
    let reply = |input| entry(json!({"role": "assistant", "content": "ok", "usage": {"input": input}}));
    let log = lines(&[said("user", "a"), reply(json!(7.0)), said("user", "b"), reply(json!("9"))]);
    for line_end in ["\n", "\r\n", "\r"] {
        assert_eq!(billed(&read(&log.replace('\n', line_end))), [(1, [7, 0, 0]), (3, [9, 0, 0])]);
    }
}
