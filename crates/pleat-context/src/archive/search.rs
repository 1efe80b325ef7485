//! Ranked search over originals and artifacts.

use std::collections::{HashMap, HashSet};

use pleat_core::Handle;
use pleat_core::history::message::Role;
use pleat_store::{EntryKind, SearchQuery};
use serde::Serialize;

use super::Archive;
use crate::{Error, log};

/// Where to search. By default in every conversation, for the best ten hits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct SearchOptions {
    scope: Scope,
    skip: usize,
    limit: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Scope {
    Everywhere,
    Conversation(String),
    Around(Handle),
}

/// An item or an artifact that matches a search.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// Its handle.
    pub handle: Handle,
    /// The id of its conversation.
    pub conversation: String,
    /// Who it speaks for; `None` for an artifact.
    pub role: Option<Role>,
    /// The line of its text that matches best, from 1.
    pub line: usize,
    /// A part of that line, exactly.
    pub excerpt: String,
    /// How well it matches; higher is better. Comparable within one search only.
    pub score: f64,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self { scope: Scope::Everywhere, skip: 0, limit: 10 }
    }
}

impl SearchOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Searches this conversation alone.
    pub fn conversation(self, id: &str) -> Self {
        Self { scope: Scope::Conversation(id.to_owned()), ..self }
    }

    /// Searches the conversation that has `handle`, those that it was resumed from, and those that took its place.
    pub fn around(self, handle: &Handle) -> Self {
        Self { scope: Scope::Around(handle.clone()), ..self }
    }

    /// Leaves out the best so many hits.
    pub fn skip(self, skip: usize) -> Self {
        Self { skip, ..self }
    }

    /// Takes at most this many hits.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }
}

impl Archive {
    /// The items and artifacts that best match `query`, best first. No character in it has a special meaning.
    pub fn search(&self, query: &str, options: &SearchOptions) -> Result<Vec<Hit>, Error> {
        if query.trim().is_empty() {
            return Err(Error::Invalid("the query is empty".to_owned()));
        }
        let ids = self.conversations_in(&options.scope)?;
        let found = self.distinct_hits(query, ids.as_deref(), options.skip.saturating_add(options.limit))?;
        let (mut dialects, mut hits) = (HashMap::new(), Vec::new());
        for hit in found.into_iter().skip(options.skip).take(options.limit) {
            let pleat_store::Hit { conversation, entry, score, excerpt, line } = hit;
            if !dialects.contains_key(&conversation) {
                let dialect = self.store.conversation(&conversation)?.map(|record| record.dialect);
                dialects.insert(conversation.clone(), dialect);
            }
            // It may have been forgotten since the search.
            let Some(&Some(dialect)) = dialects.get(&conversation) else { continue };
            let item =
                (entry.kind == EntryKind::Item).then(|| log::item(dialect, &entry.handle, &entry.body));
            let role = item.transpose()?.map(|item| item.role());
            hits.push(Hit {
                handle: entry.handle,
                conversation: conversation.id,
                role,
                line,
                excerpt,
                score,
            });
        }
        Ok(hits)
    }

    /// Conversations that open alike share handles, and each handle is to be listed once.
    fn distinct_hits(
        &self,
        text: &str,
        conversations: Option<&[String]>,
        wanted: usize,
    ) -> Result<Vec<pleat_store::Hit>, Error> {
        let mut query = SearchQuery { tenant: self.owner.as_str(), conversations, text, limit: wanted };
        loop {
            let (mut hits, mut seen) = (self.store.search(&query)?, HashSet::new());
            let is_all = hits.len() < query.limit;
            hits.retain(|hit| seen.insert(hit.entry.handle.clone()));
            if is_all || hits.len() >= wanted {
                return Ok(hits);
            }
            query.limit = query.limit.saturating_mul(4);
        }
    }

    fn conversations_in(&self, scope: &Scope) -> Result<Option<Vec<String>>, Error> {
        Ok(match scope {
            Scope::Everywhere => self.only.clone().map(|id| vec![id]),
            Scope::Conversation(id) => Some(vec![self.open(id)?.key.id]),
            Scope::Around(handle) => {
                let (holder, _) = self.locate(handle)?;
                let mut line = self.ancestors(&holder)?;
                line.extend(self.follow(&holder, |conversation| conversation.continued_in())?);
                Some([holder].into_iter().chain(line).map(|conversation| conversation.key.id).collect())
            }
        })
    }
}
