//! What a log says of the calls that its client really made.

use std::time::Duration;

use pleat_core::models::Prices;
use pleat_core::{Tokens, Usage};

/// The calls on a log's main branch, and the limits that its client worked within.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Billing {
    /// The calls whose usage was logged, in order.
    pub calls: Vec<BilledCall>,
    /// The times that the client replaced its history by a summary, in order.
    pub compactions: Vec<Compaction>,
    /// The window that the client worked in, where the log shows it.
    pub window: Option<Tokens>,
}

impl Billing {
    /// The top-level field with which a request asks for what this client mostly bought, if that was not the
    /// default cache lifetime: its name, and its value as JSON.
    pub fn cache_field(&self) -> Option<(&'static str, &'static str)> {
        let calls_with =
            |size: fn(&BilledCall) -> Tokens| self.calls.iter().filter(|call| size(call).0 > 0).count();
        (2 * calls_with(|call| call.long_cache_write) > calls_with(|call| call.usage.cache_write))
            .then_some(("cache_control", r#"{"type":"ephemeral","ttl":"1h"}"#))
    }
}

/// One call, as its provider counted it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BilledCall {
    /// How many items of the history came before its reply.
    pub sent: usize,
    /// The model that answered.
    pub model: Option<String>,
    /// What it used.
    pub usage: Usage,
    /// The part of its cache writes that was bought for an hour.
    pub long_cache_write: Tokens,
}

impl BilledCall {
    /// What it cost at `prices`, in dollars.
    pub fn cost(&self, prices: Prices) -> f64 {
        let long_share = (self.long_cache_write.as_f64() / self.usage.cache_write.as_f64().max(1.0)).min(1.0);
        let long_prices = prices.for_cache_lifetime(Some(Duration::from_hours(1)));
        long_share * long_prices.cost(&self.usage) + (1.0 - long_share) * prices.cost(&self.usage)
    }
}

/// A compaction of the client's own. The history goes on as if it had not happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compaction {
    /// How many items of the history came before it.
    pub after: usize,
    /// What the model wrote for it, if that was logged as text.
    pub summary: Option<String>,
}
