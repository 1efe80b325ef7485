//! Ranked search over originals and artifacts.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use pleat_core::history::message::Role;
use pleat_core::history::opening::folder_name;
use pleat_core::{Handle, Timestamp};
use pleat_store::{EntryKind, SearchQuery};
use serde::{Deserialize, Serialize};

use super::Archive;
use super::stored::Stored;
use crate::{Error, log};

/// Where to search. By default in every conversation, for the best ten hits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct SearchOptions {
    scope: Scope,
    since: Option<Timestamp>,
    project: Option<String>,
    role: Option<Role>,
    skip: usize,
    limit: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Scope {
    Everywhere,
    Conversation(String),
    Around(Handle),
    Conversations(Vec<String>),
}

/// An item or an artifact that matches a search.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// Its handle.
    pub handle: Handle,
    /// The id of its conversation.
    pub conversation: String,
    /// The title of its conversation.
    pub title: String,
    /// The folder that its agent worked in.
    pub project: Option<String>,
    /// When it was written.
    pub at: Timestamp,
    /// Who it speaks for; `None` for an artifact.
    pub role: Option<Role>,
    /// The line of its text that matches best, from 1.
    pub line: usize,
    /// A part of that line, exactly.
    pub excerpt: String,
    /// How well it matches; higher is better. Comparable within one search only.
    pub score: f64,
}

/// What the `meta` of an item and of an artifact have in common.
#[derive(Deserialize)]
struct Dated {
    at: Timestamp,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self { scope: Scope::Everywhere, since: None, project: None, role: None, skip: 0, limit: 10 }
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

    pub(super) fn conversations(self, ids: Vec<String>) -> Self {
        Self { scope: Scope::Conversations(ids), ..self }
    }

    /// Takes only what was written at or after this time.
    pub fn since(self, time: Timestamp) -> Self {
        Self { since: Some(time), ..self }
    }

    /// Takes only the conversations in this folder or below it, or in a folder of this name.
    pub fn project(self, folder: &str) -> Self {
        Self { project: Some(folder.to_owned()), ..self }
    }

    /// Takes only the items of this role.
    pub fn role(self, role: Role) -> Self {
        Self { role: Some(role), ..self }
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
        let (ids, wanted) = (self.conversations_for(options)?, options.skip.saturating_add(options.limit));
        let mut query = SearchQuery {
            tenant: self.owner.as_str(),
            conversations: ids.as_deref(),
            text: query,
            limit: wanted,
        };
        loop {
            let found = self.store.search(&query)?;
            let is_all = found.len() < query.limit;
            let mut hits = self.hits(found)?;
            // Conversations that open alike share handles, and each handle is to be listed once.
            let mut seen = HashSet::new();
            hits.retain(|hit| options.admits(hit) && seen.insert(hit.handle.clone()));
            if is_all || hits.len() >= wanted {
                return Ok(hits.into_iter().take(wanted).skip(options.skip).collect());
            }
            query.limit = query.limit.saturating_mul(4);
        }
    }

    fn hits(&self, found: Vec<pleat_store::Hit>) -> Result<Vec<Hit>, Error> {
        let (mut holders, mut hits) = (HashMap::new(), Vec::new());
        for pleat_store::Hit { conversation, entry, score, excerpt, line } in found {
            let holder = match holders.entry(conversation.id.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => place.insert(self.find(&conversation.id)?),
            };
            // It may have been forgotten since the search.
            let Some(holder) = holder else { continue };
            let item = (entry.kind == EntryKind::Item)
                .then(|| log::item(holder.dialect, &entry.handle, &entry.body));
            hits.push(Hit {
                conversation: conversation.id,
                title: self.title_of(holder)?,
                project: holder.origin().project,
                at: log::decode::<Dated>(entry.handle.as_str(), &entry.meta)?.at,
                role: item.transpose()?.map(|item| item.role()),
                handle: entry.handle,
                line,
                excerpt,
                score,
            });
        }
        Ok(hits)
    }

    /// `None` stands for all.
    fn conversations_for(&self, options: &SearchOptions) -> Result<Option<Vec<String>>, Error> {
        let in_scope = match &options.scope {
            Scope::Everywhere => self.only.clone().map(|id| vec![id]),
            Scope::Conversation(id) => Some(vec![self.open(id)?.key.id]),
            Scope::Around(handle) => Some(self.line_of(&self.locate(handle)?.0)?),
            Scope::Conversations(ids) => Some(ids.clone()),
        };
        if options.since.is_none() && options.project.is_none() {
            return Ok(in_scope);
        }
        let is_wanted = |stored: &Stored<'_>| {
            let is_in = |wanted: &String| stored.origin().project.is_some_and(|own| is_within(&own, wanted));
            in_scope.as_ref().is_none_or(|ids| ids.contains(&stored.key.id))
                && options.since.is_none_or(|since| stored.updated >= since)
                && options.project.as_ref().is_none_or(is_in)
        };
        self.ids_where(is_wanted).map(Some)
    }

    pub(super) fn ids_where(&self, is_wanted: impl Fn(&Stored<'_>) -> bool) -> Result<Vec<String>, Error> {
        let mut ids = Vec::new();
        for record in self.records(usize::MAX)? {
            ids.extend(Some(self.stored(record)?).filter(&is_wanted).map(|stored| stored.key.id));
        }
        Ok(ids)
    }

    /// The ids of `stored`, of those that it goes on from, and of those that took its place.
    pub(super) fn line_of(&self, stored: &Stored<'_>) -> Result<Vec<String>, Error> {
        let mut line = self.ancestors(stored)?;
        line.extend(self.follow(stored, |conversation| conversation.continued_in())?);
        Ok([stored].into_iter().chain(&line).map(|conversation| conversation.key.id.clone()).collect())
    }
}

impl SearchOptions {
    fn admits(&self, hit: &Hit) -> bool {
        self.since.is_none_or(|since| hit.at >= since) && self.role.is_none_or(|role| hit.role == Some(role))
    }
}

/// A folder may be from another system than this one, so it is compared as text.
fn is_within(folder: &str, project: &str) -> bool {
    let below = folder.strip_prefix(project.trim_end_matches(['/', '\\']));
    folder_name(folder) == project
        || below.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '\\']))
}
