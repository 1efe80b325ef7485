//! Removes conversations by name.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use pleat_store::ConversationKey;

use super::Archive;
use super::stored::Stored;
use crate::Error;
use crate::namespace::Namespace;

impl Archive {
    /// Removes a conversation with all its branches and artifacts. Text that others share stays with them.
    pub fn forget(&self, conversation: &str) -> Result<(), Error> {
        if self.may_see(conversation) && self.store.forget(&self.key(conversation), None)? {
            return Ok(());
        }
        Err(Error::UnknownConversation(conversation.to_owned()))
    }

    /// Removes all that `user` has stored under this tenant, and returns the ids of the conversations.
    pub fn forget_user(&self, user: &str) -> Result<Vec<String>, Error> {
        let owner = self.owner.with_user(user);
        if user.is_empty() || self.only.is_some() || self.owner.user().is_some_and(|own| own != user) {
            return Err(Error::Invalid(format!("{user:?} is no user of this archive")));
        }
        let records = self.store.conversations(Some(owner.as_str()), usize::MAX)?;
        self.forget_each(records.into_iter().map(|record| record.key))
    }

    /// Removes every conversation that had a request with the [session](crate::PrepareOptions::session) id, and
    /// returns their ids.
    pub fn forget_session(&self, session: &str) -> Result<Vec<String>, Error> {
        self.forget_each(self.in_session(session)?.iter().map(|id| self.key(id)))
    }

    /// The ids of the conversations that had a request with the [session](crate::PrepareOptions::session) id, the most
    /// recently called first.
    pub fn in_session(&self, session: &str) -> Result<Vec<String>, Error> {
        let mut sends = self.store.sends_of_session(self.owner.as_str(), session, usize::MAX)?;
        sends.sort_by_key(|send| Reverse(send.sequence));
        let (ids, mut seen) = (sends.into_iter().map(|send| send.conversation.id), BTreeSet::new());
        Ok(ids.filter(|id| self.may_see(id) && seen.insert(id.clone())).collect())
    }

    fn forget_each(
        &self,
        conversations: impl Iterator<Item = ConversationKey>,
    ) -> Result<Vec<String>, Error> {
        let mut forgotten = Vec::new();
        for key in conversations {
            forgotten.extend(self.store.forget(&key, None)?.then_some(key.id));
        }
        Ok(forgotten)
    }

    /// The users of this tenant who have stored something, by name.
    pub fn users(&self) -> Result<Vec<String>, Error> {
        let owners =
            self.store.conversations(None, usize::MAX)?.into_iter().map(|record| Namespace::of(&record.key));
        let is_visible = |owner: &Namespace| {
            self.only.is_none() && (*owner == self.owner || owner.tenant() == self.owner.as_str())
        };
        let users: BTreeSet<_> =
            owners.filter(is_visible).filter_map(|owner| owner.user().map(str::to_owned)).collect();
        Ok(users.into_iter().collect())
    }

    /// The conversation that this one was resumed from, and those that were resumed from it.
    #[doc(hidden)]
    pub fn relatives(&self, conversation: &str) -> Result<(Option<String>, Vec<String>), Error> {
        let records = self.records(usize::MAX)?.into_iter();
        let all: Vec<_> = records.filter_map(|record| Stored::new(&*self.store, record).ok()).collect();
        let find = |id: &str| all.iter().find(|stored| stored.key.id == id);
        let parent = find(conversation).and_then(Stored::resumes).and_then(find);
        let children = all.iter().filter(|stored| stored.resumes() == Some(conversation));
        let id = |stored: &Stored<'_>| stored.key.id.clone();
        Ok((parent.map(id), children.map(id).collect()))
    }
}
