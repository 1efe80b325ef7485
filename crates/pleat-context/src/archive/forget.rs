//! Removes conversations by name.

use super::Archive;
use super::stored::Stored;
use crate::Error;

impl Archive {
    /// Removes a conversation with all its branches and artifacts. Text that others share stays with them.
    pub fn forget(&self, conversation: &str) -> Result<(), Error> {
        if self.may_see(conversation) && self.store.forget(&self.key(conversation), None)? {
            return Ok(());
        }
        Err(Error::UnknownConversation(conversation.to_owned()))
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
