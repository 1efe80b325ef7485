//! Transcripts, text makers, the generator and the tokenizer.

use pleat_testkit::{
    Dialect, Provider, Request, Rule, Transcript, check, chinese, code, corpus, count, count_text, generate,
    heavy_png, json, log, png, prose,
};

fn outline(chat: &Transcript) -> String {
    assert_eq!(check(chat.dialect(), &chat.body()), Ok(()));
    Request::parse(chat.dialect(), &chat.body()).unwrap().outline()
}

#[test]
fn thinking_text_and_calls_make_one_reply() {
    let cases = [
        (Dialect::Chat, 6, "system user call call result result user"),
        (Dialect::Messages, 4, "system user call call result result user"),
        (Dialect::Responses, 8, "system user reasoning assistant call call result result user"),
    ];
    for (dialect, items, expected) in cases {
        let mut chat = Transcript::new(dialect);
        chat.system("Be brief.").tool("read").user("Compare them.").thinking("Both.").assistant("Reading.");
        chat.parallel_calls([("read", json!({"path": "a"})), ("read", json!({"path": "b"}))]);
        chat.result("one").result("two").user("Well?");
        assert_eq!((chat.items().len(), outline(&chat).as_str()), (items, expected));
        assert_eq!(outline(chat.truncate(items - 1)), expected.strip_suffix(" user").unwrap());
    }
}

#[test]
fn the_cache_mark_moves_to_the_last_message() {
    let mut chat = Transcript::new(Dialect::Messages);
    chat.moving_cache_mark().user("one").assistant("two").user("three");
    let request = Request::parse(Dialect::Messages, &chat.body()).unwrap();
    let marked =
        r#"{"role":"user","content":[{"type":"text","text":"three","cache_control":{"type":"ephemeral"}}]}"#;
    assert_eq!(request.raw_items()[0], r#"{"role":"user","content":"one"}"#);
    assert_eq!(request.raw_items()[2], marked);
}

#[test]
fn an_image_costs_by_its_pixels_and_not_its_bytes() {
    for (dialect, tokens) in [(Dialect::Messages, 128), (Dialect::Chat, 117), (Dialect::Responses, 117)] {
        for image in [png(448, 224), heavy_png(448, 224)] {
            assert_eq!(count(dialect, &Transcript::new(dialect).image(image).body()), tokens + 3);
        }
    }
}

#[test]
fn generated_conversations_are_valid_and_stable_at_every_call() {
    for &dialect in Dialect::ALL {
        for seed in 0..4 {
            let provider = Provider::builder().window(1_000_000).enforce(Rule::BoundThinking).build();
            let scenario = generate(dialect, seed, 40);
            scenario.play(&provider, |chat, step| {
                let response = provider.call(dialect, &chat.body());
                let request = provider.last_request();
                assert!(request.shows(&step.task) && step.rules.iter().all(|rule| request.shows(rule)));
                response
            });
            assert_eq!((provider.agent_requests().len(), provider.breaks()), (40, 0));
            assert_eq!(outline(&scenario.transcript()), provider.last_request().outline());
        }
    }
}

#[test]
fn a_seed_fixes_the_conversation() {
    let body = |seed| generate(Dialect::Chat, seed, 10).transcript().body();
    assert!(body(1) == body(1) && body(1) != body(2));
}

#[pleat_testkit::needs(corpus)]
#[test]
fn every_recorded_request_is_valid() {
    for (name, dialect, body) in corpus() {
        assert_eq!(check(dialect, &body), Ok(()), "{name}");
    }
}

#[test]
fn text_makers_give_the_size_asked_for() {
    for make in [prose, code, log, chinese] {
        let tokens = count_text(&make(7, 2_000));
        assert!((1_999..2_050).contains(&tokens), "{tokens}");
    }
}

#[track_caller]
fn assert_counted_within_a_tenth_of_o200k(name: &str, text: &str) {
    let ratio = count_text(text) as f64 / tiktoken::get_encoding("o200k_base").unwrap().count(text) as f64;
    assert!((0.9..=1.1).contains(&ratio), "{name}: {ratio:.2}");
}

#[test]
fn the_tokenizer_is_within_a_tenth_of_o200k() {
    for (name, make) in
        [("prose", prose as fn(u64, u64) -> String), ("code", code), ("log", log), ("chinese", chinese)]
    {
        assert_counted_within_a_tenth_of_o200k(name, &make(1, 3_000));
    }
}

#[pleat_testkit::needs(corpus)]
#[test]
fn the_tokenizer_is_within_a_tenth_of_o200k_on_recorded_requests() {
    for (name, dialect, body) in corpus() {
        assert_counted_within_a_tenth_of_o200k(&name, &Request::parse(dialect, &body).unwrap().text());
    }
}
