//! The archive, on logs that the Engine wrote.

mod costs;
mod eviction;
mod forgetting;
mod history;
mod orders;
mod owned;
mod recall;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use pleat_context::archive::Archive;
use pleat_context::store::{self, Store};
use pleat_context::{Config, Dialect, Engine, EngineBuilder, Handle, Report, Timestamp};
use pleat_testkit::{Provider, Request, Transcript, json, log, prose};

const WINDOW: u64 = 12_000;
const SECRET: &str = "deploy token is wren-4417-basalt";
const PRICES: &str = "[prices]\ninput = 3.0\noutput = 15.0\ncache_read = 0.3\ncache_write = 3.75";

/// An Engine in front of a provider, on a clock that only the test moves.
struct Bench {
    engine: Engine,
    archive: Archive,
    store: Arc<dyn Store>,
    provider: Provider,
    now: Arc<AtomicI64>,
}

impl Bench {
    fn new() -> Self {
        Self::with("", |builder| builder)
    }

    fn with(config: &str, adjust: impl FnOnce(EngineBuilder) -> EngineBuilder) -> Self {
        let (store, now) = (store::open(":memory:").unwrap(), Arc::new(AtomicI64::new(1_700_000_000_000)));
        let time = Arc::clone(&now);
        let builder = Engine::builder()
            .store(Arc::clone(&store))
            .config(Config::from_toml(config).unwrap())
            .window(WINDOW)
            .clock(move || Timestamp(time.load(Ordering::SeqCst)));
        let engine = adjust(builder).build().unwrap();
        Self { archive: engine.archive(), engine, store, provider: Provider::default(), now }
    }

    /// The same store and clock, as another tenant has them.
    fn for_tenant(&self, tenant: &str) -> Self {
        let engine = self.engine.for_tenant(tenant);
        let (store, now) = (Arc::clone(&self.store), Arc::clone(&self.now));
        Self { archive: engine.archive(), engine, store, provider: Provider::default(), now }
    }

    fn wait(&self, time: Duration) {
        self.now.fetch_add(time.as_millis() as i64, Ordering::SeqCst);
    }

    fn send(&self, chat: &Transcript) -> Report {
        self.wait(Duration::from_secs(1));
        let options = pleat_context::PrepareOptions::new().dialect(chat.dialect());
        let prepared = self.engine.prepare_with(chat.body(), &options).unwrap();
        let response = self.provider.call(chat.dialect(), &prepared.body);
        assert_eq!(response.error(), None);
        let _ = prepared.receipt.report_reply(&response.body).unwrap();
        prepared.report
    }

    /// Works on, a call at a time, until there is a checkpoint. Returns the id and the span's handle.
    fn work_until_folded(&self, chat: &mut Transcript) -> (String, Handle) {
        for _ in 0..60 {
            let report = self.send(step(chat));
            if report.fold.as_ref().is_some_and(|fold| fold.items_after < fold.items_before) {
                return (report.conversation.unwrap(), report.handle.unwrap());
            }
        }
        panic!("nothing was folded");
    }

    fn start(&self, request: &str) -> String {
        self.send(Transcript::new(Dialect::Chat).user(request)).conversation.unwrap()
    }

    fn ids(&self) -> Vec<String> {
        self.archive.list(100).unwrap().into_iter().map(|conversation| conversation.id).collect()
    }

    fn handle_of(&self, text: &str) -> Handle {
        self.archive.search(text, &Default::default()).unwrap().remove(0).handle
    }

    fn last_sent(&self) -> Request {
        let received = self.provider.last_request();
        Request::parse(received.dialect, &received.body).unwrap()
    }
}

/// A conversation whose first result has [`SECRET`] in its middle.
fn opening(dialect: Dialect) -> Transcript {
    let mut chat = Transcript::new(dialect);
    chat.system("Be brief.").tool("bash").user("Ship the release.");
    chat.exchange("bash", json!({"command": "deploy --plan"}), first_result());
    chat
}

fn first_result() -> String {
    format!("{}\n{SECRET}\n{}", log(1, 200).trim_end(), log(2, 200))
}

fn step(chat: &mut Transcript) -> &mut Transcript {
    let seed = chat.items().len() as u64;
    chat.assistant(prose(seed, 700)).exchange(
        "bash",
        json!({"command": format!("make {seed}")}),
        log(seed + 9, 150),
    )
}

fn items(dialect: Dialect, body: impl AsRef<[u8]>) -> Vec<String> {
    Request::parse(dialect, body.as_ref()).unwrap().raw_items().into_iter().map(str::to_owned).collect()
}

/// A client that keeps what pleat sent in place of its own history.
fn resumed(bench: &Bench) -> Transcript {
    let received = bench.provider.last_request();
    let mut chat = opening(received.dialect);
    chat.truncate(0);
    for item in items(received.dialect, &received.body) {
        chat.push_raw(item);
    }
    chat
}
