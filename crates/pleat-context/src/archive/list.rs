//! Conversations at a glance.

use pleat_core::{Dialect, Timestamp, Tokens};
use serde::Serialize;

use super::Archive;
use super::stored::{Sent, Stored};
use crate::Error;

/// A conversation at a glance.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ConversationSummary {
    /// Its id.
    pub id: String,
    /// The start of its first request.
    pub title: String,
    /// The dialect of its items.
    pub dialect: Dialect,
    /// The model of its latest call; empty before the first.
    pub model: String,
    /// When it began.
    pub created: Timestamp,
    /// When it was last written.
    pub updated: Timestamp,
    /// The items of its main line, after the head.
    pub items: usize,
    /// Its requests, on all branches.
    pub calls: usize,
    /// Its folds and prunes, on all branches.
    pub folds: usize,
    /// The size of its latest view.
    pub tokens: Tokens,
    /// Whether its decisions were only recorded, and its requests sent as they came.
    pub shadow: bool,
    /// The id of the conversation that it goes on from.
    pub parent: Option<String>,
    /// The id of the conversation that took its place at a fold.
    pub continued_in: Option<String>,
}

impl Archive {
    /// At most `limit` conversations, the most recently written first.
    pub fn list(&self, limit: usize) -> Result<Vec<ConversationSummary>, Error> {
        let summarize = |record| {
            let stored = Stored::new(&*self.store, record)?;
            self.summary(&stored, &stored.sends()?)
        };
        self.records(limit)?.into_iter().map(summarize).collect()
    }

    pub(super) fn summary(&self, stored: &Stored<'_>, sends: &[Sent]) -> Result<ConversationSummary, Error> {
        // A resumed conversation opens with a checkpoint: its first request is in its oldest ancestor.
        let inherited_title = self.ancestors(stored)?.pop().map(|oldest| oldest.state.title);
        let (state, latest) = (&stored.state, sends.last().map(|send| &send.state));
        Ok(ConversationSummary {
            id: stored.key.id.clone(),
            title: inherited_title.unwrap_or_else(|| state.title.clone()),
            dialect: stored.dialect,
            model: latest.map(|send| send.model.clone()).unwrap_or_default(),
            created: stored.created,
            updated: stored.updated,
            items: latest
                .filter(|_| state.owned.is_none())
                .map_or(stored.tip(sends).1, |send| send.sent_len()),
            calls: sends.iter().filter(|send| !send.state.unsent).count(),
            folds: sends.iter().filter_map(Sent::fold).count(),
            tokens: latest.map(|send| send.estimated).unwrap_or_default(),
            shadow: state.shadow,
            parent: state.parent.as_ref().map(|parent| parent.id.clone()),
            continued_in: stored.continued_in().map(str::to_owned),
        })
    }
}
