//! The wire formats. All that is known of one is in its folder, behind the trait in `format.rs`.
//!
//! The public modules here are what the rest of pleat calls. They hold what is the same for every format, and ask
//! the trait for the rest. `typed/` is what the formats with typed content blocks have in common.

mod chat;
mod gemini;
mod messages;
mod responses;

pub mod api;
mod detect;
pub mod edit;
pub mod fields;
pub(crate) mod format;
pub mod head;
pub mod hosted;
pub mod marks;
pub(crate) mod standing;
pub mod summary_request;
pub mod ties;
mod typed;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use self::detect::{detect, refuse_foreign};
use self::format::WireFormat;

/// Declares [`Dialect`] from one row for each: the folder, which is its name too, and the type in it.
macro_rules! dialects {
    ($($(#[$doc:meta])* $folder:ident::$dialect:ident,)*) => {
        /// A provider's request format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum Dialect {
            $($(#[$doc])* $dialect,)*
        }

        impl Dialect {
            /// Every dialect.
            pub const ALL: &[Self] = &[$(Self::$dialect),*];

            /// The dialect's name, such as `chat`.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$dialect => stringify!($folder),)*
                }
            }

            pub(crate) fn format(self) -> &'static dyn WireFormat {
                match self {
                    $(Self::$dialect => &$folder::$dialect,)*
                }
            }
        }
    };
}

dialects! {
    /// OpenAI Chat Completions, and compatible servers.
    chat::Chat,
    /// OpenAI Responses.
    responses::Responses,
    /// Anthropic Messages.
    messages::Messages,
    /// Gemini's own API, on AI Studio and Vertex AI.
    gemini::Gemini,
}

impl Dialect {
    /// The path of the dialect's endpoint. Where that names the model, `{model}` stands for it.
    pub fn path(self) -> &'static str {
        self.format().path()
    }

    /// The name of the request's field that holds the history.
    pub fn history_field(self) -> &'static str {
        self.format().history_field()
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A name that is no [`Dialect`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown dialect {0:?}: expected {names}", names = all_names())]
pub struct UnknownDialect(String);

fn all_names() -> String {
    let names: Vec<_> = Dialect::ALL.iter().map(|dialect| dialect.as_str()).collect();
    names.split_last().map(|(last, others)| format!("{} or {last}", others.join(", "))).unwrap_or_default()
}

impl FromStr for Dialect {
    type Err = UnknownDialect;

    fn from_str(name: &str) -> Result<Self, UnknownDialect> {
        let found = Self::ALL.iter().find(|dialect| dialect.as_str() == name);
        found.copied().ok_or_else(|| UnknownDialect(name.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dialect_has_one_name_in_records_and_in_settings() {
        for &dialect in Dialect::ALL {
            assert_eq!(serde_json::json!(dialect), dialect.as_str());
            assert_eq!(dialect.as_str().parse(), Ok(dialect));
        }
        let error = "x".parse::<Dialect>().unwrap_err();
        assert_eq!(error.to_string(), r#"unknown dialect "x": expected chat, responses, messages or gemini"#);
    }
}
