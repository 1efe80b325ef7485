//! The calls of one conversation beside its full history: two charts, the folds and the cache breaks.

use askama::Template;
use pleat_context::archive::{Archive, CacheBreak, Call};
use pleat_context::{Error, Tokens};

use crate::chart::{Chart, Plot};
use crate::fold::FoldRow;
use crate::numbers::{CostUnit, brief, brief_dollars, dollars, percent, time};

/// Of more folds or cache breaks than this, the latest are shown.
const MOST_LISTED: usize = 60;
const MOST_BYTES_OF_A_FOLD: usize = 400 * 1024;

/// What one call came to, and what it would have with the full history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallFigures {
    /// The size of its prompt.
    pub tokens: Tokens,
    /// The size of the full history.
    pub full_tokens: Tokens,
    /// Its cost, with that of any summary.
    pub cost: f64,
    /// The cost of the full history.
    pub full_cost: f64,
}

/// One conversation under one policy, ready to be drawn. Its size does not grow with the conversation.
#[derive(Clone, Debug, Template)]
#[template(path = "timeline.html")]
pub struct Timeline {
    pub(crate) name: String,
    id: String,
    /// In a live page, the link to its conversation.
    link: Option<String>,
    charts: Vec<Chart>,
    folds: Vec<FoldRow>,
    fold_count: usize,
    breaks: Vec<CacheBreakRow>,
    break_count: usize,
}

#[derive(Clone, Debug)]
struct CacheBreakRow {
    call: usize,
    at: String,
    causes: String,
    by: &'static str,
    /// The prompt's tokens that were not read from the cache, if the provider said.
    uncached: Option<Tokens>,
}

impl Timeline {
    /// `points` has one entry for each of `calls`. Without `cost_unit` there is no chart of costs. `id` tells its
    /// anchors from those of other timelines on the page.
    pub fn new(
        id: &str,
        name: &str,
        calls: &[Call],
        points: &[CallFigures],
        cost_unit: Option<CostUnit>,
    ) -> Self {
        let numbered = || calls.iter().enumerate();
        let (folds, fold_count) = latest(numbered().filter_map(|(index, call)| FoldRow::of(index, call)));
        let (breaks, break_count) =
            latest(numbered().filter_map(|(index, call)| CacheBreakRow::of(index, call)));
        let (id, name) = (id.to_owned(), name.to_owned());
        let mut timeline =
            Self { id, name, link: None, charts: Vec::new(), folds, fold_count, breaks, break_count };
        let context = timeline.context_chart(points, calls.last().map(|call| call.window));
        timeline.charts = [context]
            .into_iter()
            .chain(cost_unit.map(|cost_unit| timeline.cost_chart(points, cost_unit)))
            .collect();
        timeline
    }

    /// Adds what the model saw and what was taken away to each fold, in about `bytes` for all of them.
    /// `clean_text` gets each text before it is shown.
    pub fn describe_folds(
        &mut self,
        archive: &Archive,
        conversation: &str,
        bytes: usize,
        clean_text: impl Fn(&str) -> String,
    ) -> Result<(), Error> {
        let each = (bytes / self.folds.len().max(1)).min(MOST_BYTES_OF_A_FOLD);
        for fold in &mut self.folds {
            fold.describe(&archive.fold_detail(conversation, fold.sequence)?, each, &clean_text);
        }
        Ok(())
    }

    /// Makes it part of a live page at `link`. Its folds are then opened one at a time, by a link each.
    pub(crate) fn served_at(self, link: String) -> Self {
        Self { link: Some(link), ..self }
    }

    /// Opens the fold of the call with this `sequence` number.
    pub(crate) fn open_fold(
        &mut self,
        archive: &Archive,
        conversation: &str,
        sequence: u64,
    ) -> Result<(), Error> {
        let detail = archive.fold_detail(conversation, sequence)?;
        let fold = self.folds.iter_mut().find(|fold| fold.sequence == sequence);
        fold.into_iter().for_each(|fold| fold.describe(&detail, MOST_BYTES_OF_A_FOLD, &str::to_owned));
        Ok(())
    }

    fn anchor(&self, fold: &FoldRow) -> String {
        format!("{}-{}", self.id, fold.index + 1)
    }

    fn context_chart(&self, points: &[CallFigures], window: Option<Tokens>) -> Chart {
        let series =
            |size: fn(&CallFigures) -> Tokens| points.iter().map(|point| size(point).as_f64()).collect();
        let peak = |size: fn(&CallFigures) -> Tokens| points.iter().map(size).max().unwrap_or_default();
        let (own, full) = (peak(|point| point.tokens), peak(|point| point.full_tokens));
        let summary = format!("At most {own} tokens, against {full}.");

        let plot = Plot::new(series(|point| point.tokens), series(|point| point.full_tokens));
        let mut chart = plot.chart("Context size", summary, &self.name, brief);
        window.inspect(|window| plot.limit(&mut chart, window.as_f64(), format!("window {window}")));
        for fold in &self.folds {
            plot.mark(&mut chart, fold.index, fold.label(), format!("#{}", self.anchor(fold)));
        }
        chart
    }

    fn cost_chart(&self, points: &[CallFigures], cost_unit: CostUnit) -> Chart {
        let total = |cost: fn(&CallFigures) -> f64| points.iter().map(cost).sum::<f64>();
        let (own, full) = (total(|point| point.cost), total(|point| point.full_cost).max(f64::MIN_POSITIVE));
        let (title, summary, unit, label): (_, _, _, fn(f64) -> String) = match cost_unit {
            CostUnit::Dollars => {
                let summary = format!("{} in all, against {}.", dollars(own), dollars(full));
                ("Cumulative cost", summary, 1.0, brief_dollars)
            }
            CostUnit::Relative => {
                let summary = format!("{} of the full history’s. No prices are known.", percent(own / full));
                ("Cumulative relative cost", summary, full, percent)
            }
        };
        let series = |cost: fn(&CallFigures) -> f64| {
            let add = |sum: &mut f64, point| {
                *sum += cost(point);
                Some(*sum / unit)
            };
            points.iter().scan(0.0, add).collect()
        };
        Plot::new(series(|point| point.cost), series(|point| point.full_cost))
            .chart(title, summary, &self.name, label)
    }
}

impl CacheBreakRow {
    fn of(index: usize, call: &Call) -> Option<Self> {
        let causes = &call.cache_breaks;
        let by = match causes.iter().filter(|cause| cause.is_pleats()).count() {
            _ if causes.is_empty() => return None,
            0 if causes[..] == [CacheBreak::Expired] => "a pause",
            0 => "the client",
            own if own == causes.len() => "pleat",
            _ => "not pleat alone",
        };
        Some(Self {
            call: index + 1,
            at: time(call.at),
            causes: causes.iter().map(|cause| cause.describe()).collect::<Vec<_>>().join(", "),
            by,
            uncached: call.usage.map(|usage| usage.prompt - usage.cache_read),
        })
    }
}

/// The last of `all` that are listed, and how many there are.
fn latest<T>(all: impl Iterator<Item = T>) -> (Vec<T>, usize) {
    let mut all: Vec<_> = all.collect();
    let count = all.len();
    (all.split_off(count.saturating_sub(MOST_LISTED)), count)
}
