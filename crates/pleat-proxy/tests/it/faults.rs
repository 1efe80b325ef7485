//! Bad input, and failures of the upstream, the store and pleat itself.

use std::io::Read;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use pleat_context::{Engine, Timestamp};
use pleat_core::wire::refusal::{Refusal, classify};
use pleat_proxy::Upstreams;
use pleat_testkit::{Dialect, Fault, Transcript, prose};

use crate::rig::{Ask, Rig, Setup, history, opening};

#[test]
fn a_body_that_cannot_be_understood_goes_upstream_as_it_is() {
    let rig = Rig::start();
    for body in [&b""[..], b"{\"messages\": [", b"[1]", b"{\"messages\": [7]}", b"\xff\xfe"] {
        let answer = rig.post("/v1/chat/completions", body).answer();
        assert_eq!(rig.provider.last_request().body, body);
        assert_eq!(
            (answer.status(), answer.action(), answer.header("x-pleat-bypass")),
            (400, "bypass", "unreadable")
        );
    }
}

#[test]
fn so_does_one_that_cannot_be_decompressed() {
    let rig = Rig::start();
    for encoding in ["gzip", "zstd", "br"] {
        let answer = rig.post("/v1/messages", "not compressed").header("content-encoding", encoding).answer();
        assert_eq!(answer.header("x-pleat-bypass"), "unreadable");
    }
    assert_eq!(rig.provider.last_request().header("content-encoding"), Some("br"));
}

#[test]
fn a_request_that_cannot_fit_gets_the_dialects_overflow_error_with_the_sizes() {
    for &dialect in Dialect::ALL {
        let rig = Rig::start();
        let answer = rig.send(Transcript::new(dialect).system(prose(1, 14_000)).user("Hello."));
        assert_eq!((answer.status(), answer.action(), rig.provider.calls()), (400, "refuse", 0));
        assert!(matches!(classify(Some(400), &answer.response.body), Refusal::Overflow { .. }));
        let message = answer.response.error().unwrap();
        assert!(message.contains("(system prompt ") && message.contains("a window of 12,000"), "{message}");
    }
}

#[test]
fn an_upstream_that_is_down_gets_a_502_in_the_dialects_shape_without_its_url() {
    let broken = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}?key=secret", broken.local_addr().unwrap());
    thread::spawn(move || broken.incoming().take(3).for_each(drop));
    let rig = Setup::new().with(|settings| settings.upstreams = Upstreams::all(url.parse().unwrap())).start();

    let (messages, chat) = (rig.send(&opening(Dialect::Messages)), rig.send(&opening(Dialect::Chat)));
    assert_eq!((messages.status(), &messages.response.json()["error"]["type"]), (502, &"api_error".into()));
    assert_eq!((chat.status(), &chat.response.json()["error"]["type"]), (502, &"server_error".into()));
    assert!(chat.text().contains("no answer from the upstream") && !chat.text().contains("secret"));
    assert_eq!(rig.get("/v1/models").answer().status(), 502);
}

#[test]
fn an_upstream_that_never_answers_gets_a_504() {
    let rig =
        Setup::new().with(|settings| settings.limits.upstream_silence = Duration::from_millis(200)).start();
    rig.provider.queue_fault(Fault::Stall);
    assert_eq!(rig.send(&opening(Dialect::Chat)).status(), 504);
}

#[test]
fn a_stream_that_stalls_or_drops_breaks_off_for_the_client_too() {
    for fault in [Fault::StallMidStream, Fault::DropMidStream] {
        let rig =
            Setup::new().with(|settings| settings.limits.upstream_silence = Duration::from_secs(3)).start();
        rig.provider.queue_fault(fault);
        let mut arrived = Vec::new();
        let outcome =
            rig.request(opening(Dialect::Messages).streamed()).send().unwrap().read_to_end(&mut arrived);
        assert!(outcome.is_err() && String::from_utf8(arrived).unwrap().contains("text_delta"));
    }
}

#[test]
fn when_the_store_fails_a_request_that_fits_goes_through_flagged() {
    let rig = Rig::start();
    rig.store.fail_when(|_| true);
    let chat = history(Dialect::Chat, 4);
    let answer = rig.send(&chat);
    assert_eq!((answer.status(), answer.header("x-pleat-bypass")), (200, "store_failed"));
    assert_eq!(rig.last_body().as_bytes(), chat.body());
}

#[test]
fn a_refusal_that_the_store_would_have_prevented_can_be_retried() {
    let rig = Rig::start();
    rig.store.fail_when(|_| true);
    rig.provider.set_window(2_000);
    let answer = rig.send(&history(Dialect::Chat, 4));
    assert_eq!((answer.status(), answer.header("retry-after"), rig.provider.overflows()), (503, "1", 1));
}

#[test]
fn no_decision_is_sent_that_was_not_stored() {
    let rig = Rig::start();
    let chat = history(Dialect::Messages, 16);
    rig.store.fail_when(|method| method == "commit");
    let answer = rig.send(&chat);
    assert_eq!((answer.status(), answer.header("retry-after"), rig.provider.calls()), (503, "1", 0));
    assert!(answer.text().contains("disk full"));

    rig.store.fail_when(|_| false);
    assert!(rig.send(&chat).folded());
}

#[test]
fn a_store_that_fails_after_the_request_left_costs_the_client_nothing() {
    let rig = Rig::start();
    rig.store.fail_when(|method| method == "record_reply");
    assert_eq!(rig.send(opening(Dialect::Chat).streamed()).response.text(), "Done.");
}

#[test]
fn a_panic_in_the_engine_costs_neither_the_answer_nor_the_process() {
    let is_buggy = Arc::new(AtomicBool::new(true));
    let once = Arc::clone(&is_buggy);
    let clock = move || {
        assert!(!once.swap(false, Ordering::SeqCst), "a bug, on purpose");
        Timestamp(0)
    };
    let rig = Setup::new().engine(Engine::builder().clock(clock)).start();
    let answer = rig.send(&opening(Dialect::Chat));
    assert_eq!(
        (answer.response.text().as_str(), answer.header("x-pleat-bypass")),
        ("Done.", "internal_error")
    );
    assert_eq!(rig.send(&opening(Dialect::Chat)).action(), "none");
}
