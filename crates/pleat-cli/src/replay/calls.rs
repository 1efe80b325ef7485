//! Cuts a history into the calls that made it, and gives each what its log says of it.

use std::ops::Range;
use std::time::Duration;

use pleat_context::internal::{Item, O200k, Request, tokens};
use pleat_context::{Role, Timestamp, Tokens, Usage};
use pleat_logs::{Billing, Input};

use super::cache::{CacheModel, CacheState};
use super::sizes::{Growth, ProviderSizes, count};

/// The time between calls where the recording has none: short enough for any cache to stay warm.
const USUAL_PAUSE: Duration = Duration::from_secs(10);

/// One call, as a log or a bare history has it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct LoggedCall {
    /// The items of its reply. It sent all before them.
    pub(super) reply: Range<usize>,
    at: Timestamp,
    model: Option<String>,
    pub(super) usage: Option<Usage>,
    compaction: Option<LoggedCompaction>,
}

/// A compaction that the client made just before a call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct LoggedCompaction {
    /// The size of its summary by pleat's count, if that was logged as text.
    pub(super) summary: Option<Tokens>,
}

/// One request of the agent's, with all that a replay needs to make it again.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct RecordedCall {
    /// How many items it sent.
    pub(super) sent: usize,
    pub(super) at: Timestamp,
    pub(super) model: String,
    /// The size of the answer, in the provider's tokens.
    pub(super) output: Tokens,
    pub(super) cache: CacheState,
    /// How much of its history the client had taken out without a compaction, as by clearing old results.
    pub(super) trimmed: Tokens,
    /// What the client's own request used.
    pub(super) logged: Option<Usage>,
    pub(super) compaction: Option<LoggedCompaction>,
}

/// Each run of the assistant's items is one reply. A history that ends otherwise awaits one more.
pub(super) fn replies(items: &[Item], leading: usize) -> Vec<Range<usize>> {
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

/// The call of each of `replies`. It is made when the last of its items is logged, and the clock never runs backwards.
pub(super) fn logged(input: &Input, billing: &Billing, replies: &[Range<usize>]) -> Vec<LoggedCall> {
    let (times, Billing { calls, compactions, .. }) =
        ([&input.times[..], &input.closing_times].concat(), billing);
    let (mut at, mut previous) = (times.iter().flatten().next().copied().unwrap_or_default(), usize::MAX);
    let calls = replies.iter().map(|reply| {
        at = times.get(reply.start - 1).copied().flatten().map_or(at + USUAL_PAUSE, |logged| logged.max(at));
        let billed = calls.get(calls.partition_point(|call| call.sent < reply.start));
        let billed = billed.filter(|call| call.sent < reply.end.max(reply.start + 1));
        let compaction = compactions.iter().rfind(|it| previous < it.after && it.after <= reply.start);
        previous = reply.start;
        LoggedCall {
            reply: reply.clone(),
            at,
            model: billed.and_then(|call| call.model.clone()),
            usage: billed.map(|call| call.usage),
            compaction: compaction.map(|it| LoggedCompaction {
                summary: it.summary.as_deref().map(|text| tokens(&O200k, text)),
            }),
        }
    });
    calls.collect()
}

/// Where the provider's count grew from one call with usage to the next, with no compaction between them.
pub(super) fn growths<'a>(calls: &[LoggedCall], items: &'a [Item]) -> Vec<Growth<'a>> {
    let stretches = calls.chunk_by(|_, next| next.compaction.is_none());
    let growths = stretches.flat_map(|stretch| {
        let counted = || stretch.iter().filter_map(|call| Some((call.reply.start, call.usage?.prompt)));
        counted()
            .zip(counted().skip(1))
            .map(|((from, before), (to, after))| Growth { items: &items[from..to], reported: after - before })
    });
    growths.filter(|growth| growth.reported > Tokens::ZERO).collect()
}

/// Notes in each of `calls` how much smaller the client's prompt was than its history, up to its first compaction.
pub(super) fn note_trims(calls: &mut [RecordedCall], request: &Request, sizes: &ProviderSizes) {
    let (mut size, mut sent) = (sizes.of_envelope(request.envelope()), 0);
    let (mut trimmed, mut has_compacted) = (Tokens::ZERO, false);
    for call in calls {
        size += sizes.of_items(&request.items()[sent..call.sent]);
        has_compacted |= call.compaction.is_some();
        trimmed = call.logged.filter(|_| !has_compacted).map_or(trimmed, |usage| size - usage.prompt);
        (call.trimmed, sent) = (trimmed, call.sent);
    }
}

/// What holds for every call of a recording, where the log does not say otherwise.
pub(super) struct CallDefaults<'a> {
    pub(super) model: &'a str,
    /// Whether `model` stands in for the logged ones too.
    pub(super) replaces_models: bool,
    pub(super) token_ratio: f64,
    pub(super) cache: CacheModel,
    pub(super) cache_lifetime: Duration,
}

impl CallDefaults<'_> {
    pub(super) fn model_for<'s>(&'s self, logged: Option<&'s str>) -> &'s str {
        logged.filter(|_| !self.replaces_models).unwrap_or(self.model)
    }

    /// Fills in what `calls` lack. They index `items`, to which `added` leading items have since been added.
    pub(super) fn complete(&self, calls: &[LoggedCall], items: &[Item], added: usize) -> Vec<RecordedCall> {
        let (mut model, mut before) = (calls.iter().find_map(|call| call.model.as_deref()), None);
        let completed = calls.iter().map(|call| {
            let LoggedCall { reply, at, usage, compaction, model: logged_model } = call;
            let (cache, counted) =
                (self.cache_state(call, before.replace(call)), count(&items[reply.clone()]));
            model = logged_model.as_deref().or(model);
            RecordedCall {
                sent: reply.start + added,
                at: *at,
                model: self.model_for(model).to_owned(),
                // Some versions of Claude Code log a reply's usage before its output is counted.
                output: counted.scaled(self.token_ratio).max(usage.unwrap_or_default().output),
                cache,
                trimmed: Tokens::ZERO,
                logged: *usage,
                compaction: *compaction,
            }
        });
        completed.collect()
    }

    /// The cache as the usage shows it, or else by the clock. A miss after a compaction is that compaction's own.
    fn cache_state(&self, call: &LoggedCall, before: Option<&LoggedCall>) -> CacheState {
        let previous = before.map_or(Some(Tokens::ZERO), |before| before.usage.map(|usage| usage.prompt));
        match call.usage.zip(previous).filter(|_| call.compaction.is_none()) {
            Some((usage, previous)) => self.cache.state_shown_by(usage, previous),
            None if before.is_some_and(|before| call.at.since(before.at) <= self.cache_lifetime) => {
                CacheState::WARM
            }
            None => CacheState::COLD,
        }
    }
}
