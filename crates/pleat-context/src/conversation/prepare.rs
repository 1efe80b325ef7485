//! The next request of a conversation, through the same ladder as any other.

use pleat_core::dialect::fields::Fields;
use pleat_core::dialect::summary_request;
use pleat_core::wire::request::Request;
use pleat_core::{Digest, text::count};

use super::Conversation;
use super::history::{Snapshot, send_key};
use crate::engine::decide::{Decided, DecisionInput, HistoryOwner, decide};
use crate::engine::lookup::Inherited;
use crate::engine::narrator::EarlierAttempts;
use crate::engine::outgoing;
use crate::log::records::Relation;
use crate::{Error, PrepareOptions, Prepared, Receipt, Report, Rung};

/// Whether a request goes out, or is prepared only for the fold that it makes.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Send,
    Fold,
}

impl Conversation {
    /// The next request: the [fields](Self::set_fields) and the view of the history.
    ///
    /// A call that has no result, as after a crash, is given a fixed "outcome unknown" one.
    pub fn prepare(&self) -> Result<Prepared, Error> {
        self.prepare_with(&PrepareOptions::new())
    }

    /// Like [`prepare`](Self::prepare), with options. Those that identify a client's conversation (dialect,
    /// session, scope, shadow) have no effect, and its user is that of the Engine that opened it.
    pub fn prepare_with(&self, options: &PrepareOptions) -> Result<Prepared, Error> {
        self.prepare_for(Purpose::Send, options)
    }

    /// Folds now. The options may give a [focus](PrepareOptions::focus) or an
    /// [item to fold up to](PrepareOptions::fold_up_to).
    pub fn fold(&self, options: &PrepareOptions) -> Result<Report, Error> {
        Ok(self.prepare_for(Purpose::Fold, &options.clone().force())?.report)
    }

    /// The request that [`fold`](Self::fold) would lead to, without a new narrative. Nothing is stored.
    pub fn preview_fold(&self, options: &PrepareOptions) -> Result<Prepared, Error> {
        self.prepare_for(Purpose::Fold, &options.clone().force().dry_run())
    }

    /// A closing request, such as "sum up now": the next request with `instruction` after it, asking for text
    /// alone. The instruction is not stored.
    pub fn prepare_closing(&self, instruction: &str) -> Result<Prepared, Error> {
        let mut prepared = self.prepare()?;
        let left = prepared.report.window
            - prepared.report.tokens_after
            - count::tokens(self.engine.counter(), instruction) * 2;
        if left.0 == 0 {
            return Err(Error::Invalid(
                "the closing instruction does not fit beside the conversation".to_owned(),
            ));
        }
        let request = Request::parse(self.dialect, &prepared.body)?;
        let output = Fields::of(request.envelope(), &[]).output_limit.unwrap_or(left).min(left);
        prepared.body =
            summary_request::build(request.envelope(), request.items().to_vec(), None, instruction, output)
                .into();
        Ok(prepared)
    }

    fn prepare_for(&self, purpose: Purpose, options: &PrepareOptions) -> Result<Prepared, Error> {
        if options.user.as_deref().is_some_and(|user| Some(user) != self.engine.user()) {
            return Err(Error::Invalid("a user's conversation is opened with `Engine::for_user`".to_owned()));
        }
        let options = PrepareOptions { shadow: false, ..options.clone() };
        if !options.dry_run {
            self.expire_confirmations()?;
        }
        let mut earlier = EarlierAttempts::default();
        self.change(|snapshot| self.attempt(snapshot, purpose, &options, &mut earlier))
    }

    fn attempt(
        &self,
        snapshot: &Snapshot,
        purpose: Purpose,
        options: &PrepareOptions,
        earlier: &mut EarlierAttempts,
    ) -> Result<Prepared, Error> {
        let (engine, head, chain) = (&self.engine, self.head(), snapshot.history.chain());
        let newest = chain
            .len()
            .checked_sub(1)
            .ok_or_else(|| Error::Invalid("the conversation has no items to send".to_owned()))?;
        let Inherited { base, attempt } = snapshot.inherited(engine)?;
        let base = base.map(|base| base.known_to(options));
        let folds_into_child = self.local.lock().folds_into_child;
        let input = DecisionInput {
            engine,
            conversation: &snapshot.key,
            head: &head,
            fields: &Fields::of(&head.envelope, &chain.items()[newest..]),
            chain,
            options,
            base: base.as_ref(),
            orders: &snapshot.state.orders,
            owner: HistoryOwner::Pleat {
                injected: &snapshot.history.injected,
                edition: snapshot.owned().edition,
                folds_into_child,
            },
        };
        let mut decided = decide(&input, earlier)?;
        decided.state.unsent = purpose == Purpose::Fold;
        let body = outgoing::body(&input, &decided.in_force.overlay, decided.report.lowered_output_limit);

        let mut receipt = Receipt::unrecorded(engine, self.dialect);
        if !options.dry_run {
            let made_checkpoint = decided.report.rungs.contains(&Rung::Fold);
            let (key, attempt) = if made_checkpoint && folds_into_child {
                (self.store_in_child(snapshot, &chain.links()[newest], &mut decided)?, 0)
            } else {
                (
                    self.store_in_place(snapshot, &chain.links()[newest], attempt, options, &mut decided)?,
                    attempt,
                )
            };
            self.local.lock().snapshot.in_force = Some(decided.in_force.clone());
            decided.committed(engine, &self.id());
            receipt = receipt.for_send(key, attempt, body.len(), decided.sent);
        }
        Ok(Prepared { body: body.into(), report: decided.report, receipt })
    }

    /// Returns the send's key.
    fn store_in_place(
        &self,
        snapshot: &Snapshot,
        link: &Digest,
        attempt: u32,
        options: &PrepareOptions,
        decided: &mut Decided,
    ) -> Result<Digest, Error> {
        let mut state = snapshot.state.clone();
        state.origin = state.origin.clone().unwrap_or_default().completed_by(options).or(state.origin);
        // The state is written even if it is unchanged, so that the commit fails if items came or went meanwhile.
        let (mut write, key) = (snapshot.write(&self.engine, &state), send_key(&snapshot.key, link));
        write.flush = false;
        decided.write(&mut write, key, attempt, None);
        self.engine.store().commit(&[write])?;
        Ok(key)
    }

    /// Ends the conversation and starts its child in one commit. Returns the send's key.
    fn store_in_child(
        &self,
        snapshot: &Snapshot,
        link: &Digest,
        decided: &mut Decided,
    ) -> Result<Digest, Error> {
        let is_child =
            snapshot.state.parent.as_ref().is_some_and(|parent| parent.relation == Relation::Compacted);
        let family = snapshot
            .key
            .id
            .rsplit_once('~')
            .filter(|_| is_child)
            .map_or(&*snapshot.key.id, |(family, _)| family);
        let id = format!("{family}~{}", send_key(&snapshot.key, link).short(8));

        let mut ended = snapshot.state.clone();
        ended.owned.get_or_insert_default().continued_in = Some(id.clone());
        let mut child = self.copy(snapshot, &id, Relation::Compacted)?;
        let (child_key, key) = (child.conversation.clone(), send_key(&child.conversation, link));
        (decided.state.base, decided.report.conversation) = (None, Some(id));
        decided.write(&mut child, key, 0, None);
        self.engine.store().commit(&[snapshot.write(&self.engine, &ended), child])?;
        self.local.lock().snapshot.key = child_key;
        Ok(key)
    }
}
