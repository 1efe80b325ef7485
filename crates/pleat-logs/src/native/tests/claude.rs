use pleat_core::{Dialect, Timestamp};
use serde_json::{Value, json};

use super::{billed, check, lines, outline, read};
use crate::{Format, Skip, parse};

/// Row `id`, written `id` seconds into 1970. Parent 0 is none.
fn row(kind: &str, id: u32, parent: u32, message: Value) -> Value {
    let (parent, time) = ((parent > 0).then(|| parent.to_string()), format!("1970-01-01T00:00:{id:02}Z"));
    json!({"parentUuid": parent, "type": kind, "message": message, "uuid": id.to_string(), "timestamp": time})
}

fn user(id: u32, parent: u32, text: &str) -> Value {
    row("user", id, parent, json!({"role": "user", "content": text}))
}

fn block(id: u32, parent: u32, reply: &str, block: Value) -> Value {
    row("assistant", id, parent, json!({"id": reply, "model": "claude-x", "content": [block]}))
}

fn says(id: u32, parent: u32, text: &str) -> Value {
    block(id, parent, text, json!({"type": "text", "text": text}))
}

fn call(id: u32, parent: u32, reply: &str, call: &str) -> Value {
    block(id, parent, reply, json!({"type": "tool_use", "id": call, "name": "Read", "input": {}}))
}

fn result(id: u32, parent: u32, call: &str) -> Value {
    row(
        "user",
        id,
        parent,
        json!({"content": [{"type": "tool_result", "tool_use_id": call, "content": "ok"}]}),
    )
}

fn with(mut row: Value, key: &str, value: impl Into<Value>) -> Value {
    row[key] = value.into();
    row
}

#[test]
fn a_log_becomes_a_request_with_times_and_its_closing_reply_apart() {
    let input = read(&lines(&[user(1, 0, "hi"), call(2, 1, "m", "a"), result(3, 2, "a"), says(4, 3, "bye")]));
    assert_eq!((input.format, input.dialect), (Format::ClaudeCodeLog, Dialect::Messages));
    assert_eq!(input.model.as_deref(), Some("claude-x"));
    assert_eq!(input.times, [1_000, 2_000, 3_000].map(|millis| Some(Timestamp(millis))));
    assert_eq!(input.closing_times, [Some(Timestamp(4_000))]);
    assert_eq!(outline(input.unchanged()), "user: hi | assistant: call(a) | user: result(a)");
    assert!(outline(&input.body_with_closing_reply()).ends_with("result(a) | assistant: bye"));
    assert_eq!(input.skipped.to_string(), "closing reply: 1 (line 4)");
}

#[test]
fn parallel_calls_count_from_any_branch_and_a_rewound_turn_does_not() {
    let log = lines(&[
        user(1, 0, "hi"),
        call(2, 1, "m", "a"),
        call(3, 2, "m", "b"),
        result(4, 3, "b"),
        result(5, 2, "a"),
        call(6, 5, "rewound", "c"),
        result(7, 6, "c"),
        user(8, 5, "again"),
    ]);
    let expected = "user: hi | assistant: call(a) call(b) | user: result(a) result(b) again";
    check(&log, expected, &["records off the main branch: 2 (lines 6, 7)"]);
}

#[test]
fn a_result_logged_between_the_rows_of_a_reply_does_not_split_it() {
    let log =
        [user(1, 0, "hi"), call(2, 1, "m", "a"), result(3, 2, "a"), call(4, 3, "m", "b"), result(5, 4, "b")];
    check(&lines(&log), "user: hi | assistant: call(a) call(b) | user: result(a) result(b)", &[]);
}

#[test]
fn a_compaction_is_seen_through_unless_it_opens_the_log() {
    let boundary = with(row("system", 3, 0, Value::Null), "subtype", "compact_boundary");
    let log = [
        user(1, 0, "hi"),
        says(2, 1, "hello"),
        with(boundary, "logicalParentUuid", "2"),
        with(user(4, 3, "summary"), "isCompactSummary", true),
        user(5, 4, "more"),
    ];
    let skipped = ["client summaries: 1 (line 4)", "bookkeeping records: 1 (line 3)"];
    check(&lines(&log), "user: hi | assistant: hello | user: more", &skipped);
    assert_eq!(outline(read(&lines(&log[2..])).body()), "user: summary more");
}

#[test]
fn a_sidechain_is_left_out_unless_it_is_the_whole_log() {
    let log = [user(1, 0, "hi"), with(user(2, 0, "task"), "isSidechain", true)];
    check(&lines(&log), "user: hi", &["subagent records: 1 (line 2)"]);
    check(&lines(&log[1..]), "user: task", &[]);
}

#[test]
fn words_typed_while_the_agent_worked_are_kept() {
    let queued = with(
        row("attachment", 4, 3, Value::Null),
        "attachment",
        json!({"type": "queued_command", "prompt": "stop"}),
    );
    let log = [user(1, 0, "hi"), call(2, 1, "m", "a"), result(3, 2, "a"), queued];
    check(&lines(&log), "user: hi | assistant: call(a) | user: result(a) stop", &[]);
}

#[test]
fn what_a_provider_would_refuse_is_counted_and_left_out() {
    let thinking = |signature| json!({"type": "thinking", "thinking": "", "signature": signature});
    let log = lines(&[
        user(1, 0, "hi"),
        block(2, 1, "m", thinking("signed")),
        call(3, 2, "m", "never"),
        result(4, 3, "stray"),
        user(5, 4, "go"),
        block(6, 5, "n", thinking("")),
        says(7, 6, " \n"),
        block(8, 7, "o", thinking("signed")),
        block(9, 8, "o", json!({"type": "text", "text": "done"})),
        user(10, 9, "thanks"),
        user(10, 9, "thanks"),
    ]);
    let skipped = [
        "duplicates: 1 (line 11)",
        "calls without a result: 1 (line 3)",
        "results without a call: 1 (line 4)",
        "unusable thinking: 2 (lines 2, 6)",
        "empty content: 1 (line 7)",
    ];
    check(&log, "user: hi go | assistant: thinking done | user: thanks", &skipped);
}

#[test]
fn a_repeated_call_id_is_made_unique() {
    let log =
        [user(1, 0, "hi"), call(2, 1, "m", "a"), result(3, 2, "a"), call(4, 3, "n", "a"), result(5, 4, "a")];
    let expected =
        "user: hi | assistant: call(a) | user: result(a) | assistant: call(a_1) | user: result(a_1)";
    check(&lines(&log), expected, &[]);
}

#[test]
fn cycles_and_missing_parents_lose_nothing() {
    let log = lines(&[user(1, 3, "a"), says(2, 40, "b"), user(3, 2, "c"), says(4, 4, "d"), user(5, 4, "e")]);
    let expected = "user: a | assistant: b | user: c | assistant: d | user: e";
    check(&log, expected, &["broken parent links: 3 (lines 1, 2, 4)"]);
}

#[test]
fn a_row_written_ahead_of_its_parent_follows_it() {
    check(
        &lines(&[says(2, 1, "b"), user(1, 0, "a"), user(3, 2, "c")]),
        "user: a | assistant: b | user: c",
        &[],
    );
}

#[test]
fn damage_costs_only_the_damaged_record() {
    let (first, second, third) = (user(1, 0, "a"), says(2, 1, "b"), user(3, 2, "\"c}\\"));
    let log = format!(
        "{first}{second}\r\n\r\n\0\0\n7\n{{\"type\":\"new\",\"message\":{{\"content\":1}}}}\n{{\"type\":\"us{third}\n{{\"a\":{{}}"
    );
    let skipped = ["torn lines: 3 (lines 3, 6, 7)", "unknown records: 2 (lines 4, 5)"];
    check(&log, "user: a | assistant: b | user: \"c}\\", &skipped);
}

#[test]
fn a_log_torn_at_any_byte_still_reads() {
    let log = lines(&[user(1, 0, "一"), call(2, 1, "m", "a"), result(3, 2, "a"), user(4, 3, "二")]);
    for end in log.find('\n').unwrap()..log.len() {
        let kept = &log.as_bytes()[..end];
        let is_whole = log.as_bytes()[end] == b'\n' || kept.ends_with(b"\n");
        let input = parse(kept.to_vec(), None).unwrap();
        assert_eq!(input.skipped.count(Skip::Torn), usize::from(!is_whole), "{end}");
    }
    let headless = outline(read(&log[10..]).body());
    assert!(
        headless.starts_with("user: [The log does not hold the start of this conversation.] | assistant")
    );
}

#[test]
fn a_pretty_printed_log_reads_like_a_clean_one() {
    let log = format!("{:#}\n{:#}\n{{\n  \"torn\n{:#}\n", user(1, 0, "a"), says(2, 1, "b"), user(3, 2, "c"));
    check(&log, "user: a | assistant: b | user: c", &["torn lines: 1 (line 27)"]);
}

#[test]
fn text_keeps_its_bytes_and_lone_surrogates() {
    let input = read(&lines(&[user(1, 0, "TEXT")]).replace("TEXT", r"\ud83d \u00e9"));
    let expected = r#"{"max_tokens":32000,"messages":[{"role":"user","content":[{"type":"text","text":"\ud83d \u00e9"}]}]}"#;
    assert_eq!(input.body().trim_ascii(), expected.as_bytes());
}

#[test]
fn a_log_that_cannot_be_used_says_why() {
    let refusal = |log: String, dialect| parse(log.into(), dialect).unwrap_err().to_string();
    let titles = lines(&[json!({"type": "summary", "leafUuid": "1"})]);
    assert_eq!(refusal(titles, None), "this Claude Code log holds no conversation");
    let log = lines(&[user(1, 0, "a"), call(2, 1, "m", "a"), result(3, 2, "a")]);
    let deep = log.replace("{}", &format!("{}{}", "[".repeat(200), "]".repeat(200)));
    assert!(refusal(deep, None).starts_with("item 1 at line 2, column 1 cannot be read: it nests deeper"));
    assert_eq!(
        refusal(log, Some(Dialect::Chat)),
        "a Claude Code log is read in the messages dialect, not in chat"
    );
}

#[test]
fn a_reply_in_several_rows_is_billed_once_with_its_last_count_of_the_output() {
    let used = |mut row: Value, read: u64, output: u64| {
        row["message"]["usage"] = json!({
            "input_tokens": 3, "cache_read_input_tokens": read, "cache_creation_input_tokens": 40,
            "output_tokens": output, "cache_creation": {"ephemeral_1h_input_tokens": 30},
        });
        row
    };
    let mut summary = user(6, 5, "So far: a.");
    summary["isCompactSummary"] = true.into();
    let log = |last_read| {
        read(&lines(&[
            user(1, 0, "hi"),
            used(call(2, 1, "r", "a"), 100, 1),
            result(3, 2, "a"),
            used(call(4, 3, "r", "b"), 100, 25),
            result(5, 4, "b"),
            summary.clone(),
            used(says(7, 6, "rewound"), 9, 9),
            used(says(8, 6, "done"), last_read, 2),
        ]))
    };
    let input = log(50);
    assert_eq!(billed(&input), [(1, [143, 100, 25]), (3, [93, 50, 2])]);
    let crate::Billing { calls, compactions, window } = input.billing;
    assert_eq!((calls[0].model.as_deref(), calls[0].long_cache_write.0), (Some("claude-x"), 30));
    assert_eq!(compactions, [crate::Compaction { after: 3, summary: Some("So far: a.".to_owned()) }]);
    assert_eq!([window, log(250_000).billing.window].map(|window| window.unwrap().0), [200_000, 1_000_000]);
}
