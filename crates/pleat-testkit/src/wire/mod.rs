//! Replies, event streams and errors, as each dialect writes them.

mod chat;
mod errors;
mod framing;
mod gemini;
mod messages;
mod responses;

use serde_json::Value;

pub use self::errors::Overflow;
pub(crate) use self::errors::{Excess, error, refusal};
pub(crate) use self::framing::aws_events;
pub(crate) use self::responses::{encrypted_reasoning, reasoning_behind};
use crate::address::Framing;
use crate::{Dialect, Reply, Response, Usage, signature};

/// A reply with all that is needed to write it down.
pub(crate) struct Completion {
    pub(crate) dialect: Dialect,
    pub(crate) reply: Reply,
    /// Makes the ids in this reply unique.
    pub(crate) tag: String,
    pub(crate) model: String,
    pub(crate) signature: String,
    pub(crate) usage: Usage,
    /// The paths of the stale thinking blocks that were dropped from the request.
    pub(crate) dropped: Vec<String>,
    /// Chat: whether a stream ends with its usage.
    pub(crate) streams_usage: bool,
    /// Chat: whether the first call carries the signature, as Gemini's does.
    pub(crate) signs_calls: bool,
    /// Gemini: whether it answers the wrapped request of a login.
    pub(crate) is_wrapped: bool,
}

impl Completion {
    pub(crate) fn new(dialect: Dialect, reply: Reply, tag: String) -> Self {
        Self {
            dialect,
            signature: signature::unbound(reply.thinking.as_deref().unwrap_or_default()),
            reply,
            tag,
            model: "fake-model".to_owned(),
            usage: Usage::default(),
            dropped: Vec::new(),
            streams_usage: true,
            signs_calls: false,
            is_wrapped: false,
        }
    }

    /// The body of a response that is not streamed.
    pub(crate) fn body(&self) -> Value {
        match self.dialect {
            Dialect::Messages => messages::body(self),
            Dialect::Responses => responses::body(self),
            Dialect::Gemini => gemini::body(self),
            _ => chat::body(self),
        }
    }

    pub(crate) fn stream(&self) -> Stream {
        match self.dialect {
            Dialect::Messages => messages::stream(self),
            Dialect::Responses => responses::stream(self),
            Dialect::Gemini => gemini::stream(self),
            _ => chat::stream(self),
        }
    }

    pub(crate) fn output(&self, streamed: bool) -> Output {
        if streamed {
            Output::Stream(self.stream())
        } else {
            Output::Whole(Response::new(200, self.body().to_string()))
        }
    }

    fn call_id(&self, index: usize) -> String {
        let prefix = if self.dialect == Dialect::Messages { "toolu" } else { "call" };
        format!("{prefix}_{}_{index}", self.tag)
    }
}

/// What goes back to the client.
pub(crate) enum Output {
    Whole(Response),
    Stream(Stream),
}

/// Server-sent events, each with its blank line.
#[derive(Default)]
pub(crate) struct Stream {
    pub(crate) events: Vec<String>,
    /// How they go on the wire.
    pub(crate) framing: Framing,
    /// How many events there are up to the first piece of content, that one included.
    through_first_piece: Option<usize>,
}

impl Stream {
    /// Where a fault in mid-stream strikes: after the first piece of content.
    pub(crate) fn middle(&self) -> usize {
        self.through_first_piece.unwrap_or(1)
    }

    fn push(&mut self, data: Value) {
        self.events.push(match data["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {data}\n\n"),
            None => format!("data: {data}\n\n"),
        });
    }

    fn mark_content(&mut self) {
        self.through_first_piece.get_or_insert(self.events.len());
    }
}

/// Splits text into up to three deltas, so that a reader has to join them.
fn pieces(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    characters.chunks(characters.len().div_ceil(3).max(1)).map(String::from_iter).collect()
}

/// `base` with the fields of `changes` set.
fn with(base: &Value, changes: Value) -> Value {
    let mut merged = base.clone();
    if let (Value::Object(fields), Value::Object(changes)) = (&mut merged, changes) {
        fields.extend(changes);
    }
    merged
}
