//! One agent's work is carried on by another, from a brief.

use std::sync::Arc;

use pleat_context::archive::SearchOptions;
use pleat_context::internal::{Handoff, O200k, tokens};
use pleat_context::{Dialect, Handle, PrepareOptions, Tokens};
use pleat_testkit::{Transcript, json};

use crate::support::{DIALECTS, Rig, work};

const RULE: &str = "Never touch the vendor folder.";
const TASK: &str = "Now rename the billing module.";

/// Stores a conversation that was folded once, and returns its id.
fn begun(rig: &Rig, dialect: Dialect) -> String {
    let mut chat = Transcript::new(dialect);
    chat.tool("bash").user(RULE);
    rig.send(chat.exchange(
        "bash",
        json!({"command": "cat ids"}),
        format!("{}wren_4417", "id\n".repeat(300)),
    ));
    rig.work_until_folded(&mut chat, 900);
    chat.assistant("The build is green.").user(TASK).exchange("bash", json!({"command": "ls"}), "billing.rs");
    rig.send(&chat).report.conversation.unwrap()
}

fn taking_over(from: &str) -> PrepareOptions {
    PrepareOptions::new().handoff(Arc::new(Handoff::new(from, Tokens(2_000))))
}

fn opening(dialect: Dialect) -> Transcript {
    Transcript::new(dialect).tool("bash").user("Carry on.").clone()
}

#[test]
fn a_brief_has_the_rules_and_the_last_exchanges_within_its_budget() {
    for dialect in DIALECTS {
        let rig = Rig::new(16_000);
        let id = begun(&rig, dialect);
        for budget in [1_000, 4_000] {
            let brief = rig.engine.handoff(&id, budget).unwrap();
            assert!(tokens(&O200k, &brief).0 <= budget);
            assert!([RULE, TASK, "billing.rs"].iter().all(|text| brief.contains(text)), "{brief}");
            let handles =
                brief.match_indices("pleat:").map(|(at, _)| brief[at..at + 20].parse::<Handle>().unwrap());
            let texts: Vec<_> = handles.map(|handle| rig.engine.archive().text(&handle).unwrap()).collect();
            assert!(texts[0].contains("wren_4417") && texts[0].contains("billing.rs"));
        }
        assert!(rig.engine.handoff(&id, 50).unwrap_err().to_string().contains("too small"));
    }
}

#[test]
fn the_new_conversation_keeps_its_brief_until_a_fold_takes_over_the_ledger() {
    let mut rig = Rig::new(16_000);
    let old = begun(&rig, Dialect::Messages);
    let mut chat = opening(Dialect::Responses);
    let first = rig.send_with(&chat, &taking_over(&old));
    assert!(first.text().contains(RULE) && first.text().contains(TASK));

    rig.restart();
    assert!(rig.send(work(&mut chat, 1, 100)).text().contains("<handoff"));
    let folded = rig.work_until_folded(&mut chat, 900);
    assert!(!folded.text().contains("<handoff") && folded.text().contains(RULE), "{}", folded.text());

    let around = SearchOptions::new().around(folded.report.handle.as_ref().unwrap());
    assert_eq!(rig.engine.archive().search("wren_4417", &around).unwrap()[0].conversation, old);
    assert!(rig.engine.handoff(folded.report.conversation.as_ref().unwrap(), 2_000).unwrap().contains(RULE));
    rig.assert_all_accepted();
}

#[test]
fn only_the_first_agent_gets_the_brief_however_alike_others_open() {
    let rig = Rig::new(16_000);
    let (options, chat) = (taking_over(&begun(&rig, Dialect::Chat)).client("codex"), opening(Dialect::Chat));
    let is_briefed =
        |chat: &Transcript, options: PrepareOptions| rig.send_with(chat, &options).text().contains(RULE);
    let title = Transcript::new(Dialect::Chat).user("Write a title.").clone();

    assert!(!is_briefed(&chat, PrepareOptions::new()));
    assert!(!is_briefed(&title, options.clone().session("s1")));
    assert!(!is_briefed(&chat, options.clone().session("s2").subagent_of("s1")));
    assert!(is_briefed(&chat, options.clone().session("s1")));
    assert!(is_briefed(&chat, options.clone().session("s1")));
    assert!(!is_briefed(&chat, options.session("s3")));
    assert!(!is_briefed(&chat, PrepareOptions::new()));
}
