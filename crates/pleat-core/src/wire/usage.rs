//! What a provider says that a request used.

use serde::{Deserialize, Serialize};

use crate::Tokens;

/// The tokens of one call, in the same terms for every dialect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The whole prompt, cached or not.
    pub prompt: Tokens,
    /// The part of the prompt that was read from the cache.
    pub cache_read: Tokens,
    /// The part of the prompt that was written to the cache.
    pub cache_write: Tokens,
    /// The reply, thinking included.
    pub output: Tokens,
}

impl Usage {
    /// The part of the prompt that was neither read from the cache nor written to it.
    pub fn uncached(&self) -> Tokens {
        self.prompt - self.cache_read - self.cache_write
    }

    /// Whether any of the prompt was read from the cache or written to it.
    #[doc(hidden)]
    pub fn uses_cache(&self) -> bool {
        self.uncached() < self.prompt
    }
}
