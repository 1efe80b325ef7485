//! Which conversations a model's search covers.

use std::collections::BTreeSet;
use std::time::Duration;

use pleat_core::Handle;

use crate::Error;
use crate::archive::Archive;
use crate::archive::sessions::Sessions;
use crate::archive::stored::Stored;

/// A model calls a tool within this time of its request.
const ACTIVE_FOR: Duration = Duration::from_mins(15);
const MOST_ACTIVE: usize = 64;

/// What is known of the model that calls the recall tools.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Asker {
    /// Nothing: it must give a handle.
    Unknown,
    /// The id of its conversation.
    Conversation(String),
    /// Its client's session id.
    Session(String),
    /// Its requests go through this store, so it is the only one at work if only one is.
    Active,
}

impl Archive {
    /// This archive, with recall tools whose search needs no handle where `asker` shows the conversation.
    #[doc(hidden)]
    #[must_use]
    pub fn asked_by(&self, asker: Asker) -> Self {
        Self { asker: Some(asker), ..self.clone() }
    }

    /// The asker's conversation, the one that it serves, their ancestors, and with `recall_project` its project's.
    pub(super) fn reach(&self, handle: Option<&Handle>) -> Result<Vec<String>, Error> {
        let mut own = Vec::from_iter(self.askers_conversation()?);
        own.extend(handle.map(|handle| self.locate(handle)).transpose()?.map(|(holder, _)| holder));
        let Some(first) = own.first() else {
            let advice = "the argument `handle` is missing. Give any pleat: handle from this conversation";
            return Err(Error::Invalid(advice.to_owned()));
        };
        let project = first.origin().project.filter(|_| self.config.recall_project());
        if let (_, Some(served)) = Sessions::of(self).place_of(first)? {
            own.extend(self.find(&served)?);
        }
        let mut ids = match project {
            Some(_) => self.ids_where(|other| other.origin().project == project)?,
            None => Vec::new(),
        };
        for conversation in &own {
            ids.extend(self.line_of(conversation)?);
        }
        Ok(ids)
    }

    fn askers_conversation(&self) -> Result<Option<Stored<'_>>, Error> {
        let id = match (&self.only, &self.asker) {
            (Some(id), _) => return self.open(id).map(Some),
            (None, Some(Asker::Conversation(id))) => Some(id.clone()),
            (None, Some(Asker::Session(session))) => self.of_session(session)?,
            (None, Some(Asker::Active)) => self.only_active()?,
            (None, Some(Asker::Unknown) | None) => None,
        };
        id.map_or(Ok(None), |id| self.find(&id))
    }

    /// The conversation that was written last, unless another session is at work too.
    fn only_active(&self) -> Result<Option<String>, Error> {
        let mut records = self.records(MOST_ACTIVE)?;
        records.retain(|record| self.clock.now().since(record.updated) < ACTIVE_FOR);
        let (latest, mut sessions) = (records.first().map(|record| record.key.id.clone()), BTreeSet::new());
        let is_all = records.len() < MOST_ACTIVE;
        for record in records {
            let stored = self.stored(record)?;
            let origin = stored.origin();
            sessions.insert(origin.parent_session.or(origin.session).ok_or(stored.key.id));
        }
        Ok(latest.filter(|_| is_all && sessions.len() == 1))
    }
}
