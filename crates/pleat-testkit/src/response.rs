//! A provider's answer, read as a client would.

use std::fmt;

use serde_json::{Value, json};

use crate::item::{list, string};
use crate::{gemini, wire};

/// A provider's answer.
#[derive(Clone, PartialEq, Eq)]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// JSON, or a stream if the request asked for a stream.
    pub body: Vec<u8>,
}

impl Response {
    /// Wraps an answer that came by any route, such as through a proxy.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, body: body.into() }
    }

    /// The body as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|error| panic!("not JSON ({error}): {self:?}"))
    }

    /// The data of each JSON event. A body that is no stream has none.
    pub fn events(&self) -> Vec<Value> {
        match self.body.first() {
            Some(0) => return wire::aws_events(&self.body),
            Some(b'[') => return list(&self.json()).to_vec(),
            _ => {}
        }
        let body = String::from_utf8_lossy(&self.body);
        body.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok()).collect()
    }

    /// The error's message, from the body or from the stream.
    pub fn error(&self) -> Option<String> {
        let mut values = serde_json::from_slice(&self.body).into_iter().chain(self.events());
        values.find_map(|value: Value| Some(value["error"]["message"].as_str()?.to_owned()))
    }

    /// The reply's text, streamed or not.
    #[track_caller]
    pub fn text(&self) -> String {
        let text_of = |item: &Value| match &item["content"] {
            Value::String(text) => text.clone(),
            Value::Null => {
                let said = list(&item["parts"]).iter().filter(|part| part["thought"] != true);
                said.map(|part| string(&part["text"])).collect()
            }
            blocks => list(blocks).iter().map(|block| string(&block["text"])).collect(),
        };
        self.items().iter().map(text_of).collect()
    }

    /// The items that a client appends to its history, streamed or not.
    #[track_caller]
    pub fn items(&self) -> Vec<Value> {
        assert!(self.status == 200 && self.error().is_none(), "expected a reply, got {self:?}");
        let events = self.events();
        let replies = if events.is_empty() { vec![self.json()] } else { events.clone() };
        if replies[0].get("response").unwrap_or(&replies[0]).get("candidates").is_some() {
            return vec![gemini::joined(&replies)];
        }
        let body = match events.first().map(|event| string(&event["type"])) {
            None => replies[0].clone(),
            Some("message_start") => json!({"content": join_blocks(&events)}),
            Some("response.created") => events[events.len() - 1]["response"].clone(),
            Some(_) => json!({"choices": [{"message": join_chunks(&events)}]}),
        };
        match (&body["output"], &body["content"], &body["choices"][0]["message"]) {
            (Value::Array(items), ..) => items.clone(),
            (_, blocks @ Value::Array(_), _) => vec![json!({"role": "assistant", "content": blocks})],
            (.., message @ Value::Object(_)) => vec![message.clone()],
            _ => panic!("expected a whole reply, got {self:?}"),
        }
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.status, String::from_utf8_lossy(&self.body))
    }
}

fn join_blocks(events: &[Value]) -> Vec<Value> {
    let mut blocks: Vec<Value> = Vec::new();
    let mut input = String::new();
    for event in events {
        match (string(&event["type"]), blocks.last_mut()) {
            ("content_block_start", _) => blocks.push(event["content_block"].clone()),
            ("content_block_delta", Some(block)) => {
                append(block, &event["delta"], &["text", "thinking", "signature"]);
                input.push_str(string(&event["delta"]["partial_json"]));
            }
            ("content_block_stop", Some(block)) if !input.is_empty() => {
                block["input"] =
                    serde_json::from_str(&std::mem::take(&mut input)).expect("a call's input is JSON");
            }
            _ => {}
        }
    }
    blocks
}

fn join_chunks(chunks: &[Value]) -> Value {
    let mut message = json!({"role": "assistant", "content": ""});
    let mut calls: Vec<Value> = Vec::new();
    for delta in chunks.iter().map(|chunk| &chunk["choices"][0]["delta"]) {
        append(&mut message, delta, &["content", "reasoning_content"]);
        for piece in list(&delta["tool_calls"]) {
            match calls.iter_mut().find(|call| call["index"] == piece["index"]) {
                Some(call) => append(&mut call["function"], &piece["function"], &["arguments"]),
                None => calls.push(piece.clone()),
            }
        }
    }
    for call in calls.iter_mut().filter_map(Value::as_object_mut) {
        call.shift_remove("index");
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
        if message["content"] == "" {
            message["content"] = Value::Null;
        }
    }
    message
}

fn append(whole: &mut Value, delta: &Value, fields: &[&str]) {
    for field in fields.iter().filter(|field| delta[field].is_string()) {
        whole[field] = [string(&whole[field]), string(&delta[field])].concat().into();
    }
}
