//! Histories that are hard to compact.

use pleat_context::{Dialect, Error, Rung, SkipReason, Strategy, SummaryFailure};
use pleat_testkit::{Rule, Summary, Transcript, chinese, count_text, heavy_png, json, log, prose};

use crate::support::{DIALECTS, Narrator, Rig, TASK, WITH_SYSTEM_ITEMS, opening, provider, work};

#[test]
fn one_request_with_a_tool_loop_larger_than_the_window_is_cut_inside_its_turn() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(8_000), opening(dialect));
        let sent = rig.send(work(&mut chat, 40, 400));
        assert!(sent.shows(TASK) && sent.outline().starts_with("system user call result"), "{:?}", *sent);
        assert_eq!(sent.raw_items().last().copied(), chat.items().last().map(String::as_str));
        rig.assert_all_accepted();
        rig.assert_exports(&sent, &chat);
    }
}

#[test]
fn a_newest_result_of_nearly_a_window_is_capped_and_can_be_read_back() {
    for dialect in DIALECTS {
        let (rig, mut chat, output) = (Rig::new(16_000), opening(dialect), log(7, 15_520));
        rig.send(work(&mut chat, 2, 300));
        let sent = rig.send(chat.exchange("bash", json!({"command": "make"}), &output));
        assert_eq!((sent.report.rungs.as_slice(), rig.provider.breaks()), (&[Rung::Cap][..], 0));
        assert!(sent.shows(output.lines().next().unwrap()) && sent.shows(output.lines().last().unwrap()));
        let handle = sent.report.handle.as_ref().unwrap();
        assert!(sent.shows(handle.as_str()));
        assert!(rig.engine.archive().text(handle).unwrap() == output);
        rig.assert_all_accepted();
    }
}

#[test]
fn ten_windows_of_history_reach_a_small_summarizer_in_pieces() {
    for dialect in DIALECTS {
        let mut narrator = Narrator::new();
        narrator.window = Some(4_000);
        let (rig, mut chat) = (Rig::new(8_000).narrated_by(&narrator), opening(dialect));
        let sent = rig.send(work(&mut chat, 160, 500));
        let prompts = narrator.prompts();
        assert!(prompts.len() > 5 && prompts.iter().all(|prompt| count_text(prompt) < 4_000));
        assert!(prompts[0].contains(TASK) && prompts[3].contains("Story 3."));
        assert!(sent.shows(&format!("Story {}.", prompts.len())));
    }
}

#[test]
fn a_cut_never_falls_among_parallel_calls() {
    for (dialect, size) in DIALECTS.into_iter().flat_map(|dialect| [20, 90, 250].map(|size| (dialect, size)))
    {
        let (rig, mut chat) = (Rig::new(8_000), opening(dialect));
        work(&mut chat, 20, 400).parallel_calls((0..5).map(|part| ("bash", json!({"command": part}))));
        (0..5).for_each(|seed| _ = chat.result(log(seed, size)));
        let sent = rig.send(work(&mut chat, 1, 50));
        assert!([1, 6].contains(&sent.outline().matches("result").count()), "{:?}", *sent);
    }
}

#[test]
fn a_call_that_never_got_its_result_blocks_no_cut() {
    for (dialect, after) in DIALECTS.into_iter().flat_map(|dialect| [(dialect, 0), (dialect, 20)]) {
        let (rig, mut chat) = (Rig::new(8_000), opening(dialect));
        let length = work(&mut chat, 20, 400).call("bash", json!({"command": "sleep 999"})).items().len();
        chat.truncate(length).user("Stop that, and go on.");
        let sent = rig.send(work(&mut chat, after, 400));
        assert!(sent.report.rungs.contains(&Rung::Fold) && sent.shows("Stop that, and go on."));
        rig.assert_exports(&sent, &chat);
    }
}

#[test]
fn images_within_the_token_budget_are_folded_for_their_bytes() {
    let image = heavy_png(870, 870);
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(200_000), opening(dialect));
        for number in 0..40 {
            chat.assistant("Show me.").image(&image).user(format!("That is screen {number}."));
        }
        assert!(chat.body().len() > 32 << 20);
        let sent = rig.send(&chat);
        assert!(sent.report.tokens_before < sent.report.trigger && sent.body.len() < 26_000_000);
        assert!(
            sent.raw_items().contains(&chat.items()[chat.items().len() - 2].as_str()),
            "the newest stays"
        );
        rig.assert_all_accepted();
    }
}

#[test]
fn a_tail_of_chinese_text_fits() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(6_000), opening(dialect));
        for seed in 0..20 {
            let request = chinese(seed, 500);
            let sent = rig.send(chat.assistant(chinese(seed + 100, 400)).user(&request));
            assert!(sent.shows(&request));
        }
        rig.assert_all_accepted();
    }
}

#[test]
fn emoji_are_never_split_by_a_gap() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(8_000), opening(dialect));
        chat.assistant("Paste it.").user("🚀é".repeat(4_000));
        let capped = rig.send(chat.exchange("bash", json!({"command": "cat"}), "👩‍💻".repeat(3_000)));
        let folded = rig.work_until_folded(&mut chat, 500);
        assert!(capped.shows("👩‍💻") && !capped.shows("\u{fffd}") && !folded.shows("\u{fffd}"));
        rig.assert_exports(&folded, &chat);
    }
}

const REFUSE_LONE_SURROGATES: [Dialect; 2] = [Dialect::Messages, Dialect::Gemini];

/// A user's message whose text has exactly the spelling `escaped`.
fn user_item(dialect: Dialect, escaped: &str) -> String {
    match dialect {
        Dialect::Gemini => format!(r#"{{"role":"user","parts":[{{"text":"{escaped}"}}]}}"#),
        _ => format!(r#"{{"role":"user","content":"{escaped}"}}"#),
    }
}

#[test]
fn a_lone_surrogate_is_repaired_the_same_way_each_time_and_only_where_it_is_refused() {
    for dialect in DIALECTS {
        let (mut rig, mut chat) = (Rig::new(8_000), opening(dialect));
        let first = rig.send(chat.assistant("Go on.").push_raw(user_item(dialect, r"cut \ud83d here")));
        assert_eq!(first.report.changed, REFUSE_LONE_SURROGATES.contains(&dialect));
        rig.restart();
        assert!(rig.send(work(&mut chat, 1, 100)).extends(&first));
        let folded = rig.work_until_folded(&mut chat, 500);
        assert!(folded.shows("cut \u{fffd} here"));
        rig.assert_exports(&folded, &chat);
    }
}

#[test]
fn a_message_that_is_joined_to_the_checkpoint_keeps_its_bytes() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(8_000), opening(dialect));
        chat.assistant(prose(1, 9_000));
        let folded = rig.send(chat.push_raw(user_item(dialect, r"caf\u00e9 \/ \ud83d")));
        assert_eq!(folded.report.items_after, 1 + usize::from(dialect == Dialect::Chat));
        let half = if REFUSE_LONE_SURROGATES.contains(&dialect) { r"\ufffd" } else { r"\ud83d" };
        let body = String::from_utf8_lossy(&folded.body);
        assert!(body.contains(&format!(r"caf\u00e9 \/ {half}")), "{body}");
    }
}

#[test]
fn rules_stay_verbatim_through_ten_folds_with_a_summarizer_that_says_nothing() {
    let rules = ["Never touch the files under vendor/.", "Always answer in British English."];
    for dialect in DIALECTS {
        let rig = Rig::new(8_000).narrated_by(&Narrator::answering(|_| Ok(String::new())));
        let mut chat = Transcript::new(dialect);
        chat.user(format!("{TASK} {}", rules[0]));
        for turn in 2..=20 {
            let rule = if turn == 20 { rules[1] } else { "" };
            chat.assistant("Done.").user(format!("{} {rule}", prose(turn, 60)));
        }
        for fold in 0..10 {
            (0..4).for_each(|turn| _ = chat.assistant("Done.").user(prose(100 + 4 * fold + turn, 80)));
            let sent = rig.work_until_folded(&mut chat, 1_000);
            assert!(rules.iter().all(|rule| sent.shows(rule)), "fold {fold}: {}", sent.text());
        }
    }
}

#[test]
fn a_file_written_before_the_first_fold_is_listed_after_the_fifth() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(8_000), opening(dialect));
        chat.exchange("Write", json!({"file_path": "src/comma.rs", "content": "fn a() {}"}), "Written.");
        let fifth = (0..5).map(|_| rig.work_until_folded(&mut chat, 1_000)).last().unwrap();
        assert!(fifth.shows("src/comma.rs"), "{}", fifth.text());
    }
}

#[test]
fn a_bad_summary_leaves_a_checkpoint_of_the_ledger_alone() {
    let cases = [
        (Summary::Empty, Some(SummaryFailure::Empty)),
        (Summary::CutOff, Some(SummaryFailure::CutOff)),
        (Summary::Notice, Some(SummaryFailure::Notice)),
        (Summary::ToolCall, Some(SummaryFailure::ToolCall)),
        (Summary::Status(429), None),
    ];
    for dialect in DIALECTS {
        for (summary, expected) in cases.clone() {
            let rig = Rig::new(8_000).narrated_by_the_agent(dialect);
            rig.provider.set_summary(summary);
            let sent = rig.work_until_folded(&mut opening(dialect), 900);
            let fold = sent.report.fold.clone().unwrap();
            let failure = Some(fold.summary_failure.unwrap());
            assert_eq!(
                failure.filter(|failure| !matches!(failure, SummaryFailure::Unavailable(_))),
                expected
            );
            assert_eq!(fold.strategy, Strategy::Ledger);
            assert!(sent.shows(TASK) && sent.shows("no narrative") && !sent.shows("Overloaded"));
            rig.assert_all_accepted();
        }
    }
}

#[test]
fn a_short_conversation_that_had_nothing_to_fold_is_folded_once_it_grows() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(8_000), opening(dialect));
        for _ in 0..3 {
            assert_eq!(rig.force(&chat).report.skip, Some(SkipReason::NothingToFold));
        }
        let fold = rig.work_until_folded(&mut chat, 300).report.fold.unwrap();
        assert_eq!(fold.reason, pleat_context::FoldReason::Trigger);
    }
}

#[test]
fn a_system_prompt_larger_than_the_window_is_an_error_with_sizes_and_costs_nothing() {
    for dialect in DIALECTS {
        let narrator = Narrator::new();
        let (rig, mut chat) = (Rig::new(8_000).narrated_by(&narrator), opening(dialect));
        work(&mut chat, 10, 300).system(prose(1, 9_000));
        let Err(Error::DoesNotFit(sizes)) = rig.engine.prepare(chat.body()) else { panic!("it was sent") };
        assert!(sizes.system.0 > 8_000 && sizes.tools.0 > 0 && sizes.history.0 < 500, "{sizes}");
        assert!(narrator.prompts().is_empty() && rig.engine.archive().list(9).unwrap().is_empty());
        let no_history = rig.engine.prepare(Transcript::new(dialect).system(prose(1, 9_000)).body());
        assert!(matches!(no_history, Err(Error::DoesNotFit(sizes)) if sizes.system.0 > 8_000));
    }
}

#[test]
fn a_rewind_that_folds_on_a_smaller_model_leaves_the_original_branch_alone() {
    for dialect in DIALECTS {
        let config = pleat_context::Config::from_toml("[models.small]\nwindow = 4000").unwrap();
        let rig = Rig::of(provider(128_000).build(), move |engine| engine.config(config.clone()));
        let mut chat = opening(dialect);
        rig.send(work(&mut chat, 10, 500));
        let mut rewound = chat.clone();
        rig.send(work(&mut chat, 5, 500));

        let folded = rig.send(rewound.model("small").user("Try another way."));
        assert!(folded.report.fold.is_some() && folded.tokens < 4_000);
        assert!(rig.send(work(&mut chat, 1, 500)).body == chat.body());
        assert!(rig.send(work(&mut rewound, 1, 50)).extends(&folded));
    }
}

#[test]
fn a_system_message_in_the_middle_stays_in_a_legal_place_wherever_the_cut_falls() {
    for (dialect, after) in
        WITH_SYSTEM_ITEMS.into_iter().flat_map(|dialect| [0, 1, 20].map(|after| (dialect, after)))
    {
        let (rig, mut chat) = (Rig::new(8_000), opening(dialect));
        work(&mut chat, 20, 400).assistant("Done.").user("Now the lexer.").system_message("Time is short.");
        let sent = rig.send(work(&mut chat, after, 100));
        assert!(sent.report.fold.is_some() && sent.shows("Now the lexer."));
        assert_eq!(sent.outline().matches("system").count(), if after < 20 { 2 } else { 1 });
    }
}

#[test]
fn a_strict_chat_template_gets_alternating_roles() {
    let rig = Rig::of(provider(6_000).enforce(Rule::Alternation).build(), |engine| engine.window(6_000));
    let mut chat = opening(Dialect::Chat);
    for turn in 0..20 {
        rig.send(chat.assistant(prose(turn, 500)).user(prose(turn, 40)));
        rig.send(work(&mut chat, 1, 300));
    }
    assert!(rig.provider.breaks() >= 3);
}
