//! A proxy in front of a fake provider, and a client for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use pleat_context::internal::install_tls;
use pleat_context::{Engine, EngineBuilder, Timestamp};
use pleat_proxy::{Proxy, Settings, StartError, TokenStore, Upstreams};
use pleat_testkit::{Builder, Dialect, FakeProvider, Response, Transcript, json, log};
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::watched_store::WatchedStore;

pub(crate) const WINDOW: u64 = 12_000;
pub(crate) const TASK: &str = "Find out why the nightly build fails.";
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    install_tls();
    let client = Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
    client.pool_max_idle_per_host(0).timeout(PATIENCE).build().unwrap()
});

pub(crate) struct Rig {
    pub(crate) proxy: Proxy,
    pub(crate) provider: Arc<FakeProvider>,
    pub(crate) store: Arc<WatchedStore>,
}

/// A rig that has yet to start. By default it knows the provider's window, and asks for no narrative.
pub(crate) struct Setup {
    provider: Arc<FakeProvider>,
    store: Arc<WatchedStore>,
    engine: EngineBuilder,
    settings: Settings,
}

pub(crate) fn provider() -> Builder {
    FakeProvider::builder().window(WINDOW)
}

impl Setup {
    pub(crate) fn new() -> Self {
        Self::before(provider())
    }

    pub(crate) fn before(provider: Builder) -> Self {
        Self::sharing(Arc::new(provider.serve()), WatchedStore::new())
    }

    pub(crate) fn sharing(provider: Arc<FakeProvider>, store: Arc<WatchedStore>) -> Self {
        let settings = Settings {
            listen: ([127, 0, 0, 1], 0).into(),
            upstreams: Upstreams::all(provider.url().parse().unwrap()),
            discover_windows: false,
            agent_summarizes: false,
            ..Settings::default()
        };
        Self { engine: Engine::builder().window(provider.window()), provider, store, settings }
    }

    pub(crate) fn engine(self, engine: EngineBuilder) -> Self {
        Self { engine, ..self }
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self
    }

    pub(crate) fn try_start(self) -> Result<Rig, StartError> {
        let proxy = Proxy::start(self.store.clone(), self.engine, self.settings)?;
        Ok(Rig { proxy, provider: self.provider, store: self.store })
    }

    pub(crate) fn start(self) -> Rig {
        self.try_start().unwrap()
    }
}

impl Rig {
    pub(crate) fn start() -> Self {
        Setup::new().start()
    }

    /// Another proxy on the same store.
    pub(crate) fn replica(&self) -> Setup {
        Setup::sharing(self.provider.clone(), self.store.clone())
    }

    pub(crate) fn get(&self, path: &str) -> RequestBuilder {
        CLIENT.get(self.proxy.url() + path)
    }

    pub(crate) fn post(&self, path: &str, body: impl Into<reqwest::blocking::Body>) -> RequestBuilder {
        CLIENT.post(self.proxy.url() + path).body(body)
    }

    pub(crate) fn request(&self, chat: &Transcript) -> RequestBuilder {
        self.post(&chat.path(), chat.body())
    }

    pub(crate) fn send(&self, chat: &Transcript) -> Answer {
        self.request(chat).answer()
    }

    /// Sends the history, and adds the reply and the user's next words.
    #[track_caller]
    pub(crate) fn turn(&self, chat: &mut Transcript, next: &str) -> Answer {
        let answer = self.send(chat);
        chat.push_reply(&answer.response).user(next);
        answer
    }

    /// Plays a tool loop in which each call adds about 900 tokens.
    #[track_caller]
    pub(crate) fn work(&self, chat: &mut Transcript, calls: usize) -> Vec<Answer> {
        let mut answers = Vec::new();
        for _ in 0..calls {
            let step = chat.items().len() as u64;
            let call = pleat_testkit::Reply::call("bash", json!({"command": format!("make step{step}")}));
            self.provider.queue_reply(call.with_thinking(format!("Step {step} comes next.")));
            let answer = self.send(chat);
            chat.push_reply(&answer.response).result(log(step, 900));
            answers.push(answer);
        }
        answers
    }

    /// The body of the agent's last request, as the provider got it.
    pub(crate) fn last_body(&self) -> String {
        String::from_utf8(self.provider.agent_requests().last().unwrap().body.to_vec()).unwrap()
    }

    pub(crate) fn token_for(&self, tenant: &str) -> String {
        TokenStore(&*self.store).create(tenant, Timestamp(0)).unwrap().0
    }

    pub(crate) fn metrics(&self) -> String {
        self.get("/_pleat/metrics").answer().text()
    }

    /// A connection on which these bytes have been sent.
    pub(crate) fn connect(&self, bytes: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.proxy.address()).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(bytes.as_bytes()).unwrap();
        socket
    }
}

/// The head of a call whose body has `length` bytes.
pub(crate) fn head(length: usize) -> String {
    format!("POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}\r\n\r\n")
}

pub(crate) fn status_line(socket: &TcpStream) -> String {
    BufReader::new(socket).lines().next().unwrap().unwrap()
}

pub(crate) fn opening(dialect: Dialect) -> Transcript {
    let mut chat = Transcript::new(dialect);
    chat.system("You are a coding agent.").tool("bash").user(TASK);
    chat
}

/// A history of `exchanges` tool calls of about 900 tokens each, which no proxy has seen.
pub(crate) fn history(dialect: Dialect, exchanges: u64) -> Transcript {
    let mut chat = opening(dialect);
    for step in 0..exchanges {
        chat.exchange("bash", json!({"command": format!("make step{step}")}), log(step, 900));
    }
    chat
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut compressed = Vec::new();
    flate2::read::GzEncoder::new(bytes, flate2::Compression::fast()).read_to_end(&mut compressed).unwrap();
    compressed
}

#[track_caller]
pub(crate) fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain");
        thread::sleep(Duration::from_millis(10));
    }
}

/// The JSON events of a stream, as they arrive.
pub(crate) fn events(request: RequestBuilder) -> impl Iterator<Item = Value> + use<> {
    let lines = BufReader::new(request.send().unwrap()).lines().map(Result::unwrap);
    lines.filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok())
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) response: Response,
    headers: HeaderMap,
}

impl Answer {
    pub(crate) fn status(&self) -> u16 {
        self.response.status
    }

    /// A header's value, or `""`.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.response.body).into_owned()
    }

    pub(crate) fn action(&self) -> &str {
        self.header("x-pleat-action")
    }

    /// Whether it was for this request that part of the history left the view.
    pub(crate) fn folded(&self) -> bool {
        ["prune", "fold"].iter().any(|rung| self.action().contains(rung))
    }
}

pub(crate) trait Ask {
    fn answer(self) -> Answer;
}

impl Ask for RequestBuilder {
    fn answer(self) -> Answer {
        let response = self.send().unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Answer { response: Response::new(status, response.bytes().unwrap()), headers }
    }
}
