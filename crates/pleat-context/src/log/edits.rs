//! A client's edits in the store. Each send lists what it changed, and each new form of an item is a document.

use std::collections::HashMap;

use pleat_core::history::chain::Chain;
use pleat_core::history::continuity::{Change, EditedHistory, Revision};
use pleat_core::history::item::Item;
use pleat_core::{Dialect, Digest, Handle, Timestamp};
use pleat_store::{ConversationKey, Document, Entry, Store, Write};

use super::Kind;
use super::records::{ItemMeta, SendState, StoredRevision};
use crate::Error;

/// A clock would store its whole item again at every call, for nothing that anyone will look for.
fn is_stored(change: Change) -> bool {
    change != Change::Clock
}

pub(crate) fn listed(revisions: &[Revision]) -> Vec<StoredRevision> {
    let listed = |Revision { position, change, sent, own }: &Revision| StoredRevision {
        position: *position,
        change: *change,
        sent: sent.iter().map(|item| *item.id()).collect(),
        own: *own,
    };
    revisions.iter().map(listed).collect()
}

/// Adds the new forms of `revisions` to `write`. One with new text can also be searched and read, by a handle of its own.
pub(crate) fn store_forms(write: &mut Write, chain: Chain<'_>, revisions: &[Revision]) {
    for revision in revisions.iter().filter(|revision| is_stored(revision.change)) {
        let document = |item: &Item| Document { name: Kind::Form.name(item.id()), bytes: item.raw().into() };
        write.documents.extend(revision.sent.iter().map(document));
        if revision.change >= Change::Inserted {
            let is_new = |item: &&Item| {
                revision.change > Change::Inserted
                    || revision.sent.len() == 1
                    || item.id() != chain.items()[revision.position].id()
            };
            let entries = revision
                .sent
                .iter()
                .filter(is_new)
                .map(|item| entry(chain, revision.position, item, write.at));
            write.entries.extend(entries.collect::<Vec<_>>());
        }
    }
}

fn entry(chain: Chain<'_>, position: usize, item: &Item, at: Timestamp) -> Entry {
    let link = chain.links()[position];
    let meta = ItemMeta { position, link, at, injected: None, expired: false };
    Entry {
        handle: Handle::of_item(&Digest::of_fields(&[b"form", &link.0, &item.id().0])),
        ..super::item_entry(&meta, chain.links()[..position].last(), item, None)
    }
}

/// `first_forms` with the edits that were made by `line`: a send and those that it descends from, newest first.
pub(crate) fn replayed<'s>(
    store: &dyn Store,
    conversation: &ConversationKey,
    dialect: Dialect,
    first_forms: Chain<'_>,
    line: impl Iterator<Item = &'s SendState>,
) -> Result<EditedHistory, Error> {
    let mut history = EditedHistory::of(first_forms);
    let newest_first: Vec<_> = line.map_while(|send| send.edits.as_ref()).collect();
    if newest_first.is_empty() {
        return Ok(history);
    }
    let documents = store.documents(conversation, Kind::Form.prefix())?;
    let forms: HashMap<_, _> = documents.iter().map(|form| (&form.name, &form.bytes)).collect();
    let form = |id: &Digest| {
        let name = Kind::Form.name(id);
        let bytes = forms.get(&name).ok_or_else(|| Error::damaged(&name, "it is missing"))?;
        Item::parse(dialect, &String::from_utf8_lossy(bytes)).map_err(|cause| Error::damaged(&name, cause))
    };
    for edits in newest_first.into_iter().rev() {
        let chain = history.chain();
        let revision = |&StoredRevision { position, change, ref sent, own }: &StoredRevision| {
            let sent = if is_stored(change) {
                sent.iter().map(form).collect::<Result<_, _>>()?
            } else {
                chain.sent(position).to_vec()
            };
            Ok(Revision { position, change, sent, own })
        };
        let known = edits.revisions.iter().filter(|revision| revision.position < chain.len());
        let revisions = known.map(revision).collect::<Result<Vec<_>, Error>>()?;
        history.revise(&revisions);
    }
    Ok(history)
}
