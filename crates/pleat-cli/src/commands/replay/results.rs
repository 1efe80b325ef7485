//! What is kept of each replay: a few numbers, however long the log.

use std::path::{Path, PathBuf};

use pleat_context::internal::{first_line, mask};
use pleat_context::{Error, Policy, Tokens, WindowSource};
use pleat_logs::{Format, Input, Skipped};

use crate::layout;
use crate::output::counted;
use crate::replay::{self, PolicyRun, Recording, ReplayRun, Tally};

#[derive(Default)]
pub(super) struct ReplayResults {
    pub(super) policies: Vec<Policy>,
    pub(super) recordings: Vec<FileResult>,
    pub(super) failures: Vec<FileFailure>,
}

/// What is kept of a file once it has been read.
pub(super) struct LogFacts {
    pub(super) path: PathBuf,
    pub(super) format: Format,
    pub(super) skipped: Skipped,
    /// The folder that its agent worked in.
    pub(super) project: Option<String>,
}

/// One file that was replayed.
pub(super) struct FileResult {
    pub(super) log: LogFacts,
    /// The start of its first request, with keys masked.
    pub(super) title: String,
    pub(super) model: String,
    pub(super) window: Tokens,
    /// `None` if the window is the one that the log shows.
    pub(super) window_source: Option<WindowSource>,
    pub(super) is_timed: bool,
    pub(super) has_system_prompt: bool,
    pub(super) head_fills_the_window: bool,
    pub(super) comparison: Comparison,
}

/// One file that was not.
pub(super) struct FileFailure {
    pub(super) path: PathBuf,
    pub(super) cause: String,
    pub(super) was_named: bool,
}

/// The policies beside the client's own run and the full history, over one recording or many.
#[derive(Clone)]
pub(super) struct Comparison {
    pub(super) recordings: usize,
    /// Whether its costs are dollars. Otherwise they mean something only beside each other.
    pub(super) is_priced: bool,
    pub(super) client: Tally,
    pub(super) recorded: RecordedBill,
    pub(super) full: Tally,
    pub(super) policies: Vec<PolicyResult>,
}

/// The recordings whose logs have usage.
#[derive(Clone, Copy, Default)]
pub(super) struct RecordedBill {
    pub(super) recordings: usize,
    /// What that usage comes to.
    pub(super) cost: f64,
}

#[derive(Clone)]
pub(super) struct PolicyResult {
    pub(super) policy: Policy,
    pub(super) tally: Tally,
    /// For each recording, its cost as a share of the client's own.
    shares: Vec<f64>,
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

impl LogFacts {
    pub(super) fn of(path: &Path, input: &Input) -> Self {
        let skipped = input.skipped.clone().but_for_closing_reply();
        Self { path: path.to_owned(), format: input.format, skipped, project: input.session.folder.clone() }
    }
}

impl FileResult {
    pub(super) fn new(
        log: LogFacts,
        recording: &Recording,
        client: &ReplayRun,
        runs: &[PolicyRun],
    ) -> Result<Self, Error> {
        let listed = runs.first().map(|run| run.archive.list(1)).transpose()?.into_iter().flatten().next();
        let policy_result = |PolicyRun { policy, run, .. }: &PolicyRun| PolicyResult {
            policy: *policy,
            tally: run.tally.clone(),
            shares: vec![run.tally.cost_beside(&client.tally)],
        };
        Ok(Self {
            log,
            title: listed.map(|summary| mask(&summary.title).to_string()).unwrap_or_default(),
            model: first_line(&recording.model, 100),
            window: recording.profile.window,
            window_source: (!recording.has_logged_window).then_some(recording.profile.window_source),
            is_timed: recording.is_timed,
            has_system_prompt: recording.has_system_prompt,
            head_fills_the_window: recording.head_fills_the_window,
            comparison: Comparison {
                recordings: 1,
                is_priced: recording.is_priced(),
                client: client.tally.clone(),
                recorded: recording
                    .recorded_cost
                    .map(|cost| RecordedBill { recordings: 1, cost })
                    .unwrap_or_default(),
                full: replay::full_history(recording).tally,
                policies: runs.iter().map(policy_result).collect(),
            },
        })
    }

    pub(super) fn has_usage(&self) -> bool {
        self.comparison.recorded.recordings > 0
    }

    pub(super) fn facts(&self) -> Vec<String> {
        let model = if self.model.is_empty() { "no model named" } else { &self.model };
        let calls = counted(self.comparison.full.calls, "call");
        let facts = [self.log.format.to_string(), model.to_owned(), calls, format!("window {}", self.window)];
        facts.into_iter().chain(self.log.project.iter().map(|folder| layout::cell(folder, 100))).collect()
    }
}

impl Comparison {
    /// Says what was added up.
    pub(super) fn caption(&self) -> String {
        let (recordings, calls) = (counted(self.recordings, "recording"), counted(self.full.calls, "call"));
        format!("{recordings}{}, {calls}", if self.is_priced { "" } else { " without prices" })
    }

    /// The index of the default policy, or else of the first.
    pub(super) fn featured_policy(&self) -> usize {
        self.policies.iter().position(|result| result.policy == Policy::default()).unwrap_or(0)
    }

    fn with(mut self, other: Self) -> Self {
        self.recordings += other.recordings;
        self.client += &other.client;
        self.recorded.recordings += other.recorded.recordings;
        self.recorded.cost += other.recorded.cost;
        self.full += &other.full;
        for (sum, more) in self.policies.iter_mut().zip(other.policies) {
            sum.tally += &more.tally;
            sum.shares.extend(more.shares);
        }
        self
    }
}

impl PolicyResult {
    /// The median recording's cost, as a share of the client's own.
    pub(super) fn median_share(&self) -> f64 {
        let mut shares = self.shares.clone();
        shares.sort_by(f64::total_cmp);
        f64::midpoint(shares[(shares.len() - 1) / 2], shares[shares.len() / 2])
    }
}
