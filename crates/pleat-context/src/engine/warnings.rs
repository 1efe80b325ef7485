//! Warnings about how pleat is set up. Each is given once, to the log and in the report of the request that met it.

use std::collections::HashSet;
use std::fmt::Display;

use parking_lot::Mutex;

use super::{Engine, PrepareOptions};

/// The warnings that an Engine has given.
#[derive(Default)]
pub(super) struct Given(Mutex<HashSet<&'static str>>);

pub(crate) const NO_SESSION: &str = "context providers are in use with no session and no user, so callers who send \
    the same text cannot always be told apart: give each request a session or a user";

pub(crate) const CONFIRMATIONS_KEPT: &str = "`confirmations` cannot expire in a history that the client keeps: they \
    do only in a conversation whose history pleat keeps";

pub(crate) const SERVER_COMPACTS: &str = "it asks for the provider's own compaction: leave that out of the request, or \
                                          see the setting `server_compaction`";

impl Engine {
    /// `warning`, unless it has been given before.
    pub(crate) fn warn_once(&self, warning: &'static str) -> Option<String> {
        self.warn_once_about(warning, warning)
    }

    /// The warning that a call goes unfolded for `reason`, which says how to mend that. It is given once for each
    /// `kind` of reason, and never for a request that is only previewed or counted.
    #[doc(hidden)]
    pub fn warn_of_unfolded(
        &self,
        options: &PrepareOptions,
        kind: &'static str,
        reason: impl Display,
    ) -> Option<String> {
        let warning = format_args!("a model call goes unfolded, because {reason}");
        if options.dry_run { None } else { self.warn_once_about(kind, warning) }
    }

    fn warn_once_about(&self, subject: &'static str, warning: impl Display) -> Option<String> {
        let warning = self.shared.warnings.0.lock().insert(subject).then(|| warning.to_string());
        warning.inspect(|warning| tracing::warn!("{warning}"))
    }
}
