//! The provider over HTTP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use pleat_testkit::Dialect::{self, Chat, Messages};
use pleat_testkit::{FakeProvider, Fault, Outcome, Overflow, Response, Transcript, WindowRoute, count, json};
use reqwest::blocking::Client;
use serde_json::Value;

#[allow(deprecated, reason = "reqwest needs some TLS provider, though these tests use no TLS")]
fn client() -> Client {
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

fn open(url: String, body: impl Into<Vec<u8>>) -> reqwest::blocking::Response {
    client().post(url).header("x-test", "yes").body(body.into()).send().unwrap()
}

fn post(url: String, body: impl Into<Vec<u8>>) -> Response {
    let response = open(url, body);
    Response::new(response.status().as_u16(), response.bytes().unwrap())
}

fn get(url: String) -> Value {
    serde_json::from_slice(&client().get(url).send().unwrap().bytes().unwrap()).unwrap()
}

fn hello(dialect: Dialect) -> Vec<u8> {
    Transcript::new(dialect).streamed().user("Hi.").body()
}

#[test]
fn it_serves_and_records_each_dialect_until_dropped() {
    let fake = FakeProvider::start();
    for &dialect in Dialect::ALL {
        assert_eq!(post(fake.endpoint(dialect) + "?beta=true", hello(dialect)).text(), "Done.");
        let request = fake.last_request();
        assert_eq!((request.dialect, request.header("X-Test")), (dialect, Some("yes")));
        assert_eq!(request.path, Transcript::new(dialect).path() + "?beta=true");
        assert_eq!(request.body, hello(dialect));
    }
    let mut connection = TcpStream::connect(fake.address()).unwrap();
    drop(fake);
    assert_eq!(connection.read(&mut [0]).unwrap_or(0), 0);
}

#[test]
fn faults_strike_in_order_and_once() {
    let fake = FakeProvider::start();
    fake.queue_fault(Fault::respond(429, &[("retry-after", "7")], "slow down"));
    fake.queue_fault(Fault::Status(529));
    let limited = open(fake.endpoint(Chat), hello(Chat));
    assert_eq!(limited.headers()["retry-after"], "7");
    assert_eq!((limited.status().as_u16(), limited.text().unwrap().as_str()), (429, "slow down"));
    assert_eq!(fake.last_request().outcome, Outcome::Faulted);
    assert_eq!([(); 2].map(|()| post(fake.endpoint(Chat), hello(Chat)).status), [529, 200]);
}

#[test]
fn an_overflow_takes_each_form() {
    let forms = [
        (Overflow::BadRequest, 400, false),
        (Overflow::LlamaCpp, 400, false),
        (Overflow::Wrapped, 502, false),
        (Overflow::TooLarge, 413, false),
        (Overflow::InStream, 200, false),
        (Overflow::AfterContent, 200, true),
    ];
    let fake = FakeProvider::start();
    for &dialect in Dialect::ALL {
        for (form, status, has_content) in forms {
            fake.queue_fault(Fault::Overflow(form));
            let response = post(fake.url() + &Transcript::new(dialect).streamed().path(), hello(dialect));
            assert!(response.error().is_some(), "{response:?}");
            assert_eq!((response.status, format!("{response:?}").contains("Let me")), (status, has_content));
        }
    }
}

#[test]
fn a_gate_holds_the_stream_after_its_first_content() {
    let fake = FakeProvider::builder().reply("abcdef").serve();
    let gate = fake.queue_gate();
    let mut lines =
        BufReader::new(open(fake.endpoint(Messages), hello(Messages))).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains(r#""text":"ab""#)));
    gate.wait_until_reached();
    gate.release();
    assert!(lines.any(|line| line == "event: message_stop"));
    assert_eq!(fake.hangups(), 0);
}

#[test]
fn a_dropped_stream_delivers_its_opening_and_then_fails() {
    let fake = FakeProvider::builder().reply("abcdef").serve();
    fake.queue_fault(Fault::DropMidStream);
    let mut arrived = Vec::new();
    assert!(open(fake.endpoint(Chat), hello(Chat)).read_to_end(&mut arrived).is_err());
    assert_eq!(Response::new(200, arrived).text(), "ab");
}

#[test]
fn it_notices_a_client_that_hangs_up() {
    for fault in [Fault::Stall, Fault::StallMidStream] {
        let fake = FakeProvider::start();
        fake.queue_fault(fault);
        let mut socket = TcpStream::connect(fake.address()).unwrap();
        let head = format!("POST /v1/messages HTTP/1.1\r\ncontent-length: {}\r\n\r\n", hello(Messages).len());
        socket.write_all(&[head.into_bytes(), hello(Messages)].concat()).unwrap();
        fake.wait_until(|fake| fake.requests().len() == 1);
        assert_eq!(fake.hangups(), 0);
        drop(socket);
        fake.wait_until(|fake| fake.hangups() == 1);
    }
}

#[test]
fn other_routes_count_state_the_window_or_echo() {
    let routes = [
        (WindowRoute::LlamaCpp, "/props", "/default_generation_settings/n_ctx"),
        (WindowRoute::Vllm, "/v1/models", "/data/0/max_model_len"),
        (WindowRoute::Ollama, "/api/ps", "/models/0/context_length"),
    ];
    for (route, path, pointer) in routes {
        let fake = FakeProvider::builder().window(4_096).window_route(route).serve();
        assert_eq!(get(fake.url() + path).pointer(pointer), Some(&json!(4_096)));
    }
    let fake = FakeProvider::start();
    let counted = post(fake.url() + "/v1/messages/count_tokens", hello(Messages)).json();
    assert_eq!(counted["input_tokens"], count(Messages, &hello(Messages)));
    assert_eq!(
        post(fake.url() + "/v1/files?a=1", "data").json(),
        json!({"method": "POST", "path": "/v1/files?a=1", "body": "data"})
    );
    assert_eq!((fake.other_requests()[1].path.as_str(), fake.requests().len()), ("POST /v1/files?a=1", 0));
}

#[test]
fn light_mode_neither_checks_nor_records() {
    let fake = FakeProvider::builder().light().serve();
    let response = post(fake.endpoint(Messages), r#"{"stream": true}"#);
    assert_eq!(response.events()[0]["type"], "message_start");
    assert_eq!(
        (response.text().as_str(), fake.calls(), fake.requests().len()),
        ("That step is done now.", 1, 0)
    );
}

struct Program(Child, String);

impl Program {
    fn start(flags: &[&str]) -> Self {
        let mut child = Command::new(env!("CARGO_BIN_EXE_fake-provider"))
            .args(flags)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self(child, url)
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.1)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn the_program_is_driven_through_its_control_routes() {
    let program = Program::start(&["--window", "100"]);
    let replies = json!([{"calls": [{"name": "exec", "input": "run()", "namespace": "tools"}]}]);
    assert_eq!(post(program.url("/_fake/replies"), replies.to_string()).status, 200);
    assert_eq!(post(program.url("/_fake/replies"), r#"[{"txet": ""}]"#).status, 400);
    post(program.url("/_fake/faults"), r#"[{"status": 503}]"#);
    let call = || post(program.url("/v1/responses"), hello(Dialect::Responses));
    assert_eq!(call().status, 503);
    let item = &call().items()[0];
    assert_eq!([&item["type"], &item["input"], &item["namespace"]], ["custom_tool_call", "run()", "tools"]);
    assert_eq!(get(program.url("/_fake/counters"))["agent_requests"], 2);
    assert_eq!(get(program.url("/_fake/requests?from=1"))[0]["outcome"], "answered");
}

#[test]
fn the_program_plays_what_its_brain_says() {
    let brain = TcpListener::bind("127.0.0.1:0").unwrap();
    let program = Program::start(&["--brain", &format!("http://{}/think", brain.local_addr().unwrap())]);
    let question = format!(r#"{{"dialect":"chat","body":{}}}"#, String::from_utf8(hello(Chat)).unwrap());
    std::thread::spawn(move || {
        let (mut socket, _) = brain.accept().unwrap();
        let (mut asked, mut byte) = (Vec::new(), [0]);
        while !asked.ends_with(question.as_bytes()) {
            socket.read_exact(&mut byte).unwrap();
            asked.extend(byte);
        }
        socket.write_all(b"HTTP/1.0 200 OK\r\n\r\n{\"text\":\"A title\",\"kind\":\"side\"}").unwrap();
    });
    assert_eq!(post(program.url(Chat.path()), hello(Chat)).text(), "A title");
    assert_eq!(get(program.url("/_fake/requests"))[0]["kind"], "side");
}
