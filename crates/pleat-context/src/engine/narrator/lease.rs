//! The right to write one narrative. It is short and renewed, so a writer that is killed is soon replaced.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use pleat_core::Digest;
use pleat_store::Note;

use crate::{Engine, Error};

pub(super) const LIFETIME: Duration = Duration::from_secs(6);
const RENEWAL: Duration = Duration::from_secs(2);

/// Held until it is dropped.
pub(super) struct Lease {
    release: mpsc::Sender<()>,
    keeper: Option<JoinHandle<()>>,
}

impl Lease {
    pub(super) fn claim(engine: &Engine, narrative: &Digest) -> Result<Option<Self>, Error> {
        let (engine, key) = (engine.clone(), key(narrative));
        if !engine.store().claim_note(&note(&engine, &key), engine.now())? {
            return Ok(None);
        }
        let (release, released) = mpsc::channel();
        // If the store fails here, or no thread can be had, the lease lapses by itself.
        let keeper = thread::Builder::new().name("pleat-lease".to_owned()).spawn(move || {
            while released.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                engine.store().put_note(&note(&engine, &key)).ok();
            }
            engine.store().remove_note(&key).ok();
        });
        Ok(Some(Self { release, keeper: keeper.ok() }))
    }

    pub(super) fn is_held(engine: &Engine, narrative: &Digest) -> Result<bool, Error> {
        Ok(engine.store().note(&key(narrative), engine.now())?.is_some())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.release.send(()).ok();
        // Waits for the release, since a short-lived program would exit before it.
        self.keeper.take().and_then(|keeper| keeper.join().ok());
    }
}

fn key(narrative: &Digest) -> String {
    format!("lease/{narrative}")
}

fn note(engine: &Engine, key: &str) -> Note {
    Note { key: key.to_owned(), value: Vec::new(), expires: Some(engine.now() + LIFETIME) }
}
