//! Overflows that pleat did not see coming.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::thread;
use std::time::Duration;

use pleat_context::{Config, Engine, Timestamp};
use pleat_proxy::Upstreams;
use pleat_testkit::{Dialect, Fault, Overflow, Request, json};

use crate::rig::{Rig, Setup, WINDOW, events, gzip, history, opening, provider};

/// A proxy that takes the window for much larger than it is.
fn misled(overflow: Overflow) -> Rig {
    Setup::before(provider().overflow_as(overflow)).engine(Engine::builder().window(100_000)).start()
}

#[test]
fn the_client_sees_one_good_reply_however_the_overflow_is_told() {
    use Overflow::{BadRequest, InStream, LlamaCpp, TooLarge, Wrapped};
    for overflow in [BadRequest, LlamaCpp, Wrapped, TooLarge, InStream] {
        for &dialect in Dialect::ALL {
            let rig = misled(overflow);
            let answer = rig.send(history(dialect, 16).streamed());
            assert_eq!(answer.response.text(), "Done.", "{overflow:?} in {dialect}");
            assert!(answer.text().matches("event: response.created").count() <= 1);
            assert_eq!(answer.header("x-pleat-retries"), rig.provider.overflows().to_string());
        }
    }
}

#[test]
fn the_client_sees_one_good_reply_when_a_view_breaks_an_unknown_rule() {
    let rule = |request: &Request| {
        (request.shows("pleat:") && request.outline().contains("result"))
            .then(|| "Unexpected item.".to_owned())
    };
    for &dialect in Dialect::ALL {
        let answer =
            Setup::before(provider().refuse_with(rule)).start().send(history(dialect, 16).streamed());
        assert_eq!((answer.response.text().as_str(), answer.header("x-pleat-retries")), ("Done.", "1"));
    }
}

#[test]
fn an_error_in_a_200_that_is_not_streamed_is_recovered_from() {
    let answer = misled(Overflow::InStream).send(&history(Dialect::Chat, 16));
    assert_eq!((answer.response.text().as_str(), answer.header("x-pleat-retries")), ("Done.", "1"));
}

#[test]
fn a_compressed_overflow_is_understood() {
    let rig = Rig::start();
    let error = json!({"error": {"message": "prompt is too long: 9000 tokens > 8000 maximum"}}).to_string();
    rig.provider.queue_fault(Fault::respond(400, &[("content-encoding", "gzip")], gzip(error.as_bytes())));
    let answer = rig.send(&history(Dialect::Messages, 9));
    assert_eq!((answer.status(), answer.header("x-pleat-window")), (200, "8000"));
}

#[test]
fn the_limit_is_learned_and_expires_in_time() {
    let now = Arc::new(AtomicI64::new(1_000));
    let clock = Arc::clone(&now);
    let engine = Engine::builder().window(100_000).clock(move || Timestamp(clock.load(Ordering::SeqCst)));
    let rig = Setup::new().engine(engine).start();
    let answers = rig.work(&mut opening(Dialect::Messages), 30);
    assert_eq!((rig.provider.overflows(), answers[29].header("x-pleat-window")), (1, "12000"));

    now.fetch_add(24 * 3_600_000, Ordering::SeqCst);
    assert_eq!(rig.send(&opening(Dialect::Messages)).header("x-pleat-window"), "100000");
}

#[test]
fn retries_are_bounded_and_each_is_smaller() {
    let rig = Setup::before(provider().window(100_000)).start();
    (0..20).for_each(|_| rig.provider.queue_fault(Fault::Overflow(Overflow::BadRequest)));
    let answer = rig.send(&history(Dialect::Chat, 30));
    let sizes: Vec<_> = rig.provider.requests().iter().map(|request| request.tokens).collect();
    assert!((2..=5).contains(&sizes.len()) && sizes.is_sorted_by(|a, b| a > b), "{sizes:?}");
    assert_eq!(answer.response.json()["error"]["code"], "context_length_exceeded");
}

#[test]
fn an_overflow_after_content_reaches_the_client_and_its_retry_fits() {
    let rig = misled(Overflow::AfterContent);
    let mut chat = history(Dialect::Chat, 16);
    assert!(rig.send(chat.streamed()).response.error().unwrap().contains("maximum context length"));
    assert_eq!(rig.send(&chat).response.text(), "Done.");
    assert_eq!(rig.provider.calls(), 2);
}

#[test]
fn look_alikes_reach_the_client_untouched() {
    for (status, message) in [
        (429, "Request too large for this model on tokens per min (TPM): Limit 3000, Requested 9000."),
        (400, "max_tokens: 90000 > 64000, which is the maximum allowed number of output tokens"),
        (400, "image exceeds 5 MB maximum"),
        (200, "Overloaded"),
    ] {
        let rig = Rig::start();
        let body = json!({"error": {"message": message}}).to_string();
        rig.provider.queue_fault(Fault::respond(status, &[], body.clone()));
        let answer = rig.send(&history(Dialect::Chat, 8));
        assert_eq!((answer.status(), answer.text(), rig.provider.calls()), (status, body, 1));
    }
}

#[test]
fn counts_are_calibrated_on_reported_usage() {
    let rig = Setup::before(provider().scale(1.6)).start();
    rig.work(&mut opening(Dialect::Chat), 16);
    assert_eq!(rig.provider.overflows(), 0);
}

#[test]
fn a_switch_to_a_smaller_model_just_works() {
    let config = Config::from_toml("models.large.window = 100000\nmodels.small.window = 12000").unwrap();
    let rig = Setup::before(provider().window(100_000)).engine(Engine::builder().config(config)).start();
    let mut chat = history(Dialect::Responses, 16);
    assert_eq!(rig.work(chat.model("large"), 1)[0].action(), "none");
    rig.provider.set_window(WINDOW);
    assert!(rig.work(chat.model("small"), 1)[0].folded());
    assert_eq!(rig.provider.overflows(), 0);
}

#[test]
fn an_opening_that_stays_undecided_is_held_back_only_for_a_time() {
    let upstream = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", upstream.local_addr().unwrap());
    let thinking = thread::spawn(move || {
        let (mut socket, _) = upstream.accept().unwrap();
        BufReader::new(&socket).lines().next();
        let opening =
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\ndata: {\"type\":\"ping\"}\n\n";
        socket.write_all(opening.as_bytes()).map(|()| socket).unwrap()
    });
    let setup = Setup::new().with(|settings| settings.upstreams = Upstreams::all(url.parse().unwrap()));
    let rig = setup.with(|settings| settings.limits.hold = Duration::from_millis(100)).start();
    assert_eq!(
        events(rig.request(opening(Dialect::Messages).streamed())).next(),
        Some(json!({"type": "ping"}))
    );
    drop(thinking.join());
}
