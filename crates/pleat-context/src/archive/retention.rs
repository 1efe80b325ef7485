//! Removes idle conversations: by age, or to keep a store within its size.

use std::collections::HashMap;
use std::time::Duration;

use pleat_core::Timestamp;
use pleat_store::{ConversationKey, ConversationRecord};

use super::Archive;
use super::stored::Stored;
use crate::Error;

/// Retention leaves a conversation alone for this long after its last write.
const LIVE: Duration = Duration::from_secs(60 * 60);

impl Archive {
    /// Removes the conversations that were last written more than `age` ago, and returns their ids. One that
    /// holds the originals of a newer conversation stays.
    pub fn forget_older_than(&self, age: Duration) -> Result<Vec<String>, Error> {
        let cutoff = self.clock.now() - age;
        let mut forgotten = Vec::new();
        for (_, key) in self.idle_since(cutoff, self.records(usize::MAX)?) {
            if self.store.forget(&key, Some(cutoff))? {
                forgotten.push(key.id);
            }
        }
        Ok(forgotten)
    }

    /// Retention, for all tenants: removes what is older than `max_age`, then the oldest of the rest until the
    /// store holds at most `max_bytes`. It never removes what was written in the last hour. Returns how many
    /// conversations went.
    #[doc(hidden)]
    pub fn enforce(&self, max_age: Option<Duration>, max_bytes: Option<u64>) -> Result<usize, Error> {
        let now = self.clock.now();
        let mut forgotten = 0;
        // Measuring a store may mean reading all of it, so the size is carried from one removal to the next.
        let mut known_size = None;
        for (last_use, key) in self.idle_since(now - LIVE, self.store.conversations(None, usize::MAX)?) {
            if self.store.conversation(&key)?.is_none() {
                // Another replica is at work too, and has freed room that was not counted here.
                known_size = None;
                continue;
            }
            let mut size_after = None;
            if max_age.is_none_or(|age| last_use >= now - age) {
                let Some(max_bytes) = max_bytes else { break };
                let size = known_size.map_or_else(|| self.store.used_bytes(), Ok)?;
                if size <= max_bytes {
                    break;
                }
                size_after = self.store.bytes_freed_by(&key)?.map(|freed| size.saturating_sub(freed));
            }
            let is_gone = self.store.forget(&key, Some(now - LIVE))?;
            known_size = size_after.filter(|_| is_gone);
            forgotten += usize::from(is_gone);
        }
        Ok(forgotten)
    }

    /// Those of `records`, which come newest first, that were last used before `cutoff`, oldest first.
    /// Writing a conversation uses those that it was resumed from.
    fn idle_since(
        &self,
        cutoff: Timestamp,
        records: Vec<ConversationRecord>,
    ) -> Vec<(Timestamp, ConversationKey)> {
        let parent_of = |record: &ConversationRecord| {
            // A damaged conversation can still be forgotten.
            let stored = Stored::new(&*self.store, record.clone()).ok()?;
            Some(ConversationKey { tenant: record.key.tenant.clone(), id: stored.resumes()?.to_owned() })
        };
        let mut unvisited: HashMap<_, _> =
            records.iter().map(|record| (&record.key, parent_of(record))).collect();
        let mut uses = Vec::new();
        for record in &records {
            let mut next = Some(record.key.clone());
            while let Some((key, parent)) = next.and_then(|key| unvisited.remove_entry(&key)) {
                uses.push((record.updated, key.clone()));
                next = parent;
            }
        }
        uses.into_iter().rev().take_while(|(last_use, _)| *last_use < cutoff).collect()
    }
}
