//! When a fold is made, and what the settings change about it.

use pleat_context::{
    Dialect, Error, FoldReason, PrepareOptions, Rung, SkipReason, Strategy, SummaryFailure, Tokens,
};
use pleat_testkit::{json, log, prose};

use crate::support::{DIALECTS, Narrator, Rig, TASK, opening, provider, work};

#[test]
fn a_request_under_the_trigger_goes_out_as_it_came_and_tells_nobody() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(16_000), opening(dialect));
        let body = [b" \n", &work(&mut chat, 5, 500).body()[..], b"\n"].concat();
        let prepared = rig.engine.prepare(body.clone()).unwrap();
        assert!(prepared.body == body && !prepared.report.changed);
        assert_eq!((prepared.report.skip, rig.events()), (Some(SkipReason::UnderTrigger), Vec::new()));
    }
}

#[test]
fn the_first_request_above_the_trigger_is_folded_deeply() {
    for (toml, trigger) in [("", 12_800), ("trigger_share = 0.5", 8_000), ("trigger_cap = 6000", 6_000)] {
        let rig = Rig::configured(16_000, toml);
        let report = rig.work_until_folded(&mut opening(Dialect::Chat), 400).report;
        let fold = report.fold.unwrap();
        assert_eq!((report.trigger, fold.reason), (Tokens(trigger), FoldReason::Trigger));
        assert!(
            (trigger..trigger + 600).contains(&fold.tokens_before.0) && fold.tokens_after.0 < trigger * 2 / 5
        );
        assert_eq!(rig.events(), ["fold_started trigger", "fold_recorded trigger"]);
    }
}

#[test]
fn the_tail_is_a_setting() {
    let results_kept = |toml| {
        let sent = Rig::configured(16_000, toml).send(work(&mut opening(Dialect::Chat), 40, 400));
        sent.outline().matches("result").count()
    };
    assert_eq!([results_kept("tail = 600"), results_kept("tail = 3200")], [1, 6]);
}

#[test]
fn with_automatic_folding_off_only_an_order_folds() {
    for dialect in DIALECTS {
        let (rig, mut chat) =
            (Rig::configured(16_000, "auto = false\ntrigger_share = 0.3"), opening(dialect));
        assert!(rig.send(work(&mut chat, 15, 400)).body == chat.body());
        assert_eq!(rig.events(), ["fold_skipped disabled"]);
        let refusal = rig.engine.prepare(work(&mut chat, 30, 400).body());
        assert!(matches!(refusal, Err(Error::DoesNotFit(sizes)) if sizes.folding_is_off));
        assert_eq!(rig.force(&chat).report.fold.unwrap().reason, FoldReason::Ordered);
    }
}

#[test]
fn pruning_can_end_the_matter_and_spares_the_newest_and_the_exempt() {
    for dialect in DIALECTS {
        let narrator = Narrator::new();
        let rig = Rig::configured(64_000, "exempt_tools = [\"spec\"]").narrated_by(&narrator);
        let (mut chat, spec) = (opening(dialect), prose(1, 500));
        chat.exchange("spec", json!({}), &spec);
        let sent = rig.send(work(&mut chat, 26, 2_000));
        let fold = sent.report.fold.as_ref().unwrap();
        assert_eq!((fold.strategy, fold.items_after), (Strategy::PruneSufficient, fold.items_before));
        assert_eq!(sent.text().matches("left out; stored as").count(), fold.results_pruned);
        assert!(sent.shows(&spec) && narrator.prompts().is_empty());
        assert_eq!(sent.raw_items()[chat.items().len() - 16..], chat.items()[chat.items().len() - 16..]);
        assert!(rig.send(work(&mut chat, 1, 100)).extends(&sent));
    }
}

#[test]
fn an_exempt_tool_is_capped_only_for_the_request_to_fit() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::configured(16_000, "exempt_tools = [\"spec\"]"), opening(dialect));
        assert!(rig.send(chat.exchange("spec", json!({}), log(1, 7_000))).body == chat.body());
        assert!(rig.send(chat.exchange("spec", json!({}), log(2, 20_000))).report.rungs.contains(&Rung::Cap));
        rig.assert_all_accepted();
    }
}

#[test]
fn a_capped_result_is_announced_once() {
    let (rig, mut chat) = (Rig::configured(16_000, "result_cap = 500"), opening(Dialect::Responses));
    assert!(rig.send(work(&mut chat, 1, 2_000)).tokens < 700);
    rig.send(work(&mut chat, 1, 100));
    assert_eq!(rig.events(), ["artifact_created"]);
}

#[test]
fn the_output_of_a_command_that_the_person_ran_is_capped_and_their_own_paste_is_not() {
    let listing = log(1, 6_000);
    let reports =
        [format!("Ran `find .`\n```\n{listing}```"), format!("<bash-stdout>{listing}</bash-stdout>")];
    let is_whole =
        |text: &String| Rig::new(16_000).send(opening(Dialect::Messages).user(text)).shows(&listing);
    assert!(is_whole(&listing) && !reports.iter().any(is_whole));
}

#[test]
fn pinning_a_capped_item_shows_it_whole_from_then_on() {
    let (rig, mut chat, output) = (Rig::new(16_000), opening(Dialect::Messages), log(1, 5_000));
    assert!(!rig.send(chat.exchange("bash", json!({}), &output)).shows(&output));
    assert!(rig.send_with(&chat, &PrepareOptions::new().pin(2)).shows(&output));
    assert!(rig.send(work(&mut chat, 1, 50)).shows(&output));
}

#[test]
fn a_pinned_item_stays_whole_through_every_fold_even_if_pinned_after_one() {
    for (dialect, earlier_folds) in DIALECTS.into_iter().flat_map(|dialect| [(dialect, 0), (dialect, 1)]) {
        let (rig, mut chat, schema) = (Rig::new(8_000), opening(dialect), log(99, 400));
        let index = chat.exchange("bash", json!({"command": "make schema"}), &schema).items().len() - 1;
        (0..earlier_folds).for_each(|_| assert!(!rig.work_until_folded(&mut chat, 900).shows(&schema)));
        assert!(rig.send_with(&chat, &PrepareOptions::new().pin(index)).shows(&schema));
        (0..2).for_each(|_| assert!(rig.work_until_folded(&mut chat, 900).shows(&schema)));
    }
}

#[test]
fn the_first_and_the_last_items_can_be_protected() {
    for dialect in DIALECTS {
        let rig = Rig::configured(16_000, "protect_first = 3\nprotect_last = 10");
        let (mut chat, first) = (opening(dialect), log(99, 400));
        let sent = rig.send(work(chat.exchange("bash", json!({}), &first), 40, 400));
        assert!(sent.shows(&first) && sent.outline().matches("result").count() == 5, "{:?}", *sent);
    }
}

#[test]
fn protection_defers_a_fold_across_a_restart_but_never_stops_one_that_is_needed() {
    let mut rig = Rig::configured(16_000, "protect_last = 1000\ntrigger_share = 0.2");
    let mut chat = opening(Dialect::Chat);
    assert_eq!(rig.send(work(&mut chat, 10, 400)).report.skip, Some(SkipReason::NothingToFold));
    rig.restart();
    rig.wait(299);
    assert_eq!(rig.send(work(&mut chat, 1, 400)).report.skip, Some(SkipReason::Deferred));
    rig.wait(2);
    assert_eq!(rig.send(work(&mut chat, 1, 400)).report.skip, Some(SkipReason::NothingToFold));
    assert_eq!(rig.work_until_folded(&mut chat, 900).report.fold.unwrap().reason, FoldReason::DoesNotFit);
    rig.assert_all_accepted();
}

#[test]
fn two_ineffective_folds_open_a_breaker_that_outlives_a_restart_and_closes_by_itself() {
    // Nearly all of the request is pinned, so a fold can save little.
    let mut rig = Rig::configured(32_000, "protect_first = 1\ntrigger_cap = 3000\ntail = 100");
    let mut chat = pleat_testkit::Transcript::new(Dialect::Chat);
    chat.user(prose(1, 12_000));
    let mut is_open =
        |rig: &Rig| rig.send(work(&mut chat, 3, 100)).report.skip == Some(SkipReason::BreakerOpen);
    assert!((0..20).any(|_| is_open(&rig)), "{:?}", rig.events());
    rig.restart();
    assert!(is_open(&rig));
    rig.wait(901);
    assert!(!is_open(&rig));
}

#[test]
fn the_history_can_be_kept_after_a_failed_summary_for_as_long_as_it_fits() {
    for dialect in DIALECTS {
        let narrator = Narrator::answering(|_| Err(SummaryFailure::TimedOut));
        let toml = "on_summary_failure = \"keep\"\ntrigger_share = 0.5";
        let (mut rig, mut chat) = (Rig::configured(16_000, toml).narrated_by(&narrator), opening(dialect));
        assert!(rig.send(work(&mut chat, 20, 400)).body == chat.body());
        assert_eq!(rig.events(), ["fold_started trigger", "summary_finished", "fold_skipped summary_failed"]);

        rig.restart();
        let sent = rig.work_until_folded(&mut chat, 900);
        assert_eq!(sent.report.fold.as_ref().unwrap().reason, FoldReason::DoesNotFit);
        assert!(sent.shows(TASK) && narrator.prompts().len() == 1, "the summarizer is cooling down");
    }
}

#[test]
fn an_output_limit_that_counts_in_full_is_lowered_to_what_is_left() {
    for dialect in DIALECTS {
        let rig = Rig::of(provider(16_000).count_output_limit().build(), |engine| engine.window(16_000));
        let mut chat = opening(dialect);
        chat.output_limit(12_000);
        assert_eq!(rig.send(&chat).output_limit(), Some(12_000));
        let sent = rig.send(work(&mut chat, 15, 400));
        assert_eq!(sent.output_limit().map(Tokens), sent.report.lowered_output_limit);
        assert!((14_000..=16_000).contains(&(sent.tokens + sent.output_limit().unwrap())));
        assert_eq!(sent.raw_items(), chat.items());
        rig.assert_all_accepted();
    }
}

#[test]
fn a_dry_run_shows_the_fold_and_leaves_no_trace() {
    let (narrator, mut chat) = (Narrator::new(), opening(Dialect::Messages));
    let rig = Rig::new(8_000).narrated_by(&narrator);
    let prepared = rig.engine.prepare_with(work(&mut chat, 20, 400).body(), &PrepareOptions::new().dry_run());
    assert!(prepared.unwrap().report.fold.is_some());
    assert!(rig.events().is_empty() && narrator.prompts().is_empty());
    assert!(rig.engine.archive().list(9).unwrap().is_empty());
}

#[test]
fn a_short_answer_keeps_the_proposal_that_it_answers() {
    for dialect in DIALECTS {
        let proposal = pleat_testkit::prose(1, 600);
        let mut chat = opening(dialect);
        work(&mut chat, 30, 1_000).assistant(&proposal).user("Do the second.");
        assert!(Rig::new(32_000).force(&chat).shows(&proposal));
    }
}

#[test]
fn a_long_live_request_does_not_push_the_earlier_ones_out() {
    let (mut chat, paste) = (opening(Dialect::Chat), pleat_testkit::prose(1, 14_000));
    let asks: Vec<_> = (0..8).map(|turn| format!("Look at the colour of button {turn} as well.")).collect();
    for ask in &asks {
        work(&mut chat, 2, 1_000).assistant("Done.").user(ask);
    }
    work(chat.assistant("Done.").user(&paste), 10, 1_000);
    let sent = Rig::new(64_000).force(&chat);
    assert!(sent.shows(&paste) && asks.iter().all(|ask| sent.shows(ask)));
}
