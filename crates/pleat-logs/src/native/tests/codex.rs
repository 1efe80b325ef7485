use pleat_core::Timestamp;
use serde_json::{Value, json};

use super::{billed, check, history, lines, outline, read};

fn wrapped(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "1970-01-01T00:00:01Z", "type": kind, "payload": payload})
}

fn rollout(items: &[Value]) -> String {
    lines(&items.iter().map(|item| wrapped("response_item", item.clone())).collect::<Vec<_>>())
}

fn message(role: &str, text: &str) -> Value {
    json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]})
}

fn reasoning(encrypted: Option<&str>) -> Value {
    json!({"type": "reasoning", "summary": [], "encrypted_content": encrypted})
}

fn call(id: &str) -> Value {
    json!({"type": "function_call", "id": "fc_1", "call_id": id})
}

fn output(id: &str) -> Value {
    json!({"type": "function_call_output", "call_id": id, "output": "ok"})
}

#[test]
fn a_rollout_gives_its_model_instructions_and_items() {
    let meta = wrapped("session_meta", json!({"base_instructions": {"text": "Be brief."}}));
    let log = lines(&[meta, wrapped("turn_context", json!({"model": "gpt-x"}))])
        + &rollout(&[message("user", "hi"), reasoning(Some("x")), call("a")]);
    let input = read(&log);
    let expected = json!({"model": "gpt-x", "instructions": "Be brief.", "input": [message("user", "hi")]});
    assert_eq!(input.body(), format!("{expected}\n").as_bytes());
    assert_eq!(input.times, [Some(Timestamp(1_000))]);
    assert_eq!(outline(&input.body_with_closing_reply()), "user: hi | reasoning | call(a)");
}

#[test]
fn the_old_format_has_bare_items_after_a_header() {
    let header = json!({"id": "1", "timestamp": "2025-08-01T00:00:00Z", "instructions": null});
    let log =
        lines(&[header, json!({"record_type": "state"}), message("user", "hi"), call("a"), output("a")]);
    check(&log, "user: hi | call(a) | result(a)", &["bookkeeping records: 2 (lines 1, 2)"]);
    assert_eq!(read(&log).times, [None; 3]);
}

#[test]
fn what_a_provider_would_refuse_is_counted_and_left_out() {
    let log = rollout(&[
        message("user", "hi"),
        reasoning(Some("x")),
        call("never"),
        message("user", "go"),
        output("stray"),
        reasoning(None),
        call("a"),
        output("a"),
        reasoning(Some("x")),
        call("b"),
        output("b"),
    ]);
    let skipped = [
        "calls without a result: 1 (line 3)",
        "results without a call: 1 (line 5)",
        "unusable thinking: 2 (lines 2, 6)",
    ];
    check(&log, "user: hi | user: go | call(a) | result(a) | reasoning | call(b) | result(b)", &skipped);
    let items = history(read(&log).body());
    assert_eq!((items[2].get("id"), &items[5]), (None, &call("b")), "an id goes with its reasoning");
}

#[test]
fn a_rollback_drops_the_users_last_turns() {
    let said = [("user", "a"), ("assistant", "b"), ("user", "c"), ("user", "<turn_aborted>")];
    let log = rollout(&said.map(|(role, text)| message(role, text)))
        + &lines(&[wrapped("event_msg", json!({"type": "thread_rolled_back", "num_turns": 1}))])
        + &rollout(&[message("user", "d")]);
    let skipped = ["records off the main branch: 2 (lines 3, 4)", "bookkeeping records: 1 (line 5)"];
    check(&log, "user: a | assistant: b | user: d", &skipped);
}

#[test]
fn a_compaction_is_seen_through_unless_it_opens_the_log() {
    let history = [message("user", "kept"), json!({"type": "compaction", "encrypted_content": "x"})];
    let rest = lines(&[wrapped("compacted", json!({"replacement_history": history}))])
        + &rollout(&[message("user", "b")]);
    check(
        &(rollout(&[message("user", "a")]) + &rest),
        "user: a | user: b",
        &["client summaries: 1 (line 2)"],
    );
    check(&rest, "user: kept | compaction | user: b", &[]);
}

#[test]
fn a_count_is_for_its_own_reply_whether_it_is_logged_before_or_after_and_however_often() {
    let item = |item| wrapped("response_item", item);
    let count = |input: u64| {
        let last = json!({"input_tokens": input, "cached_input_tokens": input / 2, "output_tokens": 7});
        let info = json!({"total_token_usage": last, "last_token_usage": last, "model_context_window": 900});
        wrapped("event_msg", json!({"type": "token_count", "info": info}))
    };
    let (asks, says) = (item(message("user", "hi")), item(message("assistant", "done")));
    let (calls, result) = (item(call("a")), item(output("a")));
    let after = [&asks, &calls, &count(10), &result, &count(10), &says, &count(20)];
    let before = [&asks, &count(10), &calls, &result, &count(10), &count(20), &says];
    let rolled_back = [
        &asks,
        &says,
        &count(30),
        &wrapped("event_msg", json!({"type": "thread_rolled_back", "num_turns": 1})),
        &wrapped("compacted", json!({"message": ""})),
    ];
    for order in [after, before] {
        let input = read(&lines(&order.into_iter().chain(rolled_back).cloned().collect::<Vec<_>>()));
        assert_eq!(billed(&input), [(1, [10, 5, 7]), (3, [20, 10, 7])]);
        assert_eq!(input.billing.compactions, [crate::Compaction { after: 4, summary: None }]);
        assert_eq!(input.billing.window.map(|window| window.0), Some(900));
    }
}
