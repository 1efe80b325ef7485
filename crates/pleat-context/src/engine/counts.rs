//! Counts of texts, by their hashes. A history that has left the cache of parsed requests is parsed again, but need
//! not be tokenized again, which costs twenty times as much.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use pleat_core::{Digest, TokenCounter};

/// About 8 MB when full.
const MOST_COUNTS: NonZeroUsize = NonZeroUsize::MIN.saturating_add(100_000);
/// A shorter text is counted about as fast as it is looked up.
const SHORTEST: usize = 256;

/// A counter that remembers.
pub(super) struct CachedCounter {
    counter: Arc<dyn TokenCounter>,
    counts: Mutex<LruCache<Digest, u64>>,
}

impl CachedCounter {
    pub(super) fn new(counter: Arc<dyn TokenCounter>) -> Self {
        // An unbounded one that is then bounded takes no memory until it is used.
        let mut counts = LruCache::unbounded();
        counts.resize(MOST_COUNTS);
        Self { counter, counts: Mutex::new(counts) }
    }
}

impl TokenCounter for CachedCounter {
    fn count(&self, text: &str) -> u64 {
        if text.len() < SHORTEST {
            return self.counter.count(text);
        }
        let key = Digest::of(text.as_bytes());
        let known = self.counts.lock().get(&key).copied();
        known.unwrap_or_else(|| {
            let count = self.counter.count(text);
            self.counts.lock().put(key, count);
            count
        })
    }
}
