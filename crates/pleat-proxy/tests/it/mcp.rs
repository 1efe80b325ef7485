//! The recall tools at `/_pleat/mcp`.

use pleat_proxy::TOKEN_HEADER;
use pleat_testkit::{Dialect, json};
use reqwest::blocking::RequestBuilder;
use serde_json::Value;

use crate::rig::{Ask, Rig, history};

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
