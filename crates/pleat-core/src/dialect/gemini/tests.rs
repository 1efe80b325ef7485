use serde_json::{Value, json};

use super::Gemini;
use crate::dialect::format::{ReplyFormat, RequestFormat};
use crate::dialect::{self, Dialect};
use crate::history::exchange::call_answered;
use crate::history::item::Item;
use crate::history::message::{Part, ToolResult};
use crate::wire::request::Envelope;
use crate::{Tokens, Usage};

fn item(role: &str, parts: Value) -> Item {
    Item::parse(Dialect::Gemini, &json!({"role": role, "parts": parts}).to_string()).unwrap()
}

fn results(item: &Item) -> Vec<ToolResult> {
    item.message().results().cloned().collect()
}

fn envelope(fields: &Value) -> Envelope {
    Envelope::from_fields(Dialect::Gemini, fields.to_string().as_bytes()).unwrap()
}

#[test]
fn each_layout_is_detected() {
    let request = json!({"contents": [{"parts": [{"text": "Hello."}]}]});
    for body in
        [json!({"model": "m", "request": request}), json!({"generateContentRequest": request}), request]
    {
        assert_eq!(dialect::detect(body.to_string().as_bytes()).unwrap(), Dialect::Gemini, "{body}");
    }
}

#[test]
fn spelling_is_no_part_of_an_identity_except_in_a_tools_own_data() {
    let call =
        |field: &str, argument: &str| item("model", json!([{field: {"name": "f", "args": {argument: 1}}}]));
    assert_eq!(call("functionCall", "aB").id(), call("function_call", "aB").id());
    assert_ne!(call("functionCall", "aB").id(), call("functionCall", "a_b").id());
}

#[test]
fn a_result_is_read_without_its_wrapper() {
    for (response, text, is_error) in [
        (json!({"output": "ok"}), "ok", false),
        (json!({"name": "f", "content": {"result": "ok"}}), "ok", false),
        (json!({"error": "no such file"}), "no such file", true),
        (json!({"output": "ok", "code": 0}), r#"{"output":"ok","code":0}"#, false),
    ] {
        let result =
            &results(&item("user", json!([{"functionResponse": {"name": "f", "response": response}}])))[0];
        assert_eq!((result.text.as_str(), result.is_error == Some(true)), (text, is_error));
    }
}

#[test]
fn results_without_ids_answer_the_calls_to_their_tool_in_order() {
    let call = |name, path| json!({"functionCall": {"name": name, "args": {"path": path}}});
    let result = |name| json!({"functionResponse": {"name": name, "response": {}}});
    let reply = [
        item("model", json!([call("read", "a"), call("list", "b")])),
        item("model", json!([call("read", "c")])),
    ];
    let answers = results(&item("user", json!([result("list"), result("read"), result("read")])));
    let paths = answers.iter().map(|result| call_answered(&reply, result).unwrap().arguments[0].1.clone());
    assert_eq!(Vec::from_iter(paths), ["b", "a", "c"]);
}

#[test]
fn a_signature_counts_as_thinking_and_not_as_text() {
    let signed = item("model", json!([{"text": "Done.", "thoughtSignature": "abcd"}]));
    let thinking = Part::Thinking { text: String::new(), opaque_bytes: 4 };
    assert_eq!(signed.message().parts, [thinking, Part::Text("Done.".to_owned())]);
}

#[test]
fn thoughts_count_as_output() {
    let reply = json!({"usageMetadata": {
        "promptTokenCount": 900, "cachedContentTokenCount": 800, "candidatesTokenCount": 20, "thoughtsTokenCount": 30,
    }});
    let usage = Gemini.usage(&reply, Usage::default());
    assert_eq!((usage.prompt, usage.cache_read, usage.output), (Tokens(900), Tokens(800), Tokens(50)));
}

#[test]
fn an_edit_keeps_the_spelling_and_a_thinking_budget_stays_below_the_limit() {
    let config = json!({"max_output_tokens": 60_000, "thinking_config": {"thinking_budget": 30_000}});
    let edited = Gemini.with_output_limit(&envelope(&json!({"generation_config": config})), Tokens(4_000));
    let expected =
        r#""generation_config":{"max_output_tokens":4000,"thinking_config":{"thinking_budget":2000}}"#;
    assert!(edited.json().raw().contains(expected), "{}", edited.json().raw());
}

#[test]
fn an_explicit_cache_holds_part_of_the_history() {
    assert!(Gemini.fields(&envelope(&json!({"cachedContent": "cachedContents/a"})), &[]).continues_on_server);
}
