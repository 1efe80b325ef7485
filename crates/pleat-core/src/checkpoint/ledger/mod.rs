//! The ledger: what code remembers of everything folded so far, within fixed bounds.
//!
//! Its JSON is part of the stored format, so a field that is renamed keeps its stored name.

mod absorb;
pub(super) mod actions;
pub(super) mod blocks;
pub(super) mod calls;
pub(super) mod dialogue;
mod file_text;
pub(super) mod files;
mod habits;
pub(super) mod line_run;
pub(super) mod names;
pub(super) mod pins;
pub(super) mod plan;
mod record;
pub(super) mod standing;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::names::NameSource;
use super::{Retired, ToolShapes};
use crate::history::speakers::{Speakers, TOPICS_OF_A_CLIENT};
use crate::id::Handle;

/// The ledger is brought back within its bounds after this many steps, as well as at the end of a span.
const STEPS_BETWEEN_TRIMS: u32 = 512;

/// What code remembers of everything folded so far. Its JSON is part of the stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, remote = "Self")]
pub struct Ledger {
    pub(super) now: Step,
    pub(super) pins: pins::Pins,
    #[serde(rename = "instructions")]
    pub(super) client_context: blocks::Blocks,
    pub(super) skills: blocks::Blocks,
    pub(super) dialogue: dialogue::Dialogue,
    /// What the first release stored in place of the dialogue. It is converted as it is read.
    #[serde(skip_serializing)]
    words: Option<dialogue::first_release::UserMessages>,
    pub(super) actions: actions::Actions,
    pub(super) standing: standing::Standing,
    pub(super) plan: plan::Plan,
    pub(super) calls: calls::Calls,
    pub(super) habits: habits::Habits,
    pub(super) files: files::Files,
    pub(super) names: names::Names,
}

impl Ledger {
    /// Takes in the next span, oldest item first. A span must not part a call from its result.
    pub(crate) fn absorb(
        &mut self,
        items: impl Iterator<Item = Retired>,
        shapes: &ToolShapes,
        speakers: &Speakers,
    ) {
        let mut reader = absorb::SpanReader::new(self, shapes, speakers);
        items.for_each(|item| reader.read(item));
        reader.finish();
    }

    /// Keeps `text` whole in this checkpoint and all later ones, in place of an earlier pin with the same `key`.
    pub fn pin(&mut self, key: &str, label: &str, text: &str) {
        self.pins.set(key, label, text);
    }

    /// Takes back the pin with this `key`, if there is one.
    pub fn unpin(&mut self, key: &str) {
        self.pins.remove(key);
    }

    /// Drops what held only inside the client that the conversation was held in, as its modes and its running work.
    pub(crate) fn forget_its_client(&mut self) {
        let approved_plan = self.standing.approved_plan.take();
        self.standing = standing::Standing { approved_plan, ..Default::default() };
        self.client_context.retain(|topic| !TOPICS_OF_A_CLIENT.contains(&topic));
    }

    /// The handle of the item with the newest request that was folded.
    pub(crate) fn live_request_handle(&self) -> Option<&Handle> {
        self.dialogue.live_request.as_ref()?.handle.as_ref()
    }

    fn step(&mut self) {
        self.now = self.now.saturating_add(1);
        if self.now.is_multiple_of(STEPS_BETWEEN_TRIMS) {
            self.trim();
        }
    }

    fn trim(&mut self) {
        self.dialogue.trim(self.now);
        self.actions.trim();
        self.files.trim(self.now);
        self.names.trim(self.now);
    }

    fn note_mentioned_names(&mut self, text: &str) {
        self.names.note(text, &NameSource::conversation(), false, self.now);
    }
}

impl Serialize for Ledger {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Ledger {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut ledger = Self::deserialize(deserializer)?;
        if let Some(words) = ledger.words.take() {
            ledger.dialogue = words.into_dialogue(ledger.now);
        }
        Ok(ledger)
    }
}

/// A time by the ledger's clock, which counts calls and typed messages.
pub(super) type Step = u32;

/// The weight of something last met at `then`: 1 when fresh, a half after `half_life` steps. It falls slowly
/// from there on, because agents do come back to old work.
pub(super) fn recency_weight(now: Step, then: Step, half_life: f64) -> f64 {
    half_life / (half_life + f64::from(now.saturating_sub(then)))
}
