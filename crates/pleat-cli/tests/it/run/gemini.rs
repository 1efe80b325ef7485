//! Gemini CLI, and programs on Google's SDKs.

use pleat_testkit::{Dialect, FakeProvider, Service, Transcript, json, log};

use super::stand_in::{Stage, post};

const CALL: &str = "/v1beta/models/m:generateContent";

#[test]
fn each_way_to_sign_in_keeps_its_own_upstream() {
    let (mut stage, [studio, vertex, login]) = (Stage::new(), [(); 3].map(|()| FakeProvider::start()));
    stage.sandbox.env("GOOGLE_VERTEX_BASE_URL", &vertex.url()).env("CODE_ASSIST_ENDPOINT", &login.url());
    let saved =
        format!("\u{feff}# Mine\r\nexport GOOGLE_GEMINI_BASE_URL = \"{}\" # a gateway\r\n", studio.url());
    stage.sandbox.write("~/.gemini/.env", saved);
    let client = stage.start("run gemini -p hello");
    assert_eq!(client.arguments, ["-p", "hello"]);
    client.call(&format!("{}{CALL}", client.variable("GOOGLE_GEMINI_BASE_URL")), Dialect::Gemini, "");
    client.call_through("GOOGLE_VERTEX_BASE_URL", Service::Vertex, Dialect::Gemini);
    client.call_through("CODE_ASSIST_ENDPOINT", Service::CodeAssist, Dialect::Gemini);
    assert_eq!([studio, vertex, login].map(|provider| provider.calls()), [1; 3]);
    assert!(client.end(0).stderr.starts_with("pleat: 3 calls"));
}

#[test]
fn a_base_url_in_a_projects_file_is_neither_followed_nor_ignored() {
    let stage = Stage::new();
    stage.sandbox.write(".env", format!("GOOGLE_GEMINI_BASE_URL={}", stage.configured.url()));
    let refusal = stage.sandbox.run("run gemini").to_string();
    assert!(
        refusal.contains(".env sets GOOGLE_GEMINI_BASE_URL") && refusal.ends_with("[exit 2]"),
        "{refusal}"
    );
}

#[test]
fn a_key_alone_still_signs_in_unless_the_user_chose_another_way() {
    let mut stage = Stage::new();
    stage.sandbox.env("GEMINI_API_KEY", "secret");
    assert_eq!(stage.start("run gemini").variable("GEMINI_CLI_AUTH_OVERRIDE"), "gemini-api-key");
    let chosen = json!({"security": {"auth": {"selectedType": "oauth-personal"}}});
    stage.sandbox.write("~/.gemini/settings.json", chosen.to_string());
    assert_eq!(stage.start("run gemini").variable("GEMINI_CLI_AUTH_OVERRIDE"), "");
}

#[test]
fn pleat_folds_before_gemini_cli_would_and_names_the_command_that_recalls() {
    let stage = Stage::new();
    stage.sandbox.write(".gemini/settings.json", r#"{"model": {"compressionThreshold": 0.01}}"#);
    let client = stage.start("run --summarizer none gemini");
    let mut chat = Transcript::new(Dialect::Gemini);
    chat.model("gemini-2.5-pro").user("Mend the build.");
    for step in 0..14 {
        chat.exchange("run_shell_command", json!({"command": format!("make step{step}")}), log(step, 900));
    }
    post(&(client.url() + &chat.path()), "", &chat.body());
    let sent = stage.configured.last_request();
    assert!(sent.tokens < 10_000 && sent.shows("pleat read "), "{}", sent.text());
}

#[test]
fn a_program_on_googles_sdk_is_given_the_base_url() {
    let (mut stage, own) = (Stage::new(), FakeProvider::start());
    stage.sandbox.env("GOOGLE_GEMINI_BASE_URL", &own.url());
    let client = stage.start("run agent");
    assert_eq!(client.variable("GOOGLE_GEMINI_BASE_URL"), client.url());
    client.call(&(client.url() + CALL), Dialect::Gemini, "");
    assert_eq!(own.calls(), 1);
}
