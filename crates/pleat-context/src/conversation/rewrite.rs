//! Rewrites: the one way in which stored items change.
//!
//! A rewrite replaces both forms of an item and erases all that was derived from the history, so the old
//! bytes can go out neither in a checkpoint nor through recall. The next request writes the checkpoint again.

use std::fmt::Display;

use pleat_core::Handle;
use pleat_core::dialect::edit;
use pleat_core::history::item::Item;
use pleat_core::history::message::Role;
use pleat_core::history::opening;
use pleat_core::history::speakers::Speakers;
use pleat_store::{Entry, EntryKind, Write};
use regex::{NoExpand, Regex, RegexBuilder};

use super::history::Snapshot;
use super::{Conversation, item};
use crate::log::history::Record;
use crate::log::records::{ArtifactMeta, ConversationState, Relation, UserOrder};
use crate::{Config, Error, log};

const MEDIA_REMOVED: &str = "[removed]";
const EXPIRED: &str = "[an approval given here has expired: ask again before acting on it]";

/// A change to stored items, for [`Conversation::rewrite`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Rewrite(Change);

#[derive(Clone, Debug)]
enum Change {
    Redact { text: String, with: String },
    StripMedia(Handle),
    Replace(Handle, String),
    MergeWithNext(Handle),
    Expire(Vec<Handle>, Regex),
}

impl Rewrite {
    /// Replaces `text` wherever it stands: in messages, results, calls' arguments and artifacts.
    pub fn redact(text: impl Into<String>, with: impl Into<String>) -> Self {
        Self(Change::Redact { text: text.into(), with: with.into() })
    }

    /// Removes the images and documents of `item`.
    pub fn strip_media(item: &Handle) -> Self {
        Self(Change::StripMedia(item.clone()))
    }

    /// Puts `json` in place of both forms of `item`. It must have the same role, calls and results.
    pub fn replace(item: &Handle, json: impl Display) -> Self {
        Self(Change::Replace(item.clone(), json.to_string()))
    }

    /// Makes one message of `item` and the next, which must be messages of one role. It keeps `item`'s handle.
    pub fn merge_with_next(item: &Handle) -> Self {
        Self(Change::MergeWithNext(item.clone()))
    }
}

impl Conversation {
    /// Changes stored items, here and in the conversations that a fold ended on the way here. Returns whether
    /// anything changed. Forks keep their own copies.
    pub fn rewrite(&self, Rewrite(change): &Rewrite) -> Result<bool, Error> {
        self.change(|snapshot| {
            change.check(snapshot)?;
            let mut writes = Vec::from_iter(self.rewritten(snapshot, change)?);
            let mut parent = snapshot.state.parent.clone();
            while let Some(ended) = parent.filter(|parent| parent.relation == Relation::Compacted) {
                let mut ancestor = Snapshot::unborn(self.engine.key(&ended.id), self.dialect);
                match ancestor.refresh(&self.engine) {
                    Err(Error::UnknownConversation(_)) => break,
                    outcome => outcome?,
                }
                writes.extend(self.rewritten(&ancestor, change)?);
                parent = ancestor.state.parent;
            }
            if !writes.is_empty() {
                self.engine.store().commit(&writes)?;
            }
            Ok(!writes.is_empty())
        })
    }

    /// Makes void each confirmation of a dangerous action that is older than the settings allow, and returns whether
    /// there was one. Preparing a request does this, so call it only before you send [`items`](Self::items) yourself.
    pub fn expire_confirmations(&self) -> Result<bool, Error> {
        let Some((phrases, lifetime)) = self.engine.config().confirmations() else { return Ok(false) };
        let Snapshot { history, confirmations, .. } = self.snapshot()?;
        let records = confirmations.iter().map(|position| history.record(*position));
        let stale: Vec<_> = records
            .filter(|record| self.engine.now().since(record.meta.at) >= lifetime)
            .map(|record| record.handle())
            .collect();
        if stale.is_empty() {
            return Ok(false);
        }
        let phrases = phrases.iter().map(|phrase| regex::escape(phrase)).collect::<Vec<_>>().join("|");
        let phrases = RegexBuilder::new(&phrases)
            .case_insensitive(true)
            .build()
            .map_err(|cause| Error::Invalid(cause.to_string()))?;
        self.rewrite(&Rewrite(Change::Expire(stale, phrases)))
    }

    fn rewritten(&self, snapshot: &Snapshot, change: &Change) -> Result<Option<Write>, Error> {
        let (store, history) = (self.engine.store(), &snapshot.history);
        let mut records: Vec<_> = (0..history.len()).map(|position| history.record(position)).collect();
        let removed = change.apply(&mut records)?;
        let previous = |position: usize| records[..position].last().map(|record| &record.meta.link);
        let entries =
            records.iter().enumerate().map(|(position, record)| (position, record.entry(previous(position))));
        let is_changed = |(position, entry): &(usize, Entry)| {
            *entry != history.record(*position).entry(history.link_before(*position))
        };
        let mut replaced: Vec<_> = entries.filter(is_changed).map(|(_, entry)| entry).collect();
        for artifact in store.entries(&snapshot.key, EntryKind::Artifact)? {
            replaced.extend(change.artifact(artifact)?);
        }
        if replaced.is_empty() {
            return Ok(None);
        }

        let cut = self.cut_in_force(snapshot)?;
        let cut = cut - removed.iter().filter(|record| record.meta.position < cut).count();
        let mut write = snapshot
            .write(&self.engine, &state_after(snapshot, &records, cut, self.engine.config().speakers()));
        let spans = store.entries(&snapshot.key, EntryKind::Span)?.into_iter().map(|span| span.handle);
        write.erase.entries = spans.chain(removed.iter().map(Record::handle)).collect();
        (write.erase.derived, write.replaced_entries) = (true, replaced);
        Ok(Some(write))
    }

    /// Where the checkpoint ends, or will once an earlier rewrite has had it written again.
    fn cut_in_force(&self, snapshot: &Snapshot) -> Result<usize, Error> {
        let ordered = snapshot
            .state
            .orders
            .iter()
            .find_map(|order| if let UserOrder::Rebuild { cut } = order { Some(*cut) } else { None });
        Ok(snapshot
            .inherited(&self.engine)?
            .base
            .map(|base| base.in_force.overlay.cut())
            .or(ordered)
            .unwrap_or(0))
    }
}

fn state_after(
    snapshot: &Snapshot,
    records: &[Record],
    cut: usize,
    speakers: &Speakers,
) -> ConversationState {
    let mut state = snapshot.state.clone();
    state.title = opening::title(
        &records.iter().take(16).map(|record| record.display.clone()).collect::<Vec<_>>(),
        speakers,
    );
    state.orders.retain(|order| matches!(order, UserOrder::Pin { .. } | UserOrder::Unpin { .. }));
    state.orders.push(UserOrder::Rebuild { cut });
    let owned = state.owned.get_or_insert_default();
    (owned.tip, owned.len, owned.edition) =
        (records.last().map(Record::handle), records.len(), owned.edition + 1);
    state
}

impl Change {
    fn check(&self, snapshot: &Snapshot) -> Result<(), Error> {
        match self {
            Self::Redact { text, .. } if text.is_empty() => {
                Err(Error::Invalid("the text to redact is empty".to_owned()))
            }
            Self::StripMedia(item) | Self::Replace(item, _) | Self::MergeWithNext(item) => {
                snapshot.history.position_of(item).map(drop).ok_or_else(|| Error::UnknownHandle(item.clone()))
            }
            Self::Redact { .. } | Self::Expire(..) => Ok(()),
        }
    }

    /// Changes `records`, and returns the one that it removed.
    fn apply(&self, records: &mut Vec<Record>) -> Result<Option<Record>, Error> {
        if let Self::MergeWithNext(item) = self {
            let position = records.iter().position(|record| record.handle() == *item);
            return position.map(|position| merge(records, position)).transpose();
        }
        for record in records {
            match self {
                Self::Redact { text, with } => {
                    let redact = |found: &str| found.contains(text).then(|| found.replace(text, with));
                    in_both_forms(record, |item| edit::replace_strings(item, redact));
                    let skills = record.meta.injected.iter_mut().flat_map(|injected| &mut injected.skills);
                    skills.for_each(|skill| skill.text = skill.text.replace(text, with));
                }
                Self::StripMedia(item) if record.handle() == *item => {
                    in_both_forms(record, |item| {
                        edit::replace_media(item, |_| Some(MEDIA_REMOVED.to_owned()))
                    });
                }
                Self::Replace(item, json) if record.handle() == *item => {
                    record.display =
                        item::sent_form(&record.display, json)?.unwrap_or_else(|| record.display.clone());
                    (record.sent, record.meta.injected) = (None, None);
                }
                Self::Expire(items, phrases) if items.contains(&record.handle()) => {
                    in_both_forms(record, |item| {
                        edit::replace_texts(item, |text| {
                            Some(phrases.replace_all(text, NoExpand(EXPIRED)).into())
                        })
                    });
                    record.meta.expired = true;
                }
                _ => {}
            }
        }
        Ok(None)
    }

    fn artifact(&self, entry: Entry) -> Result<Option<Entry>, Error> {
        let Self::Redact { text, with } = self else { return Ok(None) };
        let meta: ArtifactMeta = log::decode(entry.handle.as_str(), &entry.meta)?;
        let holds_it = entry.body.contains(text) || meta.label.contains(text);
        let meta = log::encode(&ArtifactMeta { label: meta.label.replace(text, with), ..meta });
        Ok(holds_it.then(|| Entry { body: entry.body.replace(text, with).into(), meta, ..entry }))
    }
}

fn in_both_forms(record: &mut Record, change: impl Fn(&Item) -> Option<Item>) {
    for form in [&mut record.display].into_iter().chain(&mut record.sent) {
        *form = change(form).unwrap_or_else(|| form.clone());
    }
    record.sent = record.sent.take().filter(|sent| *sent != record.display);
}

/// Joins the record after `position` to it, and returns the one that went.
fn merge(records: &mut Vec<Record>, position: usize) -> Result<Record, Error> {
    let is_message = |item: &Item| {
        item.role() != Role::Tool
            && item.calls().is_empty()
            && !item.has_thinking()
            && item.message().texts().next().is_some()
    };
    let role = records[position].display.role();
    let pair = records.get(position..position + 2).unwrap_or_default();
    if pair.is_empty()
        || !pair.iter().all(|record| record.display.role() == role && is_message(&record.display))
    {
        return Err(Error::Invalid(
            "only two messages of one role, without calls or thinking, can be merged".to_owned(),
        ));
    }
    let second = records.remove(position + 1);
    let first = &mut records[position];
    first.sent = (first.sent.is_some() || second.sent.is_some())
        .then(|| edit::joined(first.outgoing(), second.outgoing()));
    first.display = edit::joined(&first.display, &second.display);
    if let Some(more) = second.meta.injected.clone() {
        let injected = first.meta.injected.get_or_insert_default();
        injected.fingerprints.extend(more.fingerprints);
        injected.skills.extend(more.skills);
    }
    records[position + 1..].iter_mut().for_each(|record| record.meta.position -= 1);
    Ok(second)
}

/// Whether the person confirms a dangerous action in `item`, by one of the configured phrases.
pub(super) fn confirms(config: &Config, item: &Item) -> bool {
    let Some((phrases, _)) =
        config.confirmations().filter(|_| matches!(item.role(), Role::User | Role::Tool))
    else {
        return false;
    };
    item.message()
        .texts()
        .map(str::to_lowercase)
        .any(|text| phrases.iter().any(|phrase| text.contains(&phrase.to_lowercase())))
}
