//! Each rule refuses its case, and accepts the nearest valid one.

use pleat_testkit::Dialect::{self, Chat, Messages, Responses};
use pleat_testkit::{Episode, Rule, Rules, Transcript, check, json, png};
use serde_json::Value;

/// Reads a case written as words. `call:a` and `result:a` carry an id; JSON stands for itself.
fn case(dialect: Dialect, words: &str) -> Transcript {
    let mut chat = Transcript::new(dialect);
    for word in words.split(' ') {
        let (kind, id) = word.split_once(':').unwrap_or((word, ""));
        match (kind, dialect) {
            ("user", _) => chat.user("Go on."),
            ("assistant", _) => chat.assistant("Yes."),
            ("system", _) => chat.system_message("Be brief."),
            ("thinking", _) => chat.thinking("Hm."),
            ("call" | "result", _) => chat.push_raw(tool_item(dialect, kind, id)),
            _ => chat.push_raw(word),
        };
    }
    chat
}

fn tool_item(dialect: Dialect, kind: &str, id: &str) -> Value {
    match (dialect, kind) {
        (Messages, "call") => {
            json!({"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": "ls", "input": {}}]})
        }
        (Messages, _) => json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id}]}),
        (Responses, "call") => {
            json!({"type": "function_call", "call_id": id, "name": "ls", "arguments": "{}"})
        }
        (Responses, _) => json!({"type": "function_call_output", "call_id": id, "output": ""}),
        (_, "call") => {
            json!({"role": "assistant", "tool_calls": id.split(',').map(|id| json!({"id": id})).collect::<Value>()})
        }
        _ => json!({"role": "tool", "tool_call_id": id, "content": ""}),
    }
}

/// An empty `refusal` means that the request is valid.
#[track_caller]
fn expect(rules: &Rules, chat: &Transcript, refusal: &str) {
    let message = rules.check(chat.dialect(), &chat.body()).err().unwrap_or_default();
    let matches = message.contains(refusal) && message.is_empty() == refusal.is_empty();
    assert!(matches, "expected {refusal:?}, got {message:?} for {:?}", chat.items());
}

#[track_caller]
fn cases(dialect: Dialect, cases: &[(&str, &str)]) {
    for (words, refusal) in cases {
        expect(&Rules::default(), &case(dialect, words), refusal);
    }
}

#[test]
fn chat_pairs_calls_with_results() {
    cases(
        Chat,
        &[
            ("user call:a,b result:b result:a", ""),
            ("user call:a", "must be followed by tool messages"),
            ("user call:a,b result:a user result:b", "did not have response messages: b"),
            ("user result:a", "must be a response to a preceeding message"),
            ("user call:a result:b", "'tool_call_id' of 'b' not found"),
            ("user call:a result:a result:a", "'tool_call_id' of 'a' not found"),
            ("user call:a,a result:a", "Duplicate value"),
        ],
    );
}

#[test]
fn chat_checks_each_message() {
    cases(
        Chat,
        &[
            (r#"{"role":"user","content":"\ud83d","x_new":1}"#, ""),
            (r#"{"role":"user","content":"a","pinned":true}"#, "Unknown parameter: 'messages[0].pinned'"),
            (r#"{"role":"model","content":"a"}"#, "Invalid value: 'model'"),
            (r#"user {"role":"assistant"} user"#, "expected a string"),
            (r#"user {"role":"assistant","content":"a","tool_calls":[]}"#, "empty array"),
            (
                r#"user call:a {"role":"tool","tool_call_id":"a","content":[{"type":"image_url"}]}"#,
                "Image URLs",
            ),
        ],
    );
}

#[test]
fn compatible_servers_have_rules_of_their_own() {
    let cases = [
        (Rule::Alternation, "system user user", "must alternate"),
        (Rule::Alternation, "system assistant user", "must alternate"),
        (Rule::Alternation, "user system", "must be at the beginning"),
        (Rule::Alternation, "system", "No user query"),
        (Rule::ReasoningContent, "user call:a result:a", "must be passed back"),
        (Rule::ThoughtSignatures, "user call:a result:a", "missing a thought_signature"),
        (Rule::ThoughtSignatures, "system call:a result:a user", "immediately after a user turn"),
        (Rule::MistralOrder, "user assistant system user", "Unexpected role 'system' after role 'assistant'"),
        (Rule::MistralOrder, "user call:a result:a user", "Unexpected role 'user' after role 'tool'"),
        (Rule::MistralOrder, "user assistant", "Expected last role"),
    ];
    for (rule, words, refusal) in cases {
        let rules = Rules::default().with(rule);
        expect(&Rules::default(), &case(Chat, words), "");
        expect(&rules, &case(Chat, words), refusal);
        expect(&rules, &case(Chat, "system user assistant user"), "");
    }
}

#[test]
fn responses_pairs_calls_with_outputs() {
    let later = r#"{"type":"function_call","call_id":"a","arguments":"{}","async":true}"#;
    cases(
        Responses,
        &[
            ("user call:a call:b result:b result:a", ""),
            ("user call:a user", "No tool output found for function call a."),
            ("user result:a call:a", "No tool call found for function call output with call_id a."),
            (
                r#"user {"type":"custom_tool_call","call_id":"a"}"#,
                "No tool output found for custom tool call a.",
            ),
            (r#"user {"type":"custom_tool_call","call_id":"a"} result:a"#, "No tool call found"),
            (&format!("user {later} user"), ""),
            (&format!("user {later} user assistant result:a"), ""),
        ],
    );
    expect(&Rules::default(), case(Responses, "result:a").field("previous_response_id", "r"), "");
}

#[test]
fn responses_keeps_reasoning_with_its_follower() {
    let reply = case(Responses, "thinking assistant");
    let [reasoning, follower] = reply.items() else { panic!("expected two items") };
    cases(
        Responses,
        &[
            (&format!("user {reasoning} {follower} user"), ""),
            (&format!("user {reasoning} user"), "without its required following item"),
            (&format!("user {follower} user"), "without its required 'reasoning' item: 'rs_t1'"),
            (&format!("user {reasoning} {follower} {follower}"), "Duplicate item"),
            (&format!("user {} {follower}", reasoning.replace("fake.", "fake.0")), "could not be verified"),
            (r#"user {"type":"reasoning","id":"rs_1"} assistant"#, "'input[1].summary'"),
            (r#"user {"type":"reasoning","summary":[]} assistant"#, "'input[1].id'"),
        ],
    );
}

#[test]
fn responses_checks_each_item() {
    cases(
        Responses,
        &[
            (r#"user {"type":"new_kind","any":1} {"id":"stored"} {"type":"compaction_trigger"}"#, ""),
            (r#"{"type":"compaction_trigger"} user"#, "must be the last item"),
            (r#"{"role":"user","content":"a","pinned":true}"#, "Unknown parameter: 'input[0].pinned'"),
            (r#"call:a {"type":"function_call_output","call_id":"a","output":"","cut":1}"#, "'input[1].cut'"),
            (
                r#"{"role":"user","content":[{"type":"output_text","text":"a"}]}"#,
                "Invalid value: 'output_text'",
            ),
            (&format!(r#"{{"role":"user","content":"{}"}}"#, "a".repeat(10_485_761)), "string too long"),
        ],
    );
    let rules = Rules::default();
    expect(&rules, case(Responses, r#"{"id":"stored"}"#).field("store", false), "not persisted");
    expect(
        &rules,
        case(Responses, "user").field("conversation", "c").field("previous_response_id", "r"),
        "exclusive",
    );
}

#[test]
fn messages_pairs_calls_with_results() {
    cases(
        Messages,
        &[
            ("user call:a call:b result:b result:a user", ""),
            (
                "user call:a user",
                "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: a",
            ),
            ("user call:a call:b result:a assistant result:b", "immediately after: b"),
            ("user assistant result:a", "unexpected `tool_use_id` found in `tool_result` blocks: a"),
            ("user call:a user result:a", "must come first"),
            ("user call:a result:a call:a result:a", "ids must be unique"),
        ],
    );
    expect(&Rules::default(), case(Messages, "result:a").field("thread", json!({"type": "continue"})), "");
}

#[test]
fn messages_pairs_server_tools() {
    let call = r#"{"role":"assistant","content":[{"type":"server_tool_use","id":"s","name":"web_fetch"}]}"#;
    let result = r#"{"role":"assistant","content":[{"type":"web_fetch_tool_result","tool_use_id":"s"}]}"#;
    cases(
        Messages,
        &[
            (&format!("user {call}"), ""),
            (&format!("user {call} {result} system"), ""),
            (&format!("user {call} call:a result:a {result} user"), ""),
            (&format!("user {call} user"), "without a corresponding `web_fetch_tool_result` block"),
            (&format!("user {result} user"), "found in `web_fetch_tool_result` blocks"),
        ],
    );
}

#[test]
fn messages_orders_its_roles() {
    cases(
        Messages,
        &[
            ("user system assistant user user system", ""),
            (r#"{"role":"assistant","content":[{"type":"compaction"}]} user"#, ""),
            ("assistant user", "first message must use"),
            ("user assistant", "prefill"),
            ("system user", "must follow a user message"),
            ("user assistant system", "must follow a user message"),
            ("user system user", "must precede an assistant message"),
        ],
    );
    expect(&Rules::default(), case(Messages, "user system").model("claude-sonnet-5"), "not supported");
    expect(&Rules::default().without(Rule::NoPrefill), &case(Messages, "user assistant"), "");
}

#[test]
fn messages_checks_each_message() {
    let bookkeeping = r#"{"role":"user","content":"a","pinned":true}"#;
    cases(
        Messages,
        &[
            (r#"{"role":"user","content":"\ud83d\ude00\\ud83d"}"#, ""),
            (r#"{"role":"user","content":"\ud83d\ude00\ud83d"}"#, "no low surrogate"),
            (r#"{"role":"user","content":[]}"#, "must have non-empty content"),
            (r#"{"role":"user","content":[{"type":"text","text":""}]}"#, "must be non-empty"),
            (r#"{"role":"user","content":"\n"}"#, "non-whitespace"),
            (r#"{"role":"user","content":[{"type":"tool_use"}]}"#, "only be in `assistant` messages"),
            (bookkeeping, "messages.0.pinned: Extra inputs"),
        ],
    );
    expect(&Rules::default().without(Rule::KnownFields), &case(Messages, bookkeeping), "");
    let blank = json!([{"type": "text", "text": " "}]);
    expect(&Rules::default(), case(Messages, "user").field("system", blank), "system: text content");
}

#[test]
fn messages_limits_cache_marks() {
    let marked = |ttl| json!({"role": "user", "content": [{"type": "text", "text": "a", "cache_control": {"ttl": ttl}}]});
    let (long, short) = (marked("1h"), marked("5m"));
    let four = format!("{long} {long} {short} {short}");
    let thinking = r#"{"role":"assistant","content":[{"type":"redacted_thinking","cache_control":{}}]}"#;
    cases(
        Messages,
        &[
            (&four, ""),
            (&format!("{four} {short}"), "Found 5"),
            (&format!("{short} {long}"), "must not come after"),
            (&format!("user {thinking} user"), "thinking.cache_control"),
        ],
    );
    expect(&Rules::default(), case(Messages, &four).field("cache_control", json!({})), "Found 5");
}

#[test]
fn enabled_thinking_opens_the_final_turn() {
    let cases = [
        ("user assistant user thinking call:a result:a call:b result:b", ""),
        ("user call:a result:a assistant user", ""),
        ("user call:a result:a thinking call:b result:b", "must start with a thinking block"),
    ];
    for (words, refusal) in cases {
        expect(
            &Rules::default(),
            case(Messages, words).field("thinking", json!({"type": "enabled"})),
            refusal,
        );
    }
}

#[test]
fn requests_have_limits_of_size() {
    let mut chat = Transcript::new(Messages);
    for _ in 0..100 {
        chat.image(png(8, 8));
    }
    expect(&Rules::default(), &chat, "");
    expect(&Rules::default(), chat.image(png(8, 8)), "too many images and documents: 101 > 100");
    let padded = [case(Chat, "user").body(), vec![b' '; 32 << 20]].concat();
    assert_eq!(check(Chat, &padded).unwrap_err(), "Request exceeds the maximum allowed number of bytes.");
}

#[test]
fn a_body_that_is_no_request_is_refused() {
    for &dialect in Dialect::ALL {
        for body in ["", "[]", "{}", r#"{"messages":[1],"input":[1]}"#, r#"{"messages":7,"input":7}"#] {
            assert!(check(dialect, body.as_bytes()).is_err(), "{body}");
        }
    }
}

#[test]
fn what_rests_on_an_earlier_item_is_refused_without_it() {
    let cases = [
        (Messages, Episode::Search, 1..3, "Could not find search result"),
        (Messages, Episode::Running, 1..3, "unexpected `tool_use_id`"),
        (Responses, Episode::Program, 1..2, "No program found"),
        (Responses, Episode::LoadedTool, 2..3, "followed by its output"),
    ];
    for (dialect, episode, removed, refusal) in cases {
        let mut chat = Transcript::new(dialect);
        chat.extend(&episode.items(dialect, 1, 20)).user("Go on.");
        expect(&Rules::default(), &chat, "");
        expect(&Rules::default(), &chat.with_items(|items| drop(items.drain(removed))), refusal);
    }
}

#[test]
fn some_blocks_and_items_take_no_neighbour() {
    let result = |content: &str| {
        format!(
            r#"user call:a {{"role":"user","content":[{{"type":"tool_result","tool_use_id":"a","content":[{content}]}}]}}"#
        )
    };
    let signed = r#"{"role":"assistant","content":[{"type":"compaction","content":"a","signature":"s"}]}"#;
    cases(
        Messages,
        &[
            (&result(r#"{"type":"tool_reference"}"#), ""),
            (&result(r#"{"type":"text","text":"a"},{"type":"tool_reference"}"#), "cannot be mixed"),
            (&format!("{signed} user"), ""),
            (&format!("user {signed} user"), "must be the first block"),
        ],
    );
    let update = r#"{"type":"configuration_update"}"#;
    cases(
        Responses,
        &[(&format!("{update} user {update}"), ""), (&format!("{update} {update} user"), "consecutive")],
    );
}
