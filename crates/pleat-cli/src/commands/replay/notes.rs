//! What a reader must know to trust the figures as far as they go, and no further.

use pleat_context::WindowSource;

use super::results::{FileResult, ReplayResults};
use crate::output::counted;

const MEASURE: &str = "Missed: names and long lines that a reply took from the history and that were out of view at \
    that call, and typed messages that were not whole in view at the last call. Calls missing had such a name or line.";
const BEHAVIOUR: &str = "A replay cannot see changed behaviour. The agent acts as it was recorded, whatever it is \
    shown; a real one might recall what it misses, read it again or go wrong. Costs are at list prices.";

/// A trait of some recordings, and what follows from it.
type Caveat = (fn(&FileResult) -> bool, &'static str, &'static str);

const CAVEATS: &[Caveat] = &[
    (
        |result| !result.comparison.is_priced,
        "No prices are known",
        "Cost is relative, at the usual proportions of prices, and every policy folds only for the window. \
         Pass --model, or set `prices`.",
    ),
    (
        |result| result.window_source == Some(WindowSource::Assumed),
        "The window is a guess",
        "Pass --window or --model.",
    ),
    (
        |result| result.head_fills_the_window,
        "The real system prompt and tools would fill this window",
        "They and the recorded usage are left out, and the comparison is with a client that compacts at its own \
         threshold.",
    ),
    (
        |result| !result.has_usage() && !result.head_fills_the_window,
        "No usage was recorded",
        "Sizes are pleat's estimates, and the comparison is with a client that compacts at its own threshold.",
    ),
    (
        |result| !result.has_system_prompt && !result.has_usage() && !result.head_fills_the_window,
        "No system prompt was recorded",
        "Real requests that had one were larger: they would fold sooner, and save a smaller share.",
    ),
    (
        |result| !result.is_timed && !result.has_usage(),
        "No times were recorded",
        "The cache is taken never to expire.",
    ),
];

pub(super) fn of(results: &ReplayResults) -> Vec<String> {
    let recordings = &results.recordings;
    let caveats = CAVEATS.iter().filter_map(|(applies, fact, consequence)| {
        match recordings.iter().filter(|result| applies(result)).count() {
            0 => None,
            count if count == recordings.len() => Some(format!("{fact}. {consequence}")),
            count => Some(format!("{fact} for {count} of {} recordings. {consequence}", recordings.len())),
        }
    });
    let failed = Some(results.failures.len()).filter(|count| *count > 0);
    let failed = failed.map(|count| format!("{} could not be replayed.", counted(count, "file")));
    let notes = failed.into_iter().chain(overflow(recordings)).chain(caveats).chain(left_out(recordings));
    notes.chain([MEASURE, BEHAVIOUR].map(str::to_owned)).collect()
}

fn overflow(recordings: &[FileResult]) -> Option<String> {
    let full = || recordings.iter().map(|result| &result.comparison.full);
    let (over, calls): (usize, usize) =
        (full().map(|tally| tally.calls_over_window).sum(), full().map(|tally| tally.calls).sum());
    (over > 0).then(|| {
        format!(
            "The full history would not have fitted the window in {over} of {calls} calls. It is priced as if it \
             had, so it is a yardstick and not what you paid."
        )
    })
}

fn left_out(recordings: &[FileResult]) -> Option<String> {
    match recordings {
        [only] if !only.log.skipped.is_empty() => {
            Some(format!("Left out of the log: {}.", only.log.skipped.to_string().replace('\n', "; ")))
        }
        _ if recordings.iter().all(|result| result.log.skipped.is_empty()) => None,
        _ => Some(
            "Logs hold records that are no part of a request. --json counts them for each file.".to_owned(),
        ),
    }
}
