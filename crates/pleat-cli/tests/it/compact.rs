//! `pleat compact`.

use std::fs;

use insta::assert_snapshot;
use pleat_testkit::{Dialect, Request, Transcript, check, count, extends, json, log, prose};
use serde_json::Value;

use crate::sandbox::Sandbox;

const SAMPLE: &str = include_str!("../../../../examples/sample-conversation.json");

/// A conversation of about 600 tokens a round, which opens with a rule.
pub(crate) fn conversation(dialect: Dialect, rounds: u64) -> Transcript {
    let mut chat = Transcript::new(dialect);
    chat.system("Be brief.").user("Fix the build. Never touch the vendor folder.");
    for round in 0..rounds {
        chat.exchange("bash", json!({"command": format!("make step{round}")}), log(round, 500));
        chat.assistant(prose(round, 40)).user(format!("Go on with step {}.", round + 1));
    }
    chat
}

fn holding(chat: &Transcript) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", chat.body());
    sandbox
}

/// The report of a run that must succeed.
pub(crate) fn report(sandbox: &Sandbox, line: &str) -> Value {
    sandbox.run(&format!("{line} --report report.json")).ok();
    report_of(sandbox)
}

pub(crate) fn report_of(sandbox: &Sandbox) -> Value {
    serde_json::from_slice(&fs::read(sandbox.path("report.json")).unwrap()).unwrap()
}

/// `text` with each figure as `N` and each handle as `pleat:H`, which differ with the counting and the format.
pub(crate) fn blurred(text: impl ToString) -> String {
    let blur = |word: &str| match word.trim_end() {
        handle if handle.starts_with("pleat:") => word.replace(handle, "pleat:H"),
        figure if figure.starts_with(char::is_numeric) => {
            format!("N{}", word.trim_start_matches(|c: char| c.is_numeric() || c == ','))
        }
        _ => word.to_owned(),
    };
    text.to_string().split_inclusive([' ', '\n']).map(blur).collect()
}

#[test]
fn the_sample_folds_with_no_set_up() {
    let sandbox = Sandbox::new();
    let run = sandbox.write("sample.json", SAMPLE).run("compact sample.json --window 16k").ok();
    assert_snapshot!(blurred(&run.stderr), @"
    tokens   N -> N (window N trigger N)
    items    N -> N
    rungs    fold (ledger)
    handle   pleat:H
    ");

    assert_eq!(check(Dialect::Messages, run.stdout.as_bytes()), Ok(()));
    let request = Request::parse(Dialect::Messages, run.stdout.as_bytes()).unwrap();
    for kept in ["never change anything under tests/data/", "Don't add any dependency", "tally/invoice.py"] {
        assert!(request.shows(kept), "{kept}");
    }
    assert!(request.last_text().contains("a credit note has negative quantities"));
    assert!(sandbox.path("~/.local/share/pleat/store.db").exists());
}

#[test]
fn a_request_that_needs_nothing_comes_out_byte_for_byte() {
    let run = Sandbox::new().pipe(&["compact", "-"], SAMPLE.as_bytes()).ok();
    assert_eq!(run.stdout, SAMPLE);
    assert_snapshot!(blurred(run.stderr), @"
    tokens   N -> N (window N trigger N)
    items    N -> N
    rungs    none (under the trigger)
    ");
}

#[test]
fn a_fold_is_replayed_on_the_same_history_and_on_a_longer_one() {
    for &dialect in Dialect::ALL {
        let mut chat = conversation(dialect, 20);
        let sandbox = holding(&chat);
        let first = sandbox.run("compact in.json --window 8k").ok().stdout;
        assert_eq!(check(dialect, first.as_bytes()), Ok(()));
        assert!(count(dialect, first.as_bytes()) < 8_000 && count(dialect, &chat.body()) > 8_000);

        let again = sandbox.run("compact in.json --window 8000").ok();
        assert_eq!(again.stdout, first);
        assert!(again.stderr.contains("none (replayed from the store)"), "{}", again.stderr);

        sandbox.write("in.json", chat.assistant("Done.").user("Thanks.").body());
        let longer = sandbox.run("compact in.json --window 8k").ok().stdout;
        assert!(extends(dialect, first.as_bytes(), longer.as_bytes()) && longer.contains("Thanks."));
        assert_eq!(sandbox.run("compact in.json --window 100k").ok().stdout.as_bytes(), chat.body());
    }
}

#[test]
fn its_own_output_with_new_turns_is_good_input() {
    let sandbox = holding(&conversation(Dialect::Chat, 20));
    let mut body = sandbox.run("compact in.json --window 8k").json();
    for round in 0..20 {
        let turn = [("assistant", prose(round, 500)), ("user", "More.".to_owned())];
        body["messages"]
            .as_array_mut()
            .unwrap()
            .extend(turn.map(|(role, text)| json!({"role": role, "content": text})));
    }
    let second = sandbox.write("in.json", body.to_string()).run("compact in.json --window 8k").ok().stdout;
    assert!(count(Dialect::Chat, second.as_bytes()) < 8_000);
    assert_eq!(second.matches("Never touch the vendor folder.").count(), 1);
    assert!(second.contains("bash ×20"), "the first ledger is resumed");

    let [child, parent] = &sandbox.archive().list(3).unwrap()[..] else { unreachable!() };
    let warning = format!("it went on from {}, which still holds", parent.id);
    assert!(sandbox.run_args(&["forget", &child.id]).ok().stderr.contains(&warning));
}

#[test]
fn the_report_never_takes_the_place_of_the_store() {
    let sandbox = holding(&conversation(Dialect::Chat, 2));
    for _before_and_after_it_exists in 0..2 {
        let run = sandbox.run("compact in.json --store log.db --report ./log.db");
        assert!(run.code == 2 && run.stderr.contains("it is the store"), "{run}");
        sandbox.run("compact in.json --store log.db").ok();
    }
}

#[test]
fn bare_items_come_out_in_the_shape_that_they_came_in() {
    let (chat, sandbox) = (conversation(Dialect::Responses, 20), Sandbox::new());
    sandbox
        .write("array.json", format!("[{}]", chat.items().join(",")))
        .write("lines.jsonl", chat.items().join("\r\n"));
    let array = sandbox.run("compact array.json --window 8k").json();
    let lines = sandbox.run("compact lines.jsonl --window 8k").ok().stdout;
    assert_eq!(
        array,
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect::<Value>()
    );
    assert!(lines.lines().count() < chat.items().len() / 2);
}

#[test]
fn an_unknown_model_gets_a_warning_and_the_flag_names_one() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", r#"[{"role": "user", "content": "Hello."}]"#);
    let warning = |flags| {
        sandbox.run(&format!("compact in.json {flags}")).ok().stderr.lines().next().unwrap().to_owned()
    };
    assert_snapshot!(warning(""), @"warning: the input names no model, so 128,000 tokens are assumed; set --window");
    assert_snapshot!(warning("--model mine"), @r#"warning: the window of the model "mine" is unknown, so 128,000 tokens are assumed; set --window"#);
    assert!(!warning("--model mine --window 8k").starts_with("warning"));
    assert_eq!(report(&sandbox, "compact in.json --model gpt-5")["window"], 272_000);
}

#[test]
fn force_folds_a_request_that_fits_and_a_pin_stays_whole() {
    let sandbox = holding(&conversation(Dialect::Chat, 20));
    assert_eq!(report(&sandbox, "compact in.json --window 32k")["fold"], Value::Null);
    let shows_first_result = |flags| {
        let run = sandbox.run(&format!("compact in.json --window 32k --force --store :memory: {flags}")).ok();
        Request::parse(Dialect::Chat, run.stdout.as_bytes()).unwrap().shows(log(0, 500).trim())
    };
    assert_eq!((shows_first_result(""), shows_first_result("--pin 3")), (false, true));
}

#[test]
fn a_dry_run_prints_what_a_real_one_would_and_creates_no_store() {
    let sandbox = holding(&conversation(Dialect::Chat, 20));
    let dry = sandbox.run("compact in.json --window 8k --store a.db --dry-run").ok();
    assert!(dry.stderr.contains("nothing was stored") && !sandbox.path("a.db").exists());
    assert_eq!(dry.stdout, sandbox.run("compact in.json --window 8k --store a.db").ok().stdout);
}

#[test]
fn skills_and_notes_are_added_once_and_then_replayed() {
    let sandbox = holding(Transcript::new(Dialect::Chat).user("Please $release to the staging database."));
    sandbox.write("skills/release/SKILL.md", "---\ndescription: Cuts a release\n---\nTag, then publish.");
    sandbox.write("notes/staging.md", "The staging database listens on port 6432.");
    let line = "compact in.json --skills skills --memory notes";
    let first = sandbox.run(line).ok().stdout;
    assert!(first.contains("Tag, then publish.") && first.contains("port 6432"));
    assert_eq!(sandbox.write("notes/staging.md", "The staging database moved.").run(line).ok().stdout, first);
    assert!(!sandbox.run("compact in.json").ok().stdout.contains("port 6432"));
}

#[test]
fn bad_input_names_its_cause_and_place_and_creates_no_store() {
    let sandbox = holding(&conversation(Dialect::Chat, 1));
    sandbox
        .write("torn.json", "{\"messages\": [\n  {\"role\": \"user\" \"content\": \"hi\"}]}")
        .write("other.json", r#"{"name": "app"}"#);
    let lines = [
        "torn.json",
        "other.json",
        "-",
        "in.json --pin 6",
        "in.json --report no/r.json",
        "in.json --report in.json",
        "in.json --summarizer localhost:1",
        "in.json --skills none",
        "in.json --window wide",
    ];
    let transcript =
        lines.map(|line| format!("$ pleat compact {line}\n{}\n", sandbox.run(&format!("compact {line}"))));
    assert_snapshot!(transcript.concat(), @r#"
    $ pleat compact torn.json
    error: torn.json: malformed JSON at line 2, column 19: expected `,` or `}`
     2 |   {"role": "user" "content": "hi"}]}
       :                   |
       :                   `-- here
    [exit 2]
    $ pleat compact other.json
    error: other.json: not a conversation: found an object with "name" at line 1, column 1
     1 | {"name": "app"}
       : |
       : `-- here
    help: give one request body (an object with "messages" or "input"), an array or JSON Lines of its items, or a log of Claude Code, Codex, OpenCode, Gemini CLI, Cline or pi
    [exit 2]
    $ pleat compact -
    error: standard input: the input is empty
    [exit 2]
    $ pleat compact in.json --pin 6
    error: cannot pin item 6: the history has 6 items, counted from 0
    [exit 2]
    $ pleat compact in.json --report no/r.json
    error: cannot write the report to no/r.json: its folder does not exist
    [exit 2]
    $ pleat compact in.json --report in.json
    error: cannot write the report to in.json: it is the input
    [exit 2]
    $ pleat compact in.json --summarizer localhost:1
    error: summarizer.url: expected a URL such as http://localhost:8080/v1, but it does not start with http:// or https://
    [exit 2]
    $ pleat compact in.json --skills none
    error: there is no folder at none
    [exit 2]
    $ pleat compact in.json --window wide
    error: invalid value 'wide' for '--window <TOKENS>': "wide" is not a number of tokens: expected a number above zero, such as 128000, 128k or 1m

    For more information, try '--help'.
    [exit 2]
    "#);
    assert!(!sandbox.path("~/.local").exists());
}

#[test]
fn a_request_that_cannot_fit_gets_the_sizes_of_its_parts() {
    let run = holding(Transcript::new(Dialect::Chat).system(prose(1, 9_000)).user("Hello."))
        .run("compact in.json --window 8k");
    assert_eq!(run.code, 3);
    assert_snapshot!(blurred(run.stdout + &run.stderr), @"
    error: the request cannot be made to fit: it needs N tokens (system prompt N tools N pinned items N history N), and a window of N leaves N
    help: use a larger window, or shorten the system prompt, the tools or the pinned items
    ");
}

#[test]
fn a_file_that_is_no_store_is_a_failure_and_is_left_alone() {
    let chat = conversation(Dialect::Chat, 1);
    let sandbox = holding(&chat);
    assert_snapshot!(sandbox.run("compact in.json --store in.json"), @"
    error: cannot open the store at in.json: the file is not a pleat store
    [exit 1]
    ");
    assert_eq!(fs::read(sandbox.path("in.json")).unwrap(), chat.body());
}

#[test]
fn a_closed_pipe_is_a_clean_exit() {
    let sandbox = holding(&conversation(Dialect::Chat, 1));
    for args in [&["compact", "in.json"][..], &["completions", "bash"], &["skills"], &["--help"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status =
            sandbox.command(args).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{args:?}");
    }
}

#[test]
fn processes_that_share_a_store_agree_on_one_fold() {
    let sandbox = holding(&conversation(Dialect::Messages, 20));
    let start =
        |_| sandbox.command(&["compact", "in.json", "--window", "8k", "--store", "a.db"]).spawn().unwrap();
    let runs = [0, 1, 2].map(start).map(|child| sandbox.ended(child.wait_with_output().unwrap()).ok());
    assert!(runs.iter().all(|run| run.stdout == runs[0].stdout));
    assert_eq!(runs.iter().filter(|run| run.stderr.contains("replayed")).count(), 2);
}
