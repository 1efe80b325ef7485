//! Runs the Engine on few threads while it computes, and on more while it waits.
//!
//! Each thread that has counted tokens keeps over 2 MB, so a burst must queue here and not become threads.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread::available_parallelism;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::{JoinError, spawn_blocking};

/// More than one, since even quick work has a few waits for the store.
const PLACES_PER_CORE: usize = 4;

/// The places in which work runs. Clones share them.
#[derive(Clone)]
pub(crate) struct Workers(Arc<Semaphore>);

/// One request's turn among the workers. Clones share it.
#[derive(Clone)]
pub(crate) struct Worker {
    workers: Workers,
    place: Arc<Mutex<Option<OwnedSemaphorePermit>>>,
}

impl Default for Workers {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(PLACES_PER_CORE * available_parallelism().map_or(1, NonZeroUsize::get))))
    }
}

impl Workers {
    pub(crate) fn worker(&self) -> Worker {
        Worker { workers: self.clone(), place: Arc::default() }
    }
}

impl Worker {
    /// Runs `work` in its turn. It fails only if `work` panics.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, JoinError> {
        // The semaphore is never closed.
        let place = Arc::clone(&self.workers.0).acquire_owned().await.ok();
        *self.place.lock() = place;
        let outcome = spawn_blocking(work).await;
        self.give_up_its_place();
        outcome
    }

    /// Lets the next work run, while this one waits.
    pub(crate) fn give_up_its_place(&self) {
        self.place.lock().take();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;

    /// What the first of two jobs gets from the second, when there is one place for both.
    async fn handed_over(gives_up: bool, patience: Duration) -> Option<u8> {
        let workers = Workers(Arc::new(Semaphore::new(1)));
        let ((sender, receiver), first, second) = (mpsc::channel(), workers.worker(), workers.worker());
        let own = first.clone();
        let waiting = first.run(move || {
            gives_up.then(|| own.give_up_its_place());
            receiver.recv_timeout(patience)
        });
        let (received, _) = tokio::join!(biased; waiting, second.run(move || sender.send(7)));
        received.unwrap().ok()
    }

    #[tokio::test]
    async fn work_keeps_its_place_until_it_gives_it_up() {
        assert_eq!(handed_over(true, Duration::from_secs(60)).await, Some(7));
        assert_eq!(handed_over(false, Duration::from_millis(200)).await, None);
    }
}
