//! Finds the deepest earlier send that is a prefix of a request, and loads what the request inherits from it.

use std::ops::Range;
use std::sync::Arc;

use pleat_core::history::chain::Chain;
use pleat_core::{Digest, Timestamp};
use pleat_store::{ConversationRecord, StoredSend};

use super::{Engine, PrepareOptions};
use crate::Error;
use crate::log::InForce;
use crate::log::records::{Answer, SendState};
use crate::log::sends::Sent;

/// An agent's last request is nearly always within this many items of the end.
const FIRST_LOOK: usize = 16;
const LONGEST_LOOK: usize = 4_096;

/// The send that a request inherits from.
#[derive(Debug)]
pub(crate) struct Base {
    pub(crate) conversation: ConversationRecord,
    pub(crate) key: Digest,
    pub(crate) attempt: u32,
    pub(crate) sequence: u64,
    pub(crate) at: Timestamp,
    pub(crate) session: Option<String>,
    pub(crate) state: SendState,
    pub(crate) answer: Option<Answer>,
    pub(crate) in_force: Arc<InForce>,
}

/// A send that a request may inherit from, before its decisions are loaded.
pub(crate) struct Candidate {
    pub(crate) conversation: ConversationRecord,
    pub(crate) key: Digest,
    pub(crate) attempt: u32,
    pub(crate) session: Option<String>,
    pub(crate) sent: Sent,
}

#[derive(Debug, Default)]
pub(crate) struct Inherited {
    pub(crate) base: Option<Base>,
    /// The number under which the request's own send is recorded.
    pub(crate) attempt: u32,
}

/// A search for the sends of one chain.
pub(crate) struct Lookup<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) chain: Chain<'a>,
    /// The key under which the send of a link is stored.
    pub(crate) key_of: &'a dyn Fn(&Digest) -> Digest,
    /// Of the sends of one key, those of this session come first.
    pub(crate) session: Option<&'a str>,
    /// Decisions that need not be loaded, if they are the ones in force.
    pub(crate) known: Option<&'a Arc<InForce>>,
}

impl Base {
    /// This base, as the call that `options` belong to knows it: refused, if it shows what that call's last attempt did.
    pub(crate) fn known_to(self, options: &PrepareOptions) -> Self {
        let own = options.refused.and_then(|refused| refused.answer_for(&self.key, &self.state));
        Self { answer: own.or(self.answer), ..self }
    }
}

impl Candidate {
    pub(crate) fn new(conversation: ConversationRecord, send: StoredSend) -> Result<Self, Error> {
        let sent = Sent::decode(&send)?;
        Ok(Self {
            conversation,
            key: send.record.key,
            attempt: send.record.attempt,
            session: send.record.session,
            sent,
        })
    }

    pub(crate) fn into_base(self, engine: &Engine, known: Option<&Arc<InForce>>) -> Result<Base, Error> {
        let Self { conversation, key, attempt, session, sent: Sent { sequence, at, state, answer, .. } } =
            self;
        let in_force = match known.filter(|known| known.id == state.decision) {
            Some(known) => Arc::clone(known),
            None => Arc::new(InForce::load(engine.store(), &conversation.key, state.decision)?),
        };
        // A failure says nothing of the request.
        let answer = answer.filter(|answer| !matches!(answer, Answer::Failed { .. }));
        Ok(Base { conversation, key, attempt, sequence, at, session, state, answer, in_force })
    }
}

impl Lookup<'_> {
    /// The deepest send that `may_inherit` accepts, among those whose last item is at one of `positions`.
    pub(crate) fn deepest(
        &self,
        positions: Range<usize>,
        mut may_inherit: impl FnMut(&Candidate) -> bool,
    ) -> Result<Inherited, Error> {
        let (mut end, mut look, mut attempt) = (positions.end, FIRST_LOOK, 0);
        while end > positions.start {
            let start = end.saturating_sub(look).max(positions.start);
            let keys: Vec<_> = self.chain.links()[start..end].iter().map(self.key_of).collect();
            let Some(found) = self.engine.store().deepest_send(&keys, self.session)? else {
                (end, look) = (start, (look * 8).min(LONGEST_LOOK));
                continue;
            };
            let len = start + found.index + 1;
            if len == self.chain.len() {
                attempt = found.next_attempt;
            }
            let candidate = Candidate::new(found.conversation, found.send)?;
            if may_inherit(&candidate) {
                let base = candidate.into_base(self.engine, self.known)?;
                let matches = base.state.sent_len() == len && base.in_force.overlay.suits(base.state.len);
                return Ok(Inherited { base: matches.then_some(base), attempt });
            }
            end = len - 1;
        }
        Ok(Inherited { base: None, attempt })
    }
}
