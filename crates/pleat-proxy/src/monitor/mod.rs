//! Tells the log, the metrics, the event streams and the embedder what happens.

mod log;
mod metrics;

use std::sync::Arc;

use pleat_context::{Bypass, Dialect, Event, Report, Usage};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::broadcast;

use self::log::Log;
use self::metrics::Metrics;
use crate::Listener;

/// How far an event stream may fall behind before it misses some.
const BACKLOG: usize = 1024;

/// Something that happened. It holds none of a conversation's text. Serialized, its name is in `type`.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Activity {
    /// A model call ended.
    Call(Box<Call>),
    /// The Engine did something.
    #[serde(untagged)]
    Engine(Event),
}

impl Activity {
    /// Whose it is; empty where tenants are not in use.
    pub fn tenant(&self) -> &str {
        match self {
            Self::Call(call) => &call.tenant,
            Self::Engine(event) => &event.tenant,
        }
    }
}

/// One call of a model by a client, with all its retries.
#[derive(Clone, Debug, Serialize)]
pub struct Call {
    /// Whose it is.
    #[serde(skip)]
    pub tenant: String,
    /// Its dialect.
    pub dialect: Dialect,
    /// The status that the client got; none if it hung up first.
    pub status: Option<u16>,
    /// What the Engine did for the last attempt.
    pub report: Option<Report>,
    /// Why the request went upstream as it came, without the Engine's word.
    pub bypass: Option<Bypass>,
    /// What the provider reported.
    pub usage: Option<Usage>,
    /// How often it was sent again after an overflow or a stale signature.
    pub retries: u32,
    /// The time from the client's last byte until the first attempt was ready to go.
    pub delay_ms: Option<f64>,
    /// The time from its head to its end.
    pub duration_ms: u64,
}

pub(crate) struct Monitor {
    pub(crate) metrics: Metrics,
    log: Log,
    streams: broadcast::Sender<Arc<Activity>>,
    listener: Option<Listener>,
}

impl Monitor {
    pub(crate) fn new(listener: Option<Listener>) -> Self {
        Self {
            metrics: Metrics::new(),
            log: Log::default(),
            streams: broadcast::Sender::new(BACKLOG),
            listener,
        }
    }

    pub(crate) fn record(&self, activity: Activity) {
        self.metrics.count(&activity);
        self.log.write(&activity);
        if let Some(listener) = &self.listener {
            listener(&activity);
        }
        // This fails only when nobody is watching.
        let _ = self.streams.send(Arc::new(activity));
    }

    /// The activity of all tenants from now on.
    pub(crate) fn subscribe(&self) -> broadcast::Receiver<Arc<Activity>> {
        self.streams.subscribe()
    }
}

/// The name of an enum's variant as JSON has it, so that headers, labels and events agree.
pub(crate) fn name_of(variant: &impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(Value::String(name)) => name,
        Ok(Value::Object(fields)) => fields.into_iter().next().map(|(name, _)| name).unwrap_or_default(),
        _ => String::new(),
    }
}
