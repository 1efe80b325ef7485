//! The reserve for narratives that no branch can afford. It is a note, so it holds across restarts and replicas.

use std::time::Duration;

use pleat_core::Digest;
use pleat_core::summary::budget::Reserve;
use pleat_store::Note;

use crate::{Engine, Error, log};

/// A reserve that nobody has drawn on for this long is full again.
const LIFETIME: Duration = Duration::from_secs(3_600);

impl Engine {
    /// Adds what a request `earned` to the reserve, and takes a narrative's `cost` from it unless it is in debt.
    pub(crate) fn draw_on_the_reserve(&self, earned: f64, cost: f64) -> Result<bool, Error> {
        // Replicas can overdraw it by one narrative each, since a note has no revision.
        let _alone = self.shared.reserve.lock();
        let key = format!("reserve/{}", Digest::of(self.namespace().as_bytes()));
        let stored = self.store().note(&key, self.now())?.map(|bytes| log::decode::<Reserve>(&key, &bytes));
        let reserve = stored.transpose()?.unwrap_or_default();
        let (left, is_granted) = reserve.after_request(earned, cost);
        if left != reserve {
            self.store().put_note(&Note {
                key,
                value: log::encode(&left),
                expires: Some(self.now() + LIFETIME),
            })?;
        }
        Ok(is_granted)
    }
}
