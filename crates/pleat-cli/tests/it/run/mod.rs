//! `pleat run`, with a script that stands in for the client.

mod clients;
mod clouds;
mod gemini;
mod processes;
pub(crate) mod stand_in;

use std::net::TcpListener;

use pleat_testkit::{Dialect, FakeProvider, Transcript, json, log};

use self::stand_in::{Stage, post};

fn long_history() -> Transcript {
    let mut chat = Transcript::new(Dialect::Chat);
    chat.model("gpt-4.1").user("Mend the build.");
    for step in 0..16 {
        chat.exchange("bash", json!({"command": format!("make step{step}")}), log(step, 900));
    }
    chat
}

#[test]
fn a_base_url_that_was_set_becomes_the_upstream() {
    let (mut stage, openai, anthropic) = (Stage::new(), FakeProvider::start(), FakeProvider::start());
    stage.sandbox.env("OPENAI_BASE_URL", &format!("{}/team", openai.url()));
    stage.sandbox.env("ANTHROPIC_BASE_URL", &anthropic.url());
    let client = stage.start("run -- agent --window 5");
    assert_eq!(client.arguments, ["--window", "5"]);

    client.call(&format!("{}/chat/completions", client.variable("OPENAI_BASE_URL")), Dialect::Chat, "");
    client.call(&format!("{}/v1/messages", client.variable("ANTHROPIC_BASE_URL")), Dialect::Messages, "");
    assert_eq!(openai.last_request().path, "/team/chat/completions");
    assert_eq!(anthropic.last_request().header("authorization"), Some("Bearer secret"));
    assert_eq!(stage.configured.calls(), 0);
}

#[test]
fn a_flag_overrides_the_base_url_and_the_config_serves_the_rest() {
    let (mut stage, own, flagged) = (Stage::new(), FakeProvider::start(), FakeProvider::start());
    stage.sandbox.env("OPENAI_BASE_URL", &own.url());
    let client = stage.start(&format!("run --chat-upstream {} agent", flagged.url()));
    for dialect in [Dialect::Chat, Dialect::Responses, Dialect::Messages] {
        client.call(&format!("{}{}", client.url(), dialect.path()), dialect, "");
    }
    let dialects = [&flagged, &own, &stage.configured].map(|provider| provider.last_request().dialect);
    assert_eq!(dialects, [Dialect::Chat, Dialect::Responses, Dialect::Messages]);
}

#[test]
fn the_closing_lines_count_this_run_alone() {
    let (stage, mut chat) = (Stage::new(), long_history());
    let line = "run --window 12k --summarizer none -- agent";
    let send = |url: String, chat: &Transcript| post(&format!("{url}/v1/chat/completions"), "", &chat.body());
    let (first, beside) = (stage.start(line), stage.start(line));
    send(first.url(), &chat);
    send(first.url(), chat.assistant("Half done.").user("Go on."));
    beside.call(&format!("{}/v1/messages", beside.url()), Dialect::Messages, "");
    let said = first.end(0).stderr;
    assert!(said.starts_with("pleat: 2 calls, 1 fold, cache hit rate 4"), "{said}");
    assert!(said.contains("\npleat: cost $0.0") && said.contains(": a saving of $0.0"), "{said}");
    insta::assert_snapshot!(beside.end(0), @r"
    pleat: 1 call, 0 folds, cache hit rate 0%
    pleat: cost unknown: the model has no prices
    ");

    let resumed = stage.start(line);
    send(resumed.url(), chat.assistant("Done.").user("Thanks."));
    let said = resumed.end(0).stderr;
    assert!(said.starts_with("pleat: 1 call, 0 folds, cache hit rate 9"), "{said}");
}

#[test]
fn the_log_goes_to_a_file_or_nowhere() {
    let stage = Stage::new();
    let client = stage.start("run --log-file pleat.log --log-format json -- agent");
    client.call(&format!("{}/v1/messages", client.url()), Dialect::Messages, "");
    insta::assert_snapshot!(client.end(0), @r#"
    pleat: 1 call, 0 folds, cache hit rate 0%
    pleat: cost unknown: the model has no prices
    pleat: the window of "fake-model" is unknown; set --window
    "#);
    assert!(
        std::fs::read_to_string(stage.sandbox.path("pleat.log")).unwrap().contains(r#""message":"call""#)
    );
}

#[test]
fn a_config_that_the_user_trusted_is_trusted_in_the_clients_shell() {
    let stage = Stage::new();
    stage.sandbox.write("pleat.toml", "recall_command = 'pleat'");
    let client = stage.start("run --config pleat.toml -- agent");
    assert_eq!(client.variable("PLEAT_CONFIG"), stage.sandbox.path("pleat.toml").to_str().unwrap());
}

#[test]
fn the_client_can_find_the_store_and_is_kept_off_the_web_proxy() {
    let mut stage = Stage::new();
    stage.sandbox.env("HTTP_PROXY", &stage.configured.url()).env("NO_PROXY", "example.test");
    let client = stage.start("run --store log.db -- agent");
    assert_eq!(client.variable("PLEAT_STORE"), stage.sandbox.path("log.db").to_str().unwrap());
    assert_eq!(client.variable("no_proxy"), "example.test,127.0.0.1");
    assert!(
        post(client.variable("PLEAT_MCP_URL"), "", br#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#)
            .contains(r#""name":"grep""#)
    );
}

#[test]
fn what_would_fail_is_said_before_the_client_starts() {
    let (mut stage, taken) = (Stage::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    stage.sandbox.write("notes.txt", "This is no store, however long it goes on.");
    let failure = |stage: &Stage, line: &str| {
        let run = stage.sandbox.run(line);
        assert_eq!(run.stdout, "");
        run.to_string()
    };
    insta::assert_snapshot!(failure(&stage, "run -- ./elsewhere/codex"), @r#"
    error: there is no program called "./elsewhere/codex"
    help: install it with `npm install -g @openai/codex`
    [exit 127]
    "#);
    let busy = failure(&stage, &format!("run --listen {} agent", taken.local_addr().unwrap()));
    assert!(busy.starts_with("error: cannot listen on 127.0.0.1:") && busy.ends_with("[exit 1]"), "{busy}");
    assert!(failure(&stage, "run --store notes.txt agent").starts_with("error: cannot open the store at"));
    assert!(failure(&stage, "run --listen 0.0.0.0:0 agent").contains("listens on loopback only"));

    stage.sandbox.env("OPENAI_BASE_URL", "me:secret@gateway");
    insta::assert_snapshot!(failure(&stage, "run agent"), @r"
    error: OPENAI_BASE_URL: expected an http:// or https:// URL, such as http://127.0.0.1:8080
    [exit 2]
    ");
}

#[test]
fn a_history_that_needs_pleat_gets_the_command_that_resumes_it() {
    let stage = Stage::new();
    let client = stage.start("run --window 12k --summarizer none -- claude --model opus");
    let page = stage.sandbox.run("status --page").ok().stdout;
    assert_eq!(page, format!("{}/_pleat/\n", client.url()));
    let session = "x-claude-code-session-id: session-1\r\n";
    post(&format!("{}/v1/chat/completions", client.url()), session, &long_history().body());
    let said = client.end(0).stderr;
    let command = "pleat run --window 12k --summarizer none -- claude --resume session-1 --model opus\n";
    assert!(said.contains("no longer fits without pleat") && said.ends_with(command), "{said}");
}

#[test]
fn the_command_that_resumes_a_history_asks_for_no_new_brief() {
    let stage = Stage::new();
    stage.sandbox.write("old.jsonl", r#"{"type":"user","sessionId":"s1","message":{"content":"Hello."}}"#);
    let client = stage.start("run --from old.jsonl --window 12k --budget=2k --summarizer none -- claude");
    let session = "x-claude-code-session-id: session-1\r\n";
    post(&format!("{}/v1/chat/completions", client.url()), session, &long_history().body());
    let said = client.end(0).stderr;
    assert!(
        said.ends_with("pleat run --window 12k --summarizer none -- claude --resume session-1\n"),
        "{said}"
    );
}

#[test]
fn a_client_starts_from_the_brief_of_a_log_and_recalls_it_without_a_handle() {
    let stage = Stage::new();
    let row = |kind: &str, text: &str| json!({"type": kind, "sessionId": "s1", "message": {"content": text}});
    let log = format!("{}\n{}\n", row("user", "Never touch vendor."), row("assistant", "The port is 8443."));
    stage.sandbox.write("old.jsonl", log);
    assert!(stage.sandbox.run("handoff old.jsonl").ok().stdout.contains("The port is 8443."));
    assert_eq!(stage.sandbox.run("run --from missing.jsonl -- agent").code, 2);

    let client = stage.start("run --from old.jsonl -- agent");
    client.call(&format!("{}/v1/chat/completions", client.url()), Dialect::Chat, "");
    assert!(stage.configured.last_request().text().contains("Never touch vendor."));
    let search = json!({"name": "search", "arguments": {"query": "Which port is it?"}});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": search});
    assert!(post(client.variable("PLEAT_MCP_URL"), "", message.to_string().as_bytes()).contains("8443"));
}
