//! A view that breaks a rule which pleat does not know must not end the conversation.

use pleat_context::{Dialect, FoldReason, NewItem, PrepareOptions, Recovery, Report, SkipReason};
use pleat_testkit::{Builder, Kind, Reply, Request, Rule, Transcript, json, prose};

use crate::support::{DIALECTS, Narrator, Rig, TASK, opening, provider, work};

const RULE: &str = "A result needs the message that asked for it.";

/// Its provider refuses a checkpoint that is followed by a tail from before the fold, and a temperature.
fn rig() -> Rig {
    rig_of(provider(16_000))
}

fn rig_of(provider: Builder) -> Rig {
    let rule = |request: &Request| {
        let checkpoint = request.items.iter().position(|item| item.text.contains("pleat:"));
        let has_old_tail = checkpoint
            .is_some_and(|at| request.items[at + 1..].iter().any(|item| item.text.contains("make step")));
        let temperature = request.fields.get("temperature").map(|_| "temperature is not supported");
        temperature.or(has_old_tail.then_some(RULE)).map(str::to_owned)
    };
    Rig::of(provider.refuse_with(rule).build(), |engine| engine.window(16_000))
}

/// Makes one call. Returns its last report, the status that the client gets, and the warnings.
fn call(rig: &Rig, chat: &Transcript) -> (Report, u16, Vec<String>) {
    let mut call = rig.engine.call(chat.body(), &PrepareOptions::new().dialect(chat.dialect()));
    loop {
        let attempt = call.prepare().unwrap();
        let response = rig.provider.call_as(Kind::Agent, chat.dialect(), &attempt.body);
        if call.answered(response.status, &response.body).unwrap() != Recovery::Retry {
            return (attempt.plan.unwrap(), response.status, call.take_warnings());
        }
    }
}

#[test]
fn a_history_that_fits_goes_as_it_came_from_then_on() {
    for dialect in DIALECTS {
        let (mut rig, mut chat) = (rig(), opening(dialect));
        let (report, status, warnings) = call(&rig, work(&mut chat, 23, 480));
        assert_eq!(
            (status, report.skip, report.changed),
            (200, Some(SkipReason::LastResort), false),
            "{report:?}"
        );
        assert!(warnings[0].contains(&RULE.to_lowercase()), "{warnings:?}");
        assert!(rig.events().contains(&"fold_skipped last_resort".to_owned()));

        rig.restart();
        assert_eq!(rig.send(chat.assistant("Done.").user("Thanks.")).body, chat.body());
        assert_eq!(rig.provider.refusals(), [RULE]);
    }
}

#[test]
fn a_history_that_does_not_fit_is_folded_with_no_tail_and_no_second_narrative() {
    for dialect in DIALECTS {
        let (narrator, mut chat) = (Narrator::new(), opening(dialect));
        let mut rig = rig().narrated_by(&narrator);
        let (report, status, _) = call(&rig, work(&mut chat, 40, 480));
        assert_eq!((status, report.fold.unwrap().reason), (200, FoldReason::LastResort));
        let (safer, asked) = (rig.provider.last_request(), narrator.prompts().len());
        assert!(
            safer.outline() == "system user" && safer.shows(TASK) && safer.shows(&format!("Story {asked}."))
        );

        rig.restart();
        let next = rig.send(chat.assistant("Done.").user("Thanks."));
        assert!(next.extends(&safer) && rig.provider.refusals() == [RULE]);
        rig.assert_exports(&next, &chat);
    }
}

#[test]
fn where_the_history_as_it_came_is_refused_too_the_next_call_keeps_no_tail() {
    let (rig, mut chat) = (rig(), opening(Dialect::Messages));
    let document = |title: &str| {
        let document =
            json!({"type": "document", "title": title, "source": {"type": "text", "data": "A text."}});
        json!({"role": "user", "content": [document]})
    };
    chat.push_raw(document("first"));
    (0..10).for_each(|turn| _ = chat.assistant(prose(turn, 600)).user("Go on."));
    rig.force(chat.assistant("Done.").push_raw(document("second")));
    // The model counts the documents in its view, so the whole history is no longer valid.
    let citation = json!({"type": "char_location", "document_index": 0, "document_title": "second"});
    chat.push_raw(
        json!({"role": "assistant", "content": [{"type": "text", "text": "Yes.", "citations": [citation]}]}),
    );
    assert_eq!(call(&rig, work(chat.user("Build it."), 1, 50)).1, 400);

    let (report, status, _) = call(&rig, chat.assistant("Hm.").user("Try again."));
    assert_eq!((status, report.fold.unwrap().reason), (200, FoldReason::LastResort));
    assert!(rig.provider.last_request().shows("Try again."));
}

#[test]
fn thinking_that_is_bound_to_the_refused_view_is_removed_on_the_way() {
    let rig = rig_of(provider(16_000).enforce(Rule::BoundThinking));
    let mut chat = opening(Dialect::Messages);
    (0..10).for_each(|turn| _ = chat.assistant(prose(turn, 600)).user("Go on."));
    rig.provider.queue_reply(Reply::call("bash", json!({"command": "make step1"})).with_thinking("Hm."));
    let folded = rig.force(chat.model("claude-opus-5-6"));

    let (_, status, warnings) = call(&rig, chat.push_reply(&folded.response).result("Built."));
    assert_eq!((status, warnings.len()), (200, 1), "{:?}", rig.provider.refusals());
    let safer = rig.provider.last_request();
    assert!(safer.items.len() == chat.items().len() && !safer.shows("Hm."));
}

#[test]
fn a_fault_of_the_clients_own_costs_one_more_refusal_and_changes_no_view() {
    for (dialect, turns) in DIALECTS.into_iter().flat_map(|dialect| [(dialect, 10), (dialect, 40)]) {
        let (rig, mut chat) = (rig(), opening(dialect));
        (0..turns).for_each(|turn| _ = chat.assistant(prose(turn, 600)).user("Go on."));
        let before = rig.force(&chat);
        chat.assistant("Done.").user("Be bold.").field("temperature", 2);
        for round in 1..=2 {
            let (_, status, warnings) = call(&rig, &chat);
            assert_eq!((status, warnings.len(), rig.provider.refusals().len()), (400, 0, 2 * round));
        }
        assert!(
            rig.send(chat.field("temperature", json!(null))).extends(&before),
            "{dialect}, {turns} turns"
        );
    }
}

#[test]
fn a_rate_limit_does_not_pass_for_the_acceptance_of_a_safer_view() {
    let (rig, mut chat) = (rig(), opening(Dialect::Chat));
    (0..10).for_each(|turn| _ = chat.assistant(prose(turn, 600)).user("Go on."));
    let before = rig.force(&chat);
    chat.assistant("Done.").user("Be bold.");
    for (status, message) in [(400, "Unexpected item."), (429, "Slow down."), (400, "Unexpected item.")] {
        let receipt = rig
            .engine
            .prepare_with(chat.body(), &rig.options.clone().dialect(Dialect::Chat))
            .unwrap()
            .receipt;
        let _ = receipt.report_error(Some(status), message.as_bytes()).unwrap();
    }
    assert!(rig.send(&chat).extends(&before));
}

#[test]
fn only_a_changed_request_that_is_refused_for_its_form_is_retried() {
    let cases = [
        (40, 400, "Unexpected item.", Recovery::Retry),
        (40, 500, "Jinja Exception: No user query found in messages.", Recovery::Retry),
        (1, 400, "Unexpected item.", Recovery::None),
        (40, 500, "The server had an error.", Recovery::None),
        (40, 400, "Your credit balance is too low.", Recovery::None),
        (40, 400, "API key not valid.", Recovery::None),
        (40, 400, "Your prompt was flagged as potentially violating our usage policy.", Recovery::None),
    ];
    for (exchanges, status, message, expected) in cases {
        let prepared =
            rig().engine.prepare(work(&mut opening(Dialect::Chat), exchanges, 480).body()).unwrap();
        let body = json!({"error": {"message": message, "type": "invalid_request_error"}});
        let body = if status == 400 { body.to_string() } else { message.to_owned() };
        assert_eq!(
            prepared.receipt.report_error(Some(status), body.as_bytes()).unwrap(),
            expected,
            "{message}"
        );
    }
}

#[test]
fn a_conversation_that_pleat_keeps_has_the_last_resort_too() {
    let rig = rig();
    let chat = rig.engine.conversation("c", Dialect::Chat).unwrap();
    chat.set_fields(json!({"model": "fake-model"})).unwrap();
    for item in work(&mut opening(Dialect::Chat), 40, 480).items() {
        chat.append(NewItem::from(item.parse::<serde_json::Value>().unwrap())).unwrap();
    }
    let mut call = chat.call(&PrepareOptions::new());
    for expected in [(400, Recovery::Retry), (200, Recovery::None)] {
        let response = rig.provider.call_as(Kind::Agent, Dialect::Chat, &call.prepare().unwrap().body);
        assert_eq!((response.status, call.answered(response.status, &response.body).unwrap()), expected);
    }
}
