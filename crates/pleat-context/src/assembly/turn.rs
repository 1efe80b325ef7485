//! What providers and planners know about the turn that they serve.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pleat_core::text::count::TokenCounter;

use super::{AssemblyEvent, Block, fence};

/// A folder of broken files should not bury the other events.
const MAX_WARNINGS: usize = 20;

/// The turn that context is being assembled for.
pub struct Turn {
    pub(super) prompt: String,
    pub(super) user: Option<String>,
    pub(super) session: Option<String>,
    pub(super) workspace: Option<PathBuf>,
    pub(super) tools: Vec<String>,
    pub(super) budget: u64,
    pub(super) counter: Arc<dyn TokenCounter>,
    pub(super) started: Instant,
    pub(super) deadline: Duration,
    pub(super) warnings: Mutex<Vec<String>>,
}

impl Turn {
    /// What the person wrote. It is empty when only the head is being built.
    pub fn prompt(&self) -> &str {
        &self.prompt
    }

    /// The [user](crate::Engine::for_user) that the turn is for, if one was named.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    /// The request's [session](crate::PrepareOptions::session), or the id of a [`Conversation`](crate::Conversation).
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }

    /// The folder that the agent works in, as an absolute path, if it has one.
    pub fn workspace(&self) -> Option<&Path> {
        self.workspace.as_deref()
    }

    /// The names of the agent's tools.
    pub fn tools(&self) -> &[String] {
        &self.tools
    }

    /// The tokens that all of this turn's blocks may take together.
    pub fn budget(&self) -> u64 {
        self.budget
    }

    /// The tokens that `block` would take from the budget, fence included.
    pub fn cost(&self, block: &Block) -> u64 {
        // One more for the blank line that parts it from the next block.
        self.counter.count(&fence::render(block)).saturating_add(1)
    }

    /// The time until the deadline, after which a provider's answer is ignored.
    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_sub(self.started.elapsed())
    }

    /// Reports a problem that did not stop the work, as an [`AssemblyEvent::Warning`].
    pub fn warn(&self, message: impl fmt::Display) {
        let message = message.to_string();
        let mut warnings = self.warnings.lock();
        if warnings.len() < MAX_WARNINGS {
            warnings.push(message);
        }
    }

    /// Whether a search should stop and answer with what it has.
    pub(super) fn is_late(&self) -> bool {
        self.time_left() < self.deadline / 4
    }

    /// Sorted, since providers warn from several threads.
    pub(super) fn take_warnings(&self) -> impl Iterator<Item = AssemblyEvent> + use<> {
        let mut warnings = std::mem::take(&mut *self.warnings.lock());
        warnings.sort();
        warnings.into_iter().map(|message| AssemblyEvent::Warning { message })
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn")
            .field("prompt", &self.prompt)
            .field("workspace", &self.workspace)
            .field("tools", &self.tools)
            .finish_non_exhaustive()
    }
}
