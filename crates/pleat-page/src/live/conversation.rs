//! One conversation: its cost and saving, its charts, its folds and its calls.

use askama::Template;
use pleat_context::Error;
use pleat_context::archive::{Archive, Call, ConversationSummary, Outcome, Totals};

use super::calls::CallTables;
use super::{ViewQuery, link};
use crate::frame::{self, KeyFigure};
use crate::numbers::{CostUnit, counted, dollars, is_loss, percent, time};
use crate::spending;
use crate::timeline::{CallFigures, Timeline};

#[derive(Template)]
#[template(path = "conversation.html")]
pub(super) struct Conversation {
    summary: ConversationSummary,
    facts: Vec<String>,
    figures: Vec<KeyFigure>,
    /// The requests that the costs leave out.
    left_out: Option<String>,
    /// `None` if it has no calls.
    calls: Option<(Timeline, CallTables)>,
}

impl Conversation {
    pub(super) fn of(archive: &Archive, name: &str, asked: &ViewQuery) -> Result<Self, Error> {
        let id = archive.resolve(Some(name))?;
        let archive = archive.within(&id);
        let summary = archive.list(1)?.pop().ok_or_else(|| Error::UnknownConversation(id.clone()))?;
        let (calls, totals) = (archive.calls(&id)?, archive.totals_of(&id)?);

        let name = if summary.shadow { "pleat, had it been on" } else { "with pleat" };
        let mut timeline = Timeline::live(link(&id), name, &calls, asked.fold, asked.folds).with_charts(
            &calls,
            &points(&calls, &totals),
            totals.baseline_cost.map(|_| CostUnit::Dollars),
        );
        asked.fold.map(|sequence| timeline.open_fold(&archive, &id, sequence)).transpose()?;
        let tables = CallTables::new(link(&id), &calls, asked);

        let facts = [id, summary.model.clone(), counted(summary.calls, "call"), time(summary.updated)];
        Ok(Self {
            facts: facts.into_iter().filter(|fact| !fact.is_empty()).collect(),
            figures: calls.last().map(|latest| figures(latest, &totals)).unwrap_or_default(),
            left_out: spending::left_out(&totals),
            calls: (!calls.is_empty()).then_some((timeline, tables)),
            summary,
        })
    }
}

/// Summaries are written between calls, so their cost is drawn in equal parts at the folds.
fn points(calls: &[Call], totals: &Totals) -> Vec<CallFigures> {
    let is_charged = |call: &Call| call.fold.is_some() || (totals.folds == 0 && Some(call) == calls.last());
    let part = totals.summary_cost / totals.folds.max(1) as f64;
    let point = |call: &Call| CallFigures {
        tokens: call.tokens,
        baseline_tokens: call.baseline_tokens,
        cost: call.shadow_cost.or(call.cost).unwrap_or_default() + if is_charged(call) { part } else { 0.0 },
        baseline_cost: call.baseline_cost.unwrap_or_default(),
    };
    calls.iter().map(point).collect()
}

fn figures(latest: &Call, totals: &Totals) -> Vec<KeyFigure> {
    let cost = match totals.cost {
        Some(cost) if latest.shadow => {
            KeyFigure::new("Cost", dollars(cost), "with every request sent as it came")
        }
        Some(cost) => KeyFigure::new(
            "Cost",
            dollars(cost),
            format!("with {} for summaries", dollars(totals.summary_cost)),
        ),
        None => KeyFigure::new("Cost", "–", "no prices or no usage are known"),
    };
    let label = if latest.outcome == Outcome::Refused { "Context, refused" } else { "Context now" };
    let context = format!("tokens of {}, in a window of {}", latest.tokens_without_pleat, latest.window);
    let hit_rate = totals.cache_hit_rate.map_or("–".to_owned(), percent);
    vec![
        cost,
        saving(totals),
        KeyFigure::new(label, latest.tokens, context),
        KeyFigure::new("Read from the cache", hit_rate, "of all prompt tokens"),
    ]
}

fn saving(totals: &Totals) -> KeyFigure {
    let (amount, labels, note) = match (totals.cost.zip(totals.saving), totals.shadow_saving) {
        (Some((cost, _)), Some(amount)) => (
            amount,
            ["Would have saved", "Would have lost"],
            format!("at about {} with pleat on", dollars(cost - amount)),
        ),
        (Some((cost, amount)), None) => (
            amount,
            ["Saved", "Lost"],
            format!("against about {} for the client alone", dollars(cost + amount)),
        ),
        (None, _) => return KeyFigure::new("Saved", "–", "unknown without a cost"),
    };
    KeyFigure::new(labels[usize::from(is_loss(amount))], dollars(amount.abs()), note)
        .warning_if(is_loss(amount))
}
