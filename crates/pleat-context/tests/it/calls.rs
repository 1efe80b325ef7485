//! A call owns its refusal and its retries.

use std::time::Duration;

use pleat_context::{Bypass, Dialect, Engine, NewItem, PrepareOptions, Recovery};
use pleat_testkit::{Kind, json, prose};

use crate::support::{DIALECTS, Rig, opening, provider, work};

const TOO_LONG: &[u8] = br#"{"error":{"code":"context_length_exceeded","message":"The input is too long."}}"#;

fn long_request() -> Vec<u8> {
    work(&mut opening(Dialect::Chat), 40, 400).body()
}

#[test]
fn twins_that_take_turns_each_get_smaller_and_each_give_up() {
    let engine = Engine::builder().build().unwrap();
    let mut twins = [0, 1].map(|_| engine.call(long_request(), &PrepareOptions::new()));
    let mut sizes = twins.each_mut().map(|call| vec![call.prepare().unwrap().body.len()]);
    for (turn, is_retried) in (0..10).map(|turn| (turn % 2, turn < 8)) {
        assert_eq!(twins[turn].answered(400, TOO_LONG).unwrap() == Recovery::Retry, is_retried);
        sizes[turn].extend(is_retried.then(|| twins[turn].prepare().unwrap().body.len()));
    }
    assert!(sizes.iter().all(|sizes| sizes[1] < sizes[0] && sizes.is_sorted_by(|a, b| a >= b)), "{sizes:?}");
    assert_eq!(twins.map(|call| call.retries()), [4, 4]);
}

#[test]
fn twins_that_report_to_receipts_give_up_too() {
    let engine = Engine::builder().build().unwrap();
    let mut waiting: Vec<_> = (0..2).map(|_| engine.prepare(long_request()).unwrap()).collect();
    for _ in 0..30 {
        if !waiting.is_empty()
            && waiting.remove(0).receipt.report_error(Some(400), TOO_LONG).unwrap() == Recovery::Retry
        {
            waiting.push(engine.prepare(long_request()).unwrap());
        }
    }
    assert_eq!(waiting.len(), 0);
}

#[test]
fn a_stream_is_held_back_until_it_shows_what_it_is_or_time_is_up() {
    for dialect in DIALECTS {
        let rig = Rig::of(provider(8_000).build(), |engine| engine.window(50_000));
        let chat = work(opening(dialect).streamed(), 30, 400).clone();
        let mut call = rig.engine.call(chat.body(), &PrepareOptions::new().path(&chat.path()));
        let rest = loop {
            let response = rig.provider.call_at(&chat.path(), &call.prepare().unwrap().body);
            call.begin_reply(response.status, true);
            let mut chunks = response.body.chunks(20);
            let has_ended = std::iter::from_fn(|| {
                call.holds_back().and_then(|_| chunks.next()).map(|chunk| call.read(chunk))
            })
            .count()
                * 20
                >= response.body.len();
            if !(has_ended || call.is_refused()) || call.finish().unwrap() != Recovery::Retry {
                break chunks.flatten().copied().collect::<Vec<_>>();
            }
        };
        assert!(!rest.is_empty() && !call.is_over() && call.retries() == 1, "{dialect}");
        call.read(&rest);
        assert_eq!((call.is_over(), call.finish().unwrap()), (true, Recovery::None));
    }

    let mut call = Engine::builder()
        .build()
        .unwrap()
        .call(long_request(), &PrepareOptions::new())
        .holding_back_for(Duration::ZERO);
    call.prepare().unwrap();
    call.begin_reply(200, true);
    call.read(b": ping\n\n");
    assert_eq!(call.holds_back(), None);
}

#[test]
fn an_unreadable_request_goes_as_it_came_and_is_never_retried() {
    let mut call = Engine::builder().build().unwrap().call("{\"prompt\": 1}", &PrepareOptions::new());
    let attempt = call.prepare().unwrap();
    assert_eq!((attempt.is_changed, attempt.plan), (false, Err(Bypass::Unreadable)));
    assert_eq!(call.answered(400, TOO_LONG).unwrap(), Recovery::None);
}

#[test]
fn a_conversations_call_recovers_from_an_overflow() {
    let rig = Rig::of(provider(6_000).build(), |engine| engine.window(50_000));
    let chat = rig.engine.conversation("c", Dialect::Chat).unwrap();
    chat.set_fields(json!({"model": "fake-model"})).unwrap();
    for turn in 0..20 {
        chat.extend([
            NewItem::user("Go on."),
            json!({"role": "assistant", "content": prose(turn, 500)}).into(),
        ])
        .unwrap();
    }
    chat.append(NewItem::user("Sum up.")).unwrap();
    let mut call = chat.call(&PrepareOptions::new());
    for expected in [Recovery::Retry, Recovery::None] {
        let response = rig.provider.call_as(Kind::Agent, Dialect::Chat, &call.prepare().unwrap().body);
        assert_eq!(call.answered(response.status, &response.body).unwrap(), expected);
    }
    assert!(call.usage().is_some());
}
