//! The provider's side of a replay: it sizes each prompt, and knows how much it shares with the one before.

use std::sync::Arc;

use pleat_context::internal::{Envelope, Head, HeadId, Item, Request};
use pleat_context::{Dialect, RequestError, Timestamp, Tokens, Usage};

use super::Recording;
use super::cache::CacheModel;
use super::calls::RecordedCall;
use super::sizes::ProviderSizes;

#[derive(Debug)]
pub(super) struct SimulatedProvider {
    dialect: Dialect,
    sizes: Arc<ProviderSizes>,
    cache: CacheModel,
    /// The call that is being replayed.
    call: RecordedCall,
    latest: Prompt,
    /// The items of the latest body, so that the next need not parse and count them again.
    parsed: Option<Request>,
    summaries: Vec<Usage>,
}

/// A prompt of the agent's.
#[derive(Debug, Default)]
struct Prompt {
    head: Option<HeadId>,
    envelope_size: Tokens,
    items: Vec<Item>,
    /// How much the client has taken out of those.
    trimmed: Tokens,
}

impl SimulatedProvider {
    pub(super) fn new(recording: &Recording) -> Self {
        Self {
            dialect: recording.request.envelope().dialect(),
            sizes: Arc::clone(&recording.sizes),
            cache: recording.cache,
            call: recording.calls[0].clone(),
            latest: Prompt::default(),
            parsed: Some(recording.request.clone()),
            summaries: Vec::new(),
        }
    }

    /// Moves on to the time of `call`, and to the cache as that found it.
    pub(super) fn move_to(&mut self, call: &RecordedCall) {
        self.call = call.clone();
    }

    pub(super) fn now(&self) -> Timestamp {
        self.call.at
    }

    pub(super) fn read(&mut self, body: &[u8]) -> Result<Request, RequestError> {
        let request = Request::parse_reusing(self.dialect, body, None, |_| self.parsed.take())?;
        self.parsed = Some(request.clone());
        Ok(request)
    }

    /// What a call of the agent's uses.
    pub(super) fn answer(&mut self, envelope: &Envelope, items: &[Item], output: Tokens) -> Usage {
        let prompt = self.prompt(envelope, items);
        let usage = self.usage(&prompt, output);
        self.latest = prompt;
        usage
    }

    /// Bills a request for a narrative, and keeps the bill for later. `reply` is by pleat's count.
    pub(super) fn answer_summary(&mut self, body: &[u8], reply: Tokens) -> Result<(), RequestError> {
        let request = self.read(body)?;
        let prompt = self.prompt(request.envelope(), request.items());
        let usage = self.usage(&prompt, reply.scaled(self.sizes.ratio));
        // A transcript is a request of its own, with no cache marks.
        let is_transcript = shared_start(&self.latest.items, &prompt.items) == 0;
        let uncached = Usage { prompt: usage.prompt, output: usage.output, ..Usage::default() };
        self.summaries.push(if is_transcript { uncached } else { usage });
        Ok(())
    }

    pub(super) fn take_summaries(&mut self) -> Vec<Usage> {
        std::mem::take(&mut self.summaries)
    }

    /// The items of the agent's latest prompt.
    pub(super) fn latest(&self) -> &[Item] {
        &self.latest.items
    }

    fn prompt(&self, envelope: &Envelope, items: &[Item]) -> Prompt {
        let head = Some(Head { envelope: envelope.clone(), items: Vec::new() }.id());
        let is_known = head == self.latest.head;
        let envelope_size =
            if is_known { self.latest.envelope_size } else { self.sizes.of_envelope(envelope) };
        // A log does not say what was trimmed. After a fold it is taken to be behind that, where it gains nothing.
        let trimmed = if items.len() < self.call.sent { Tokens::ZERO } else { self.call.trimmed };
        Prompt { head, envelope_size, items: items.to_vec(), trimmed }
    }

    fn usage(&self, prompt: &Prompt, output: Tokens) -> Usage {
        let size = |items: usize| prompt.envelope_size + self.sizes.of_items(&prompt.items[..items]);
        let whole = size(prompt.items.len()) - prompt.trimmed;
        let shared = match shared_start(&self.latest.items, &prompt.items) {
            _ if prompt.head != self.latest.head => Tokens::ZERO,
            all if all == self.latest.items.len() => size(all) - self.latest.trimmed,
            some => size(some),
        };
        self.cache.usage(self.call.cache, whole, shared.min(whole), output)
    }
}

/// How many items two prompts start with alike, cache marks aside.
pub(super) fn shared_start(earlier: &[Item], later: &[Item]) -> usize {
    earlier.iter().zip(later).take_while(|(earlier, later)| earlier.id() == later.id()).count()
}
