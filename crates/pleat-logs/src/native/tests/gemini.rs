use serde_json::{Value, json};

use super::{billed, check, lines, outline, read};

fn header() -> Value {
    json!({"sessionId": "s1", "projectHash": "00"})
}

fn user(id: &str, part: Value) -> Value {
    json!({"id": id, "type": "user", "content": [part]})
}

fn response() -> Value {
    json!({"functionResponse": {"id": "a", "name": "ls", "response": {"output": "src"}}})
}

fn reply_with_call() -> Value {
    json!({"id": "2", "type": "gemini", "content": "Looking.", "tokens": {"input": 100, "cached": 40, "output": 7, "thoughts": 3},
        "toolCalls": [{"id": "a", "name": "ls", "result": [response()]}]})
}

#[test]
fn a_message_counts_in_its_last_form_and_a_result_once() {
    let log = lines(&[
        header(),
        user("1", json!({"text": "List."})),
        json!({"id": "2", "type": "gemini", "content": "Looking."}),
        reply_with_call(),
        user("3", response()),
        json!({"$patch": {"removeIds": ["1"]}}),
        user("4", json!({"text": "Oops."})),
        json!({"$rewindTo": "4"}),
    ]);
    let skipped = ["records off the main branch: 1 (line 7)", "bookkeeping records: 1 (line 6)"];
    check(&log, "user: List. | assistant: Looking. call(a) | user: result(a)", &skipped);
    assert_eq!(billed(&read(&log)), [(1, [100, 40, 10])]);
    assert_eq!(read(&log).session.id.as_deref(), Some("s1"));
}

#[test]
fn an_old_log_is_one_document() {
    let mut log = header();
    log["messages"] = json!([{"id": "1", "type": "user", "content": "List."}, reply_with_call()]);
    assert_eq!(
        outline(read(&format!("{log:#}")).body()),
        "user: List. | assistant: Looking. call(a) | user: result(a)"
    );
}
