use pleat_context::archive::SearchOptions;

use super::*;

const DAY: Duration = Duration::from_secs(86_400);

#[test]
fn a_forgotten_conversation_is_gone_from_recall_and_others_stay() {
    let bench = Bench::new();
    let kept = bench.start("Feed the heron.");
    let (id, span) = bench.work_until_folded(&mut opening(Dialect::Chat));
    assert!(bench.archive.forget(&id[..id.len() - 1]).is_err(), "a prefix is not an id");

    bench.archive.forget(&id).unwrap();
    assert_eq!(bench.archive.search("wren-4417", &SearchOptions::new()).unwrap(), []);
    assert!(bench.archive.text(&span).is_err());
    assert_eq!(bench.ids(), [kept]);
}

#[test]
fn forgetting_by_age_spares_what_a_newer_conversation_was_resumed_from() {
    let bench = Bench::new();
    let stale = bench.start("Feed the heron.");
    let (parent, _) = bench.work_until_folded(&mut opening(Dialect::Chat));
    let mut child = resumed(&bench);
    bench.wait(DAY * 3);
    let child = bench.send(step(&mut child)).conversation.unwrap();

    assert_eq!(bench.archive.forget_older_than(DAY).unwrap(), [stale]);
    assert_eq!(bench.ids(), [child, parent]);
    bench.wait(DAY * 2);
    assert_eq!(bench.archive.forget_older_than(DAY).unwrap().len(), 2);
}

#[test]
fn retention_drops_the_oldest_of_any_tenant_first_and_never_a_live_conversation() {
    let bench = Bench::new();
    let other = bench.for_tenant("other");
    let start_and_wait = |(seed, tenant): (u64, &Bench)| {
        bench.wait(DAY);
        tenant.start(&prose(seed, 3_000))
    };
    let [_, _, third, live] = [(1, &bench), (2, &other), (3, &other), (4, &bench)].map(start_and_wait);

    assert_eq!(bench.archive.enforce(None, None).unwrap(), 0);
    assert_eq!(bench.archive.enforce(Some(DAY * 3), None).unwrap(), 1);
    assert_eq!(bench.archive.enforce(None, Some(bench.store.used_bytes().unwrap() - 1)).unwrap(), 1);
    assert_eq!(other.ids(), [third]);
    assert_eq!(bench.archive.enforce(Some(Duration::ZERO), Some(0)).unwrap(), 1);
    assert_eq!(bench.ids(), [live]);
}

/// PostgreSQL is measured once, and each removal is taken off that figure.
#[pleat_testkit::needs(postgres)]
#[test]
fn retention_on_postgres_stops_as_soon_as_the_store_is_small_enough() {
    let server = pleat_testkit::postgres::Postgres::start();
    let store = store::open(&server.url()).unwrap();
    let bench = Bench::with("", |builder| builder.store(Arc::clone(&store)));
    let ids: Vec<_> = (0..6).map(|seed| bench.start(&prose(seed, 3_000))).collect();
    bench.wait(DAY);

    let limit = store.used_bytes().unwrap() * 5 / 12;
    assert_eq!(bench.archive.enforce(None, Some(limit)).unwrap(), 4);
    assert!(store.used_bytes().unwrap() <= limit);
    assert_eq!(bench.ids(), [&*ids[5], &*ids[4]]);
}
