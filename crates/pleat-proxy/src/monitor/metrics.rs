//! Prometheus metrics. No label holds anything that a caller chooses, so their number is bounded.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use axum::http::StatusCode;
use parking_lot::Mutex;
use pleat_context::{EventKind, Usage};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use super::{Activity, Call, name_of};

type Counters<const LABELS: usize> = Family<[(&'static str, String); LABELS], Counter>;

/// The totals of this replica, and each tenant's part of them.
pub(crate) struct Metrics {
    totals: Series,
    /// Only a token can name a tenant, so these are bounded too.
    by_tenant: Mutex<HashMap<String, Arc<Series>>>,
    bytes_in_flight: Gauge,
}

struct Series {
    registry: Registry,
    calls: Counters<2>,
    refusals: Counters<1>,
    bypasses: Counters<1>,
    retries: Counter,
    folds: Counters<2>,
    skips: Counters<1>,
    tokens: Counters<2>,
    summaries: Counter,
    summarizer_failures: Counters<1>,
    delay: Histogram,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let mut totals = Series::new();
        let bytes_in_flight =
            add(&mut totals.registry, "bytes_in_flight", "Bytes of request bodies that are held");
        Self { totals, by_tenant: Mutex::default(), bytes_in_flight }
    }

    pub(super) fn count(&self, activity: &Activity) {
        for series in [&self.totals, &self.of(activity.tenant())] {
            match activity {
                Activity::Call(call) => series.count_call(call),
                Activity::Engine(event) => series.count_event(&event.kind),
            }
        }
    }

    /// A request that is refused before its token is accepted has no `tenant`.
    pub(crate) fn count_refusal(&self, tenant: Option<&str>, status: StatusCode) {
        self.totals.count_refusal(status);
        tenant.inspect(|tenant| self.of(tenant).count_refusal(status));
    }

    pub(crate) fn render_totals(&self, bytes_in_flight: u64) -> Result<String, fmt::Error> {
        self.bytes_in_flight.set(i64::try_from(bytes_in_flight).unwrap_or(i64::MAX));
        self.totals.render()
    }

    pub(crate) fn render_for(&self, tenant: &str) -> Result<String, fmt::Error> {
        self.of(tenant).render()
    }

    fn of(&self, tenant: &str) -> Arc<Series> {
        Arc::clone(self.by_tenant.lock().entry(tenant.to_owned()).or_insert_with(|| Arc::new(Series::new())))
    }
}

impl Series {
    fn new() -> Self {
        let mut registry = Registry::with_prefix("pleat");
        let delay = Histogram::new(exponential_buckets(0.000_25, 2.0, 17));
        registry.register(
            "added_delay_seconds",
            "From a client's last byte until its request is ready",
            delay.clone(),
        );
        let to = &mut registry;
        Self {
            calls: add(to, "calls", "Model calls, by the status that the client got"),
            refusals: add(to, "refusals", "Errors that pleat itself answered with"),
            bypasses: add(to, "bypasses", "Calls sent as they came, because they could not be prepared"),
            retries: add(to, "retries", "Requests sent again after an overflow or a stale signature"),
            folds: add(to, "folds", "Folds and prunes"),
            skips: add(to, "skips", "Folds that were due and not made"),
            tokens: add(to, "tokens", "Tokens that providers reported"),
            summaries: add(to, "summaries", "Narratives written"),
            summarizer_failures: add(to, "summarizer_failures", "Narratives asked for and not had"),
            delay,
            registry,
        }
    }

    fn count_refusal(&self, status: StatusCode) {
        self.refusals.get_or_create(&[("status", status.as_str().to_owned())]).inc();
    }

    /// The metrics in the OpenMetrics text format.
    fn render(&self) -> Result<String, fmt::Error> {
        let mut text = String::new();
        encode(&mut text, &self.registry).map(|()| text)
    }

    fn count_call(&self, call: &Call) {
        let status = call.status.map_or_else(|| "cancelled".to_owned(), |status| status.to_string());
        self.calls.get_or_create(&[("dialect", call.dialect.to_string()), ("status", status)]).inc();
        self.retries.inc_by(call.retries.into());
        if let Some(bypass) = &call.bypass {
            self.bypasses.get_or_create(&[("reason", name_of(bypass))]).inc();
        }
        if let Some(delay_ms) = call.delay_ms {
            self.delay.observe(delay_ms / 1000.0);
        }
        call.usage.iter().for_each(|usage| self.count_usage("agent", usage));
    }

    fn count_event(&self, event: &EventKind) {
        match event {
            EventKind::FoldRecorded(fold) => {
                let labels = [("strategy", name_of(&fold.strategy)), ("reason", name_of(&fold.reason))];
                self.folds.get_or_create(&labels).inc();
            }
            EventKind::FoldSkipped { reason, .. } => {
                self.skips.get_or_create(&[("reason", name_of(reason))]).inc();
            }
            EventKind::SummaryFinished { failure, usage, .. } => {
                usage.iter().for_each(|usage| self.count_usage("summarizer", usage));
                match failure {
                    Some(failure) => {
                        self.summarizer_failures.get_or_create(&[("reason", name_of(failure))]).inc()
                    }
                    None => self.summaries.inc(),
                };
            }
            _ => {}
        }
    }

    fn count_usage(&self, caller: &str, usage: &Usage) {
        for (class, tokens) in [
            ("uncached", usage.uncached()),
            ("cache_read", usage.cache_read),
            ("cache_write", usage.cache_write),
            ("output", usage.output),
        ] {
            self.tokens
                .get_or_create(&[("caller", caller.to_owned()), ("class", class.to_owned())])
                .inc_by(tokens.0);
        }
    }
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}
