//! The model, in process.

mod answer;
mod builder;
mod cache;
mod received;
mod summary;

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

pub(crate) use self::answer::{Answer, Incoming, Wait};
pub use self::builder::Builder;
use self::cache::Cache;
pub use self::received::{Kind, Outcome, Received, Usage};
pub use self::summary::Summary;
use crate::address::Address;
use crate::request::Parser;
use crate::wire::{self, Output};
use crate::{Dialect, Reply, Request, Response};

/// A strict model: it checks each request, counts it, answers it and keeps it. Clones share all state.
#[derive(Clone)]
pub struct Provider(Arc<Mutex<State>>);

struct State {
    settings: Builder,
    parser: Parser,
    cache: Cache,
    replies: VecDeque<Reply>,
    received: Vec<Arc<Received>>,
    /// How many replies were written, which keeps their ids apart.
    serial: u64,
}

impl Default for Provider {
    fn default() -> Self {
        Self::builder().build()
    }
}

impl Provider {
    /// Starts from the defaults: a window of 200,000 tokens, the default rules, and the reply `Done.`
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Answers one request.
    pub fn call(&self, dialect: Dialect, body: &[u8]) -> Response {
        self.call_in_process(None, Address::plain(dialect), body)
    }

    /// Answers one request as if it were posted to `url`: a path with its query.
    pub fn call_at(&self, url: &str, body: &[u8]) -> Response {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        self.call_in_process(None, Address::of(path, query).unwrap(), body)
    }

    /// Answers one request, taking the caller's word for what it is.
    pub fn call_as(&self, kind: Kind, dialect: Dialect, body: &[u8]) -> Response {
        self.call_in_process(Some(kind), Address::plain(dialect), body)
    }

    /// Queues the reply to the next accepted agent request, ahead of the default reply.
    pub fn queue_reply(&self, reply: impl Into<Reply>) {
        self.0.lock().replies.push_back(reply.into());
    }

    /// Changes how summary requests are answered from now on.
    pub fn set_summary(&self, summary: Summary) {
        self.0.lock().settings.summarize = Arc::new(move |_| summary.clone());
    }

    /// Changes the window from now on.
    pub fn set_window(&self, tokens: u64) {
        self.0.lock().settings.window = tokens;
    }

    /// The window, in tokens.
    pub fn window(&self) -> u64 {
        self.0.lock().settings.window
    }

    /// Empties the prompt cache, as a long pause would.
    pub fn expire_cache(&self) {
        self.0.lock().cache = Cache::default();
    }

    /// Every model call so far, in order.
    pub fn requests(&self) -> Vec<Arc<Received>> {
        self.0.lock().received.clone()
    }

    /// The agent's requests, accepted or not.
    pub fn agent_requests(&self) -> Vec<Arc<Received>> {
        self.requests().into_iter().filter(|request| request.kind == Kind::Agent).collect()
    }

    /// The summary requests, accepted or not.
    pub fn summary_requests(&self) -> Vec<Arc<Received>> {
        self.requests().into_iter().filter(|request| request.is_summary()).collect()
    }

    /// The latest model call, of any kind.
    #[track_caller]
    pub fn last_request(&self) -> Arc<Received> {
        self.0.lock().received.last().cloned().expect("the provider has received no request")
    }

    /// The message of each refusal of an invalid request.
    pub fn refusals(&self) -> Vec<String> {
        self.requests().iter().filter_map(|request| request.refusal().map(str::to_owned)).collect()
    }

    /// How many requests were larger than the window.
    pub fn overflows(&self) -> usize {
        self.requests().iter().filter(|request| request.outcome == Outcome::Overflowed).count()
    }

    /// How many answered agent requests did not [extend](crate::extends) the one before.
    pub fn breaks(&self) -> usize {
        self.broken_at().len()
    }

    /// Where the [`breaks`](Self::breaks) are, as indices into [`requests`](Self::requests).
    pub fn broken_at(&self) -> Vec<usize> {
        let requests = self.requests();
        let is_answered_agent =
            |request: &Received| request.kind == Kind::Agent && request.outcome == Outcome::Answered;
        let line: Vec<_> =
            requests.iter().enumerate().filter(|(_, request)| is_answered_agent(request)).collect();
        line.windows(2).filter(|pair| !pair[1].1.extends(pair[0].1)).map(|pair| pair[1].0).collect()
    }

    /// Forgets the recorded requests, the queued replies and the cache.
    pub fn reset(&self) {
        let mut state = self.0.lock();
        state.received.clear();
        state.replies.clear();
        (state.parser, state.cache) = Default::default();
    }

    pub(crate) fn count(&self, dialect: Dialect, body: &[u8]) -> Result<u64, String> {
        let mut state = self.0.lock();
        let request: Request = state.parser.parse(dialect, body)?;
        Ok(state.settings.scaled(request.tokens()))
    }

    fn call_in_process(&self, kind: Option<Kind>, address: Address, body: &[u8]) -> Response {
        let dialect = address.dialect;
        let (path, body) = (dialect.path().to_owned(), Bytes::copy_from_slice(body));
        let Answer { output, wait } =
            self.answer(Incoming { address, path, headers: Vec::new(), body, kind }, None);
        match wait {
            Wait::No => {}
            Wait::For(delay) => std::thread::sleep(delay),
            Wait::Forever => return wire::error(dialect, 504, "The request timed out."),
        }
        match output {
            Output::Whole(response) => response,
            Output::Stream(stream) => Response::new(200, stream.chunks().concat()),
        }
    }
}
