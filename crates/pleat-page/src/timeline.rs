//! The calls of one conversation beside a client without pleat: two charts and the folds.

use askama::Template;
use pleat_context::archive::{Archive, Call};
use pleat_context::{Error, Tokens};

use crate::chart::{Chart, Plot};
use crate::fold::FoldRow;
use crate::listing::Listing;
use crate::numbers::{CostUnit, brief, brief_dollars, dollars, percent};

/// A file lists no more folds than this, the latest, and no chart marks more.
const MOST_FOLDS: usize = 300;
const FOLDS_A_PAGE: usize = 60;
const MOST_BYTES_OF_A_FOLD: usize = 400 * 1024;

/// What one call came to, and what it would have without pleat.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallFigures {
    /// The size of its prompt.
    pub tokens: Tokens,
    /// The size of the client's own prompt.
    pub baseline_tokens: Tokens,
    /// Its cost, with that of any summary.
    pub cost: f64,
    /// What the client alone pays.
    pub baseline_cost: f64,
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
    folds: Listing<FoldRow>,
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
        let folds = Listing::of(FoldRow::all(calls), MOST_FOLDS, 0);
        Self { id: id.to_owned(), name: name.to_owned(), link: None, charts: Vec::new(), folds }
            .with_charts(calls, points, cost_unit)
    }

    /// A timeline for the live page at `link`, without its charts. It lists the page of folds that has the one with
    /// the sequence number `open`, or else the one numbered `page`.
    pub(crate) fn live(link: String, name: &str, calls: &[Call], open: Option<u64>, page: usize) -> Self {
        let folds = FoldRow::all(calls);
        let from_end = folds.iter().rev().position(|fold| Some(fold.sequence) == open);
        let folds = Listing::of(folds, FOLDS_A_PAGE, from_end.map_or(page, |place| place / FOLDS_A_PAGE));
        Self { id: "call".to_owned(), name: name.to_owned(), link: Some(link), charts: Vec::new(), folds }
    }

    pub(crate) fn with_charts(
        self,
        calls: &[Call],
        points: &[CallFigures],
        cost_unit: Option<CostUnit>,
    ) -> Self {
        let costs = cost_unit.map(|cost_unit| self.cost_chart(points, cost_unit));
        Self { charts: [self.context_chart(calls, points)].into_iter().chain(costs).collect(), ..self }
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
        let each = (bytes / self.folds.rows.len().max(1)).min(MOST_BYTES_OF_A_FOLD);
        for fold in &mut self.folds.rows {
            fold.describe(&archive.fold_detail(conversation, fold.sequence)?, each, &clean_text);
        }
        Ok(())
    }

    /// Opens the fold of the call with this `sequence` number.
    pub(crate) fn open_fold(
        &mut self,
        archive: &Archive,
        conversation: &str,
        sequence: u64,
    ) -> Result<(), Error> {
        let detail = archive.fold_detail(conversation, sequence)?;
        let fold = self.folds.rows.iter_mut().find(|fold| fold.sequence == sequence);
        fold.into_iter().for_each(|fold| fold.describe(&detail, MOST_BYTES_OF_A_FOLD, &str::to_owned));
        Ok(())
    }

    fn anchor(&self, fold: &FoldRow) -> String {
        format!("{}-{}", self.id, fold.index + 1)
    }

    /// In a file every fold is there to be unfolded. A live page is loaded again with the one that is asked for.
    fn link_to(&self, fold: &FoldRow) -> String {
        let page = self.link.as_ref().map(|link| format!("{link}&fold={}", fold.sequence));
        format!("{}#{}", page.unwrap_or_default(), self.anchor(fold))
    }

    fn context_chart(&self, calls: &[Call], points: &[CallFigures]) -> Chart {
        let series =
            |size: fn(&CallFigures) -> Tokens| points.iter().map(|point| size(point).as_f64()).collect();
        let peak = |size: fn(&CallFigures) -> Tokens| points.iter().map(size).max().unwrap_or_default();
        let (own, baseline) = (peak(|point| point.tokens), peak(|point| point.baseline_tokens));
        let summary = format!("At most {own} tokens, against {baseline}.");

        let plot = Plot::new(series(|point| point.tokens), series(|point| point.baseline_tokens));
        let mut chart = plot.chart("Context size", summary, &self.name, brief);
        let window = calls.last().map(|call| call.window);
        window.inspect(|window| plot.limit(&mut chart, window.as_f64(), format!("window {window}")));
        for fold in FoldRow::all(calls).iter().rev().take(MOST_FOLDS).rev() {
            plot.mark(&mut chart, fold.index, fold.label(), self.link_to(fold));
        }
        chart
    }

    fn cost_chart(&self, points: &[CallFigures], cost_unit: CostUnit) -> Chart {
        let total = |cost: fn(&CallFigures) -> f64| points.iter().map(cost).sum::<f64>();
        let (own, baseline) =
            (total(|point| point.cost), total(|point| point.baseline_cost).max(f64::MIN_POSITIVE));
        let (title, summary, unit, label): (_, _, _, fn(f64) -> String) = match cost_unit {
            CostUnit::Dollars => {
                let summary = format!("{} in all, against {}.", dollars(own), dollars(baseline));
                ("Cumulative cost", summary, 1.0, brief_dollars)
            }
            CostUnit::Relative => {
                let summary =
                    format!("{} of the client’s own. No prices are known.", percent(own / baseline));
                ("Cumulative relative cost", summary, baseline, percent)
            }
        };
        let series = |cost: fn(&CallFigures) -> f64| {
            let add = |sum: &mut f64, point| {
                *sum += cost(point);
                Some(*sum / unit)
            };
            points.iter().scan(0.0, add).collect()
        };
        Plot::new(series(|point| point.cost), series(|point| point.baseline_cost))
            .chart(title, summary, &self.name, label)
    }
}
