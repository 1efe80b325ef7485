//! `pleat doctor`. Every upstream that it calls here is a server of the test's own.

use std::fs;
use std::io::Read;
use std::net::TcpListener;
use std::thread;

use pleat_testkit::{Dialect, FakeProvider, Transcript};

use crate::run::stand_in::install;
use crate::sandbox::Sandbox;

fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let bin = sandbox.path("~/bin");
    sandbox.env("PATH", bin.to_str().unwrap());
    sandbox
}

#[test]
fn a_fresh_machine_is_healthy_and_stays_untouched() {
    let sandbox = sandbox();
    install(&sandbox, "codex", "echo codex-cli 1.2.3");
    insta::assert_snapshot!(sandbox.run("doctor --offline"), @r"
    ok       config    no file, so the defaults hold
    ok       store     ~/.local/share/pleat/store.db will be made at first use
    skipped  upstream  https://api.openai.com (chat, responses) was not called
    skipped  upstream  https://api.anthropic.com (messages) was not called
    skipped  upstream  https://generativelanguage.googleapis.com (gemini) was not called
    skipped  claude    not on PATH
                       fix: install it with `npm install -g @anthropic-ai/claude-code`
    ok       codex     codex-cli 1.2.3 at ~/bin/codex
    skipped  gemini    not on PATH
                       fix: install it with `npm install -g @google/gemini-cli`
    skipped  opencode  not on PATH
                       fix: install it with `npm install -g opencode-ai`
    ");
    assert!(!sandbox.path("~/.local").exists());
}

#[test]
fn an_upstream_is_called_without_a_key_and_its_silence_is_a_fault() {
    let (mut sandbox, provider) = (sandbox(), FakeProvider::start());
    let rude = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = format!("http://me:secret@{}", rude.local_addr().unwrap());
    thread::spawn(move || rude.accept().unwrap().0.read(&mut [0; 1024]));
    sandbox.env("OPENAI_API_KEY", "secret");

    let run =
        sandbox.run(&format!("doctor --json --upstream {} --messages-upstream {silent}", provider.url()));
    let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((run.code, &report["ok"]), (1, &false.into()));
    assert_eq!([&report["checks"][2]["status"], &report["checks"][3]["status"]], ["ok", "fault"]);
    assert!(report["checks"][3]["fix"].as_str().unwrap().starts_with("start that server"));
    assert!(!run.stdout.contains("secret"));
    assert_eq!(provider.other_requests()[0].header("authorization"), None);
}

#[test]
fn each_fault_comes_with_its_fix() {
    let sandbox = sandbox();
    install(&sandbox, "claude", "exit 3");
    sandbox.write("pleat.toml", "windw = 8000");
    let run = sandbox.run("doctor --offline");
    assert_eq!(run.code, 1);
    for said in ["FAULT    config", "did you mean `window`?", "FAULT    claude", "fix: install it with"] {
        assert!(run.stdout.contains(said), "{run}");
    }

    sandbox.write("pleat.toml", "").write("notes.txt", "This is no store, however long it goes on.");
    for store in ["notes.txt", "notes.txt/log.db"] {
        let run = sandbox.run(&format!("doctor --offline --store {store}"));
        assert!(run.stdout.contains("FAULT    store") && run.stdout.contains("--store"), "{run}");
    }
}

#[test]
fn verify_finds_an_altered_original() {
    let sandbox = sandbox();
    sandbox.write("chat.json", Transcript::new(Dialect::Chat).user("Pay invoice 4417 today.").body());
    sandbox.run("import chat.json --store log.db").ok();
    let doctor = "doctor --offline --verify --store log.db";
    assert!(sandbox.run(doctor).ok().stdout.contains("ok       contents  every hash and reference holds"));

    let mut bytes = fs::read(sandbox.path("log.db")).unwrap();
    let at = memchr::memmem::find(&bytes, br#"content":"Pay invoice 4417"#).unwrap();
    bytes[at + 10] = b'S';
    sandbox.write("log.db", bytes);
    let run = sandbox.run(doctor);
    assert!(run.code == 1 && run.stdout.contains("FAULT    contents"), "{run}");
}
