//! What is kept of each replay: a few numbers, however long the log.

use std::path::{Path, PathBuf};

use pleat_context::internal::first_line;
use pleat_context::{Policy, Tokens, WindowSource};
use pleat_logs::{Format, Skipped};

use crate::output::counted;
use crate::replay::{PolicyRun, Recording, ReplayRun, Tally};

#[derive(Default)]
pub(super) struct ReplayResults {
    pub(super) policies: Vec<Policy>,
    pub(super) recordings: Vec<FileResult>,
    pub(super) failures: Vec<FileFailure>,
}

/// One file that was replayed.
pub(super) struct FileResult {
    pub(super) path: PathBuf,
    pub(super) format: Format,
    pub(super) skipped: Skipped,
    pub(super) model: String,
    pub(super) window: Tokens,
    pub(super) window_source: WindowSource,
    pub(super) is_timed: bool,
    pub(super) has_system_prompt: bool,
    pub(super) comparison: Comparison,
}

/// One file that was not.
pub(super) struct FileFailure {
    pub(super) path: PathBuf,
    pub(super) cause: String,
    pub(super) was_named: bool,
}

/// The policies beside the full history, over one recording or many.
#[derive(Clone)]
pub(super) struct Comparison {
    pub(super) recordings: usize,
    /// Whether its costs are dollars. Otherwise they mean something only beside each other.
    pub(super) is_priced: bool,
    pub(super) full: Tally,
    pub(super) policies: Vec<(Policy, Tally)>,
}

impl ReplayResults {
    /// One total for the recordings that have prices and one for those that have none, where there are any.
    pub(super) fn totals(&self) -> Vec<Comparison> {
        let total = |is_priced| {
            let all = self.recordings.iter().map(|result| result.comparison.clone());
            all.filter(|comparison| comparison.is_priced == is_priced).reduce(Comparison::with)
        };
        [true, false].into_iter().filter_map(total).collect()
    }
}

impl FileResult {
    pub(super) fn new(
        path: &Path,
        format: Format,
        skipped: Skipped,
        recording: &Recording,
        full: &ReplayRun,
        runs: &[PolicyRun],
    ) -> Self {
        Self {
            path: path.to_owned(),
            format,
            skipped,
            model: first_line(&recording.model, 100),
            window: recording.profile.window,
            window_source: recording.profile.window_source,
            is_timed: recording.is_timed,
            has_system_prompt: recording.has_system_prompt,
            comparison: Comparison {
                recordings: 1,
                is_priced: recording.profile.prices.is_some(),
                full: full.tally.clone(),
                policies: runs.iter().map(|replayed| (replayed.policy, replayed.run.tally.clone())).collect(),
            },
        }
    }

    pub(super) fn facts(&self) -> Vec<String> {
        let model = if self.model.is_empty() { "no model named" } else { &self.model };
        let calls = counted(self.comparison.full.calls, "call");
        vec![self.format.to_string(), model.to_owned(), calls, format!("window {}", self.window)]
    }
}

impl Comparison {
    /// Says what was added up.
    pub(super) fn caption(&self) -> String {
        let (recordings, calls) = (counted(self.recordings, "recording"), counted(self.full.calls, "call"));
        format!("{recordings}{}, {calls}", if self.is_priced { "" } else { " without prices" })
    }

    fn with(mut self, other: Self) -> Self {
        self.recordings += other.recordings;
        self.full += &other.full;
        self.policies.iter_mut().zip(&other.policies).for_each(|((_, sum), (_, more))| *sum += more);
        self
    }
}
