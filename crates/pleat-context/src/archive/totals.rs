//! Adds up calls and summaries.

use pleat_core::{Timestamp, Usage};
use serde::Serialize;

use super::stored::Stored;
use super::{Archive, Call, CostParts, Outcome};
use crate::Error;
use crate::log::records::Narration;
use crate::log::{self, Kind};

/// What some calls came to. The costs leave out what is unreported or unpriced, which is counted instead.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// The conversations that had a call.
    pub conversations: usize,
    /// The requests that went out.
    pub calls: usize,
    /// Those that the provider refused, at no cost.
    pub refused_calls: usize,
    /// Those for which it reported no usage.
    pub unreported_calls: usize,
    /// Those with usage but no prices.
    pub unpriced_calls: usize,
    /// The folds and prunes.
    pub folds: usize,
    /// The narratives that were asked for.
    pub summaries: usize,
    /// Those whose cost is unknown.
    pub unpriced_summaries: usize,
    /// The usage of the calls.
    pub usage: Usage,
    /// The share of their prompts that was read from the cache, if any usage was reported.
    pub cache_hit_rate: Option<f64>,
    /// Dollars for calls and summaries together, if any had a price.
    pub cost: Option<f64>,
    /// Dollars for the summaries alone.
    pub summary_cost: f64,
    /// An estimate of the dollars for the same calls with their whole histories.
    pub cost_without_pleat: Option<f64>,
    /// The requests that got an error other than a refusal, such as a rate limit.
    pub failed_calls: usize,
    /// What `cost` was for.
    pub cost_parts: CostParts,
    /// An estimate of the dollars for a client without pleat, which compacts at its own threshold.
    pub baseline_cost: Option<f64>,
    /// `baseline_cost` less `cost`, so net of summaries. It is negative for a loss.
    pub saving: Option<f64>,
    /// An estimate of what the calls in shadow mode would have saved, had their views been sent.
    pub shadow_saving: Option<f64>,
}

/// The calls of one conversation, and the narratives that were written for it.
#[derive(Default)]
pub(super) struct Spending {
    pub(super) calls: Vec<Call>,
    pub(super) summaries: Vec<SummaryCost>,
}

pub(super) struct SummaryCost {
    pub(super) at: Timestamp,
    /// The model that wrote it; empty if that is unknown.
    pub(super) model: String,
    cost: Option<f64>,
}

impl Archive {
    /// Adds up what happened at or after `since`, in the conversations with these ids or in all.
    pub fn totals(&self, conversations: Option<&[String]>, since: Timestamp) -> Result<Totals, Error> {
        let mut totals = Totals::default();
        for record in self.records(usize::MAX)?.into_iter().take_while(|record| record.updated >= since) {
            if conversations.is_none_or(|ids| ids.contains(&record.key.id)) {
                totals.add(&self.spending(&Stored::new(&*self.store, record)?, since)?);
            }
        }
        Ok(totals)
    }

    /// Adds up all that happened in one conversation, and reads no other.
    pub fn totals_of(&self, conversation: &str) -> Result<Totals, Error> {
        let mut totals = Totals::default();
        totals.add(&self.spending(&self.open(conversation)?, Timestamp(i64::MIN))?);
        Ok(totals)
    }

    pub(super) fn spending(&self, stored: &Stored<'_>, since: Timestamp) -> Result<Spending, Error> {
        let (calls, mut summaries) = (self.calls_of(stored, |send| send.at >= since)?, Vec::new());
        // A local server may go by the name of a model that has prices.
        let is_free = |model: &str| {
            calls.iter().any(|call| call.model == model && call.usage.is_some() && call.cost.is_none())
        };
        // A narrative that writes to the cache repeats the agent's request, with the lifetime that this asks for.
        let lifetime = stored.latest_sends(1)?.pop().and_then(|latest| latest.state.cache_lifetime);
        for document in self.store.documents(&stored.key, Kind::Narrative.prefix())? {
            let Narration { at, model, usage, .. } = log::decode(&document.name, &document.bytes)?;
            let prices =
                model.as_deref().filter(|model| !is_free(model)).and_then(|model| self.prices(model));
            let prices =
                prices.filter(|_| !usage.is_empty()).map(|prices| prices.for_cache_lifetime(lifetime));
            let cost = prices.map(|prices| usage.iter().map(|usage| prices.cost(usage)).sum());
            summaries.extend((at >= since).then(|| SummaryCost {
                at,
                model: model.unwrap_or_default(),
                cost,
            }));
        }
        Ok(Spending { calls, summaries })
    }
}

impl Totals {
    /// How many calls and summaries the costs leave out.
    pub fn requests_of_unknown_cost(&self) -> usize {
        self.unreported_calls + self.unpriced_calls + self.unpriced_summaries
    }

    pub(super) fn add(&mut self, spending: &Spending) {
        let calls_before = self.calls;
        spending.calls.iter().for_each(|call| self.add_call(call));
        spending.summaries.iter().for_each(|summary| self.add_summary(summary));
        self.conversations += usize::from(self.calls > calls_before);
        let Usage { prompt, cache_read, .. } = self.usage;
        self.cache_hit_rate = (prompt.0 > 0).then(|| cache_read.as_f64() / prompt.as_f64());
        self.saving = self.cost.map(|cost| self.baseline_cost.unwrap_or_default() - cost);
    }

    fn add_call(&mut self, call: &Call) {
        self.folds += usize::from(call.fold.is_some());
        self.calls += usize::from(call.outcome != Outcome::Unsent);
        match (call.outcome, call.usage) {
            (Outcome::Unsent, _) => {}
            (Outcome::Refused, _) => self.refused_calls += 1,
            (Outcome::Failed, _) => self.failed_calls += 1,
            (_, None) => self.unreported_calls += 1,
            (_, Some(usage)) => {
                self.usage.prompt += usage.prompt;
                self.usage.cache_read += usage.cache_read;
                self.usage.cache_write += usage.cache_write;
                self.usage.output += usage.output;
                self.unpriced_calls += usize::from(call.cost.is_none());
            }
        }
        self.cost = sum(self.cost, call.cost);
        self.cost_parts += &call.cost_parts;
        self.cost_without_pleat = sum(self.cost_without_pleat, call.cost_without_pleat);
        self.baseline_cost = sum(self.baseline_cost, call.baseline_cost);
        let would_save = call.cost.zip(call.shadow_cost).map(|(paid, with_pleat)| paid - with_pleat);
        self.shadow_saving = sum(self.shadow_saving, would_save);
    }

    fn add_summary(&mut self, summary: &SummaryCost) {
        self.summaries += 1;
        self.unpriced_summaries += usize::from(summary.cost.is_none());
        self.summary_cost += summary.cost.unwrap_or_default();
        self.cost_parts.summaries = self.summary_cost;
        self.cost = sum(self.cost, summary.cost);
    }
}

fn sum(total: Option<f64>, more: Option<f64>) -> Option<f64> {
    total.into_iter().chain(more).reduce(|total, more| total + more)
}
