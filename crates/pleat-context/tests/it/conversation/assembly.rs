//! What is injected is stored, and sent again exactly.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use pleat_context::assembly::{self, Assembler, Block, BlockKind, MemoryNotes, ProviderError, Skills, Turn};
use pleat_context::{Dialect, Engine, NewItem, PrepareOptions, SummaryRequest, store};
use pleat_testkit::{Provider, Rule, Transcript, json, log};

use super::{Agent, PNG_DATA, WINDOW, captioned_picture, in_each_dialect};

/// Says something else each time that it is asked.
struct Restless(Arc<AtomicUsize>);

impl assembly::Provider for Restless {
    fn name(&self) -> &str {
        "restless"
    }

    fn provide(&self, _: &Turn) -> Result<Vec<Block>, ProviderError> {
        let reading = self.0.fetch_add(1, Ordering::Relaxed);
        let standing = Block::new(BlockKind::Instruction, format!("Standing order {reading}."));
        Ok(vec![standing, Block::new(BlockKind::Memory, format!("The meter reads {reading}."))])
    }
}

fn workspace(folder: &Path, version: &str) {
    fs::create_dir_all(folder.join("skills/deploy")).unwrap();
    fs::create_dir_all(folder.join("notes")).unwrap();
    let skill =
        format!("---\nname: deploy\ndescription: Ships a build.\n---\nDeploy by the {version} road.\n");
    fs::write(folder.join("skills/deploy/SKILL.md"), skill).unwrap();
    fs::write(folder.join("notes/staging.md"), format!("The staging database has the {version} schema."))
        .unwrap();
}

/// A new Engine on the folder's store, as a new process would make it.
fn started(folder: &Path, meter: &Arc<AtomicUsize>) -> Engine {
    let assembler = Assembler::new()
        .provider(Restless(Arc::clone(meter)))
        .provider(MemoryNotes::new(folder.join("notes")))
        .skills(Skills::new().root(folder.join("skills")));
    let store = store::open(folder.join("pleat.db").to_str().unwrap()).unwrap();
    Engine::builder().window(WINDOW).store(store).assembler(assembler).build().unwrap()
}

#[test]
fn each_request_extends_the_last_within_turns_across_turns_across_restarts_and_after_folds() {
    in_each_dialect(|dialect| {
        let (folder, meter) = (tempfile::tempdir().unwrap(), Arc::default());
        workspace(folder.path(), "first");
        let agent = Agent::on(&started(folder.path(), &meter), dialect);
        assert_eq!(agent.say("Use $deploy on the staging database.", 2) + agent.say("And again.", 1), 0);
        assert!(agent.seen().shows("first road") && agent.seen().shows("first schema"));
        assert_eq!(agent.seen().text().matches("The meter reads").count(), 2);

        workspace(folder.path(), "second");
        let agent = Agent::resume(&started(folder.path(), &meter), dialect, agent.provider);
        assert_eq!(agent.say("Once more, with $deploy.", 1), 0);
        assert_eq!(agent.provider.breaks(), 0);
        assert!(agent.seen().shows("first schema") && !agent.seen().shows("second road"));

        let folds: usize = (0..4).map(|turn| agent.say(&format!("Go on, part {turn}."), 8)).sum();
        let agent = Agent::resume(&started(folder.path(), &meter), dialect, agent.provider);
        let folds = folds + agent.say("Finish.", 1);
        assert!(folds >= 2, "{folds} folds");
        assert_eq!(agent.provider.breaks(), folds);
        assert_eq!(
            agent.seen().text().matches("Deploy by the first road.").count(),
            1,
            "the skill stays pinned"
        );
        assert!(!agent.displayed().contains("meter") && !agent.displayed().contains("road"));
    });
}

#[test]
fn a_client_that_keeps_its_own_history_gets_the_same_store_and_replay() {
    in_each_dialect(|dialect| {
        let (folder, meter) = (tempfile::tempdir().unwrap(), Arc::default());
        let provider = Provider::builder().window(WINDOW).enforce(Rule::BoundThinking).build();
        let (mut chat, mut folds) = (Transcript::new(dialect), 0);
        chat.system("Be careful.").tool("bash").moving_cache_mark();
        for turn in 0..12 {
            workspace(folder.path(), if turn == 0 { "first" } else { "second" });
            let engine = started(folder.path(), &meter);
            chat.user(format!("Use $deploy, part {turn}."));
            for step in 0..3 {
                let prepared =
                    engine.prepare_with(chat.body(), &PrepareOptions::new().dialect(dialect)).unwrap();
                assert_eq!(provider.call(dialect, &prepared.body).error(), None);
                folds += usize::from(prepared.report.fold.is_some());
                chat.exchange("bash", json!({"command": "make"}), log(turn * 3 + step, 500));
            }
            chat.assistant("Done.");
        }
        assert!(folds >= 2, "{folds} folds");
        assert_eq!(provider.breaks(), folds);
        assert!(provider.last_request().shows("first road") && !provider.last_request().shows("second road"));
    });
}

#[test]
fn a_persons_own_fence_survives_in_the_display_form() {
    let folder = tempfile::tempdir().unwrap();
    let agent = Agent::on(&started(folder.path(), &Arc::default()), Dialect::Chat);
    let typed = "What does <memory-context>this</memory-context> mean?";
    let item = agent.chat.append(NewItem::user(typed)).unwrap();
    assert_eq!(item.display, json!({"role": "user", "content": typed}).to_string());
    assert!(item.sent.unwrap().contains("The meter reads"));
}

#[test]
fn a_multimodal_item_has_both_forms() {
    in_each_dialect(|dialect| {
        let folder = tempfile::tempdir().unwrap();
        let agent = Agent::on(&started(folder.path(), &Arc::default()), dialect);
        let picture = captioned_picture(dialect);
        agent.turn(NewItem::json(&picture).note("[sent from a phone]"), 1);
        assert_eq!(agent.chat.items().unwrap()[0].display, picture);
        assert!(
            ["What is this?", "[sent from a phone]", "The meter reads"]
                .iter()
                .all(|text| agent.seen().shows(text))
        );
        assert!(String::from_utf8_lossy(&agent.seen().body).contains(PNG_DATA));
    });
}

#[test]
fn a_turn_sent_by_other_means_stores_no_sent_form() {
    let folder = tempfile::tempdir().unwrap();
    let agent = Agent::on(&started(folder.path(), &Arc::default()), Dialect::Chat);
    assert_eq!(agent.chat.append(NewItem::user("Hello.").sent_elsewhere()).unwrap().sent, None);
}

#[test]
fn the_sent_form_goes_untrimmed_into_summary_requests_and_the_closing_call() {
    in_each_dialect(|dialect| {
        let prompts = Arc::new(Mutex::new(String::new()));
        let seen = Arc::clone(&prompts);
        let summarizer = move |request: &SummaryRequest| {
            seen.lock().unwrap().push_str(&request.prompt);
            Ok("The build was repaired, step by step, and nothing is open.".to_owned())
        };
        let agent =
            Agent::on(&Engine::builder().window(WINDOW).summarizer(summarizer).build().unwrap(), dialect);
        let sent = Transcript::new(dialect).user("  Fix the build.\n\n[by voice]  \n").items()[0].clone();
        agent.turn(NewItem::user("Fix the build.").sent_as(&sent), 2);
        agent.say("Thanks.", 0);

        agent.chat.append(NewItem::user("Bye.")).unwrap();
        let closing = agent.chat.prepare_closing("Sum up now.").unwrap();
        assert_eq!(agent.provider.call(dialect, &closing.body).error(), None);
        assert!(agent.seen().raw_items().contains(&sent.as_str()));
        assert!(agent.seen().last_text().ends_with("Sum up now.") && !agent.displayed().contains("Sum up"));

        agent.chat.fold(&PrepareOptions::new()).unwrap();
        assert!(prompts.lock().unwrap().contains("[by voice]"));
    });
}
