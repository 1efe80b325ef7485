//! The one model of the provider's cache, through which the client's run and pleat's are both priced.

use pleat_context::{Tokens, Usage};

/// Providers do not cache a prompt that is shorter.
const LEAST_CACHED: Tokens = Tokens(1_024);

/// What the cache still has of the call before. A miss that a log shows would have hit pleat too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CacheState {
    /// All but so much of its end.
    Lacks(Tokens),
    /// No history, and so much of the head, which other conversations may have kept warm.
    HeadOnly(Tokens),
}

/// What holds for the cache throughout a recording.
#[derive(Clone, Copy, Debug)]
pub(super) struct CacheModel {
    /// The size of the head, with its leading items.
    pub(super) head: Tokens,
    /// Whether the provider counts what it writes to the cache, and so may charge for it.
    pub(super) reports_writes: bool,
}

impl CacheState {
    pub(super) const WARM: Self = Self::Lacks(Tokens::ZERO);
    pub(super) const COLD: Self = Self::HeadOnly(Tokens::ZERO);
}

impl CacheModel {
    /// The state that a call's `usage` shows, if the prompt before it had the size `previous`.
    pub(super) fn state_shown_by(self, usage: Usage, previous: Tokens) -> CacheState {
        if usage.cache_read <= self.head || previous == Tokens::ZERO {
            CacheState::HeadOnly(usage.cache_read.min(self.head))
        } else {
            CacheState::Lacks(previous.min(usage.prompt) - usage.cache_read)
        }
    }

    /// What a call uses whose `prompt` starts with `shared` tokens of the one before.
    pub(super) fn usage(self, state: CacheState, prompt: Tokens, shared: Tokens, output: Tokens) -> Usage {
        let found = match state {
            CacheState::Lacks(end) => (shared - end).max(shared.min(self.head)),
            CacheState::HeadOnly(start) => start.min(prompt),
        };
        let cache_read = if found >= LEAST_CACHED { found } else { Tokens::ZERO };
        let is_written = self.reports_writes && prompt >= LEAST_CACHED;
        Usage {
            prompt,
            cache_read,
            cache_write: if is_written { prompt - cache_read } else { Tokens::ZERO },
            output,
        }
    }
}
