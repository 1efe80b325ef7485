//! An item's content with its dialect taken away. Everything outside `dialect` reads items in this form.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use serde::{Deserialize, Serialize};

use crate::text::count::pdf;

/// Enough encoded data to reach the size of a JPEG that opens with a thumbnail. A multiple of four.
const IMAGE_HEADER_BYTES: usize = 128 * 1024;

/// Who an item speaks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// System and developer messages, and items that set tools or settings.
    System,
    /// The person, or the client speaking in the person's place.
    User,
    /// The model: text, thinking and calls.
    Assistant,
    /// An item that answers calls. In Messages it may hold the user's text as well.
    Tool,
}

impl Role {
    /// The role's name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
        }
    }
}

/// One item, decoded.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// Who speaks.
    pub role: Role,
    /// The speaker's own name, where several share the role.
    pub name: Option<String>,
    /// The content, in order.
    pub parts: Vec<Part>,
}

/// What an item says of tools, apart from the calls that its client answers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ToolEvent {
    /// The model has the definition of the tool with this name only while the item is in view.
    Loaded(String),
    /// An MCP server says whether the tool with this name only reads.
    Annotated(String, bool),
    /// The provider called an MCP server's tool by itself.
    Called(Call, ToolResult),
}

/// A piece of an item's content.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// Plain text.
    Text(String),
    /// An image, a document, audio or video.
    Media(Media),
    /// A tool call that the client must answer.
    Call(Call),
    /// The answer to a call.
    Result(ToolResult),
    /// Thinking or reasoning.
    Thinking {
        /// The readable part, often empty.
        text: String,
        /// The length of the signature or encrypted content.
        opaque_bytes: usize,
    },
    /// Anything else, such as a server tool or a type newer than this code.
    Other {
        /// Its `type` field.
        kind: String,
        /// Its readable strings, one to a line.
        text: String,
    },
}

/// A tool call.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// What its result refers to it by. It may be empty where results name their tool.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// Each top-level argument with its value: a string decoded, anything else as JSON. Free-form input
    /// (a patch, a script) is one argument named `input`.
    pub arguments: Vec<(String, String)>,
}

impl Call {
    /// The value of the argument called `name`.
    pub fn argument(&self, name: &str) -> Option<&str> {
        self.arguments.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// A tool's answer.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolResult {
    /// The id of the call that it answers. It may be empty where results name their tool.
    pub id: String,
    /// Which call it answers, in a dialect whose results name their tool.
    pub by_name: Option<NamedCall>,
    /// Its text parts, joined by line breaks.
    pub text: String,
    /// Its images and documents.
    pub media: Vec<Media>,
    /// Whether the client flagged it as a failure; `None` where the dialect cannot say that it is none.
    pub is_error: Option<bool>,
}

/// A call, as it is known without an id: by its tool, and by its place among the calls to that tool in one reply.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NamedCall {
    /// The tool's name.
    pub name: String,
    /// How many results of the same tool come before this one.
    pub earlier: usize,
}

impl ToolResult {
    /// Whether it could be the answer to `call`. Of several such calls, results answer the earliest first.
    pub fn could_answer(&self, call: &Call) -> bool {
        match &self.by_name {
            // Clients drop the id on one side, or add one of their own.
            Some(named) => {
                named.name == call.name && (self.id == call.id || self.id.is_empty() || call.id.is_empty())
            }
            None => self.id == call.id,
        }
    }

    /// What tells it from the other results of its item, in every form of that item.
    pub(crate) fn key(&self) -> (&str, Option<&NamedCall>) {
        (&self.id, self.by_name.as_ref())
    }
}

/// What is known of an image, a document, audio or video without keeping its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Media {
    /// What it is.
    pub kind: MediaKind,
    /// The length of its inline data, encoded; zero for a URL or a file id.
    pub encoded_bytes: usize,
    /// An image's width and height, where its data states them.
    pub pixels: Option<(u32, u32)>,
    /// The number of a document's pages, where its data shows them.
    pub pages: Option<u32>,
}

impl Media {
    /// Media of `kind` whose inline data is `encoded`.
    pub(crate) fn from_base64(kind: MediaKind, encoded: &str) -> Self {
        // Google's SDKs write the alphabet that is meant for URLs.
        let decode = |text: &str| STANDARD.decode(text).or_else(|_| URL_SAFE.decode(text)).ok();
        let pixels = || {
            let size =
                imagesize::blob_size(&decode(encoded.get(..IMAGE_HEADER_BYTES).unwrap_or(encoded))?).ok()?;
            Some((size.width.try_into().ok()?, size.height.try_into().ok()?))
        };
        Self {
            kind,
            encoded_bytes: encoded.len(),
            pixels: (kind == MediaKind::Image).then(pixels).flatten(),
            pages: (kind == MediaKind::Document).then(|| pdf::pages(&decode(encoded)?)).flatten(),
        }
    }
}

/// The kinds of [`Media`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MediaKind {
    /// A picture.
    Image,
    /// A PDF or another file.
    Document,
    /// A recording.
    Audio,
    /// A film.
    Video,
}

impl MediaKind {
    /// The kind of a file whose media type is `name`, such as `image/png`.
    pub(crate) fn of_media_type(name: &str) -> Self {
        match name.split('/').next() {
            Some("image") => Self::Image,
            Some("audio") => Self::Audio,
            Some("video") => Self::Video,
            _ => Self::Document,
        }
    }

    /// What stands for it in text.
    pub fn placeholder(self) -> &'static str {
        match self {
            Self::Image => "[image]",
            Self::Document => "[document]",
            Self::Audio => "[audio]",
            Self::Video => "[video]",
        }
    }
}

impl Message {
    /// A message whose speaker has no name.
    pub fn new(role: Role, parts: Vec<Part>) -> Self {
        Self { role, name: None, parts }
    }

    /// Everything readable in the item: what `search` indexes and `read` prints. An item that is one text or
    /// one result gives exactly that text.
    pub fn text(&self) -> String {
        let pieces = self.parts.iter().map(Part::text).filter(|piece| !piece.is_empty());
        pieces.collect::<Vec<_>>().join("\n")
    }

    /// The item's plain text parts.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// The item's calls.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts.iter().filter_map(|part| match part {
            Part::Call(call) => Some(call),
            _ => None,
        })
    }

    /// The item's results.
    pub fn results(&self) -> impl Iterator<Item = &ToolResult> {
        self.parts.iter().filter_map(|part| match part {
            Part::Result(result) => Some(result),
            _ => None,
        })
    }
}

impl Part {
    /// The part as readable text.
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) | Self::Thinking { text, .. } | Self::Other { text, .. } => text.clone(),
            Self::Media(media) => media.kind.placeholder().to_owned(),
            Self::Call(call) => {
                let arguments = call.arguments.iter().map(|(name, value)| format!("\n{name}: {value}"));
                format!("{}{}", call.name, arguments.collect::<String>())
            }
            Self::Result(result) => {
                let text = Some(result.text.as_str()).filter(|text| !text.is_empty());
                let media = result.media.iter().map(|media| media.kind.placeholder());
                text.into_iter().chain(media).collect::<Vec<_>>().join("\n")
            }
        }
    }
}
