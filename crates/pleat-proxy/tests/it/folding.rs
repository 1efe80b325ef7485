//! Conversations that outgrow their window.

use pleat_context::{Config, Engine};
use pleat_testkit::{Dialect, Rule, Summary, generate, json};

use crate::rig::{Answer, Ask, Rig, Setup, TASK, WINDOW, history, opening, provider};
use crate::watched_store::WatchedStore;

fn folds(answers: &[Answer]) -> usize {
    answers.iter().filter(|answer| answer.folded()).count()
}

fn summarizing(setup: Setup) -> Setup {
    setup.with(|settings| settings.agent_summarizes = true)
}

#[test]
fn an_agent_runs_past_its_window_with_no_break_but_the_folds() {
    for &dialect in Dialect::ALL {
        let rig = Rig::start();
        let answers = rig.work(opening(dialect).streamed(), 30);
        assert_eq!((rig.provider.refusals(), rig.provider.overflows()), (vec![], 0));
        assert!(folds(&answers) >= 2);
        assert_eq!(rig.provider.breaks(), folds(&answers));
        assert!(rig.provider.requests().iter().all(|request| request.shows(TASK)));
    }
}

#[test]
fn generated_conversations_stay_valid_with_narratives_on() {
    for (seed, &dialect) in (1..).zip(Dialect::ALL) {
        let rig = summarizing(Setup::before(provider().window(20_000))).start();
        generate(dialect, seed, 40).play(&rig.provider, |chat, _| rig.send(chat).response);
        assert_eq!((rig.provider.refusals(), rig.provider.overflows()), (vec![], 0));
    }
}

#[test]
fn the_route_that_compacts_gets_the_view_and_folds_only_to_fit() {
    let rig = summarizing(Setup::new()).start();
    let compact = |chat: &pleat_testkit::Transcript| rig.post("/v1/responses/compact", chat.body()).answer();
    let mut chat = history(Dialect::Responses, 16);
    assert!(compact(&chat).folded() && rig.provider.summary_requests().is_empty());
    assert_eq!(rig.provider.last_request().path, "/v1/responses/compact");

    let is_over_the_trigger =
        |answer: &Answer| answer.header("x-pleat-tokens-after").parse::<u64>().unwrap() > WINDOW * 4 / 5;
    let mut answers =
        (0..200).map(|turn| compact(chat.assistant("Done.").user(pleat_testkit::prose(turn, 200))));
    let skipped = answers.find(|answer| is_over_the_trigger(answer) || answer.folded()).unwrap();
    assert_eq!((skipped.action(), skipped.header("x-pleat-skip")), ("replay", "server_compaction"));
    assert_eq!((rig.provider.refusals(), rig.provider.overflows()), (vec![], 0));
}

#[test]
fn response_headers_state_what_was_done() {
    let rig = Rig::start();
    let mut chat = history(Dialect::Chat, 16);
    let first = rig.turn(&mut chat, "Go on.");
    let size = |name| first.header(name).parse::<u64>().unwrap();
    assert!(size("x-pleat-tokens-before") > WINDOW && size("x-pleat-tokens-after") < WINDOW);
    assert!(first.folded() && rig.last_body().contains(first.header("x-pleat-handle")));
    assert!(first.header("x-pleat-handle").starts_with("pleat:"));

    let second = rig.send(&chat);
    assert_eq!(second.action(), "replay");
    assert_eq!(second.header("x-pleat-conversation"), rig.proxy.engine().archive().resolve(None).unwrap());
}

#[test]
fn replicas_served_in_turn_send_what_one_would() {
    let first = Rig::start();
    let replicas = [first.replica().start(), first];
    let mut chat = opening(Dialect::Messages);
    let answers: Vec<_> = replicas.iter().cycle().take(24).flat_map(|rig| rig.work(&mut chat, 1)).collect();
    assert!(folds(&answers) >= 1);
    assert_eq!(replicas[0].provider.breaks(), folds(&answers));
}

#[test]
fn cache_marks_and_their_lifetimes_survive_a_fold() {
    let rig = Rig::start();
    let mark = json!({"type": "ephemeral", "ttl": "1h"});
    let mut chat = history(Dialect::Messages, 16);
    chat.field("system", json!([{"type": "text", "text": "Be brief.", "cache_control": mark}]));
    assert!(rig.work(chat.moving_cache_mark(), 1)[0].folded());

    let sent: serde_json::Value = serde_json::from_str(&rig.last_body()).unwrap();
    assert_eq!(sent["system"][0]["cache_control"], mark);
    let last = sent["messages"].as_array().unwrap().last().unwrap();
    assert_eq!(last["content"][0]["cache_control"], json!({"type": "ephemeral"}));
    let folded = rig.provider.last_request().tokens;
    rig.work(&mut chat, 1);
    assert_eq!(rig.provider.last_request().usage.cache_read, folded);
}

#[test]
fn a_request_for_the_providers_compaction_is_left_to_it_unless_it_overflows() {
    let rig = Setup::before(provider().window(30_000)).engine(Engine::builder().window(WINDOW)).start();
    let compacting = |exchanges| {
        let mut chat = history(Dialect::Messages, exchanges);
        chat.field("context_management", json!({"edits": [{"type": "compact_20260112"}]}));
        chat
    };
    let answer = rig.send(&compacting(11));
    assert_eq!((answer.action(), answer.header("x-pleat-skip")), ("none", "server_compaction"));
    let answer = rig.send(&compacting(40));
    assert!(answer.folded() && answer.status() == 200, "{answer:?}");
}

#[test]
fn everyday_context_management_is_no_request_for_compaction() {
    let mut chat = history(Dialect::Messages, 16);
    chat.field("context_management", json!({"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]}));
    let rig = Rig::start();
    assert!(rig.send(&chat).folded());
    assert_eq!(rig.provider.overflows(), 0);
}

#[test]
fn bound_thinking_stays_valid_across_folds_and_a_lost_store_is_repaired_once() {
    let rig = Setup::before(provider().enforce(Rule::BoundThinking)).start();
    let mut chat = opening(Dialect::Messages);
    chat.model("claude-opus-5-6").field("thinking", json!({"type": "adaptive"}));
    assert!(folds(&rig.work(&mut chat, 16)) >= 1);
    assert_eq!(rig.provider.refusals(), [""; 0]);

    rig.provider.set_window(100_000);
    let fresh = Setup::sharing(rig.provider.clone(), WatchedStore::new()).start();
    let answers = fresh.work(&mut chat, 2);
    assert_eq!((answers[0].header("x-pleat-retries"), answers[0].action()), ("1", "adjust"));
    fresh.replica().start().work(&mut chat, 2);
    let refusals = rig.provider.refusals();
    assert!(refusals.len() == 1 && refusals[0].contains("bound to a different conversation"), "{refusals:?}");
}

#[test]
fn the_agents_own_model_writes_the_narrative_through_the_cache_with_the_callers_key() {
    let rig = summarizing(Setup::new()).start();
    let mut chat = opening(Dialect::Chat);
    for step in 0..16 {
        chat.exchange("bash", json!({"command": "make"}), pleat_testkit::log(step, 900));
        rig.post("/team/v1/chat/completions?v=1", chat.body()).bearer_auth("k1").answer();
    }
    let asked = &rig.provider.summary_requests()[0];
    assert_eq!(
        (asked.path.as_str(), asked.header("authorization")),
        ("/team/v1/chat/completions?v=1", Some("Bearer k1"))
    );
    assert!(asked.usage.cache_read > asked.tokens / 2, "{:?}", asked.usage);
    assert!(rig.last_body().contains(Summary::TEXT));
}

#[test]
fn a_summarizer_that_never_answers_holds_up_nothing() {
    let config = Config::from_toml("summarizer.wait = \"50ms\"").unwrap();
    let setup = Setup::before(provider().summary(Summary::Never));
    let rig = summarizing(setup).engine(Engine::builder().config(config).window(WINDOW)).start();
    let answers = rig.work(&mut opening(Dialect::Messages), 16);
    assert!(folds(&answers) >= 1 && !rig.provider.summary_requests().is_empty());
    assert_eq!(rig.provider.overflows(), 0);
}

#[test]
fn a_failed_summary_leaves_the_fold_to_the_ledger_and_is_counted() {
    let rig = summarizing(Setup::before(provider().summary(Summary::Status(500)))).start();
    assert!(folds(&rig.work(&mut opening(Dialect::Responses), 16)) >= 1);
    assert!(rig.metrics().contains("pleat_summarizer_failures_total{reason=\"unavailable\"}"));
}

#[test]
fn a_narrative_is_not_used_for_a_span_that_has_changed() {
    let rig = summarizing(Setup::new()).start();
    let mut chat = opening(Dialect::Chat);
    while !rig.metrics().contains("pleat_summaries_total 1") {
        rig.work(&mut chat, 1);
    }
    rig.provider.set_summary(Summary::Status(500));
    chat.truncate(2).assistant("I will take another way.").user("Go on.");
    assert!(folds(&rig.work(&mut chat, 16)) >= 1);
    assert!(!rig.last_body().contains(Summary::TEXT));
}

#[test]
fn shadow_mode_forwards_everything_unchanged_and_records_its_folds_apart() {
    let setup = Setup::before(provider().window(100_000)).engine(Engine::builder().window(WINDOW));
    let rig = summarizing(setup).with(|settings| settings.shadow = true).start();
    let chat = history(Dialect::Chat, 16);
    let answer = rig.send(&chat);
    assert_eq!((rig.last_body().as_bytes(), rig.provider.calls()), (&chat.body()[..], 1));
    assert!(answer.folded() && answer.header("x-pleat-shadow") == "true");
    assert_eq!(rig.replica().start().send(&chat).action(), "none");

    rig.provider.set_window(WINDOW);
    let overflowed = rig.send(&chat);
    assert_eq!((overflowed.status(), overflowed.header("x-pleat-retries")), (400, ""));
}
