//! What all requests share.

use std::sync::Arc;

use parking_lot::Mutex;
use pleat_context::Engine;
use pleat_context::store::Store;
use tokio::sync::watch;

use crate::Settings;
use crate::access::Keyring;
use crate::monitor::Monitor;
use crate::payload::InFlight;
use crate::upstream::{Clients, Windows};
use crate::workers::Workers;

pub(crate) struct App {
    /// Unscoped. A request uses that of its [`Caller`](crate::access::Caller).
    pub(crate) engine: Engine,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) settings: Settings,
    pub(crate) keyring: Keyring,
    pub(crate) monitor: Arc<Monitor>,
    pub(crate) clients: Clients,
    pub(crate) windows: Windows,
    pub(crate) workers: Workers,
    pub(crate) in_flight: Arc<InFlight>,
    /// That of the latest model call. A proxy that serves one client takes it for that of a call to a recall tool.
    pub(crate) latest_conversation: Arc<Mutex<Option<String>>>,
    pub(crate) phase: watch::Sender<Phase>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Serving,
    Draining,
    Stopped,
}

impl App {
    /// Resolves once the proxy has come as far as `phase`. A reply without an end of its own stops at `Draining`.
    pub(crate) async fn reaches(&self, phase: Phase) {
        // The sender is a field of `self`, so the channel cannot close.
        let _ = self.phase.subscribe().wait_for(|now| *now >= phase).await;
    }

    pub(crate) fn enter(&self, phase: Phase) {
        self.phase.send_modify(|now| *now = phase.max(*now));
    }
}
