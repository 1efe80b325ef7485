//! Everything that shapes a proxy.

use std::io::ErrorKind;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use pleat_context::Config;
use pleat_context::internal::parse_duration;
use pleat_proxy::{Access, Cloud, Limits, Proxy, Retention, Settings, StartError, Upstream, Upstreams};

use super::{EngineFlags, set};
use crate::error::{CliError, Result};

#[derive(clap::Args, Clone, Debug, Default)]
pub(crate) struct ProxyFlags {
    /// The address to listen on [default: 127.0.0.1:7532]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,

    /// Where requests go [default: the provider whose format or route it is]
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,

    /// Where Chat Completions requests go
    #[arg(long, value_name = "URL")]
    chat_upstream: Option<String>,

    /// Where Responses requests go
    #[arg(long, value_name = "URL")]
    responses_upstream: Option<String>,

    /// Where Messages requests go
    #[arg(long, value_name = "URL")]
    messages_upstream: Option<String>,

    /// Where Gemini requests go
    #[arg(long, value_name = "URL")]
    gemini_upstream: Option<String>,

    /// Where requests to Vertex AI's routes go [default: the host of the region in the route]
    #[arg(long, value_name = "URL")]
    vertex_upstream: Option<String>,

    /// Where requests to Bedrock's routes go, such as https://bedrock-runtime.us-east-1.amazonaws.com
    #[arg(long, value_name = "URL")]
    bedrock_upstream: Option<String>,

    /// Forward everything unchanged, and record what would have been done
    #[arg(long)]
    shadow: bool,

    #[command(flatten)]
    pub(crate) engine: EngineFlags,

    /// Listen beyond loopback although no token exists
    #[arg(long, help_heading = "Access")]
    allow_anyone_without_a_token: bool,

    /// Another name for this proxy in Host and Origin headers. May be repeated
    #[arg(long, value_name = "NAME", help_heading = "Access")]
    allow_host: Vec<String>,

    #[command(flatten)]
    limits: LimitFlags,

    /// Remove a conversation this long after its last use, such as 30d [default: never]
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = "Retention")]
    retain_for: Option<Duration>,

    /// Remove the oldest idle conversations while the whole store is larger, such as 20GB [default: never]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Retention")]
    retain_up_to: Option<u64>,
}

#[derive(clap::Args, Clone, Debug, Default)]
struct LimitFlags {
    /// The largest body of a model call, compressed or not [default: 128MiB]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Limits")]
    max_body: Option<u64>,

    /// The most bytes of bodies to hold at one time [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Limits")]
    max_in_flight: Option<u64>,

    /// How long an upstream may stay silent [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = "Limits")]
    upstream_timeout: Option<Duration>,

    /// How long a client may take to send a request, or go without reading [default: 2m]
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = "Limits")]
    client_timeout: Option<Duration>,

    /// How long calls in progress get to finish at shutdown [default: 1m]
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = "Limits")]
    drain_timeout: Option<Duration>,
}

impl ProxyFlags {
    /// The config, with these flags laid over it.
    pub(crate) fn config(&self) -> Result<Config> {
        let mut config = self.engine.config()?;
        set(&mut config, "serve.listen", self.listen.as_ref())?;
        set(&mut config, "serve.upstream", self.upstream.as_ref())?;
        set(&mut config, "serve.chat_upstream", self.chat_upstream.as_ref())?;
        set(&mut config, "serve.responses_upstream", self.responses_upstream.as_ref())?;
        set(&mut config, "serve.messages_upstream", self.messages_upstream.as_ref())?;
        set(&mut config, "serve.gemini_upstream", self.gemini_upstream.as_ref())?;
        set(&mut config, "serve.vertex_upstream", self.vertex_upstream.as_ref())?;
        set(&mut config, "serve.bedrock_upstream", self.bedrock_upstream.as_ref())?;
        Ok(config)
    }

    /// The proxy's settings, which a command may still change before it [starts](Self::start) it.
    pub(crate) fn settings(&self, config: &Config) -> Result<Settings> {
        let section = &config.sections().serve;
        Ok(Settings {
            listen: section.listen.as_deref().map_or(Ok(Settings::default().listen), address)?,
            upstreams: upstreams([
                &section.upstream,
                &section.chat_upstream,
                &section.responses_upstream,
                &section.messages_upstream,
                &section.gemini_upstream,
                &section.vertex_upstream,
                &section.bedrock_upstream,
            ])?,
            access: if self.allow_anyone_without_a_token { Access::OpenUntilTokens } else { Access::Guarded },
            allowed_hosts: self.allow_host.clone(),
            shadow: self.shadow,
            discover_windows: config.settings_for("").window.is_none(),
            agent_summarizes: config.sections().summarizer.url.is_none(),
            project: None,
            handoff: None,
            limits: self.limits.over(Limits { summary: config.summary_timeout(), ..Limits::default() }),
            retention: Retention { max_age: self.retain_for, max_bytes: self.retain_up_to },
            listener: None,
        })
    }

    /// The upstreams that these flags name, without the config's.
    pub(crate) fn upstreams(&self) -> Result<Upstreams> {
        upstreams([
            &self.upstream,
            &self.chat_upstream,
            &self.responses_upstream,
            &self.messages_upstream,
            &self.gemini_upstream,
            &self.vertex_upstream,
            &self.bedrock_upstream,
        ])
    }

    pub(crate) fn names_an_address(&self) -> bool {
        self.listen.is_some()
    }

    /// Opens the store, and starts a proxy on it.
    pub(crate) fn start(&self, config: &Config, settings: Settings) -> Result<Proxy> {
        crate::allocator::limit_arenas();
        let engine = self.engine.builder(config)?;
        Ok(Proxy::start(self.engine.store.open(config)?, engine, settings)?)
    }
}

impl LimitFlags {
    fn over(&self, defaults: Limits) -> Limits {
        Limits {
            body_bytes: self.max_body.unwrap_or(defaults.body_bytes),
            bytes_in_flight: self.max_in_flight.unwrap_or(defaults.bytes_in_flight),
            upstream_silence: self.upstream_timeout.unwrap_or(defaults.upstream_silence),
            client_patience: self.client_timeout.unwrap_or(defaults.client_patience),
            drain: self.drain_timeout.unwrap_or(defaults.drain),
            ..defaults
        }
    }
}

impl From<StartError> for CliError {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Engine(error) => error.into(),
            StartError::Unguarded(_) => Self::bad_input(error)
                .help("make one with `pleat token create TENANT`, or pass --allow-anyone-without-a-token"),
            StartError::Listen { ref source, .. } if source.kind() == ErrorKind::AddrInUse => {
                Self::failed(error).help("stop what is using that port, or choose another with --listen")
            }
            _ => Self::failed(error),
        }
    }
}

fn upstreams(urls: [&Option<String>; 7]) -> Result<Upstreams> {
    let [all, chat, responses, messages, gemini, vertex, bedrock] =
        urls.map(|url| url.as_deref().map(str::parse::<Upstream>).transpose().map_err(CliError::bad_input));
    let clouds = [(Cloud::Vertex, vertex?), (Cloud::Bedrock, bedrock?)];
    let clouds = clouds.into_iter().filter_map(|(cloud, upstream)| Some((cloud, upstream?))).collect();
    Ok(Upstreams {
        all: all?,
        chat: chat?,
        responses: responses?,
        messages: messages?,
        gemini: gemini?,
        hook: None,
        clouds,
    })
}

fn address(text: &str) -> Result<SocketAddr> {
    let found = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| {
        CliError::bad_input(format!("{text:?} is no address to listen on")).help("write it as 127.0.0.1:7532")
    })
}

fn time(text: &str) -> Result<Duration, String> {
    Some(parse_duration(text)?)
        .filter(|time| !time.is_zero())
        .ok_or_else(|| "it must be above zero".to_owned())
}

fn size(text: &str) -> Result<u64, &'static str> {
    const UNITS: [(&str, u64); 10] = [
        ("", 1),
        ("b", 1),
        ("kb", 1_000),
        ("mb", 1_000_000),
        ("gb", 1_000_000_000),
        ("tb", 1_000_000_000_000),
        ("kib", 1 << 10),
        ("mib", 1 << 20),
        ("gib", 1 << 30),
        ("tib", 1 << 40),
    ];
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let count = text.strip_suffix(unit).and_then(|count| count.parse::<u64>().ok());
    let unit = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()));
    let bytes = count.zip(unit).and_then(|(count, (_, bytes))| count.checked_mul(*bytes));
    bytes.filter(|bytes| *bytes > 0).ok_or("expected a whole size above zero, such as 500kB, 64MiB or 20GB")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_in_both_families_of_units() {
        let read = ["4096", "500kB", "64 MiB", "20gb"].map(size);
        assert_eq!(read, [Ok(4096), Ok(500_000), Ok(64 << 20), Ok(20_000_000_000)]);
        for text in ["", "0", "MB", "-1", "1.5GB", "3 apples", "99999999999TB"] {
            assert!(size(text).is_err(), "{text}");
        }
    }
}
