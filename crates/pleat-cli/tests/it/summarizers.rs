//! `pleat compact --summarizer`.

use pleat_testkit::{Dialect, FakeProvider, Summary};

use crate::compact::{conversation, report};
use crate::sandbox::Sandbox;

fn setting() -> (Sandbox, FakeProvider) {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", conversation(Dialect::Chat, 20).model("agent").body());
    (sandbox, FakeProvider::builder().summary_when(|_| true).serve())
}

#[test]
fn a_summarizer_of_any_dialect_writes_the_narrative_once() {
    for &dialect in Dialect::ALL {
        let (mut sandbox, provider) = setting();
        sandbox.env("OPENAI_API_KEY", "openai-key").env("ANTHROPIC_API_KEY", "anthropic-key");
        sandbox.env("GEMINI_API_KEY", "google-key");
        let path = dialect.path().replace("{model}", "small");
        let url = provider.url() + &path;
        let line = format!(
            "compact in.json --window 8k --summarizer {url} --summarizer-model small --focus flakiness"
        );
        let run = sandbox.run(&line).ok();
        assert!(run.stdout.contains(Summary::TEXT) && run.stderr.contains("(narrative)"), "{}", run.stderr);

        let (request, calls) = (provider.last_request(), provider.calls());
        assert_eq!((request.model(), request.path.as_str()), ("small", &*path));
        assert!(request.shows("flakiness"));
        let expected = match dialect {
            Dialect::Messages => [Some("anthropic-key"), None, None],
            Dialect::Gemini => [None, Some("google-key"), None],
            _ => [None, None, Some("Bearer openai-key")],
        };
        assert_eq!(
            ["x-api-key", "x-goog-api-key", "authorization"].map(|name| request.header(name)),
            expected
        );

        assert_eq!(sandbox.run(&line).ok().stdout, run.stdout);
        assert_eq!((provider.calls(), provider.refusals()), (calls, vec![]));
    }
}

#[test]
fn a_summarizer_that_fails_is_a_warning_and_the_ledger_stands_alone() {
    for summary in [Summary::Empty, Summary::CutOff, Summary::Notice, Summary::Status(429), Summary::Never] {
        let (mut sandbox, provider) = setting();
        provider.set_summary(summary.clone());
        sandbox.env("PLEAT_SUMMARIZER", &provider.url()).env("PLEAT_SUMMARIZER_TIMEOUT", "500ms");
        let run = sandbox.run("compact in.json --window 8k").ok();
        assert!(
            run.stderr.starts_with("warning: no new narrative: the summar"),
            "{summary:?}: {}",
            run.stderr
        );
        assert!(run.stderr.contains("(ledger)") && run.stdout.contains("Never touch the vendor folder."));
    }
}

#[test]
fn a_summarizer_with_a_smaller_window_than_assumed_gets_smaller_pieces() {
    let (sandbox, provider) = setting();
    provider.set_window(4_000);
    let report = report(&sandbox, &format!("compact in.json --window 8k --summarizer {}", provider.url()));
    assert_eq!(report["fold"]["strategy"], "narrative");
    assert_eq!(provider.last_request().model(), "agent");
}

#[test]
fn a_dry_run_and_none_ask_no_summarizer() {
    let (mut sandbox, provider) = setting();
    sandbox.env("PLEAT_SUMMARIZER", &provider.url());
    sandbox.run("compact in.json --window 8k --dry-run").ok();
    assert_eq!(
        report(&sandbox, "compact in.json --window 8k --summarizer none")["fold"]["strategy"],
        "ledger"
    );
    assert_eq!(provider.calls(), 0);
}

#[test]
fn a_local_summarizer_is_not_reached_through_the_environments_proxy() {
    let ((mut sandbox, provider), proxy) = (setting(), FakeProvider::start());
    sandbox
        .env("HTTP_PROXY", &proxy.url())
        .run(&format!("compact in.json --window 8k --summarizer {}", provider.url()))
        .ok();
    assert!(provider.calls() > 0 && proxy.calls() == 0);
}
