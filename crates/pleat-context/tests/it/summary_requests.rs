//! A request for a narrative is one that the caller could have sent.

use std::sync::Arc;

use pleat_context::Dialect;
use pleat_testkit::{Builder, Received, Rule, Summary, Transcript, json, prose};

use crate::support::{DIALECTS, Rig, opening, provider, work};

/// The requests for a narrative of `chat`, through the cache and from a transcript. The provider took both.
fn requests(provider: Builder, window: u64, chat: &Transcript) -> [Arc<Received>; 2] {
    [true, false].map(|is_cached| {
        let rig = Rig::of(provider.clone().build(), move |engine| engine.window(window));
        let (rig, mut chat) = (rig.narrated_by_the_agent(chat.dialect()), chat.clone());
        work(&mut chat, 8, 400);
        if is_cached {
            rig.send(&chat);
        }
        assert!(rig.force(&chat).shows(Summary::TEXT), "{:?}", rig.provider.refusals());
        rig.assert_all_accepted();
        rig.provider.summary_requests().pop().unwrap()
    })
}

#[test]
fn a_login_gets_its_system_prompt_and_its_stream() {
    // Gemini asks for a stream in its URL, so the proxy's tests cover it.
    for dialect in DIALECTS.into_iter().filter(|dialect| *dialect != Dialect::Gemini) {
        let mut chat = opening(dialect);
        chat.streamed().field("x_version", "2026-10-21");
        let [cached, transcript] = requests(provider(16_000).enforce(Rule::Login), 16_000, &chat);
        assert_eq!((cached.tool_names().len(), transcript.tool_names().len()), (1, 0));
        assert!(transcript.outline() == "system user" && transcript.fields["x_version"] == "2026-10-21");
    }
}

#[test]
fn no_output_limit_is_added_for_a_backend_that_takes_none() {
    let mut chat = opening(Dialect::Responses);
    let asked = requests(provider(16_000), 16_000, chat.field("max_output_tokens", json!(null)));
    assert_eq!(asked.map(|request| request.output_limit()), [None, None]);
}

#[test]
fn a_system_prompt_that_fills_a_small_window_makes_way_for_the_transcript() {
    let mut chat = opening(Dialect::Chat);
    let [_, transcript] = requests(provider(16_000), 16_000, chat.system(prose(1, 7_000)));
    assert_eq!(transcript.outline(), "user");
}

#[test]
fn claude_over_chat_keeps_its_tool_choice_and_so_its_cache() {
    let choice = |model: &str, given| {
        let mut chat = opening(Dialect::Chat);
        let [cached, _] = requests(provider(16_000), 16_000, chat.model(model).field("tool_choice", given));
        cached.fields["tool_choice"].clone()
    };
    assert_eq!(choice("anthropic/claude-opus-5.6", "auto"), "auto");
    assert_eq!(choice("anthropic/claude-opus-5.6", "required"), json!(null));
    assert_eq!(choice("gpt-5", "auto"), "none");
}

#[test]
fn mistral_gets_no_user_message_right_after_a_result() {
    let [cached, _] = requests(provider(16_000).enforce(Rule::MistralOrder), 16_000, &opening(Dialect::Chat));
    assert!(cached.outline().ends_with("result assistant user"));
}

#[test]
fn the_output_limit_is_within_the_models_and_leaves_room_for_its_thinking() {
    let budget = json!({"type": "enabled", "budget_tokens": 63_999});
    let cases = [
        ("claude-sonnet-4-5", 64_000, budget, 64_000),
        ("claude-opus-5-6", 128_000, json!({"type": "adaptive"}), 128_000),
        ("unlisted", 2_000, json!(null), 4_096),
    ];
    for (model, own_limit, thinking, highest) in cases {
        let mut chat = opening(Dialect::Messages);
        chat.model(model).field("max_tokens", own_limit).field("thinking", thinking.clone()).thinking("Hm.");
        for request in requests(provider(200_000).max_output(highest), 200_000, &chat) {
            assert_eq!(
                (request.output_limit(), &request.fields["thinking"]),
                (Some(highest), &thinking),
                "{model}"
            );
        }
    }
}

#[test]
fn a_model_that_thinks_without_a_budget_gets_more_than_the_agents_own_limit() {
    let mut chat = opening(Dialect::Messages);
    chat.model("claude-opus-5-6").field("max_tokens", 32_000).field("thinking", json!({"type": "adaptive"}));
    for request in requests(provider(200_000), 200_000, &chat) {
        assert!((34_000..64_000).contains(&request.output_limit().unwrap()));
    }
}
