//! The reserve for narratives that no branch can afford. It is a note, so it holds across restarts and replicas.

use std::time::Duration;

use pleat_core::Digest;
use pleat_core::summary::budget::Reserve;
use pleat_store::Note;

use super::lease;
use crate::{Engine, Error, log};

/// A reserve that nobody has drawn on for this long is full again.
const LIFETIME: Duration = Duration::from_secs(3_600);
/// How long a payment is remembered. After that the narrative has a lease, or its writer died and it is paid for again.
const PAYMENT_LIFETIME: Duration = lease::LIFETIME;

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
    use std::sync::Arc;

    use pleat_core::Timestamp;
    use pleat_store::{SqliteStore, Store};

    use super::*;

    #[test]
    fn replicas_pay_once_for_a_narrative_until_its_lease_would_have_lapsed() {
        let store: Arc<dyn Store> = Arc::new(SqliteStore::in_memory().unwrap());
        let draw_at = |now: Timestamp, name: &str| {
            let replica = Engine::builder().store(Arc::clone(&store)).clock(move || now).build().unwrap();
            replica.draw_on_the_reserve(&Digest::of(name.as_bytes()), 0.0, 30_000.0).unwrap()
        };
        let granted = ["a", "a", "a", "b", "b", "c", "c"].map(|name| draw_at(Timestamp(0), name));
        assert_eq!(granted, [true, true, true, true, true, false, false]);
        assert!(!draw_at(Timestamp(0) + lease::LIFETIME, "b"));
    }
}
