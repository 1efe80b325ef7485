//! What each client is started with.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use pleat_testkit::{Dialect, FakeProvider, Transcript, json, prose};
use serde_json::Value;

use super::stand_in::{Running, Stage, install, post};

#[test]
fn claude_code_gets_the_recall_tools_beside_the_users_own() {
    let stage = Stage::new();
    let client = stage.start("run -- claude --mcp-config mine.json --settings {} -p hello");
    insta::assert_snapshot!(client.argument_lines(), @r#"
    --mcp-config={"mcpServers":{"pleat":{"type":"http","url":"URL/_pleat/mcp","alwaysLoad":true}}}
    --allowedTools=mcp__pleat
    --mcp-config
    mine.json
    --settings
    {}
    -p
    hello
    "#);
    assert_eq!(client.variable("ANTHROPIC_BASE_URL"), client.url());
    assert_eq!(client.variable("DISABLE_AUTO_COMPACT"), "1");
}

#[test]
fn a_client_goes_on_compacting_when_pleat_does_not_fold() {
    let stage = Stage::new();
    for line in ["run --shadow claude", "run --set auto=false claude"] {
        assert_eq!(stage.start(line).variable("DISABLE_AUTO_COMPACT"), "", "{line}");
    }
}

#[test]
fn a_base_url_in_claude_codes_settings_is_overridden_without_showing_the_users_keys() {
    let (mut stage, gateway) = (Stage::new(), FakeProvider::start());
    let settings = |url: String| json!({"env": {"ANTHROPIC_BASE_URL": url}}).to_string();
    let mine =
        json!({"env": {"ANTHROPIC_AUTH_TOKEN": "secret"}, "permissions": {"deny": ["Read(/keys/**)"]}});
    stage.sandbox.env("ANTHROPIC_BASE_URL", &stage.configured.url());
    stage.sandbox.write("~/.claude/settings.json", settings(stage.configured.url()));
    stage
        .sandbox
        .write(".claude/settings.local.json", settings(gateway.url()))
        .write("mine.json", mine.to_string());

    let client = stage.start("run claude --settings mine.json");
    client.call(&format!("{}/v1/messages", client.url()), Dialect::Messages, "");
    assert_eq!(gateway.calls(), 1);
    let copy = client.arguments[2].strip_prefix("--settings=").unwrap().to_owned();
    assert_eq!(fs::metadata(&copy).unwrap().permissions().mode() & 0o777, 0o600);
    let expected = json!({
        "env": {"ANTHROPIC_AUTH_TOKEN": "secret", "ANTHROPIC_BASE_URL": client.url()},
        "permissions": {"deny": [format!("Read(/{})", stage.sandbox.path("keys/**").display())]},
    });
    assert_eq!(serde_json::from_slice::<Value>(&fs::read(&copy).unwrap()).unwrap(), expected);
    client.end(0);
    assert!(!fs::exists(copy).unwrap());
    assert_eq!(fs::read_to_string(stage.sandbox.path("mine.json")).unwrap(), mine.to_string());
}

#[test]
fn a_client_that_would_go_around_pleat_is_not_started() {
    let mut stage = Stage::new();
    stage
        .sandbox
        .env("CLAUDE_CODE_USE_BEDROCK", "1")
        .write("~/.codex/config.toml", "model = 'm'\nkey = secret");
    insta::assert_snapshot!(stage.sandbox.run("run claude"), @r"
    error: with CLAUDE_CODE_USE_BEDROCK, Claude Code would sign its requests with SigV4, and a signature does not survive a proxy
    help: put an API key in AWS_BEARER_TOKEN_BEDROCK, or set CLAUDE_CODE_SKIP_BEDROCK_AUTH=1 and point ANTHROPIC_BEDROCK_BASE_URL at a gateway that signs
    [exit 2]
    ");
    let broken = stage.sandbox.run("run codex").to_string();
    assert!(broken.starts_with("error: cannot read ~/.codex/config.toml: ") && broken.contains("at line 2"));
    assert!(!broken.contains("secret"), "{broken}");
}

#[test]
fn codex_keeps_its_provider_and_its_overrides() {
    let (stage, gateway) = (Stage::new(), FakeProvider::start());
    let provider = format!("[model_providers.corp]\nname = 'Corp'\nbase_url = '{}/openai'", gateway.url());
    stage
        .sandbox
        .write("~/.codex/config.toml", provider)
        .write("~/.codex/job.config.toml", "model_provider = 'corp'");
    let client = stage.start("run codex -p job exec -c model=m hello");
    insta::assert_snapshot!(client.argument_lines(), @r#"
    -p
    job
    exec
    -c
    model=m
    -c
    model_providers.corp.base_url="URL/v1"
    -c
    mcp_servers.pleat={ url = "URL/_pleat/mcp", default_tools_approval_mode = "approve", omit_tools_from = ["deferred"] }
    hello
    "#);
    client.call(&format!("{}/v1/responses", client.url()), Dialect::Responses, "");
    assert_eq!(gateway.last_request().path, "/openai/responses");
}

#[test]
fn codex_keeps_a_pleat_server_that_the_user_registered() {
    let stage = Stage::new();
    stage.sandbox.write("~/.codex/config.toml", "[mcp_servers.pleat]\ncommand = 'pleat'\nargs = ['mcp']");
    assert_eq!(stage.start("run codex").argument_lines(), "-c\nopenai_base_url=\"URL/v1\"");
}

#[test]
fn pleat_folds_before_codex_would_compact() {
    let stage = Stage::new();
    let client = stage.start("run --summarizer none codex -c model_context_window=10000");
    let mut chat = Transcript::new(Dialect::Responses);
    for turn in 0..10 {
        chat.user("Go on.").assistant(prose(turn, 900));
    }
    post(&format!("{}/v1/responses", client.url()), "", &chat.user("Go on.").body());
    assert!(stage.configured.last_request().tokens < 8_000);
}

/// Has the stand-in answer as OpenCode does when it is asked for its config and its models.
fn with_opencode(stage: &Stage, config: &Value, models: &[[&str; 4]]) {
    let listed = models.iter().map(|[provider, id, url, npm]| {
        let model = json!({"id": id, "providerID": provider, "api": {"id": id, "url": url, "npm": npm}});
        format!("{provider}/{id}\n{model:#}\n")
    });
    stage
        .sandbox
        .write("resolved.json", format!("{config:#}"))
        .write("models.txt", String::from_iter(listed));
}

fn opencode_config(client: &Running<'_>) -> Value {
    serde_json::from_str(&client.variable("OPENCODE_CONFIG_CONTENT").replace(&client.url(), "URL")).unwrap()
}

#[test]
fn each_of_opencodes_providers_keeps_its_own_upstream() {
    let (mut stage, own, listed) = (Stage::new(), FakeProvider::start(), FakeProvider::start());
    let resolved =
        json!({"options": {"baseURL": own.url() + "/v1"}, "models": {"m": {"limit": {"context": 9000}}}});
    let (chat, messages) = (listed.url() + "/openai/v1", listed.url() + "/anthropic/v1");
    let models = [
        ["anthropic", "opus", "", "@ai-sdk/anthropic"],
        ["mine", "m", "", "@ai-sdk/openai-compatible"],
        ["zen", "a", &chat, "@ai-sdk/openai-compatible"],
        ["zen", "b", &messages, "@ai-sdk/anthropic"],
    ];
    with_opencode(&stage, &json!({"provider": {"mine": resolved}}), &models);
    let inline = r#"{/* Mine */ "permission": "ask", "mcp": {"db": {"url": "{env:DB}"}},}"#;
    stage.sandbox.env("OPENCODE_CONFIG_CONTENT", inline);

    let client = stage.start("run opencode");
    let route = |name: &str| json!({"x-pleat-route": name});
    let shared = |name| json!({"options": {"baseURL": "URL/v1", "headers": route(name)}});
    let single = |name| json!({"provider": {"api": "URL/v1"}, "headers": route(name)});
    let server = json!({"type": "remote", "url": "URL/_pleat/mcp", "enabled": true, "oauth": false});
    let expected = json!({
        "permission": {"*": "ask", "pleat_*": "allow"},
        "mcp": {"db": {"url": "{env:DB}"}, "pleat": server},
        "provider": {
            "anthropic": shared("anthropic"),
            "mine": shared("mine"),
            "zen": {"models": {"a": single("zen/a"), "b": single("zen/b")}},
        },
        "compaction": {"auto": false, "prune": false},
    });
    assert_eq!(opencode_config(&client), expected);

    let url = format!("{}/v1/messages", client.url());
    client.call(&url, Dialect::Messages, "x-pleat-route: anthropic\r\n");
    client.call(&url, Dialect::Messages, "x-pleat-route: zen/b\r\n");
    let body = Transcript::new(Dialect::Chat).model("m").user("Hello.").body();
    let answer = post(&format!("{}/v1/chat/completions", client.url()), "x-pleat-route: mine\r\n", &body);
    assert!(answer.contains("x-pleat-window: 9000\r\n"), "{answer}");
    assert_eq!((stage.configured.calls(), own.calls()), (1, 1));
    assert_eq!(listed.last_request().path, "/anthropic/v1/messages");
}

#[test]
fn opencode_goes_on_compacting_when_a_provider_is_out_of_reach() {
    let stage = Stage::new();
    with_opencode(
        &stage,
        &json!({}),
        &[["google", "g", "", "@ai-sdk/google"], ["openai", "o", "", "@ai-sdk/openai"]],
    );
    stage.sandbox.write("~/.local/share/opencode/auth.json", r#"{"openai": {"type": "oauth"}}"#);
    let client = stage.start("run opencode");
    let config = opencode_config(&client);
    assert_eq!((config.get("provider"), config.get("compaction")), (None, None));
    insta::assert_snapshot!(client.end(0), @r"
    warning: OpenCode will call google, openai without pleat, so its own compaction stays on
    pleat: no model call came through pleat
    ");
}

#[test]
fn a_mode_that_would_outlive_the_run_is_refused() {
    let stage = Stage::new();
    for mode in ["claude --bg hello", "claude agents", "codex app-server daemon", "opencode run --attach=url"]
    {
        let run = stage.sandbox.run(&format!("run -- {mode}"));
        assert!(
            run.code == 2 && run.stdout.is_empty() && run.stderr.contains("pleat install"),
            "{mode}: {run}"
        );
    }
    assert_eq!(stage.start("run -- claude -p agents").arguments.last().unwrap(), "agents");
}

#[test]
fn an_agent_that_will_not_go_through_pleat_is_named_before_it_starts() {
    let stage = Stage::new();
    install(&stage.sandbox, "pi", "echo started >&2");
    let said = stage.sandbox.run("run -- pi").ok().stderr;
    assert!(said.split_once("started").unwrap().0.contains("`pleat install pi`"), "{said}");
}
