//! The reserve for narratives that no branch can afford. It is a note, so it holds across restarts and replicas.

use std::time::Duration;

use pleat_core::Digest;
use pleat_core::summary::budget::Reserve;
use pleat_store::Note;

use crate::{Engine, Error, log};

/// A reserve that nobody has drawn on for this long is full again.
const LIFETIME: Duration = Duration::from_secs(3_600);
/// How long a payment is remembered. By then the narrative's lease shows that it has been begun.
const PAYMENT_LIFETIME: Duration = Duration::from_secs(6);

impl Engine {
    /// Adds what a request `earned` to the reserve, and takes the `cost` of a `narrative` from it unless it is in debt.
    /// Of racing requests that ask for the same narrative, only one is charged, and none is refused for that charge.
    pub(crate) fn draw_on_the_reserve(
        &self,
        narrative: &Digest,
        earned: f64,
        cost: f64,
    ) -> Result<bool, Error> {
        // Replicas can overdraw it by one narrative each, since a note has no revision.
        let _alone = self.shared.reserve.lock();
        let (store, now) = (self.store(), self.now());
        let key = format!("reserve/{}", Digest::of(self.namespace().as_bytes()));
        let stored = store.note(&key, now)?.map(|bytes| log::decode::<Reserve>(&key, &bytes));
        let reserve = stored.transpose()?.unwrap_or_default();
        // A payment is written before the reserve and read after it, so whoever sees the charge sees the payment too.
        let payment = format!("paid/{narrative}");
        if store.note(&payment, now)?.is_some() {
            return Ok(true);
        }
        let (left, is_granted) = reserve.after_request(earned, cost);
        if is_granted {
            store.put_note(&Note {
                key: payment,
                value: Vec::new(),
                expires: Some(now + PAYMENT_LIFETIME),
            })?;
        }
        if left != reserve {
            store.put_note(&Note { key, value: log::encode(&left), expires: Some(now + LIFETIME) })?;
        }
        Ok(is_granted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrative_is_charged_once_however_many_ask_for_it() {
        let engine = Engine::builder().clock(|| pleat_core::Timestamp(0)).build().unwrap();
        let draw =
            |name: &str| engine.draw_on_the_reserve(&Digest::of(name.as_bytes()), 0.0, 30_000.0).unwrap();
        assert_eq!(
            ["a", "a", "a", "b", "b", "c", "c"].map(draw),
            [true, true, true, true, true, false, false]
        );
    }
}
