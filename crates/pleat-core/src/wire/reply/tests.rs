use serde_json::{Value, json};

use super::*;
use crate::Dialect::{Chat, Messages, Responses};
use crate::Tokens;
use crate::wire::refusal::{Refusal, classify};

fn usage(prompt: u64, read: u64, written: u64, output: u64) -> Option<Usage> {
    let [prompt, cache_read, cache_write, output] = [prompt, read, written, output].map(Tokens);
    Some(Usage { prompt, cache_read, cache_write, output })
}

fn stream(events: &[Value]) -> String {
    events.iter().map(|event| format!(": keep-alive\n\ndata: {event}\n\n")).collect()
}

fn delta(delta: Value, finish_reason: Option<&str>) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}], "usage": null})
}

/// Reads `body` in several chunk sizes and line endings, with and without text, and checks that all agree.
#[track_caller]
fn read(dialect: Dialect, body: &str) -> (ReplyStart, Reply) {
    let run = |mut reader: ReplyReader, body: &str, size| {
        body.as_bytes().chunks(size).for_each(|chunk| reader.feed(chunk));
        (reader.opening(), reader.finish())
    };
    let reader = || ReplyReader::new(dialect, !body.starts_with('{'));
    let (opening, reply) = run(reader().keeping_text(), body, usize::MAX);
    for (line_end, size) in [("\n", 1), ("\r\n", 1), ("\r\n", 7), ("\r", 3)] {
        let body = format!("\u{feff}{}", body.replace('\n', line_end));
        assert_eq!(run(reader().keeping_text(), &body, size), (opening.clone(), reply.clone()));
        assert_eq!(
            run(reader(), &body, size),
            (opening.clone(), Reply { text: String::new(), ..reply.clone() })
        );
    }
    (opening, reply)
}

#[track_caller]
fn check(dialect: Dialect, body: &str, text: &str, ending: Ending, usage: Option<Usage>) {
    assert_eq!(
        read(dialect, body),
        (ReplyStart::Content, Reply { usage, text: text.into(), ending, error: None })
    );
}

#[test]
fn a_messages_stream_overwrites_its_counts_and_leaves_out_thinking() {
    let counts = json!({"input_tokens": 10, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 5});
    for last in [json!({"output_tokens": 7}), json!({"input_tokens": 0, "output_tokens": 7})] {
        let body = stream(&[
            json!({"type": "message_start", "message": {"content": [], "usage": counts}}),
            json!({"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "hm"}}),
            json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "好 \"error\": {"}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": last}),
            json!({"type": "message_stop"}),
        ]);
        check(Messages, &body, "好 \"error\": {", Ending::CutOff, usage(95, 80, 5, 7));
    }
}

#[test]
fn a_chat_stream_that_calls_a_tool_ends_in_a_call_whatever_its_reason() {
    let body = stream(&[
        delta(json!({"content": "On it"}), None),
        delta(json!({"tool_calls": [{"function": {"name": "ls"}}]}), None),
        delta(json!({}), Some("stop")),
        json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 2}}),
    ]);
    check(Chat, &(body + "data: [DONE]"), "On it", Ending::ToolCall, usage(9, 0, 0, 2));
}

#[test]
fn a_responses_reply_reads_the_same_streamed_or_whole() {
    let response = json!({
        "status": "incomplete", "error": null, "incomplete_details": {"reason": "content_filter"},
        "output": [{"type": "message", "content": [{"type": "output_text", "text": "Hi }"}]}],
        "usage": {"input_tokens": 50, "input_tokens_details": {"cached_tokens": 30, "cache_write_tokens": 4}},
    });
    let events = stream(&[
        json!({"type": "response.output_text.delta", "delta": "Hi }"}),
        json!({"type": "response.incomplete", "response": response}),
    ]);
    for body in [events, format!("{response:#}")] {
        check(Responses, &body, "Hi }", Ending::Refused, usage(50, 30, 4, 0));
    }
}

#[test]
fn whole_replies_give_their_endings_despite_lone_surrogates() {
    let body =
        r#"{"content":[{"type":"text","text":"\ud83d \ud83d\ude00 \\ud83d"}],"stop_reason":"end_turn"}"#;
    check(Messages, body, "\u{fffd} 😀 \\ud83d", Ending::Complete, None);
    let body = r#"{"content":[],"stop_reason":"model_context_window_exceeded"}"#;
    check(Messages, body, "", Ending::WindowExceeded, None);
    check(
        Chat,
        r#"{"choices":[{"message":{"refusal":"No"},"finish_reason":"stop"}]}"#,
        "",
        Ending::Refused,
        None,
    );
    check(Responses, r#"{"output":[{"type":"function_call","call_id":"a"}]}"#, "", Ending::ToolCall, None);
}

#[test]
fn an_error_after_mere_preamble_is_the_opening() {
    let failed = json!({"type": "response.failed", "response": {"error": {"code": "server_error"}}});
    for (dialect, preamble, error) in [
        (Chat, delta(json!({"role": "assistant", "content": ""}), None), json!({"error": {"code": 500}})),
        (Messages, json!({"type": "message_start"}), json!({"type": "error", "error": {"message": "Busy"}})),
        (Responses, json!({"type": "response.created", "response": {"error": null}}), failed),
    ] {
        assert_eq!(read(dialect, &stream(std::slice::from_ref(&preamble))).0, ReplyStart::Undecided);
        for body in [error.to_string(), stream(&[preamble, error.clone()])] {
            let (opening, reply) = read(dialect, &body);
            assert_eq!(
                (opening, reply.ending),
                (ReplyStart::Error(error.to_string().into()), Ending::Failed)
            );
        }
    }
}

#[test]
fn an_error_after_content_is_only_the_ending() {
    let content = stream(&[delta(json!({"reasoning_content": "hm"}), None)]);
    check(Chat, &content, "", Ending::Unfinished, None);
    for tail in ["data: {\"error\":\"full\"}\n\n", "error: {\"error\":\"full\"}\n\n"] {
        let (opening, reply) = read(Chat, &format!("{content}{tail}"));
        assert_eq!((opening, reply.error), (ReplyStart::Content, Some(br#"{"error":"full"}"#.to_vec())));
    }
}

#[test]
fn a_made_up_reply_reads_as_its_text() {
    for &dialect in Dialect::ALL {
        let body = String::from_utf8(text_reply(dialect, "Done.")).unwrap();
        check(dialect, &body, "Done.", Ending::Complete, None);
    }
}

#[test]
fn what_cannot_be_read_is_not_held_back() {
    check(Chat, "<html>Gateway</html>\n", "", Ending::Unfinished, None);
    let mut reader = ReplyReader::new(Chat, true);
    reader.feed(b"data: ");
    reader.feed(&vec![b'x'; MAX_BUFFERED + 1]);
    assert_eq!(reader.opening(), ReplyStart::Content);
    reader.feed(b"\n\ndata: {\"usage\":{\"prompt_tokens\":3}}\n\n");
    assert_eq!(reader.finish().usage, usage(3, 0, 0, 0));
}

#[test]
fn usage_counts_the_whole_prompt_once() {
    let iterations = json!([
        {"type": "message", "input_tokens": 100},
        {"type": "message", "input_tokens": 20, "cache_read_input_tokens": 100},
        {"type": "compaction", "input_tokens": 999},
    ]);
    for (dialect, json, expected) in [
        (
            Messages,
            json!({"input_tokens": 120, "output_tokens": 9, "iterations": iterations}),
            usage(120, 100, 0, 9),
        ),
        (
            Chat,
            json!({"prompt_tokens": 70, "prompt_tokens_details": {"cached_tokens": 64}}),
            usage(70, 64, 0, 0),
        ),
        (Chat, json!({"prompt_cache_hit_tokens": 64, "prompt_cache_miss_tokens": 6}), usage(70, 64, 0, 0)),
        (Chat, json!({"timings": {"cache_n": 64, "prompt_n": 6, "predicted_n": 2}}), usage(70, 64, 0, 2)),
        (
            Chat,
            json!({"usage": {"prompt_tokens": 10, "completion_tokens": 4, "total_tokens": 70}}),
            usage(10, 0, 0, 60),
        ),
        (Responses, json!({"usage": {"input_tokens": 0}}), None),
    ] {
        assert_eq!(usage_of(dialect, json.to_string().as_bytes()), expected, "{json}");
    }
}

#[test]
fn an_overflow_of_our_own_reads_like_the_providers() {
    let (used, limit) = (Tokens(9_000), Tokens(8_192));
    for &dialect in Dialect::ALL {
        let body =
            error_body(dialect, ErrorKind::Overflow { used, limit }, "The \"head\" takes 8,500 tokens.");
        assert_eq!(classify(Some(400), &body), Refusal::Overflow { limit: Some(limit), used: Some(used) });
    }
    let body = error_body(Messages, ErrorKind::NotFound, "No such fold");
    assert_eq!(body, br#"{"type":"error","error":{"type":"not_found_error","message":"No such fold"}}"#);
}

#[test]
fn a_stream_is_over_at_its_last_event_and_not_at_its_reason_for_stopping() {
    let mut reader = ReplyReader::new(Dialect::Chat, true);
    reader.feed(b"data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\n");
    reader.feed(b"data: {\"choices\":[],\"usage\":{\"prompt_tokens\":9}}\n\n");
    assert!(!reader.is_over());
    reader.feed(b"data: [DONE]\n\n");
    assert!(reader.is_over());
    assert_eq!(reader.usage().map(|usage| usage.prompt.0), Some(9));
}
