//! A history that its client has replaced with a summary goes on as a child of the old conversation. The child keeps
//! the pins, and its model is told how to get the originals back.

use pleat_core::history::chain::Chain;
use pleat_core::history::message::Role;
use pleat_core::{Handle, history::continuity};
use pleat_store::{ConversationKey, Write};

use super::ClientRequest;
use crate::Error;
use crate::engine::inject::Handover;
use crate::engine::lookup::{Base, Candidate};
use crate::log;
use crate::log::history::History;
use crate::log::records::{ConversationState, Kept};

/// A session's main thread is among this many of its latest sends, whatever its subagents have sent since.
const LATEST_SENDS: usize = 64;
const NOTICE_LABEL: &str = "earlier conversation";

/// What a child gets from the conversation that its client summarized.
pub(super) struct Summarized {
    pub(super) parent: ConversationKey,
    pub(super) handover: Option<Handover>,
    /// Gives the parent's history the handle that the child's model is told of.
    pub(super) span: Option<Write>,
}

impl ClientRequest<'_> {
    /// The conversation that this request's history is a summary of. `aligned` is its send, if that is known already.
    pub(super) fn summarized(&self, aligned: Option<Base>) -> Result<Option<Summarized>, Error> {
        let position = continuity::summary_position(self.chain.items());
        let parent = match aligned {
            Some(parent) => Some(parent),
            None => position.map(|_| self.main_thread_of_the_session()).transpose()?.flatten(),
        };
        let Some(parent) = parent else { return Ok(None) };

        let (store, key) = (self.engine.store(), &parent.conversation.key);
        let history = History::load(store, key, parent.conversation.dialect, parent.state.tip.as_ref())?;
        let last = history.chain().links().last().copied();
        let is_users = |position: &usize| self.chain.items()[*position].role() == Role::User;
        let position = position.filter(is_users).or_else(|| (0..self.chain.len()).find(is_users));
        let mut kept =
            Vec::from_iter(last.and_then(|last| self.notice(&Handle::of_span(&last), history.len())));
        kept.extend(pins(&parent, history.chain())?);

        let span = last.map(|last| {
            let mut write = Write::to(key.clone(), parent.conversation.updated);
            write.entries.push(log::span_entry(&last));
            write
        });
        let handover = position.filter(|_| !kept.is_empty()).map(|position| Handover { position, kept });
        Ok(Some(Summarized { parent: key.clone(), handover, span }))
    }

    /// Subagents and title requests share a session's id, but not its tools.
    fn main_thread_of_the_session(&self) -> Result<Option<Base>, Error> {
        let (engine, store) = (self.engine, self.engine.store());
        let Some(session) = &self.options.session else { return Ok(None) };
        let facts = engine.head_facts(&self.head, self.chain.items());
        for send in store.sends_of_session(engine.namespace(), session, LATEST_SENDS)? {
            let Some(conversation) = store.conversation(&send.conversation)? else { continue };
            let candidate = Candidate::new(conversation, send)?;
            let state = &candidate.sent.state;
            let has_the_same_head = state.head.tools == facts.id.tools
                && (state.head.system == facts.id.system || !facts.tool_names.is_empty());
            if has_the_same_head
                && state.sent_len() > self.chain.len()
                && self.shares_its_scope_with(&candidate)?
            {
                return candidate.into_base(engine, None).map(Some);
            }
        }
        Ok(None)
    }

    fn shares_its_scope_with(&self, candidate: &Candidate) -> Result<bool, Error> {
        let state: ConversationState = log::decode("conversation", &candidate.conversation.state)?;
        Ok(candidate.conversation.dialect == self.head.envelope.dialect()
            && state.shadow == self.options.shadow
            && state.root.map_or(self.options.scope.is_empty(), |root| root == self.root))
    }

    fn notice(&self, span: &Handle, items: usize) -> Option<Kept> {
        let directions = self.engine.head_facts(&self.head, self.chain.items()).recall.directions(span)?;
        let text = format!(
            "A summary has taken the place of this conversation's first {items} messages. {directions}"
        );
        Some(Kept { label: NOTICE_LABEL.to_owned(), text, is_data: false })
    }
}

/// The pinned items of `parent`, those that were only ordered so far, and those that it had from its own parent.
fn pins(parent: &Base, chain: Chain<'_>) -> Result<Vec<Kept>, Error> {
    let state: ConversationState = log::decode("conversation", &parent.conversation.state)?;
    let own = state.pinned(chain, Some(&parent.state.branch)).into_iter().map(|position| {
        let item = &chain.items()[position];
        let label = format!("pinned {} message {}", item.role().as_str(), chain.handle(position));
        Kept {
            label,
            text: item.message().text(),
            is_data: matches!(item.role(), Role::Assistant | Role::Tool),
        }
    });
    let inherited = parent.in_force.injected.values().flat_map(|injected| &injected.kept);
    Ok(inherited.filter(|kept| kept.label != NOTICE_LABEL).cloned().chain(own).collect())
}
