//! What is known of a reply so far. The dialects' readers report to it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::event_stream::Event;
use super::{Ending, MAX_BUFFERED, Reply, ReplyStart, chat, lenient, messages, responses};
use crate::text::pattern::pattern;
use crate::wire::usage::Usage;
use crate::{Dialect, Tokens};

#[derive(Debug)]
pub(super) struct Progress {
    dialect: Dialect,
    opening: ReplyStart,
    text: Option<String>,
    usage: Option<Usage>,
    /// An ending that the content shows, whatever the server goes on to call it.
    shown: Option<Ending>,
    stated: Option<Ending>,
    error: Option<Vec<u8>>,
    is_closed: bool,
}

impl Progress {
    pub(super) fn new(dialect: Dialect) -> Self {
        let opening = ReplyStart::Undecided;
        Self {
            dialect,
            opening,
            text: None,
            usage: None,
            shown: None,
            stated: None,
            error: None,
            is_closed: false,
        }
    }

    pub(super) fn keep_text(&mut self) {
        self.text.get_or_insert_default();
    }

    pub(super) fn opening(&self) -> ReplyStart {
        self.opening.clone()
    }

    pub(super) fn is_over(&self) -> bool {
        self.is_closed || self.error.is_some()
    }

    pub(super) fn usage(&self) -> Option<Usage> {
        self.usage
    }

    pub(super) fn error(&self) -> Option<&[u8]> {
        self.error.as_deref()
    }

    pub(super) fn read_event(&mut self, event: Event<'_>) {
        match event {
            Event::Data(b"[DONE]") if self.dialect == Dialect::Chat => self.close(),
            Event::Data(data) if self.can_skip(data) => {}
            Event::Data(data) => self.read_json(data),
            Event::Error(data) => self.fail(data),
            Event::Unreadable => self.open(),
        }
    }

    /// Nearly all of a stream is deltas, which one search tells from the few events worth parsing.
    fn can_skip(&self, data: &[u8]) -> bool {
        static NEWS: LazyLock<Regex> = LazyLock::new(|| {
            pattern(concat!(
                r#""(?:usage|timings|response|item|content_block)"\s*:\s*\{|"error"\s*(?:[,}]|:\s*[{"])"#,
                r#"|"(?:finish_reason|stop_reason|refusal|name)"\s*:\s*"|"message_stop""#,
            ))
        });
        self.opening != ReplyStart::Undecided
            && self.text.is_none()
            && str::from_utf8(data).is_ok_and(|data| !NEWS.is_match(data))
    }

    /// Reads one event's data, or a whole reply.
    pub(super) fn read_json(&mut self, json: &[u8]) {
        let Some(value) = lenient::parse(json) else { return self.open() };
        // Google wraps its errors in an array.
        let value = value.get(0).unwrap_or(&value);
        self.usage = usage_in(self.dialect, value, self.usage).or(self.usage);
        if is_error(value) {
            return self.fail(json);
        }
        match self.dialect {
            Dialect::Chat => chat::read(value, self),
            Dialect::Responses => responses::read(value, self),
            Dialect::Messages => messages::read(value, self),
        }
    }

    /// Notes that the preamble is over.
    pub(super) fn open(&mut self) {
        if self.opening == ReplyStart::Undecided {
            self.opening = ReplyStart::Content;
        }
    }

    pub(super) fn write(&mut self, piece: &Value) {
        match (&mut self.text, piece.as_str()) {
            (Some(text), Some(piece)) if text.len() + piece.len() <= MAX_BUFFERED => text.push_str(piece),
            (Some(_), Some(_)) => self.show(Ending::CutOff),
            _ => {}
        }
    }

    pub(super) fn has_text(&self) -> bool {
        self.text.as_ref().is_some_and(|text| !text.is_empty())
    }

    pub(super) fn show(&mut self, ending: Ending) {
        self.shown.get_or_insert(ending);
    }

    /// Notes the server's reason for stopping. Compatible servers borrow reasons from every dialect.
    pub(super) fn stop(&mut self, reason: &Value) {
        let Some(reason) = reason.as_str().filter(|reason| !reason.is_empty()) else { return };
        self.end(match reason.to_ascii_lowercase().as_str() {
            "tool_use" | "tool_calls" | "function_call" => Ending::ToolCall,
            "length" | "max_tokens" | "max_output_tokens" | "pause_turn" | "compaction" => Ending::CutOff,
            "refusal" | "content_filter" | "safety" | "recitation" | "sensitive" => Ending::Refused,
            "model_context_window_exceeded" | "model_length" => Ending::WindowExceeded,
            "server_timeout"
            | "schema_enforcement_failed"
            | "insufficient_system_resource"
            | "abort"
            | "network_error" => Ending::Failed,
            _ => Ending::Complete,
        });
    }

    pub(super) fn end(&mut self, ending: Ending) {
        self.open();
        self.stated = Some(ending);
    }

    /// Notes the stream's own last event, which stands in for a reason that never came.
    pub(super) fn close(&mut self) {
        self.end(self.stated.unwrap_or(Ending::Complete));
        self.is_closed = true;
    }

    fn fail(&mut self, data: &[u8]) {
        if self.opening == ReplyStart::Undecided {
            self.opening = ReplyStart::Error(data.to_vec());
        }
        self.error.get_or_insert_with(|| data.to_vec());
    }

    pub(super) fn into_reply(self) -> Reply {
        let ending = match self.stated {
            _ if self.error.is_some() => Ending::Failed,
            Some(Ending::Complete) => self.shown.unwrap_or(Ending::Complete),
            stated => stated.unwrap_or(Ending::Unfinished),
        };
        Reply { usage: self.usage, text: self.text.unwrap_or_default(), ending, error: self.error }
    }
}

/// Gateways pass on errors in their upstream's shape, so every shape counts in every dialect.
fn is_error(value: &Value) -> bool {
    let choice = &value["choices"][0];
    [value, &value["response"], choice].iter().any(|holder| is_filled(&holder["error"]))
        || [&value["type"], &value["object"], &choice["finish_reason"]].iter().any(|kind| *kind == "error")
        || value["type"] == "response.failed"
        || value["status"] == "failed"
}

/// The usage that `value` reports, on top of what the same stream reported `earlier`.
pub(super) fn usage_in(dialect: Dialect, value: &Value, earlier: Option<Usage>) -> Option<Usage> {
    let usage = match dialect {
        Dialect::Chat => chat::usage(value),
        Dialect::Responses => responses::usage(value),
        Dialect::Messages => messages::usage(value, earlier.unwrap_or_default()),
    };
    // Servers that do not count send zeros.
    (usage.prompt > Tokens::ZERO).then_some(usage)
}

/// The first of the counts at these JSON pointers that is there.
pub(super) fn count(value: &Value, pointers: &[&str]) -> Option<Tokens> {
    let whole = |n: &Value| n.as_u64().or_else(|| n.as_f64().map(|n| n as u64));
    pointers.iter().find_map(|pointer| whole(value.pointer(pointer)?)).map(Tokens)
}

pub(super) fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Whether `value` is a string, an array or an object with something in it.
pub(super) fn is_filled(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(values) => !values.is_empty(),
        Value::Object(fields) => fields.values().any(|field| field.is_number() || is_filled(field)),
        _ => false,
    }
}
