//! What a summarizer is given, and when a request waits for it.

use std::sync::mpsc;
use std::time::Duration;

use parking_lot::Mutex;
use pleat_context::{Dialect, EventKind, FoldReason, PrepareOptions, SkipReason, Strategy, SummaryFailure};
use pleat_testkit::Transcript;

use crate::support::{DIALECTS, Narrator, Rig, Sent, TASK, opening, story, work};

const LONG_ENOUGH: Duration = Duration::from_secs(60);

#[test]
fn a_second_fold_gives_the_previous_narrative_and_only_the_new_span() {
    for dialect in DIALECTS {
        let mut narrator = Narrator::new();
        narrator.window = Some(100_000);
        let (rig, mut chat) = (Rig::new(8_000).narrated_by(&narrator), opening(dialect));
        let second = [(); 2].map(|()| rig.work_until_folded(&mut chat, 900)).into_iter().last().unwrap();
        let [first_prompt, second_prompt] = &narrator.prompts()[..] else { panic!("not two prompts") };
        assert!(second_prompt.contains("Story 1.") && !second_prompt.contains(TASK));
        assert!(second.shows("Story 2.") && !second.shows("Story 1."));

        let outputs = (0..chat.items().len()).map(|number| format!("output {number}\n"));
        for output in outputs.filter(|output| chat.items().concat().contains(&output.replace('\n', "\\n"))) {
            let told = [first_prompt, second_prompt].iter().filter(|prompt| prompt.contains(&output)).count();
            assert!(told == 1 || (told == 0 && second.shows(&output)), "{output} was told {told} times");
        }
    }
}

#[test]
fn a_span_that_a_failure_left_uncovered_goes_to_the_next_summary_with_its_focus() {
    let narrator =
        Narrator::answering(|call| if call == 1 { Err(SummaryFailure::Empty) } else { Ok(story(call)) });
    let (rig, mut chat) = (Rig::new(16_000).narrated_by(&narrator), opening(Dialect::Chat));
    rig.force(work(&mut chat, 6, 300));
    rig.send_with(work(&mut chat, 6, 300), &PrepareOptions::new().force().focus("the lexer"));
    assert!(narrator.prompts()[1].contains(TASK) && narrator.prompts()[1].contains("the lexer"));
}

#[test]
fn the_agents_own_model_is_asked_through_its_cached_prefix() {
    for dialect in DIALECTS {
        let rig = Rig::new(16_000).narrated_by_the_agent(dialect);
        let sent = rig.work_until_folded(&mut opening(dialect), 500);
        assert_eq!(sent.report.fold.unwrap().strategy, Strategy::Narrative);
        let [.., previous, summary, _] = &rig.provider.requests()[..] else { panic!("too few requests") };
        assert!(summary.is_summary() && summary.extends(previous));
        rig.assert_all_accepted();
    }
}

/// A rig whose narratives are written in the background, and only as the test lets them be.
struct Background {
    rig: Rig,
    narrator: Narrator,
    release: mpsc::Sender<()>,
    finished: mpsc::Receiver<()>,
}

impl Background {
    fn new(toml: &str) -> Self {
        Self::sized(16_000, toml)
    }

    fn sized(window: u64, toml: &str) -> Self {
        let ((release, released), (finish, finished)) = (mpsc::channel(), mpsc::channel());
        let released = Mutex::new(released);
        let mut narrator = Narrator::answering(move |call| {
            released.lock().recv_timeout(LONG_ENOUGH).map(|()| story(call)).or(Err(SummaryFailure::TimedOut))
        });
        narrator.window = Some(100_000);
        let rig = Rig::configured(window, toml).narrated_by(&narrator).and(move |engine| {
            let finish = finish.clone();
            engine.summarize_in_background(true).on_event(move |event| {
                if matches!(event.kind, EventKind::SummaryFinished { .. }) {
                    finish.send(()).ok();
                }
            })
        });
        Self { rig, narrator, release, finished }
    }

    fn let_it_finish(&self) {
        self.release.send(()).unwrap();
        self.finished.recv_timeout(LONG_ENOUGH).unwrap();
    }
}

#[test]
fn a_narrative_is_begun_ahead_and_is_there_for_the_fold_after_a_restart() {
    let (mut background, mut chat) = (Background::new(""), opening(Dialect::Messages));
    let is_near = |_: &usize| background.rig.send(work(&mut chat, 1, 300)).report.tokens_after.0 > 12_000;
    (0..99).find(is_near).unwrap();
    background.let_it_finish();
    background.rig.restart();
    assert!(background.rig.work_until_folded(&mut chat, 300).shows("Story 1."));
    assert_eq!(
        background.rig.events(),
        ["summary_finished", "fold_started trigger", "fold_recorded trigger"]
    );
}

#[test]
fn a_request_that_fits_does_not_wait_and_two_engines_begin_one_narrative() {
    let (mut background, mut chat) = (Background::new("trigger_share = 0.4"), opening(Dialect::Chat));
    work(&mut chat, 16, 400);
    for _ in 0..3 {
        let sent = background.rig.send(work(&mut chat, 1, 100));
        assert!(sent.body == chat.body() && sent.report.skip == Some(SkipReason::NarrativePending));
        background.rig.restart();
    }
    background.let_it_finish();
    assert!(background.rig.send(work(&mut chat, 1, 100)).shows("Story 1."));
    assert_eq!(background.narrator.prompts().len(), 1);
}

#[test]
fn a_hung_summarizer_delays_only_the_fold_that_cannot_wait() {
    let background = Background::new("[summarizer]\nwait = \"1s\"");
    let sent = background.rig.work_until_folded(&mut opening(Dialect::Responses), 500);
    let fold = sent.report.fold.unwrap();
    assert_eq!((fold.reason, fold.summary_failure), (FoldReason::DoesNotFit, Some(SummaryFailure::TimedOut)));
    assert_eq!(background.narrator.prompts().len(), 1);
    background.rig.assert_all_accepted();
}

#[test]
fn a_narrative_of_an_abandoned_branch_is_not_used() {
    let (background, mut chat) = (Background::new("trigger_share = 0.4"), opening(Dialect::Chat));
    background.rig.send(work(&mut chat, 4, 400));
    background.rig.send(work(&mut chat.clone(), 14, 400));
    background.let_it_finish();
    background.rig.send(work(chat.user("Try another way."), 14, 400));
    background.let_it_finish();
    assert!(background.rig.send(work(&mut chat, 1, 100)).shows("Story 2."));
}

#[test]
fn a_summarizer_that_panics_is_one_more_failure() {
    let rig = Rig::new(8_000).narrated_by(&Narrator::answering(|_| panic!("a fault of the caller's")));
    let fold = rig.work_until_folded(&mut opening(Dialect::Chat), 900).report.fold.unwrap();
    assert!(matches!(fold.summary_failure, Some(SummaryFailure::Unavailable(_))));
}

#[test]
fn a_later_narrative_is_added_to_the_earlier_where_there_is_room() {
    let narrator = Narrator::new();
    let (rig, mut chat) = (Rig::new(100_000).narrated_by(&narrator), opening(Dialect::Chat));
    rig.force(work(&mut chat, 12, 900));
    let second = rig.force(work(&mut chat, 12, 900));
    assert!(second.shows("Story 1.") && second.shows("Story 2."));
    assert!(narrator.prompts()[1].contains("The earlier narrative stays"));
}

#[test]
fn a_fold_on_a_cold_cache_says_how_far_its_narrative_reaches_and_the_next_catches_up() {
    let prices = "prices = { input = 3.0, output = 15.0, cache_read = 0.3, cache_write = 3.75 }";
    let config = format!("summary_budget = 1.0\n{prices}");
    let (background, mut chat) = (Background::sized(400_000, &config), opening(Dialect::Chat));
    let mut fold_after_a_pause = || {
        background.rig.send(work(&mut chat, 25, 2_500));
        background.rig.wait(2 * 3_600);
        let sent = background.rig.send(work(&mut chat, 1, 100));
        background.let_it_finish();
        let fold = sent.report.fold.clone().unwrap();
        assert_eq!(fold.reason, FoldReason::ColdCache);
        (sent, fold.narrative)
    };
    let [(_, none), (second, reach), (third, next_reach)] = [(); 3].map(|()| fold_after_a_pause());
    let (reach, next_reach) = (reach.unwrap(), next_reach.unwrap());
    assert!(none.is_none() && second.shows("Story 1.") && third.shows("Story 2."));
    assert!(second.shows(&format!("misses the last {} of them", reach.folded - reach.covered)));
    assert_eq!(next_reach.covered, reach.folded);
}

#[test]
fn the_agents_model_catches_up_at_the_call_after_a_cold_fold_and_through_the_cache() {
    let prices = "prices = { input = 3.0, output = 15.0, cache_read = 0.3, cache_write = 3.75 }";
    let (finish, finished) = mpsc::channel();
    let rig = Rig::configured(400_000, &format!("summary_budget = 1.0\n{prices}")).and(move |engine| {
        let finish = finish.clone();
        engine.summarize_in_background(true).on_event(move |event| {
            if matches!(event.kind, EventKind::SummaryFinished { .. }) {
                finish.send(()).ok();
            }
        })
    });
    let (rig, mut chat) = (rig.narrated_by_the_agent(Dialect::Chat), opening(Dialect::Chat));
    let fold_after_a_pause = |chat: &mut _| {
        rig.send(work(chat, 20, 2_500));
        rig.wait(2 * 3_600);
        let sent = rig.send(work(chat, 1, 100));
        assert_eq!(sent.report.fold.as_ref().unwrap().reason, FoldReason::ColdCache);
        sent
    };
    let first = fold_after_a_pause(&mut chat);
    rig.send(chat.clone().assistant("Done.").user("A question on the side."));
    rig.send(work(&mut chat, 1, 100));
    finished.recv_timeout(LONG_ENOUGH).unwrap();
    let second = fold_after_a_pause(&mut chat);

    let [summary] = &rig.provider.summary_requests()[..] else { panic!("not one request for a narrative") };
    assert!(summary.extends(&first));
    assert_eq!(second.report.fold.unwrap().strategy, Strategy::Narrative);
}

/// The checkpoint of a fold whose narrative was begun ahead. `meanwhile` runs between the two.
fn folded_after_reading_ahead(meanwhile: impl FnOnce(&mut Background, &mut Transcript)) -> Sent {
    let (mut background, mut chat) = (Background::new(""), opening(Dialect::Chat));
    chat.assistant("Noted.").user("Never touch the blue_ledger file.");
    let is_near = |_: &usize| background.rig.send(work(&mut chat, 1, 300)).report.tokens_after.0 > 12_000;
    (0..99).find(is_near).unwrap();
    background.let_it_finish();
    // An edit outdates the narrative, and the next one must not wait for the test.
    background.release.send(()).unwrap();
    meanwhile(&mut background, &mut chat);
    background.rig.work_until_folded(&mut chat, 300)
}

#[test]
fn a_ledger_that_was_read_ahead_gives_the_checkpoint_that_a_restarted_engine_writes() {
    let ahead = folded_after_reading_ahead(|_, _| {});
    let restarted = folded_after_reading_ahead(|background, _| background.rig.restart());
    assert!(ahead.shows("blue_ledger"));
    assert_eq!(ahead.body, restarted.body);
}

#[test]
fn a_ledger_that_was_read_ahead_is_dropped_if_the_client_edits_what_it_read() {
    let folded = folded_after_reading_ahead(|_, chat| {
        *chat = chat.with_items(|items| items[3]["content"] = "Never touch the green_ledger file.".into());
    });
    assert!(folded.shows("green_ledger") && !folded.shows("blue_ledger"));
}
