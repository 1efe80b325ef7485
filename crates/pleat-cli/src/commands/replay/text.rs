//! The results for a terminal.

use pleat_page::Table;

use super::results::ReplayResults;
use super::sources::short_name;
use super::{notes, tables};

const WIDTH: usize = 100;

pub(super) fn of(results: &ReplayResults) -> String {
    let mut parts = Vec::new();
    if let [only] = &results.recordings[..] {
        parts.push(format!("{}: {}", short_name(&only.path), only.facts().join(", ")));
        parts.push(aligned(&tables::of_policies(&only.comparison)));
    } else {
        parts.push(aligned(&tables::of_recordings(&results.policies, &results.recordings)));
        let totals = results.totals().into_iter();
        parts.extend(
            totals.map(|total| format!("{}:\n{}", total.caption(), aligned(&tables::of_policies(&total)))),
        );
    }
    parts.push(notes::of(results).iter().map(|note| bullet(note)).collect::<Vec<_>>().join("\n"));
    parts.join("\n\n")
}

/// Names to the left, and figures to the right.
fn aligned(table: &Table) -> String {
    let rows = || [&table.columns].into_iter().chain(table.rows.iter().map(|row| &row.cells));
    let width = |column| rows().filter_map(|cells| Some(cells.get::<usize>(column)?.chars().count())).max();
    let widths: Vec<_> = (0..table.columns.len()).filter_map(width).collect();
    let line = |cells: &Vec<String>| {
        let padded = cells.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| match column {
            0 => format!("{cell:<width$}"),
            _ => format!("  {cell:>width$}"),
        });
        padded.collect::<String>()
    };
    rows().map(line).collect::<Vec<_>>().join("\n")
}

fn bullet(text: &str) -> String {
    let (mut wrapped, mut used) = ("-".to_owned(), 1);
    for word in text.split(' ') {
        if used + 1 + word.len() > WIDTH {
            wrapped.push_str("\n ");
            used = 1;
        }
        wrapped.extend([" ", word]);
        used += 1 + word.len();
    }
    wrapped
}
