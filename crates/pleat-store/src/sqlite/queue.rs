//! The queue in which this process's writers wait, first come, first served.
//!
//! The thread at its front, the leader, may do the work of those behind. A commit costs far more than a
//! statement, so the longer the queue, the less each write costs.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Sender};

use parking_lot::Mutex;

/// A queue of threads, each with some work `W` that has an outcome `O`.
pub(super) struct WriteQueue<W, O> {
    /// The threads behind the leader; `None` while there is no leader.
    waiting: Mutex<Option<VecDeque<Waiter<W, O>>>>,
}

pub(super) struct Waiter<W, O> {
    pub(super) work: W,
    /// Gets the outcome, or `None` when this thread becomes the leader.
    wake: Sender<Option<O>>,
}

pub(super) enum WaitOutcome<'a, W, O> {
    /// This thread is the leader, and does its own work.
    Leading(Leader<'a, W, O>),
    /// Another thread did the work. With no outcome, it panicked.
    Done(Option<O>),
}

/// The right to write. Dropping it makes the next thread the leader.
pub(super) struct Leader<'a, W, O>(&'a WriteQueue<W, O>);

impl<W, O> WriteQueue<W, O> {
    pub(super) fn new() -> Self {
        Self { waiting: Mutex::new(None) }
    }

    /// Waits to become the leader, or for the outcome. `work` is only asked for if there is a wait.
    pub(super) fn join(&self, work: impl FnOnce() -> W) -> WaitOutcome<'_, W, O> {
        if let Some(leader) = self.try_to_lead(&mut self.waiting.lock()) {
            return WaitOutcome::Leading(leader);
        }
        let (work, (wake, woken)) = (work(), mpsc::channel());
        let mut waiting = self.waiting.lock();
        if let Some(leader) = self.try_to_lead(&mut waiting) {
            return WaitOutcome::Leading(leader);
        }
        waiting.get_or_insert_default().push_back(Waiter { work, wake });
        drop(waiting);
        match woken.recv() {
            Ok(None) => WaitOutcome::Leading(Leader(self)),
            done => WaitOutcome::Done(done.ok().flatten()),
        }
    }

    fn try_to_lead(&self, waiting: &mut Option<VecDeque<Waiter<W, O>>>) -> Option<Leader<'_, W, O>> {
        waiting.is_none().then(|| {
            *waiting = Some(VecDeque::new());
            Leader(self)
        })
    }
}

impl<W, O> Leader<'_, W, O> {
    pub(super) fn is_followed_by(&self, kind: impl Fn(&W) -> bool) -> bool {
        self.0.waiting.lock().iter().flatten().any(|waiter| kind(&waiter.work))
    }

    #[cfg(test)]
    pub(super) fn followers(&self) -> usize {
        self.0.waiting.lock().iter().flatten().count()
    }

    /// Takes out the waiters whose work the leader `can_do`. The others keep their order.
    pub(super) fn take(&self, can_do: impl Fn(&W) -> bool) -> VecDeque<Waiter<W, O>> {
        let mut waiting = self.0.waiting.lock();
        let waiting = waiting.get_or_insert_default();
        let taken;
        (taken, *waiting) = waiting.drain(..).partition(|waiter| can_do(&waiter.work));
        taken
    }
}

impl<W, O> Drop for Leader<'_, W, O> {
    fn drop(&mut self) {
        let mut waiting = self.0.waiting.lock();
        match waiting.as_mut().and_then(VecDeque::pop_front) {
            Some(next) => next.wake(None),
            None => *waiting = None,
        }
    }
}

impl<W, O> Waiter<W, O> {
    pub(super) fn finish(self, outcome: O) {
        self.wake(Some(outcome));
    }

    fn wake(self, outcome: Option<O>) {
        // A thread in the queue only waits for this message, so sending it cannot fail.
        _ = self.wake.send(outcome);
    }
}
