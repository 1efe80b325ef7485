//! Where the Engine gets the time.

use std::time::{SystemTime, UNIX_EPOCH};

use pleat_core::Timestamp;

/// The time, for guards, cache lifetimes and expiry. A replay or a test supplies its own.
pub trait Clock: Send + Sync {
    /// The present instant.
    fn now(&self) -> Timestamp;
}

impl<F: Fn() -> Timestamp + Send + Sync> Clock for F {
    fn now(&self) -> Timestamp {
        self()
    }
}

/// The time by the system's clock.
pub fn system_time() -> Timestamp {
    Timestamp(0) + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}
