//! A store, a provider, and as many replicas between them as a test wants.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use pleat_testkit::postgres::Postgres;
use pleat_testkit::{FakeProvider, Replica, Summary, Transcript};

use crate::sandbox::Sandbox;

/// Small, so that a conversation folds every few turns.
const WINDOW: u64 = 8_000;

pub(super) struct Rig {
    pub(super) provider: FakeProvider,
    /// What each call held as its client sent it. A call's index is in its `x-call` header.
    pub(super) calls: Mutex<Vec<Transcript>>,
    pub(super) store: String,
    pub(super) postgres: Option<Postgres>,
    pub(super) sandbox: Sandbox,
    flags: Vec<String>,
}

impl Rig {
    pub(super) fn sqlite() -> Self {
        let sandbox = Sandbox::new();
        Self {
            provider: numbering_summaries(WINDOW),
            calls: Mutex::default(),
            store: sandbox.path("store.db").display().to_string(),
            postgres: None,
            sandbox,
            flags: Vec::new(),
        }
    }

    pub(super) fn postgres() -> Self {
        let postgres = Postgres::start();
        Self { store: postgres.url(), postgres: Some(postgres), ..Self::sqlite() }
    }

    /// Adds the words of `flags` to every later `pleat serve`.
    pub(super) fn flags(&mut self, flags: &str) {
        self.flags.extend(flags.split_whitespace().map(str::to_owned));
    }

    /// Has another server write the narratives, each in one call, in place of the agent's own model.
    pub(super) fn separate_summarizer(&mut self) -> FakeProvider {
        let summarizer = numbering_summaries(200_000);
        let url = summarizer.url();
        self.flags(&format!("--summarizer {url}/v1 --summarizer-model fake-model --summarizer-window 200k"));
        summarizer
    }

    /// A replica that may not be listening yet, with `flags` of its own.
    pub(super) fn spawn(&self, flags: &str) -> Replica {
        let (upstream, window) = (self.provider.url(), WINDOW.to_string());
        let args = ["serve", "--upstream", &upstream, "--window", &window, "--store", &self.store];
        Replica::spawn(self.sandbox.command(&args).args(&self.flags).args(flags.split_whitespace()))
    }

    /// A replica, and its origin.
    pub(super) fn serve(&self) -> (Replica, String) {
        self.serve_with("")
    }

    pub(super) fn serve_with(&self, flags: &str) -> (Replica, String) {
        let mut replica = self.spawn(flags);
        let url = replica.url();
        (replica, url)
    }
}

/// No two summaries are alike, so a fold that was lost and made again cannot pass for a replay.
fn numbering_summaries(window: u64) -> FakeProvider {
    let written = AtomicU32::new(0);
    let summary = move |_: &_| {
        Summary::text(format!(
            "{} This is narrative {}.",
            Summary::TEXT,
            written.fetch_add(1, Ordering::Relaxed)
        ))
    };
    FakeProvider::builder()
        .window(window)
        .summary_when(|request| request.last_text().contains("Write the narrative"))
        .summary_with(summary)
        .serve()
}
