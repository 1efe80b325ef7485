//! A conversation's index: brought up to date by a search or in idle time, so that a commit never pays for it.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::slice;

use pleat_core::history::item::Item;
use pleat_core::history::message::{Message, Role};
use pleat_core::history::speakers::Speakers;
use pleat_core::{Dialect, Timestamp};

use super::postings::{self, Batch, Posting};
use super::terms::Term;
use crate::records::{ConversationKey, Entry, EntryKind, SearchQuery};
use crate::sql::{Backend, Guarantee, Row, applied, entries_by_id, sql};
use crate::{Result, StoreError};

/// The limits of one batch, and so of the time for which indexing keeps writers waiting.
const BATCH_BYTES: u64 = 2 << 20;
const BATCH_ENTRIES: usize = 4096;
/// How often a search starts again because an index was dropped under it.
const ATTEMPTS: usize = 10;

/// A query whose rows [`Index::read`] reads.
macro_rules! select_indexes {
    ($rest:literal) => {
        concat!(
            "SELECT id, tenant, name, dialect, index_epoch, indexed_through, indexed_entries, indexed_terms,
             coalesce((SELECT max(id) FROM entries WHERE conversation = conversations.id), 0)
             FROM conversations ",
            $rest
        )
    };
}

/// A conversation, and how far it is indexed.
pub(super) struct Index {
    pub(super) id: i64,
    pub(super) conversation: ConversationKey,
    dialect: Dialect,
    epoch: i64,
    through: i64,
    pub(super) entries: u64,
    pub(super) terms: u64,
    last_entry: i64,
}

impl Index {
    /// The indexes of the conversations that `query` names, holding all that was committed before this call.
    fn all_for(db: &impl Backend, query: &SearchQuery<'_>) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        if let Some(names) = query.conversations {
            let one = select_indexes!("WHERE tenant = ?1 AND name = ?2");
            for name in names {
                found.extend(db.query_one(&sql!(one, query.tenant, name), Self::read)?);
            }
        } else {
            found = db.query(&sql!(select_indexes!("WHERE tenant = ?1"), query.tenant), Self::read)?;
        }
        found.sort_by_key(|index| index.id);
        found.dedup_by_key(|index| index.id);
        found.into_iter().filter_map(|index| index.caught_up(db, &mut || true).transpose()).collect()
    }

    /// Adds batches while `goes_on`. `None` if the conversation is forgotten meanwhile.
    fn caught_up(mut self, db: &impl Backend, goes_on: &mut dyn FnMut() -> bool) -> Result<Option<Self>> {
        let goal = self.last_entry;
        while self.through < goal.min(self.last_entry) && goes_on() {
            self.add_batch(db)?;
            match db.query_one(&sql!(select_indexes!("WHERE id = ?1"), self.id), Self::read)? {
                Some(current) => self = current,
                None => return Ok(None),
            }
        }
        Ok(Some(self))
    }

    /// Does nothing if another search indexed the same entries first, or if any entry was erased meanwhile.
    fn add_batch(&self, db: &impl Backend) -> Result<()> {
        let ids = self.next_entries(db)?;
        let Some(&through) = ids.last() else { return Ok(()) };
        let mut batch = Batch::default();
        for (id, entry) in entries_by_id(db, &ids)? {
            match (entry.kind, self.message_of(&entry)) {
                (EntryKind::Span, _) => {}
                (_, Some(message)) => {
                    let said = said_in(&message);
                    let is_step = message.role == Role::Assistant && said.trim().is_empty();
                    batch.add(id, if is_step { Term::STEP } else { Term::ITEM }, &message.text(), &said);
                }
                (_, None) => batch.add(id, Term::ARTIFACT, &entry.body, ""),
            }
        }
        let blocks = batch.blocks();
        let advance = "UPDATE conversations SET indexed_through = ?4,
                       indexed_entries = indexed_entries + ?5, indexed_terms = indexed_terms + ?6
                       WHERE id = ?1 AND index_epoch = ?2 AND indexed_through = ?3";
        let insert = "INSERT INTO postings (conversation, bucket, block) VALUES (?1, ?2, ?3)";
        applied(db.transact(Guarantee::Ordinary, || {
            let advance =
                sql!(advance, self.id, self.epoch, self.through, through, batch.entries, batch.terms);
            let blocks = blocks.iter().map(|(bucket, block)| sql!(insert, self.id, *bucket, block));
            std::iter::once(advance.required()).chain(blocks)
        }))?;
        Ok(())
    }

    fn next_entries(&self, db: &impl Backend) -> Result<Vec<i64>> {
        let text =
            "SELECT id, CAST(coalesce((SELECT length(bytes) FROM blobs WHERE hash = body), 0) AS BIGINT)
                    FROM entries WHERE conversation = ?1 AND id > ?2 ORDER BY id LIMIT ?3";
        let query = sql!(text, self.id, self.through, BATCH_ENTRIES);
        let sizes = db.query(&query, |row| Ok((row.integer::<i64>()?, row.integer::<u64>()?)))?;
        let mut bytes = 0;
        let fitting = sizes.into_iter().take_while(|(_, size)| {
            let has_room = bytes < BATCH_BYTES;
            bytes += size;
            has_room
        });
        Ok(fitting.map(|(id, _)| id).collect())
    }

    /// What a search sees of one of this conversation's entries.
    pub(super) fn text_of<'a>(&self, entry: &'a Entry) -> Cow<'a, str> {
        let plain = if entry.kind == EntryKind::Span { "" } else { &entry.body };
        self.message_of(entry).map_or(Cow::Borrowed(plain), |message| message.text().into())
    }

    fn message_of(&self, entry: &Entry) -> Option<Message> {
        let item = (entry.kind == EntryKind::Item).then(|| Item::parse(self.dialect, &entry.body))?;
        Some(item.ok()?.message())
    }

    fn read(row: &mut Row<'_>) -> Result<Self> {
        Ok(Self {
            id: row.integer()?,
            conversation: row.conversation_key()?,
            dialect: row.parsed()?,
            epoch: row.integer()?,
            through: row.integer()?,
            entries: row.integer()?,
            terms: row.integer()?,
            last_entry: row.integer()?,
        })
    }
}

/// What a person typed or an agent wrote for them, without thinking, calls, results and the client's notes.
fn said_in(message: &Message) -> String {
    if message.role == Role::Assistant {
        return message.texts().collect::<Vec<_>>().join("\n");
    }
    let typed = Speakers::default().all_typed(slice::from_ref(message));
    typed.into_iter().map(|(_, text)| text + "\n").collect()
}

/// [`Store::index_ahead`](crate::Store::index_ahead).
pub(crate) fn index_ahead(
    db: &impl Backend,
    written_before: Timestamp,
    goes_on: &mut dyn FnMut(usize) -> bool,
) -> Result<()> {
    let behind = select_indexes!(
        "WHERE updated < ?1
         AND indexed_through < (SELECT max(id) FROM entries WHERE conversation = conversations.id)
         ORDER BY updated"
    );
    let mut behind = db.query(&sql!(behind, written_before.0), Index::read)?;
    while let Some(index) = behind.pop() {
        let mut is_stopped = false;
        index.caught_up(db, &mut || {
            is_stopped = !goes_on(behind.len() + 1);
            !is_stopped
        })?;
        if is_stopped {
            break;
        }
    }
    Ok(())
}

/// What one conversation's index holds for a query.
#[derive(Default)]
pub(super) struct Found {
    /// Its items, oldest first, each with its length as the count.
    pub(super) items: Vec<Posting>,
    /// The entries of those items that are an agent's [steps](Term::STEP).
    pub(super) steps: HashSet<i64>,
    /// Its artifacts, like its items.
    pub(super) artifacts: Vec<Posting>,
    /// The postings of the query's terms, each with the index of its term.
    pub(super) postings: Vec<(usize, Posting)>,
}

/// The indexes that `query` names, and by their ids what they hold of the sorted `terms`.
pub(super) fn look_up(
    db: &impl Backend,
    query: &SearchQuery<'_>,
    terms: &[Term],
) -> Result<(Vec<Index>, HashMap<i64, Found>)> {
    let epochs = "SELECT id, index_epoch FROM conversations
                  WHERE id IN (SELECT value FROM json_each(?1) AS value)";
    for _ in 0..ATTEMPTS {
        let indexes = Index::all_for(db, query)?;
        let ids: Vec<_> = indexes.iter().map(|index| index.id).collect();
        let found = postings_of(db, &ids, terms)?;
        // An erasure drops its conversation's index, and the entries that it left must still be found.
        let now = db.query(&sql!(epochs, ids.as_slice()), |row| Ok((row.integer()?, row.integer()?)))?;
        let now: HashMap<i64, i64> = now.into_iter().collect();
        if indexes.iter().all(|index| now.get(&index.id).is_none_or(|epoch| *epoch == index.epoch)) {
            return Ok((indexes, found));
        }
    }
    Err(StoreError::Backend("entries kept being erased during the search: try again".into()))
}

fn postings_of(db: &impl Backend, conversations: &[i64], terms: &[Term]) -> Result<HashMap<i64, Found>> {
    let terms = [&[Term::ITEM, Term::STEP, Term::ARTIFACT], terms].concat();
    let buckets: Vec<_> = terms.iter().copied().map(postings::bucket).collect();
    let text = "SELECT conversation, block FROM postings
                WHERE conversation IN (SELECT value FROM json_each(?1) AS value)
                AND bucket IN (SELECT value FROM json_each(?2) AS value)";
    let blocks = db.query(&sql!(text, conversations, buckets.as_slice()), |row| {
        let (conversation, postings) = (row.integer()?, postings::read(row.bytes()?, &terms));
        Ok((conversation, postings.ok_or_else(|| StoreError::damaged("the index is unreadable"))?))
    })?;
    let mut all = HashMap::<i64, Found>::new();
    for (conversation, postings) in blocks {
        let found = all.entry(conversation).or_default();
        for (term, posting) in postings {
            match term {
                0 => found.items.push(posting),
                1 => {
                    found.items.push(posting);
                    found.steps.insert(posting.entry);
                }
                2 => found.artifacts.push(posting),
                _ => found.postings.push((term - 3, posting)),
            }
        }
    }
    for found in all.values_mut() {
        found.items.sort_unstable_by_key(|item| item.entry);
        found.artifacts.sort_unstable_by_key(|artifact| artifact.entry);
    }
    Ok(all)
}

/// The newest `limit` entries of some conversations, newest first, each after its conversation.
pub(super) fn newest_entries(
    db: &impl Backend,
    conversations: &[i64],
    limit: usize,
) -> Result<Vec<(i64, i64)>> {
    // With a bare `id`, the planner might walk the entries of all conversations to save itself a sort.
    let text = "SELECT conversation, id FROM entries
                WHERE conversation IN (SELECT value FROM json_each(?1) AS value) ORDER BY id + 0 DESC LIMIT ?2";
    db.query(&sql!(text, conversations, limit), |row| Ok((row.integer()?, row.integer()?)))
}
