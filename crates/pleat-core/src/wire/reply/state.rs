//! What is known of a reply so far. The dialects' readers report to it.

use serde_json::Value;

use super::decoder::Event;
use super::lenient::{self, is_filled};
use super::{Ending, MAX_BUFFERED, Reply, ReplyStart};
use crate::wire::usage::Usage;
use crate::{Dialect, Tokens};

#[derive(Debug)]
pub(crate) struct ReplyState {
    dialect: Dialect,
    start: ReplyStart,
    /// `None` unless the text is kept.
    text: Option<String>,
    usage: Option<Usage>,
    implied_ending: Option<Ending>,
    stated_ending: Option<Ending>,
    error: Option<Vec<u8>>,
    has_last_event: bool,
}

impl ReplyState {
    pub(super) fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            start: ReplyStart::Undecided,
            text: None,
            usage: None,
            implied_ending: None,
            stated_ending: None,
            error: None,
            has_last_event: false,
        }
    }

    pub(super) fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub(super) fn keep_text(&mut self) {
        self.text.get_or_insert_default();
    }

    pub(super) fn start(&self) -> ReplyStart {
        self.start.clone()
    }

    pub(super) fn is_over(&self) -> bool {
        self.has_last_event || self.error.is_some()
    }

    pub(super) fn usage(&self) -> Option<Usage> {
        self.usage
    }

    pub(super) fn error(&self) -> Option<&[u8]> {
        self.error.as_deref()
    }

    pub(super) fn read_event(&mut self, event: Event<'_>) {
        match event {
            Event::Data(data) if Some(data) == self.dialect.format().end_marker() => self.note_last_event(),
            Event::Data(data) if self.can_skip(data) => {}
            Event::Data(json) | Event::Document(json) => self.read_json(json),
            Event::Error(data) => self.note_error(data),
            Event::Unreadable => self.note_content(),
        }
    }

    /// Once the content has begun, more of it matters only if the text is kept.
    fn can_skip(&self, data: &[u8]) -> bool {
        self.start != ReplyStart::Undecided
            && self.text.is_none()
            && str::from_utf8(data).is_ok_and(|data| self.dialect.format().is_plain_delta(data))
    }

    /// Reads one event's data, or a whole reply.
    fn read_json(&mut self, json: &[u8]) {
        let Some(value) = lenient::parse(json) else { return self.note_content() };
        // Google wraps its errors in an array.
        let value = value.get(0).unwrap_or(&value);
        self.usage = usage_in(self.dialect, value, self.usage).or(self.usage);
        if is_error(value) {
            return self.note_error(json);
        }
        self.dialect.format().read_reply(value, self);
    }

    /// Notes that the preamble is over.
    pub(crate) fn note_content(&mut self) {
        if self.start == ReplyStart::Undecided {
            self.start = ReplyStart::Content;
        }
    }

    /// Adds to the answer, if `piece` is a string.
    pub(crate) fn append_text(&mut self, piece: &Value) {
        match (&mut self.text, piece.as_str()) {
            (Some(text), Some(piece)) if text.len() + piece.len() <= MAX_BUFFERED => text.push_str(piece),
            (Some(_), Some(_)) => self.note_implied_ending(Ending::CutOff),
            _ => {}
        }
    }

    pub(crate) fn has_text(&self) -> bool {
        self.text.as_ref().is_some_and(|text| !text.is_empty())
    }

    /// Notes an ending that the content shows, such as a call. It counts if the server calls the reply complete.
    pub(crate) fn note_implied_ending(&mut self, ending: Ending) {
        self.implied_ending.get_or_insert(ending);
    }

    /// Notes the server's reason for stopping. Compatible servers borrow reasons from every dialect.
    pub(crate) fn note_stop_reason(&mut self, reason: &Value) {
        let Some(reason) = reason.as_str().filter(|reason| !reason.is_empty()) else { return };
        self.note_ending(match reason.to_ascii_lowercase().as_str() {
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

    pub(crate) fn note_ending(&mut self, ending: Ending) {
        self.note_content();
        self.stated_ending = Some(ending);
    }

    /// Notes the stream's own last event, which stands in for a reason that never came.
    pub(crate) fn note_last_event(&mut self) {
        self.note_ending(self.stated_ending.unwrap_or(Ending::Complete));
        self.has_last_event = true;
    }

    fn note_error(&mut self, data: &[u8]) {
        if self.start == ReplyStart::Undecided {
            self.start = ReplyStart::Error(data.to_vec());
        }
        self.error.get_or_insert_with(|| data.to_vec());
    }

    pub(super) fn into_reply(self) -> Reply {
        let ending = match self.stated_ending {
            _ if self.error.is_some() => Ending::Failed,
            Some(Ending::Complete) => self.implied_ending.unwrap_or(Ending::Complete),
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
    let usage = dialect.format().usage(value, earlier.unwrap_or_default());
    // Servers that do not count send zeros.
    (usage.prompt > Tokens::ZERO).then_some(usage)
}
