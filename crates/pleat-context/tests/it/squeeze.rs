//! What gives way when even a folded request would not fit.

use pleat_context::{Dialect, Error, PrepareOptions, Strategy};
use pleat_testkit::{Transcript, code, json, log, png, prose};

use crate::support::{DIALECTS, Rig, TASK, opening, work};

#[test]
fn a_call_larger_than_the_window_is_retired_whole_and_the_request_repeated() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(8_000), opening(dialect));
        let sent =
            rig.send(chat.exchange("Write", json!({"file_path": "big.rs", "content": code(1, 9_000)}), "Ok"));
        assert_eq!(sent.report.fold.as_ref().unwrap().strategy, Strategy::Squeeze);
        assert!(sent.outline() == "system user" && sent.last_text().ends_with(TASK) && sent.shows("big.rs"));
        assert!(rig.send(work(&mut chat, 1, 50)).extends(&sent));
    }
}

#[test]
fn a_first_message_larger_than_the_window_keeps_its_two_ends() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(8_000), Transcript::new(dialect));
        let paste = format!("Read this log.\n{}What went wrong?", log(1, 20_000));
        for sent in [rig.send(chat.user(&paste)), rig.work_until_folded(&mut chat, 900)] {
            assert!(sent.shows("Read this log.") && sent.shows("What went wrong?"));
        }
        rig.assert_all_accepted();
    }
}

#[test]
fn a_batch_of_results_larger_than_the_window_shares_the_room() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(8_000), opening(dialect));
        work(&mut chat, 8, 400).parallel_calls((0..20).map(|part| ("bash", json!({"command": part}))));
        (0..20).for_each(|part| _ = chat.result(format!("part {part} begins\n{}", log(part, 1_000))));
        let sent = rig.send(&chat);
        assert!(sent.shows(TASK) && (0..20).all(|part| sent.shows(&format!("part {part} begins"))));
        rig.assert_all_accepted();
    }
}

#[test]
fn of_too_many_images_in_one_message_the_newest_stay() {
    let (rig, mut one) = (Rig::new(200_000), Transcript::new(Dialect::Messages));
    let image = one.image(png(28, 28)).items()[0].parse::<serde_json::Value>().unwrap()["content"][0].clone();
    let mut chat = opening(Dialect::Messages);
    chat.model("claude-haiku-4-5").assistant("Show me.");
    let sent = rig.send(chat.push_raw(json!({"role": "user", "content": vec![image; 150]})));
    let blocks = sent.items.last().unwrap().json["content"].as_array().unwrap();
    let images = blocks.iter().rev().take_while(|block| block["type"] == "image").count();
    assert!((50..=100).contains(&images), "{images}");
}

#[test]
fn pins_that_cannot_fit_are_named_in_the_error() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(8_000), opening(dialect));
        let index = chat.assistant("Paste it.").user(prose(1, 9_000)).items().len() - 1;
        let refusal =
            rig.engine.prepare_with(work(&mut chat, 3, 100).body(), &PrepareOptions::new().pin(index));
        assert!(matches!(refusal, Err(Error::DoesNotFit(sizes)) if sizes.pinned.0 > 8_000));
    }
}

#[test]
fn a_rule_outlasts_the_rest_of_its_message() {
    let (rig, mut chat) = (Rig::new(4_000), opening(Dialect::Chat));
    let aside = "The build is slow on the old machines, and the new ones come in May. ".repeat(12);
    (0..12).for_each(|part| {
        _ = chat.assistant("Done.").user(format!("{aside}Never edit part{part}.rs. Thanks."))
    });
    let sent = rig.send(work(&mut chat, 8, 400));
    assert!((0..12).all(|part| sent.shows(&format!("Never edit part{part}.rs."))), "{}", sent.text());
    assert!(sent.shows("[…] Never edit part0.rs. […]"));
}

#[test]
fn context_that_pleat_injected_is_not_the_users_words_when_it_comes_back() {
    let (rig, mut chat) = (Rig::new(8_000), opening(Dialect::Chat));
    let context =
        "<memory-context>\nlikes tea\n</memory-context>\n\n<skill name=\"brew\">\nboil water\n</skill>";
    chat.assistant("Done.").user(format!("Now the lexer.\n\n{context}"));
    let sent = rig.send(work(&mut chat, 20, 400));
    let text = sent.text();
    let (skills, rest) = text.split_once("</skills-").unwrap();
    assert!(skills.contains("boil water") && !rest.contains("boil water"), "{text}");
    assert!(rest.contains("Now the lexer.") && !text.contains("likes tea"), "{text}");
}
