//! The bytes of a stream, for providers that do not send server-sent events.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::Stream;
use crate::address::Framing;

impl Stream {
    pub(crate) fn content_type(&self) -> &'static str {
        match self.framing {
            Framing::ServerSentEvents => "text/event-stream",
            Framing::JsonArray => "application/json",
            Framing::Aws => "application/vnd.amazon.eventstream",
        }
    }

    /// The bytes of each event.
    pub(crate) fn chunks(&self) -> Vec<Vec<u8>> {
        let chunk = |(index, event): (usize, &String)| {
            let data = event.split_once("data: ").map_or("", |(_, data)| data.trim_end());
            match self.framing {
                Framing::ServerSentEvents => event.clone().into_bytes(),
                Framing::JsonArray => {
                    let (before, is_last) =
                        (if index == 0 { "[" } else { ",\r\n" }, index + 1 == self.events.len());
                    [before, data, if is_last { "]" } else { "" }].concat().into_bytes()
                }
                Framing::Aws => aws_event(data),
            }
        };
        self.events.iter().enumerate().map(chunk).collect()
    }
}

fn aws_event(data: &str) -> Vec<u8> {
    match serde_json::from_str::<Value>(data).unwrap()["error"].get("message") {
        Some(message) => aws_frame("exception", "validationException", &json!({"message": message})),
        None => aws_frame("event", "chunk", &json!({"bytes": STANDARD.encode(data), "p": "abcd"})),
    }
}

/// Two lengths and their checksum, the headers, the payload, and a checksum of it all.
fn aws_frame(kind: &str, name: &str, payload: &Value) -> Vec<u8> {
    const STRING: u8 = 7;
    let header = |name: &str, value: &str| {
        let lengths = ([name.len() as u8], (value.len() as u16).to_be_bytes());
        [&lengths.0[..], name.as_bytes(), &[STRING], &lengths.1, value.as_bytes()].concat()
    };
    let with_checksum = |bytes: Vec<u8>| {
        let mut checksum = flate2::Crc::new();
        checksum.update(&bytes);
        [&bytes[..], &checksum.sum().to_be_bytes()].concat()
    };
    let headers =
        [(&*format!(":{kind}-type"), name), (":content-type", "application/json"), (":message-type", kind)]
            .map(|(name, value)| header(name, value))
            .concat();
    let payload = payload.to_string().into_bytes();
    let lengths =
        [16 + headers.len() + payload.len(), headers.len()].map(|length| (length as u32).to_be_bytes());
    with_checksum([with_checksum(lengths.concat()), headers, payload].concat())
}

/// The events in a body of Bedrock's frames, with an exception as Anthropic would have sent it.
pub(crate) fn aws_events(mut body: &[u8]) -> Vec<Value> {
    let mut events = Vec::new();
    while let [0, ..] = body {
        let length = |at: usize| u32::from_be_bytes(body[at..at + 4].try_into().unwrap()) as usize;
        let payload: Value = serde_json::from_slice(&body[12 + length(4)..length(0) - 4]).unwrap();
        events.push(match payload["bytes"].as_str() {
            Some(bytes) => serde_json::from_slice(&STANDARD.decode(bytes).unwrap()).unwrap(),
            None => json!({"type": "error", "error": payload}),
        });
        body = &body[length(0)..];
    }
    events
}
