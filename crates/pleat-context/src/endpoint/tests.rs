use pleat_core::wire::refusal::{Refusal, classify};
use pleat_testkit::{FakeProvider, Fault, prose};

use super::*;

const KEY: &str = "a-key-for-tests";

fn summarize(endpoint: &Endpoint, prompt: &str) -> Result<Summary, SummaryFailure> {
    endpoint
        .summarize(&SummaryRequest { prompt: format!("{prompt}\nSummarize this."), max_output: Tokens(500) })
}

#[test]
fn a_base_url_gets_its_route_and_a_whole_one_stays() {
    for (url, dialect, route) in [
        ("http://h:1", Dialect::Chat, "http://h:1/v1/chat/completions"),
        ("http://h/v1/", Dialect::Chat, "http://h/v1/chat/completions"),
        ("https://h/v1beta/openai?a=b", Dialect::Chat, "https://h/v1beta/openai/chat/completions?a=b"),
        ("https://h/openai/responses", Dialect::Responses, "https://h/openai/responses"),
        ("https://h/anthropic", Dialect::Messages, "https://h/anthropic/v1/messages"),
        ("https://api.anthropic.com", Dialect::Messages, "https://api.anthropic.com/v1/messages"),
    ] {
        let endpoint = Endpoint::new(url).unwrap();
        assert_eq!(
            (endpoint.speaks(), address::route(&endpoint.url, dialect, "m").as_str()),
            (dialect, route)
        );
    }
}

#[test]
fn loopback_is_known_by_all_its_names() {
    let is_local = |host| is_loopback(&parse_url(&format!("http://{host}:1")).unwrap());
    assert_eq!(["localhost", "127.0.0.2", "[::1]", "0.0.0.0"].map(is_local), [true; 4]);
    assert_eq!(["localhost.example", "10.0.0.1"].map(is_local), [false; 2]);
}

#[test]
fn it_summarizes_in_every_dialect_with_that_dialects_header() {
    let provider = FakeProvider::builder().summary_when(|_| true).serve();
    for &dialect in Dialect::ALL {
        let endpoint = Endpoint::new(provider.url()).unwrap().dialect(dialect).model("m").key(KEY);
        let summary = summarize(&endpoint, "Hello.").unwrap();
        let request = provider.last_request();
        assert_eq!(
            (summary.text.as_str(), request.path.as_str()),
            (pleat_testkit::Summary::TEXT, &*dialect.path().replace("{model}", "m"))
        );
        assert_eq!(summary.usage.unwrap().prompt, Tokens(request.usage.prompt));
        match dialect {
            Dialect::Messages => assert_eq!(request.header("x-api-key"), Some(KEY)),
            Dialect::Gemini => assert_eq!(request.header("x-goog-api-key"), Some(KEY)),
            _ => assert_eq!(request.header("authorization"), Some(&*format!("Bearer {KEY}"))),
        }
    }
}

#[test]
fn an_overflow_can_be_classified_from_the_failure() {
    let provider = FakeProvider::builder().window(1_000).serve();
    for &dialect in Dialect::ALL {
        let failure = summarize(&Endpoint::new(provider.endpoint(dialect)).unwrap(), &prose(1, 2_000));
        let Err(SummaryFailure::Unavailable(message)) = failure else { panic!("{failure:?}") };
        assert!(matches!(classify(None, message.as_bytes()), Refusal::Overflow { .. }), "{message}");
    }
}

#[test]
fn faults_are_failures_that_hold_no_key() {
    let provider = FakeProvider::start();
    let endpoint = Endpoint::new(format!("{}?key={KEY}", provider.url())).unwrap().key(KEY);
    let elsewhere = provider.endpoint(Dialect::Responses);
    for (fault, expected) in [
        (Fault::respond(401, &[], format!("{KEY} is wrong")), "HTTP 401: [key] is wrong"),
        (Fault::respond(307, &[("location", &elsewhere)], ""), "HTTP 307: Temporary Redirect"),
        (Fault::respond(200, &[], vec![b' '; 17 << 20]), "larger than 16 MiB"),
        (Fault::DropMidStream, "http://127.0.0.1:"),
    ] {
        provider.queue_fault(fault);
        let failure = summarize(&endpoint, "Hello.").unwrap_err().to_string();
        assert!(failure.contains(expected) && !failure.contains(KEY), "{failure}");
    }
    assert!(!format!("{endpoint:?}").contains(KEY));
}

#[test]
fn a_reply_that_never_starts_or_never_ends_times_out() {
    let provider = FakeProvider::start();
    let endpoint = Endpoint::new(provider.url()).unwrap().timeout(Duration::from_millis(200));
    for fault in [Fault::Stall, Fault::StallMidStream] {
        provider.queue_fault(fault);
        assert_eq!(summarize(&endpoint, "Hello."), Err(SummaryFailure::TimedOut));
    }
}

#[test]
fn it_can_be_made_and_dropped_inside_an_async_runtime() {
    let provider = FakeProvider::builder().summary_when(|_| true).serve();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let endpoint = Endpoint::new(provider.url()).unwrap();
        std::thread::scope(|scope| scope.spawn(|| summarize(&endpoint, "Hello.")).join().unwrap().unwrap());
    });
}
