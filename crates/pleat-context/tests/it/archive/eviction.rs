//! A store with a limit, as Python's `wrap` has by default.

use super::*;

const LIMIT: u64 = 800_000;

#[test]
fn a_folded_conversation_outlasts_any_number_that_have_nothing_to_lose() {
    let bench = Bench::with("", |builder| builder.evict_above(LIMIT));
    let mut chat = opening(Dialect::Chat);
    bench.work_until_folded(&mut chat);
    let sent = bench.provider.last_request().body.clone();

    for seed in 0..120 {
        bench.start(&prose(seed, 2_000));
        assert!(bench.store.used_bytes().unwrap() < LIMIT);
    }
    assert!(bench.ids().len() < 40);
    let report = bench.send(&chat);
    assert!(report.replayed && report.fold.is_none());
    assert_eq!(bench.provider.last_request().body, sent);
}

#[test]
fn at_the_limit_the_least_recently_used_folds_go_and_a_live_one_stays() {
    let bench = Bench::with("", |builder| builder.evict_above(LIMIT));
    let long = |seed: u64| {
        let mut chat = Transcript::new(Dialect::Chat);
        chat.user(format!("Task {seed}."));
        (0..20).for_each(|turn| _ = chat.assistant(prose(seed * 100 + turn, 700)).user("Go on."));
        chat
    };
    let (live, idle) = (long(0), long(1));
    assert!([&live, &idle].iter().all(|chat| bench.send(chat).fold.is_some()));

    for seed in 2..20 {
        assert!(bench.send(&long(seed)).fold.is_some() && bench.send(&live).fold.is_none());
        assert!(bench.store.used_bytes().unwrap() < LIMIT + 10_000);
    }
    assert!(bench.send(&idle).fold.is_some(), "it is folded anew, from the client's history");
}
