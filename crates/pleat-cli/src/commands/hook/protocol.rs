//! What a plugin and `pleat hook` say to each other, one JSON value a line. The other side is in
//! `plugins/shared/protocol.ts`, which says what each field means.

use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{CliError, Result};
use crate::output;

#[derive(Deserialize)]
pub(super) struct Request<History> {
    pub(super) thread: Thread,
    #[serde(flatten)]
    pub(super) event: Event<History>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Thread {
    pub(super) session: String,
    pub(super) agent: Option<String>,
    pub(super) folder: String,
    pub(super) model: String,
    pub(super) window: Option<u64>,
    pub(super) cache_lifetime: Option<String>,
    pub(super) has_thinking_budget: Option<bool>,
    pub(super) base_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Event<History> {
    Start,
    Status,
    Step { history: History, call: Option<Call> },
    Compact { history: History, trigger: Trigger, focus: Option<String>, can_continue: bool },
    Tool { name: String, input: Value },
    Command { words: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Call {
    pub(super) usage: Value,
    pub(super) sent_at: i64,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
pub(super) enum Trigger {
    Manual,
    Limit,
    Due,
}

#[derive(Serialize)]
#[serde(tag = "action", rename_all = "camelCase")]
pub(super) enum Verdict {
    Replace { history: Value },
    Skip,
    Native,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Message {
    Answer(Value),
    Question { prompt: String, max_tokens: u64, continues: bool },
    Error(String),
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(super) enum Reply {
    Text { text: String, usage: Value, is_cut_off: bool },
    Failed { error: String },
}

pub(super) fn receive<T: DeserializeOwned>() -> Result<T> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    serde_json::from_str(&line).map_err(|cause| {
        CliError::bad_input(format!("the plugin sent what this pleat cannot read ({cause})"))
            .help("run `pleat install` for this client again")
    })
}

pub(super) fn send(message: &Message) -> Result {
    output::bytes((serde_json::to_string(message).map_err(CliError::failed)? + "\n").as_bytes())
}
