//! A client that edits its history keeps its conversation, and is no worse off than without pleat.

use std::collections::BTreeSet;

use pleat_context::archive::{CacheBreak, SearchOptions};
use pleat_context::{Dialect, FoldReason, PrepareOptions, SummaryFailure};
use pleat_testkit::{Edit, Rule, Transcript, json, png, prose};

use crate::support::{DIALECTS, Narrator, Rig, Sent, TASK, opening, provider, work};

const WINDOW: u64 = 8_000;

fn id(sent: &Sent) -> &str {
    sent.report.conversation.as_deref().unwrap()
}

fn replaced(chat: &Transcript, old: &str, new: &str) -> Transcript {
    chat.with_items(|items| {
        items
            .iter_mut()
            .for_each(|item| *item = serde_json::from_str(&item.to_string().replace(old, new)).unwrap());
    })
}

/// Forty calls with thinking, images and new turns, each sent with `edits` and now and then after a restart.
fn play(dialect: Dialect, edits: &[Edit], options: &PrepareOptions) -> (Rig, Vec<Sent>, usize) {
    let narrator = Narrator::new();
    let (mut rig, mut chat) =
        (Rig::configured(WINDOW, "summary_budget = 1.0").narrated_by(&narrator), opening(dialect));
    let mut sends = vec![rig.send_with(&chat.edited(edits), options)];
    for call in 0..40 {
        work(chat.thinking(prose(call, 30)), 1, 500);
        if call % 6 == 2 {
            sends.push(rig.send_with(&chat.edited(edits), options));
            chat.assistant(format!("Part {call} is done.")).user("Now this one.").image(png(40, 30));
        } else if call % 7 == 0 {
            rig.restart();
        }
        sends.push(rig.send_with(&chat.edited(edits), options));
    }
    (rig, sends, narrator.prompts().len())
}

#[test]
fn each_edit_and_all_together_stay_one_conversation_and_buy_no_more_summaries() {
    for dialect in DIALECTS {
        let (.., unedited) = play(dialect, &[], &PrepareOptions::new());
        let mixtures = Edit::ALL.iter().map(std::slice::from_ref).chain([&Edit::ALL[..]]);
        for (edits, options) in
            mixtures.zip([PrepareOptions::new(), PrepareOptions::new().session("s")].iter().cycle())
        {
            let (rig, sends, summaries) = play(dialect, edits, options);
            assert_eq!(sends.iter().map(id).collect::<BTreeSet<_>>().len(), 1, "{dialect} {edits:?}");
            assert!(
                summaries <= unedited + 2,
                "{dialect} {edits:?}: {summaries} summaries, and {unedited} unedited"
            );
            assert!(sends.iter().all(|sent| sent.shows(TASK)), "{dialect} {edits:?}");
            assert_eq!(rig.engine.archive().verify().unwrap(), []);
            rig.assert_all_accepted();
        }
    }
}

#[test]
fn the_cause_of_a_cache_break_is_the_clients_edit() {
    use CacheBreak::*;
    let causes = [ClockRewritten, ResultsCleared, ImagesDropped, ThinkingStripped, WindowSlid, ReminderMoved];
    for (edit, cause) in Edit::ALL.into_iter().zip(causes) {
        let (rig, mut chat) = (Rig::new(100_000), opening(Dialect::Messages));
        let mut sent = rig.send(&chat.edited(&[edit]));
        for call in 0..16 {
            sent = rig.send(
                &chat
                    .thinking(format!("Hm, {call}."))
                    .assistant(prose(call, 40))
                    .user("See.")
                    .image(png(9, 9))
                    .edited(&[edit]),
            );
            assert!(!sent.report.changed);
            rig.send(&work(chat.thinking("So."), 1, 50).edited(&[edit]));
        }
        let calls = rig.engine.archive().calls(id(&sent)).unwrap();
        assert_eq!(
            calls
                .into_iter()
                .flat_map(|call| call.cache_breaks)
                .filter(|cause| *cause != NoCacheMarks)
                .collect::<BTreeSet<_>>(),
            [cause].into()
        );
    }
}

#[test]
fn an_edit_behind_the_fold_changes_nothing_that_is_sent_and_the_first_form_stays_readable() {
    for dialect in DIALECTS {
        let (mut rig, mut chat) = (Rig::new(WINDOW).narrated_by(&Narrator::new()), opening(dialect));
        rig.send(&chat);
        let folded = rig.work_until_folded(&mut chat, 500);
        rig.restart();
        let sent = rig.send(&work(&mut chat, 1, 20).edited(&[Edit::Clock, Edit::Cleared]));
        // The clock is new here, so it is an added line, and the ledger quotes it from now on.
        assert!(sent.shows("Story") && sent.shows("Current time") && id(&sent) == id(&folded));
        let next = rig.send(&work(&mut chat, 1, 20).edited(&[Edit::Clock, Edit::Cleared]));
        assert!(next.extends(&sent) && next.report.fold.is_none(), "{dialect}");

        let archive = rig.engine.archive();
        assert!(!archive.search("output 3", &SearchOptions::new()).unwrap().is_empty());
        assert!(!archive.export(id(&next)).unwrap().contains("[cleared]"));
    }
}

#[test]
fn stripped_thinking_keeps_the_pins_and_the_narrative() {
    let (rig, mut chat) = (Rig::new(WINDOW).narrated_by(&Narrator::new()), opening(Dialect::Messages));
    chat.thinking("First.").exchange(
        "bash",
        json!({"command": "cat spec"}),
        format!("{} THE SPEC", prose(1, 300)),
    );
    rig.send_with(&chat, &PrepareOptions::new().pin(2));
    let folded = rig.work_until_folded(&mut chat, 500);
    chat.thinking("Last.").assistant("Done.").user("Go on.").model("another-model");
    let sent = rig.send(&chat.edited(&[Edit::Unthinking]));
    assert!(id(&sent) == id(&folded) && sent.report.fold.is_none());
    assert!(sent.shows("THE SPEC") && sent.shows("Story"));
}

#[test]
fn a_redaction_behind_the_fold_leaves_the_checkpoint_and_takes_the_narrative_and_buys_no_summary() {
    for dialect in DIALECTS {
        let narrator = Narrator::new();
        let (mut rig, mut chat) = (Rig::new(WINDOW).narrated_by(&narrator), opening(dialect));
        rig.send(&chat);
        rig.send(chat.assistant("Which key?").user("Always use the key hunter2 here."));
        let folded = rig.work_until_folded(&mut chat, 500);
        assert!(folded.shows("hunter2"));
        let paid = narrator.prompts().len();

        let added = rig.send(&replaced(work(&mut chat, 1, 20), "hunter2 here.", "hunter2 here. And hurry."));
        assert!(added.shows("And hurry.") && added.shows("Story"), "{dialect}");
        rig.restart();
        let sent = rig.send(&replaced(work(&mut chat, 1, 20), "hunter2", "XXX"));
        assert_eq!(sent.report.fold.as_ref().unwrap().reason, FoldReason::ClientEdit);
        assert!(sent.shows("the key XXX") && !sent.shows("hunter2") && !sent.shows("Story"), "{dialect}");
        assert_eq!((id(&sent), narrator.prompts().len()), (id(&folded), paid));

        let mut chat = replaced(&chat, "hunter2", "XXX");
        assert!(!rig.work_until_folded(&mut chat, 500).shows("hunter2"));
        assert!(
            !narrator.prompts().split_off(paid).join("").contains("hunter2")
                && narrator.prompts().len() > paid
        );
    }
}

#[test]
fn an_edit_of_a_capped_result_goes_out_as_the_client_made_it() {
    let (rig, mut chat) = (Rig::new(WINDOW), opening(Dialect::Chat));
    rig.send(&chat);
    assert!(
        rig.send(chat.exchange("bash", json!({}), format!("key hunter2\n{}", prose(1, 4_000))))
            .shows("hunter2")
    );
    rig.send(work(&mut chat, 1, 20).assistant(prose(2, 40)).user("Go on."));
    let sent = rig.send(&replaced(work(&mut chat, 1, 20), "hunter2", "XXX"));
    assert!(
        sent.shows("key XXX") && !sent.shows("hunter2") && sent.tokens < 3_000 && sent.report.fold.is_none()
    );
}

#[test]
fn a_window_that_slides_past_the_cut_keeps_the_checkpoint_and_a_strict_order_of_roles() {
    let rig = Rig::of(provider(WINDOW).enforce(Rule::Alternation).build(), |engine| engine.window(WINDOW));
    let mut chat = opening(Dialect::Chat);
    rig.send(&chat);
    for turn in 0..30 {
        chat.assistant(prose(turn, if turn < 8 { 1_200 } else { 40 }))
            .user(format!("Go on with part {turn}."));
        let sent =
            rig.send(&chat.with_items(|items| drop(items.drain(1..items.len().saturating_sub(15).max(1)))));
        assert!(sent.shows(TASK), "turn {turn}");
    }
    rig.assert_all_accepted();
}

#[test]
fn a_rewind_by_an_editing_client_is_a_branch_whose_fold_does_not_reach_the_main_line() {
    let (rig, mut chat, edits) =
        (Rig::new(WINDOW), opening(Dialect::Messages), [Edit::Clock, Edit::Reminder]);
    rig.send(&chat.edited(&edits));
    let mut rewound = chat.clone();
    for call in 0..6 {
        rig.send(&work(&mut chat, 1, 500).edited(&edits));
        if call == 3 {
            rewound = chat.clone();
        }
    }
    let branch = rig.force(&rewound.assistant("Another way.").user("Try that.").edited(&edits));
    let main = rig.send(&work(&mut chat, 1, 20).edited(&edits));
    assert!(branch.report.fold.is_some() && !main.report.changed && id(&main) == id(&branch));
}

#[test]
fn the_clients_own_summary_starts_a_child_that_keeps_the_pins_and_knows_how_to_recall() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::configured(WINDOW, "recall_command = 'pleat'"), opening(dialect));
        let session = PrepareOptions::new().session("s");
        chat.assistant("Any limits?").user("The port is 8443.");
        let pinned = session.clone().pin(chat.items().len() - 1);
        let mut parent = rig.send_with(work(&mut chat, 3, 100), &pinned);

        let mut title = Transcript::new(dialect);
        assert!(
            !rig.send_with(title.user("Write a title for the conversation so far."), &session).report.changed
        );
        assert!(!rig.send_with(&opening(dialect), &session).report.changed);
        for round in 0..2 {
            let summary =
                format!("This session is being continued from a previous conversation. Round {round}.");
            let mut child = replaced(&opening(dialect), TASK, &summary);
            let first = rig.send_with(&child, &session);
            let archive = rig.engine.archive();
            assert_eq!(archive.show(id(&first)).unwrap().conversation.parent.as_deref(), Some(id(&parent)));
            let text = first.text();
            let span =
                text.split("are stored as ").nth(1).unwrap().split('.').next().unwrap().parse().unwrap();
            assert!(text.contains("The port is 8443.") && text.contains("pleat search"), "{text}");
            assert!(archive.text(&span).unwrap().contains("output"));
            assert!(!archive.search(TASK, &SearchOptions::new().around(&span)).unwrap().is_empty());

            assert!(rig.send_with(work(&mut child, 1, 20), &session).extends(&first));
            parent = rig.send_with(work(&mut child, 8, 500), &session.clone().force());
            assert!(parent.shows("The port is 8443.") && parent.shows(span.as_str()));
        }
    }
}

#[test]
fn narratives_keep_to_their_budget_though_every_request_looks_new() {
    let narrator = Narrator::new();
    let mut rig = Rig::configured(WINDOW, "on_summary_failure = 'keep'").narrated_by(&narrator);
    let mut chat = opening(Dialect::Chat);
    work(&mut chat, 40, 500);
    let mut denied = 0;
    for call in 0..60 {
        rig.restart();
        // Every id and every result changes, as no client is known to do.
        let disguised = replaced(
            &replaced(&chat, ":\"call_", &format!(":\"call_{call}x")),
            "output",
            &format!("output{call}"),
        );
        let sent = rig.send(&disguised);
        denied += usize::from(sent.report.fold.unwrap().summary_failure == Some(SummaryFailure::OverBudget));
    }
    assert!((48..60).contains(&denied), "{denied} of 60 were denied");
    assert!(!narrator.prompts().is_empty());

    // A conversation that is followed pays its own way meanwhile.
    let mut chat = opening(Dialect::Responses);
    rig.send(&chat);
    assert!(rig.work_until_folded(&mut chat, 400).shows("Story"));
}
