//! Claude Code's modes for the clouds.

use pleat_testkit::{Dialect, FakeProvider, Service, json};

use super::stand_in::Stage;

#[test]
fn bedrock_and_mantle_each_keep_their_own_upstream() {
    let (mut stage, bedrock, mantle) = (Stage::new(), FakeProvider::start(), FakeProvider::start());
    stage.sandbox.env("CLAUDE_CODE_USE_BEDROCK", "1").env("ANTHROPIC_BEDROCK_BASE_URL", &bedrock.url());
    stage.sandbox.env("CLAUDE_CODE_USE_MANTLE", "1").env("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", &mantle.url());
    stage.sandbox.env("AWS_BEARER_TOKEN_BEDROCK", "secret");
    let client = stage.start("run claude");
    client.call_through("ANTHROPIC_BEDROCK_BASE_URL", Service::Bedrock, Dialect::Messages);
    client.call(
        &format!("{}/v1/messages", client.variable("ANTHROPIC_BEDROCK_MANTLE_BASE_URL")),
        Dialect::Messages,
        "",
    );
    assert_eq!((bedrock.calls(), mantle.calls(), stage.configured.calls()), (1, 1, 0));
    assert!(client.end(0).stderr.starts_with("pleat: 2 calls"));
}

#[test]
fn a_base_url_for_vertex_in_the_settings_is_overridden_and_becomes_the_upstream() {
    let (stage, gateway) = (Stage::new(), FakeProvider::start());
    let variables =
        json!({"CLAUDE_CODE_USE_VERTEX": 1, "ANTHROPIC_VERTEX_BASE_URL": gateway.url() + "/vertex"});
    stage.sandbox.write("~/.claude/settings.json", json!({"env": variables}).to_string());
    let client = stage.start("run claude");
    assert!(client.argument_lines().contains(r#""ANTHROPIC_VERTEX_BASE_URL":"URL/v1""#));
    client.call_through("ANTHROPIC_VERTEX_BASE_URL", Service::Vertex, Dialect::Messages);
    assert!(gateway.last_request().path.starts_with("/vertex/projects/p/"));
}

#[test]
fn a_flag_overrides_the_base_url_of_a_cloud() {
    let (mut stage, own, flagged) = (Stage::new(), FakeProvider::start(), FakeProvider::start());
    stage.sandbox.env("CLAUDE_CODE_USE_VERTEX", "1").env("ANTHROPIC_VERTEX_BASE_URL", &own.url());
    for flag in ["--upstream", "--vertex-upstream"] {
        let client = stage.start(&format!("run {flag} {} claude", flagged.url()));
        client.call_through("ANTHROPIC_VERTEX_BASE_URL", Service::Vertex, Dialect::Messages);
    }
    assert_eq!((own.calls(), flagged.calls()), (0, 2));
}

#[test]
fn foundry_gets_a_base_url_in_place_of_its_resource() {
    let mut stage = Stage::new();
    stage.sandbox.env("CLAUDE_CODE_USE_FOUNDRY", "1").env("ANTHROPIC_FOUNDRY_RESOURCE", "team");
    let client = stage.start(&format!("run --upstream {} claude", stage.configured.url()));
    assert_eq!(client.variable("ANTHROPIC_FOUNDRY_BASE_URL"), client.url());
    assert_eq!(client.variable("ANTHROPIC_FOUNDRY_RESOURCE"), "");
}
