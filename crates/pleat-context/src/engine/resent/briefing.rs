//! A conversation that starts from a brief. The brief is added to the person's first message, and stands in for the
//! old conversation's ledger until the first fold takes that over.

use pleat_core::history::message::Role;
use pleat_store::Document;

use super::ClientRequest;
use crate::Error;
use crate::engine::Handoff;
use crate::engine::lookup::Candidate;
use crate::log::Kind;
use crate::log::records::Briefed;

/// A brief takes at most this part of the room, whatever its budget.
const PARTS_OF_THE_ROOM: u64 = 3;

/// A brief, for the request that opens a conversation.
pub(crate) struct Briefing {
    pub(crate) text: String,
    pub(crate) briefed: Briefed,
    pub(super) record: Document,
}

impl ClientRequest<'_> {
    /// For a request that goes on from nothing.
    pub(super) fn briefing(&self) -> Result<Option<Briefing>, Error> {
        let position = self.chain.items().iter().rposition(|item| item.role() == Role::User);
        let Some((handoff, position)) = self.handoff().zip(position) else { return Ok(None) };
        let (engine, items) = (self.engine, self.chain.items());
        let budget = handoff.budget.min(self.measured(&[]).1.room / PARTS_OF_THE_ROOM);
        let recall = &engine.head_facts(&self.head, items).recall;
        let (text, record) = engine.archive().brief(handoff, engine.counter(), recall, budget)?;
        let (id, record) = Kind::Handoff.addressed(&record, None);
        Ok(Some(Briefing {
            text,
            briefed: Briefed { from: handoff.from.clone(), position, record: id },
            record,
        }))
    }

    /// Whether the request repeats the opening request `candidate`, and one of them has a brief that the other lacks.
    pub(super) fn opens_with_another_brief_than(&self, candidate: &Candidate) -> bool {
        let state = &candidate.sent.state;
        let theirs = state.branch.briefed.as_ref().map(|briefed| &briefed.from);
        let is_an_opening = || !self.chain.items().iter().any(|item| item.role() == Role::Assistant);
        (theirs.is_some() || self.options.handoff.is_some())
            && is_an_opening()
            && (theirs != self.handoff().map(|own| &own.from)
                || (theirs.is_some() && candidate.session != self.options.session))
    }

    /// Subagents and a known client's side requests, which have no tools, get none.
    fn handoff(&self) -> Option<&Handoff> {
        let options = self.options;
        let handoff =
            options.handoff.as_deref().filter(|_| !options.dry_run && options.parent_session.is_none())?;
        let facts = self.engine.head_facts(&self.head, self.chain.items());
        let is_a_side_request = options.client.is_some() && facts.tool_names.is_empty();
        (!is_a_side_request && handoff.is_taken_by(options.session.as_deref(), &facts.id.tools))
            .then_some(handoff)
    }
}
