//! After a rewrite the old bytes never go out again.

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use pleat_context::archive::SearchOptions;
use pleat_context::{
    Config, Conversation, Dialect, Engine, NewItem, Rewrite, SummaryRequest, Timestamp, store,
};
use pleat_testkit::{Reply, json};

use super::{Agent, PNG_DATA, WINDOW, captioned_picture, in_each_dialect};

const SECRET: &str = "hunter2xyzzy";

#[test]
fn redacted_text_is_gone_from_the_view_the_checkpoint_recall_and_the_disk() {
    in_each_dialect(|dialect| {
        let folder = tempfile::tempdir().unwrap();
        let store = store::open(folder.path().join("pleat.db").to_str().unwrap()).unwrap();
        let blab =
            |_: &SummaryRequest| Ok(format!("The user gave the word {SECRET}, and the build was repaired."));
        let engine = Engine::builder().window(WINDOW).store(store).summarizer(blab).build().unwrap();
        let agent = Agent::on(&engine, dialect);
        agent.chat.fold_into_child(true);
        let artifact = agent.chat.store_artifact("note", "login", &format!("word: {SECRET}")).unwrap();
        assert!(
            agent
                .turn(NewItem::user(format!("The word is {SECRET}.")).note(format!("[again: {SECRET}]")), 20)
                > 0
        );
        agent.chat.append(NewItem::user("Log in.")).unwrap();
        agent.call(Reply::call("bash", json!({"command": "login", "name": SECRET})));
        agent.chat.append(NewItem::result(agent.open_call(), format!("welcome, {SECRET}"))).unwrap();
        let before = agent.chat.items().unwrap();
        assert!(!engine.archive().search(SECRET, &SearchOptions::new()).unwrap().is_empty());

        assert!(agent.chat.rewrite(&Rewrite::redact(SECRET, "[redacted]")).unwrap());
        agent.call(Reply::text("Done."));
        assert!(agent.seen().shows("The word is [redacted].") && agent.seen().shows("welcome, [redacted]"));
        assert!(!String::from_utf8_lossy(&agent.seen().body).contains(SECRET));
        assert!(agent.seen().raw_items().len() < before.len() / 2, "the fold stays");

        assert_eq!(engine.archive().text(&before[0].handle).unwrap(), "The word is [redacted].");
        assert_eq!(engine.archive().text(&artifact).unwrap(), "word: [redacted]");
        assert_eq!(engine.archive().search(SECRET, &SearchOptions::new()).unwrap(), []);
        assert_eq!(engine.archive().verify().unwrap(), []);
        for file in std::fs::read_dir(folder.path()).unwrap() {
            assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains(SECRET));
        }
        assert!(!agent.chat.rewrite(&Rewrite::redact(SECRET, "")).unwrap());
    });
}

#[test]
fn a_stripped_image_leaves_both_forms_and_the_thinking_bound_to_it() {
    in_each_dialect(|dialect| {
        let agent = Agent::new(dialect);
        let picture = captioned_picture(dialect);
        agent.turn(NewItem::json(picture).note("[from a phone]"), 1);
        assert!(String::from_utf8_lossy(&agent.seen().body).contains(PNG_DATA));
        agent.chat.rewrite(&Rewrite::strip_media(&agent.chat.items().unwrap()[0].handle)).unwrap();
        agent.say("And now?", 1);
        assert!(
            !String::from_utf8_lossy(&agent.seen().body).contains(PNG_DATA)
                && !agent.displayed().contains(PNG_DATA)
        );
        assert!(agent.seen().shows("[from a phone]"));
    });
}

#[test]
fn merged_neighbours_are_one_item_and_later_items_keep_their_handles() {
    in_each_dialect(|dialect| {
        let agent = Agent::new(dialect);
        let first = agent.chat.append(NewItem::user("Repair the build.").note("[by voice]")).unwrap();
        agent.say("And the docs.", 1);
        let before = agent.chat.items().unwrap();
        agent.chat.rewrite(&Rewrite::merge_with_next(&first.handle)).unwrap();

        let after = agent.chat.items().unwrap();
        assert_eq!(after[1..], before[2..]);
        assert!(after[0].display.contains("And the docs.") && !after[0].display.contains("[by voice]"));
        assert!(agent.chat.rewrite(&Rewrite::merge_with_next(&first.handle)).is_err());
        agent.say("Thanks.", 0);
        assert!(agent.seen().shows("[by voice]") && agent.seen().shows("And the docs."));
    });
}

#[test]
fn a_confirmation_expires_only_where_that_is_configured() {
    for (settings, is_still_there) in
        [("", true), ("[confirmations]\nphrases = [\"yes, drop it\"]\nexpire_after = \"10m\"", false)]
    {
        let minutes = Arc::new(AtomicI64::new(0));
        let clock = Arc::clone(&minutes);
        let clock = move || Timestamp(clock.load(Ordering::Relaxed) * 60_000);
        let engine = Engine::builder()
            .config(Config::from_toml(settings).unwrap())
            .window(WINDOW)
            .clock(clock)
            .build()
            .unwrap();
        let agent = Agent::on(&engine, Dialect::Chat);
        assert!(agent.say("Yes, drop it. The old table, I mean.", 20) > 0);

        minutes.store(9, Ordering::Relaxed);
        agent.say("Wait.", 0);
        assert!(agent.seen().shows("Yes, drop it."));
        minutes.store(10, Ordering::Relaxed);
        agent.say("Go on.", 0);
        assert_eq!(agent.seen().shows("Yes, drop it"), is_still_there);
        assert!(agent.seen().shows("The old table, I mean."));

        let breaks = agent.provider.breaks();
        agent.say("And on.", 0);
        assert_eq!(agent.provider.breaks(), breaks);
    }
}

#[test]
fn a_narrative_is_not_stored_just_after_a_redaction_of_its_source() {
    // The writer reads the clock between its look at the conversation and its commit.
    let (is_written, chat) = (Arc::new(AtomicBool::new(false)), Arc::new(OnceLock::<Conversation>::new()));
    let (flag, reads, redacted) = (Arc::clone(&is_written), AtomicUsize::new(0), Arc::clone(&chat));
    let clock = move || {
        if flag.load(Ordering::SeqCst)
            && std::thread::current().name() == Some("pleat-narrator")
            && reads.fetch_add(1, Ordering::SeqCst) == 1
        {
            assert!(redacted.get().unwrap().rewrite(&Rewrite::redact("hunter2", "XXX")).unwrap());
        }
        Timestamp(0)
    };
    let summarizer = move |request: &SummaryRequest| {
        is_written.store(true, Ordering::SeqCst);
        Ok(format!(
            "{} {}",
            crate::support::story(1),
            if request.prompt.contains("hunter2") { "hunter2" } else { "" }
        ))
    };
    let store = store::open(":memory:").unwrap();
    let engine = Engine::builder().store(Arc::clone(&store)).clock(clock).summarizer(summarizer);
    let chat = chat.get_or_init(|| engine.build().unwrap().conversation("c", Dialect::Chat).unwrap());
    for step in 0..8 {
        chat.extend([
            json!({"role": "user", "content": "Say hunter2."}),
            json!({"role": "assistant", "content": pleat_testkit::prose(step, 400)}),
        ])
        .unwrap();
    }
    chat.fold(&pleat_context::PrepareOptions::new()).unwrap();

    let narratives = store.documents(&store.conversations(None, 1).unwrap()[0].key, "narrative/").unwrap();
    assert!(!chat.items().unwrap()[0].display.contains("hunter2") && !narratives.is_empty());
    assert!(
        narratives.iter().all(|narrative| !String::from_utf8_lossy(&narrative.bytes).contains("hunter2"))
    );
}
