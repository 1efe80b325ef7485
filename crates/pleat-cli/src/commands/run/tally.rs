//! What a run came to.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use pleat_context::archive::{Archive, Totals};
use pleat_context::{Timestamp, WindowSource};
use pleat_proxy::{Activity, Call, Listener};

use crate::output::counted;

/// Notes which conversations are this run's, since other runs may share the store.
pub(super) struct Tally {
    began: Timestamp,
    seen: Arc<Mutex<CallCounts>>,
}

#[derive(Default)]
struct CallCounts {
    calls: usize,
    failed: usize,
    bypassed: usize,
    conversations: BTreeSet<String>,
    /// The models whose window was assumed.
    unknown_models: BTreeSet<String>,
}

impl Tally {
    pub(super) fn begin() -> Self {
        let began = Timestamp(0) + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self { began, seen: Arc::default() }
    }

    pub(super) fn listener(&self) -> Listener {
        let seen = Arc::clone(&self.seen);
        Arc::new(move |activity| {
            if let Activity::Call(call) = activity {
                seen.lock().add(call);
            }
        })
    }

    pub(super) fn conversations(&self) -> Vec<String> {
        self.seen.lock().conversations.iter().cloned().collect()
    }

    pub(super) fn closing_lines(&self, archive: &Archive, is_shadowed: bool) -> Vec<String> {
        let seen = self.seen.lock();
        if seen.calls == 0 {
            return vec!["no model call came through pleat".to_owned()];
        }
        let conversations = Vec::from_iter(seen.conversations.iter().cloned());
        let mut lines = match archive.totals(Some(&conversations), self.began) {
            Ok(totals) => vec![work(&seen, &totals), cost(&totals)],
            Err(error) => vec![format!("{}; cannot add them up: {error}", counted(seen.calls, "call"))],
        };
        lines.extend(is_shadowed.then(|| "in shadow mode, folds were only recorded".to_owned()));
        lines.extend(seen.warnings());
        lines
    }
}

impl CallCounts {
    fn add(&mut self, call: &Call) {
        self.calls += 1;
        self.failed += usize::from(call.status.is_some_and(|status| status >= 400));
        self.bypassed += usize::from(call.bypass.is_some());
        if let Some(report) = &call.report {
            self.conversations.extend(report.conversation.clone());
            let is_unknown = report.window_source == WindowSource::Assumed;
            self.unknown_models.extend(is_unknown.then(|| report.model.clone()));
        }
    }

    fn warnings(&self) -> impl Iterator<Item = String> {
        let bypassed = (self.bypassed > 0)
            .then(|| format!("{} went out unexamined; --log-file shows why", counted(self.bypassed, "call")));
        let unknown = self.unknown_models.iter();
        bypassed
            .into_iter()
            .chain(unknown.map(|model| format!("the window of {model:?} is unknown; set --window")))
    }
}

fn work(seen: &CallCounts, totals: &Totals) -> String {
    let failed = if seen.failed > 0 { format!(" ({} failed)", seen.failed) } else { String::new() };
    let rate = totals.cache_hit_rate.map_or("unknown".to_owned(), |rate| format!("{:.0}%", rate * 100.0));
    format!(
        "{}{failed}, {}, cache hit rate {rate}",
        counted(seen.calls, "call"),
        counted(totals.folds, "fold")
    )
}

fn cost(totals: &Totals) -> String {
    let (Some(cost), Some(baseline)) = (totals.cost, totals.baseline_cost) else {
        let why = if totals.unpriced_calls > 0 { "the model has no prices" } else { "no usage was reported" };
        return format!("cost unknown: {why}");
    };
    // In shadow mode, what was paid is the client's own bill.
    let (with, without) = totals.shadow_saving.map_or((cost, baseline), |saving| (cost - saving, cost));
    // The difference is that of the figures as they are shown.
    let digits = if with.max(without) < 1.0 { 4 } else { 2 };
    let rounded = |dollars: f64| (dollars * 10_f64.powi(digits)).round() / 10_f64.powi(digits);
    let dollars = |amount: f64| format!("${amount:.*}", digits.unsigned_abs() as usize);
    let outcome = match rounded(without) - rounded(with) {
        saved if saved > 0.0 => format!("a saving of {}", dollars(saved)),
        saved if saved < 0.0 => format!("a loss of {}", dollars(-saved)),
        _ => "no difference".to_owned(),
    };
    let mut line = format!("cost {}", dollars(rounded(cost)));
    if totals.summaries > 0 {
        line += &format!(" (summaries {})", dollars(totals.summary_cost));
    }
    line += &match totals.shadow_saving {
        Some(_) => format!(", with pleat on about {}: {outcome}", dollars(rounded(with))),
        None => format!(", without pleat about {}: {outcome}", dollars(rounded(without))),
    };
    match totals.requests_of_unknown_cost() {
        0 => line,
        unknown => format!("{line}; {} of unknown cost left out", counted(unknown, "request")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(with: f64, without: f64, more: impl Fn(&mut Totals)) -> String {
        let mut totals = Totals::default();
        (totals.cost, totals.baseline_cost) = (Some(with), Some(without));
        more(&mut totals);
        cost(&totals)
    }

    #[test]
    fn a_loss_is_called_a_loss() {
        let summarized = |totals: &mut Totals| (totals.summaries, totals.summary_cost) = (1, 0.4);
        assert_eq!(
            line(2.5, 2.25, summarized),
            "cost $2.50 (summaries $0.40), without pleat about $2.25: a loss of $0.25"
        );
        assert_eq!(
            line(0.01, 0.03, |_| ()),
            "cost $0.0100, without pleat about $0.0300: a saving of $0.0200"
        );
    }

    #[test]
    fn shadow_mode_tells_what_would_have_been_saved() {
        assert_eq!(
            line(3.0, 3.0, |totals| totals.shadow_saving = Some(1.0)),
            "cost $3.00, with pleat on about $2.00: a saving of $1.00"
        );
    }

    #[test]
    fn what_has_no_price_is_counted() {
        assert_eq!(
            line(3.001, 3.002, |totals| totals.unpriced_summaries = 2),
            "cost $3.00, without pleat about $3.00: no difference; 2 requests of unknown cost left out"
        );
    }
}
