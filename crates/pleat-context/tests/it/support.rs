//! An Engine in front of a strict provider, with a store that outlives it and a clock that a test moves.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use pleat_context::store::{SqliteStore, Store};
use pleat_context::{
    Config, Dialect, Engine, EngineBuilder, Event, PrepareOptions, Recovery, Report, Summarizer,
    SummaryFailure, SummaryRequest, Timestamp,
};
use pleat_testkit::{Kind, Provider, Received, Request, Response, Transcript, json, log};

pub(crate) const DIALECTS: [Dialect; 4] =
    [Dialect::Chat, Dialect::Responses, Dialect::Messages, Dialect::Gemini];

/// Gemini has no system role in its history.
pub(crate) const WITH_SYSTEM_ITEMS: [Dialect; 3] = [Dialect::Chat, Dialect::Responses, Dialect::Messages];

pub(crate) struct Rig {
    pub(crate) engine: Engine,
    pub(crate) provider: Provider,
    pub(crate) store: Arc<dyn Store>,
    /// The options of each request that names none of its own.
    pub(crate) options: PrepareOptions,
    elapsed_ms: Arc<AtomicU64>,
    events: Arc<Mutex<Vec<Event>>>,
    setup: Box<dyn Fn(EngineBuilder) -> EngineBuilder + Send + Sync>,
}

/// A request that the provider accepted. It derefs to what the provider received.
pub(crate) struct Sent {
    pub(crate) report: Report,
    pub(crate) response: Response,
    received: Arc<Received>,
}

impl Deref for Sent {
    type Target = Received;

    fn deref(&self) -> &Received {
        &self.received
    }
}

impl Rig {
    /// An Engine and a provider that agree on the window.
    pub(crate) fn new(window: u64) -> Self {
        Self::configured(window, "")
    }

    /// The same, with the text of a `pleat.toml`.
    pub(crate) fn configured(window: u64, toml: &str) -> Self {
        let config = Config::from_toml(toml).unwrap();
        Self::of(provider(window).build(), move |engine| engine.config(config.clone()).window(window))
    }

    /// `setup` is applied to each Engine that the rig starts.
    pub(crate) fn of(
        provider: Provider,
        setup: impl Fn(EngineBuilder) -> EngineBuilder + Send + Sync + 'static,
    ) -> Self {
        let mut rig = Self {
            engine: Engine::builder().build().unwrap(),
            provider,
            store: Arc::new(SqliteStore::in_memory().unwrap()),
            options: PrepareOptions::new(),
            elapsed_ms: Arc::default(),
            events: Arc::default(),
            setup: Box::new(setup),
        };
        rig.restart();
        rig
    }

    /// This rig with `more` applied to each Engine too.
    pub(crate) fn and(self, more: impl Fn(EngineBuilder) -> EngineBuilder + Send + Sync + 'static) -> Self {
        let setup = self.setup;
        let mut rig = Self { setup: Box::new(move |engine| more(setup(engine))), ..self };
        rig.restart();
        rig
    }

    pub(crate) fn narrated_by(self, narrator: &Narrator) -> Self {
        let narrator = narrator.clone();
        self.and(move |engine| engine.summarizer(narrator.clone()))
    }

    /// This rig with the provider as the writer of narratives.
    pub(crate) fn narrated_by_the_agent(self, dialect: Dialect) -> Self {
        let provider = self.provider.clone();
        let agent = move |body: Vec<u8>| match provider.call_as(Kind::Summary, dialect, &body) {
            Response { status: 200, body } => Ok(body),
            Response { body, .. } => Err(SummaryFailure::Unavailable(String::from_utf8(body).unwrap())),
        };
        Self { options: self.options.agent_model(Arc::new(agent)), ..self }
    }

    /// Another Engine on the same store and clock, as a second process would have.
    pub(crate) fn twin(&self) -> Engine {
        let (elapsed_ms, events) = (Arc::clone(&self.elapsed_ms), Arc::clone(&self.events));
        let elapsed = move || Duration::from_millis(elapsed_ms.load(Ordering::SeqCst));
        let engine = Engine::builder()
            .store(Arc::clone(&self.store))
            .clock(move || Timestamp(0) + Duration::from_secs(1_700_000_000) + elapsed())
            .on_event(move |event| events.lock().push(event.clone()));
        (self.setup)(engine).build().unwrap()
    }

    pub(crate) fn restart(&mut self) {
        self.engine = self.twin();
    }

    pub(crate) fn wait(&self, seconds: u64) {
        self.elapsed_ms.fetch_add(seconds * 1_000, Ordering::SeqCst);
    }

    /// The events since the last call, each as its type and its reason: `"fold_started trigger"`.
    pub(crate) fn events(&self) -> Vec<String> {
        let describe = |event: Event| {
            let event = serde_json::to_value(event).unwrap();
            ["type", "reason"].iter().filter_map(|name| event[name].as_str()).collect::<Vec<_>>().join(" ")
        };
        self.events.lock().drain(..).map(describe).collect()
    }

    #[track_caller]
    pub(crate) fn send(&self, chat: &Transcript) -> Sent {
        self.send_with(chat, &self.options)
    }

    #[track_caller]
    pub(crate) fn force(&self, chat: &Transcript) -> Sent {
        self.send_with(chat, &self.options.clone().force())
    }

    /// Sends the history as a client would, again for as long as the receipt says to.
    #[track_caller]
    pub(crate) fn send_with(&self, chat: &Transcript, options: &PrepareOptions) -> Sent {
        let options = options.clone().dialect(chat.dialect());
        loop {
            let prepared = self.engine.prepare_with(chat.body(), &options).unwrap();
            let response = self.provider.call_as(Kind::Agent, chat.dialect(), &prepared.body);
            let recovery = match response.status {
                200 => prepared.receipt.report_reply(&response.body),
                status => prepared.receipt.report_error(Some(status), &response.body),
            };
            if recovery.unwrap() != Recovery::Retry {
                let received = self.provider.agent_requests().pop().unwrap();
                assert_eq!(response.error(), None, "{:?}: {received:?}", chat.dialect());
                return Sent { report: prepared.report, response, received };
            }
        }
    }

    /// Adds exchanges of about `tokens` each, sending after each, until one is folded.
    #[track_caller]
    pub(crate) fn work_until_folded(&self, chat: &mut Transcript, tokens: u64) -> Sent {
        let sends = (0..200).map(|_| self.send(work(chat, 1, tokens)));
        { sends }.find(|sent| sent.report.fold.is_some()).unwrap()
    }

    /// Asserts that the conversation of `sent` exports as exactly the items of `chat`.
    #[track_caller]
    pub(crate) fn assert_exports(&self, sent: &Sent, chat: &Transcript) {
        let export = self.engine.archive().export(sent.report.conversation.as_ref().unwrap()).unwrap();
        let export = Request::parse(chat.dialect(), export.as_bytes()).unwrap();
        assert!(export.raw_items() == chat.items(), "the export differs: {}", export.outline());
    }

    /// Asserts that the provider found no request invalid or too large.
    #[track_caller]
    pub(crate) fn assert_all_accepted(&self) {
        assert_eq!((self.provider.refusals(), self.provider.overflows()), (Vec::new(), 0));
    }
}

/// A summarizer that keeps its prompts. Clones share them.
#[derive(Clone)]
pub(crate) struct Narrator {
    prompts: Arc<Mutex<Vec<String>>>,
    answer: Arc<dyn Fn(usize) -> Result<String, SummaryFailure> + Send + Sync>,
    pub(crate) window: Option<u64>,
}

impl Narrator {
    /// Its answers open with "Story 1.", "Story 2." and so on.
    pub(crate) fn new() -> Self {
        Self::answering(|number| Ok(story(number)))
    }

    /// `answer` gets the number of the call, from 1.
    pub(crate) fn answering(
        answer: impl Fn(usize) -> Result<String, SummaryFailure> + Send + Sync + 'static,
    ) -> Self {
        Self { prompts: Arc::default(), answer: Arc::new(answer), window: None }
    }

    pub(crate) fn prompts(&self) -> Vec<String> {
        self.prompts.lock().clone()
    }
}

impl Summarizer for Narrator {
    fn summarize(&self, request: &SummaryRequest) -> Result<pleat_context::Summary, SummaryFailure> {
        let number = {
            let mut prompts = self.prompts.lock();
            prompts.push(request.prompt.clone());
            prompts.len()
        };
        (self.answer)(number).map(pleat_context::Summary::new)
    }

    fn window(&self) -> Option<pleat_context::Tokens> {
        self.window.map(pleat_context::Tokens)
    }
}

pub(crate) fn story(number: usize) -> String {
    format!("Story {number}. {}", pleat_testkit::Summary::TEXT)
}

pub(crate) fn provider(window: u64) -> pleat_testkit::Builder {
    Provider::builder().window(window)
}

pub(crate) const TASK: &str = "Make the parser accept trailing commas.";

/// A system prompt, one tool, and [`TASK`].
pub(crate) fn opening(dialect: Dialect) -> Transcript {
    let mut chat = Transcript::new(dialect);
    chat.system("You are a coding agent.").tool("bash").user(TASK);
    chat
}

/// Adds `exchanges` commands, each with a log of about `tokens` that opens with "output N" for item count N.
pub(crate) fn work(chat: &mut Transcript, exchanges: usize, tokens: u64) -> &mut Transcript {
    for _ in 0..exchanges {
        let number = chat.items().len() as u64;
        let output = format!("output {number}\n{}", log(number, tokens));
        chat.exchange("bash", json!({"command": format!("make step{number}")}), output);
    }
    chat
}
