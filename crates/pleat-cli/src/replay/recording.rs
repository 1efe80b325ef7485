//! A conversation, cut into the calls that made it, with what is known of its model.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use pleat_context::internal::{Assumptions, Fields, Head, Item, O200k, Prices, Request};
use pleat_context::{Config, Engine, PrepareOptions, Role, Timestamp, Tokens};
use pleat_logs::Input;

use super::ReplayError;
use super::needs::NeededFragments;

/// The time between calls where the recording has none: short enough for any cache to stay warm.
const USUAL_PAUSE: Duration = Duration::from_secs(10);

/// Stands in where a model has no prices. Only the proportions matter, and they are the common ones.
const RELATIVE_PRICES: Prices =
    Prices { input: 1.0, output: 5.0, cache_read: 0.1, cache_write: 1.25, long_context: None };

/// All that the passes over one conversation share.
#[derive(Debug)]
pub(crate) struct Recording {
    pub(crate) model: String,
    pub(crate) profile: Assumptions,
    /// Whether the times of its calls were logged.
    pub(crate) is_timed: bool,
    pub(crate) has_system_prompt: bool,
    pub(super) request: Request,
    pub(super) calls: Vec<RecordedCall>,
    pub(super) needs: NeededFragments,
}

/// One request of the agent's, and what the model answered.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct RecordedCall {
    /// How many items it sent.
    pub(super) sent: usize,
    pub(super) at: Timestamp,
    /// The size of the answer, by pleat's count.
    pub(super) reply: Tokens,
}

impl Recording {
    /// `model` stands in for the one that `input` names.
    pub(crate) fn new(input: &Input, config: &Config, model: Option<&str>) -> Result<Self, ReplayError> {
        let request = Request::parse(input.dialect, &input.body_with_closing_reply())?;
        let fields = Fields::of(request.envelope(), request.items());
        if fields.continues_on_server {
            return Err(ReplayError::PartialHistory);
        }
        let head = Head { envelope: request.envelope().clone(), items: request.head_and_chain().0.to_vec() };
        let replies = replies(request.items(), head.items.len());
        let times = [&input.times[..], &input.closing_times].concat();
        let calls = calls(request.items(), &replies, &times);
        if calls.is_empty() {
            return Err(ReplayError::NoCalls);
        }

        let model = model.or(input.model.as_deref()).unwrap_or_default().to_owned();
        let engine = Engine::builder().config(config.clone()).counter(Arc::new(O200k)).build()?;
        Ok(Self {
            profile: Assumptions::of(&engine, &request, &PrepareOptions::new().model(&model)),
            is_timed: times.iter().any(Option::is_some),
            has_system_prompt: !head.items.is_empty() || !head.prompt().is_empty(),
            needs: NeededFragments::of(&head, request.items(), &replies),
            model,
            request,
            calls,
        })
    }

    pub(crate) fn call_count(&self) -> usize {
        self.calls.len()
    }

    pub(super) fn history(&self, call: &RecordedCall) -> &[Item] {
        &self.request.items()[..call.sent]
    }

    pub(super) fn options(&self) -> PrepareOptions {
        PrepareOptions::new().dialect(self.request.envelope().dialect()).model(&self.model)
    }

    pub(super) fn prices_or_relative(&self) -> Prices {
        self.profile.prices.unwrap_or(RELATIVE_PRICES)
    }
}

/// Each run of the assistant's items is one reply. A history that ends otherwise awaits one more.
fn replies(items: &[Item], leading: usize) -> Vec<Range<usize>> {
    let is_reply = |item: &Item| item.role() == Role::Assistant;
    let (mut replies, mut start) = (Vec::new(), leading);
    for run in items[leading..].chunk_by(|a, b| is_reply(a) == is_reply(b)) {
        let end = start + run.len();
        if run.iter().all(is_reply) {
            // A greeting that opens the history answered no request.
            replies.extend((start > leading).then_some(start..end));
        } else if end == items.len() {
            replies.push(end..end);
        }
        start = end;
    }
    replies
}

/// A call is made when the last of its items is logged. The clock never runs backwards.
fn calls(items: &[Item], replies: &[Range<usize>], times: &[Option<Timestamp>]) -> Vec<RecordedCall> {
    let mut at = times.iter().flatten().next().copied().unwrap_or_default();
    let calls = replies.iter().map(|reply| {
        let logged = times.get(reply.start - 1).copied().flatten();
        at = logged.map_or(at + USUAL_PAUSE, |logged| logged.max(at));
        let size = items[reply.clone()].iter().map(|item| item.tokens(&O200k)).sum();
        RecordedCall { sent: reply.start, at, reply: size }
    });
    calls.collect()
}
