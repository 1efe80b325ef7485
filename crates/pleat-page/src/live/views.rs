//! The views of the live page, each read from the archive.

use askama::Template;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use pleat_context::archive::{
    Archive, Call, ConversationGroup, ConversationKind, ConversationSummary, Hit, Outcome, Page, Paging,
    SearchOptions, Totals,
};
use pleat_context::internal::folder_name;
use pleat_context::{Error, Handle, Timestamp};

use crate::excerpt::visible;
use crate::frame::{self, KeyFigure};
use crate::numbers::{CostUnit, counted, dollars, percent, time};
use crate::timeline::{CallFigures, Timeline};

const MOST_CONVERSATIONS: usize = 100;
const HITS_A_PAGE: usize = 25;
const MOST_HITS: usize = 1_000;
const LINES_A_PAGE: usize = 1_000;
const BYTES_A_PAGE: usize = 100_000;

#[derive(Template)]
#[template(path = "list.html")]
pub(super) struct List {
    groups: Vec<ConversationGroup>,
    has_more: bool,
}

#[derive(Template)]
#[template(path = "conversation.html")]
pub(super) struct Conversation {
    summary: ConversationSummary,
    facts: Vec<String>,
    figures: Vec<KeyFigure>,
    timeline: Option<Timeline>,
    unreported_calls: usize,
}

#[derive(Template)]
#[template(path = "search.html")]
pub(super) struct Search<'a> {
    query: &'a str,
    conversation: Option<&'a str>,
    hits: Vec<Hit>,
    /// How many hits the next page skips.
    next: Option<usize>,
}

#[derive(Template)]
#[template(path = "original.html")]
pub(super) struct Original {
    page: Page,
    conversation: String,
}

#[derive(Template)]
#[template(path = "problem.html")]
pub(super) struct Problem {
    pub(super) title: &'static str,
    pub(super) message: String,
}

impl List {
    pub(super) fn of(archive: &Archive) -> Result<Self, Error> {
        let mut groups = archive.list_groups(MOST_CONVERSATIONS + 1)?;
        let has_more = groups.len() > MOST_CONVERSATIONS;
        groups.truncate(MOST_CONVERSATIONS);
        Ok(Self { groups, has_more })
    }
}

impl Conversation {
    pub(super) fn of(archive: &Archive, name: &str, open_fold: Option<u64>) -> Result<Self, Error> {
        let id = archive.resolve(Some(name))?;
        let archive = archive.within(&id);
        let summary = archive.list(1)?.pop().ok_or_else(|| Error::UnknownConversation(id.clone()))?;
        let (calls, totals) = (archive.calls(&id)?, archive.totals(None, Timestamp(i64::MIN))?);

        let cost_unit = totals.cost.map(|_| CostUnit::Dollars);
        let name = if summary.shadow { "pleat, had it been on" } else { "with pleat" };
        let points = points(&calls, &totals);
        let mut timeline =
            Timeline::new("call", name, &calls, &points, cost_unit.filter(|_| !summary.shadow))
                .served_at(link(&id));
        open_fold.map(|sequence| timeline.open_fold(&archive, &id, sequence)).transpose()?;

        let facts = [id, summary.model.clone(), counted(summary.calls, "call"), time(summary.updated)];
        Ok(Self {
            facts: facts.into_iter().filter(|fact| !fact.is_empty()).collect(),
            figures: calls.last().map(|latest| figures(latest, &totals)).unwrap_or_default(),
            timeline: (!calls.is_empty()).then_some(timeline),
            unreported_calls: totals.unreported_calls,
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
        full_tokens: call.tokens_without_pleat,
        cost: call.cost.unwrap_or_default() + if is_charged(call) { part } else { 0.0 },
        full_cost: call.cost_without_pleat.unwrap_or_default(),
    };
    calls.iter().map(point).collect()
}

fn figures(latest: &Call, totals: &Totals) -> Vec<KeyFigure> {
    let cost = match totals.cost.zip(totals.cost_without_pleat) {
        Some((cost, _)) if latest.shadow => {
            KeyFigure::new("Cost", dollars(cost), "with the full history sent")
        }
        Some((cost, full)) => {
            KeyFigure::new("Cost", dollars(cost), format!("against about {} in full", dollars(full)))
        }
        None => KeyFigure::new("Cost", "–", "no prices or no usage are known"),
    };
    let label = if latest.outcome == Outcome::Refused { "Context, refused" } else { "Context now" };
    let hit_rate = totals.cache_hit_rate.map_or("–".to_owned(), percent);
    vec![
        cost,
        KeyFigure::new(label, latest.tokens, format!("tokens, of {} in full", latest.tokens_without_pleat)),
        KeyFigure::new("Folds", totals.folds, format!("in a window of {}", latest.window)),
        KeyFigure::new("Read from the cache", hit_rate, "of all prompt tokens"),
    ]
}

impl<'a> Search<'a> {
    pub(super) fn of(
        archive: &Archive,
        query: &'a str,
        conversation: Option<&'a str>,
        skip: usize,
    ) -> Result<Self, Error> {
        let skip = skip.min(MOST_HITS);
        let options = SearchOptions::new().skip(skip).limit(HITS_A_PAGE + 1);
        let mut hits =
            archive.search(query, &conversation.into_iter().fold(options, SearchOptions::conversation))?;
        let next = Some(skip + HITS_A_PAGE).filter(|next| hits.len() > HITS_A_PAGE && *next <= MOST_HITS);
        hits.truncate(HITS_A_PAGE);
        Ok(Self { query, conversation, hits, next })
    }
}

impl Original {
    pub(super) fn of(archive: &Archive, handle: &str, line: usize, offset: usize) -> Result<Self, Error> {
        let handle = handle.parse::<Handle>().map_err(|error| Error::Invalid(error.to_string()))?;
        let paging = Paging::new().line(line).offset(offset).lines(LINES_A_PAGE).bytes(BYTES_A_PAGE);
        Ok(Self {
            page: archive.read(&handle, paging)?,
            conversation: archive.resolve(Some(handle.as_str()))?,
        })
    }
}

fn link(conversation: &str) -> String {
    format!("?conversation={}", utf8_percent_encode(conversation, NON_ALPHANUMERIC))
}
