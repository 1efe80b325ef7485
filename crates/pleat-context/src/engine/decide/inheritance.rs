//! Gets a fold the ledger that it goes on from.
//!
//! Loading that and reading the folded span into it is half of a fold's work. So while a narrative is written ahead of
//! its fold, another thread does this too. A fold uses the result only if it would have read the same items itself.
//! The ledger is then as two folds would have left it: one that is full may have dropped other entries than after one.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread::JoinHandle;

use lru::LruCache;
use parking_lot::Mutex;
use pleat_core::checkpoint::Ledger;
use pleat_core::history::overlay::Overlay;
use pleat_core::plan::cut::Cut;
use pleat_core::plan::ladder::{self, Inheritance, RetiringSpan};
use pleat_core::{Digest, Handle};
use pleat_store::{ConversationKey, Store};

use super::story::PreviousFold;
use super::{Context, State};
use crate::engine::inject;
use crate::log::packed::{self, Unpacked};
use crate::log::records::UserOrder;
use crate::log::{self, Kind};
use crate::{Error, caller};

/// Each takes about a megabyte.
const MOST_READ_AHEAD: NonZeroUsize = NonZeroUsize::MIN.saturating_add(15);

/// The ledgers that are read ahead for folds that are near.
pub(crate) struct ReadAhead(Mutex<LruCache<ConversationKey, PendingLedger>>);

struct PendingLedger {
    cut: usize,
    /// The conversation that has the stored ledger, the id of that, and the id of the span that is read into it.
    sources: (ConversationKey, Option<Digest>, Digest),
    reader: JoinHandle<Result<LoadedLedger, Error>>,
}

struct LoadedLedger {
    ledger: Ledger,
    stored: Option<Unpacked>,
}

impl Default for ReadAhead {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(MOST_READ_AHEAD)))
    }
}

/// What a fold of `overlay` at `cut` goes on from, and its ledger as this conversation has stored it.
pub(super) fn for_fold(
    context: &Context<'_>,
    state: &State,
    (overlay, cut): (&Overlay, Cut),
    previous: &mut PreviousFold,
) -> Result<(Inheritance, Option<Unpacked>), Error> {
    let (engine, owner) = (context.input.engine, owner(context, state));
    let take = || engine.shared.read_ahead.0.lock().pop(context.input.conversation);
    let pending = (!context.input.options.dry_run).then(take).flatten().filter(|pending| {
        let span = || span_up_to(context, state, overlay, previous, pending.cut);
        pending.cut <= cut.position() && pending.sources == (owner.clone(), previous.ledger, span().id())
    });
    let read_ahead = pending.and_then(|pending| Some((pending.cut, pending.reader.join().ok()?.ok()?)));
    let (read_ahead_to, LoadedLedger { mut ledger, stored }) = match read_ahead {
        Some(read_ahead) => read_ahead,
        None => (0, load(engine.store(), owner, previous.ledger, previous.handed_ledger.take())?),
    };
    let unpinned = UserOrder::pins(context.input.orders).into_iter().filter(|(_, is_pinned)| !is_pinned);
    unpinned.for_each(|(link, _)| ledger.unpin(Handle::of_item(&link).as_str()));
    let inheritance = Inheritance {
        ledger,
        read_ahead_to,
        briefed: briefed_at(state),
        first_item: previous.first_item.clone(),
        attachments: inject::attachments(context.injected(&state.in_force)),
    };
    Ok((inheritance, stored.filter(|_| owner == context.input.conversation)))
}

/// Begins to read what a fold would now enter in the ledger.
pub(super) fn read_ahead(context: &Context<'_>, state: &State, previous: PreviousFold) {
    let overlay = &state.in_force.overlay;
    let Some(cut) = ladder::present_cut(&context.scene, overlay).map(Cut::position) else { return };
    let span = span_up_to(context, state, overlay, &previous, cut);
    let sources = (owner(context, state).clone(), previous.ledger, span.id());

    let (engine, owner, head) =
        (context.input.engine.clone(), owner(context, state).clone(), Arc::clone(context.head));
    let read = move || {
        let mut loaded = load(engine.store(), &owner, previous.ledger, previous.handed_ledger)?;
        span.enter_in(&mut loaded.ledger, &head.shapes, engine.config().speakers());
        Ok(loaded)
    };
    if let Ok(reader) = caller::spawn("pleat-ledger", read) {
        let pending = PendingLedger { cut, sources, reader };
        context.input.engine.shared.read_ahead.0.lock().put(context.input.conversation.clone(), pending);
    }
}

/// The ledger that `owner` has stored as `id`, or else the one that was `handed` over, or else an empty one.
fn load(
    store: &dyn Store,
    owner: &ConversationKey,
    id: Option<Digest>,
    handed: Option<Ledger>,
) -> Result<LoadedLedger, Error> {
    let Some(id) = id else { return Ok(LoadedLedger { ledger: handed.unwrap_or_default(), stored: None }) };
    let stored = packed::load(store, owner, &Kind::Ledger.name(&id))?;
    Ok(LoadedLedger {
        ledger: log::decode(&stored.document.name, &stored.document.bytes)?,
        stored: Some(stored),
    })
}

/// The conversation that has the last fold's ledger.
fn owner<'a>(context: &Context<'a>, state: &State) -> &'a ConversationKey {
    context.resumed(&state.in_force).map_or(context.holder(), |resumed| &resumed.conversation)
}

fn span_up_to(
    context: &Context<'_>,
    state: &State,
    overlay: &Overlay,
    previous: &PreviousFold,
    cut: usize,
) -> RetiringSpan {
    RetiringSpan::of(&context.scene, overlay, &previous.first_item, briefed_at(state), overlay.cut()..cut)
}

fn briefed_at(state: &State) -> Option<usize> {
    state.branch.briefed.as_ref().map(|briefed| briefed.position)
}
