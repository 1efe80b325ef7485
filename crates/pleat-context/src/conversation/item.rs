//! Items as a caller gives and gets them.

use std::fmt::Display;

use pleat_core::dialect::edit;
use pleat_core::history::item::Item;
use pleat_core::history::message::Role;
use pleat_core::{Dialect, Handle, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;
use crate::log::history::Record;

/// An item to append. A `serde_json::Value` converts into one.
#[derive(Clone, Debug)]
#[must_use]
pub struct NewItem {
    content: Content,
    pub(super) sending: Sending,
}

#[derive(Clone, Debug)]
enum Content {
    Json(String),
    UserText(String),
    Result { call_id: String, text: String },
}

/// How an item's sent form comes about.
#[derive(Clone, Debug)]
pub(super) enum Sending {
    /// From the assembler's context, if the item is something that a person typed, and from these notes.
    Assembled(Vec<String>),
    Given(String),
    Elsewhere,
}

impl NewItem {
    /// An item in the conversation's dialect.
    pub fn json(item: impl Display) -> Self {
        Self::of(Content::Json(item.to_string()))
    }

    /// A message of plain text from the user.
    pub fn user(text: impl Into<String>) -> Self {
        Self::of(Content::UserText(text.into()))
    }

    /// The answer to a function call. Gemini pairs a result with its call by name, so there `call_id` is the function's name.
    pub fn result(call_id: impl Into<String>, text: impl Into<String>) -> Self {
        Self::of(Content::Result { call_id: call_id.into(), text: text.into() })
    }

    /// Adds a note for the model to a message's sent form, such as the channel that it came by.
    pub fn note(self, note: impl Into<String>) -> Self {
        let earlier = if let Sending::Assembled(notes) = self.sending { notes } else { Vec::new() };
        Self { sending: Sending::Assembled([earlier, vec![note.into()]].concat()), ..self }
    }

    /// Gives the item's whole sent form. Nothing is added to it.
    pub fn sent_as(self, item: impl Display) -> Self {
        Self { sending: Sending::Given(item.to_string()), ..self }
    }

    /// Marks the item as sent by other means. Nothing is added to it, and no sent form is stored.
    pub fn sent_elsewhere(self) -> Self {
        Self { sending: Sending::Elsewhere, ..self }
    }

    fn of(content: Content) -> Self {
        Self { content, sending: Sending::Assembled(Vec::new()) }
    }

    pub(super) fn display(&self, dialect: Dialect) -> Result<Item, Error> {
        match &self.content {
            Content::Json(json) => parse(dialect, json),
            Content::UserText(text) if text.trim().is_empty() => {
                Err(Error::Invalid("a user's message must not be blank".to_owned()))
            }
            Content::UserText(text) => Ok(edit::user_text(dialect, text)),
            Content::Result { call_id, text } => Ok(edit::tool_result(dialect, call_id, text)),
        }
    }

    pub(super) fn is_result(&self) -> bool {
        matches!(self.content, Content::Result { .. })
    }
}

impl From<Value> for NewItem {
    fn from(item: Value) -> Self {
        Self::json(item)
    }
}

impl From<&Value> for NewItem {
    fn from(item: &Value) -> Self {
        Self::json(item)
    }
}

pub(super) fn parse(dialect: Dialect, json: &str) -> Result<Item, Error> {
    Item::parse(dialect, json)
        .map_err(|cause| Error::Invalid(format!("not an item of the {dialect} dialect: {cause}")))
}

/// Reads the sent form of `display`. `None` if it is no different.
pub(super) fn sent_form(display: &Item, json: &str) -> Result<Option<Item>, Error> {
    let sent = parse(display.dialect(), json)?;
    if (sent.role(), sent.calls(), sent.answers()) != (display.role(), display.calls(), display.answers()) {
        return Err(Error::Invalid(
            "a sent form must have the role, the calls and the results of its item".to_owned(),
        ));
    }
    Ok((sent != *display).then_some(sent))
}

/// An item of a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoredItem {
    /// Its identity, for life: among identical messages, and through folds, forks and rewrites.
    pub handle: Handle,
    /// Who it speaks for.
    pub role: Role,
    /// Its JSON as the person wrote it.
    pub display: String,
    /// Its JSON as the model gets it, where that differs.
    pub sent: Option<String>,
    /// When it was appended.
    pub at: Timestamp,
}

impl StoredItem {
    pub(super) fn of(record: &Record) -> Self {
        Self {
            handle: record.handle(),
            role: record.display.role(),
            display: record.display.raw().to_owned(),
            sent: record.sent.as_ref().map(|sent| sent.raw().to_owned()),
            at: record.meta.at,
        }
    }
}
