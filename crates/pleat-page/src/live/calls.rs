//! The calls of one conversation, in tables: all of them, those that missed the cache, and those that capped a result.

use askama::Template;
use pleat_context::archive::{CacheBreak, Call, Outcome};
use pleat_context::{Handle, Tokens};

use super::ViewQuery;
use crate::listing::Listing;
use crate::numbers::{dollars, time};

const ROWS_A_PAGE: usize = 60;

#[derive(Template)]
#[template(path = "calls.html")]
pub(super) struct CallTables {
    /// The link to their conversation.
    link: String,
    /// Each capped item, with the number of the call that first showed it.
    caps: Listing<(usize, Handle)>,
    breaks: Listing<CacheBreakRow>,
    calls: Listing<CallRow>,
    /// Whether the provider has said what it read from its cache.
    has_usage: bool,
}

struct CacheBreakRow {
    call: usize,
    at: String,
    causes: String,
    by: &'static str,
    uncached: String,
    cost: String,
}

struct CallRow {
    number: usize,
    at: String,
    outcome: String,
    has_failed: bool,
    prompt: Tokens,
    cached: String,
    output: String,
    cost: String,
}

impl CallTables {
    pub(super) fn new(link: String, calls: &[Call], asked: &ViewQuery) -> Self {
        let numbered = || (1..).zip(calls);
        let caps =
            numbered().flat_map(|(number, call)| call.capped.iter().map(move |item| (number, item.clone())));
        Self {
            link,
            caps: Listing::of(caps.collect(), ROWS_A_PAGE, asked.caps),
            breaks: Listing::of(
                numbered().filter_map(CacheBreakRow::of).collect(),
                ROWS_A_PAGE,
                asked.breaks,
            ),
            calls: Listing::of(numbered().map(CallRow::of).collect(), ROWS_A_PAGE, asked.calls),
            has_usage: calls.iter().any(|call| call.usage.is_some()),
        }
    }
}

impl CacheBreakRow {
    fn of((number, call): (usize, &Call)) -> Option<Self> {
        let mut causes: Vec<_> = call.cache_breaks.iter().map(|cause| cause.describe()).collect();
        let pleats = call.cache_breaks.iter().filter(|cause| cause.is_pleats()).count();
        let by = match call.cache_breaks[..] {
            [] if !call.replaces_a_call => return None,
            [CacheBreak::Expired] => "a pause",
            [CacheBreak::Unknown | CacheBreak::NoCacheReported] => "–",
            _ if pleats == 0 => "the client",
            _ if pleats == causes.len() => "pleat",
            _ => "not pleat alone",
        };
        causes.extend(call.replaces_a_call.then_some("the previous turn was edited, or was a side request"));
        Some(Self {
            call: number,
            at: time(call.at),
            causes: causes.join(", "),
            by,
            uncached: or_dash(call.usage.map(|usage| usage.prompt - usage.cache_read)),
            cost: or_dash(call.cost.map(|_| dollars(call.cost_parts.all_cache_breaks()))),
        })
    }
}

impl CallRow {
    fn of((number, call): (usize, &Call)) -> Self {
        let outcome = match call.outcome {
            Outcome::Accepted => "answered".to_owned(),
            Outcome::Unsent => "not sent".to_owned(),
            Outcome::Refused => "refused".to_owned(),
            Outcome::Failed => match call.error_status.filter(|status| *status >= 400) {
                Some(status) => format!("failed with HTTP {status}"),
                None => "failed".to_owned(),
            },
            _ => "no answer".to_owned(),
        };
        Self {
            number,
            at: time(call.at),
            outcome,
            has_failed: matches!(call.outcome, Outcome::Refused | Outcome::Failed),
            prompt: call.usage.map_or(call.tokens, |usage| usage.prompt),
            cached: or_dash(call.usage.map(|usage| usage.cache_read)),
            output: or_dash(call.usage.map(|usage| usage.output)),
            cost: or_dash(call.cost.map(dollars)),
        }
    }
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "–".to_owned(), |value| value.to_string())
}
