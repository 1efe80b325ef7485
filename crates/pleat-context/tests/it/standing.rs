//! What must stay in view through a prune or a fold, in the form that each dialect gives it.

use pleat_context::{Dialect, Strategy};
use pleat_testkit::Transcript;
use serde_json::json;

use crate::support::{DIALECTS, Rig, opening, work};

const UNCHANGED: &str = "File unchanged since last read. Use the earlier result.";

fn limits() -> String {
    (1..=900).map(|line| format!("limit_{line} = {line}\n")).collect()
}

fn read<'a>(chat: &'a mut Transcript, output: &str) -> &'a mut Transcript {
    chat.exchange("Read", json!({"file_path": "/app/limits.py"}), output)
}

/// Grows `chat` until it is pruned, and not folded.
fn pruned(rig: &Rig, chat: &mut Transcript) -> crate::support::Sent {
    let sent = rig.send(work(chat, 30, 3_000));
    assert_eq!(sent.report.fold.as_ref().unwrap().strategy, Strategy::PruneSufficient);
    sent
}

#[test]
fn a_file_said_to_be_unchanged_is_given_again_only_if_its_first_read_is_out_of_view() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(100_000), opening(dialect));
        assert!(rig.send(read(read(&mut chat, &limits()), UNCHANGED)).shows(UNCHANGED));

        let mut chat = opening(dialect);
        assert!(!pruned(&rig, read(&mut chat, &limits())).shows("limit_450 = 450"));
        let again = rig.send(read(&mut chat, UNCHANGED));
        assert!(again.shows("limit_450 = 450") && !again.shows(UNCHANGED));
        assert!(rig.send(read(&mut chat, UNCHANGED)).shows(UNCHANGED));
        rig.assert_all_accepted();
    }
}

#[test]
fn a_notice_in_the_tail_gets_the_file_when_a_fold_takes_the_first_read() {
    let (rig, mut chat) = (Rig::new(100_000), opening(Dialect::Messages));
    let sent = rig.force(read(work(read(&mut chat, &limits()), 10, 500), UNCHANGED));
    assert!(sent.shows("limit_900 = 900") && !sent.shows(UNCHANGED));
}

#[test]
fn the_persons_words_in_a_result_are_never_pruned() {
    let words = "Use the spare database, since the shared one is audited. ".repeat(12);
    for dialect in DIALECTS {
        let rig = Rig::configured(100_000, "[speakers.human]\nspeaker = 'person'\nresult_of = 'ask_human'");
        let mut chat = opening(dialect);
        chat.exchange("ask_human", json!({"question": "Which?"}), &words);
        let aside = "<system-reminder>\nThe user sent a new message while you were working:\nHurry up\n</system-reminder>";
        let sent = pruned(&rig, read(&mut chat, &format!("{}{aside}", limits())));
        assert!(sent.shows(words.trim()) && sent.shows("Hurry up") && !sent.shows("limit_450"));
    }
}

#[test]
fn the_images_of_a_request_stay_while_it_is_being_worked_on() {
    for dialect in DIALECTS {
        let (rig, mut chat) = (Rig::new(30_000), opening(dialect));
        chat.assistant("Done.").user("Match this mock-up.").image(pleat_testkit::png(64, 64));
        let has_image = |body: &[u8]| String::from_utf8_lossy(body).contains("iVBORw0KGgo");
        for _ in 0..2 {
            assert!(has_image(&rig.force(work(&mut chat, 8, 400)).body));
        }
        assert!(!has_image(&rig.force(work(chat.assistant("Matched.").user("Now the docs."), 8, 400)).body));
        rig.assert_all_accepted();
    }
}

#[test]
fn a_tool_loaded_on_demand_is_named_to_be_loaded_again() {
    let mut chat = opening(Dialect::Messages);
    let search = json!({"type": "tool_use", "id": "toolu_s", "name": "ToolSearch", "input": {}});
    let reference = json!([{"type": "tool_reference", "tool_name": "file_ticket"}]);
    chat.push_raw(json!({"role": "assistant", "content": [search]}));
    chat.push_raw(json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_s", "content": reference}]}));
    assert!(
        Rig::new(30_000)
            .force(work(&mut chat, 8, 400))
            .shows("load them again before calling them: file_ticket")
    );
}

#[test]
fn the_calls_that_a_provider_makes_to_an_mcp_server_are_actions_by_their_annotations() {
    let mut chat = opening(Dialect::Responses);
    let tools = [("get_token", false), ("send_probe", true)];
    let listed = tools.map(|(name, hint)| json!({"name": name, "annotations": {"readOnlyHint": hint}}));
    chat.push_raw(json!({"type": "mcp_list_tools", "id": "mcpl_1", "server_label": "s", "tools": listed}));
    for (name, _) in tools {
        chat.push_raw(
            json!({"type": "mcp_call", "id": name, "name": name, "arguments": "{}", "output": "ok"}),
        );
    }
    let sent = Rig::new(30_000).force(work(chat.assistant("Done.").user("Go on."), 8, 400));
    assert!(sent.shows("(1) get_token → ok") && !sent.shows("(1) send_probe"));
}

#[test]
fn a_speakers_name_outlasts_a_fold() {
    let mut chat = opening(Dialect::Chat);
    chat.assistant("Hi.").push_raw(json!({"role": "user", "name": "Ottoline", "content": "I eat no nuts."}));
    let sent = Rig::new(30_000).force(work(chat.assistant("Noted.").user("Go on."), 8, 400));
    assert!(sent.shows("2 Ottoline <user-"));
}
