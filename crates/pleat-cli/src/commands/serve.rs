//! `pleat serve`: runs the proxy until a signal stops it.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use pleat_context::{Config, Dialect};
use pleat_proxy::{Access, Proxy, Settings};

use crate::error::{CliError, Result};
use crate::flags::{LogFlags, ProxyFlags};
use crate::installation::Installation;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    proxy: ProxyFlags,

    #[command(flatten)]
    log: LogFlags,

    /// Serve the client of this record, as the service of `pleat install` does
    #[arg(long, value_name = "FILE", hide = true)]
    installation: Option<PathBuf>,
}

impl Args {
    fn settings(&self) -> Result<(Config, Settings)> {
        let config = self.proxy.config()?;
        let Some(path) = &self.installation else {
            return Ok((config.clone(), self.proxy.settings(&config)?));
        };
        let service = Installation::at(path)?.and_then(|installation| installation.service);
        let service =
            service.ok_or_else(|| CliError::bad_input(format!("{} names no service", path.display())))?;
        let config = config.with_defaults(&service.defaults)?;
        let mut settings =
            Settings { listen: service.listen, access: Access::Private, ..self.proxy.settings(&config)? };
        settings.upstreams.hook = Some(Arc::new(move |_, headers| service.upstream(headers)));
        Ok((config, settings))
    }
}

pub(crate) fn run(args: Args) -> Result {
    args.log.begin(io::stderr);
    args.proxy.engine.store.config.announce(|files| tracing::info!(files, "reading settings"));
    let (config, settings) = args.settings()?;
    let [chat, responses, messages, gemini] =
        [Dialect::Chat, Dialect::Responses, Dialect::Messages, Dialect::Gemini]
            .map(|dialect| settings.upstreams.of(dialect).to_string());

    // Signals are caught before the port opens, so that whoever can connect can also stop it cleanly.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let signals = runtime.block_on(async { Signals::catch() })?;
    let proxy = args.proxy.start(&config, settings)?;
    tracing::info!(url = proxy.url(), chat, responses, messages, gemini, "listening");

    runtime.block_on(serve_until_signalled(&proxy, signals))?;
    proxy.shut_down();
    Ok(())
}

async fn serve_until_signalled(proxy: &Proxy, mut signals: Signals) -> Result {
    signals.next().await;
    tracing::info!("finishing the calls in progress; a second signal cuts them off");
    tokio::select! {
        () = proxy.drain() => Ok(()),
        () = signals.next() => Err(CliError::silent(crate::error::FAILED)),
    }
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn catch() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn catch() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
