//! Reads and administers the log: recall by handle, conversations and their folds, costs, and forgetting.
//!
//! Everything here goes through the store alone, so it works from any process that can open it.
//!
//! ```
//! use pleat_context::Engine;
//! use pleat_context::archive::SearchOptions;
//!
//! let engine = Engine::builder().build()?;
//! engine.prepare(r#"{"model":"gpt-5","input":"The staging port is 8443."}"#)?;
//!
//! let archive = engine.archive();
//! let hits = archive.search("staging port", &SearchOptions::new())?;
//! assert_eq!(archive.text(&hits[0].handle)?, "The staging port is 8443.");
//! # Ok::<(), pleat_context::Error>(())
//! ```

mod alternatives;
mod around;
mod artifacts;
mod brief;
mod cache_breaks;
mod calls;
mod cost_parts;
mod cost_report;
mod export;
mod forget;
mod grep;
mod list;
mod neighbours;
mod orders;
mod page;
mod read;
mod retention;
mod search;
mod sessions;
mod show;
mod status;
mod stored;
mod tools;
mod totals;
mod upgrade;
mod verify;
mod view;

use std::fmt;
use std::sync::Arc;

use pleat_core::Handle;
use pleat_store::{ConversationKey, Entry, Store};

pub use self::artifacts::Artifact;
pub use self::cache_breaks::CacheBreak;
pub use self::calls::{Call, Outcome};
pub use self::cost_parts::CostParts;
pub use self::cost_report::{CostGrouping, CostOptions, CostReport, CostRow};
pub use self::grep::{GrepOptions, Line, Matches};
pub use self::list::{ConversationGroup, ConversationSummary};
pub use self::neighbours::Neighbours;
pub use self::page::{Page, Paging, Place};
pub use self::search::{Hit, SearchOptions};
pub use self::sessions::ConversationKind;
pub use self::show::{BranchTip, FoldDetail, Overview, RecordedFold};
pub use self::status::Status;
use self::stored::Stored;
#[doc(hidden)]
pub use self::tools::Asker;
pub use self::tools::{RecallTools, ToolSpec};
pub use self::totals::Totals;
pub use self::verify::Fault;
pub use self::view::{Shown, View, ViewItem};
use crate::namespace::Namespace;
use crate::{Clock, Config, Error, Event};

/// How many conversations are listed for an ambiguous id.
const MOST_CANDIDATES: usize = 10;

/// The log of one tenant, or of one of its users.
///
/// Methods take a conversation's exact id. [`Archive::resolve`] finds it from what a person would type.
#[derive(Clone)]
pub struct Archive {
    store: Arc<dyn Store>,
    owner: Namespace,
    clock: Arc<dyn Clock>,
    config: Config,
    listener: Arc<dyn Fn(&Event) + Send + Sync>,
    /// The one conversation that can be seen, if it is restricted.
    only: Option<String>,
    /// Who calls its recall tools, if they are served to a model that may have seen no handle.
    asker: Option<Asker>,
}

impl Archive {
    pub(crate) fn new(
        store: Arc<dyn Store>,
        owner: Namespace,
        clock: Arc<dyn Clock>,
        config: Config,
        listener: Arc<dyn Fn(&Event) + Send + Sync>,
    ) -> Self {
        Self { store, owner, clock, config, listener, only: None, asker: None }
    }

    /// This archive, restricted to one conversation: every other id and handle looks unknown.
    /// An archive that is restricted already stays as it is.
    #[must_use]
    pub fn within(&self, conversation: &str) -> Self {
        Self { only: self.only.clone().or_else(|| Some(conversation.to_owned())), ..self.clone() }
    }

    /// The id of the conversation that `name` stands for: its id, its client's session id, a handle in it, or the
    /// start of its id and of no other. Without a name, that of the most recently written.
    pub fn resolve(&self, name: Option<&str>) -> Result<String, Error> {
        let Some(name) = name else {
            let latest = self.records(1)?.pop().map(|record| record.key.id);
            return latest.ok_or_else(|| Error::Invalid("the store has no conversations".to_owned()));
        };
        if self.find(name)?.is_some() {
            return Ok(name.to_owned());
        } else if let Some(main) = self.of_session(name)? {
            return Ok(main);
        }
        match name.parse().map(|handle| self.locate(&handle)) {
            Ok(Ok((conversation, _))) => Ok(conversation.key.id),
            Ok(Err(Error::UnknownHandle(_))) | Err(_) if !name.starts_with("pleat:") => self.complete(name),
            Ok(Err(error)) => Err(error),
            Err(invalid) => Err(Error::Invalid(invalid.to_string())),
        }
    }

    fn complete(&self, prefix: &str) -> Result<String, Error> {
        let mut records = self.records(usize::MAX)?;
        records.retain(|record| !prefix.is_empty() && record.key.id.starts_with(prefix));
        if records.len() < 2 {
            let only = records.pop().map(|record| record.key.id);
            return only.ok_or_else(|| Error::UnknownConversation(prefix.to_owned()));
        }
        let mut message = format!("{} conversations start with {prefix:?}:", records.len());
        let more = if records.len() > MOST_CANDIDATES { "\n  …" } else { "" };
        for record in records.into_iter().take(MOST_CANDIDATES) {
            let stored = self.stored(record)?;
            message += format!("\n  {}  {}", stored.key.id, self.title_of(&stored)?).trim_end();
        }
        Err(Error::Invalid(message + more))
    }

    /// The entry that `handle` names, and the oldest conversation that has it.
    fn locate(&self, handle: &Handle) -> Result<(Stored<'_>, Entry), Error> {
        let unknown = || Error::UnknownHandle(handle.clone());
        let id = match &self.only {
            Some(id) => id.clone(),
            None => self.store.holder(self.owner.as_str(), handle)?.ok_or_else(unknown)?.id,
        };
        let conversation = self.find(&id)?.ok_or_else(unknown)?;
        let entry = self.store.entry(&conversation.key, handle)?.ok_or_else(unknown)?;
        Ok((conversation, entry))
    }

    fn open(&self, id: &str) -> Result<Stored<'_>, Error> {
        self.find(id)?.ok_or_else(|| Error::UnknownConversation(id.to_owned()))
    }

    fn find(&self, id: &str) -> Result<Option<Stored<'_>>, Error> {
        if !self.may_see(id) {
            return Ok(None);
        }
        self.store.conversation(&self.key(id))?.map(|record| self.stored(record)).transpose()
    }

    /// The most recently written conversations, newest first.
    fn records(&self, limit: usize) -> Result<Vec<pleat_store::ConversationRecord>, Error> {
        Ok(match &self.only {
            Some(id) => self.store.conversation(&self.key(id))?.into_iter().take(limit).collect(),
            None => self.store.conversations(Some(self.owner.as_str()), limit)?,
        })
    }

    /// The conversations that hold the originals behind the opening of `child`, the nearest first.
    fn ancestors(&self, child: &Stored<'_>) -> Result<Vec<Stored<'_>>, Error> {
        self.follow(child, |conversation| conversation.resumes())
    }

    /// The conversations that `link` leads to from `start`, as far as they exist.
    fn follow(
        &self,
        start: &Stored<'_>,
        link: impl for<'s> Fn(&'s Stored<'_>) -> Option<&'s str>,
    ) -> Result<Vec<Stored<'_>>, Error> {
        let mut line: Vec<Stored<'_>> = Vec::new();
        while let Some(id) = link(line.last().unwrap_or(start))
            && line.iter().all(|seen| seen.key.id != id)
            && let Some(next) = self.find(id)?
        {
            line.push(next);
        }
        Ok(line)
    }

    fn may_see(&self, id: &str) -> bool {
        self.only.as_ref().is_none_or(|only| only == id)
    }

    fn key(&self, id: &str) -> ConversationKey {
        self.owner.key(id)
    }
}

impl fmt::Debug for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Archive")
            .field("tenant", &self.owner.tenant())
            .field("user", &self.owner.user())
            .field("only", &self.only)
            .finish_non_exhaustive()
    }
}
