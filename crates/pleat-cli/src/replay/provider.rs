//! The provider's side of a replay: it counts each prompt, and keeps the latest in a cache that expires.

use std::time::Duration;

use pleat_context::internal::{Envelope, Head, HeadId, Item, O200k, Request};
use pleat_context::{Dialect, RequestError, Timestamp, Tokens, Usage};

use super::Recording;

/// Providers do not cache a prompt that is shorter.
const LEAST_CACHED: Tokens = Tokens(1_024);

#[derive(Debug)]
pub(super) struct SimulatedProvider {
    pub(super) now: Timestamp,
    dialect: Dialect,
    token_ratio: f64,
    cache_lifetime: Duration,
    cached: CachedPrompt,
    /// The items of the latest body, so that the next need not parse and count them again.
    parsed: Option<Request>,
    summaries: Vec<Usage>,
}

/// The latest prompt. Sizes are by pleat's count.
#[derive(Debug, Default)]
struct CachedPrompt {
    head: Option<HeadId>,
    head_size: Tokens,
    items: Vec<Item>,
    /// For each item, the size of the prompt up to its end.
    sizes: Vec<Tokens>,
    at: Timestamp,
}

impl SimulatedProvider {
    pub(super) fn new(recording: &Recording) -> Self {
        Self {
            now: Timestamp::default(),
            dialect: recording.request.envelope().dialect(),
            token_ratio: recording.profile.token_ratio,
            cache_lifetime: recording.profile.cache_lifetime,
            cached: CachedPrompt::default(),
            parsed: Some(recording.request.clone()),
            summaries: Vec::new(),
        }
    }

    pub(super) fn read(&mut self, body: &[u8]) -> Result<Request, RequestError> {
        let request = Request::parse_reusing(self.dialect, body, None, |_| self.parsed.take())?;
        self.parsed = Some(request.clone());
        Ok(request)
    }

    /// What a call uses. The start that it shares with the one before is read from the cache, if that is
    /// still warm, and the rest is written to it.
    pub(super) fn answer(&mut self, envelope: &Envelope, items: &[Item], reply: Tokens) -> Usage {
        let is_warm = self.now.since(self.cached.at) <= self.cache_lifetime;
        let shared = self.cached.replace(envelope, items, self.now);
        let [prompt, shared, output] =
            [self.cached.size(), shared, reply].map(|size| size.scaled(self.token_ratio));
        let cache_read = if is_warm && shared >= LEAST_CACHED { shared } else { Tokens::ZERO };
        let cache_write = if prompt >= LEAST_CACHED { prompt - cache_read } else { Tokens::ZERO };
        Usage { prompt, cache_read, cache_write, output }
    }

    /// Bills a request for a narrative like any other call, and keeps the bill for later.
    pub(super) fn answer_summary(&mut self, body: &[u8], reply: Tokens) -> Result<(), RequestError> {
        let request = self.read(body)?;
        let usage = self.answer(request.envelope(), request.items(), reply);
        self.summaries.push(usage);
        Ok(())
    }

    pub(super) fn take_summaries(&mut self) -> Vec<Usage> {
        std::mem::take(&mut self.summaries)
    }

    /// The items of the latest prompt.
    pub(super) fn latest(&self) -> &[Item] {
        &self.cached.items
    }
}

impl CachedPrompt {
    /// Takes a new prompt, and returns the size of the start that it shares with the old one.
    fn replace(&mut self, envelope: &Envelope, items: &[Item], at: Timestamp) -> Tokens {
        let head = Head { envelope: envelope.clone(), items: Vec::new() };
        let id = Some(head.id());
        let shared = if id == self.head {
            let kept = shared_start(&self.items, items);
            self.items.truncate(kept);
            self.sizes.truncate(kept);
            self.size()
        } else {
            let (system, tools) = head.tokens(&O200k);
            *self = Self { head: id, head_size: system + tools, ..Self::default() };
            Tokens::ZERO
        };
        for item in &items[self.items.len()..] {
            self.sizes.push(self.size() + item.tokens(&O200k));
            self.items.push(item.clone());
        }
        self.at = at;
        shared
    }

    fn size(&self) -> Tokens {
        self.sizes.last().copied().unwrap_or(self.head_size)
    }
}

/// How many items two prompts start with alike, cache marks aside.
pub(super) fn shared_start(earlier: &[Item], later: &[Item]) -> usize {
    earlier.iter().zip(later).take_while(|(earlier, later)| earlier.id() == later.id()).count()
}
