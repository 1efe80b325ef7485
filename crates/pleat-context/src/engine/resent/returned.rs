//! Knows pleat's own output when it comes back as input, by its hashes and never by its wording.

use std::collections::BTreeMap;

use pleat_core::Handle;
use pleat_core::history::chain::Chain;
use pleat_core::history::item::Item;
use pleat_core::history::message::Role;
use pleat_store::ConversationKey;
use serde::de::DeserializeOwned;

use crate::Engine;
use crate::Error;
use crate::log::records::{CheckpointRecord, Injected, StandInRecord};
use crate::log::{self, Kind};

/// Each item that might be a stand-in costs a query, so only this many of the newest are looked up.
const MOST_CANDIDATES: usize = 256;

/// A checkpoint of pleat's own that opens a history.
#[derive(Debug)]
pub(crate) struct Resumed {
    pub(crate) conversation: ConversationKey,
    pub(crate) record: CheckpointRecord,
}

/// The items of a history that pleat shortened or added to, for another conversation.
#[derive(Debug, Default)]
pub(crate) struct StandIns {
    /// The conversation that has the original of the newest.
    pub(crate) source: Option<ConversationKey>,
    /// What was added, by position.
    pub(crate) injected: BTreeMap<usize, Injected>,
}

pub(crate) fn resumed(engine: &Engine, chain: Chain<'_>) -> Result<Option<Resumed>, Error> {
    let Some(first) = chain.items().first() else { return Ok(None) };
    Ok(find(engine, Kind::Checkpoint, first)?.map(|(conversation, record)| Resumed { conversation, record }))
}

pub(crate) fn stand_ins(engine: &Engine, chain: Chain<'_>) -> Result<StandIns, Error> {
    let is_candidate = |(_, item): &(usize, &Item)| match item.role() {
        Role::User if engine.assembles() => true,
        Role::User | Role::Tool => item.raw().contains(Handle::PREFIX),
        _ => false,
    };
    let mut found = StandIns::default();
    for (position, item) in chain.items().iter().enumerate().rev().filter(is_candidate).take(MOST_CANDIDATES)
    {
        if let Some((conversation, StandInRecord { injected })) = find(engine, Kind::StandIn, item)? {
            found.source.get_or_insert(conversation);
            found.injected.extend(injected.map(|injected| (position, injected)));
        }
    }
    Ok(found)
}

fn find<T: DeserializeOwned>(
    engine: &Engine,
    kind: Kind,
    item: &Item,
) -> Result<Option<(ConversationKey, T)>, Error> {
    let name = kind.name(item.id());
    let found = engine.store().find_document(engine.namespace(), &name)?;
    found.map(|(conversation, bytes)| Ok((conversation, log::decode(&name, &bytes)?))).transpose()
}
