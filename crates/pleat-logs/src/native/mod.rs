//! Turns agents' session logs into requests.
//!
//! Each client's module knows its records and nothing about validity. [`history`] holds the rules of the
//! dialects that logs become. A new client is one module and one row of [`READERS`].

mod billing;
mod claude;
mod cline;
mod codex;
mod fields;
mod gemini;
mod history;
mod opencode;
mod pi;
mod records;
#[cfg(test)]
mod tests;
mod tree;

use pleat_core::Dialect;
use pleat_core::history::item::ItemError;
use pleat_core::wire::request::{MAX_BYTES, MAX_ITEMS, RequestError};

use self::billing::LoggedBilling;
use self::fields::Fields;
use self::history::HistoryJson;
use self::records::Records;
use crate::input::BODY_END;
use crate::place::offset_of_line;
use crate::{Format, Input, InputError, Place, Session, Skipped};

/// The readers of logs that may have a list of `messages`, as a request has. They are asked first.
const DOCUMENT_READERS: &[LogReader] = &[
    LogReader { recognises: cline::recognises, convert: cline::convert },
    LogReader { recognises: gemini::recognises, convert: gemini::convert },
    LogReader { recognises: opencode::recognises, convert: opencode::convert },
];

/// The first reader that recognises a record gets the whole log.
const READERS: &[LogReader] = &[
    LogReader { recognises: claude::recognises, convert: claude::convert },
    LogReader { recognises: codex::recognises, convert: codex::convert },
    LogReader { recognises: pi::recognises, convert: pi::convert },
];

/// How many records are tried before a file is taken for something other than a log.
const SNIFFED_RECORDS: usize = 64;

/// The reader of one client's logs.
struct LogReader {
    /// Whether only this client writes such a record.
    recognises: fn(&Fields<'_>) -> bool,
    convert: fn(&[u8]) -> ConvertedLog,
}

/// A log as a request.
pub(super) struct ConvertedLog {
    format: Format,
    dialect: Dialect,
    model: Option<String>,
    request: HistoryJson,
    /// What the assistant said after the request's last item.
    closing: HistoryJson,
    skipped: Skipped,
    session: Session,
    billing: LoggedBilling,
}

/// Converts `text` if it is a log.
pub(super) fn convert(text: &[u8]) -> Option<ConvertedLog> {
    if text.trim_ascii_start().starts_with(b"[") {
        return None;
    }
    for record in Records::new(text).take(SNIFFED_RECORDS).filter_map(|record| record.fields.ok()) {
        let is_plain = ["role", "messages", "input"].iter().any(|key| record.has(key));
        let mut readers = DOCUMENT_READERS.iter().chain(if is_plain { &[] } else { READERS });
        if let Some(reader) = readers.find(|reader| (reader.recognises)(&record)) {
            return Some((reader.convert)(text));
        } else if is_plain {
            return None;
        }
    }
    None
}

impl ConvertedLog {
    /// Holds the request, which was made from `text`, to the limits that every input has.
    pub(super) fn into_input(self, text: &[u8], asked: Option<Dialect>) -> Result<Input, InputError> {
        let Self { format, dialect, model, request, closing, skipped, session, billing } = self;
        if let Some(asked) = asked.filter(|&asked| asked != dialect) {
            return Err(InputError::WrongDialect { format, actual: dialect, asked });
        } else if request.items.is_empty() {
            return Err(InputError::NoConversation { format, skipped });
        } else if request.items.len() + closing.items.len() > MAX_ITEMS {
            return Err(InputError::Request(RequestError::TooManyItems));
        } else if request.json.len() + closing.json.len() + BODY_END.len() >= MAX_BYTES {
            return Err(InputError::TooLarge);
        }
        let closing_too_deep = || closing.too_deep().map(|(index, line)| (request.items.len() + index, line));
        if let Some((index, line)) = request.too_deep().or_else(closing_too_deep) {
            let place = Place::at(text, offset_of_line(text, line));
            return Err(InputError::Item { index, place, cause: ItemError::TooDeep });
        }
        let (times, closing_times) = (request.times(), closing.times());
        let billing = billing.placed_in([&request, &closing]);
        let (mut body, closing) = (request.json, closing.json);
        body.extend_from_slice(BODY_END);
        let body = body.into();
        Ok(Input {
            dialect,
            format,
            model,
            times,
            closing_times,
            session,
            skipped,
            billing,
            body,
            unwrapped: None,
            closing,
        })
    }
}
