//! What is known of a model from its name alone.
//!
//! Windows and prices come from a table, which lags; the rest follows from the model's family and version.
//! Settings, and whatever a server says about itself, outrank both.

mod family;
mod name;
mod prices;
mod table;

use std::time::Duration;

pub use prices::{CallCost, LongContext, Prices};

use self::family::Family;
use self::name::Name;
use crate::Tokens;

/// What to assume about a model.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelFacts {
    /// The most input that it takes; `None` if the model is unknown or its server decides.
    pub window: Option<Tokens>,
    /// The highest output limit that a request may set, where that is known.
    pub max_output: Option<Tokens>,
    /// What its tokens cost; `None` if that is unknown or they cost nothing.
    pub prices: Option<Prices>,
    /// Whether each thinking block is signed over the history before it.
    pub binds_thinking: bool,
    /// Whether a request is refused when its input and its output limit together exceed the window.
    pub output_counts_against_window: bool,
    /// A first guess, without margin, at the provider's tokens per o200k token.
    pub token_ratio: f64,
    /// The most images that one request may hold.
    pub max_images: u32,
    /// How long an unused prompt stays in the provider's cache by default.
    pub cache_lifetime: Duration,
}

/// The facts for the model that a request calls `name`. Any name has an answer.
pub fn lookup(name: &str) -> ModelFacts {
    match Name::parse(name) {
        Name::Hosted(key) => Family::of(&key).facts(&key, table::find(&key)),
        Name::Weights => family::UNKNOWN,
    }
}

#[cfg(test)]
mod tests;
