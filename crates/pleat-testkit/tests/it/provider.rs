//! The model in process.

use pleat_testkit::Dialect::{self, Chat, Messages, Responses};
use pleat_testkit::{Kind, Provider, Reply, Rule, Summary, Transcript, count, extends, json, prose};

#[test]
fn a_streamed_reply_joins_to_the_whole_one() {
    let reply = Reply::text("Voilà 🚀")
        .with_thinking("Hm.")
        .and_call("ls", json!({"path": "é"}))
        .and_call("pwd", json!({}));
    for &dialect in Dialect::ALL {
        let provider = Provider::builder().reply(reply.clone()).build();
        let mut chat = Transcript::new(dialect);
        let whole = provider.call(dialect, &chat.user("Hi.").body());
        let streamed = provider.call_at(&chat.streamed().path(), &chat.body());
        let without_ids = |items| {
            let text = json!(items).to_string();
            let is_a_signature =
                |part: &str| part.len() == 16 && part.chars().all(|it| it.is_ascii_hexdigit());
            text.split('"')
                .filter(|part| !is_a_signature(part))
                .filter(|part| !part.contains("_1x") && !part.contains("_2x") && !part.starts_with("fake."))
                .collect::<String>()
        };
        assert_eq!(without_ids(streamed.items()), without_ids(whole.items()));
        assert_eq!(streamed.text(), "Voilà 🚀");
        assert_eq!(
            provider.call(dialect, &chat.push_reply(&streamed).result("a").result("b").body()).status,
            200
        );
    }
}

#[test]
fn a_model_with_rules_of_its_own_accepts_its_replies_back() {
    for rule in [Rule::ReasoningContent, Rule::ThoughtSignatures] {
        let provider = Provider::builder().enforce(rule).script([Reply::call("ls", json!({}))]).build();
        let mut chat = Transcript::new(Chat);
        let response = provider.call(Chat, &chat.user("Hi.").body());
        assert_eq!(provider.call(Chat, &chat.push_reply(&response).result("a").body()).text(), "Done.");
    }
}

#[test]
fn an_overflow_is_worded_in_the_dialect() {
    let cases = [
        (Messages, "prompt is too long: 14 tokens > 13 maximum"),
        (
            Chat,
            "This model's maximum context length is 13 tokens. However, your messages resulted in 14 tokens.",
        ),
        (Responses, "Your input exceeds the context window of this model."),
    ];
    for (dialect, message) in cases {
        let provider = Provider::builder().window(13).scale(2.0).build();
        let body = Transcript::new(dialect).user("one two three").body();
        assert_eq!(provider.call(dialect, &body).error().as_deref(), Some(message));
        provider.set_window(2 * count(dialect, &body));
        assert_eq!(provider.call(dialect, &body).status, 200);
        assert_eq!((provider.overflows(), provider.refusals().len()), (1, 0));
    }
}

#[test]
fn the_output_limit_can_count_against_the_window() {
    let provider = Provider::builder().window(1_240).count_output_limit().build();
    let response = provider.call(Messages, &Transcript::new(Messages).user("one two three").body());
    assert_eq!(
        response.error().unwrap(),
        "input length and `max_tokens` exceed context limit: 7 + 1234 > 1240"
    );
}

#[test]
fn the_cache_serves_the_repeated_prefix() {
    for &dialect in Dialect::ALL {
        let provider = Provider::default();
        let mut chat = Transcript::new(dialect);
        provider.call(dialect, &chat.moving_cache_mark().user(prose(1, 2_000)).body());
        let first = provider.last_request().tokens;
        let reply = provider.call(dialect, &chat.assistant("Yes.").user("More.").body()).json();
        let usage = &reply["usage"];
        let (read, expected) = match dialect {
            Messages => (&usage["cache_read_input_tokens"], first),
            Responses => (&usage["input_tokens_details"]["cached_tokens"], first / 128 * 128),
            Dialect::Gemini => (&reply["usageMetadata"]["cachedContentTokenCount"], first / 128 * 128),
            _ => (&usage["prompt_tokens_details"]["cached_tokens"], first / 128 * 128),
        };
        assert_eq!(*read, expected);
        provider.call(dialect, &chat.system("A new head.").body());
        assert_eq!((provider.last_request().usage.cache_read, provider.broken_at()), (0, vec![2]));
    }
}

#[test]
fn messages_caches_nothing_without_a_mark() {
    let provider = Provider::default();
    let body = Transcript::new(Messages).user(prose(1, 2_000)).body();
    provider.call(Messages, &body);
    assert_eq!(provider.call(Messages, &body).json()["usage"]["input_tokens"], count(Messages, &body));
}

#[test]
fn extending_ignores_only_marks_and_the_form_of_one_text_block() {
    let body = |item: &str| Transcript::new(Messages).push_raw(item).body();
    let earlier = body(r#"{"role":"user","content":[{"type":"text","text":"a","cache_control":{}}]}"#);
    let plain = body(r#"{"role":"user","content":"a"}"#);
    assert!(extends(Messages, &earlier, &plain));
    for changed in [
        r#"{"role":"user","content":"b"}"#,
        r#"{"role":"user", "content":"a"}"#,
        r#"{"content":"a","role":"user"}"#,
        "",
    ] {
        assert!(!extends(Messages, &plain, &body(changed)), "{changed}");
    }
}

#[test]
fn summary_requests_stand_apart_from_the_agents() {
    let provider =
        Provider::builder().script(["First.", "Second."]).summary(Summary::text("So far.")).build();
    let agent = Transcript::new(Chat).user("Hi.").body();
    let summary = Transcript::new(Chat).field("max_tokens", 900).user("Sum up.").body();
    let texts = [&agent, &summary, &agent, &agent].map(|body| provider.call(Chat, body).text());
    assert_eq!(texts, ["First.", "So far.", "Second.", "Done."]);
    assert_eq!(provider.call_as(Kind::Summary, Chat, &agent).text(), "So far.");
    assert_eq!((provider.summary_requests().len(), provider.breaks()), (2, 0));
}

#[test]
fn a_summarizer_fails_as_asked() {
    let call = |summary| {
        let provider = Provider::builder().summary(summary).build();
        provider.call_as(Kind::Summary, Messages, &Transcript::new(Messages).user("Sum up.").body())
    };
    assert_eq!(call(Summary::Empty).text(), "");
    assert_eq!(call(Summary::CutOff).json()["stop_reason"], "max_tokens");
    assert_eq!(call(Summary::ToolCall).json()["stop_reason"], "tool_use");
    assert!(call(Summary::Notice).text().starts_with("API Error"));
    assert_eq!([call(Summary::Status(429)).status, call(Summary::Never).status], [429, 504]);
}
