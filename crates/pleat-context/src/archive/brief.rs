//! Gathers what a brief is written from: the stored ledger, and the items that no fold has entered in it.

use pleat_core::checkpoint::{Brief, Ledger, Recall};
use pleat_core::history::chain::Chain;
use pleat_core::history::item::Item;
use pleat_core::history::message::Role;
use pleat_core::history::overlay::Narrative;
use pleat_core::{Dialect, Digest, Handle, TokenCounter, Tokens};
use pleat_store::{ConversationKey, Write};
use serde_json::json;

use super::Archive;
use super::stored::{Sent, Stored};
use crate::Error;
use crate::engine::Handoff;
use crate::log::records::{CheckpointRecord, HandoffRecord, UserOrder};
use crate::log::{self, InForce, Kind};

/// All that was said in a conversation and its ancestors.
struct Past {
    folded: HandoffRecord,
    unfolded: Vec<(Handle, Item)>,
    /// The link of the newest item.
    last: Digest,
}

impl Archive {
    /// The brief of a conversation, and what a conversation that starts from it inherits.
    pub(crate) fn brief(
        &self,
        handoff: &Handoff,
        counter: &dyn TokenCounter,
        recall: &Recall,
        budget: Tokens,
    ) -> Result<(String, HandoffRecord), Error> {
        let stored = self.open(&handoff.from)?;
        let mut past: Option<Past> = None;
        for conversation in self.ancestors(&stored)?.iter().rev() {
            past = self.past_of(conversation, past)?;
        }
        let Some(Past { folded, mut unfolded, last }) = self.past_of(&stored, past)? else {
            return Err(Error::Invalid(format!(
                "conversation {:?} has no stored items to hand over",
                handoff.from
            )));
        };
        let mut write = Write::to(stored.key.clone(), stored.updated);
        write.entries.push(log::span_entry(&last));
        self.store.commit(&[write])?;

        let span = Handle::of_span(&last);
        if let Some(reply) = &handoff.last_reply
            && unfolded.last().is_none_or(|(_, item)| item.role() != Role::Assistant)
        {
            let reply = json!({"role": "assistant", "content": reply}).to_string();
            unfolded.push((span.clone(), log::item(Dialect::Chat, &span, &reply)?));
        }
        let origin = stored.origin();
        let brief = Brief {
            counter,
            budget,
            span: &span,
            client: origin.client.as_deref(),
            project: origin.project.as_deref(),
            recall,
            narrative: folded.narrative.as_ref(),
            shapes: self.config.shapes(),
            speakers: self.config.speakers(),
        };
        let (text, ledger) = brief.write(folded.ledger, &unfolded);
        // It covers none of the new conversation's items.
        let narrative = folded.narrative.map(|narrative| Narrative { covers: 0, ..narrative });
        Ok((text, HandoffRecord { ledger, narrative }))
    }

    /// `None` if its originals were not kept.
    fn past_of(&self, stored: &Stored<'_>, of_parent: Option<Past>) -> Result<Option<Past>, Error> {
        let sends = stored.sends()?;
        let (history, latest) = stored.main_line(&sends)?;
        let (chain, in_force) = (history.chain(), stored.in_force(latest)?);
        let Some(&last) = chain.links().last() else { return Ok(None) };

        let (mut folded, mut unfolded, start) = if in_force.ledger.is_some() {
            (self.folded_by(&stored.key, &in_force)?, Vec::new(), in_force.overlay.cut())
        } else if let Some(briefed) = latest.and_then(|send| send.state.branch.briefed.as_ref()) {
            (briefed.load(&*self.store, self.owner.as_str())?, Vec::new(), 0)
        } else if let Some((parent, record)) = self.checkpoint_that_opens(stored, chain)? {
            let folded =
                self.folded_by(&parent, &InForce::load(&*self.store, &parent, Some(record.decision))?)?;
            (folded, Vec::from_iter(record.joined.map(|joined| (chain.handle(0), joined))), 1)
        } else {
            let (folded, unfolded) = of_parent.map(|past| (past.folded, past.unfolded)).unwrap_or_default();
            (folded, unfolded, 0)
        };
        let original = |position| Some((chain.handle(position), chain.quoted(position)?.clone()));
        unfolded.extend((start..chain.len()).filter_map(original));
        carry_pins(&mut folded.ledger, &stored.state.orders, latest, chain);
        Ok(Some(Past { folded, unfolded, last }))
    }

    fn folded_by(&self, holder: &ConversationKey, in_force: &InForce) -> Result<HandoffRecord, Error> {
        let ledger = in_force.ledger.map(|id| Kind::Ledger.load(&*self.store, holder, &id)).transpose()?;
        let narrative = in_force.overlay.fold.as_ref().and_then(|fold| fold.narrative.clone());
        Ok(HandoffRecord { ledger: ledger.unwrap_or_default(), narrative })
    }

    fn checkpoint_that_opens(
        &self,
        stored: &Stored<'_>,
        chain: Chain<'_>,
    ) -> Result<Option<(ConversationKey, CheckpointRecord)>, Error> {
        let Some((parent, first)) = stored.resumes().zip(chain.items().first()) else { return Ok(None) };
        let parent = self.key(parent);
        Ok(Kind::Checkpoint.find(&*self.store, &parent, first.id())?.map(|record| (parent, record)))
    }
}

/// Brings the pins of `ledger` up to date, since it has only those of the items that were folded.
fn carry_pins(ledger: &mut Ledger, orders: &[UserOrder], latest: Option<&Sent>, chain: Chain<'_>) {
    let ordered = UserOrder::pins(orders);
    for (position, link) in chain.links().iter().enumerate() {
        let was_pinned = latest.is_some_and(|send| send.state.branch.pins.contains(&position));
        let (handle, is_pinned) = (chain.handle(position), ordered.get(link).copied().unwrap_or(was_pinned));
        match chain.uncleared(position).filter(|_| is_pinned) {
            Some(item) => ledger.pin(handle.as_str(), item.role().as_str(), &item.message().text()),
            None => ledger.unpin(handle.as_str()),
        }
    }
}
