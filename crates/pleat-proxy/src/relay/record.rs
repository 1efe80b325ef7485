//! The account of one call: stamped on its response, and published however the call ends.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::HeaderValue;
use axum::response::Response;
use parking_lot::Mutex;
use pleat_context::{Report, Usage};

use super::route::{Purpose, Route};
use crate::access::Caller;
use crate::app::App;
use crate::monitor::{Monitor, name_of};
use crate::{Activity, Bypass, Call};

pub(super) struct Record {
    call: Call,
    began: Instant,
    is_shadowed: bool,
    /// None for a count, which is no call.
    monitor: Option<Arc<Monitor>>,
    latest_conversation: Arc<Mutex<Option<String>>>,
}

impl Record {
    pub(super) fn begin(app: &App, caller: &Caller, route: Route) -> Self {
        let call = Call {
            tenant: caller.tenant.clone(),
            dialect: route.dialect,
            status: None,
            report: None,
            bypass: None,
            usage: None,
            retries: 0,
            delay_ms: None,
            duration_ms: 0,
        };
        let monitor = (route.purpose != Purpose::Count).then(|| Arc::clone(&app.monitor));
        let latest_conversation = Arc::clone(&app.latest_conversation);
        Self { call, began: Instant::now(), is_shadowed: app.settings.shadow, monitor, latest_conversation }
    }

    pub(super) fn is_call(&self) -> bool {
        self.monitor.is_some()
    }

    pub(super) fn note_delay(&mut self, delay: Duration) {
        self.call.delay_ms.get_or_insert(delay.as_micros() as f64 / 1000.0);
    }

    pub(super) fn note_plan(&mut self, plan: Result<Report, Bypass>) {
        self.call.bypass = plan.as_ref().err().copied();
        self.call.report = plan.ok();
        if let Some(report) = self.call.report.as_ref().filter(|_| self.is_call()) {
            self.latest_conversation.lock().clone_from(&report.conversation);
        }
    }

    pub(super) fn note_retry(&mut self) {
        self.call.retries += 1;
    }

    pub(super) fn note_usage(&mut self, usage: Option<Usage>) {
        self.call.usage = usage;
    }

    /// Notes the response's status, and adds the headers that say what pleat did.
    pub(super) fn stamp(&mut self, mut response: Response) -> Response {
        self.call.status = Some(response.status().as_u16());
        for (name, value) in self.headers() {
            if let Some(value) = value.and_then(|value| HeaderValue::try_from(value).ok()) {
                response.headers_mut().entry(name).or_insert(value);
            }
        }
        response
    }

    fn headers(&self) -> [(&'static str, Option<String>); 10] {
        let Call { report, bypass, retries, .. } = &self.call;
        let report = report.as_ref();
        let skip = report.and_then(|report| report.skip).filter(|skip| !skip.is_silent());
        [
            ("x-pleat-action", Some(report.map_or_else(|| "bypass".to_owned(), action))),
            ("x-pleat-bypass", bypass.as_ref().map(name_of)),
            ("x-pleat-conversation", report.and_then(|report| report.conversation.clone())),
            ("x-pleat-handle", report.and_then(|report| Some(report.handle.as_ref()?.to_string()))),
            ("x-pleat-retries", (*retries > 0).then(|| retries.to_string())),
            ("x-pleat-shadow", self.is_shadowed.then(|| "true".to_owned())),
            ("x-pleat-skip", skip.as_ref().map(name_of)),
            ("x-pleat-tokens-after", report.map(|report| report.tokens_after.0.to_string())),
            ("x-pleat-tokens-before", report.map(|report| report.tokens_before.0.to_string())),
            ("x-pleat-window", report.map(|report| report.window.0.to_string())),
        ]
    }
}

fn action(report: &Report) -> String {
    match report.rungs.as_slice() {
        [] if report.replayed => "replay".to_owned(),
        [] if report.changed => "adjust".to_owned(),
        [] => "none".to_owned(),
        rungs => rungs.iter().map(name_of).collect::<Vec<_>>().join(","),
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if let Some(monitor) = &self.monitor {
            self.call.duration_ms = u64::try_from(self.began.elapsed().as_millis()).unwrap_or(u64::MAX);
            monitor.record(Activity::Call(Box::new(self.call.clone())));
        }
    }
}
