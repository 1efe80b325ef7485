//! What a fold must do for a request to stay valid: thinking, settings, cache marks and late results.

use pleat_context::{Config, Dialect, Rung};
use pleat_testkit::{Reply, Rule, Transcript, json, log};

use crate::support::{DIALECTS, Rig, Sent, TASK, WITH_SYSTEM_ITEMS, opening, provider, work};

/// One round of a tool loop, in which the model thinks first.
fn think_and_call(rig: &Rig, chat: &mut Transcript) -> Sent {
    let round = chat.items().len();
    let reply = Reply::call("bash", json!({"command": "make"})).with_thinking(format!("Thought {round}."));
    rig.provider.queue_reply(reply);
    let sent = rig.send(chat);
    chat.push_reply(&sent.response).result(log(round as u64, 500));
    sent
}

fn thinking_in(sent: &Sent) -> usize {
    sent.raw_items().concat().matches("\"signature\"").count()
}

#[test]
fn a_fold_removes_bound_thinking_for_good_and_later_thinking_stays() {
    let mut rig =
        Rig::of(provider(8_000).enforce(Rule::BoundThinking).build(), |engine| engine.window(8_000));
    let mut chat = opening(Dialect::Messages);
    chat.model("claude-unlisted-9").field("thinking", json!({"type": "adaptive"}));
    let folded = (0..30).map(|_| think_and_call(&rig, &mut chat)).find(|sent| sent.report.fold.is_some());
    assert_eq!(thinking_in(&folded.unwrap()), 0);
    rig.restart();
    assert_eq!([(); 2].map(|()| thinking_in(&think_and_call(&rig, &mut chat))), [1, 2]);
    assert_eq!((rig.provider.refusals(), rig.provider.breaks()), (Vec::new(), 1));
}

#[test]
fn a_prune_removes_bound_thinking_too() {
    let config = Config::from_toml("window = 64000\nbinds_thinking = true").unwrap();
    let provider = provider(64_000).enforce(Rule::BoundThinking).build();
    let (rig, mut chat) =
        (Rig::of(provider, move |engine| engine.config(config.clone())), opening(Dialect::Messages));
    work(chat.field("thinking", json!({"type": "adaptive"})), 20, 2_000);
    let pruned =
        (0..40).map(|_| think_and_call(&rig, &mut chat)).find(|sent| sent.report.fold.is_some()).unwrap();
    assert_eq!((pruned.report.rungs.as_slice(), thinking_in(&pruned)), (&[Rung::Prune][..], 0));
    assert_eq!((thinking_in(&think_and_call(&rig, &mut chat)), rig.provider.refusals()), (1, Vec::new()));
}

#[test]
fn an_older_model_keeps_the_thinking_that_opened_its_tool_loop() {
    let (rig, mut chat) = (Rig::new(8_000), opening(Dialect::Messages));
    chat.model("claude-sonnet-4-5").field("thinking", json!({"type": "enabled", "budget_tokens": 1_024}));
    chat.thinking("The plan.");
    for _ in 0..2 {
        assert_eq!(thinking_in(&rig.work_until_folded(&mut chat, 500)), 1);
    }
    rig.assert_all_accepted();
}

#[test]
fn thinking_that_the_provider_finds_stale_is_removed_once() {
    let rig = Rig::of(provider(99_000).enforce(Rule::BoundThinking).build(), |engine| engine);
    let mut chat = opening(Dialect::Messages);
    chat.field("thinking", json!({"type": "adaptive"}));
    (0..2).for_each(|_| _ = think_and_call(&rig, &mut chat));
    chat.system("You are another agent now.");
    assert_eq!([(); 3].map(|()| thinking_in(&think_and_call(&rig, &mut chat))), [0, 1, 2]);
    assert_eq!(rig.provider.refusals().len(), 1);
}

#[test]
fn the_last_item_that_sets_something_crosses_every_fold_once_and_a_reminder_does_not() {
    for dialect in WITH_SYSTEM_ITEMS {
        let setting = |value: &str| match dialect {
            Dialect::Messages => {
                json!({"role": "system", "content": value, "output_config": {"effort": "low"}})
            }
            _ => {
                json!({"role": "developer", "content": format!("<user_instructions>{value}</user_instructions>")})
            }
        };
        let (rig, mut chat) = (Rig::new(8_000), opening(dialect));
        work(&mut chat, 1, 50).push_raw(setting("Use tabs."));
        work(&mut chat, 1, 50).system_message("Time is short.");
        work(&mut chat, 1, 50).push_raw(setting("Use spaces."));
        for _ in 0..2 {
            let text = rig.work_until_folded(&mut chat, 900).text();
            let counts =
                ["Use tabs.", "Time is short.", "Use spaces."].map(|words| text.matches(words).count());
            assert_eq!(counts, [0, 0, 1], "{dialect}");
        }
    }
}

#[test]
fn a_moving_cache_mark_stays_on_the_newest_item_whatever_stands_in_for_it() {
    let (rig, mut chat) = (Rig::new(8_000), opening(Dialect::Messages));
    chat.moving_cache_mark();
    let mut folds = 0;
    for size in [300, 5_000, 900].repeat(5) {
        let sent = rig.send(work(&mut chat, 1, size));
        let marked: Vec<_> = sent.raw_items().iter().map(|item| item.contains("cache_control")).collect();
        assert_eq!(marked.iter().position(|is_marked| *is_marked), Some(marked.len() - 1));
        folds += usize::from(sent.report.fold.is_some());
    }
    assert!(folds > 0 && rig.provider.breaks() == folds);
}

#[test]
fn a_mark_on_a_folded_item_moves_to_the_checkpoint() {
    let (rig, mut chat) = (Rig::new(8_000), Transcript::new(Dialect::Messages));
    let mark = json!({"type": "ephemeral", "ttl": "1h"});
    chat.push_raw(
        json!({"role": "user", "content": [{"type": "text", "text": TASK, "cache_control": mark}]}),
    );
    let sent = rig.send(work(&mut chat, 20, 400));
    assert_eq!(sent.items[0].json["content"][0]["cache_control"], mark);
}

#[test]
fn a_result_that_comes_after_its_call_was_folded_is_capped_text_and_not_the_users_words() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(8_000), opening(dialect));
        let called = chat.call("bash", json!({"command": "sleep 999"})).items().len();
        let late = chat.result(format!("Woke up.\n{}", log(1, 5_000))).items()[called].clone();
        rig.send(work(chat.truncate(called), 20, 400));

        let sent = rig.send(chat.assistant("Waiting.").push_raw(late));
        assert!(sent.shows("arrived late") && sent.shows("Woke up.") && sent.report.fold.is_none());
        let folded = rig.force(&chat).text();
        assert!(folded.contains("arrived late") && folded.contains("The user's latest request"), "{folded}");
    }
}

#[test]
fn a_tool_loop_under_a_thinking_budget_starts_a_new_turn_when_its_thinking_must_go() {
    for is_known_to_bind in [true, false] {
        let provider = provider(16_000).enforce(Rule::BoundThinking).build();
        let config =
            Config::from_toml(&format!("window = 16000\nbinds_thinking = {is_known_to_bind}")).unwrap();
        let (rig, mut chat) =
            (Rig::of(provider, move |engine| engine.config(config.clone())), opening(Dialect::Messages));
        chat.field("thinking", json!({"type": "enabled", "budget_tokens": 1_024}));
        let sends: Vec<_> = (0..40).map(|_| think_and_call(&rig, &mut chat)).collect();
        assert!(sends.iter().all(|sent| sent.shows(crate::support::TASK)) && rig.provider.breaks() > 0);
        assert!(
            rig.provider.refusals().iter().all(|refusal| !is_known_to_bind && refusal.contains("bound to"))
        );
    }
}
