//! One session of a client holds several conversations: its main one, its subagents' and its side requests.
//!
//! Which is which is worked out on reading, since a title request may come before the conversation that it is about.

use std::collections::{BTreeSet, HashMap};

use pleat_core::Timestamp;
use serde::Serialize;

use super::Archive;
use super::stored::Stored;
use crate::Error;

/// A session's main conversation has one of this many latest sends, whatever side requests came after it.
const LATEST_SENDS: usize = 64;

/// What a conversation is to its client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ConversationKind {
    /// One that a person or a program started.
    #[default]
    Main,
    /// That of an agent which another agent started.
    Subagent,
    /// A question that the client asked by itself, as for a title.
    SideRequest,
}

/// The sessions of an archive. Each is read from the store once.
pub(super) struct Sessions<'a> {
    archive: &'a Archive,
    members: HashMap<String, Vec<Member>>,
}

/// A conversation of a session.
struct Member {
    id: String,
    created: Timestamp,
    tools: Option<usize>,
}

impl<'a> Sessions<'a> {
    pub(super) fn of(archive: &'a Archive) -> Self {
        Self { archive, members: HashMap::new() }
    }

    /// What `stored` is, and the id of the conversation that it serves, if that is stored.
    pub(super) fn place_of(
        &mut self,
        stored: &Stored<'_>,
    ) -> Result<(ConversationKind, Option<String>), Error> {
        let origin = stored.origin();
        let (kind, session) = match (&origin.parent_session, &origin.session) {
            (Some(parent), _) => (ConversationKind::Subagent, parent),
            (None, Some(own)) if is_side_request(origin.tools, self.members(own)?) => {
                (ConversationKind::SideRequest, own)
            }
            _ => return Ok((ConversationKind::Main, None)),
        };
        Ok((kind, self.main_at(session, stored.created)?.filter(|id| *id != stored.key.id)))
    }

    /// The main conversation that `session` had at `time`, or else its first. Each summary by its client starts another.
    pub(super) fn main_at(&mut self, session: &str, time: Timestamp) -> Result<Option<String>, Error> {
        let members = self.members(session)?;
        let mains = || members.iter().filter(|member| !is_side_request(member.tools, members));
        let current = mains().rfind(|member| member.created <= time).or_else(|| mains().next());
        Ok(current.map(|member| member.id.clone()))
    }

    /// Oldest first.
    fn members(&mut self, session: &str) -> Result<&[Member], Error> {
        if !self.members.contains_key(session) {
            let sends =
                self.archive.store.sends_of_session(self.archive.owner.as_str(), session, usize::MAX)?;
            let ids: BTreeSet<_> = sends.into_iter().map(|send| send.conversation.id).collect();
            let mut members = Vec::new();
            for id in ids {
                members.extend(self.archive.find(&id)?.as_ref().map(Member::of));
            }
            members.sort_by_key(|member| member.created);
            self.members.insert(session.to_owned(), members);
        }
        Ok(&self.members[session])
    }
}

impl Archive {
    /// The id of the main conversation that a client's `session` is in now.
    pub fn of_session(&self, session: &str) -> Result<Option<String>, Error> {
        let mut newest_first: Vec<Member> = Vec::new();
        for send in self.store.sends_of_session(self.owner.as_str(), session, LATEST_SENDS)? {
            if newest_first.iter().all(|member| member.id != send.conversation.id) {
                newest_first.extend(self.find(&send.conversation.id)?.as_ref().map(Member::of));
            }
        }
        let main = newest_first.iter().find(|member| !is_side_request(member.tools, &newest_first));
        Ok(main.map(|member| member.id.clone()))
    }
}

impl Member {
    fn of(stored: &Stored<'_>) -> Self {
        Self { id: stored.key.id.clone(), created: stored.created, tools: stored.origin().tools }
    }
}

/// A side request shares its session's id, but has few of its tools or none.
fn is_side_request(tools: Option<usize>, session: &[Member]) -> bool {
    let most = session.iter().filter_map(|member| member.tools).max().unwrap_or(0);
    tools.is_some_and(|tools| tools * 4 < most)
}
