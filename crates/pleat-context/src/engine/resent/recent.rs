//! The latest request of each live conversation, so that the next one need only parse what is new.
//!
//! This is a cache and nothing else: every use compares bytes or hashes first, and a miss only costs time.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use memchr::memmem;
use parking_lot::Mutex;
use pleat_core::Digest;
use pleat_core::history::chain::Chain;
use pleat_core::history::continuity::EditedHistory;
use pleat_core::history::item::Item;
use pleat_core::wire::request::{Envelope, Request};

use crate::log::InForce;

/// The largest request comes on top, so that a history of any size outlasts the small requests between its calls.
const MOST_BYTES: usize = 64 * 1024 * 1024;
const MOST_REQUESTS: usize = 2_048;
/// What an item costs beyond its bytes, with its link.
const ITEM_OVERHEAD: usize = 200;
/// Clients rewrite their last items as they move cache marks and reminders along.
const UNSETTLED_ITEMS: usize = 8;
/// Where an edit has shifted a history, so many of the newest requests are searched for in so much of its end.
const SEARCHED_REQUESTS: usize = 32;
const SEARCHED_BYTES: usize = 256 * 1024;
/// The end of an item that is searched for. It holds a call's id or the last of a reply.
const NEEDLE_BYTES: usize = 256;

#[derive(Default)]
pub(crate) struct Recent(Mutex<Held>);

#[derive(Default)]
struct Held {
    newest_first: VecDeque<Arc<Remembered>>,
    /// How many of them have each envelope, by its address. An agent's conversations share one, which counts once.
    envelopes: HashMap<usize, usize>,
    bytes: usize,
}

/// One request, parsed, linked and decided.
pub(super) struct Remembered {
    root: Digest,
    pub(super) request: Request,
    links: Vec<Digest>,
    pub(super) outcome: Outcome,
    /// The offset from the first item, and the index, of an item near the end that should come again.
    landmark: (usize, usize),
    /// Its size without its envelope.
    bytes: usize,
}

/// What came of a request.
pub(super) struct Outcome {
    /// The key and the attempt of its send, if it was recorded.
    pub(super) send: Option<(Digest, u32)>,
    /// Those of the send that it inherited from.
    pub(super) base: Option<(Digest, u32)>,
    pub(super) in_force: Arc<InForce>,
    pub(super) edited: Option<Arc<EditedHistory>>,
}

impl Recent {
    /// The request that a body most likely goes on from, given the body from its first item on.
    pub(super) fn find(&self, root: &Digest, history: &[u8]) -> Option<Arc<Remembered>> {
        let held = self.0.lock();
        let in_scope = || held.newest_first.iter().filter(|known| known.root == *root);
        let in_place = in_scope()
            .filter(|known| known.has_landmark_in(history))
            .rev()
            .max_by_key(|known| known.landmark);
        // One that only opens alike must not hide the request of a client that edits what follows.
        if let Some(known) = in_place.filter(|known| 2 * known.bytes > history.len()) {
            return Some(Arc::clone(known));
        }
        let in_place = in_place.cloned();
        let newest: Vec<_> = in_scope().take(SEARCHED_REQUESTS).cloned().collect();
        drop(held);
        let end = &history[history.len().saturating_sub(SEARCHED_BYTES)..];
        newest.into_iter().find(|known| known.has_last_reply_in(end)).or(in_place)
    }

    /// The envelope of a recent request that is the same as `body` up to its history.
    pub(super) fn envelope_that_opens(&self, body: &[u8]) -> Option<Envelope> {
        let newest: Vec<_> = self.0.lock().newest_first.iter().take(SEARCHED_REQUESTS).cloned().collect();
        newest.iter().map(|known| known.request.envelope()).find(|envelope| envelope.opens(body)).cloned()
    }

    /// Like [`find`](Self::find), for a request that is parsed already.
    pub(super) fn find_parsed(&self, root: &Digest, items: &[Item]) -> Option<Arc<Remembered>> {
        let has_landmark =
            |known: &Remembered| known.request.items().get(known.landmark.1) == items.get(known.landmark.1);
        self.0.lock().newest_first.iter().find(|known| known.root == *root && has_landmark(known)).cloned()
    }

    /// The request that was recorded as `send`.
    pub(super) fn of_send(&self, send: (Digest, u32)) -> Option<Arc<Remembered>> {
        self.0.lock().newest_first.iter().find(|known| known.outcome.send == Some(send)).cloned()
    }

    /// Forgets the requests of one scope.
    pub(super) fn forget(&self, root: &Digest) {
        let mut held = self.0.lock();
        while let Some(place) = held.newest_first.iter().position(|known| known.root == *root) {
            held.take(place);
        }
    }

    /// Remembers a request, in place of the one that it inherited from, and of the `earlier` one if it goes on from that.
    pub(super) fn remember(&self, latest: Remembered, earlier: Option<&Arc<Remembered>>) {
        let earlier = earlier.filter(|earlier| latest.goes_on_from(earlier));
        let is_superseded = |known: &Arc<Remembered>| {
            earlier.is_some_and(|earlier| Arc::ptr_eq(known, earlier))
                || (latest.outcome.base.is_some() && known.outcome.send == latest.outcome.base)
        };
        let mut held = self.0.lock();
        let mut gone = Vec::new();
        while let Some(place) = held.newest_first.iter().position(is_superseded) {
            gone.extend(held.take(place));
        }
        held.add(latest);
        while let count @ 2.. = held.newest_first.len()
            && (held.has_too_many_bytes() || count > MOST_REQUESTS)
        {
            gone.extend(held.take(count - 1));
        }
        // Freeing a long history takes time, which other requests must not wait for.
        drop(held);
    }
}

impl Held {
    fn has_too_many_bytes(&self) -> bool {
        let largest = || self.newest_first.iter().map(|known| known.bytes).max().unwrap_or(0);
        self.bytes > MOST_BYTES && self.bytes - largest() > MOST_BYTES
    }

    fn add(&mut self, latest: Remembered) {
        let envelope = latest.request.envelope().json().raw();
        let users = self.envelopes.entry(envelope.as_ptr().addr()).or_default();
        *users += 1;
        self.bytes += latest.bytes + if *users == 1 { envelope.len() } else { 0 };
        self.newest_first.push_front(Arc::new(latest));
    }

    fn take(&mut self, place: usize) -> Option<Arc<Remembered>> {
        let gone = self.newest_first.remove(place)?;
        let envelope = gone.request.envelope().json().raw();
        self.bytes -= gone.bytes;
        if let Entry::Occupied(mut users) = self.envelopes.entry(envelope.as_ptr().addr()) {
            *users.get_mut() -= 1;
            if *users.get() == 0 {
                users.remove();
                self.bytes -= envelope.len();
            }
        }
        Some(gone)
    }
}

impl Remembered {
    pub(super) fn new(root: Digest, request: &Request, links: Vec<Digest>, outcome: Outcome) -> Self {
        let items = request.items();
        let index = settled(items);
        let separator = request.envelope().separator().len();
        let offset = items[..index].iter().map(|item| item.raw().len() + separator).sum();
        let overlay = &outcome.in_force.overlay;
        let decided = overlay
            .edits
            .values()
            .flat_map(|edit| &edit.items)
            .chain(overlay.fold.iter().map(|fold| &fold.checkpoint));
        let size = |item: &Item| item.raw().len() + ITEM_OVERHEAD;
        let edited = outcome.edited.iter().flat_map(|history| history.earlier_forms());
        let bytes = items.iter().chain(decided).chain(edited).map(size).sum();
        Self { root, request: request.clone(), links, outcome, landmark: (offset, index), bytes }
    }

    /// The links of this request that also hold for `chain`.
    pub(super) fn links_shared_with(&self, chain: &[Item]) -> &[Digest] {
        let own = self.chain().items();
        &self.links[..own.iter().zip(chain).take_while(|(own, other)| own.id() == other.id()).count()]
    }

    pub(super) fn history(&self) -> Arc<EditedHistory> {
        self.outcome.edited.clone().unwrap_or_else(|| Arc::new(EditedHistory::of(self.chain())))
    }

    fn chain(&self) -> Chain<'_> {
        Chain::new(&self.request.items()[self.request.items().len() - self.links.len()..], &self.links)
    }

    fn has_landmark_in(&self, history: &[u8]) -> bool {
        let (offset, index) = self.landmark;
        history
            .get(offset..)
            .zip(self.request.items().get(index))
            .is_some_and(|(rest, item)| rest.starts_with(item.raw().as_bytes()))
    }

    fn has_last_reply_in(&self, bytes: &[u8]) -> bool {
        let reply = self.request.items().iter().rfind(|item| item.reply_id().is_some() && !item.has_mark());
        let needle = reply
            .map(|reply| reply.raw().as_bytes())
            .map(|raw| &raw[raw.len().saturating_sub(NEEDLE_BYTES)..]);
        needle.is_some_and(|needle| memmem::find(bytes, needle).is_some())
    }

    fn goes_on_from(&self, earlier: &Self) -> bool {
        let settled = earlier.links.len().saturating_sub(3);
        self.links.get(settled) == earlier.links.get(settled)
    }
}

/// The index of the last item before those that the client is likely to change: its newest, and any with a cache mark.
fn settled(items: &[Item]) -> usize {
    let newest = items.len().saturating_sub(2);
    let recent = items.len().saturating_sub(UNSETTLED_ITEMS)..newest;
    { recent }.find(|index| items[*index].has_mark()).unwrap_or(newest).saturating_sub(1)
}

#[cfg(test)]
mod tests {
    use pleat_core::Dialect;

    use super::*;

    #[test]
    fn an_envelope_that_requests_share_counts_once_and_until_the_last_is_gone() {
        let body =
            format!(r#"{{"system":"{}","messages":[{{"role":"user"}}]}}"#, "x".repeat(MOST_BYTES / 16));
        let (request, recent) = (Request::parse(Dialect::Chat, body.as_bytes()).unwrap(), Recent::default());
        let root = Digest::of(b"root");
        for attempt in 0..40 {
            let outcome =
                Outcome { send: Some((root, attempt)), base: None, in_force: Arc::default(), edited: None };
            recent.remember(Remembered::new(root, &request, vec![root], outcome), None);
        }
        assert!(recent.of_send((root, 0)).is_some());
        assert!(recent.0.lock().bytes > MOST_BYTES / 16);
        recent.forget(&root);
        assert_eq!(recent.0.lock().bytes, 0);
    }

    #[test]
    fn the_largest_request_stays_until_the_others_fill_the_cache() {
        let request = Request::parse(Dialect::Chat, br#"{"messages":[{"role":"user"}]}"#).unwrap();
        let (recent, root) = (Recent::default(), Digest::of(b"root"));
        let held_after = |attempt, bytes| {
            let outcome =
                Outcome { send: Some((root, attempt)), base: None, in_force: Arc::default(), edited: None };
            recent
                .remember(Remembered { bytes, ..Remembered::new(root, &request, vec![root], outcome) }, None);
            Vec::from_iter((0..=attempt).filter(|attempt| recent.of_send((root, *attempt)).is_some()))
        };
        assert_eq!(held_after(0, 3 * MOST_BYTES), [0]);
        assert_eq!(held_after(1, MOST_BYTES / 4 * 3), [0, 1]);
        assert_eq!(held_after(2, MOST_BYTES / 4 * 3), [1, 2]);
        assert_eq!(held_after(3, MOST_BYTES / 4 * 3), [2, 3]);
    }
}
