//! What was spent, by day, project, model or conversation.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use pleat_core::Timestamp;
use serde::Serialize;

use super::stored::Stored;
use super::totals::Spending;
use super::{Archive, Totals};
use crate::Error;

/// What to report. By default all that is stored, by day in UTC.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct CostOptions {
    by: CostGrouping,
    since: Timestamp,
    time_zone: TimeZone,
}

/// What the rows of a [`CostReport`] stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CostGrouping {
    /// A day, as `2026-01-31`.
    #[default]
    Day,
    /// The folder that the agent worked in.
    Project,
    /// A model. A narrative counts for the model that wrote it.
    Model,
    /// A conversation, by its id.
    Conversation,
}

/// What was spent, and on what.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CostReport {
    /// What the rows stand for.
    pub by: CostGrouping,
    /// Days in their order, and anything else with the dearest first.
    pub rows: Vec<CostRow>,
    /// All rows together.
    pub total: Totals,
}

/// One row of a [`CostReport`].
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CostRow {
    /// The day, project, model or conversation; empty where that is unknown.
    pub key: String,
    /// The title, if the row is a conversation.
    pub title: Option<String>,
    /// What it came to.
    #[serde(flatten)]
    pub totals: Totals,
}

impl Default for CostOptions {
    fn default() -> Self {
        Self { by: CostGrouping::default(), since: Timestamp(i64::MIN), time_zone: TimeZone::UTC }
    }
}

impl CostOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a row to each of these.
    pub fn by(self, by: CostGrouping) -> Self {
        Self { by, ..self }
    }

    /// Leaves out what happened before this time.
    pub fn since(self, since: Timestamp) -> Self {
        Self { since, ..self }
    }

    /// Lets days begin at midnight in this machine's time zone.
    pub fn local_days(self) -> Self {
        Self { time_zone: TimeZone::system(), ..self }
    }

    fn key(&self, stored: &Stored<'_>, at: Timestamp, model: &str) -> String {
        match self.by {
            CostGrouping::Day => jiff::Timestamp::from_millisecond(at.0)
                .map(|at| self.time_zone.to_datetime(at).date().to_string())
                .unwrap_or_default(),
            CostGrouping::Project => stored.origin().project.unwrap_or_default(),
            CostGrouping::Model => model.to_owned(),
            CostGrouping::Conversation => stored.key.id.clone(),
        }
    }

    /// The parts of a conversation's `spending`, by the row that each belongs to.
    fn divide(&self, stored: &Stored<'_>, spending: Spending) -> BTreeMap<String, Spending> {
        let mut parts = BTreeMap::<_, Spending>::new();
        for call in spending.calls {
            parts.entry(self.key(stored, call.at, &call.model)).or_default().calls.push(call);
        }
        for summary in spending.summaries {
            parts.entry(self.key(stored, summary.at, &summary.model)).or_default().summaries.push(summary);
        }
        parts
    }
}

impl Archive {
    /// What was spent and saved, split into cache reads, new input, cache breaks, output and summaries.
    pub fn costs(&self, options: &CostOptions) -> Result<CostReport, Error> {
        let (mut rows, mut total) = (BTreeMap::<_, CostRow>::new(), Totals::default());
        for record in
            self.records(usize::MAX)?.into_iter().take_while(|record| record.updated >= options.since)
        {
            let stored = self.stored(record)?;
            let spending = self.spending(&stored, options.since)?;
            total.add(&spending);
            let title = (options.by == CostGrouping::Conversation).then(|| stored.state.title.clone());
            for (key, part) in options.divide(&stored, spending) {
                let new = || CostRow { key: key.clone(), title: title.clone(), ..CostRow::default() };
                rows.entry(key.clone()).or_insert_with(new).totals.add(&part);
            }
        }
        // An import is recorded as a call that was never sent.
        let mut rows: Vec<_> =
            rows.into_values().filter(|row| row.totals.calls + row.totals.summaries > 0).collect();
        if options.by != CostGrouping::Day {
            let cost = |row: &CostRow| row.totals.cost.unwrap_or_default();
            rows.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
        }
        Ok(CostReport { by: options.by, rows, total })
    }
}
