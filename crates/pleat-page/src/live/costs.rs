//! The chart of recent costs on the first screen: a bar for each day, project or model, split by what it was for.

use std::time::Duration;

use askama::Template;
use pleat_context::archive::{Archive, CostGrouping, CostOptions, CostRow, Totals};
use pleat_context::{Error, Timestamp};
use serde::Deserialize;

use crate::numbers::{dollars, is_loss, saving};
use crate::spending;

const DAYS: u32 = 7;
const DAY: Duration = Duration::from_hours(24);
const MOST_BARS: usize = 10;

/// What the bars stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Grouping {
    #[default]
    Day,
    Project,
    Model,
}

#[derive(Template)]
#[template(path = "costs.html")]
pub(super) struct CostChart {
    /// The name of each grouping, and whether it is the one shown.
    groupings: [(&'static str, bool); 3],
    total: CostCells,
    bars: Vec<Bar>,
    /// The name and the total of each part.
    legend: [(&'static str, String); 5],
    notes: Vec<String>,
}

struct Bar {
    name: String,
    cells: CostCells,
    segments: [Segment; 5],
}

/// Places are percentages of the longest bar.
struct Segment {
    start: f64,
    width: f64,
    label: String,
}

/// A cost and a saving, as a row shows them.
#[derive(Default)]
pub(super) struct CostCells {
    pub(super) cost: String,
    pub(super) saving: String,
    pub(super) is_loss: bool,
}

impl CostChart {
    /// The days up to that of the `latest` call. `None` if no call went out in them.
    pub(super) fn of(archive: &Archive, by: Grouping, latest: Timestamp) -> Result<Option<Self>, Error> {
        let groupings = [
            (Grouping::Day, CostGrouping::Day, "day"),
            (Grouping::Project, CostGrouping::Project, "project"),
            (Grouping::Model, CostGrouping::Model, "model"),
        ];
        let grouping = groupings.iter().find(|(own, ..)| *own == by).map(|(_, grouping, _)| *grouping);
        let midnight = Timestamp(latest.0 - latest.0.rem_euclid(DAY.as_millis() as i64));
        let options = CostOptions::new().by(grouping.unwrap_or_default()).since(midnight - DAY * (DAYS - 1));
        let report = archive.costs(&options)?;
        let longest = report.rows.iter().filter_map(|row| row.totals.cost).fold(f64::MIN_POSITIVE, f64::max);
        let more = report.rows.len().saturating_sub(MOST_BARS);
        let more = (more > 0).then(|| format!("The total includes {more} more, which cost less."));
        Ok((!report.rows.is_empty()).then(|| Self {
            groupings: groupings.map(|(own, _, name)| (name, own == by)),
            total: CostCells::of(&report.total),
            bars: report.rows.iter().take(MOST_BARS).map(|row| Bar::of(row, longest)).collect(),
            legend: spending::parts(&report.total.cost_parts).map(|(name, cost)| (name, dollars(cost))),
            notes: causes(&report.total)
                .into_iter()
                .chain(more)
                .chain(spending::notes(&report.total))
                .collect(),
        }))
    }
}

fn causes(totals: &Totals) -> Option<String> {
    let causes = spending::causes(&totals.cost_parts).into_iter();
    let causes: Vec<_> =
        causes.map(|(cause, cost)| format!("{} ({})", cause.describe(), dollars(cost))).collect();
    (!causes.is_empty()).then(|| format!("Cache breaks: {}.", causes.join(", ")))
}

impl Bar {
    fn of(row: &CostRow, longest: f64) -> Self {
        let (mut spent, place) = (0.0, |cost: f64| (cost / longest * 1e4).round() / 100.0);
        let segments = spending::parts(&row.totals.cost_parts).map(|(name, cost)| {
            spent += cost;
            Segment {
                start: place(spent - cost),
                width: place(cost),
                label: format!("{name}: {}", dollars(cost)),
            }
        });
        let name = if row.key.is_empty() { "unknown".to_owned() } else { row.key.clone() };
        Self { name, cells: CostCells::of(&row.totals), segments }
    }
}

impl CostCells {
    pub(super) fn of(totals: &Totals) -> Self {
        let only_shadowed = totals.shadow_saving.filter(|_| totals.saving == Some(0.0));
        Self {
            cost: totals.cost.map_or("–".to_owned(), dollars),
            saving: match only_shadowed {
                Some(amount) => format!("{}, if on", saving(amount)),
                None => totals.saving.map_or("–".to_owned(), saving),
            },
            is_loss: only_shadowed.or(totals.saving).is_some_and(is_loss),
        }
    }
}
