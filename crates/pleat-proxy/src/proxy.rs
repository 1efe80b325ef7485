//! Starting and stopping.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use pleat_context::store::Store;
use pleat_context::{Engine, EngineBuilder};
use tokio::runtime::Runtime;
use tokio::sync::watch;

use crate::access::Keyring;
use crate::app::{App, Phase};
use crate::monitor::Monitor;
use crate::payload::InFlight;
use crate::upstream::{Clients, Windows};
use crate::{Access, Activity, Settings, TokenError, connections, indexing};

/// A request that waits for its narrative keeps a thread, so there must be many more than cores.
const BLOCKING_THREADS: usize = 256;
/// Threads take work in turn, so with a longer life all those of a burst would stay.
const IDLE_THREAD_LIFE: Duration = Duration::from_secs(1);
/// How long the store gets for the usage of calls that were cut off.
const LAST_WRITES: Duration = Duration::from_secs(2);

/// A running proxy, on threads of its own. Dropping it cuts off the calls in progress.
pub struct Proxy {
    app: Arc<App>,
    address: SocketAddr,
    runtime: Option<Runtime>,
}

/// Why a proxy did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// Anyone on the network could have used it.
    #[error("refusing to listen on {0}, beyond loopback, without tokens")]
    Unguarded(SocketAddr),
    /// The address is taken, or not this machine's.
    #[error("cannot listen on {address}: {source}")]
    Listen {
        /// The address.
        address: SocketAddr,
        /// The cause.
        source: io::Error,
    },
    /// The tokens could not be read.
    #[error(transparent)]
    Tokens(#[from] TokenError),
    /// The Engine could not be built.
    #[error(transparent)]
    Engine(#[from] pleat_context::Error),
    /// The system refused to start threads.
    #[error("cannot start the proxy's threads: {0}")]
    Threads(#[source] io::Error),
}

impl Proxy {
    /// Builds `engine` on `store`, warms it up, and listens. Call it outside any async runtime.
    pub fn start(
        store: Arc<dyn Store>,
        engine: EngineBuilder,
        settings: Settings,
    ) -> Result<Self, StartError> {
        let keyring = Keyring::load(Arc::clone(&store))?;
        let wanted = settings.listen;
        if !wanted.ip().to_canonical().is_loopback() && !settings.access.allows_network(&keyring) {
            return Err(StartError::Unguarded(wanted));
        }
        let app = Arc::new(assemble(store, engine, keyring, settings)?);
        app.engine.warm_up();

        let runtime = tokio::runtime::Builder::new_multi_thread()
            .thread_name("pleat-proxy")
            .max_blocking_threads(BLOCKING_THREADS)
            .thread_keep_alive(IDLE_THREAD_LIFE)
            .enable_all()
            .build()
            .map_err(StartError::Threads)?;
        let (listener, address) = runtime
            .block_on(async { connections::listen(wanted) })
            .map_err(|source| StartError::Listen { address: wanted, source })?;
        runtime.spawn(connections::serve(Arc::clone(&app), listener));
        runtime.spawn(app.settings.retention.enforce(app.engine.archive()));
        runtime.spawn(indexing::index_when_idle(Arc::clone(&app)));
        if app.settings.access != Access::Private {
            let app = Arc::clone(&app);
            runtime.spawn(async move { app.keyring.follow_store().await });
        }
        Ok(Self { app, address, runtime: Some(runtime) })
    }

    /// The socket that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Its origin, such as `http://127.0.0.1:4567`, without `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Its Engine, for no tenant.
    pub fn engine(&self) -> &Engine {
        &self.app.engine
    }

    /// Stops listening, and resolves when the calls in progress have finished or run out of time.
    pub async fn drain(&self) {
        self.app.enter(Phase::Draining);
        self.app.reaches(Phase::Stopped).await;
    }

    /// [Drains](Self::drain), and ends its threads. Call it outside any async runtime.
    pub fn shut_down(mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.block_on(self.drain());
            runtime.shutdown_timeout(LAST_WRITES);
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn assemble(
    store: Arc<dyn Store>,
    engine: EngineBuilder,
    keyring: Keyring,
    settings: Settings,
) -> Result<App, pleat_context::Error> {
    let monitor = Arc::new(Monitor::new(settings.listener.clone()));
    let listening = Arc::clone(&monitor);
    let engine = engine
        .store(Arc::clone(&store))
        .summarize_in_background(true)
        .on_event(move |event| listening.record(Activity::Engine(event.clone())))
        .build()?;
    Ok(App {
        engine,
        store,
        keyring,
        monitor,
        clients: Clients::new(settings.limits.upstream_silence),
        windows: Windows::default(),
        workers: Default::default(),
        in_flight: Arc::new(InFlight::new(settings.limits.bytes_in_flight)),
        latest_conversation: Arc::default(),
        phase: watch::Sender::new(Phase::Serving),
        settings,
    })
}
