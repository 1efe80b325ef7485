//! The tables, which read the same in a terminal and on the page.

use pleat_context::Policy;
use pleat_page::{Row, Table, dollars, percent};

use super::results::{Comparison, FileResult};
use super::sources::short_name;
use crate::replay::{Missed, Tally};

/// A row for the full history, and one for each policy.
pub(super) fn of_policies(comparison: &Comparison) -> Table {
    let costs: &[_] = if comparison.is_priced { &["cost", "of full"] } else { &["relative cost"] };
    let rest = ["peak context", "mean context", "folds", "names missed", "lines missed", "typed missed"];
    let policies = comparison.policies.iter().map(|(policy, tally)| row(policy.as_str(), tally, comparison));
    Table {
        columns: ["policy"].iter().chain(costs).chain(&rest).map(|&name| name.to_owned()).collect(),
        word_columns: Vec::new(),
        rows: [row("full history", &comparison.full, comparison)].into_iter().chain(policies).collect(),
    }
}

fn row(name: &str, tally: &Tally, comparison: &Comparison) -> Row {
    let share = tally.cost_beside(&comparison.full);
    let mut cells = vec![name.to_owned()];
    cells.extend(comparison.is_priced.then(|| dollars(tally.cost)));
    cells.push(percent(share));
    let bar = Some((cells.len() - 1, share));
    cells.extend([tally.peak_context.to_string(), tally.mean_context().to_string(), tally.folds.to_string()]);
    cells.extend(
        [tally.names, tally.lines, tally.typed].map(|Missed { missed, of }| format!("{missed}/{of}")),
    );
    Row { cells, bar }
}

/// A row for each recording, with each policy's cost as a share of the full history's.
pub(super) fn of_recordings<'a>(
    policies: &[Policy],
    results: impl IntoIterator<Item = &'a FileResult>,
) -> Table {
    let row = |result: &FileResult| {
        let Comparison { full, policies, is_priced, .. } = &result.comparison;
        let cost = if *is_priced { dollars(full.cost) } else { "no prices".to_owned() };
        let mut cells =
            vec![short_name(&result.path), full.calls.to_string(), full.peak_context.to_string(), cost];
        cells.extend(policies.iter().map(|(_, tally)| percent(tally.cost_beside(full))));
        Row { cells, bar: None }
    };
    let columns = ["recording", "calls", "tokens", "full cost"].into_iter();
    Table {
        columns: columns.chain(policies.iter().map(|policy| policy.as_str())).map(str::to_owned).collect(),
        word_columns: Vec::new(),
        rows: results.into_iter().map(row).collect(),
    }
}
