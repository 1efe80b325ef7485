//! A window in tokens, a space, and a request body: through the parser and the whole ladder.

#![no_main]

use libfuzzer_sys::fuzz_target;
use pleat_context::{Engine, Error, PrepareOptions, Prepared, SkipReason};
use pleat_core::wire::request::Request;
use pleat_core::{Dialect, dialect};
use pleat_testkit::check;
use serde_json::value::RawValue;

fuzz_target!(|input: &[u8]| {
    let Some((window, body)) = split(input) else { return };
    let Ok(dialect) = dialect::detect(body) else { return };
    let Ok(request) = Request::parse(dialect, body) else { return };
    serde_json::from_slice::<&RawValue>(body).expect("only JSON is accepted");
    let Ok(engine) = Engine::builder().window(window.into()).build() else { return };

    // The first half goes first, so that the whole has decisions to inherit.
    let half = request.envelope().fill(&request.items()[..request.items().len() / 2]);
    let options = PrepareOptions::new().dialect(dialect);
    prepare(&engine, dialect, half.as_bytes(), &options);
    prepare(&engine, dialect, body, &options);
    if let Some(folded) = prepare(&engine, dialect, body, &options.clone().force()) {
        let again = prepare(&engine, dialect, body, &options).expect("what fitted once still fits");
        assert_eq!(again.body, folded.body, "it is stable");
    }
    assert_eq!(engine.archive().verify().unwrap(), []);
});

fn split(input: &[u8]) -> Option<(u16, &[u8])> {
    let (window, body) = input.split_at(input.iter().position(|byte| *byte == b' ')?);
    Some((str::from_utf8(window).ok()?.parse().ok()?, &body[1..]))
}

/// Prepares `body` and holds the outcome to the promises. `None` if it cannot be made to fit.
fn prepare(engine: &Engine, dialect: Dialect, body: &[u8], options: &PrepareOptions) -> Option<Prepared> {
    let prepared = match engine.prepare_with(body.to_vec(), options) {
        Err(Error::DoesNotFit(_)) => return None,
        outcome => outcome.expect("a request that parses is prepared"),
    };
    let report = &prepared.report;
    let is_passed_through =
        report.conversation.is_none() || report.skip == Some(SkipReason::ServerCompaction);
    assert!(is_passed_through || report.tokens_after <= report.window, "it fits: {report:?}");
    assert!(report.changed || prepared.body == body, "it is sent as it came");

    let sent = String::from_utf8_lossy(&prepared.body);
    Request::parse(dialect, &prepared.body).expect("what is sent is a request");
    if let (Ok(()), Err(refusal)) = (check(dialect, body), check(dialect, &prepared.body)) {
        panic!("a valid request is now refused: {refusal}\n{sent}");
    }
    if let Some(handle) = &report.handle {
        engine.archive().text(handle).expect("what is out of view reads back");
    }
    Some(prepared)
}
