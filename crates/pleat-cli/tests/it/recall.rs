//! The commands that read and administer a store, on a log that an Engine in this process writes.

use std::io::{BufRead, BufReader, Read};
use std::process::Child;

use pleat_context::{Engine, FoldReason, PrepareOptions, Report, store};
use pleat_testkit::{Dialect, Provider, Transcript, json, log, prose};

use crate::sandbox::Sandbox;

const NOTES: &str = "first\r\nflag --dry-run \u{1b}[2J(wren_4417)\r\n折叠 last";

/// An agent at work, and a terminal beside it.
struct Session {
    sandbox: Sandbox,
    engine: Engine,
    provider: Provider,
    chat: Transcript,
}

impl Session {
    fn new() -> Self {
        Self::in_sandbox(Sandbox::new())
    }

    fn in_sandbox(mut sandbox: Sandbox) -> Self {
        sandbox.env("PLEAT_STORE", "store.db");
        let store = store::open(sandbox.path("store.db").to_str().unwrap()).unwrap();
        let engine = Engine::builder().store(store).window(32_000).build().unwrap();
        let mut chat = Transcript::new(Dialect::Chat);
        chat.system("Be brief.").user("Ship the release.").exchange(
            "bash",
            json!({"command": "deploy --plan"}),
            NOTES,
        );
        for seed in 0..10 {
            chat.assistant(prose(seed, 1_500)).exchange("bash", json!({"command": "make"}), log(seed, 100));
        }
        Self { sandbox, engine, provider: Provider::default(), chat }
    }

    fn send(&self, options: PrepareOptions) -> Report {
        let prepared = self.engine.prepare_with(self.chat.body(), &options).unwrap();
        let _ =
            prepared.receipt.report_reply(&self.provider.call(Dialect::Chat, &prepared.body).body).unwrap();
        prepared.report
    }

    fn next_turn(&mut self) -> Report {
        self.chat.assistant("Done.").user("Go on.");
        self.send(PrepareOptions::new())
    }

    /// Returns the conversation's id and the span's handle.
    fn fold(&self) -> (String, String) {
        let report = self.send(PrepareOptions::new().force());
        (report.conversation.unwrap(), report.handle.unwrap().to_string())
    }

    fn notes(&self) -> String {
        self.sandbox.run("search wren_4417 --json").json()[0]["handle"].as_str().unwrap().to_owned()
    }

    fn run(&self, line: &str) -> String {
        self.sandbox.run(line).to_string()
    }
}

#[test]
fn a_folded_result_is_found_and_read_back_exactly() {
    let session = Session::new();
    let ((id, span), notes) = (session.fold(), session.notes());
    let line = NOTES.lines().nth(1).unwrap();

    for query in ["--dry-run", "flag (wren_4417)"] {
        let hits = session.run(&format!("search {query} --limit 1 --handle {span}"));
        assert!(hits.starts_with(&format!("{notes}  tool, line 2, in {id}  20")), "{hits}");
        assert!(hits.ends_with(&format!("  Ship the release.\n    {line}\n")), "{hits}");
    }
    assert_eq!(session.run(&format!("read {notes} --all")), NOTES);
    assert_eq!(session.run(&format!("read {notes} --raw")), session.chat.items()[3]);
    assert_eq!(
        session.run(&format!("read {notes} --lines 1")),
        "first\r\n[lines 1 to 1 of 3; go on with --line 2]\n"
    );
    assert_eq!(
        session.run(&format!("read {notes} --line 3 --bytes 4")),
        "折[lines 3 to 3 of 3; go on with --line 3 --offset 3]\n"
    );
    assert_eq!(session.sandbox.run(&format!("tail {notes} -n 1 --json")).json()["text"], "折叠 last");
    assert_eq!(
        session.run(&format!("grep -iF -C1 (WREN_ {span}")),
        format!("[{notes} tool]\n1-first\n2:{line}\n3-折叠 last\n")
    );
}

#[test]
fn list_show_and_export_describe_the_latest_conversation() {
    let session = Session::new();
    let (id, span) = session.fold();
    let listed = session.run("list");
    assert!(
        listed.lines().nth(1).is_some_and(|row| row.starts_with(&id) && row.ends_with("Ship the release."))
    );
    assert_eq!(session.sandbox.run("list --json").json()[0]["folds"], 1);

    let shown = session.run("show");
    assert!(
        shown.contains("ledger (ordered): ") && shown.contains("\n[system, head] Be brief.\n"),
        "{shown}"
    );
    assert!(shown.contains(&format!("\n[{span} user, checkpoint]\n")), "{shown}");
    assert_eq!(session.sandbox.run(&format!("show {} --json", &id[..4])).json()["folds"][0]["handle"], span);

    for name in ["", &id, &span] {
        assert_eq!(session.run(&format!("export {name}")).as_bytes(), session.chat.body());
    }
    let start = session.sandbox.run(&format!("export --to {}", session.notes())).json();
    assert_eq!(start["messages"].as_array().unwrap().len(), 4);
}

#[test]
fn a_wrong_name_is_exit_2_and_no_command_creates_a_store() {
    let sandbox = Sandbox::new();
    let unknown = "error: nothing is stored as pleat:nope\n[exit 2]";
    for command in
        ["read", "tail", "grep x", "show", "export", "export --to", "forget", "fold", "pin", "watch"]
    {
        assert_eq!(sandbox.run(&format!("{command} pleat:nope --store new/store.db")).to_string(), unknown);
    }
    assert_eq!(sandbox.run("unfold").to_string(), "error: the store has no conversations\n[exit 2]");
    assert_eq!(sandbox.run("list --json").json(), json!([]));
    assert_eq!(sandbox.run("search x").to_string(), "nothing matches\n");
    for wrong in ["read ../etc", "forget", "forget x --older-than 1d", "forget --older-than soon"] {
        assert_eq!(sandbox.run(wrong).code, 2, "{wrong}");
    }
    assert!(!sandbox.path("new").exists() && !sandbox.path("~/.local").exists());
}

#[test]
fn forget_removes_one_conversation_of_one_tenant() {
    let mut session = Session::new();
    let (id, span) = session.fold();
    session.engine = session.engine.for_tenant("ada");
    let (theirs, _) = session.fold();

    assert_eq!(session.sandbox.run(&format!("read {span} --tenant ada")).code, 2);
    let note = "note: this store has conversations of tenants, which need --tenant NAME";
    assert_eq!(session.run("forget --older-than 1d"), format!("{note}\nforgot 0 conversations\n"));
    assert_eq!(session.run(&format!("forget {span}")), format!("{id}\n{note}\nforgot 1 conversation\n"));
    assert_eq!(session.run("search wren_4417"), format!("{note}\nnothing matches\n"));
    assert_eq!(
        session.sandbox.run("forget --older-than 0s --tenant ada --json").json(),
        json!({"forgotten": [theirs]})
    );
}

#[test]
fn orders_from_another_process_reach_the_next_request() {
    let mut session = Session::new();
    assert!(!session.next_turn().changed);
    session.sandbox.run(&format!("pin {}", session.notes())).ok();
    session.sandbox.run("fold --focus tokens").ok();
    assert_eq!(session.next_turn().fold.unwrap().reason, FoldReason::Ordered);
    assert!(session.provider.last_request().shows(NOTES));

    session.sandbox.run("unfold").ok();
    assert!(!session.next_turn().changed);
}

/// Ends a command that runs until it is stopped, even if the test fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ended = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn watch_waits_for_a_store_and_prints_each_call_and_later_its_answer() {
    let sandbox = Sandbox::new();
    let mut watch = Running(sandbox.command(&["watch", "--store", "store.db"]).spawn().unwrap());
    let mut stderr = BufReader::new(watch.0.stderr.take().unwrap());
    stderr.read_line(&mut String::new()).unwrap();
    let mut lines = BufReader::new(watch.0.stdout.take().unwrap()).lines();
    let mut next = || lines.next().unwrap().unwrap().split_once("  #1  ").unwrap().1.to_owned();

    let session = Session::in_sandbox(sandbox);
    let prepared = session.engine.prepare_with(session.chat.body(), &PrepareOptions::new().force()).unwrap();
    assert!(next().starts_with("folded    ledger (ordered): "));
    assert!(next().starts_with("sent      fake-model, "));
    prepared.receipt.report_usage(None).unwrap();
    assert_eq!(next(), "answered  no usage reported");
}

#[cfg(unix)]
#[test]
fn stored_text_sends_no_escape_to_a_terminal() {
    let session = Session::new();
    let (_, notes) = (session.fold(), session.notes());
    for args in
        [&["read", &notes][..], &["tail", &notes], &["grep", "wren", &notes], &["search", "wren_4417"]]
    {
        let terminal = nix::pty::openpty(None, None).unwrap();
        assert!(
            session
                .sandbox
                .command(args)
                .stdout(terminal.slave.try_clone().unwrap())
                .status()
                .unwrap()
                .success()
        );
        let mut screen = BufReader::new(std::fs::File::from(terminal.master)).take(4_096);
        let mut shown = Vec::new();
        screen.read_until(b')', &mut shown).unwrap();
        assert!(String::from_utf8(shown).unwrap().ends_with("--dry-run \u{FFFD}[2J(wren_4417)"));
    }
}

#[test]
fn a_users_conversations_are_listed_and_forgotten_together() {
    let sandbox = Sandbox::new();
    let engine = pleat_context::Engine::builder()
        .store(pleat_context::store::open(sandbox.path("u.db").to_str().unwrap()).unwrap())
        .build()
        .unwrap();
    for (user, text) in [("ann", "one"), ("ann", "two"), ("bob", "one")] {
        engine.for_user(user).prepare(format!(r#"{{"model":"gpt-5","input":"{text}"}}"#)).unwrap();
    }
    assert!(sandbox.run("list --store u.db").ok().stderr.contains("--user NAME"));
    assert_eq!(sandbox.run("list --store u.db --user ann --json").json().as_array().unwrap().len(), 2);
    assert_eq!(sandbox.run("forget --store u.db --user ann --all").ok().stdout.lines().count(), 2);
    assert_eq!(sandbox.run("list --store u.db --users").ok().stdout, "bob\n");
}
