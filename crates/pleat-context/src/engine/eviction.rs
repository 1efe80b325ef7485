//! Bounds a store that nobody can read back, such as the one that Python's `wrap` makes for itself.
//!
//! Its clients resend their whole history, so only a decision is worth keeping: without it, a conversation that
//! goes on would be folded anew, and would miss the provider's cache.

use parking_lot::Mutex;
use pleat_core::Timestamp;
use pleat_store::{ConversationKey, Store};

use crate::log::records::SendState;
use crate::{Error, log};

/// A sweep is due whenever the store has grown by this part of its limit.
const SWEEPS_PER_LIMIT: u64 = 8;

pub(super) struct Eviction {
    limit: u64,
    latest_sweep: Mutex<Sweep>,
}

#[derive(Default)]
struct Sweep {
    at: Timestamp,
    bytes_left: u64,
}

impl Eviction {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit, latest_sweep: Mutex::default() }
    }

    /// Removes the conversations that have no decision and were not used since the sweep before. If the store is
    /// still too large, the least recently used follow, whatever they hold.
    pub(super) fn sweep_if_due(&self, store: &dyn Store, now: Timestamp) -> Result<(), Error> {
        // One thread sweeps, and the others do not wait for it.
        let Some(mut latest) = self.latest_sweep.try_lock() else { return Ok(()) };
        let growth = self.limit / SWEEPS_PER_LIMIT;
        if store.used_bytes()? < latest.bytes_left + growth {
            return Ok(());
        }
        let mut spared = Vec::new();
        for record in store.conversations(None, usize::MAX)?.into_iter().skip(1).rev() {
            if record.updated < latest.at && !has_decision(store, &record.key)? {
                store.forget(&record.key, Some(latest.at))?;
            } else {
                spared.push(record.key);
            }
        }
        for key in spared {
            if store.used_bytes()? + growth <= self.limit {
                break;
            }
            store.forget(&key, None)?;
        }
        *latest = Sweep { at: now, bytes_left: store.used_bytes()? };
        Ok(())
    }
}

/// Whether any of its branches has one.
fn has_decision(store: &dyn Store, conversation: &ConversationKey) -> Result<bool, Error> {
    for send in store.sends(conversation, usize::MAX)?.iter().rev() {
        if log::decode::<SendState>("send", &send.record.state)?.decision.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}
