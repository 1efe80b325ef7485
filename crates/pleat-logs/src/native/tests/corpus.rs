//! Compares real logs with conversions that were made independently, where they are at hand.

use std::fs;
use std::path::Path;

use pleat_core::wire::request::Request;
use serde_json::Value;

use super::history;
use crate::read;

#[pleat_testkit::needs(corpus)]
#[test]
fn real_logs_give_the_reference_requests() {
    let corpus = pleat_testkit::corpus_folder();
    let logs = fs::read_dir(corpus.join("native")).unwrap();
    let mut compared = 0;
    for log in logs.map(|entry| entry.unwrap().path()) {
        let name = log.file_name().unwrap().to_str().unwrap();
        match name.split('.').collect::<Vec<_>>()[..] {
            [session, "claude" | "codex" | "pi", "jsonl"] => compare(&log, session, &corpus),
            _ => continue,
        }
        compared += 1;
    }
    assert!(compared > 0);
}

fn compare(log: &Path, session: &str, corpus: &Path) {
    let input = read(log, None).unwrap();
    assert!(input.skipped.faults().is_empty(), "{session}: {}", input.skipped);
    assert!(input.times.iter().all(Option::is_some), "{session}");
    assert_eq!(Request::parse(input.dialect, input.body()).unwrap().items().len(), input.times.len());

    let reference = read(&corpus.join(format!("requests/{session}.{}.json", input.dialect)), None).unwrap();
    assert_eq!(input.model, reference.model, "{session}");
    let (ours, theirs) = (history(input.body()), history(reference.body()));
    assert_eq!(ours.len(), theirs.len(), "{session}");
    let queued = queued_prompts(log);
    for (index, (mut ours, theirs)) in ours.into_iter().zip(theirs).enumerate() {
        // The references have no null fields, and lack what the user typed while the agent was working.
        ours.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        if let Some(blocks) = ours.get_mut("content").and_then(Value::as_array_mut) {
            blocks.retain(|block| !queued.contains(&block["text"]));
        }
        assert!(
            ours == theirs,
            "{session}, item {index}:\n{:.600}\n{:.600}",
            ours.to_string(),
            theirs.to_string()
        );
    }
}

fn queued_prompts(log: &Path) -> Vec<Value> {
    let text = fs::read_to_string(log).unwrap();
    let rows = text.lines().filter(|line| line.contains("\"queued_command\""));
    let prompts = rows.map(|row| serde_json::from_str::<Value>(row).unwrap()["attachment"]["prompt"].clone());
    prompts.filter(Value::is_string).collect()
}
