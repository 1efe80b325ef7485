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
        for (last_use, key) in self.idle_since(now - LIVE, self.store.conversations(None, usize::MAX)?) {
            let is_old = max_age.is_some_and(|age| last_use < now - age);
            if !is_old && !self.holds_more_than(max_bytes)? {
                break;
            }
            forgotten += usize::from(self.store.forget(&key, Some(now - LIVE))?);
        }
        Ok(forgotten)
    }

    fn holds_more_than(&self, bytes: Option<u64>) -> Result<bool, Error> {
        bytes.map_or(Ok(false), |bytes| Ok(self.store.stored_bytes()? > bytes))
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
