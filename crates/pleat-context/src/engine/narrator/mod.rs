//! Gets a narrative written: once, whichever process asks, and without holding up a request that can go on.
//!
//! A narrative is stored under an id that its branch hands on, so it is only ever used by a request whose
//! history it describes.

mod agent_request;
mod lease;
mod reserve;
mod task;

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{panic, thread};

use pleat_core::history::overlay::{Narrative, Overlay};
use pleat_core::plan::ladder::{FirstItem, Scene};
use pleat_core::summary::SummaryFailure;
use pleat_core::{Digest, Handle};
use pleat_store::{ConversationKey, ConversationRecord, Document, StateChange, Write};

use self::lease::Lease;
use self::task::Task;
use super::decide::{DecisionInput, HistoryOwner};
use super::profile::ModelProfile;
use super::{Engine, PrepareOptions, until_uncontested};
use crate::log::records::{ConversationState, Narration};
use crate::log::{self, Kind};
use crate::{AgentModel, Error, EventKind, Summarizer};

/// How often a request looks for a narrative that another is writing.
const POLL: Duration = Duration::from_millis(15);

/// Who writes a request's narrative.
#[derive(Clone)]
pub(crate) enum Writer {
    Summarizer(Arc<dyn Summarizer>),
    Agent(Arc<dyn AgentModel>),
}

/// What a narrative is to cover.
pub(crate) struct NarrativeScope {
    pub(crate) previous: Option<Narrative>,
    pub(crate) first_item: FirstItem,
    /// How many items it should cover.
    pub(crate) up_to: usize,
    pub(crate) focus: Option<String>,
    /// Whether the fold goes ahead without it, so that it is for the next.
    pub(crate) catches_up: bool,
}

/// How far a narrative has come.
pub(crate) enum Progress {
    Done,
    Pending,
    /// It was never begun, or its writer died.
    Absent,
}

/// What one attempt at a request hands to the next, should its commit lose a race.
#[derive(Default)]
pub(crate) struct EarlierAttempts {
    /// A narrative, which need not be paid for again.
    obtained: Option<Obtained>,
    /// Whether listeners have been told that a fold began.
    pub(crate) announced: bool,
}

struct Obtained {
    id: Digest,
    narration: Narration,
    /// The last link that it covers, and the edition of the items.
    covered: (Option<Digest>, Option<u64>),
    /// Held until the commit, since a conversation that does not exist yet has no place for the narrative.
    _lease: Option<Arc<Lease>>,
}

/// A narrative that a thread of this process is writing.
struct Writing {
    outcome: mpsc::Receiver<Narration>,
    lease: Arc<Lease>,
}

impl EarlierAttempts {
    pub(crate) fn has_a_narrative(&self) -> bool {
        self.obtained.is_some()
    }
    pub(crate) fn document(&self) -> Option<Document> {
        self.obtained.as_ref().map(|obtained| document(&obtained.id, &obtained.narration))
    }
}

/// All that is needed to write one narrative, on any thread.
pub(crate) struct NarrativeJob {
    engine: Engine,
    conversation: ConversationKey,
    id: Digest,
    /// The links of the items that it may come to cover, from the position of the first.
    links: (usize, Vec<Digest>),
    edition: Option<u64>,
    task: Arc<Task>,
    before_waiting: Option<Arc<dyn Fn() + Send + Sync>>,
}

impl Engine {
    pub(crate) fn writer(&self, options: &PrepareOptions) -> Option<Writer> {
        let writer =
            self.shared.summarizer.clone().map(Writer::Summarizer).or_else(|| {
                options.agent_model.clone().filter(|_| !options.for_compaction).map(Writer::Agent)
            });
        writer.filter(|_| !options.dry_run && !options.shadow)
    }

    pub(crate) fn summarizes_in_background(&self) -> bool {
        self.shared.summarizes_in_background
    }

    pub(crate) fn progress(&self, conversation: &ConversationKey, id: &Digest) -> Result<Progress, Error> {
        // In this order, since a writer stores its narrative before it lets go of the lease.
        let is_held = Lease::is_held(self, id)?;
        Ok(match self.store().document(conversation, &Kind::Narrative.name(id))? {
            Some(_) => Progress::Done,
            None if is_held => Progress::Pending,
            None => Progress::Absent,
        })
    }

    /// The narrative with this `id`, if it has been written.
    pub(crate) fn written_narrative(
        &self,
        conversation: &ConversationKey,
        id: &Digest,
    ) -> Result<Option<Narrative>, Error> {
        let narration: Option<Narration> = Kind::Narrative.find(self.store(), conversation, id)?;
        Ok(narration.and_then(|it| Some(Narrative { text: it.outcome.ok()?, covers: it.covers })))
    }

    /// The caller's own sections for a checkpoint.
    pub(crate) fn sections(&self, conversation: &str) -> Vec<(String, String)> {
        self.shared
            .sections
            .iter()
            .filter_map(|(title, write)| Some((title.clone(), write(conversation)?)))
            .collect()
    }
}

impl NarrativeJob {
    /// `None` if nobody can write a narrative, or the previous one covers the scope already.
    pub(crate) fn new(
        input: &DecisionInput<'_>,
        profile: &ModelProfile,
        scene: &Scene<'_>,
        overlay: &Overlay,
        scope: NarrativeScope,
    ) -> Option<Self> {
        let edition =
            if let HistoryOwner::Pleat { edition, .. } = input.owner { Some(edition) } else { None };
        let (engine, chain, conversation) = (input.engine, input.chain, input.conversation.clone());
        let from = scope.previous.as_ref().map_or(0, |previous| previous.covers);
        let base = input.base.map_or(0, |base| base.sequence).to_le_bytes();
        let focus = scope.focus.as_deref().unwrap_or_default().as_bytes();
        let id = Digest::of_fields(&[
            conversation.tenant.as_bytes(),
            conversation.id.as_bytes(),
            &chain.links().last()?.0,
            &base,
            focus,
        ]);
        let writer = engine.writer(input.options).filter(|_| from < scope.up_to)?;
        let task = Arc::new(Task::new(input, profile, scene, overlay, scope, writer));
        Some(Self {
            engine: engine.clone(),
            conversation,
            id,
            links: (from, chain.links()[from..].to_vec()),
            edition,
            task,
            before_waiting: input.options.before_waiting.clone(),
        })
    }

    pub(crate) fn id(&self) -> Digest {
        self.id
    }

    /// This job under an id that every request which could begin it has inherited, so that only one does.
    pub(crate) fn with_id(self, id: Digest) -> Self {
        Self { id, ..self }
    }

    /// About what it will cost, in uncached input tokens of the agent's model.
    pub(crate) fn estimated_cost(&self, agent: &ModelProfile) -> f64 {
        self.task.estimated_cost(&self.engine, agent)
    }

    pub(crate) fn begin_in_background(self) {
        // The request is already stored and must go out. Without a narrative begun, a later one begins it.
        if let Err(error) = self.begin() {
            tracing::warn!(%error, "could not begin a narrative");
        }
    }

    /// The narrative `begun` earlier, or else, if it `may_begin` and wait for one, a new one.
    pub(crate) fn obtain(
        mut self,
        begun: Option<Digest>,
        may_begin: bool,
        earlier: &mut EarlierAttempts,
    ) -> Result<Option<Narration>, Error> {
        if let Some(obtained) = earlier
            .obtained
            .take()
            .filter(|obtained| obtained.covered == self.covered_by(&obtained.narration))
        {
            return Ok(Some(earlier.obtained.insert(obtained).narration.clone()));
        }
        self.id = begun.unwrap_or(self.id);
        let config = self.engine.config();
        let patience = self.engine.summarizes_in_background().then(|| config.summary_wait());
        let started = Instant::now();
        let (narration, lease) = loop {
            if let Some(narration) = self.stored()? {
                break (narration, None);
            } else if !may_begin {
                return Ok(None);
            }
            self.before_waiting.iter().for_each(|notify| notify());
            if let Some(Writing { outcome, lease }) = self.begin()? {
                let left =
                    patience.map_or(Duration::MAX, |patience| patience.saturating_sub(started.elapsed()));
                match outcome.recv_timeout(left) {
                    Ok(narration) => break (narration, Some(lease)),
                    Err(_) => return Ok(Some(self.failed(SummaryFailure::TimedOut))),
                }
            } else if started.elapsed() >= patience.unwrap_or(config.summary_timeout()) {
                return Ok(Some(self.failed(SummaryFailure::TimedOut)));
            }
            thread::sleep(POLL);
        };
        let covered = self.covered_by(&narration);
        earlier.obtained =
            Some(Obtained { id: self.id, narration: narration.clone(), covered, _lease: lease });
        Ok(Some(narration))
    }

    /// Starts writing, unless someone else is or has.
    fn begin(&self) -> Result<Option<Writing>, Error> {
        let Some(lease) = Lease::claim(&self.engine, &self.id)?.map(Arc::new) else { return Ok(None) };
        if self.stored()?.is_some() {
            return Ok(None);
        }
        let (sender, receiver) = mpsc::channel();
        let (engine, conversation, task) =
            (self.engine.clone(), self.conversation.clone(), Arc::clone(&self.task));
        let (held, job) = (
            Arc::clone(&lease),
            Self {
                engine,
                conversation,
                task,
                links: (0, Vec::from_iter(self.links.1.last().copied())),
                before_waiting: None,
                ..*self
            },
        );
        let spawned = crate::caller::spawn("pleat-narrator", move || {
            let narration = job.write();
            drop(held);
            // Nobody may be waiting any more.
            sender.send(narration).ok();
        });
        Ok(spawned.ok().map(|_| Writing { outcome: receiver, lease }))
    }

    fn write(&self) -> Narration {
        let attempt = panic::catch_unwind(panic::AssertUnwindSafe(|| self.task.run(&self.engine)));
        let narration = attempt.unwrap_or_else(|_| {
            self.failed(SummaryFailure::Unavailable("the summarizer panicked".to_owned()))
        });
        if let Err(error) = self.store(&narration) {
            tracing::debug!(%error, "a narrative was not stored");
        }
        let (failure, usage) = (narration.outcome.clone().err(), narration.usage.clone());
        self.engine.emit(&self.conversation.id, EventKind::SummaryFinished { failure, usage });
        narration
    }

    /// Stores the narrative, unless its conversation is gone or was rewritten meanwhile.
    fn store(&self, narration: &Narration) -> Result<(), Error> {
        let store = self.engine.store();
        until_uncontested(|| {
            let Some(record) = store.conversation(&self.conversation)? else { return Ok(()) };
            let state: ConversationState = log::decode("conversation", &record.state)?;
            let mut write = Write::to(self.conversation.clone(), self.engine.now());
            if let Some(owned) = state.owned {
                // A conversation that was forgotten and begun again under its id has none of the old items.
                let newest =
                    self.links.1.last().map(|link| store.entry(&self.conversation, &Handle::of_item(link)));
                if Some(owned.edition) != self.edition || newest.transpose()?.flatten().is_none() {
                    return Ok(());
                }
                // The state is written unchanged, so that the commit fails if a rewrite comes first.
                let ConversationRecord { revision, dialect, state, .. } = record;
                write.state = Some(StateChange { expected_revision: revision, dialect, state });
            }
            write.documents.push(document(&self.id, narration));
            Ok(store.commit(&[write])?)
        })
    }

    fn stored(&self) -> Result<Option<Narration>, Error> {
        Kind::Narrative.find(self.engine.store(), &self.conversation, &self.id)
    }

    fn covered_by(&self, narration: &Narration) -> (Option<Digest>, Option<u64>) {
        let (first, links) = &self.links;
        (narration.covers.checked_sub(first + 1).and_then(|index| links.get(index)).copied(), self.edition)
    }

    fn failed(&self, failure: SummaryFailure) -> Narration {
        Narration { outcome: Err(failure), covers: 0, at: self.engine.now(), model: None, usage: Vec::new() }
    }
}

fn document(id: &Digest, narration: &Narration) -> Document {
    Document { name: Kind::Narrative.name(id), bytes: log::encode(narration) }
}
