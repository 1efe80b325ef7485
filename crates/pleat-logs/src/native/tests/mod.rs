mod claude;
mod cline;
mod codex;
mod corpus;
mod gemini;
mod opencode;
mod pi;

use pleat_core::wire::request::Request;
use serde_json::Value;

use crate::{Input, parse};

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn read(log: &str) -> Input {
    parse(log.into(), None).unwrap()
}

fn history(body: &[u8]) -> Vec<Value> {
    let body: Value = serde_json::from_slice(body).unwrap();
    body.get("messages").unwrap_or(&body["input"]).as_array().unwrap().clone()
}

/// A history in brief: `user: hi | assistant: thinking call(a) | user: result(a)`.
fn outline(body: &[u8]) -> String {
    let item = |item: &Value| match (item["role"].as_str(), item["content"].as_array()) {
        (Some(role), Some(blocks)) => {
            format!("{role}: {}", blocks.iter().map(word).collect::<Vec<_>>().join(" "))
        }
        _ => word(item),
    };
    history(body).iter().map(item).collect::<Vec<_>>().join(" | ")
}

fn word(block: &Value) -> String {
    let text = |key: &str| block[key].as_str().unwrap().to_owned();
    match text("type").as_str() {
        "text" | "input_text" | "output_text" => text("text"),
        "tool_use" => format!("call({})", text("id")),
        "tool_result" => format!("result({})", text("tool_use_id")),
        "function_call" => format!("call({})", text("call_id")),
        "function_call_output" => format!("result({})", text("call_id")),
        other => other.to_owned(),
    }
}

/// Each billed call in brief: the items that it sent, then its prompt, cache reads and output.
fn billed(input: &Input) -> Vec<(usize, [u64; 3])> {
    let calls = input.billing.calls.iter();
    calls
        .map(|call| (call.sent, [call.usage.prompt.0, call.usage.cache_read.0, call.usage.output.0]))
        .collect()
}

#[track_caller]
fn check(log: &str, expected: &str, skipped: &[&str]) {
    check_survives_damage(log);
    let input = read(log);
    assert_eq!(outline(input.body()), expected);
    assert_eq!(input.skipped.to_string(), skipped.join("\n"));
}

/// With any one byte replaced, the log is refused with a short message or gives a request that parses.
fn check_survives_damage(log: &str) {
    for (at, &byte) in (0..log.len()).zip(b"\n\"{}x\xFF\\".iter().cycle()) {
        let mut damaged = log.as_bytes().to_vec();
        damaged[at] = byte;
        match parse(damaged, None) {
            Ok(input) => {
                let request = Request::parse(input.dialect, &input.body_with_closing_reply()).unwrap();
                assert_eq!(request.items().len(), input.times.len() + input.closing_times.len());
            }
            Err(error) => assert!(error.to_string().len() < 200, "{error}"),
        }
    }
}
