//! `pleat serve` as a process, and `pleat token`.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr};
use std::{fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pleat_testkit::{Dialect, FakeProvider, Fault, Transcript, json, log};
use serde_json::Value;

use crate::sandbox::Sandbox;

const KEY: &str = "sk-callers-own-key";

/// A running `pleat serve`, which is killed when it is dropped.
struct Server {
    child: Child,
    log: BufReader<ChildStderr>,
    address: String,
}

impl Server {
    fn start(sandbox: &Sandbox, provider: &FakeProvider, flags: &str) -> Self {
        let line = format!(
            "serve --listen 127.0.0.1:0 --upstream {} --store pleat.db --log-format json {flags}",
            provider.url()
        );
        let mut child = sandbox.command(&line.split_whitespace().collect::<Vec<_>>()).spawn().unwrap();
        let log = BufReader::new(child.stderr.take().unwrap());
        let mut server = Self { child, log, address: String::new() };
        server.address = server.next_line()["url"].as_str().unwrap().replace("http://", "");
        server
    }

    fn next_line(&mut self) -> Value {
        serde_json::from_str(&(&mut self.log).lines().next().unwrap().unwrap()).unwrap()
    }

    fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
    }

    /// Its exit code, and the rest of its log.
    fn ending(mut self) -> (Option<i32>, String) {
        let mut log = String::new();
        self.log.read_to_string(&mut log).unwrap();
        (self.child.wait().unwrap().code(), log)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _already_ended = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The whole response, head and all, as far as it came.
fn call(address: &str, chat: &Transcript, headers: &str) -> String {
    let body = String::from_utf8(chat.body()).unwrap();
    let head = format!("host: localhost\r\nconnection: close\r\nauthorization: Bearer {KEY}\r\n{headers}");
    let mut socket = TcpStream::connect(address).unwrap();
    let request = format!(
        "POST /v1/chat/completions?key={KEY} HTTP/1.1\r\n{head}content-length: {}\r\n\r\n{body}",
        body.len()
    );
    socket.write_all(request.as_bytes()).unwrap();
    let mut response = String::new();
    let _cut_off = socket.read_to_string(&mut response);
    response
}

fn history(exchanges: u64) -> Transcript {
    let mut chat = Transcript::new(Dialect::Chat);
    chat.tool("bash").user("Mend the marmalade importer.");
    for step in 0..exchanges {
        chat.exchange("bash", json!({"command": "make"}), log(step, 900));
    }
    chat
}

#[test]
fn a_fold_that_was_sent_survives_sigkill() {
    let (sandbox, provider) = (Sandbox::new(), FakeProvider::builder().window(12_000).serve());
    let mut chat = history(16);
    provider.queue_fault(Fault::Stall);
    let server = Server::start(&sandbox, &provider, "--window 12000 --summarizer none");
    thread::scope(|scope| {
        scope.spawn(|| call(&server.address, &chat, ""));
        provider.wait_until(|provider| provider.requests().len() == 1);
        server.signal(Signal::SIGKILL);
    });

    let server = Server::start(&sandbox, &provider, "--window 100k --summarizer none");
    let response = call(&server.address, chat.assistant("Nearly.").user("Go on."), "");
    assert!(response.contains("x-pleat-action: replay"), "{response}");
    assert!(provider.requests()[1].extends(&provider.requests()[0]));
    assert_eq!((provider.calls(), provider.other_requests().len()), (2, 0));
}

#[test]
fn sigterm_lets_a_call_finish_and_a_second_signal_does_not() {
    for (is_patient, code) in [(true, 0), (false, 1)] {
        let (sandbox, provider) = (Sandbox::new(), FakeProvider::start());
        let mut server = Server::start(&sandbox, &provider, "--window 12000");
        let (gate, address) = (provider.queue_gate(), server.address.clone());
        let calling = thread::spawn(move || call(&address, history(0).streamed(), ""));
        gate.wait_until_reached();
        server.signal(Signal::SIGTERM);
        assert!(server.next_line()["message"].as_str().unwrap().starts_with("finishing the calls"));
        if is_patient {
            gate.release()
        } else {
            server.signal(Signal::SIGINT)
        }
        assert_eq!((server.ending().0, calling.join().unwrap().contains("[DONE]")), (Some(code), is_patient));
    }
}

#[test]
fn the_log_holds_no_content_and_neither_it_nor_the_store_holds_a_key() {
    let (sandbox, provider) = (Sandbox::new(), FakeProvider::builder().window(12_000).serve());
    let token = sandbox.run("token create ada --store pleat.db").ok().stdout.trim().to_owned();
    let server = Server::start(&sandbox, &provider, "--log-level debug");
    assert!(call(&server.address, &history(0), "").starts_with("HTTP/1.1 401"));
    assert!(
        call(&server.address, &history(16), &format!("x-pleat-token: {token}\r\n"))
            .starts_with("HTTP/1.1 200")
    );
    server.signal(Signal::SIGTERM);

    let (_, log) = server.ending();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["message"] == "fold" && line["tenant"] == "ada"), "{log}");
    assert!(![KEY, &token, "marmalade"].iter().any(|secret| log.contains(secret)), "{log}");
    let files =
        fs::read_dir(sandbox.path("")).unwrap().flat_map(|file| fs::read(file.unwrap().path()).unwrap());
    let stored = String::from_utf8_lossy(&files.collect::<Vec<_>>()).into_owned();
    assert!(stored.contains("marmalade") && !stored.contains(KEY) && !stored.contains(&token));
}

#[test]
fn a_summarizer_at_another_url_never_gets_the_callers_key() {
    let (sandbox, provider) = (Sandbox::new(), FakeProvider::builder().window(12_000).serve());
    let summarizer = FakeProvider::start();
    let flags =
        format!("--window 12000 --summarizer {} --summarizer-model m", summarizer.endpoint(Dialect::Chat));
    let server = Server::start(&sandbox, &provider, &flags);
    call(&server.address, &history(16), "");
    summarizer.wait_until(|summarizer| !summarizer.requests().is_empty());
    assert_eq!((summarizer.last_request().header("authorization"), provider.calls()), (None, 1));
}

#[test]
fn serve_says_why_it_cannot_start() {
    let (sandbox, taken) = (Sandbox::new(), FakeProvider::start());
    let serve = |listen: &str| sandbox.run(&format!("serve --upstream {} --listen {listen}", taken.url()));
    insta::assert_snapshot!(serve("192.0.2.1:80"), @r"
    error: refusing to listen on 192.0.2.1:80, beyond loopback, without tokens
    help: make one with `pleat token create TENANT`, or pass --allow-anyone-without-a-token
    [exit 2]
    ");
    insta::assert_snapshot!(serve("8080"), @r#"
    error: "8080" is no address to listen on
    help: write it as 127.0.0.1:7532
    [exit 2]
    "#);
    let refused = serve(&taken.address().to_string());
    assert!(refused.code == 1 && refused.stderr.contains("choose another with --listen"), "{refused}");
}

#[test]
fn tokens_are_made_listed_and_revoked_by_id_or_by_themselves() {
    let sandbox = Sandbox::new();
    let [ada, bob] = ["ada", "bob"].map(|tenant| sandbox.run(&format!("token create {tenant}")).ok().stdout);
    assert!(ada.starts_with("pleat_") && ada.trim().len() == 38 && ada != bob);
    let listed = sandbox.run("token list --json").json();
    assert_eq!([&listed[0]["tenant"], &listed[1]["tenant"]], ["ada", "bob"]);

    sandbox.run(&format!("token revoke {}", listed[0]["id"].as_str().unwrap())).ok();
    let left = sandbox.run("token list").ok().stdout;
    assert!(left.starts_with(listed[1]["id"].as_str().unwrap()) && left.ends_with("Z  bob\n"), "{left}");
    assert!(sandbox.run(&format!("token revoke {bob}")).ok().stderr.contains("that was the last token"));
    insta::assert_snapshot!(sandbox.run(&format!("token revoke {ada}")), @r"
    error: there is no such token
    help: `pleat token list` shows the ids
    [exit 2]
    ");
    assert_eq!(sandbox.run("token create a/b").code, 2);

    sandbox.run("token create ops --all-metrics").ok();
    assert!(sandbox.run("token list").ok().stdout.ends_with("Z  ops  (all metrics)\n"));
}
