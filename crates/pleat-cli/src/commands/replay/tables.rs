//! The tables, which read the same in a terminal and on the page.

use pleat_context::Policy;
use pleat_context::internal::folder_name;
use pleat_page::{Row, Table, dollars, percent};

use super::results::{Comparison, FileResult};
use crate::flags::sources::short_name;
use crate::layout;
use crate::replay::{Missed, Tally};

const MISSED_COLUMNS: [&str; 4] = ["calls missing", "names missed", "lines missed", "typed missed"];

/// A row for the client's own run, one for each policy, and one for the full history.
pub(super) fn of_policies(comparison: &Comparison) -> Table {
    let costs: &[_] = if comparison.is_priced { &["cost", "of client"] } else { &["relative cost"] };
    let columns = ["policy"]
        .iter()
        .chain(costs)
        .chain(&["peak context", "mean context", "folds"])
        .chain(&MISSED_COLUMNS);
    // What a client's own summary kept is not replayed.
    let client = row("client alone", &comparison.client, MISSED_COLUMNS.map(|_| "-".to_owned()), comparison);
    let others = comparison.policies.iter().map(|result| (result.policy.as_str(), &result.tally));
    let others = others.chain([("full history", &comparison.full)]);
    Table {
        columns: columns.map(|&name| name.to_owned()).collect(),
        word_columns: Vec::new(),
        rows: [client]
            .into_iter()
            .chain(others.map(|(name, it)| row(name, it, missed(it), comparison)))
            .collect(),
    }
}

fn row(name: &str, tally: &Tally, missed: [String; 4], comparison: &Comparison) -> Row {
    let share = tally.cost_beside(&comparison.client);
    let mut cells = vec![name.to_owned()];
    cells.extend(comparison.is_priced.then(|| dollars(tally.cost)));
    cells.push(percent(share));
    let bar = Some((cells.len() - 1, share));
    cells.extend([tally.peak_context.to_string(), tally.mean_context().to_string(), tally.folds.to_string()]);
    cells.extend(missed);
    Row { cells, bar }
}

fn missed(tally: &Tally) -> [String; 4] {
    let calls = Missed { missed: tally.calls_missing, of: tally.calls };
    [calls, tally.names, tally.lines, tally.typed].map(|Missed { missed, of }| format!("{missed}/{of}"))
}

/// A row for each recording, with each policy's cost as a share of the client's own.
pub(super) fn of_recordings<'a>(
    policies: &[Policy],
    results: impl IntoIterator<Item = &'a FileResult>,
) -> Table {
    let row = |result: &FileResult| {
        let Comparison { client, policies, is_priced, .. } = &result.comparison;
        let mut cells = vec![
            layout::cell(&short_name(&result.log.path), 20),
            layout::cell(&result.title, 36),
            layout::cell(result.log.project.as_deref().map_or("", folder_name), 16),
            client.calls.to_string(),
            if *is_priced { dollars(client.cost) } else { "no prices".to_owned() },
        ];
        cells.extend(policies.iter().map(|result| percent(result.tally.cost_beside(client))));
        Row { cells, bar: None }
    };
    let columns = ["recording", "title", "project", "calls", "client alone"].into_iter();
    Table {
        columns: columns.chain(policies.iter().map(|policy| policy.as_str())).map(str::to_owned).collect(),
        word_columns: vec![1, 2],
        rows: results.into_iter().map(row).collect(),
    }
}
