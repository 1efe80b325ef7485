//! Conversations at a glance.

use std::collections::HashMap;

use pleat_core::{Dialect, Timestamp, Tokens};
use serde::Serialize;

use super::Archive;
use super::sessions::{ConversationKind, Sessions};
use super::stored::{Sent, Stored};
use crate::Error;

/// A conversation at a glance.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ConversationSummary {
    /// Its id.
    pub id: String,
    /// The start of the first thing that a person typed in it.
    pub title: String,
    /// The program that held it, such as `claude-code` or `codex`.
    pub client: Option<String>,
    /// The client's id for its session, at its latest call.
    pub session: Option<String>,
    /// The folder that its agent worked in.
    pub project: Option<String>,
    /// What it is to its client.
    pub kind: ConversationKind,
    /// The id of the conversation that a subagent or a side request serves, if that is stored.
    pub belongs_to: Option<String>,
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

/// A conversation, with those that serve it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ConversationGroup {
    /// The conversation.
    pub conversation: ConversationSummary,
    /// Its subagents and side requests, and theirs, oldest first.
    pub members: Vec<ConversationSummary>,
}

impl ConversationGroup {
    /// Its members of one kind.
    pub fn of_kind(&self, kind: ConversationKind) -> Vec<&ConversationSummary> {
        self.members.iter().filter(|member| member.kind == kind).collect()
    }
}

impl Archive {
    /// At most `limit` conversations, the most recently written first.
    pub fn list(&self, limit: usize) -> Result<Vec<ConversationSummary>, Error> {
        let mut sessions = Sessions::of(self);
        let summarize = |record| {
            let stored = self.stored(record)?;
            self.summary_in(&mut sessions, &stored, &stored.sends()?)
        };
        self.records(limit)?.into_iter().map(summarize).collect()
    }

    /// Like [`list`](Self::list), with subagents and side requests under the conversation that they serve.
    pub fn list_groups(&self, limit: usize) -> Result<Vec<ConversationGroup>, Error> {
        let mut sessions = Sessions::of(self);
        let records = self.records(usize::MAX)?.into_iter();
        let all = records.map(|record| self.stored(record)).collect::<Result<Vec<_>, _>>()?;
        let mut served = HashMap::new();
        for stored in &all {
            served.extend(sessions.place_of(stored)?.1.map(|id| (stored.key.id.as_str(), id)));
        }
        let mut members: HashMap<&str, Vec<&Stored<'_>>> = HashMap::new();
        let mut tops = Vec::new();
        for stored in &all {
            match top_of(&stored.key.id, &served) {
                Some(top) => members.entry(top).or_default().push(stored),
                None => tops.push(stored),
            }
        }

        let mut summary = |stored: &Stored<'_>| self.summary_in(&mut sessions, stored, &stored.sends()?);
        let group = |top: &Stored<'_>| {
            let mut members = members.remove(top.key.id.as_str()).unwrap_or_default();
            members.sort_by_key(|member| member.created);
            let members = members.into_iter().map(&mut summary).collect::<Result<_, _>>()?;
            Ok(ConversationGroup { conversation: summary(top)?, members })
        };
        tops.into_iter().take(limit).map(group).collect()
    }

    pub(super) fn summary(&self, stored: &Stored<'_>, sends: &[Sent]) -> Result<ConversationSummary, Error> {
        self.summary_in(&mut Sessions::of(self), stored, sends)
    }

    /// A resumed conversation opens with a checkpoint: its first request is in its oldest ancestor.
    pub(super) fn title_of(&self, stored: &Stored<'_>) -> Result<String, Error> {
        Ok(self.ancestors(stored)?.last().unwrap_or(stored).state.title.clone())
    }

    fn summary_in(
        &self,
        sessions: &mut Sessions<'_>,
        stored: &Stored<'_>,
        sends: &[Sent],
    ) -> Result<ConversationSummary, Error> {
        let (origin, (kind, belongs_to)) = (stored.origin(), sessions.place_of(stored)?);
        let (state, latest) = (&stored.state, sends.last().map(|send| &send.state));
        Ok(ConversationSummary {
            id: stored.key.id.clone(),
            title: self.title_of(stored)?,
            client: origin.client,
            session: sends.iter().rev().find_map(|send| send.session.clone()).or(origin.session),
            project: origin.project,
            kind,
            belongs_to,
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

/// The conversation that `id` serves in the end. `None` if it serves none, or if clients' ids form a ring.
fn top_of<'a>(id: &str, served: &'a HashMap<&str, String>) -> Option<&'a str> {
    let line = std::iter::successors(served.get(id), |id| served.get(id.as_str()));
    line.take(served.len()).find(|id| !served.contains_key(id.as_str())).map(String::as_str)
}
