//! Why a file cannot be read as a conversation.

use std::io;

use miette::{Diagnostic, LabeledSpan, SourceCode};
use pleat_core::Dialect;
use pleat_core::history::item::ItemError;
use pleat_core::wire::request::{MAX_BYTES, RequestError};

use crate::place::offset_of_line;
use crate::{Format, Place, Skipped};

/// Why a file cannot be read as a conversation. The message leaves naming the file to the caller.
///
/// As a [`Diagnostic`] it shows a short excerpt of the line at fault.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    /// The operating system refused.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The path names a database of sessions, and not one of them.
    #[error("this is OpenCode's database: add /SESSION_ID to its path to name a session in it")]
    Database,
    /// A session cannot be read from its database.
    #[error("this session cannot be read from OpenCode's database: {0}")]
    Session(#[from] rusqlite::Error),
    /// The path names a folder.
    #[error("this is a folder, not a file")]
    Folder,
    /// There is nothing but white space, or an empty list.
    #[error("the input is empty")]
    Empty,
    /// The input is past the size limit.
    #[error("the input is larger than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    /// The input is not text.
    #[error("this is {kind}, not JSON text")]
    Binary {
        /// What it looks like.
        kind: &'static str,
    },
    /// The input opens like UTF-16 and is not.
    #[error("the input is not readable text: {0}")]
    Encoding(String),
    /// The input is not JSON.
    #[error("malformed JSON at {place}: {cause}")]
    Syntax {
        /// What the parser met.
        cause: String,
        /// Where it stopped.
        place: Place,
    },
    /// The input is JSON, but no conversation.
    #[error("not a conversation: found {found} at {place}")]
    UnknownShape {
        /// What is there.
        found: String,
        /// Where it starts.
        place: Place,
    },
    /// The input is what a provider answered.
    #[error("this is a provider's reply, not a request")]
    Reply,
    /// One item is at fault.
    #[error("item {index} at {place} cannot be read: {cause}")]
    Item {
        /// Its index in the history.
        index: usize,
        /// Where it starts.
        place: Place,
        /// What is wrong with it.
        cause: ItemError,
    },
    /// The request as a whole is at fault, or is past a limit.
    #[error(transparent)]
    Request(RequestError),
    /// A log was asked for in a dialect that it is not read in.
    #[error("a {format} is read in the {actual} dialect, not in {asked}")]
    WrongDialect {
        /// The kind of log.
        format: Format,
        /// Its dialect.
        actual: Dialect,
        /// The caller's.
        asked: Dialect,
    },
    /// A log holds nothing that could be sent.
    #[error("this {format} holds no conversation")]
    NoConversation {
        /// The kind of log.
        format: Format,
        /// What it holds instead.
        skipped: Skipped,
    },
}

impl InputError {
    /// Where in the user's file the fault is, if it is in one place.
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Syntax { place, .. } | Self::UnknownShape { place, .. } | Self::Item { place, .. } => {
                Some(place)
            }
            _ => None,
        }
    }

    /// The error that a parser of all of `text` met.
    pub(crate) fn syntax(text: &[u8], error: &serde_json::Error) -> Self {
        let offset = (offset_of_line(text, error.line()) + error.column()).saturating_sub(1);
        let message = error.to_string();
        let (cause, offset) = match message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause) {
            _ if error.is_eof() => ("the input ends in the middle of a value", text.len()),
            // The parser stops just short of this character.
            cause if cause.starts_with("control character") => {
                ("a line break or other control character inside a string", offset + 1)
            }
            cause => (cause, offset),
        };
        Self::Syntax { cause: cause.to_owned(), place: Place::at(text, offset) }
    }
}

impl Diagnostic for InputError {
    fn help<'a>(&'a self) -> Option<Box<dyn std::fmt::Display + 'a>> {
        match self {
            Self::UnknownShape { .. } | Self::Folder => Some(Box::new(
                "give one request body (an object with \"messages\" or \"input\"), an array or JSON Lines of \
                 its items, or a log of Claude Code, Codex, OpenCode, Gemini CLI, Cline or pi",
            )),
            Self::Reply => Some(Box::new("give the body that was sent to the provider")),
            Self::NoConversation { skipped, .. } if !skipped.is_empty() => Some(Box::new(skipped)),
            _ => None,
        }
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self.place()?)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new([LabeledSpan::at(self.place()?.span(), "here")].into_iter()))
    }
}
