//! Appending. An item is written once, in its final form, before any model is called.

use std::fmt::Display;

use pleat_core::dialect::edit;
use pleat_core::dialect::fields::Fields;
use pleat_core::history::item::Item;
use pleat_core::history::message::Role;
use pleat_core::history::opening;
use pleat_core::history::speakers::Speakers;
use pleat_core::{Dialect, Digest, wire::request};
use pleat_store::Write;

use super::history::{Snapshot, send_key};
use super::item::{self, Sending};
use super::{Conversation, NewItem, StoredItem};
use crate::engine::inject::{self, Injection, Surroundings};
use crate::engine::profile::ModelProfile;
use crate::log::history::Record;
use crate::log::records::{ConversationState, ItemMeta};
use crate::{Error, EventKind, PrepareOptions};

/// Items that are ready to be stored.
pub(super) struct Batch {
    records: Vec<Record>,
    /// The link of the item that they follow.
    after: Option<Digest>,
    events: Vec<EventKind>,
}

impl Conversation {
    /// Appends an item. If a person typed it, the Engine's assembler adds context to its sent form.
    pub fn append(&self, item: impl Into<NewItem>) -> Result<StoredItem, Error> {
        self.extend([item])?.pop().ok_or_else(|| Error::Invalid("there is no item to append".to_owned()))
    }

    /// Appends several items, all or none. In Messages, [results](NewItem::result) in a row become one item.
    pub fn extend(
        &self,
        items: impl IntoIterator<Item = impl Into<NewItem>>,
    ) -> Result<Vec<StoredItem>, Error> {
        let items = parsed(self.dialect, items)?;
        self.change(|snapshot| {
            let (mut state, kept) = (snapshot.state.clone(), snapshot.history.len());
            let batch = self.batch(snapshot, kept, &items)?;
            batch.update(&mut state, self.engine.config().speakers());
            self.commit(snapshot.write(&self.engine, &state), batch)
        })
    }

    /// Appends the model's part of a reply: the whole `body` of a request that was not streamed.
    pub fn append_reply(&self, body: &[u8]) -> Result<Vec<StoredItem>, Error> {
        let items = edit::reply_items(self.dialect, request::validate(body)?);
        if items.is_empty() {
            return Err(Error::Invalid(format!("the body holds no reply of the {} dialect", self.dialect)));
        }
        self.extend(items.into_iter().map(NewItem::json))
    }

    /// Gives `item` the sent form that it turned out to have. Returns `false`, and changes nothing, if it is no
    /// longer the item that the caller saw: it was popped, rewritten or given a sent form since.
    pub fn attach_sent(&self, item: &StoredItem, sent: impl Display) -> Result<bool, Error> {
        let sent = sent.to_string();
        self.change(|snapshot| {
            let found =
                snapshot.history.position_of(&item.handle).map(|position| snapshot.history.record(position));
            let Some(mut record) =
                found.filter(|record| StoredItem::of(record) == *item && record.sent.is_none())
            else {
                return Ok(false);
            };
            record.sent = item::sent_form(&record.display, &sent)?;

            let mut state = snapshot.state.clone();
            state.owned.get_or_insert_default().edition += 1;
            let mut write = snapshot.write(&self.engine, &state);
            write.replaced_entries.push(record.entry(snapshot.history.link_before(record.meta.position)));
            self.engine.store().commit(&[write])?;
            Ok(true)
        })
    }

    /// Makes records of `items`, to follow the first `kept` items of the history.
    pub(super) fn batch(
        &self,
        snapshot: &Snapshot,
        kept: usize,
        items: &[(Item, Sending)],
    ) -> Result<Batch, Error> {
        let (at, after) = (self.engine.now(), snapshot.history.link_before(kept).copied());
        let mut batch = Batch { records: Vec::new(), after, events: Vec::new() };
        // Context is for the turn that the model is about to take, and not for history that is being imported.
        let live = items.iter().rposition(|(item, _)| matches!(item.role(), Role::User | Role::Assistant));
        for (index, (display, sending)) in items.iter().enumerate() {
            let previous = batch
                .records
                .last()
                .map(Record::outgoing)
                .or(snapshot.history.chain().items()[..kept].last());
            let (sent, injected) = match sending {
                Sending::Elsewhere => (None, None),
                Sending::Given(json) => (item::sent_form(display, json)?, None),
                Sending::Assembled(notes) => {
                    let is_live =
                        live == Some(index) && display.role() == Role::User && self.engine.assembles();
                    let context = is_live
                        .then(|| self.context(snapshot, kept, display, previous, &mut batch.events))
                        .transpose()?
                        .flatten();
                    let noted =
                        notes.iter().fold(display.clone(), |item, note| edit::with_text_after(&item, note));
                    let sent =
                        context.as_ref().map_or_else(|| noted.clone(), |context| context.added_to(&noted));
                    ((sent != *display).then_some(sent), context.map(|context| context.record))
                }
            };
            let before =
                batch.records.last().map(|record| record.meta.link).or(after).unwrap_or(Digest([0; 32]));
            let occasion =
                Digest::of_fields(&[&snapshot.revision.to_le_bytes(), &at.0.to_le_bytes(), &display.id().0]);
            let link = send_key(&snapshot.key, &before).chain(&occasion);
            let meta = ItemMeta { position: kept + index, link, at, injected, expired: false };
            batch.records.push(Record { display: display.clone(), sent, meta });
        }
        Ok(batch)
    }

    fn context(
        &self,
        snapshot: &Snapshot,
        kept: usize,
        item: &Item,
        previous: Option<&Item>,
        events: &mut Vec<EventKind>,
    ) -> Result<Option<Injection>, Error> {
        let (engine, head, history) = (&self.engine, self.head(), &snapshot.history);
        let fields = Fields::of(&head.envelope, &[]);
        let (profile, facts) = (
            ModelProfile::of(engine, &fields, &PrepareOptions::new())?,
            engine.head_facts(&head, history.chain().items()),
        );
        let room = profile.plain_budget(&fields, facts.system + facts.tools).room;
        let cut = snapshot.inherited(engine)?.base.map_or(0, |base| base.in_force.overlay.cut());

        let in_view = inject::fingerprints_in_view(
            history.injected.range(cut.min(kept)..kept),
            history.injected.range(..kept),
        );
        let around =
            Surroundings { session: Some(&snapshot.key.id), tools: &facts.tool_names, room, in_view };
        Ok(engine.context_for(item, previous, &around, events))
    }

    /// Commits `write` with the items of `batch`.
    pub(super) fn commit(&self, mut write: Write, batch: Batch) -> Result<Vec<StoredItem>, Error> {
        let links = [batch.after.as_ref()]
            .into_iter()
            .chain(batch.records.iter().map(|record| Some(&record.meta.link)));
        write
            .entries
            .extend(batch.records.iter().zip(links).map(|(record, previous)| record.entry(previous)));
        let id = write.conversation.id.clone();
        self.engine.store().commit(&[write])?;
        batch.events.into_iter().for_each(|event| self.engine.emit(&id, event));
        Ok(batch.records.iter().map(StoredItem::of).collect())
    }
}

impl Batch {
    /// Makes `state` that of a conversation that ends with this batch.
    pub(super) fn update(&self, state: &mut ConversationState, speakers: &Speakers) {
        if state.title.is_empty() {
            state.title = opening::title(
                &self.records.iter().map(|record| record.display.clone()).collect::<Vec<_>>(),
                speakers,
            );
        }
        if let Some(last) = self.records.last() {
            let owned = state.owned.get_or_insert_default();
            (owned.tip, owned.len) = (Some(last.handle()), last.meta.position + 1);
        }
    }
}

pub(super) fn parsed(
    dialect: Dialect,
    items: impl IntoIterator<Item = impl Into<NewItem>>,
) -> Result<Vec<(Item, Sending)>, Error> {
    let mut parsed: Vec<(Item, Sending)> = Vec::new();
    let mut follows_a_result = false;
    for new in items.into_iter().map(Into::into) {
        let (item, is_result) = (new.display(dialect)?, new.is_result());
        if matches!(&new.sending, Sending::Assembled(notes) if !notes.is_empty()) && item.role() != Role::User
        {
            return Err(Error::Invalid("only a user's message can take a note".to_owned()));
        }
        match parsed.last_mut().filter(|_| is_result && follows_a_result && edit::batches_results(dialect)) {
            Some((batch, _)) => *batch = edit::joined(batch, &item),
            None => parsed.push((item, new.sending)),
        }
        follows_a_result = is_result;
    }
    Ok(parsed)
}
