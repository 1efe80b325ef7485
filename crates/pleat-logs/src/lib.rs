//! Finds and reads conversation files: request bodies, bare items, and the logs that agents keep.
//!
//! ```
//! let input = pleat_logs::parse(br#"{"role": "user", "content": "Hello."}"#.to_vec(), None)?;
//! assert_eq!(input.format, pleat_logs::Format::Lines);
//! assert_eq!(input.body(), br#"{"messages":[{"role": "user", "content": "Hello."}]}"#);
//! # Ok::<(), pleat_logs::InputError>(())
//! ```
//!
//! Whatever the file's shape, the Engine gets a request body, and [`Input::restore`] gives its output the
//! file's shape again.
//!
//! Invariant: items keep their exact bytes, and whatever is left out of a log is counted.
//!
//! It is an internal part of the `pleat` command and has no stable interface of its own.

mod billing;
mod database;
mod discover;
mod error;
mod input;
mod native;
mod place;
mod plain;
mod skipped;
mod source;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::time::UNIX_EPOCH;

use pleat_core::Dialect;
use pleat_core::wire::request::MAX_BYTES;

pub use crate::billing::{BilledCall, Billing, Compaction};
use crate::database::StoredSession;
pub use crate::discover::{Client, Subagents, find_logs};
pub use crate::error::InputError;
pub use crate::input::{Format, Input, Session};
pub use crate::place::Place;
pub use crate::skipped::{Skip, Skipped};

/// Reads the file at `source`, or standard input if it is `-`. Without a `dialect`, the content decides.
pub fn read(source: &Path, dialect: Option<Dialect>) -> Result<Input, InputError> {
    if let Some(session) = StoredSession::at(source) {
        return parse(session.export()?.into_bytes(), dialect);
    }
    if source.extension().is_some_and(|extension| extension == "db") && database::sessions_in(source).is_ok()
    {
        return Err(InputError::Database);
    }
    let mut input = parse(source::load(source)?, dialect)?;
    discover::note_what_its_path_says(source, &mut input);
    Ok(input)
}

/// A text that changes whenever what [`read`] finds at `source` does; `None` for a pipe, or what cannot be read.
pub fn stamp(source: &Path) -> Option<String> {
    if let Some(session) = StoredSession::at(source) {
        return session.stamp().ok();
    }
    let metadata = source.metadata().ok().filter(|it| it.is_file() && source != Path::new("-"))?;
    Some(format!("{} {:?}", metadata.len(), metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?))
}

/// Reads the bytes of a file. Without a `dialect`, the content decides.
pub fn parse(bytes: Vec<u8>, dialect: Option<Dialect>) -> Result<Input, InputError> {
    if bytes.len() > MAX_BYTES {
        return Err(InputError::TooLarge);
    }
    let text = source::decode(bytes)?;
    if let Some(log) = native::convert(&text) {
        return log.into_input(&text, dialect);
    }
    if source::is_binary(&text) {
        return Err(InputError::Binary { kind: "a binary file" });
    }
    let plain = plain::read(&text, dialect)?;
    let (body, unwrapped) = match plain.wrapped {
        Some(body) => (body, Some(text)),
        None => (text, None),
    };
    Ok(Input {
        dialect: plain.dialect,
        format: plain.format,
        model: plain.model,
        times: vec![None; plain.items],
        closing_times: Vec::new(),
        session: Session::default(),
        skipped: Skipped::default(),
        billing: Billing::default(),
        body: body.into(),
        unwrapped,
        closing: Vec::new(),
    })
}
