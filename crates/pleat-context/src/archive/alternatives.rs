//! Estimates what a call would have used with another prompt: its view in shadow mode, its whole history, or what a
//! client that compacts by itself would have sent.
//!
//! Each starts from the usage that the provider reported, so where the other prompt is the one that was sent, the
//! estimate is that usage itself.

use std::collections::HashMap;

use pleat_core::plan::baseline::ClientCompaction;
use pleat_core::{Tokens, Usage};

use super::CacheBreak;
use super::stored::Sent;
use crate::Config;

/// A send, with what bears on how much of it the cache could hold.
#[derive(Clone, Copy)]
pub(super) struct SentCall<'a> {
    pub(super) send: &'a Sent,
    /// The latest on its line that may have filled the cache.
    pub(super) previous: Option<&'a Sent>,
    pub(super) breaks: &'a [CacheBreak],
    pub(super) shadow: bool,
}

/// A call with another prompt.
pub(super) struct Alternative {
    /// The size of that prompt, on the provider's scale.
    pub(super) tokens: Tokens,
    /// What it would have used, and any summary before it. `None` if the real usage is unknown.
    pub(super) usages: Option<Vec<Usage>>,
}

/// The alternatives to the calls of one conversation.
pub(super) struct Alternatives<'a> {
    config: &'a Config,
    /// By each send's sequence number: how much a compacting client would have dropped by then, by pleat's count.
    dropped: HashMap<u64, Tokens>,
}

/// Another prompt and the one before it, by pleat's count.
struct OtherPrompts {
    now: Tokens,
    before: Tokens,
    /// If `now` does not extend `before`, the length of the summary that stands for it, in the provider's tokens.
    summary: Option<Tokens>,
}

impl<'a> Alternatives<'a> {
    pub(super) fn new(config: &'a Config) -> Self {
        Self { config, dropped: HashMap::new() }
    }

    /// Takes the compacting client on to `send`. Every send must be followed, oldest first.
    pub(super) fn follow(&mut self, send: &Sent, shadow: bool) {
        let (state, scale) = (&send.state, Scale::of(send, shadow));
        let inherited = state.base.and_then(|base| self.dropped.get(&base));
        let mut dropped = inherited.copied().unwrap_or_default().min(state.unfolded - state.head_tokens);
        let client = self.client(send, scale);
        // A client compacts on the usage that it is told, so one that really sent this much has a higher threshold.
        let could_compact = inherited.is_some() && !shadow && scale.reported <= client.threshold;
        if could_compact && scale.to_reported(state.unfolded - dropped) > client.threshold {
            dropped = dropped.max(state.unfolded - scale.to_counted(client.prompt_left));
        }
        self.dropped.insert(send.sequence, dropped);
    }

    /// The call with its view sent.
    pub(super) fn view(&self, call: SentCall<'_>) -> Alternative {
        let (now, before) = call.sizes(|send| send.state.counted);
        let narrative = || self.config.settings_for(&call.send.state.model).summary_size;
        match call.shadow {
            true => call.with(OtherPrompts { now, before, summary: call.send.fold().map(|_| narrative()) }),
            false => {
                let tokens = Scale::of(call.send, false).reported;
                Alternative { tokens, usages: call.send.usage().map(|usage| vec![usage]) }
            }
        }
    }

    /// The call with its whole history sent.
    pub(super) fn whole(&self, call: SentCall<'_>) -> Alternative {
        let (now, before) = call.sizes(|send| send.state.unfolded);
        call.with(OtherPrompts { now, before, summary: None })
    }

    /// The call as a client without pleat would have made it.
    pub(super) fn baseline(&self, call: SentCall<'_>) -> Alternative {
        let dropped = |send: &Sent| self.dropped.get(&send.sequence).copied().unwrap_or_default();
        let (now, before) = call.sizes(|send| send.state.unfolded - dropped(send));
        let compacts = call.previous.is_some_and(|previous| dropped(previous) < dropped(call.send));
        let summary = compacts.then(|| self.client(call.send, Scale::of(call.send, call.shadow)).summary);
        call.with(OtherPrompts { now, before, summary })
    }

    fn client(&self, send: &Sent, scale: Scale) -> ClientCompaction {
        let state = &send.state;
        ClientCompaction::new(
            &self.config.settings_for(&state.model),
            state.window,
            scale.to_reported(state.head_tokens),
        )
    }
}

impl SentCall<'_> {
    /// `size` of this call, and of the one before.
    fn sizes(&self, size: impl Fn(&Sent) -> Tokens) -> (Tokens, Tokens) {
        (size(self.send), self.previous.map_or(Tokens::ZERO, size))
    }

    fn with(&self, other: OtherPrompts) -> Alternative {
        let scale = Scale::of(self.send, self.shadow);
        let (now, before) = (scale.to_reported(other.now), scale.to_reported(other.before));
        let usages = self.send.usage().map(|usage| {
            let cached = self.still_cached(before, usage, scale);
            let Some(output) = other.summary else { return vec![resized(usage, now, cached)] };
            let summary =
                Usage { prompt: before, cache_read: cached.min(before), output, ..Usage::default() };
            vec![summary, resized(usage, now, cached.min(scale.to_reported(self.send.state.head_tokens)))]
        });
        Alternative { tokens: now, usages }
    }

    /// How much of an earlier prompt of the size `before` the cache would still have had. That is all but what the
    /// real call missed, unless it found the cache cold for a reason that is not pleat's.
    fn still_cached(&self, before: Tokens, usage: Usage, scale: Scale) -> Tokens {
        let any = |is: fn(CacheBreak) -> bool| self.breaks.iter().copied().any(is);
        let is_cold = any(|cause| !cause.is_pleats() && !cause.is_within_the_history());
        let Some(previous) = self.previous.filter(|_| !is_cold) else { return usage.cache_read };
        let has_cache = usage.uses_cache() || previous.usage().is_some_and(|usage| usage.uses_cache());
        let really_before = scale.to_reported(previous.state.sent(self.shadow).tokens);
        if any(CacheBreak::is_pleats) && has_cache && !previous.state.lacks_cache_mark {
            before
        } else if usage.cache_read * 2 > really_before && !previous.state.lacks_cache_mark {
            usage.cache_read + before - really_before
        } else {
            usage.cache_read
        }
    }
}

/// `usage` with a prompt of another size, of which the cache has `cached`.
fn resized(usage: Usage, prompt: Tokens, cached: Tokens) -> Usage {
    let cache_read = cached.min(prompt);
    let pays_to_write = usage.cache_write > Tokens::ZERO;
    let cache_write = if pays_to_write { prompt - cache_read - usage.uncached() } else { Tokens::ZERO };
    Usage { prompt, cache_read, cache_write, output: usage.output }
}

/// One prompt by pleat's count and by the provider's, or by an estimate of that.
#[derive(Clone, Copy)]
struct Scale {
    counted: Tokens,
    reported: Tokens,
}

impl Scale {
    fn of(send: &Sent, shadow: bool) -> Self {
        match send.usage().map(|usage| usage.prompt).filter(|prompt| *prompt > Tokens::ZERO) {
            Some(reported) => Self { counted: send.state.sent(shadow).tokens, reported },
            None => Self { counted: send.state.counted, reported: send.state.estimated },
        }
    }

    fn to_reported(self, size: Tokens) -> Tokens {
        let scaled =
            (u128::from(size.0) * u128::from(self.reported.0)).checked_div(u128::from(self.counted.0));
        scaled.map_or(self.reported, |scaled| Tokens(u64::try_from(scaled).unwrap_or(u64::MAX)))
    }

    fn to_counted(self, size: Tokens) -> Tokens {
        Self { counted: self.reported, reported: self.counted }.to_reported(size)
    }
}
