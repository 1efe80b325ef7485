//! The ledger: what code remembers of everything folded so far, within fixed bounds.
//!
//! Its JSON is part of the stored format, so a field that is renamed keeps its stored name.

mod absorb;
pub(super) mod calls;
pub(super) mod client_context;
mod file_text;
pub(super) mod files;
pub(super) mod line_run;
pub(super) mod names;
pub(super) mod pins;
pub(super) mod plan;
pub(super) mod user_messages;

use serde::{Deserialize, Serialize};

use super::{Retired, ToolShapes};

/// What code remembers of everything folded so far. Its JSON is part of the stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub(super) now: Step,
    pub(super) pins: pins::Pins,
    #[serde(rename = "instructions")]
    pub(super) client_context: client_context::ClientContext,
    #[serde(rename = "words")]
    pub(super) user_messages: user_messages::UserMessages,
    pub(super) plan: plan::Plan,
    pub(super) calls: calls::Calls,
    pub(super) files: files::Files,
    pub(super) names: names::Names,
}

impl Ledger {
    /// Takes in the next span, oldest item first. A span must not part a call from its result.
    pub(crate) fn absorb(&mut self, items: impl Iterator<Item = Retired>, shapes: &ToolShapes) {
        let mut reader = absorb::SpanReader::new(self, shapes);
        items.for_each(|item| reader.read(item));
        reader.finish();
    }

    /// Keeps `text` whole in this checkpoint and all later ones, in place of an earlier pin with the same `key`.
    pub fn pin(&mut self, key: &str, label: &str, text: &str) {
        self.pins.set(key, label, text);
    }
}

/// A time by the ledger's clock, which counts calls and typed messages.
pub(super) type Step = u32;

/// The weight of something last met at `then`: 1 when fresh, a half after `half_life` steps. It falls slowly
/// from there on, because agents do come back to old work.
pub(super) fn recency_weight(now: Step, then: Step, half_life: f64) -> f64 {
    half_life / (half_life + f64::from(now.saturating_sub(then)))
}
