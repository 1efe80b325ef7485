//! Writes what a log held as a history that a provider accepts, with one module for each dialect's rules.

mod block;
mod messages;
mod responses;

use pleat_core::Timestamp;
use pleat_core::history::item::MAX_DEPTH;
use pleat_core::wire::json::scan;

pub(super) use self::block::{Block, BlockForm, BlockKind};
pub(super) use self::messages::MessagesHistory;
pub(super) use self::responses::ResponsesHistory;
use super::fields::Fields;

/// Opens a request whose log lost its first user message, since a provider wants one.
const MISSING_FIRST_MESSAGE: &str = "[The log does not hold the start of this conversation.]";

/// Where and when an item was logged.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Origin {
    pub(super) line: usize,
    pub(super) time: Option<Timestamp>,
}

/// Items written one after another, with commas between them.
#[derive(Debug, Default)]
pub(super) struct HistoryJson {
    pub(super) json: Vec<u8>,
    /// Each item's offset in `json`, and its origin.
    pub(super) items: Vec<(usize, Origin)>,
}

impl Origin {
    pub(super) fn of(record: &Fields<'_>, line: usize) -> Self {
        let written = record.text("timestamp").and_then(|text| text.parse::<jiff::Timestamp>().ok());
        let millis = written.map(jiff::Timestamp::as_millisecond).or_else(|| record.number("timestamp"));
        Self { line, time: millis.map(Timestamp) }
    }
}

impl HistoryJson {
    /// The start of a request body: the `settings` that the log has, then the open array under `key`.
    pub(super) fn request_start(settings: &[(&str, Option<&str>)], key: &str) -> Self {
        let mut json = b"{".to_vec();
        for (name, value) in settings.iter().filter_map(|&(name, value)| Some((name, value?))) {
            write(&mut json, &["\"", name, "\":", value, ","]);
        }
        write(&mut json, &["\"", key, "\":["]);
        Self { json, items: Vec::new() }
    }

    /// Starts an item, and returns the buffer to write it to.
    fn start_item(&mut self, origin: Origin) -> &mut Vec<u8> {
        if !self.items.is_empty() {
            self.json.push(b',');
        }
        self.items.push((self.json.len(), origin));
        &mut self.json
    }

    /// The index and line of the first item that nests past the limit.
    pub(super) fn too_deep(&self) -> Option<(usize, usize)> {
        self.items.iter().enumerate().find_map(|(index, &(offset, origin))| {
            (scan::value(&self.json, offset)?.depth > MAX_DEPTH).then_some((index, origin.line))
        })
    }

    pub(super) fn times(&self) -> Vec<Option<Timestamp>> {
        self.items.iter().map(|(_, origin)| origin.time).collect()
    }
}

fn write(out: &mut Vec<u8>, pieces: &[&str]) {
    for piece in pieces {
        out.extend_from_slice(piece.as_bytes());
    }
}
