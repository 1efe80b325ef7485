//! The results for a terminal.

use super::results::ReplayResults;
use super::{notes, tables, verdict};
use crate::flags::sources::short_name;
use crate::layout;

pub(super) fn of(results: &ReplayResults) -> String {
    let mut parts = Vec::new();
    if let [only] = &results.recordings[..] {
        parts.push(format!("{}: {}", short_name(&only.log.path), only.facts().join(", ")));
        parts.push(layout::table(&tables::of_policies(&only.comparison)));
    } else {
        parts.push(layout::table(&tables::of_recordings(&results.policies, &results.recordings)));
        let totals = results.totals().into_iter();
        parts.extend(
            totals.map(|total| {
                format!("{}:\n{}", total.caption(), layout::table(&tables::of_policies(&total)))
            }),
        );
    }
    parts.extend(verdict::of(&results.totals()).iter().map(|paragraph| layout::wrapped(paragraph, "")));
    parts.push(results.policies.iter().copied().map(verdict::described).collect::<Vec<_>>().join("\n"));
    parts.push(layout::bullets(&notes::of(results)));
    parts.join("\n\n")
}
