//! What crosses the proxy untouched.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use pleat_proxy::Upstreams;
use pleat_testkit::{Dialect, FakeProvider, Fault, json};

use crate::rig::{Ask, CLIENT, Rig, Setup, WINDOW, events, gzip, head, history, opening, provider};

#[test]
fn a_small_request_and_its_reply_pass_byte_for_byte_in_every_dialect() {
    for (&dialect, streamed) in Dialect::ALL.iter().flat_map(|dialect| [(dialect, false), (dialect, true)]) {
        let rig = Rig::start();
        let mut chat = opening(dialect);
        if streamed {
            chat.streamed();
        }
        let answer = rig.send(&chat);
        assert_eq!(rig.last_body().as_bytes(), chat.body());
        assert_eq!(answer.response, provider().build().call_at(&chat.path(), &chat.body()));
        assert_eq!((answer.action(), answer.header("x-pleat-window")), ("none", "12000"));
    }
}

#[test]
fn any_prefix_is_routed_by_its_ending_and_keeps_its_query() {
    let rig = Rig::start();
    let answer =
        rig.post("/backend-api/codex/responses?a=1%202", history(Dialect::Responses, 16).body()).answer();
    assert!(answer.folded(), "{answer:?}");
    assert_eq!(rig.provider.last_request().path, "/backend-api/codex/responses?a=1%202");
}

#[test]
fn each_dialect_has_its_upstream_and_other_routes_follow_their_headers() {
    let (openai, anthropic) = (FakeProvider::start(), FakeProvider::start());
    let upstreams = Upstreams {
        messages: Some(anthropic.url().parse().unwrap()),
        ..Upstreams::all(format!("{}/v1", openai.url()).parse().unwrap())
    };
    let rig = Setup::new().with(|settings| settings.upstreams = upstreams).start();
    Dialect::ALL.iter().for_each(|&dialect| drop(rig.send(&opening(dialect))));
    rig.get("/v1/models").answer();
    rig.post("/v1/threads/t1/messages", "{}").answer();
    rig.get("/v1/models?limit=5").header("anthropic-version", "2023-06-01").answer();

    let paths = |provider: &FakeProvider| -> Vec<String> {
        provider
            .requests()
            .iter()
            .chain(&provider.other_requests())
            .map(|request| request.path.clone())
            .collect()
    };
    assert_eq!(
        paths(&openai),
        [
            "/v1/chat/completions",
            "/v1/responses",
            "/v1beta/models/fake-model:generateContent",
            "/v1/threads/t1/messages",
            "GET /v1/models"
        ]
    );
    assert_eq!(paths(&anthropic), ["/v1/messages", "GET /v1/models?limit=5"]);
}

#[test]
fn a_hook_chooses_the_upstream_by_the_clients_login() {
    let subscription = FakeProvider::start();
    let base: pleat_proxy::Upstream = format!("{}/backend-api/codex", subscription.url()).parse().unwrap();
    let hook = move |_, headers: &pleat_proxy::HeaderMap| {
        headers.contains_key("chatgpt-account-id").then(|| base.clone().standing_for_v1())
    };
    let rig = Setup::new().with(|settings| settings.upstreams.hook = Some(Arc::new(hook))).start();
    let chat = opening(Dialect::Responses);
    rig.request(&chat).header("chatgpt-account-id", "a1").answer();
    rig.send(&chat);
    assert_eq!(subscription.last_request().path, "/backend-api/codex/responses");
    assert_eq!((subscription.calls(), rig.provider.calls()), (1, 1));
}

#[test]
fn other_routes_pass_through_with_their_method_and_body() {
    let rig = Setup::new().with(|settings| settings.limits.body_bytes = 4).start();
    let answer = CLIENT.put(rig.proxy.url() + "/v1/files/f1?x=y").body("any bytes").answer();
    assert_eq!(
        answer.response.json(),
        json!({"method": "PUT", "path": "/v1/files/f1?x=y", "body": "any bytes"})
    );
    assert_eq!(CLIENT.head(rig.proxy.url() + "/api/hello").answer().status(), 200);
    assert_eq!(rig.provider.other_requests()[1].header("transfer-encoding"), None);
}

#[test]
fn headers_cross_unless_they_belong_to_the_connection_or_to_pleat() {
    let rig = Rig::start();
    let headers = [("request-id", "r1"), ("retry-after", "7"), ("connection", "x-hop"), ("x-hop", "1")];
    rig.provider.queue_fault(Fault::respond(529, &headers, "{\"error\":  \"overloaded\"}"));
    let request =
        rig.request(&opening(Dialect::Messages)).header("x-api-key", "k1").header("anthropic-beta", "b");
    let request = request.header("connection", "x-mine").header("x-mine", "1").header("x-pleat-session", "s");
    let answer = request.header("accept-encoding", "br").answer();

    assert_eq!((answer.status(), answer.text().as_str()), (529, "{\"error\":  \"overloaded\"}"));
    assert_eq!(["request-id", "retry-after", "x-hop"].map(|name| answer.header(name)), ["r1", "7", ""]);
    let got = rig.provider.last_request();
    let names = ["x-api-key", "anthropic-beta", "accept-encoding", "x-mine", "x-pleat-session"];
    assert_eq!(names.map(|name| got.header(name)), [Some("k1"), Some("b"), Some("identity"), None, None]);
    assert_eq!(got.header("host"), Some(rig.provider.address().to_string().as_str()));
}

#[test]
fn a_redirect_is_handed_to_the_client_and_not_followed() {
    let (rig, elsewhere) = (Rig::start(), FakeProvider::start());
    let location = elsewhere.endpoint(Dialect::Chat);
    rig.provider.queue_fault(Fault::respond(307, &[("location", &location)], ""));
    let answer = rig.send(&opening(Dialect::Chat));
    assert_eq!((answer.status(), answer.header("location"), elsewhere.calls()), (307, location.as_str(), 0));
}

#[test]
fn a_stream_is_forwarded_as_it_arrives() {
    for &dialect in Dialect::ALL {
        let rig = Setup::new().with(|settings| settings.limits.hold = Duration::from_secs(3600)).start();
        let gate = rig.provider.queue_gate();
        let mut events = events(rig.request(opening(dialect).streamed()));
        assert!(events.any(|event| event.to_string().contains("\"Do")), "{dialect}");
        gate.release();
        assert!(events.any(|event| event.to_string().contains("usage")), "{dialect}");
    }
}

#[test]
fn the_usage_is_stored_before_the_client_sees_the_last_event() {
    let rig = Rig::start();
    let is_stored = Arc::new(AtomicBool::new(false));
    let storing = Arc::clone(&is_stored);
    rig.store.before(move |method| {
        if method == "record_reply" {
            thread::sleep(Duration::from_millis(200));
            storing.store(true, Ordering::SeqCst);
        }
        Ok(())
    });
    let gate = rig.provider.queue_gate();
    let mut events = events(rig.request(opening(Dialect::Messages).streamed()));
    gate.release();
    assert!(events.any(|event| event["type"] == "message_stop"));
    assert!(is_stored.load(Ordering::SeqCst));
}

#[test]
fn a_client_that_hangs_up_cancels_the_upstream_call() {
    for fault in [Fault::Stall, Fault::StallMidStream] {
        let rig = Rig::start();
        let has_begun = matches!(fault, Fault::StallMidStream);
        rig.provider.queue_fault(fault);
        let body = String::from_utf8(opening(Dialect::Chat).streamed().body()).unwrap();
        let mut socket = rig.connect(&(head(body.len()) + &body));
        rig.provider.wait_until(|provider| provider.requests().len() == 1);
        if has_begun {
            socket.read_exact(&mut [0; 12]).unwrap();
        }
        assert_eq!(rig.provider.hangups(), 0);
        drop(socket);
        rig.provider.wait_until(|provider| provider.hangups() == 1);
    }
}

#[test]
fn a_compressed_body_is_read_and_stays_compressed_if_it_is_unchanged() {
    let zstd = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    for (name, compress) in [("gzip", gzip as fn(&[u8]) -> Vec<u8>), ("zstd", zstd)] {
        let rig = Rig::start();
        let send =
            |body: &[u8]| rig.post("/v1/responses", compress(body)).header("content-encoding", name).answer();
        assert_eq!(send(&opening(Dialect::Responses).body()).action(), "none");
        assert_eq!(rig.provider.last_request().header("content-encoding"), Some(name));

        let answer = send(&history(Dialect::Responses, 16).body());
        assert!(answer.folded() && answer.status() == 200, "{answer:?}");
        assert_eq!(rig.provider.last_request().header("content-encoding"), None);
    }
}

#[test]
fn a_reply_that_is_compressed_all_the_same_is_read_and_forwarded_as_it_is() {
    let rig = Rig::start();
    let reply = json!({"choices": [{"message": {"content": "Hi."}}], "usage": {"prompt_tokens": 41}});
    let reply = gzip(reply.to_string().as_bytes());
    rig.provider.queue_fault(Fault::respond(200, &[("content-encoding", "gzip")], reply.clone()));
    assert_eq!(rig.send(&opening(Dialect::Chat)).response.body, reply);
    assert!(rig.metrics().contains("pleat_tokens_total{caller=\"agent\",class=\"uncached\"} 41\n"));
}

#[test]
fn a_websocket_upgrade_gets_426() {
    let rig = Rig::start();
    let answer =
        rig.get("/v1/responses").header("connection", "Upgrade").header("upgrade", "WebSocket").answer();
    assert_eq!((answer.status(), rig.provider.other_requests().len()), (426, 0));
}

#[test]
fn the_counting_routes_count_the_view_and_change_no_state() {
    for (dialect, path) in
        [(Dialect::Messages, "/v1/messages/count_tokens"), (Dialect::Responses, "/v1/responses/input_tokens")]
    {
        let rig = Rig::start();
        let chat = history(dialect, 16);
        let count = || rig.post(path, chat.body()).answer().response.json()["input_tokens"].as_u64().unwrap();
        rig.store.fail_when(|method| ["commit", "record_reply", "put_note", "claim_note"].contains(&method));
        assert!(count() < WINDOW);

        rig.store.fail_when(|_| false);
        rig.send(&chat);
        assert_eq!(count(), rig.provider.last_request().tokens);
    }
}

#[test]
fn a_request_with_part_of_its_history_passes_through() {
    let rig = Setup::before(provider().window(100_000))
        .engine(pleat_context::Engine::builder().window(WINDOW))
        .start();
    let mut chat = history(Dialect::Responses, 16);
    let answer = rig.send(chat.field("previous_response_id", "resp_1"));
    assert_eq!(rig.last_body().as_bytes(), chat.body());
    assert_eq!(answer.header("x-pleat-skip"), "partial_history");
}
