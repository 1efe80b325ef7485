//! Printing that survives a closed pipe, where `println!` would panic.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};
use pleat_context::Timestamp;
use serde::Serialize;

use crate::error::{CliError, Result};

/// Writes exactly these bytes to standard output.
pub(crate) fn bytes(bytes: &[u8]) -> Result {
    let mut stdout = io::stdout().lock();
    Ok(stdout.write_all(bytes).and_then(|()| stdout.flush())?)
}

/// Writes a line for a person to standard output.
pub(crate) fn line(text: impl Display) -> Result {
    bytes(harmless_line(text).as_bytes())
}

/// Writes stored text to standard output: exactly to a file or a pipe, and as harmless lines to a terminal.
pub(crate) fn stored(text: &str) -> Result {
    if io::stdout().is_terminal() { text.lines().try_for_each(line) } else { bytes(text.as_bytes()) }
}

/// Writes `value` to standard output as JSON.
pub(crate) fn json(value: &impl Serialize) -> Result {
    bytes(&pretty_json(value)?)
}

pub(crate) fn pretty_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut text = serde_json::to_vec_pretty(value).map_err(CliError::failed)?;
    text.push(b'\n');
    Ok(text)
}

/// Writes a line to standard error.
pub(crate) fn note(text: impl Display) {
    let _nowhere_to_report_it = io::stderr().write_all(harmless_line(text).as_bytes());
}

pub(crate) fn warn(text: impl Display) {
    note(format_args!("warning: {text}"));
}

/// A bar on standard error, if that is a terminal.
pub(crate) fn progress_bar(length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {bar:30} {percent:>3}% {wide_msg}");
    ProgressBar::new(length as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// What to call an input in a message.
pub(crate) fn name_of(source: &Path) -> Cow<'_, str> {
    if source == Path::new("-") { "standard input".into() } else { source.to_string_lossy() }
}

/// A path that must be written into a file of text.
pub(crate) fn path_as_text(path: &Path) -> Result<String> {
    let text = std::path::absolute(path)?.into_os_string().into_string();
    text.map_err(|_| CliError::bad_input(format!("the path {} is not UTF-8", path.display())))
}

/// `words` as one would type them in a shell.
pub(crate) fn command_line(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
}

/// `1 block`, `2 blocks`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `2026-01-31 09:05:00`.
pub(crate) fn utc(time: Timestamp) -> String {
    jiff::Timestamp::from_millisecond(time.0)
        .map_or_else(|_| "?".to_owned(), |time| time.strftime("%F %T").to_string())
}

/// Text from a file must not be able to send escape sequences to a terminal.
fn harmless_line(text: impl Display) -> String {
    format!("{text}\n").replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{FFFD}")
}
