//! A conversation that was read from a file, and the way back to the file's shape.

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;
use pleat_core::wire::json::Json;
use pleat_core::{Dialect, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Billing, Skipped};

/// Ends the body that is made from a log.
pub(crate) const BODY_END: &[u8] = b"]}\n";

/// A conversation, read from a file.
#[derive(Debug)]
pub struct Input {
    /// The dialect of [`body`](Self::body).
    pub dialect: Dialect,
    /// The shape of the file.
    pub format: Format,
    /// The model that the request names, or the last that answered in the log.
    pub model: Option<String>,
    /// For each element of the body's history, when the last of it was logged.
    pub times: Vec<Option<Timestamp>>,
    /// The same for the items that [`body_with_closing_reply`](Self::body_with_closing_reply) adds.
    pub closing_times: Vec<Option<Timestamp>>,
    /// What a log says of its session.
    pub session: Session,
    /// What a log held that the body does not.
    pub skipped: Skipped,
    /// What a log says of the calls that were really made.
    pub billing: Billing,
    pub(crate) body: Bytes,
    /// The file's text, if it is bare items.
    pub(crate) unwrapped: Option<Vec<u8>>,
    /// A log's closing items, with commas between them.
    pub(crate) closing: Vec<u8>,
}

/// What a log says of its session.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Session {
    /// Its id, as the proxy would have it from the client's headers.
    pub id: Option<String>,
    /// The folder that it began in.
    pub folder: Option<String>,
    /// For a subagent, the id of the session that started it.
    pub parent: Option<String>,
    /// Its client, where the [`Format`] does not say.
    pub client: Option<&'static str>,
    /// When it began.
    pub began: Option<Timestamp>,
}

/// The shape of a conversation file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// A request body.
    Body,
    /// A bare array of items.
    Array,
    /// Items one after another, as in JSON Lines.
    Lines,
    /// A session log of Claude Code.
    ClaudeCodeLog,
    /// A rollout of Codex.
    CodexLog,
    /// A session log of pi.
    PiLog,
    /// A session of OpenCode, from its database or its export.
    OpencodeLog,
    /// Gemini CLI's session log.
    GeminiCliLog,
    /// The session log of Cline's command line.
    ClineLog,
}

impl Input {
    /// The conversation as a request body.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// The body for an Engine, which shares its memory.
    pub fn request(&self) -> Bytes {
        self.body.clone()
    }

    /// The body with the assistant's last words too, which a log has and a request cannot end with.
    pub fn body_with_closing_reply(&self) -> Cow<'_, [u8]> {
        match self.body.strip_suffix(BODY_END) {
            Some(open) if !self.closing.is_empty() => [open, b",", &self.closing, BODY_END].concat().into(),
            _ => self.body().into(),
        }
    }

    /// What to print when nothing was changed: the input byte for byte, as UTF-8 without a byte order mark.
    /// A log is no request, so for a log it is the body.
    pub fn unchanged(&self) -> &[u8] {
        self.unwrapped.as_deref().unwrap_or(&self.body)
    }

    /// The request `body` in the shape that came in. A log stays a request body.
    pub fn restore(&self, body: &[u8]) -> Vec<u8> {
        if body == self.body {
            return self.unchanged().to_vec();
        }
        let history = || Json::parse(str::from_utf8(body).ok()?).ok()?.get(self.dialect.history_field());
        let restored = match self.format {
            Format::Array => history().map(|array| [array.raw(), "\n"].concat()),
            Format::Lines => {
                history().map(|array| array.elements().flat_map(|item| [item.raw(), "\n"]).collect())
            }
            _ => None,
        };
        restored.map_or_else(|| body.to_vec(), String::into_bytes)
    }
}

impl Format {
    /// The name of the client that writes it, if it is a log.
    pub fn client(self) -> Option<&'static str> {
        match self {
            Self::Body | Self::Array | Self::Lines => None,
            Self::ClaudeCodeLog => Some("claude-code"),
            Self::CodexLog => Some("codex"),
            Self::PiLog => Some("pi"),
            Self::OpencodeLog => Some("opencode"),
            Self::GeminiCliLog => Some("gemini-cli"),
            Self::ClineLog => Some("cline"),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Body => "request body",
            Self::Array => "array of items",
            Self::Lines => "JSON Lines of items",
            Self::ClaudeCodeLog => "Claude Code log",
            Self::CodexLog => "Codex log",
            Self::PiLog => "pi log",
            Self::OpencodeLog => "log of OpenCode",
            Self::GeminiCliLog => "Gemini CLI log",
            Self::ClineLog => "Cline log",
        })
    }
}
