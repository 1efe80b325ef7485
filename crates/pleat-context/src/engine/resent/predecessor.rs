//! Finds the send that a client's request goes on from: one that it extends exactly, or else one that it aligns with.

use std::sync::Arc;
use std::time::Duration;

use pleat_core::Digest;
use pleat_core::history::continuity::{self, Alignment, Anchor, EditedHistory, Revision, Verdict};
use pleat_core::history::item::Item;
use pleat_core::history::message::Role;
use pleat_core::history::overlay::EditKind;

use super::ClientRequest;
use super::callers::Claim;
use crate::Error;
use crate::engine::lookup::{Base, Candidate, Lookup};
use crate::log::history::History;
use crate::log::records::SendState;
use crate::log::sends::Sent;
use crate::log::{self, InForce};

/// An opening request that comes again later than this is a new conversation, and not a retry.
const RETRY_OF_AN_OPENING: Duration = Duration::from_secs(300);
/// How many replies back an edited request is looked for. With the next limit, this keeps the cost of aligning the
/// same in a store of any size.
const MOST_ANCHORS: usize = 16;
const MOST_CANDIDATES: usize = 8;

/// What a request goes on from.
#[derive(Default)]
pub(super) struct Predecessor {
    pub(super) base: Option<Base>,
    /// Whether the request belongs to the conversation of its base, and does not merely inherit from it.
    pub(super) is_same_conversation: bool,
    /// The number under which the request's own send is recorded.
    pub(super) attempt: u32,
    /// Present once the client has edited this branch.
    pub(super) edited: Option<Edited>,
    /// The send whose history the client has replaced with a summary, where alignment showed that.
    pub(super) summarized: Option<Base>,
    /// The index from which the model's replies were seen to arrive, where an unproven alignment showed that.
    pub(super) witnessed: Option<usize>,
    pub(super) claim: Claim,
}

/// A request as the next step of an edited history.
pub(super) struct Edited {
    pub(super) history: Arc<EditedHistory>,
    pub(super) revisions: Vec<Revision>,
}

/// A candidate that a request was compared with.
struct Compared {
    candidate: Candidate,
    history: Arc<EditedHistory>,
    alignment: Alignment,
    verdict: Verdict,
}

impl ClientRequest<'_> {
    pub(super) fn predecessor(&self, known: Option<&Arc<InForce>>) -> Result<Predecessor, Error> {
        let (chain, session) = (self.chain, self.options.session.as_deref());
        let lookup = Lookup { engine: self.engine, chain, key_of: &|link| *link, session, known };
        let mut skipped_anothers = false;
        let mut is_open = |candidate: &Candidate| {
            let is_open = self.may_inherit_from(candidate);
            skipped_anothers |= !is_open;
            is_open
        };

        // A send with one reply after it is the call before this one. An earlier one may be all that an edit left.
        let recent = continuity::reply_starts(chain.items()).nth_back(1).unwrap_or(0);
        let nearest = lookup.deepest(recent..chain.len(), &mut is_open)?;
        let mut found = match nearest.base {
            Some(base) => self.exactly_after(base.known_to(self.options))?,
            None => self.aligned(known)?,
        };
        if found.base.is_none()
            && found.claim == Claim::Granted
            && found.summarized.is_none()
            && let Some(base) = lookup.deepest(0..recent, &mut is_open)?.base
        {
            found = Predecessor { witnessed: found.witnessed, ..self.exactly_after(base)? };
        }
        if skipped_anothers && found.base.is_none() {
            found.claim = found.claim.max(Claim::Withheld);
        }
        Ok(Predecessor { attempt: nearest.attempt, ..found })
    }

    fn exactly_after(&self, base: Base) -> Result<Predecessor, Error> {
        let claim = self.claim_to(&base)?;
        let unrelated = Predecessor { claim, ..Predecessor::default() };
        if self.repeats_an_old_opening(&base) || (!claim.is_granted() && base.state.edits.is_some()) {
            return Ok(unrelated);
        } else if !claim.is_granted() {
            return Ok(Predecessor { base: Some(without_decisions(base)), ..unrelated });
        }

        let (items, sent_len) = (self.chain.items(), base.state.sent_len());
        let history = base.state.edits.as_ref().map(|_| {
            self.history_of(&base.conversation.key, (base.key, base.attempt), base.sequence, &base.state)
        });
        let edited = match history.transpose()? {
            None => None,
            Some(Some(history)) => Some(Edited::new(
                &history,
                Alignment::of(&history, items, sent_len, self.engine.config().speakers()),
                self,
            )),
            // Without its originals, an edited history can be taken up only if no item has moved.
            Some(None) if sent_len == base.state.len => None,
            Some(None) => return Ok(unrelated),
        };
        let is_same_conversation = edited.is_some()
            || self.may_go_on_from(
                &base.conversation.key,
                &base.key,
                base.session.as_deref(),
                &base.state,
            )?;
        Ok(Predecessor { base: Some(base), is_same_conversation, edited, ..unrelated })
    }

    fn aligned(&self, known: Option<&Arc<InForce>>) -> Result<Predecessor, Error> {
        let mut found = Predecessor::default();
        for (end, anchor) in continuity::anchors(&self.root, self.chain.items()).take(MOST_ANCHORS) {
            let (mut fitting, others): (Vec<_>, Vec<_>) = self
                .compared_at(end, anchor)?
                .into_iter()
                .partition(|it| matches!(it.verdict, Verdict::Continues | Verdict::Summarizes));
            let unproven = others.iter().find(|it| it.verdict == Verdict::Unproven);
            let first_witnessed =
                |it: &Compared| it.alignment.index_from(it.candidate.sent.state.branch.witnessed);
            found.witnessed = found.witnessed.or(unproven.map(|it| first_witnessed(it).unwrap_or(end)));

            let rank =
                |it: &Compared| (it.candidate.session != self.options.session, it.alignment.distance());
            fitting.sort_by_key(rank);
            let mut fitting = fitting.into_iter();
            let Some(best) = fitting.next() else { continue };
            let is_rival = |other: Compared| {
                rank(&other) == rank(&best)
                    && other.candidate.conversation.key != best.candidate.conversation.key
            };
            // A second caller sent the same request. That its own send proves less does not rule that caller out.
            let is_contested = others.iter().any(|other| {
                let (other, best) = (&other.candidate, &best.candidate);
                other.sent.state.is_contested && (other.key, &other.session) == (best.key, &best.session)
            });
            return if is_contested || fitting.any(is_rival) {
                Ok(found)
            } else {
                self.after_alignment(best, known)
            };
        }
        Ok(found)
    }

    /// The request's first `end` items, compared with each send of `anchor` that it may inherit from.
    fn compared_at(&self, end: usize, anchor: Anchor) -> Result<Vec<Compared>, Error> {
        let (store, session) = (self.engine.store(), self.options.session.as_deref());
        let mut compared: Vec<Compared> = Vec::new();
        for send in store.sends_with_anchor(self.engine.namespace(), anchor.0, session, MOST_CANDIDATES)? {
            // A later send of the same conversation that differs this little cannot be bettered.
            let is_settled = |it: &Compared| {
                it.candidate.conversation.key == send.conversation
                    && it.verdict == Verdict::Continues
                    && it.alignment.distance().0 == 0
            };
            if compared.iter().any(is_settled) {
                continue;
            }
            let Some(conversation) = store.conversation(&send.conversation)? else { continue };
            let candidate = Candidate::new(conversation, send)?;
            let (key, Sent { sequence, state, .. }) = (&candidate.conversation.key, &candidate.sent);
            if !self.may_inherit_from(&candidate)
                || !self.may_go_on_from(key, &candidate.key, candidate.session.as_deref(), state)?
            {
                continue;
            }
            if let Some(history) =
                self.history_of(key, (candidate.key, candidate.attempt), *sequence, state)?
            {
                let alignment =
                    Alignment::of(&history, self.chain.items(), end, self.engine.config().speakers());
                let verdict = alignment.verdict(
                    &history,
                    state.branch.witnessed,
                    self.must_prove_itself_to(&candidate),
                );
                compared.push(Compared { candidate, history, alignment, verdict });
            }
        }
        Ok(compared)
    }

    fn after_alignment(&self, best: Compared, known: Option<&Arc<InForce>>) -> Result<Predecessor, Error> {
        let base = best.candidate.into_base(self.engine, known)?;
        if is_a_view_of(&base, &best.alignment.revisions) {
            return Ok(Predecessor::default());
        } else if best.verdict == Verdict::Summarizes {
            return Ok(Predecessor { summarized: Some(base), ..Predecessor::default() });
        }
        let claim = self.claim_to(&base)?;
        if !claim.is_granted() || !base.in_force.overlay.suits(base.state.len) {
            return Ok(Predecessor { claim, ..Predecessor::default() });
        }
        let is_edited = base.state.edits.is_some() || !best.alignment.revisions.is_empty();
        let edited = is_edited.then(|| Edited::new(&best.history, best.alignment, self));
        Ok(Predecessor {
            base: Some(base),
            is_same_conversation: true,
            edited,
            claim,
            ..Predecessor::default()
        })
    }

    /// The history of a send as its client sent it; `None` if its originals were not kept.
    fn history_of(
        &self,
        conversation: &pleat_store::ConversationKey,
        send: (Digest, u32),
        sequence: u64,
        state: &SendState,
    ) -> Result<Option<Arc<EditedHistory>>, Error> {
        if let Some(known) = self.engine.shared.recent.of_send(send) {
            return Ok(Some(known.history()));
        }
        let (store, dialect) = (self.engine.store(), self.head.envelope.dialect());
        let first_forms = History::load(store, conversation, dialect, state.tip.as_ref())?;
        if first_forms.len() != state.len {
            return Ok(None);
        }
        let stored = state.edits.as_ref().map(|_| store.sends(conversation, usize::MAX)).transpose()?;
        let sends = stored.iter().flatten().map(Sent::decode).collect::<Result<Vec<_>, _>>()?;
        let own = sends.iter().rfind(|send| send.sequence == sequence);
        let line = own.into_iter().flat_map(|own| own.line(&sends)).map(|send| &send.state);
        Ok(Some(Arc::new(log::edits::replayed(store, conversation, dialect, first_forms.chain(), line)?)))
    }

    /// Whether the model has yet to answer anything in a send. A greeting that comes first is the client's own.
    fn has_no_reply(&self, send: &SendState) -> bool {
        let items = self.chain.items().iter().take(send.sent_len()).map(|item| item.role());
        send.edits.is_none()
            && !items.skip_while(|role| *role == Role::Assistant).any(|role| role == Role::Assistant)
    }

    fn repeats_an_old_opening(&self, base: &Base) -> bool {
        base.state.sent_len() == self.chain.len()
            && !self.options.record_only
            && self.engine.now().since(base.at) > RETRY_OF_AN_OPENING
            && self.has_no_reply(&base.state)
    }

    /// Whether the request may join the conversation of the send `key`. Unrelated conversations often open alike,
    /// with the same examples too, so an opening is shared only with the one line that first goes on from it.
    fn may_go_on_from(
        &self,
        conversation: &pleat_store::ConversationKey,
        key: &Digest,
        session: Option<&str>,
        send: &SendState,
    ) -> Result<bool, Error> {
        let ends_with_a_question = self
            .chain
            .items()
            .iter()
            .take(send.len)
            .rfind(|item| item.role() != Role::System)
            .is_some_and(|item| item.role() == Role::User);
        let has_only_examples = !send.unsent
            && send.len <= send.branch.witnessed
            && send.decision.is_none()
            && ends_with_a_question;
        if !has_only_examples && !self.has_no_reply(send) {
            return Ok(true);
        }
        let sessions = session.zip(self.options.session.as_deref());
        let is_on_this_line = |latest: &Digest| latest == key || self.chain.links().contains(latest);
        Ok(sessions.is_none_or(|(earlier, own)| earlier == own)
            && self
                .engine
                .store()
                .sends(conversation, 1)?
                .iter()
                .all(|latest| is_on_this_line(&latest.record.key)))
    }
}

impl Edited {
    fn new(earlier: &EditedHistory, alignment: Alignment, request: &ClientRequest<'_>) -> Self {
        Self {
            history: Arc::new(alignment.applied_to(earlier, request.chain.items())),
            revisions: alignment.revisions,
        }
    }
}

/// Whether what looks like the client's edits is pleat's own output, come back as input. That starts a child.
fn is_a_view_of(base: &Base, revisions: &[Revision]) -> bool {
    let overlay = &base.in_force.overlay;
    let is_pleats = |position: &usize, item: &Item| {
        let stand_ins = overlay
            .edits
            .get(position)
            .filter(|edit| edit.kind > EditKind::Repair)
            .into_iter()
            .flat_map(|edit| &edit.items);
        overlay.fold.iter().map(|fold| &fold.checkpoint).chain(stand_ins).any(|own| own.id() == item.id())
    };
    revisions.iter().any(|revision| revision.sent.iter().any(|item| is_pleats(&revision.position, item)))
}

/// `base` with only what its provider taught, which holds for any caller with that history.
fn without_decisions(mut base: Base) -> Base {
    base.state.branch = base.state.branch.for_another_caller();
    Base { in_force: Arc::default(), ..base }
}
