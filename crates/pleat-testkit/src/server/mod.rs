//! The provider behind a loopback HTTP server.

mod control;
mod delivery;
mod fault;
mod routes;

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use axum::serve::ListenerExt;
use parking_lot::Mutex;
use tokio::sync::oneshot;

pub use self::fault::{Fault, Gate};
pub use self::routes::WindowRoute;
use crate::{Builder, Dialect, Provider, Received, Transcript};

/// A [`Provider`] on a loopback port, with all of that type's methods.
///
/// It runs on a thread of its own, so it serves blocking and async tests alike, and stops when dropped.
pub struct FakeProvider {
    shared: Arc<Shared>,
    address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

struct Shared {
    provider: Provider,
    light: bool,
    window_route: Option<WindowRoute>,
    faults: Mutex<VecDeque<Fault>>,
    others: Mutex<Vec<Arc<Received>>>,
    calls: AtomicUsize,
    hangups: AtomicUsize,
}

impl FakeProvider {
    /// Serves a provider with the default settings.
    pub fn start() -> Self {
        Self::builder().serve()
    }

    /// The same builder as [`Provider::builder`]. Finish with [`Builder::serve`].
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn serving(settings: Builder) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, settings.port))
            .unwrap_or_else(|error| panic!("cannot listen on port {}: {error}", settings.port));
        let address = listener.local_addr().unwrap();
        let shared = Arc::new(Shared {
            light: settings.light,
            window_route: settings.window_route,
            provider: settings.build(),
            faults: Mutex::default(),
            others: Mutex::default(),
            calls: AtomicUsize::new(0),
            hangups: AtomicUsize::new(0),
        });
        let (stop, stopped) = oneshot::channel();
        let served = Arc::clone(&shared);
        let thread = thread::spawn(move || run(listener, served, stopped));
        Self { shared, address, running: Some((stop, thread)) }
    }

    /// The origin, such as `http://127.0.0.1:4567`, without `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The URL of a dialect's endpoint.
    pub fn endpoint(&self, dialect: Dialect) -> String {
        self.url() + &Transcript::new(dialect).path()
    }

    /// The socket that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Queues a fault. Each model call, of any kind, takes the next one.
    pub fn queue_fault(&self, fault: Fault) {
        self.shared.faults.lock().push_back(fault);
    }

    /// Queues a [`Fault::Gate`], and returns the gate.
    pub fn queue_gate(&self) -> Gate {
        let gate = Gate::default();
        self.queue_fault(Fault::Gate(gate.clone()));
        gate
    }

    /// The requests that were not model calls. Each path begins with the method: `GET /v1/models`.
    pub fn other_requests(&self) -> Vec<Arc<Received>> {
        self.shared.others.lock().clone()
    }

    /// How many model calls have arrived. Light mode counts them too.
    pub fn calls(&self) -> usize {
        self.shared.calls.load(Ordering::SeqCst)
    }

    /// How many clients went away before their answer was complete.
    pub fn hangups(&self) -> usize {
        self.shared.hangups.load(Ordering::SeqCst)
    }

    /// Blocks until the condition holds, and panics if that takes half a minute.
    #[track_caller]
    pub fn wait_until(&self, condition: impl Fn(&Self) -> bool) {
        wait_until(|| condition(self));
    }
}

impl Deref for FakeProvider {
    type Target = Provider;

    fn deref(&self) -> &Provider {
        &self.shared.provider
    }
}

impl Drop for FakeProvider {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // A panic on that thread has been printed already.
            let _ = thread.join();
        }
    }
}

fn run(listener: TcpListener, shared: Arc<Shared>, stopped: oneshot::Receiver<()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        listener.set_nonblocking(true).unwrap();
        let listener = tokio::net::TcpListener::from_std(listener).unwrap().tap_io(|socket| {
            // Events must leave one by one; a socket that is already closed fails later anyway.
            let _ = socket.set_nodelay(true);
        });
        let router = axum::Router::new().fallback(routes::route).with_state(shared);
        tokio::select! {
            _ = axum::serve(listener, router).into_future() => {}
            _ = stopped => {}
        }
    });
    runtime.shutdown_timeout(Duration::from_millis(100));
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline, "the fake provider waited 30 s in vain");
        thread::sleep(Duration::from_millis(2));
    }
}
