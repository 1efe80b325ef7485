//! Keeps what was fetched for one caller from reaching another whose text is equal.
//!
//! Blocks from a caller's own providers, and the folds that may repeat them, pass only to requests of the same
//! session. Without session ids, two callers show themselves by sending one request and being given different blocks.
//! That request is then contested, and whatever extends it inherits nobody's blocks.

use pleat_core::history::message::Role;

use super::ClientRequest;
use crate::Error;
use crate::engine::inject::{Surroundings, fingerprints_in_view};
use crate::engine::lookup::{Base, Candidate, Lookup};
use crate::engine::profile::ModelProfile;
use crate::log::records::{CallerBlocks, SendState};

/// Whether a request gets the decisions of its base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claim {
    /// It does.
    #[default]
    Granted,
    /// It does, though another caller has sent the same request.
    GrantedButContested,
    /// It does not, since they may be another caller's.
    Withheld,
    /// It does not, and another caller has sent the same request.
    Contested,
}

impl Claim {
    pub(super) fn is_granted(self) -> bool {
        self < Self::Withheld
    }

    pub(super) fn is_contested(self) -> bool {
        matches!(self, Self::GrantedButContested | Self::Contested)
    }
}

impl ClientRequest<'_> {
    /// Whether nothing of `candidate` is known to be another session's.
    pub(super) fn may_inherit_from(&self, candidate: &Candidate) -> bool {
        let state = &candidate.sent.state;
        let may_have_its_blocks = !self.holds_blocks(state)
            || candidate.session == self.options.session
            || is_anonymous_and_old(candidate.session.as_deref(), state);
        may_have_its_blocks && !self.opens_with_another_brief_than(candidate)
    }

    /// Whether being much like `candidate` is not enough to show that the request has the same caller.
    pub(super) fn must_prove_itself_to(&self, candidate: &Candidate) -> bool {
        match (&candidate.session, &self.options.session) {
            (Some(earlier), Some(own)) => earlier != own,
            _ => self.holds_blocks(&candidate.sent.state),
        }
    }

    pub(super) fn claim_to(&self, base: &Base) -> Result<Claim, Error> {
        let session = self.options.session.as_deref();
        if !self.engine.asks_callers_providers() || (session.is_some() && session == base.session.as_deref())
        {
            return Ok(Claim::Granted);
        }
        let is_anonymous =
            base.session.is_none() && (session.is_none() || is_anonymous_and_old(None, &base.state));
        let repeats = self.chain.links().last() == Some(&base.key);
        if !is_anonymous {
            return Ok(if self.gets_the_same_blocks(base, repeats)? {
                Claim::Granted
            } else {
                Claim::Withheld
            });
        } else if !repeats {
            return Ok(if base.state.is_contested { Claim::Withheld } else { Claim::Granted });
        }
        // Asking again checks this request's blocks, and not those that were given for earlier ones.
        let has_earlier_blocks =
            !matches!(base.state.branch.caller_blocks, Some(CallerBlocks::None | CallerBlocks::Fresh));
        Ok(
            if (has_earlier_blocks && self.follows_a_contested_request()?)
                || !self.gets_the_same_blocks(base, true)?
            {
                Claim::Contested
            } else if base.state.is_contested {
                Claim::GrantedButContested
            } else {
                Claim::Granted
            },
        )
    }

    fn holds_blocks(&self, send: &SendState) -> bool {
        self.engine.asks_callers_providers() && send.branch.caller_blocks != Some(CallerBlocks::None)
    }

    fn follows_a_contested_request(&self) -> Result<bool, Error> {
        let lookup = Lookup {
            engine: self.engine,
            chain: self.chain,
            key_of: &|link| *link,
            session: None,
            known: None,
        };
        Ok(lookup
            .deepest(0..self.chain.len() - 1, |_| true)?
            .base
            .is_some_and(|earlier| earlier.state.is_contested))
    }

    /// Asks the providers again, for the standing blocks and, if the request `repeats` its base, for the turn's.
    fn gets_the_same_blocks(&self, base: &Base, repeats: bool) -> Result<bool, Error> {
        let (engine, items, in_force) = (self.engine, self.chain.items(), &base.in_force);
        let facts = engine.head_facts(&self.head, items);
        let profile = ModelProfile::of(engine, &self.fields, self.options)?;
        let fetched = base.state.branch.fetched.as_ref().filter(|_| repeats);
        let unanswered =
            items.iter().rev().take_while(|item| repeats && item.role() != Role::Assistant).count();
        // The turn ends both the request and the history that the base knows.
        let turn_len = fetched.map_or(0, |turn| turn.followed_by + 1).max(unanswered).min(items.len());
        let turn_start = base.state.len.saturating_sub(turn_len);
        let earlier = in_force.injected.range(in_force.overlay.cut().min(turn_start)..turn_start);
        let around = Surroundings {
            session: self.options.session.as_deref(),
            tools: &facts.tool_names,
            room: profile.plain_budget(&self.fields, facts.system + facts.tools).room,
            in_view: fingerprints_in_view(earlier, in_force.injected.range(..turn_start)),
        };

        let mut events = Vec::new();
        let standing = engine.standing_context(&self.head, &around, &mut events);
        let context =
            |index: usize| engine.context_for(&items[index], items[..index].last(), &around, &mut events);
        let turn = (items.len() - turn_len..items.len()).rev().find_map(context);
        if base.state.branch.caller_blocks == Some(CallerBlocks::None) {
            return Ok(!standing.is_some_and(|it| it.is_callers) && !turn.is_some_and(|it| it.is_callers));
        }
        // The sends of store format 1 have only what is still in view.
        let in_view =
            || in_force.injected.range(turn_start..).flat_map(|(_, it)| it.fingerprints.clone()).collect();
        let given = fetched.map_or_else(in_view, |turn| turn.fingerprints.clone());
        let fingerprints = turn.map(|turn| turn.record.fingerprints).unwrap_or_default();
        Ok(standing.map(|standing| standing.text) == in_force.overlay.instructions && given == fingerprints)
    }
}

/// The first release did not record whose blocks a send holds, and its adapters gave no session.
fn is_anonymous_and_old(session: Option<&str>, send: &SendState) -> bool {
    session.is_none() && send.branch.caller_blocks.is_none()
}
