//! Asks every provider at once, and waits no longer than the deadline.

use std::any::Any;
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread::JoinHandle;

use parking_lot::Mutex;

use super::{AssemblyEvent, Block, Failure, Turn};

/// A thread cannot be stopped from outside, so a provider with this many overdue calls gets no more.
const MAX_OVERDUE_CALLS: usize = 2;

/// Whatever went wrong in a provider.
pub type ProviderError = Box<dyn Error + Send + Sync>;

/// A source of context. Each call runs on a thread of its own, and may block.
pub trait Provider: Send + Sync {
    /// The name that events use.
    fn name(&self) -> &str;

    /// The blocks that suit this turn, best first; none if nothing does.
    ///
    /// # Errors
    /// An error is reported as an event, and the turn goes on without this provider.
    fn provide(&self, turn: &Turn) -> Result<Vec<Block>, ProviderError>;

    /// What this provider reads, such as a folder or an account. Set-ups with different origins never
    /// replay each other's injections, so the value must stay the same across restarts.
    fn origin(&self) -> String {
        String::new()
    }

    /// Whether its blocks are the same for every caller, like notes from a configured folder. Unless they are,
    /// they pass from one request only to later ones of the same session.
    fn is_shared(&self) -> bool {
        false
    }
}

/// A block, and whether every caller may see it.
pub(super) struct Offered {
    pub(super) block: Block,
    pub(super) is_shared: bool,
}

/// A provider, and those of its calls that missed their deadline.
pub(super) struct Supervised {
    pub(super) provider: Arc<dyn Provider>,
    overdue: Mutex<Vec<JoinHandle<()>>>,
}

type Answer = Result<Vec<Block>, (Failure, String)>;

struct Call {
    thread: JoinHandle<()>,
    answer: Receiver<Answer>,
}

/// The blocks of every provider that answers in time, in the order of the providers.
pub(super) fn gather(
    providers: &[Arc<Supervised>],
    turn: &Arc<Turn>,
    events: &mut Vec<AssemblyEvent>,
) -> Vec<Offered> {
    let calls: Vec<_> = providers.iter().map(|supervised| supervised.start(turn)).collect();
    let mut blocks = Vec::new();
    for (supervised, call) in providers.iter().zip(calls) {
        match call.and_then(|call| supervised.wait(call, turn)) {
            Ok(provided) => {
                let is_shared = supervised.provider.is_shared();
                blocks.extend(provided.into_iter().map(|block| Offered { block, is_shared }));
            }
            Err((failure, message)) => {
                let provider = supervised.provider.name().to_owned();
                events.push(AssemblyEvent::ProviderFailed { provider, failure, message });
            }
        }
    }
    blocks
}

impl Supervised {
    pub(super) fn new(provider: impl Provider + 'static) -> Self {
        Self { provider: Arc::new(provider), overdue: Mutex::default() }
    }

    fn start(&self, turn: &Arc<Turn>) -> Result<Call, (Failure, String)> {
        let overdue = self.overdue_calls();
        if overdue >= MAX_OVERDUE_CALLS {
            return Err((Failure::Busy, format!("{overdue} earlier calls have not returned")));
        }
        let (provider, turn) = (Arc::clone(&self.provider), Arc::clone(turn));
        let (sender, answer) = mpsc::channel();
        let thread = crate::caller::spawn("pleat-provider", move || {
            // Nobody listens after the deadline.
            let _ = sender.send(ask(&*provider, &turn));
        });
        let thread = thread.map_err(|error| (Failure::Error, format!("cannot start a thread: {error}")))?;
        Ok(Call { thread, answer })
    }

    fn wait(&self, call: Call, turn: &Turn) -> Answer {
        call.answer.recv_timeout(turn.time_left()).unwrap_or_else(|_| {
            self.overdue.lock().push(call.thread);
            Err((Failure::Deadline, format!("no answer within {:?}", turn.deadline)))
        })
    }

    fn overdue_calls(&self) -> usize {
        let mut overdue = self.overdue.lock();
        overdue.retain(|thread| !thread.is_finished());
        overdue.len()
    }
}

fn ask(provider: &dyn Provider, turn: &Turn) -> Answer {
    match catch_unwind(AssertUnwindSafe(|| provider.provide(turn))) {
        Ok(answer) => answer.map_err(|error| (Failure::Error, with_causes(&*error))),
        Err(panic) => Err((Failure::Panic, panic_message(&*panic))),
    }
}

fn with_causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

pub(super) fn panic_message(panic: &(dyn Any + Send)) -> String {
    let literal = || panic.downcast_ref::<&str>().copied();
    panic.downcast_ref::<String>().map(String::as_str).or_else(literal).unwrap_or("no message").to_owned()
}
