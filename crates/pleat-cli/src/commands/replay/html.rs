//! Gathers the HTML report as the replays go by. Only the largest recordings get charts and folds, which
//! bounds both the file and the memory held for it.

use std::cmp::Reverse;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use pleat_context::internal::mask;
use pleat_context::{Error, Tokens};
use pleat_page::{
    CallFigures, CostUnit, KeyFigure, RecordingDetails, ReplayReport, Timeline, dollars, percent,
};

use super::results::{Comparison, FileResult, ReplayResults};
use super::{notes, tables, verdict};
use crate::error::{CliError, Result};
use crate::flags::sources::short_name;
use crate::replay::{self, Missed, PolicyRun, ReplayRun, ReplayedCall};

const MOST_DETAILED: usize = 5;
const MOST_LISTED: usize = 200;
/// The room for conversation text, which all folds on the page share.
const TEXT_BYTES: usize = 4 * 1024 * 1024;

pub(super) struct HtmlReport {
    path: PathBuf,
    bytes_per_run: usize,
    /// How many recordings have had their details made, kept or not. It makes their anchors unique.
    details_made: usize,
    /// By the tokens that their full history sends, the most first.
    detailed: Vec<(Reverse<Tokens>, RecordingDetails)>,
}

impl HtmlReport {
    /// Fails now on what would make writing fail, or do harm, once the work is done.
    pub(super) fn new(path: &Path, files: usize, policies: usize) -> Result<Self> {
        let is_html = path
            .extension()
            .is_some_and(|end| ["html", "htm"].iter().any(|html| end.eq_ignore_ascii_case(html)));
        let refuse = |cause| Err(CliError::bad_input(format!("--html {}: {cause}", path.display())));
        if path.is_dir() {
            return refuse("it is a folder");
        } else if path.parent().is_some_and(|folder| folder != Path::new("") && !folder.is_dir()) {
            return refuse("its folder does not exist");
        } else if !is_html && path.metadata().is_ok_and(|file| file.len() > 0) {
            return refuse("it exists and is no .html file, so it will not be overwritten");
        }
        let runs = files.min(MOST_DETAILED) * policies;
        Ok(Self {
            path: path.to_owned(),
            bytes_per_run: TEXT_BYTES / runs.max(1),
            details_made: 0,
            detailed: Vec::new(),
        })
    }

    /// Keeps the details of a recording, if it is among the largest so far.
    pub(super) fn offer(
        &mut self,
        result: &FileResult,
        client: &ReplayRun,
        runs: &[PolicyRun],
    ) -> Result<(), Error> {
        let size = Reverse(result.comparison.full.prompt_tokens);
        let place = self.detailed.partition_point(|(other, _)| *other <= size);
        if place < MOST_DETAILED {
            self.detailed.insert(place, (size, self.details(result, client, runs)?));
            self.detailed.truncate(MOST_DETAILED);
            self.details_made += 1;
        }
        Ok(())
    }

    pub(super) fn write(self, results: &ReplayResults) -> Result<PathBuf> {
        let totals = results.totals();
        let mut listed: Vec<_> = results.recordings.iter().collect();
        listed.sort_by_key(|result| Reverse(result.comparison.full.prompt_tokens));
        let report = ReplayReport {
            figures: totals.first().map(figures).unwrap_or_default(),
            verdict: verdict::of(&totals),
            policies: results.policies.iter().copied().map(verdict::described).collect(),
            totals: totals.iter().map(|total| (total.caption(), tables::of_policies(total))).collect(),
            recordings: results.recordings.len(),
            listed: tables::of_recordings(&results.policies, listed.into_iter().take(MOST_LISTED)),
            detailed: self.detailed.into_iter().map(|(_, details)| details).collect(),
            notes: notes::of(results),
        };
        let html = report.to_html().map_err(CliError::failed)?;
        let written = private_file(&self.path).and_then(|mut file| file.write_all(html.as_bytes()));
        written.map_err(|error| CliError::failed(format!("{}: {error}", self.path.display())))?;
        Ok(self.path)
    }

    fn details(
        &self,
        result: &FileResult,
        client: &ReplayRun,
        runs: &[PolicyRun],
    ) -> Result<RecordingDetails, Error> {
        let cost_unit = if result.comparison.is_priced { CostUnit::Dollars } else { CostUnit::Relative };
        let mut timelines = Vec::new();
        for PolicyRun { policy, run, archive, conversation } in runs {
            let points: Vec<_> = run.calls.iter().zip(&client.calls).map(call_figures).collect();
            let mut timeline = Timeline::new(
                &format!("{policy}-{}", self.details_made),
                policy.as_str(),
                &archive.calls(conversation)?,
                &points,
                Some(cost_unit),
            );
            // A page gets passed around.
            let clean_text = |text: &str| replay::without_padding(&mask(text));
            timeline.describe_folds(archive, conversation, self.bytes_per_run, clean_text)?;
            timelines.push(timeline);
        }
        Ok(RecordingDetails {
            title: result.title.clone(),
            facts: [short_name(&result.log.path)].into_iter().chain(result.facts()).collect(),
            table: tables::of_policies(&result.comparison),
            shown_first: result.comparison.featured_policy(),
            timelines,
        })
    }
}

fn call_figures((call, client): (&ReplayedCall, &ReplayedCall)) -> CallFigures {
    CallFigures {
        tokens: call.prompt,
        baseline_tokens: client.prompt,
        cost: call.cost,
        baseline_cost: client.cost,
    }
}

fn figures(total: &Comparison) -> Vec<KeyFigure> {
    let featured = &total.policies[total.featured_policy()];
    let (policy, tally) = (featured.policy, &featured.tally);
    let share = percent(tally.cost_beside(&total.client));
    let cost = if total.is_priced {
        let beside = format!("{share} of the client’s own {}", dollars(total.client.cost));
        KeyFigure::new(format!("Cost, {policy}"), dollars(tally.cost), beside)
    } else {
        KeyFigure::new(format!("Relative cost, {policy}"), share, "of the client’s own")
    };
    let second = if total.recordings > 1 {
        KeyFigure::new("Median conversation", percent(featured.median_share()), "of the client’s own cost")
    } else {
        KeyFigure::new(
            "Peak context",
            tally.peak_context,
            format!("tokens, against {}", total.client.peak_context),
        )
    };
    let kept = |label, Missed { missed, of }, of_what| {
        let share = if of == 0 { "–".to_owned() } else { percent((of - missed) as f64 / of as f64) };
        KeyFigure::new(label, share, format!("{} of {of} {of_what}", of - missed))
    };
    vec![
        cost.warning_if(tally.cost > total.client.cost),
        second,
        kept("Calls that missed nothing", Missed { missed: tally.calls_missing, of: tally.calls }, "calls"),
        kept("Your words in view", tally.typed, "messages, at the end"),
    ]
}

/// The page holds conversation text, so a new file is for its owner alone.
fn private_file(path: &Path) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}
