//! Gives a conversation of store format 1 its origin and its title, from what it holds.

use pleat_core::history::opening;
use pleat_store::{ConversationRecord, StateChange, Write};

use super::Archive;
use super::stored::Stored;
use crate::log::records::Origin;
use crate::{Error, PrepareOptions, log};

impl Archive {
    /// `record`, decoded, with its origin.
    pub(super) fn stored(&self, record: ConversationRecord) -> Result<Stored<'_>, Error> {
        let mut stored = Stored::new(&*self.store, record)?;
        if stored.state.origin.is_some() || stored.state.owned.is_some() {
            return Ok(stored);
        }
        // This only describes the conversation: one that is damaged, or on a full disk, must still open.
        if self.describe(&mut stored).is_ok() && self.save_state(&stored).is_ok() {
            stored.revision += 1;
        }
        Ok(stored)
    }

    fn describe(&self, stored: &mut Stored<'_>) -> Result<(), Error> {
        let sends = stored.sends()?;
        let first = sends.first();
        let history = stored.history(first.and_then(|send| send.state.tip.as_ref()), &sends)?;
        let items = history.chain().items();

        let session = first.and_then(|send| send.session.clone());
        // The proxy joins the id of a subagent to that of its parent's session.
        let parent_session = session.as_ref().and_then(|id| Some(id.split_once('/')?.0.to_owned()));
        let record_only = first.is_none_or(|send| send.state.unsent);
        let options = PrepareOptions { session, parent_session, record_only, ..PrepareOptions::new() };
        stored.state.origin = Some(Origin::of(&stored.head(first)?, items, &options, &self.config));
        if !items.is_empty() && stored.resumes().is_none() {
            stored.state.title = opening::title(items, self.config.speakers());
        }
        Ok(())
    }

    fn save_state(&self, stored: &Stored<'_>) -> Result<(), Error> {
        let mut write = Write::to(stored.key.clone(), stored.updated);
        let state = log::encode(&stored.state);
        write.state =
            Some(StateChange { expected_revision: stored.revision, dialect: stored.dialect, state });
        Ok(self.store.commit(&[write])?)
    }
}
