//! Forks and children. Each is a whole copy that shares its text with the original, so either can be
//! rewritten or forgotten without the other.

use pleat_store::{EntryKind, SendRecord, Write};

use super::Conversation;
use super::history::{Snapshot, send_key};
use crate::Error;
use crate::engine::lookup::Base;
use crate::engine::until_uncontested;
use crate::log::records::{ConversationState, Parent, Relation, SendState};
use crate::log::{self, InForce, Kind, packed};

impl Conversation {
    /// Starts the conversation `id` as a copy of this one. Its first request extends this one's last, so it
    /// finds the provider's cache warm.
    pub fn fork(&self, id: &str) -> Result<Self, Error> {
        let (engine, key) = (&self.engine, self.engine.key(id));
        super::check_id(id)?;
        until_uncontested(|| {
            if engine.store().conversation(&key)?.is_some() {
                return Err(Error::Invalid(format!("conversation {id:?} exists already")));
            }
            let snapshot = self.snapshot()?;
            let mut copy = self.copy(&snapshot, id, Relation::Forked)?;
            if let Some(base) = snapshot.inherited(engine)?.base {
                self.copy_decisions(&snapshot, &base, &mut copy)?;
            }
            // The original is written too, unchanged, so that a rewrite cannot slip in between.
            Ok(engine.store().commit(&[snapshot.write(engine, &snapshot.state), copy])?)
        })?;
        let fork = Self::open(engine, id, self.dialect)?;
        fork.local.lock().head = self.head();
        Ok(fork)
    }

    /// The write that creates `id` with the items, spans and artifacts of `snapshot`.
    pub(super) fn copy(&self, snapshot: &Snapshot, id: &str, relation: Relation) -> Result<Write, Error> {
        let (engine, history) = (&self.engine, &snapshot.history);
        let parent = Some(Parent { id: snapshot.key.id.clone(), relation });
        let mut state = ConversationState { parent, ..snapshot.state.clone() };
        state.owned.get_or_insert_default().continued_in = None;

        let mut write = Snapshot::unborn(engine.key(id), self.dialect).write(engine, &state);
        write.entries.extend(
            (0..history.len()).map(|position| history.record(position).entry(history.link_before(position))),
        );
        for kind in [EntryKind::Span, EntryKind::Artifact] {
            write.entries.extend(engine.store().entries(&snapshot.key, kind)?);
        }
        Ok(write)
    }

    fn copy_decisions(&self, snapshot: &Snapshot, base: &Base, copy: &mut Write) -> Result<(), Error> {
        let store = self.engine.store();
        let (decision, document) =
            Kind::Decision.addressed(&base.in_force.decision_since(&InForce::default()), None);
        let head = packed::copy(store, &snapshot.key, &log::head_name(&base.state.head))?;
        copy.documents.extend(
            [Some(document), Some(head), base.in_force.ledger_document(store, &snapshot.key)?]
                .into_iter()
                .flatten(),
        );

        let state = SendState {
            base: None,
            unsent: true,
            decision: Some(decision),
            rewrote: None,
            ..base.state.clone()
        };
        let key = snapshot.history.link_before(state.len).map(|link| send_key(&copy.conversation, link));
        copy.send = key.map(|key| SendRecord { key, attempt: 0, session: None, state: log::encode(&state) });
        Ok(())
    }
}
