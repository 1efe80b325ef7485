//! What an earlier release stored opens whole, and its folds replay the same bytes.
//!
//! The fixtures are never made again. A new format adds a store of its own beside them.

use std::fs;
use std::path::PathBuf;

use crate::sandbox::Sandbox;

fn fixture(name: &str) -> Vec<u8> {
    fs::read([env!("CARGO_MANIFEST_DIR"), "tests", "fixtures", name].iter().collect::<PathBuf>()).unwrap()
}

#[test]
fn a_store_of_format_1_replays_its_fold_and_goes_on_from_its_ledger() {
    check_replay("format-1");
}

#[test]
fn a_store_of_format_2_replays_its_fold_and_goes_on_from_its_ledger() {
    check_replay("format-2");
}

/// `FORMAT.db` was written by `pleat compact format-1.history.json --window 4k`, which printed `FORMAT.view.json`.
fn check_replay(format: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("old.db", fixture(&format!("{format}.db")));
    sandbox.write("history.json", fixture("format-1.history.json"));

    let exported = sandbox.run("export --store old.db").json();
    assert_eq!(
        exported,
        serde_json::from_slice::<serde_json::Value>(&fixture("format-1.history.json")).unwrap()
    );
    let replayed = sandbox.run("compact history.json --window 4k --store old.db --report report.json").ok();
    assert_eq!(replayed.stdout.as_bytes(), fixture(&format!("{format}.view.json")));
    let report: serde_json::Value =
        serde_json::from_slice(&fs::read(sandbox.path("report.json")).unwrap()).unwrap();
    assert_eq!((&report["replayed"], &report["fold"]), (&true.into(), &serde_json::Value::Null));

    let mut longer = exported;
    let turn = serde_json::json!([{"role": "assistant", "content": "Done."}, {"role": "user", "content": "Now the docs."}]);
    longer["messages"].as_array_mut().unwrap().extend(turn.as_array().unwrap().clone());
    sandbox.write("longer.json", longer.to_string());
    let refolded = sandbox.run("compact longer.json --window 4k --store old.db --force").ok();
    assert!(refolded.stderr.contains("fold") && refolded.stdout.contains("Never edit the generated files."));
    assert_eq!(sandbox.archive_at("old.db").verify().unwrap(), []);
}

#[test]
fn a_store_of_format_1_is_described_once_and_keeps_its_dates() {
    let sandbox = Sandbox::new();
    sandbox.write("old.db", fixture("format-1.db"));
    let store = pleat_context::store::open(sandbox.path("old.db").to_str().unwrap()).unwrap();
    let record = || store.conversations(None, 1).unwrap().remove(0);
    let before = record();

    let listed = [(); 2].map(|()| sandbox.run("list --json --store old.db").json());
    assert_eq!((&listed[0][0]["kind"], &listed[0]), (&"main".into(), &listed[1]));
    assert_eq!((record().revision, record().updated), (before.revision + 1, before.updated));
}
