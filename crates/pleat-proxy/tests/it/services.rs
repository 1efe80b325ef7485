//! Services that have routes, bodies or streams of their own.

use pleat_context::Engine;
use pleat_proxy::Cloud;
use pleat_testkit::{Dialect, FakeProvider, Overflow, Rule, Service, Summary, Transcript, json, prose};

use crate::rig::{Ask, Rig, Setup, TASK, WINDOW, history, opening, provider};

const SERVICES: [(Service, Dialect); 4] = [
    (Service::Bedrock, Dialect::Messages),
    (Service::Vertex, Dialect::Messages),
    (Service::Vertex, Dialect::Gemini),
    (Service::CodeAssist, Dialect::Gemini),
];

#[test]
fn an_agent_runs_past_its_window_on_each_and_its_own_model_writes_the_narrative() {
    for (service, dialect) in SERVICES {
        for is_streamed in [false, true] {
            let login = if is_streamed { provider().enforce(Rule::Login) } else { provider() };
            let rig = Setup::before(login).with(|settings| settings.agent_summarizes = true).start();
            let mut chat = history(dialect, 16);
            chat.through(service).user("Go on.");
            if is_streamed {
                chat.streamed();
            }
            // Without this, stubs would be enough.
            for turn in 0..12 {
                chat.assistant(prose(turn, 900)).user("Go on.");
            }
            rig.work(&mut chat, 12);
            assert_eq!((rig.provider.refusals(), rig.provider.overflows()), (vec![], 0), "{service:?}");
            assert!(rig.last_body().contains(Summary::TEXT) && rig.last_body().contains(TASK), "{service:?}");
        }
    }
}

#[test]
fn usage_is_read_from_the_stream_of_each() {
    for (service, dialect) in SERVICES {
        let rig = Setup::before(provider().scale(1.6)).start();
        let answers = rig.work(opening(dialect).through(service).streamed(), 20);
        assert_eq!((rig.provider.refusals(), rig.provider.overflows()), (vec![], 0), "{service:?}");
        assert_eq!(rig.provider.breaks(), answers.iter().filter(|answer| answer.folded()).count());
    }
}

#[test]
fn an_overflow_is_recovered_from_on_each() {
    for (service, dialect) in SERVICES {
        for overflow in [Overflow::BadRequest, Overflow::InStream] {
            let setup = Setup::before(provider().overflow_as(overflow));
            let rig = setup.engine(Engine::builder().window(100_000)).start();
            let answer = rig.send(history(dialect, 16).through(service).streamed());
            assert_eq!((answer.response.text().as_str(), answer.header("x-pleat-retries")), ("Done.", "1"));
        }
    }
}

#[test]
fn bedrocks_frames_and_the_callers_key_pass_unchanged() {
    let rig = Rig::start();
    let mut chat = opening(Dialect::Messages);
    chat.through(Service::Bedrock).streamed().model("arn:aws:bedrock:r:1:inference-profile/p");
    let answer = rig.request(&chat).bearer_auth("k1").answer();
    assert_eq!(answer.header("content-type"), "application/vnd.amazon.eventstream");
    assert_eq!(answer.response.body, provider().build().call_at(&chat.path(), &chat.body()).body);
    let sent = rig.provider.last_request();
    assert_eq!((sent.path.clone(), sent.header("authorization")), (chat.path(), Some("Bearer k1")));
}

#[test]
fn the_window_is_that_of_the_model_in_the_url() {
    let rig = Setup::new().engine(Engine::builder()).start();
    for (service, dialect, model, window) in [
        (Service::Bedrock, Dialect::Messages, "us.anthropic.claude-haiku-4-5-20251001-v1:0", "200000"),
        (Service::Vertex, Dialect::Messages, "claude-haiku-4-5@20251001", "200000"),
        (Service::Vertex, Dialect::Gemini, "gemini-2.5-pro", "1048576"),
        (Service::CodeAssist, Dialect::Gemini, "gemini-2.5-pro", "1048576"),
    ] {
        assert_eq!(rig.send(opening(dialect).through(service).model(model)).header("x-pleat-window"), window);
    }
}

#[test]
fn gemini_may_stream_one_array() {
    let setup = Setup::before(provider().overflow_as(Overflow::InStream));
    let rig = setup.engine(Engine::builder().window(100_000)).start();
    let answer =
        rig.post("/v1beta/models/m:streamGenerateContent", history(Dialect::Gemini, 16).body()).answer();
    assert!(answer.response.json().is_array());
    assert_eq!((answer.response.text().as_str(), answer.header("x-pleat-retries")), ("Done.", "1"));
}

#[test]
fn gemini_counts_what_pleat_would_send_and_nothing_is_stored() {
    let rig = Rig::start();
    let body = String::from_utf8(history(Dialect::Gemini, 16).body()).unwrap();
    for body in [format!(r#"{{"generateContentRequest":{body}}}"#), body] {
        let counted = rig.post("/v1beta/models/m:countTokens", body).answer().response.json();
        assert!((1..WINDOW).contains(&counted["totalTokens"].as_u64().unwrap()), "{counted}");
    }
    assert!(rig.proxy.engine().archive().resolve(None).is_err());
}

#[test]
fn the_routes_of_a_cloud_go_to_its_own_upstream() {
    let bedrock = FakeProvider::start();
    let clouds = [(Cloud::Bedrock, bedrock.url().parse().unwrap())].into();
    let rig = Setup::new().with(|settings| settings.upstreams.clouds = clouds).start();
    rig.send(opening(Dialect::Messages).through(Service::Bedrock));
    rig.send(&opening(Dialect::Messages));
    assert_eq!((bedrock.calls(), rig.provider.calls()), (1, 1));
}

#[test]
fn a_signed_request_is_told_the_way_out() {
    let rig = Rig::start();
    let request = rig.request(opening(Dialect::Messages).through(Service::Bedrock));
    let answer = request.header("authorization", "AWS4-HMAC-SHA256 Credential=dummy").answer();
    assert!(answer.status() == 400 && answer.text().contains("AWS_BEARER_TOKEN_BEDROCK"), "{answer:?}");
    assert_eq!(rig.provider.calls(), 0);
}

#[test]
fn a_body_in_an_unknown_format_goes_on_as_it_came() {
    let rig = Rig::start();
    let said = |role| json!({"role": role, "content": [{"text": prose(1, 9_000)}]});
    let converse = json!({"messages": [said("user"), said("assistant"), said("user")]}).to_string();
    rig.post("/model/m/converse", converse.clone()).answer();
    assert_eq!(rig.provider.other_requests()[0].body, converse);

    let path = Transcript::new(Dialect::Messages).through(Service::Bedrock).path();
    assert_eq!(rig.post(&path, converse.clone()).answer().header("x-pleat-bypass"), "unreadable");
    assert_eq!(rig.provider.last_request().body, converse);
}
