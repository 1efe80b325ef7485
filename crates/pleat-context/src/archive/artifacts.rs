//! Text that a caller stores under a conversation, to be recalled like an item.

use pleat_core::{Digest, Handle, Timestamp};
use pleat_store::{Entry, EntryKind, StoreError, Write};
use serde::Serialize;

use super::Archive;
use crate::log::records::ArtifactMeta;
use crate::{Error, EventKind, log};

/// What is known of an artifact without reading it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Artifact {
    /// What to read, grep or tail it by.
    pub handle: Handle,
    /// The caller's kind for it.
    pub kind: String,
    /// The caller's label for it.
    pub label: String,
    /// Its size.
    pub bytes: usize,
    /// When it was stored.
    pub at: Timestamp,
}

impl Archive {
    /// Stores `text` durably. The same text with the same kind and label is stored once in a conversation.
    pub fn store_artifact(
        &self,
        conversation: &str,
        kind: &str,
        label: &str,
        text: &str,
    ) -> Result<Handle, Error> {
        let (stored, at) = (self.open(conversation)?, self.clock.now());
        let created = stored.created.0.to_string();
        let place = [self.owner.as_str(), conversation, &created, kind, label, text].map(str::as_bytes);
        let handle = Handle::of_artifact(&Digest::of_fields(&place));

        let mut write = Write::to(stored.key, at);
        write.flush = true;
        write.entries.push(Entry {
            handle: handle.clone(),
            kind: EntryKind::Artifact,
            parent: None,
            body: text.into(),
            sent: None,
            meta: log::encode(&ArtifactMeta { kind: kind.to_owned(), label: label.to_owned(), at }),
        });
        self.store.commit(&[write]).map_err(|error| match error {
            StoreError::Conflict => Error::UnknownConversation(conversation.to_owned()),
            error => error.into(),
        })?;

        let kind =
            EventKind::ArtifactCreated { handle: handle.clone(), kind: kind.to_owned(), bytes: text.len() };
        (self.listener)(&self.owner.event(conversation, kind));
        Ok(handle)
    }

    /// A conversation's artifacts, oldest first.
    pub fn artifacts(&self, conversation: &str) -> Result<Vec<Artifact>, Error> {
        let describe = |entry: Entry| {
            let ArtifactMeta { kind, label, at } = log::decode(entry.handle.as_str(), &entry.meta)?;
            Ok(Artifact { handle: entry.handle, kind, label, bytes: entry.body.len(), at })
        };
        self.store
            .entries(&self.open(conversation)?.key, EntryKind::Artifact)?
            .into_iter()
            .map(describe)
            .collect()
    }
}
