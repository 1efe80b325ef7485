//! Checks that every decision still replays and every original behind it still reads.

use std::collections::{BTreeSet, HashSet};

use pleat_core::Handle;
use pleat_core::checkpoint::Ledger;
use pleat_store::ConversationRecord;
use serde::Serialize;

use super::Archive;
use super::stored::{Sent, Stored};
use crate::Error;
use crate::log::Kind;
use crate::namespace::Namespace;

/// Something that is wrong in a store.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Fault {
    /// The tenant that it affects, where that is known.
    pub tenant: Option<String>,
    /// The id of the conversation that it affects, where that is known.
    pub conversation: Option<String>,
    /// What is wrong.
    pub description: String,
}

impl Archive {
    /// Checks the whole store, for all tenants: its hashes and references, every send's head and decisions,
    /// and every fold's originals.
    #[doc(hidden)]
    pub fn verify(&self) -> Result<Vec<Fault>, Error> {
        let mut found: BTreeSet<_> = self
            .store
            .verify()?
            .into_iter()
            .map(|damage| (damage.conversation, damage.description))
            .collect();
        for record in self.store.conversations(None, usize::MAX)? {
            let errors = self.check(record.clone()).unwrap_or_else(|error| vec![error]);
            // What was forgotten during the check is not missing.
            if !errors.is_empty() && self.store.conversation(&record.key)?.is_some() {
                found.extend(errors.iter().map(|error| (Some(record.key.clone()), error.to_string())));
            }
        }
        let faults = found.into_iter().map(|(key, description)| {
            let (tenant, conversation) =
                key.map(|key| (Namespace::of(&key).tenant().to_owned(), key.id)).unzip();
            Fault { tenant, conversation, description }
        });
        Ok(faults.collect())
    }

    fn check(&self, record: ConversationRecord) -> Result<Vec<Error>, Error> {
        let stored = Stored::new(&*self.store, record)?;
        let sends = stored.sends()?;
        let (mut heads, mut decisions, mut errors) = (HashSet::new(), HashSet::new(), Vec::new());
        let (main_line, _) = stored.main_line(&sends)?;
        for send in &sends {
            if heads.insert(&send.state.head) {
                errors.extend(stored.head(Some(send)).err());
            }
            if decisions.insert(send.state.decision) {
                errors.extend(self.check_decisions(&stored, send).err());
            }
            // What a caller took from a history that pleat keeps was erased on purpose.
            let is_kept = stored.state.owned.is_none() || main_line.includes(send);
            if let Some(span) = send.fold().and_then(|fold| fold.handle.as_ref()).filter(|_| is_kept) {
                errors.extend(self.check_originals(&stored, span).err());
            }
        }
        if stored.state.owned.as_ref().is_some_and(|owned| owned.len != main_line.chain().len()) {
            errors.push(Error::damaged(&stored.key.id, "some of its items are missing"));
        }
        Ok(errors)
    }

    fn check_decisions(&self, stored: &Stored<'_>, send: &Sent) -> Result<(), Error> {
        if let Some(ledger) = stored.in_force(Some(send))?.ledger {
            Kind::Ledger.load::<Ledger>(&*self.store, &stored.key, &ledger)?;
        }
        Ok(())
    }

    fn check_originals(&self, stored: &Stored<'_>, span: &Handle) -> Result<(), Error> {
        let missing = |what| Error::damaged(span.as_str(), what);
        let entry = self.store.entry(&stored.key, span)?.ok_or_else(|| missing("it is missing"))?;
        if stored.history(Some(entry.parent.as_ref().unwrap_or(span)), &[])?.chain().is_empty() {
            return Err(missing("some of its items are missing"));
        }
        Ok(())
    }
}
