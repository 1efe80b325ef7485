//! The three wire formats. Knowledge of a format stays in this module; the rest sees neutral items.

mod blocks;
mod chat;
mod detect;
pub mod edit;
pub mod fields;
pub mod head;
pub mod hosted;
mod identity;
pub mod marks;
mod messages;
mod responses;
pub(crate) mod standing;
pub mod summary_request;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use self::detect::detect;
pub(crate) use self::identity::identity;
use crate::history::item::Dependence;
use crate::history::message::Message;
use crate::wire::json::Json;

/// A provider's request format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Dialect {
    /// OpenAI Chat Completions, and compatible servers.
    Chat,
    /// OpenAI Responses.
    Responses,
    /// Anthropic Messages.
    Messages,
}

impl Dialect {
    /// Every dialect.
    pub const ALL: &[Self] = &[Self::Chat, Self::Responses, Self::Messages];

    /// The dialect's name: `chat`, `responses` or `messages`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Responses => "responses",
            Self::Messages => "messages",
        }
    }

    /// The path of the dialect's endpoint.
    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "/v1/chat/completions",
            Self::Responses => "/v1/responses",
            Self::Messages => "/v1/messages",
        }
    }

    /// The name of the request's field that holds the history.
    pub fn history_field(self) -> &'static str {
        match self {
            Self::Chat | Self::Messages => "messages",
            Self::Responses => "input",
        }
    }
}

/// Refuses what cannot be an item of `dialect`, and says why.
pub(crate) fn check_shape(dialect: Dialect, item: Json<'_>) -> Result<(), &'static str> {
    if !item.is_object() {
        return Err("it is not a JSON object");
    }
    let item = item.object();
    let is_text = |name| item.get(name).is_some_and(Json::is_string);
    match dialect {
        Dialect::Responses if !["role", "type", "id"].into_iter().any(is_text) => {
            Err("it has neither a \"role\" nor a \"type\"")
        }
        Dialect::Chat | Dialect::Messages if !is_text("role") => Err("it has no \"role\""),
        _ => Ok(()),
    }
}

pub(crate) fn dependence(dialect: Dialect, item: Json<'_>) -> Dependence {
    match dialect {
        Dialect::Messages if messages::ends_earlier_server_call(&item.object()) => Dependence::ServerCall,
        Dialect::Responses if responses::is_reference(&item.object()) => Dependence::Provider,
        _ => Dependence::None,
    }
}

pub(crate) fn read(dialect: Dialect, item: Json<'_>) -> Message {
    let item = item.object();
    match dialect {
        Dialect::Chat => chat::read(&item),
        Dialect::Responses => responses::read(&item),
        Dialect::Messages => messages::read(&item),
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A name that is no [`Dialect`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown dialect {0:?}: expected chat, responses or messages")]
pub struct UnknownDialect(String);

impl FromStr for Dialect {
    type Err = UnknownDialect;

    fn from_str(name: &str) -> Result<Self, UnknownDialect> {
        let found = Self::ALL.iter().find(|dialect| dialect.as_str() == name);
        found.copied().ok_or_else(|| UnknownDialect(name.to_owned()))
    }
}
