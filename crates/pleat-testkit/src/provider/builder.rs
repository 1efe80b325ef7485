//! A provider's settings.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Provider, State};
use crate::{AGENT_OUTPUT_LIMIT, FakeProvider, Overflow, Reply, Request, Rule, Rules, Summary, WindowRoute};

pub(super) type Decide<T> = Arc<dyn Fn(&Request) -> T + Send + Sync>;
pub(super) type Brain = Arc<dyn Fn(&Request, &[u8]) -> Reply + Send + Sync>;

/// Sets up a [`Provider`], or a [`FakeProvider`] that serves one.
#[derive(Clone)]
#[must_use]
pub struct Builder {
    pub(super) window: u64,
    pub(super) rules: Rules,
    pub(super) counts_output: bool,
    pub(super) overflow: Overflow,
    pub(super) reply: Decide<Reply>,
    pub(super) is_summary: Decide<bool>,
    pub(super) summarize: Decide<Summary>,
    pub(super) brain: Option<Brain>,
    pub(super) own_rule: Decide<Option<String>>,
    scale: f64,
    script: VecDeque<Reply>,
    pub(crate) port: u16,
    pub(crate) light: bool,
    pub(crate) window_route: Option<WindowRoute>,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            window: 200_000,
            rules: Rules::default(),
            counts_output: false,
            overflow: Overflow::default(),
            reply: Arc::new(|_| Reply::text("Done.")),
            is_summary: Arc::new(|request| request.output_limit() != Some(AGENT_OUTPUT_LIMIT)),
            summarize: Arc::new(|_| Summary::default()),
            brain: None,
            own_rule: Arc::new(|_| None),
            scale: 1.0,
            script: VecDeque::new(),
            port: 0,
            light: false,
            window_route: None,
        }
    }
}

impl Builder {
    /// The provider, in process.
    pub fn build(mut self) -> Provider {
        Provider(Arc::new(Mutex::new(State {
            replies: std::mem::take(&mut self.script),
            settings: self,
            parser: Default::default(),
            cache: Default::default(),
            received: Vec::new(),
            serial: 0,
        })))
    }

    /// The provider, behind a loopback server.
    pub fn serve(self) -> FakeProvider {
        FakeProvider::serving(self)
    }

    /// The most tokens that a request may hold.
    pub fn window(self, tokens: u64) -> Self {
        Self { window: tokens, ..self }
    }

    /// Multiplies every count, to play a tokenizer that is denser or sparser than o200k.
    pub fn scale(self, scale: f64) -> Self {
        Self { scale, ..self }
    }

    /// Counts the whole output limit against the window.
    pub fn count_output_limit(self) -> Self {
        Self { counts_output: true, ..self }
    }

    /// How to answer a request that is larger than the window.
    pub fn overflow_as(self, overflow: Overflow) -> Self {
        Self { overflow, ..self }
    }

    /// Turns a rule on.
    pub fn enforce(self, rule: Rule) -> Self {
        Self { rules: self.rules.with(rule), ..self }
    }

    /// Turns a rule off.
    pub fn waive(self, rule: Rule) -> Self {
        Self { rules: self.rules.without(rule), ..self }
    }

    /// Adds a rule that pleat cannot know. It gives the message with which a request is refused.
    pub fn refuse_with(self, rule: impl Fn(&Request) -> Option<String> + Send + Sync + 'static) -> Self {
        Self { own_rule: Arc::new(rule), ..self }
    }

    /// The highest output limit that a request may set.
    pub fn max_output(mut self, tokens: u64) -> Self {
        self.rules.max_output = tokens;
        self
    }

    /// The largest body. The default is 32 MiB.
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.rules.max_bytes = bytes;
        self
    }

    /// The most images in a request. The default is 100 in Messages and 1,500 elsewhere.
    pub fn max_images(mut self, images: usize) -> Self {
        self.rules.max_images = Some(images);
        self
    }

    /// The reply to an agent request when none is queued.
    pub fn reply(self, reply: impl Into<Reply>) -> Self {
        let reply = reply.into();
        self.reply_with(move |_| reply.clone())
    }

    /// Makes the reply to an agent request when none is queued.
    pub fn reply_with(self, reply: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self { reply: Arc::new(reply), ..self }
    }

    /// Queues the replies to the first agent requests.
    pub fn script(mut self, replies: impl IntoIterator<Item = impl Into<Reply>>) -> Self {
        self.script.extend(replies.into_iter().map(Into::into));
        self
    }

    /// Tells summary requests from the agent's. By default a request is the agent's only if its output limit
    /// is [`AGENT_OUTPUT_LIMIT`], which every [`Transcript`](crate::Transcript) writes.
    pub fn summary_when(self, is_summary: impl Fn(&Request) -> bool + Send + Sync + 'static) -> Self {
        Self { is_summary: Arc::new(is_summary), ..self }
    }

    /// Takes every request for the agent's.
    pub fn no_summaries(self) -> Self {
        self.summary_when(|_| false)
    }

    /// How to answer summary requests.
    pub fn summary(self, summary: Summary) -> Self {
        self.summary_with(move |_| summary.clone())
    }

    /// Decides how to answer each summary request.
    pub fn summary_with(self, summarize: impl Fn(&Request) -> Summary + Send + Sync + 'static) -> Self {
        Self { summarize: Arc::new(summarize), ..self }
    }

    /// Hands every accepted request and its body to `brain`, whatever its kind. The reply's
    /// [`kind`](Reply::kind) then says what the request was.
    pub fn brain(self, brain: impl Fn(&Request, &[u8]) -> Reply + Send + Sync + 'static) -> Self {
        Self { brain: Some(Arc::new(brain)), ..self }
    }

    /// The server's port. The default is any free one.
    pub fn port(self, port: u16) -> Self {
        Self { port, ..self }
    }

    /// For load tests: the server neither checks nor records, and sends a fixed reply that reports a quarter
    /// of the body's bytes as its prompt size.
    pub fn light(self) -> Self {
        Self { light: true, ..self }
    }

    /// Has the server state its window as a local model server does.
    pub fn window_route(self, route: WindowRoute) -> Self {
        Self { window_route: Some(route), ..self }
    }

    pub(super) fn scaled(&self, tokens: u64) -> u64 {
        (tokens as f64 * self.scale).round() as u64
    }
}
