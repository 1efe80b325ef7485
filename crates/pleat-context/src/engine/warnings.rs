//! Warnings about how pleat is set up. Each is given once, to the log and in the report of the request that met it.

use std::collections::HashSet;

use parking_lot::Mutex;

use super::Engine;

/// The warnings that an Engine has given.
#[derive(Default)]
pub(super) struct Given(Mutex<HashSet<&'static str>>);

pub(crate) const NO_SESSION: &str = "context providers are in use with no session and no user, so callers who send \
    the same text cannot always be told apart: give each request a session or a user";

pub(crate) const CONFIRMATIONS_KEPT: &str = "`confirmations` cannot expire in a history that the client keeps: they \
    do only in a conversation whose history pleat keeps";

impl Engine {
    /// `warning`, unless it has been given before.
    pub(crate) fn warn_once(&self, warning: &'static str) -> Option<String> {
        self.shared.warnings.0.lock().insert(warning).then(|| {
            tracing::warn!("{warning}");
            warning.to_owned()
        })
    }
}
