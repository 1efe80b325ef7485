//! One element of a request's history: its raw bytes, and the few facts that planning needs.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::dialect::format::WireFormat;
use crate::dialect::ties::Ties;
use crate::dialect::{Dialect, edit};
use crate::history::message::{Call, Media, MediaKind, Message, Part, Role, ToolEvent, ToolResult};
use crate::text::count::{TokenCounter, message_tokens};
use crate::wire::json::{Json, scan, surrogates};
use crate::{Digest, Tokens};

/// The deepest nesting accepted within one item.
pub const MAX_DEPTH: usize = 128;

/// An item, parsed once however often it is resent. Clones share it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "StoredItem", try_from = "StoredItem")]
pub struct Item(Arc<Facts>);

struct Facts {
    dialect: Dialect,
    raw: Arc<str>,
    id: Digest,
    role: Role,
    call_ids: Box<[CallId]>,
    reply_id: Option<u64>,
    images: u32,
    media_tokens: Tokens,
    has_thinking: bool,
    has_mark: bool,
    has_lone_surrogate: bool,
    ties: Ties,
    tokens: OnceLock<Tokens>,
    /// Filled for an item of many calls, each of whose results would otherwise decode them all again.
    batch: OnceLock<Box<[Call]>>,
}

/// What pairs a call with its result, hashed: its id, or where results name their tool, that name. So one reply may
/// have several calls with the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallId(u64);

impl CallId {
    /// That of `call`, which is in `dialect`.
    pub(crate) fn of_call(dialect: Dialect, call: &Call) -> Self {
        Self::of(edit::pairing_key(dialect, call))
    }

    /// That of the call which `result` answers.
    pub(crate) fn of_result(result: &ToolResult) -> Self {
        Self::of(result.by_name.as_ref().map_or(&result.id, |named| &named.name))
    }

    /// The hashed form of `id`.
    pub(crate) fn of(id: &str) -> Self {
        Self(Digest::of(id.as_bytes()).prefix())
    }

    pub(crate) fn as_u64(self) -> u64 {
        self.0
    }
}

/// Why some text is not an item.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ItemError {
    /// It is not JSON.
    #[error("it is not valid JSON: {0}")]
    Syntax(#[from] serde_json::Error),
    /// It nests past [`MAX_DEPTH`].
    #[error("it nests deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    /// It is JSON of another shape.
    #[error("{0}")]
    Shape(&'static str),
}

impl Item {
    /// Reads one item of `dialect`. Unknown fields and item types are accepted, and kept.
    pub fn parse(dialect: Dialect, raw: &str) -> Result<Self, ItemError> {
        let json = Json::parse(raw)?;
        if scan::value(json.raw().as_bytes(), 0).is_none_or(|extent| extent.depth > MAX_DEPTH) {
            return Err(ItemError::TooDeep);
        }
        if !json.is_object() {
            return Err(ItemError::Shape("it is not a JSON object"));
        }
        dialect.format().check_shape(&json.object()).map_err(ItemError::Shape)?;
        Ok(Self::built(dialect, json.raw()))
    }

    /// An item that this crate made from valid parts.
    pub(crate) fn built(dialect: Dialect, raw: &str) -> Self {
        let (format, json) = (dialect.format(), Json::trusted(raw));
        let object = json.object();
        let message = format.read(&object);
        let call_ids = match message.role {
            Role::Tool => message.results().map(CallId::of_result).collect(),
            _ => message.calls().map(|call| CallId::of_call(dialect, call)).collect(),
        };
        let media = || message.parts.iter().flat_map(media_in);
        Self(Arc::new(Facts {
            dialect,
            raw: raw.into(),
            id: format.identity(json),
            role: message.role,
            call_ids,
            reply_id: reply_id(&message),
            images: media().map(|media| u32::from(media.kind == MediaKind::Image)).sum(),
            media_tokens: media().map(|media| format.media_tokens(media)).sum(),
            has_thinking: message.parts.iter().any(|part| matches!(part, Part::Thinking { .. })),
            has_mark: !format.marks(json).is_empty(),
            has_lone_surrogate: matches!(surrogates::repair(raw), Cow::Owned(_)),
            ties: format.ties(&object),
            tokens: OnceLock::new(),
            batch: OnceLock::new(),
        }))
    }

    /// The item that an edit of this one made.
    pub(crate) fn rewritten(&self, raw: &str) -> Self {
        Self::built(self.dialect(), raw)
    }

    pub(crate) fn format(&self) -> &'static dyn WireFormat {
        self.dialect().format()
    }

    /// The dialect that it is written in.
    pub fn dialect(&self) -> Dialect {
        self.0.dialect
    }

    /// Its bytes, as they came.
    pub fn raw(&self) -> &str {
        &self.0.raw
    }

    /// Its bytes, shared.
    pub fn shared_raw(&self) -> Arc<str> {
        Arc::clone(&self.0.raw)
    }

    /// Its JSON.
    pub fn json(&self) -> Json<'_> {
        Json::trusted(self.raw())
    }

    /// Its identity, which ignores formatting, cache marks, and a string versus one text block.
    pub fn id(&self) -> &Digest {
        &self.0.id
    }

    /// Who it speaks for.
    pub fn role(&self) -> Role {
        self.0.role
    }

    /// Its content, decoded anew.
    pub fn message(&self) -> Message {
        self.format().read(&self.json().object())
    }

    /// What it says of tools, apart from its calls and results.
    pub(crate) fn tool_events(&self) -> Vec<ToolEvent> {
        self.format().tool_events(self)
    }

    /// The calls that it makes.
    pub fn calls(&self) -> &[CallId] {
        if self.role() == Role::Tool { &[] } else { &self.0.call_ids }
    }

    /// The calls that it makes, decoded, in the order of [`calls`](Self::calls).
    pub(crate) fn decoded_calls(&self) -> Cow<'_, [Call]> {
        const MANY: usize = 16;
        let decode = || self.message().calls().cloned().collect::<Vec<_>>();
        match self.calls().len() {
            0 => Cow::Borrowed(&[]),
            1..MANY => Cow::Owned(decode()),
            _ => Cow::Borrowed(self.0.batch.get_or_init(|| decode().into())),
        }
    }

    /// Whether results name their tool in its dialect, so that a [`CallId`] does not tell one call from another.
    pub(crate) fn pairs_by_name(&self) -> bool {
        self.format().rules().pairs_by_name
    }

    /// The calls that it answers.
    pub fn answers(&self) -> &[CallId] {
        if self.role() == Role::Tool { &self.0.call_ids } else { &[] }
    }

    /// What tells this item of the model's from others, whatever a client strips from it. Thinking alone has none.
    pub fn reply_id(&self) -> Option<u64> {
        self.0.reply_id
    }

    /// How many images it holds.
    pub fn images(&self) -> u32 {
        self.0.images
    }

    /// The part of its [`tokens`](Self::tokens) that its images and documents take.
    pub fn media_tokens(&self) -> Tokens {
        self.0.media_tokens
    }

    /// Whether it holds thinking or reasoning.
    pub fn has_thinking(&self) -> bool {
        self.0.has_thinking
    }

    /// Whether it carries a cache mark.
    pub fn has_mark(&self) -> bool {
        self.0.has_mark
    }

    /// Whether it holds half of a surrogate pair.
    pub(crate) fn has_lone_surrogate(&self) -> bool {
        self.0.has_lone_surrogate
    }

    /// What ties it to other items, or to the provider.
    pub(crate) fn ties(&self) -> &Ties {
        &self.0.ties
    }

    /// Takes over the count of `other`, if that is the same item and has been counted.
    pub(crate) fn take_count_of(&self, other: &Self) {
        if let Some(tokens) = other.0.tokens.get().filter(|_| other.id() == self.id()) {
            self.0.tokens.get_or_init(|| *tokens);
        }
    }

    /// Its size, counted on first use. An item is only ever shown to one counter.
    pub fn tokens(&self, counter: &dyn TokenCounter) -> Tokens {
        *self.0.tokens.get_or_init(|| message_tokens(counter, self.dialect(), &self.message()))
    }
}

/// Anchors are made of these, so this is part of the stored format.
fn reply_id(message: &Message) -> Option<u64> {
    let message = Some(message).filter(|message| message.role == Role::Assistant)?;
    let mut pieces = Vec::new();
    for call in message.calls() {
        pieces.push(call.id.as_bytes());
        // A call without an id is known by what it asks.
        if call.id.is_empty() {
            pieces.push(call.name.as_bytes());
            let mut arguments: Vec<_> = call.arguments.iter().collect();
            arguments.sort();
            pieces
                .extend(arguments.into_iter().flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]));
        }
    }
    if pieces.is_empty() {
        pieces.extend(message.texts().map(str::trim).filter(|text| !text.is_empty()).map(str::as_bytes));
    }
    (!pieces.is_empty()).then(|| Digest::of_fields(&pieces).prefix())
}

fn media_in(part: &Part) -> &[Media] {
    match part {
        Part::Media(media) => std::slice::from_ref(media),
        Part::Result(result) => &result.media,
        _ => &[],
    }
}

impl AsRef<str> for Item {
    fn as_ref(&self) -> &str {
        self.raw()
    }
}

impl PartialEq for Item {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.raw() == other.raw()
    }
}

impl fmt::Debug for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.200}", self.raw())
    }
}

/// An item inside a stored record. Its bytes are kept as a string, so that no JSON tool can respell them.
#[derive(Serialize, Deserialize)]
struct StoredItem {
    dialect: Dialect,
    json: Arc<str>,
}

impl From<Item> for StoredItem {
    fn from(item: Item) -> Self {
        Self { dialect: item.dialect(), json: item.shared_raw() }
    }
}

impl TryFrom<StoredItem> for Item {
    type Error = ItemError;

    fn try_from(stored: StoredItem) -> Result<Self, ItemError> {
        Self::parse(stored.dialect, &stored.json)
    }
}
