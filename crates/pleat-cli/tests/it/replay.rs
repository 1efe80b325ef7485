//! `pleat replay`: its table, its JSON, and the files that it finds or cannot read.

use std::fs;

use pleat_testkit::{Dialect, Transcript, json, log};
use serde_json::Value;

use crate::sandbox::Sandbox;

pub(crate) const PRICES: &str =
    "[models.priced]\nprices = { input = 3, output = 15, cache_read = 0.3, cache_write = 3.75 }";

fn conversation(model: &str, exchanges: u64) -> Vec<u8> {
    let mut chat = Transcript::new(Dialect::Chat);
    chat.model(model).system("You fix builds.").user("Fix build_step0.");
    for step in 0..exchanges {
        chat.exchange("bash", json!({"command": format!("make build_step{}", step % 3)}), log(step, 700));
    }
    chat.body()
}

fn claude_log(text: &str) -> String {
    let message = json!({"role": "user", "content": text});
    format!(
        "{}\n",
        json!({"type": "user", "uuid": "1", "parentUuid": null, "sessionId": "s", "message": message})
    )
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("~/.config/pleat/pleat.toml", PRICES).write("short.json", conversation("priced", 3));
    sandbox
}

fn files(report: &Value) -> Vec<&str> {
    let paths = report["recordings"].as_array().unwrap().iter().map(|found| found["file"].as_str().unwrap());
    paths.map(|path| path.rsplit('/').next().unwrap()).collect()
}

#[test]
fn one_recording_prints_a_table_and_what_it_cannot_show() {
    insta::assert_snapshot!(sandbox().run("replay short.json --window 32k"), @r"
    short.json: request body, priced, 4 calls, window 32,000

    policy           cost  of client  peak context  mean context  folds  calls missing  names missed  lines missed  typed missed
    client alone  $0.0114       100%         2,185         1,099      0              -             -             -             -
    window        $0.0114       100%         2,185         1,099      0            0/4           0/1           0/0           0/1
    balanced      $0.0114       100%         2,185         1,099      0            0/4           0/1           0/0           0/1
    thrifty       $0.0114       100%         2,185         1,099      0            0/4           0/1           0/0           0/1
    full history  $0.0114       100%         2,185         1,099      0            0/4           0/1           0/0           0/1

    A client that compacts at its own threshold comes to $0.0114, and with pleat's balanced policy to
    $0.0114: 100%, with nothing saved.

    No policy would clearly have paid here.

    window folds only when the window is nearly full, and so forgets least.
    balanced folds once that has clearly paid for itself, or when the cache is cold anyway.
    thrifty folds as soon as that pays, and deeper, and so forgets most.

    - No usage was recorded. Sizes are pleat's estimates, and the comparison is with a client that
      compacts at its own threshold.
    - No times were recorded. The cache is taken never to expire.
    - Missed: names and long lines that a reply took from the history and that were out of view at that
      call, and typed messages that were not whole in view at the last call. Calls missing had such a
      name or line.
    - A replay cannot see changed behaviour. The agent acts as it was recorded, whatever it is shown; a
      real one might recall what it misses, read it again or go wrong. Costs are at list prices.
    ");
}

#[test]
fn folding_a_long_conversation_fits_the_window_and_costs_less_than_the_full_history() {
    let sandbox = sandbox();
    let report = sandbox
        .write("long.json", conversation("priced", 90))
        .run("replay long.json --window 12k --policy window --json")
        .json();
    let found = &report["recordings"][0];
    let (full, window) = (&found["full_history"], &found["policies"]["window"]);
    let number = |value: &Value| value.as_f64().unwrap();

    assert_eq!(found["policies"].as_object().unwrap().len(), 1);
    assert_eq!((&found["calls"], &window["calls_over_window"]), (&json!(91), &json!(0)));
    assert!(number(&window["peak_context"]) < 12_000.0 && number(&full["peak_context"]) > 50_000.0);
    assert!(number(&window["cost"]) < number(&full["cost"]) && number(&window["folds"]) > 0.0, "{found}");
    assert_eq!(number(&window["relative_cost"]), number(&window["cost"]) / number(&full["cost"]));
    assert_eq!(
        number(&window["relative_to_client"]),
        number(&window["cost"]) / number(&found["client"]["cost"])
    );
    assert!(number(&found["client"]["compactions"]) > 0.0 && found["client"]["recorded_cost"].is_null());
    let note = format!("would not have fitted the window in {} of 91 calls", full["calls_over_window"]);
    assert!(report["notes"][0].as_str().unwrap().contains(&note));
    assert!(!sandbox.path("~/.local").exists(), "the user's store was opened");
}

#[test]
fn costs_without_prices_are_relative_and_never_added_to_dollars() {
    let sandbox = sandbox();
    sandbox.write("local.json", conversation("home-made", 3));
    let totals = sandbox.run("replay short.json local.json --json").json()["totals"].take();
    assert_eq!((&totals[0]["priced"], &totals[0]["recordings"]), (&json!(true), &json!(1)));
    assert_eq!((&totals[1]["priced"], &totals[1]["full_history"]["cost"]), (&json!(false), &Value::Null));

    assert!(sandbox.run("replay short.json local.json").ok().stdout.contains("That leaves out 1 recording"));
    let table = sandbox.run("replay local.json").ok().stdout;
    assert!(table.contains("relative cost") && table.contains("No prices are known") && !table.contains('$'));
    assert_eq!(sandbox.run("replay local.json --model priced --json").json()["totals"][0], totals[0]);
}

#[test]
fn a_log_with_usage_gives_its_recorded_bill_its_title_and_its_project() {
    let usage = json!({"input_tokens": 30_000, "output_tokens": 1_000});
    let row = |kind, id, parent: Option<&str>, message| json!({"type": kind, "uuid": id, "parentUuid": parent, "sessionId": "s", "cwd": "/srv/shop", "message": message});
    let request = row("user", "1", None, json!({"content": "Fix the cart."}));
    let reply =
        row("assistant", "2", Some("1"), json!({"model": "priced", "content": "Done.", "usage": usage}));
    let sandbox = sandbox();
    let text = sandbox
        .write("log.jsonl", format!("{request}\n{reply}\n"))
        .run("replay log.jsonl short.json")
        .ok()
        .stdout;
    let row: Vec<_> =
        text.lines().nth(1).unwrap().split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect();
    assert_eq!(row, ["log.jsonl", "Fix the cart.", "shop", "1", "$0.11", "100%", "100%", "100%"]);
    assert!(text.replace('\n', " ").contains("recorded in 1 of the 2 recordings comes to $0.11."), "{text}");
    assert!(sandbox.run("replay log.jsonl --window 16k").ok().stdout.contains("would fill this window"));
}

#[test]
fn a_bad_file_is_reported_and_the_rest_go_on() {
    let sandbox = sandbox();
    let torn = claude_log("Hello.") + r#"{"type":"assist"#;
    let run = sandbox
        .write("empty.json", "")
        .write("torn.jsonl", torn)
        .run("replay empty.json short.json ./short.json torn.jsonl --json");
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((run.code, files(&report)), (2, vec!["short.json", "torn.jsonl"]));
    assert_eq!(report["failures"][0]["file"], "empty.json");
    assert_eq!(report["recordings"][1]["skipped"]["torn"], json!({"count": 1, "first_lines": [2]}));
    assert!(run.stderr.starts_with("error: empty.json: "), "{}", run.stderr);
    assert!(run.stderr.ends_with("warning: torn.jsonl: torn lines: 1 (line 2)\n"), "{}", run.stderr);
}

#[test]
fn a_clients_logs_are_found_and_a_bad_one_among_them_is_only_a_warning() {
    let sandbox = sandbox();
    insta::assert_snapshot!(sandbox.run("replay --claude"), @r"
    error: there are no logs in ~/.claude/projects
    help: name a log's file, or set CLAUDE_CONFIG_DIR to the client's folder
    [exit 2]
    ");
    let rollout =
        json!({"type": "response_item", "payload": {"type": "message", "role": "user", "content": "Hi."}});
    sandbox
        .write("~/.claude/projects/shop/old.jsonl", "not a log")
        .write("~/.claude/projects/shop/new.jsonl", claude_log("Hi."));
    sandbox.write("~/.codex/sessions/2026/01/05/rollout-a.jsonl", rollout.to_string());
    let old =
        fs::File::options().write(true).open(sandbox.path("~/.claude/projects/shop/old.jsonl")).unwrap();
    old.set_modified(std::time::UNIX_EPOCH).unwrap();

    let run = sandbox.run("replay --claude --codex --json");
    assert!(run.stderr.starts_with("warning: ") && run.stderr.contains("old.jsonl"), "{}", run.stderr);
    assert_eq!(files(&run.json()), ["new.jsonl", "rollout-a.jsonl"]);
    assert_eq!(sandbox.run("replay --claude --last 1").ok().stderr, "");
}

#[test]
fn the_page_never_overwrites_a_log() {
    let sandbox = sandbox();
    insta::assert_snapshot!(sandbox.run("replay --html short.json other.json"), @r"
    error: --html short.json: it exists and is no .html file, so it will not be overwritten
    [exit 2]
    ");
    assert_eq!(fs::read(sandbox.path("short.json")).unwrap(), conversation("priced", 3));
}

#[test]
fn the_page_tells_of_the_largest_recordings_only_and_masks_keys() {
    let (sandbox, key) = (sandbox(), format!("sk-ant-api03-{}", "aB3dE5gH7j".repeat(9)));
    for size in 1..=7 {
        let body = String::from_utf8(conversation("priced", size * 2)).unwrap();
        sandbox.write(
            &format!("{size}.json"),
            body.replace("Fix build_step0.", &format!("Task {size} with {key}")),
        );
    }
    sandbox.run("replay 3.json 1.json 7.json 5.json 2.json 6.json 4.json --window 8k --policy window --html page.html").ok();
    let page = fs::read_to_string(sandbox.path("page.html")).unwrap();
    let titles: Vec<_> = page.split("<h1><bdi>Task ").skip(1).map(|rest| &rest[..1]).collect();
    assert_eq!(titles, ["7", "6", "5", "4", "3"]);
    assert!(page.contains("What was folded away") && !page.contains("aB3dE5gH7j"));
}
