//! A client that keeps a conversation, and after a failure sends the same request again.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use pleat_context::internal::install_tls;
use pleat_testkit::{Dialect, Response, Transcript, json, log};
use reqwest::blocking::Client;

use super::rig::Rig;

/// This many turns are more than the window holds.
const TURNS_TO_OVERFLOW: usize = 16;
const LONGEST_HISTORY: usize = 120;

pub(super) struct Agent<'a> {
    rig: &'a Rig,
    http: Client,
    chat: Transcript,
}

/// A whole answer, and what pleat's headers say of it.
#[derive(Debug)]
pub(super) struct Answer {
    pub(super) response: Response,
    pub(super) action: String,
    pub(super) handle: String,
    pub(super) retry_after: String,
}

impl<'a> Agent<'a> {
    pub(super) fn new(rig: &'a Rig, dialect: Dialect) -> Self {
        let mut chat = Transcript::new(dialect);
        chat.streamed().system("Be brief.").tool("bash").user(format!("Fix ticket {}.", unique()));
        Self::with_history(rig, chat)
    }

    pub(super) fn with_history(rig: &'a Rig, chat: Transcript) -> Self {
        install_tls();
        let http = Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(120));
        Self { rig, http: http.build().unwrap(), chat }
    }

    /// One for each dialect.
    pub(super) fn team(rig: &'a Rig) -> Vec<Self> {
        Dialect::ALL.iter().map(|dialect| Self::new(rig, *dialect)).collect()
    }

    /// Adds a tool call and its result.
    pub(super) fn work(&mut self) -> &mut Self {
        let seed = unique();
        self.chat.exchange("bash", json!({"command": format!("make test{seed}")}), log(seed, 600));
        self
    }

    /// Adds so much that the next request must be folded.
    pub(super) fn overflow(&mut self) -> &mut Self {
        (0..TURNS_TO_OVERFLOW).fold(self, |agent, _| agent.work())
    }

    /// Sends the history, and leaves the answer unread.
    pub(super) fn open(&self, origin: &str) -> reqwest::Result<reqwest::blocking::Response> {
        let mut calls = self.rig.calls.lock().unwrap();
        let request = self.http.post(origin.to_owned() + &self.chat.path()).header("x-call", calls.len());
        calls.push(self.chat.clone());
        drop(calls);
        request.header("content-type", "application/json").body(self.chat.body()).send()
    }

    pub(super) fn call(&self, origin: &str) -> reqwest::Result<Answer> {
        let response = self.open(origin)?;
        let header =
            |name| response.headers().get(name).map_or("", |value| value.to_str().unwrap()).to_owned();
        let [action, handle, retry_after] = ["x-pleat-action", "x-pleat-handle", "retry-after"].map(header);
        let response = Response::new(response.status().as_u16(), response.bytes()?);
        Ok(Answer { response, action, handle, retry_after })
    }

    /// The status and the body of the readiness route.
    pub(super) fn readiness(&self, origin: &str) -> (u16, String) {
        let response = self.http.get(format!("{origin}/_pleat/ready")).send().unwrap();
        (response.status().as_u16(), response.text().unwrap())
    }

    /// A call that must be answered with the model's reply.
    #[track_caller]
    pub(super) fn succeed(&self, origin: &str) -> Answer {
        let answer = self.call(origin).unwrap();
        assert_eq!(answer.response.text(), "Done.");
        answer
    }

    /// Takes turns until told to stop. A history that has grown long gives way to a new one.
    fn keep_working(&mut self, origin: &str, stop: &AtomicBool) {
        while !stop.load(Ordering::SeqCst) {
            match self.call(origin) {
                Ok(answer) if answer.response.status == 200 => self.next_turn(),
                Ok(answer) => {
                    assert_eq!(answer.response.status, 503, "{answer:?}");
                    thread::sleep(Duration::from_millis(20));
                }
                Err(error) => assert!(stop.load(Ordering::SeqCst), "{error:?}"),
            }
        }
    }

    fn next_turn(&mut self) {
        if self.chat.items().len() > LONGEST_HISTORY {
            *self = Self::new(self.rig, self.chat.dialect());
        }
        self.work();
    }
}

/// Keeps `agents` working during `fault`. What that returns is dropped when they have been told to make no new
/// call, and have not finished their last.
pub(super) fn under_load<T>(agents: &mut [Agent<'_>], origin: &str, fault: impl FnOnce() -> T) {
    struct StopOnDrop<'a>(&'a AtomicBool);
    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::SeqCst);
        }
    }
    let stop = AtomicBool::new(false);
    thread::scope(|scope| {
        let stopper = StopOnDrop(&stop);
        for agent in agents {
            scope.spawn(|| agent.keep_working(origin, &stop));
        }
        drop((stopper, fault()));
    });
}

fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
