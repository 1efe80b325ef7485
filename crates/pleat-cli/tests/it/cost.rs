//! `pleat cost`.

use std::fs;

use pleat_context::{Engine, Timestamp, Tokens, Usage, store};
use pleat_testkit::{Dialect, Transcript};

use crate::sandbox::Sandbox;

/// A store with two calls late on 5 January 2026 in UTC, one after a night's pause, and one to a local model.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("~/.local/share/pleat")).unwrap();
    let store = store::open(sandbox.path("~/.local/share/pleat/store.db").to_str().unwrap()).unwrap();
    let call = |minute: i64, chat: &Transcript, [prompt, cache_read, cache_write, output]: [u64; 4]| {
        let at = Timestamp(1_767_654_000_000 + minute * 60_000);
        let engine = Engine::builder().store(store.clone()).clock(move || at).build().unwrap();
        let [prompt, cache_read, cache_write, output] = [prompt, cache_read, cache_write, output].map(Tokens);
        let usage = Usage { prompt, cache_read, cache_write, output };
        engine.prepare(chat.body()).unwrap().receipt.report_usage(Some(usage)).unwrap();
    };
    let mut chat = Transcript::new(Dialect::Messages);
    chat.model("claude-sonnet-4-5").moving_cache_mark().system("Working directory: /srv/shop");
    call(0, chat.user("Fix the cart."), [100_000, 0, 100_000, 10_000]);
    call(1, chat.assistant("Done.").user("Test it."), [140_000, 100_000, 40_000, 10_000]);
    call(600, chat.assistant("Green.").user("Ship it."), [160_000, 0, 160_000, 10_000]);
    call(601, Transcript::new(Dialect::Chat).model("home-made").user("Hello."), [10, 0, 0, 5]);
    sandbox
}

#[test]
fn each_day_is_split_into_what_it_was_spent_on() {
    insta::assert_snapshot!(sandbox().env("TZ", "UTC0").run("cost"), @r"
    day         calls   cost  cache reads  new input  cache breaks  output  summaries  saving  dearest cache break
    2026-01-05      2  $0.86      $0.0300      $0.53         $0.00   $0.30      $0.00    none
    2026-01-06      2  $0.75        $0.00    $0.0750         $0.53   $0.15      $0.00    none  the cache expired
    total           4  $1.61      $0.0300      $0.60         $0.53   $0.45      $0.00    none  the cache expired

    cache breaks, by cause   cost
    the cache expired       $0.53

    - The costs leave out 1 call to a model without prices.
    - Costs are at list prices. A saving is an estimate, net of summaries, against a client that
      compacts at its own threshold.
    ");
}

#[test]
fn days_are_the_users_own_and_since_leaves_out_earlier_calls() {
    let mut sandbox = sandbox();
    let report = sandbox.env("TZ", "JST-9").run("cost --json").json();
    assert_eq!((&report["rows"][0]["key"], &report["rows"][0]["calls"]), (&"2026-01-06".into(), &4.into()));

    assert_eq!(sandbox.run("cost --by project --json").json()["rows"][0]["key"], "/srv/shop");

    let report = sandbox.env("TZ", "UTC0").run("cost --by conversation --since 2026-01-06 --json").json();
    assert_eq!(
        (&report["rows"][0]["title"], &report["rows"][0]["calls"]),
        (&"Fix the cart.".into(), &1.into())
    );
    assert!(
        (report["total"]["cost_parts"]["cache_breaks"]["expired"].as_f64().unwrap() - 0.525).abs() < 1e-9
    );
}

#[test]
fn an_empty_store_and_a_bad_time_are_explained() {
    assert_eq!(Sandbox::new().run("cost").ok().stderr, "the store has no calls\n");
    let run = Sandbox::new().run("cost --since lately");
    assert!(run.code == 2 && run.stderr.contains("a date such as 2026-01-31"), "{run}");
}
