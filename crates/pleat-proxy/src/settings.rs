//! How a proxy is set up.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use pleat_context::internal::Handoff;

use crate::{Access, Activity, Retention, Upstreams};

const MIB: u64 = 1024 * 1024;

/// Hears of everything that happens, for all tenants. It is called in line, so it must be quick.
pub type Listener = Arc<dyn Fn(&Activity) + Send + Sync>;

/// How a proxy is set up. What concerns the history is set on the Engine.
#[derive(Clone)]
pub struct Settings {
    /// Where to listen. Port 0 takes any free one.
    pub listen: SocketAddr,
    /// Where requests go.
    pub upstreams: Upstreams,
    /// Who may call.
    pub access: Access,
    /// Names that count as the proxy's own in `Host` and `Origin`, beside those of loopback.
    pub allowed_hosts: Vec<String>,
    /// Forwards everything unchanged, and records what would have been done.
    pub shadow: bool,
    /// Asks local model servers for their window.
    pub discover_windows: bool,
    /// Lets the agent's own model write narratives, with the caller's credentials.
    pub agent_summarizes: bool,
    /// The project of requests that state none: the folder of the one client that the proxy was started for.
    pub project: Option<String>,
    /// A brief for the conversation that the one client starts.
    pub handoff: Option<Arc<Handoff>>,
    /// Bounds on sizes and waits.
    pub limits: Limits,
    /// What is removed from the store as time passes.
    pub retention: Retention,
    /// Hears of calls and folds.
    pub listener: Option<Listener>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7532).into(),
            upstreams: Upstreams::default(),
            access: Access::default(),
            allowed_hosts: Vec::new(),
            shadow: false,
            discover_windows: true,
            agent_summarizes: true,
            project: None,
            handoff: None,
            limits: Limits::default(),
            retention: Retention::default(),
            listener: None,
        }
    }
}

/// Bounds on sizes and waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most bytes in the body of a model call, as it arrives and once it is decompressed.
    pub body_bytes: u64,
    /// The most bytes in all the bodies that are held at one time.
    pub bytes_in_flight: u64,
    /// How long an upstream may stay silent, before its reply or in the middle of it.
    pub upstream_silence: Duration,
    /// How long a client may take to send a head or a body, or go without reading.
    pub client_patience: Duration,
    /// How long the opening of a reply is held back in case it turns out to be an overflow.
    pub hold: Duration,
    /// How long the agent's own model may take to write a narrative.
    pub summary: Duration,
    /// How long calls in progress get to finish at shutdown.
    pub drain: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: 128 * MIB,
            bytes_in_flight: 512 * MIB,
            // Longer than the clients' own limits, so that theirs decide.
            upstream_silence: Duration::from_secs(900),
            client_patience: Duration::from_secs(120),
            hold: Duration::from_secs(10),
            summary: Duration::from_secs(120),
            drain: Duration::from_secs(60),
        }
    }
}
