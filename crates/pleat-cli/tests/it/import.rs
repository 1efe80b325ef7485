//! `pleat import`, and logs as the input of `compact`.

use insta::assert_snapshot;
use pleat_testkit::{Dialect, Request, json};

use crate::compact::{blurred, conversation};
use crate::sandbox::Sandbox;

/// A log of Claude Code whose last line is torn.
fn log() -> String {
    let row = |kind: &str, id: &str, parent: Option<&str>, text: &str| {
        let message =
            json!({"role": kind, "model": "claude-sonnet-4-5", "content": [{"type": "text", "text": text}]});
        json!({"type": kind, "uuid": id, "parentUuid": parent, "sessionId": "s", "message": message})
    };
    let question = row("user", "a", None, "Why is the build slow?");
    let answer = row("assistant", "b", Some("a"), "The linker runs out of memory.");
    format!("{question}\n{answer}\n{{\"type\": \"user\", \"uu")
}

#[test]
fn a_log_is_stored_with_its_last_words_and_once_only() {
    let sandbox = Sandbox::new();
    let first = sandbox.write("log.jsonl", log()).run("import log.jsonl --json").json();
    let id = first[0]["conversation"].as_str().unwrap();
    assert_snapshot!(blurred(sandbox.run("import log.jsonl").to_string().replace(id, "ID")), @"
    ID  log.jsonl (Claude Code log, N items, N tokens)
        left out: torn lines: N (line N)
    warning: log.jsonl: torn lines: N (line N)
    ");

    let archive = sandbox.archive();
    let hits = archive.search("linker", &Default::default()).unwrap();
    let conversations = archive.list(10).unwrap();
    assert_eq!((hits.len(), conversations.len(), conversations[0].calls), (1, 1, 0));
}

#[test]
fn a_history_of_many_windows_is_stored_whole_and_unfolded() {
    let (chat, mut sandbox) = (conversation(Dialect::Messages, 20), Sandbox::new());
    sandbox.env("PLEAT_WINDOW", "1k").env("PLEAT_KEEP_ORIGINALS", "false");
    let imported = sandbox.write("in.json", chat.body()).run("import in.json --json").json();
    let exported = sandbox.archive().export(imported[0]["conversation"].as_str().unwrap()).unwrap();
    assert_eq!(Request::parse(Dialect::Messages, exported.as_bytes()).unwrap().raw_items(), chat.items());
}

#[test]
fn a_bad_file_is_reported_and_does_not_hold_up_the_rest() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.jsonl", "").write("log.jsonl", log());
    assert_snapshot!(sandbox.run("import empty.jsonl"), @"
    error: empty.jsonl: the input is empty
    [exit 2]
    ");
    assert!(!sandbox.path("~/.local").exists());
    assert_eq!(sandbox.run("import empty.jsonl log.jsonl").code, 2);
    assert_eq!(sandbox.archive().list(10).unwrap().len(), 1);
}

#[test]
fn compact_makes_a_request_of_a_log_and_says_what_it_left_out() {
    let run = Sandbox::new().pipe(&["compact", "-"], log().as_bytes()).ok();
    assert_eq!(pleat_testkit::check(Dialect::Messages, run.stdout.as_bytes()), Ok(()));
    assert_snapshot!(blurred(run.stderr), @"
    warning: standard input: torn lines: N (line N)
    tokens   N -> N (window N trigger N)
    items    N -> N
    rungs    none (under the trigger)
    left out torn lines: N (line N); closing reply: N (line N)
    ");
}

#[test]
fn a_log_whose_last_reply_has_grown_is_still_one_conversation() {
    let sandbox = Sandbox::new();
    for reply in ["I will", "I will look."] {
        let mut chat = conversation(Dialect::Chat, 3);
        sandbox.write("in.json", chat.assistant(reply).body()).run("import in.json").ok();
    }
    assert_eq!(sandbox.archive().list(10).unwrap().len(), 1);
}

#[test]
fn a_log_keeps_its_client_session_project_and_dates_and_its_subagent_stands_under_it() {
    let rows = |extra: serde_json::Value, turns: &[(&str, &str, &str)]| {
        let row = |(kind, day, text): &(&str, &str, &str)| {
            let mut row = json!({"type": kind, "sessionId": "s1", "cwd": "/srv/shop", "message": {"content": text},
                "timestamp": format!("2025-03-{day}T09:00:00Z")});
            row.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
            format!("{row}\n")
        };
        turns.iter().map(row).collect::<String>()
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "main.jsonl",
        rows(json!({}), &[("user", "01", "Speed it up."), ("assistant", "04", "Done.")]),
    );
    let subagent = json!({"isSidechain": true, "agentId": "a1"});
    sandbox.write("agent.jsonl", rows(subagent, &[("user", "02", "Time it."), ("assistant", "03", "9 s.")]));
    sandbox.run("import agent.jsonl main.jsonl").ok();

    let listed = sandbox.run("list --json").json();
    assert_eq!((&listed[0]["session"], &listed[0]["created"]), (&json!("s1"), &json!(1_740_819_600_000_i64)));
    assert_eq!((&listed[1]["session"], &listed[1]["belongs_to"]), (&json!("s1/a1"), &listed[0]["id"]));
    let ids = [0, 1].map(|index| listed[index]["id"].as_str().unwrap());
    let table = sandbox.run("list").stdout.replace(ids[0], "FIRST").replace(ids[1], "SECOND");
    let rows: Vec<_> = table.lines().skip(1).collect();
    assert!(
        rows[0].starts_with("FIRST") && rows[0].contains("2025-03-04 09:00:00  claude-code  shop "),
        "{table}"
    );
    assert!(rows[1].starts_with("  SECOND") && rows[1].ends_with("  subagent: Time it."), "{table}");
}

/// A log of Claude Code in which the person types each of `texts`.
fn claude_log(session: &str, day: &str, texts: &[&str]) -> String {
    let row = |kind: &str, text: &str| {
        let (folder, time) = (format!("/srv/{session}"), format!("2025-03-{day}T09:00:00Z"));
        json!({"type": kind, "sessionId": session, "cwd": folder, "timestamp": time, "message": {"content": text}})
    };
    texts.iter().map(|text| format!("{}\n{}\n", row("user", text), row("assistant", "Noted."))).collect()
}

#[test]
fn found_logs_are_imported_once_and_a_forgotten_one_stays_forgotten() {
    let sandbox = Sandbox::new();
    let shop = claude_log("shop", "01", &["Use port 8443.", "Ship it."]);
    sandbox.write("~/.claude/projects/shop/a.jsonl", &shop);
    sandbox.write("~/.claude/projects/blog/b.jsonl", claude_log("blog", "02", &["Use port 80."]));
    sandbox.write("~/.claude/projects/blog/c.jsonl", r#"{"type": "new-kind", "sessionId": "c"}"#);
    assert_snapshot!(sandbox.run("import --all"), @"imported 2 logs, 1 empty");
    assert_snapshot!(sandbox.run("import --claude"), @"imported 0 logs, 2 with nothing new, 1 empty");

    let listed = sandbox.run("list --json").json();
    sandbox.run(&format!("forget {}", listed[0]["id"].as_str().unwrap())).ok();
    let torn = shop + &claude_log("shop", "03", &["Roll it back."]) + r#"{"type": "user", "mess"#;
    sandbox.write("~/.claude/projects/shop/a.jsonl", torn);
    assert!(
        sandbox.run("import --all").ok().stderr.ends_with("imported 1 log, 1 with nothing new, 1 empty\n")
    );
    let left = sandbox.run("list --json").json();
    assert_eq!((&left[0]["id"], &left[0]["items"], left.get(1)), (&listed[1]["id"], &json!(6), None));

    sandbox.run(&format!("import {}", sandbox.path("~/.claude/projects/blog/b.jsonl").display())).ok();
    assert_eq!(sandbox.archive().list(9).unwrap().len(), 2);
}

#[test]
fn a_search_is_narrowed_by_time_project_and_role_and_a_hit_is_read_with_its_neighbours() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", claude_log("shop", "01", &["Ship it.", "Use port 8443.", "Thanks."]));
    sandbox.write("b.jsonl", claude_log("blog", "09", &["Use port 80."]));
    sandbox.run("import a.jsonl b.jsonl").ok();
    let found = |flags: &str| {
        let hits = sandbox.run(&format!("search port --json {flags}")).json();
        Vec::from_iter(hits.as_array().unwrap().iter().map(|hit| hit["excerpt"].as_str().unwrap())).join(" ")
    };
    assert_eq!(found("--since 2025-03-05"), "Use port 80.");
    assert_eq!([found("--project shop"), found("--project /srv/shop/ --role user")], ["Use port 8443."; 2]);
    assert_eq!([found("--since 7d"), found("--project /srv/sh"), found("--role assistant")], [""; 3]);
    assert_eq!(sandbox.run("search port --since yesterday").code, 2);

    let printed = sandbox.run("search 8443").ok().stdout;
    assert!(
        printed.contains("  user, line 1, in ") && printed.contains("  2025-03-01  shop: Ship it.\n"),
        "{printed}"
    );
    let around = sandbox.run(&format!("read {} --around 1", printed.split(' ').next().unwrap())).ok().stdout;
    let texts: Vec<_> = around.lines().filter(|line| line.ends_with('.')).collect();
    assert_eq!(texts, ["Noted.", "Use port 8443.", "Noted."]);
}

#[test]
fn a_log_of_an_unknown_shape_is_refused_by_name() {
    let cursors = json!({"role": "user", "message": {"content": [{"type": "text", "text": "Hi."}]}});
    for (record, name) in
        [(cursors, "a Cursor transcript"), (json!({"role": "user", "text": "Hi."}), "\"text\"")]
    {
        let refused = Sandbox::new().pipe(&["import", "-"], record.to_string().as_bytes());
        assert!(refused.code == 2 && refused.stderr.contains(name), "{refused}");
    }
}
