//! `pleat hook`, driven as the plugins drive it.

use std::io::{BufRead, BufReader, Write};

use pleat_testkit::{json, log};
use serde_json::Value;

use crate::sandbox::Sandbox;

const RULE: &str = "Never touch the file ledger.db.";
const NARRATIVE: &str =
    "The user wants the build mended. The first steps have been run, and the agent goes on.";

/// A client whose plugin reports to pleat. It holds its history as pi does.
struct Client {
    sandbox: Sandbox,
    entries: Vec<Value>,
    added: usize,
    model: &'static str,
    /// Whether each question to the model went on from the last request.
    questions: Vec<bool>,
}

impl Client {
    fn new() -> Self {
        let mut client = Self {
            sandbox: Sandbox::new(),
            entries: Vec::new(),
            added: 0,
            model: "gpt-5",
            questions: Vec::new(),
        };
        client.add(json!({"role": "user", "content": RULE}));
        client.add(json!({"role": "assistant", "content": [{"type": "text", "text": "Understood."}]}));
        client.add(json!({"role": "user", "content": "Mend the build."}));
        client
    }

    fn add(&mut self, message: Value) {
        self.added += 1;
        self.entries.push(json!({"id": format!("entry-{}", self.added), "messages": [message]}));
    }

    /// The last line that `pleat hook` prints.
    fn tell(&mut self, client: &str, mut event: Value) -> Value {
        let thread = json!({"session": "session-1", "folder": self.sandbox.path(""), "model": self.model, "window": 16_000});
        event["thread"] = thread;
        let mut hook = self.sandbox.command(&["hook", client]).spawn().unwrap();
        let mut input = hook.stdin.take().unwrap();
        writeln!(input, "{event}").unwrap();
        let mut last = Value::Null;
        for line in BufReader::new(hook.stdout.take().unwrap()).lines() {
            last = serde_json::from_str(&line.unwrap()).unwrap();
            if let Some(continues) = last["question"]["continues"].as_bool() {
                self.questions.push(continues);
                let reply =
                    json!({"text": NARRATIVE, "usage": {"input": 100, "output": 30}, "isCutOff": false});
                writeln!(input, "{reply}").unwrap();
            }
        }
        hook.wait().unwrap();
        last
    }

    fn answer(&mut self, event: Value) -> Value {
        let mut last = self.tell("pi", event);
        assert!(last.get("answer").is_some(), "{last}");
        last["answer"].take()
    }

    fn command(&mut self, words: &str) -> String {
        self.answer(json!({"event": "command", "words": words})).as_str().unwrap().to_owned()
    }

    fn held(&self) -> String {
        json!(self.entries).to_string()
    }

    /// One call of a tool, and a fold if one is then due.
    fn step(&mut self, number: u64) -> bool {
        let (id, prompt) = (format!("call-{number}"), self.held().len() / 3);
        let call = json!({"type": "toolCall", "id": id, "name": "bash", "arguments": {"command": format!("make {number}")}});
        self.add(json!({"role": "assistant", "content": [call]}));
        let text = format!(
            "{}\nchecksum of step {number} is zq{number}x\n{}",
            log(number, 500),
            log(number + 99, 500)
        );
        self.add(
            json!({"role": "toolResult", "toolCallId": id, "content": [{"type": "text", "text": text}]}),
        );
        let usage = json!({"input": 100, "cacheRead": prompt, "cacheWrite": 0, "output": 20});
        let call = json!({"usage": usage, "sentAt": jiff::Timestamp::now().as_millisecond()});
        let is_due =
            self.answer(json!({"event": "step", "history": self.entries, "call": call}))["isDue"] == true;
        is_due && self.compact("due")
    }

    fn compact(&mut self, trigger: &str) -> bool {
        let verdict = self.answer(
            json!({"event": "compact", "history": self.entries, "trigger": trigger, "canContinue": true}),
        );
        assert_eq!(verdict["action"], "replace");
        let position = |entries: &[Value], id: &Value| entries.iter().position(|entry| entry["id"] == *id);
        for edit in verdict["history"]["edits"].as_array().unwrap() {
            let at = position(&self.entries, &edit["targetId"]).unwrap();
            self.entries[at]["messages"][0]["content"] = edit["replacement"]["content"].clone();
        }
        let Some(summary) = verdict["history"]["compaction"]["summary"].as_str() else { return false };
        let cut = position(&self.entries, &verdict["history"]["compaction"]["firstKeptEntryId"]);
        let wrapped = json!({"role": "user", "content": format!("A summary:\n{summary}")});
        let compaction = json!({"id": "compaction", "messages": [wrapped], "summary": summary});
        self.entries.splice(..cut.unwrap_or(self.entries.len()), [compaction]);
        true
    }

    fn step_through_a_fold(&mut self, steps: &mut impl Iterator<Item = u64>) {
        assert!(steps.take(40).any(|number| self.step(number)));
    }

    fn handle_of(&self, words: &str) -> String {
        self.sandbox.archive().search(words, &Default::default()).unwrap()[0].handle.to_string()
    }
}

#[test]
fn a_search_needs_no_handle() {
    let mut client = Client::new();
    client.step_through_a_fold(&mut (0..));
    let found = client.answer(json!({"event": "tool", "name": "pleat_search", "input": {"query": "zq1x"}}));
    assert!(found.as_str().unwrap().contains(&client.handle_of("zq1x")), "{found}");
}

#[test]
fn one_conversation_goes_from_fold_to_fold_with_its_rule_its_pins_and_its_originals() {
    let (mut client, mut steps) = (Client::new(), 0..);
    client.step_through_a_fold(&mut steps);
    assert!(client.held().contains(NARRATIVE) && !client.held().contains("zq1x"));
    assert_eq!(client.questions, [true]);

    let handle = client.handle_of("zq1x");
    let read = client.answer(json!({"event": "tool", "name": "pleat_read", "input": {"handle": handle}}));
    assert!(read.as_str().unwrap().contains("checksum of step 1 is zq1x"));

    assert!(client.command("pin").ends_with(" Mend the build."));
    assert!(client.command(&format!("pin {handle}")).starts_with("Pinned"));
    for _ in 0..2 {
        client.step_through_a_fold(&mut steps);
        assert!(client.held().contains(RULE) && client.held().contains("zq1x"));
    }
    client.sandbox.run(&format!("unpin {handle}")).ok();
    assert_eq!(client.sandbox.run(&format!("unpin {handle}")).code, 2);
    client.step_through_a_fold(&mut steps);
    assert!(client.held().contains(RULE) && !client.held().contains("zq1x"));

    let [conversation] = &client.sandbox.archive().list(10).unwrap()[..] else { unreachable!() };
    assert_eq!((conversation.items, conversation.client.as_deref()), (client.added, Some("pi")));
    assert!(client.sandbox.run("unfold").stderr.contains("cannot be undone"));
}

#[test]
fn status_finds_the_conversation_by_its_session_or_its_folder() {
    let mut client = Client::new();
    assert_eq!(client.sandbox.run("status session-1").ok().stdout, "pleat: no conversation yet\n");
    client.step_through_a_fold(&mut (0..));
    let line = client.sandbox.run("status").ok().stdout;
    assert!(
        line.starts_with("pleat: ") && line.contains(" of 16k · ") && line.contains("cache warm"),
        "{line}"
    );

    let status = client.sandbox.run("status session-1 --json").json();
    assert_eq!((&status["window"], &status["needs_pleat"]), (&json!(16_000), &json!(false)));
    assert_eq!(
        client.sandbox.run("show session-1 --json").json()["conversation"]["id"],
        status["conversation"]
    );

    client.sandbox.write("src/main.rs", "").write("~/elsewhere/main.rs", "");
    let status_in = |folder| {
        let output =
            client.sandbox.command(&["status", "--json"]).current_dir(client.sandbox.path(folder)).output();
        client.sandbox.ended(output.unwrap()).json()
    };
    assert_eq!(status_in("src")["conversation"], status["conversation"]);
    assert_eq!(status_in("~/elsewhere"), Value::Null);
}

#[test]
fn a_fold_that_is_typed_happens_at_the_next_step() {
    let mut client = Client::new();
    assert!(!(0..7).any(|number| client.step(number)));
    client.command("fold");
    assert!(client.step(7));
}

#[test]
fn claude_code_gets_the_checkpoint_and_the_rows_of_the_tail_without_their_thinking() {
    let (mut messages, mut rows) =
        (vec![json!({"role": "user", "content": RULE})], vec![json!({"role": "user", "text": RULE})]);
    for number in 0..30 {
        let (id, text) = (format!("toolu_{number}"), log(number, 600));
        let call = json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": format!("make {number}")}});
        let thinking = json!({"type": "thinking", "thinking": "Next.", "signature": "c2lnbmVk"});
        messages.push(json!({"role": "assistant", "content": [thinking, call]}));
        messages.push(
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": text}]}),
        );
        rows.push(json!({"role": "assistant", "text": ""}));
        rows.push(json!({"role": "assistant", "text": "", "toolUses": [{"tool_use_id": id}]}));
        rows.push(json!({"role": "user", "text": "", "toolResults": [{"tool_use_id": id, "text": text}]}));
    }
    let mut client = Client::new();
    client.model = "claude-opus-5-6";
    let history = json!({"messages": messages, "rows": rows});
    let verdict = client.tell(
        "claude",
        json!({"event": "compact", "history": history, "trigger": "limit", "canContinue": false}),
    );
    let [checkpoint, tail @ ..] = &verdict["answer"]["history"].as_array().unwrap()[..] else {
        unreachable!()
    };
    assert!(checkpoint["text"].as_str().unwrap().contains(RULE));
    let first = tail[0].as_u64().unwrap();
    assert_eq!(first % 3, 2, "the tail starts with a call");
    assert_eq!(tail, (first..91).filter(|row| row % 3 != 1).map(Value::from).collect::<Vec<_>>());
}

#[test]
fn the_plugin_stands_aside_where_requests_go_through_the_proxy() {
    for (base_url, is_active) in [("http://127.0.0.1:4001", false), ("http://127.0.0.1:4002", true)] {
        let mut client = Client::new();
        client
            .sandbox
            .env("PLEAT_MCP_URL", "http://127.0.0.1:4001/_pleat/mcp")
            .env("ANTHROPIC_BASE_URL", base_url);
        let started = client.tell("claude", json!({"event": "start"}))["answer"].take();
        assert_eq!((&started["isActive"], started["tools"] != json!([])), (&json!(is_active), is_active));
    }
}

#[test]
fn what_cannot_be_read_gets_an_error_that_the_plugin_can_show() {
    let mut client = Client::new();
    let odd_history =
        json!({"event": "step", "history": [{"id": "a", "messages": [5, {"role": "assistant"}]}]});
    assert!(client.tell("pi", odd_history).is_object());
    assert!(
        client.tell("pi", json!({"event": "dance"}))["error"].as_str().unwrap().contains("pleat install")
    );
}
