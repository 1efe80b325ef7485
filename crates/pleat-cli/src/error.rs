//! How a command ends when it fails: a message, advice, and an exit code.

use std::fmt::Display;
use std::io;
use std::path::Path;

use miette::{GraphicalReportHandler, GraphicalTheme};
use pleat_context::store::StoreError;
use pleat_context::{ConfigError, EndpointError, Error};
use pleat_logs::InputError;

use crate::output;

/// Something outside the input failed, such as the store or the disk.
pub(crate) const FAILED: u8 = 1;
/// The input, a flag or a setting is wrong. Nothing was stored.
pub(crate) const BAD_INPUT: u8 = 2;
/// The request cannot be made to fit.
pub(crate) const DOES_NOT_FIT: u8 = 3;
/// There is no such program, or it cannot be started. A shell says the same.
const CANNOT_RUN: u8 = 127;

pub(crate) type Result<T = (), E = CliError> = std::result::Result<T, E>;

/// Why a command stops early.
#[derive(Debug)]
pub(crate) struct CliError {
    code: u8,
    message: Option<String>,
    help: Option<String>,
}

impl CliError {
    pub(crate) fn failed(message: impl Display) -> Self {
        Self::new(FAILED, message)
    }

    pub(crate) fn bad_input(message: impl Display) -> Self {
        Self::new(BAD_INPUT, message)
    }

    pub(crate) fn cannot_run(message: impl Display) -> Self {
        Self::new(CANNOT_RUN, message)
    }

    /// Ends with `code` and says nothing, because all has been said.
    pub(crate) fn silent(code: u8) -> Self {
        Self { code, message: None, help: None }
    }

    /// The file at `source` is no conversation.
    pub(crate) fn in_file(source: &Path, error: &InputError) -> Self {
        let message = format!("{}: {error}{}", output::name_of(source), excerpt(error));
        Self {
            help: miette::Diagnostic::help(error).map(|help| help.to_string()),
            ..Self::bad_input(message)
        }
    }

    /// Adds what the user can do about it.
    pub(crate) fn help(self, help: impl Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    pub(crate) fn is_bad_input(&self) -> bool {
        self.code == BAD_INPUT
    }

    /// The message and the advice, for a command that reports an error and goes on.
    pub(crate) fn into_words(self) -> (String, Option<String>) {
        (self.message.unwrap_or_default(), self.help)
    }

    /// Prints the error, and returns the exit code.
    pub(crate) fn report(self) -> u8 {
        for (label, text) in [("error", self.message), ("help", self.help)] {
            text.inspect(|text| output::note(format_args!("{label}: {text}")));
        }
        self.code
    }

    fn new(code: u8, message: impl Display) -> Self {
        Self { code, message: Some(message.to_string()), help: None }
    }
}

/// The line at fault with its place marked, without the heading and the advice that miette puts around it.
fn excerpt(error: &InputError) -> String {
    let mut drawn = String::new();
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::none()).with_wrap_lines(false);
    let _infallible = handler.render_report(&mut drawn, error);
    let lines = drawn.lines().skip_while(|line| !line.trim_start().starts_with(",-")).skip(1);
    lines.take_while(|line| !line.trim_start().starts_with("`-")).flat_map(|line| ["\n", line]).collect()
}

impl From<Error> for CliError {
    fn from(error: Error) -> Self {
        match error {
            Error::DoesNotFit(sizes) if sizes.folding_is_off => {
                Self::new(DOES_NOT_FIT, sizes).help("pass --force, or set `auto = true`")
            }
            Error::DoesNotFit(_) => Self::new(DOES_NOT_FIT, error)
                .help("use a larger window, or shorten the system prompt, the tools or the pinned items"),
            Error::Store(error) => error.into(),
            Error::Damaged { .. } => Self::failed(error),
            _ => Self::bad_input(error),
        }
    }
}

impl From<StoreError> for CliError {
    fn from(error: StoreError) -> Self {
        Self::failed(error)
    }
}

impl From<ConfigError> for CliError {
    fn from(error: ConfigError) -> Self {
        Self::bad_input(error)
    }
}

impl From<EndpointError> for CliError {
    fn from(error: EndpointError) -> Self {
        Self::bad_input(error)
    }
}

/// A reader that has seen enough, such as `head`, closes the pipe. That is a clean end.
impl From<io::Error> for CliError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe { Self::silent(0) } else { Self::failed(error) }
    }
}
