//! The recall tools at `/_pleat/mcp`.

use pleat_context::{Config, Engine};
use pleat_proxy::{Access, TOKEN_HEADER};
use pleat_testkit::{Dialect, Transcript, json};
use reqwest::blocking::RequestBuilder;
use serde_json::Value;

use crate::rig::{Ask, Rig, Setup, history};

fn request(rig: &Rig, method: &str, params: Value) -> RequestBuilder {
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    rig.post("/_pleat/mcp", message.to_string())
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream")
}

fn call(rig: &Rig, tool: &str, arguments: Value) -> RequestBuilder {
    request(rig, "tools/call", json!({"name": tool, "arguments": arguments}))
}

fn reply(request: RequestBuilder) -> Value {
    serde_json::from_str(&request.answer().text()).unwrap()
}

/// The text of a result that is flagged as an error or not.
fn text(request: RequestBuilder, is_error: bool) -> String {
    let reply = reply(request);
    assert_eq!(reply["result"]["isError"], is_error, "{reply}");
    reply["result"]["content"][0]["text"].as_str().unwrap().to_owned()
}

#[test]
fn four_read_only_tools_are_offered_without_a_session() {
    let rig = Rig::start();
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let answer = request(&rig, "initialize", hello).answer();
    assert!(answer.text().contains(r#""serverInfo":{"name":"pleat""#));
    assert_eq!(answer.header("mcp-session-id"), "");

    let listed = reply(request(&rig, "tools/list", json!({})));
    let tools = listed["result"]["tools"].as_array().unwrap();
    assert_eq!(Vec::from_iter(tools.iter().map(|tool| &tool["name"])), ["search", "read", "grep", "tail"]);
    assert!(tools.iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));
    assert_eq!(reply(call(&rig, "forget", json!({})))["error"]["code"], -32602);
}

#[test]
fn any_replica_recalls_for_the_tenant_and_for_no_other() {
    let rig = Rig::start();
    let (ada, bob) = (rig.token_for("ada"), rig.token_for("bob"));
    let folded = rig.request(&history(Dialect::Chat, 16)).header(TOKEN_HEADER, &ada).answer();
    let (handle, replica) = (folded.header("x-pleat-handle"), rig.replica().start());

    let grep = || call(&replica, "grep", json!({"pattern": "make step0", "handle": handle}));
    assert!(text(grep().bearer_auth(&ada), false).starts_with("Matching lines: 1."));
    assert!(text(grep().bearer_auth(&bob), true).starts_with("Unknown handle"));
    assert_eq!(grep().answer().status(), 401);
}

#[test]
fn a_call_with_wrong_arguments_is_flagged_as_an_error() {
    assert!(text(call(&Rig::start(), "read", json!({})), true).starts_with("Cannot read"));
}

#[test]
fn a_web_page_cannot_recall() {
    let rig = Rig::start();
    let listing = request(&rig, "tools/list", json!({})).header("origin", "http://example.test");
    assert_eq!(listing.answer().status(), 403);
}

/// Starts a conversation of `session` in `project`, in which only `word` is said.
fn say(rig: &Rig, (session, project, user): (&str, &str, &str), word: &str) {
    let request = rig.request(Transcript::new(Dialect::Chat).user(format!("The password is {word}.")));
    let request = request.header("x-pleat-session", session).header("x-pleat-project", project);
    let request = if user.is_empty() { request } else { request.header("x-pleat-user", user) };
    assert_eq!(request.answer().status(), 200);
}

/// The passwords that a search without a handle finds.
fn passwords(request: RequestBuilder) -> Vec<&'static str> {
    let found = text(request, false);
    ["wren", "lark", "kite", "rook"].into_iter().filter(|word| found.contains(word)).collect()
}

fn search(rig: &Rig) -> RequestBuilder {
    call(rig, "search", json!({"query": "What is the password?"}))
}

#[test]
fn a_search_without_a_handle_gets_its_own_conversation_or_none() {
    let rig = Rig::start();
    say(&rig, ("s1", "/shop", ""), "wren");
    assert_eq!(passwords(search(&rig)), ["wren"]);

    say(&rig, ("s2", "/shop", ""), "lark");
    assert!(text(search(&rig), true).contains("Give any pleat: handle"));
    assert_eq!(passwords(search(&rig).header("x-pleat-session", "s1")), ["wren"]);
    let of_codex = json!({"name": "search", "arguments": {"query": "password"}, "_meta": {"threadId": "s2"}});
    assert_eq!(passwords(request(&rig, "tools/call", of_codex)), ["lark"]);
}

#[test]
fn the_proxy_of_one_client_takes_a_search_for_its_latest_conversations() {
    let rig = Setup::new().with(|settings| settings.access = Access::Private).start();
    say(&rig, ("s1", "/shop", ""), "wren");
    say(&rig, ("s2", "/shop", ""), "lark");
    assert_eq!(passwords(search(&rig)), ["lark"]);
}

#[test]
fn a_setting_opens_the_project_but_no_other_and_no_other_users() {
    let rig = Setup::new()
        .engine(Engine::builder().config(Config::from_toml("recall_project = true").unwrap()))
        .start();
    say(&rig, ("s1", "/shop", "ada"), "wren");
    say(&rig, ("s2", "/shop", "ada"), "lark");
    say(&rig, ("s3", "/blog", "ada"), "kite");
    say(&rig, ("s4", "/shop", "bob"), "rook");
    let asked = |user, session| {
        passwords(search(&rig).header("x-pleat-user", user).header("x-pleat-session", session))
    };
    assert_eq!(asked("ada", "s2"), ["wren", "lark"]);
    assert_eq!(asked("bob", "s4"), ["rook"]);
    let in_anothers_session = search(&rig).header("x-pleat-user", "bob").header("x-pleat-session", "s2");
    assert!(text(in_anothers_session, true).contains("Give any pleat: handle"));
}
