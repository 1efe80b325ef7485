//! Recorded conversations, where they are at hand.

use pleat_testkit::{Request, check, corpus, corpus_folder, count};

use crate::compact::report_of;
use crate::sandbox::Sandbox;

fn every_request_fits_is_valid_and_is_kept(window: u64) {
    for (name, dialect, body) in corpus() {
        let sandbox = Sandbox::new();
        let line = format!("compact in.json --window {window} --report report.json");
        let output = sandbox.write("in.json", &body).run(&line).ok().stdout.into_bytes();
        assert_eq!(check(dialect, &output), Ok(()), "{name}");
        assert!(count(dialect, &output) < window, "{name}");

        let exported =
            sandbox.archive().export(report_of(&sandbox)["conversation"].as_str().unwrap()).unwrap();
        let [original, exported] =
            [&body, exported.as_bytes()].map(|body| Request::parse(dialect, body).unwrap());
        assert!(original.raw_items() == exported.raw_items(), "{name}");
    }
}

#[pleat_testkit::needs(corpus)]
#[test]
fn at_200k() {
    every_request_fits_is_valid_and_is_kept(200_000);
}

#[pleat_testkit::needs(corpus)]
#[test]
fn at_128k() {
    every_request_fits_is_valid_and_is_kept(128_000);
}

#[pleat_testkit::needs(corpus)]
#[test]
fn at_32k() {
    every_request_fits_is_valid_and_is_kept(32_000);
}

#[pleat_testkit::needs(corpus)]
#[test]
fn at_16k() {
    every_request_fits_is_valid_and_is_kept(16_000);
}

#[pleat_testkit::needs(corpus)]
#[test]
fn a_replay_of_each_clients_own_run_is_within_a_tenth_of_its_recorded_bill() {
    for log in ["cc-manifest.claude", "codex-prune-tests.codex", "pi-refactor.pi"] {
        let path = corpus_folder().join(format!("native/{log}.jsonl"));
        let report =
            Sandbox::new().run_args(&["replay", "--policy=window", "--json", path.to_str().unwrap()]).json();
        let cost = |field: &str| report["totals"][0]["client"][field].as_f64().unwrap();
        assert!((cost("cost") / cost("recorded_cost") - 1.0).abs() < 0.1, "{log}: {report}");
    }
}
