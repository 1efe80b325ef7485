//! `pleat run`: starts a proxy for one client, and the client on it.

mod child;
mod resume;
mod tally;

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use pleat_context::internal::Handoff;
use pleat_context::{Config, Engine};
use pleat_proxy::{Access, Cloud, Settings};

pub(super) use self::child::MCP_URL;
use self::tally::Tally;
use super::handoff::BriefFlags;
use crate::clients::{
    Client, ClientKind, KNOWN_CLIENTS, KnownClient, Launch, Program, ProxyLink, no_such_program,
    out_of_reach, variable,
};
use crate::error::{CliError, Result};
use crate::flags::{LogFlags, ProxyFlags};
use crate::installation::Installable;
use crate::output;
use crate::pages::Announcement;

/// Once the client is gone, nobody is waiting for the calls in progress.
const LONGEST_DRAIN: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(mut_arg("budget", |budget| budget.requires("from")))]
#[command(mut_arg("listen", |listen| listen.help("The loopback address to listen on [default: a free port]")))]
pub(crate) struct Args {
    /// The client, with its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,

    /// Which client it is [default: from the command's name]
    #[arg(long)]
    client: Option<ClientKind>,

    /// Start from a brief of this conversation, session or log; `last` is the working folder's latest
    #[arg(long, value_name = "ID", conflicts_with = "shadow")]
    from: Option<String>,

    #[command(flatten)]
    brief: BriefFlags,

    #[command(flatten)]
    proxy: ProxyFlags,

    /// Append the proxy's log to this file [default: no log]
    #[arg(long, value_name = "FILE", help_heading = "Log")]
    log_file: Option<PathBuf>,

    #[command(flatten)]
    log: LogFlags,
}

/// `words` is pleat's whole command line.
pub(crate) fn run(args: Args, words: &[OsString]) -> Result {
    let store = &args.proxy.engine.store;
    store.config.announce(|files| output::note(format_args!("pleat: settings from {files}")));
    let config = args.proxy.config()?;
    let (program, known, client) = args.client()?;
    let config = config.with_defaults(&client.defaults())?;
    let tally = Tally::begin();
    let settings = Settings { listener: Some(tally.listener()), ..args.settings(&config, known, &client)? };
    let settings = Settings { handoff: args.handoff(&config)?, ..settings };
    let is_shadowed = settings.shadow;
    let folds = !is_shadowed && config.settings_for("").auto;
    args.log.begin_in(args.log_file.as_deref())?;

    let proxy = args.proxy.start(&config, settings)?;
    let link = ProxyLink { url: proxy.url(), folds };
    let launch = client.launch(&link)?;
    let mut command = command(&program, &launch, &link, &store.location(&config)?);
    // In the agent's shell, pleat would otherwise find the file that the user has trusted, and refuse it.
    command
        .envs(store.config.named_file().and_then(|file| Some(("PLEAT_CONFIG", path::absolute(file).ok()?))));
    client.warning().inspect(|warning| output::warn(warning));
    let _page = Announcement::new(store.open(&config)?, &link, &env::current_dir().unwrap_or_default());
    if io::stderr().is_terminal() {
        output::note(format_args!(
            "pleat: the live page is {} (`pleat status --page` prints it)",
            link.page_url()
        ));
    }
    let code = child::run(command, launch.file.as_ref().map(|file| file.path())).map_err(|cause| {
        CliError::cannot_run(format!("cannot start {}: {cause}", program.path().display()))
    })?;

    let archive = proxy.engine().archive();
    proxy.shut_down();
    let advice = resume::advice(&archive, &tally.conversations(), known, (words, &args.command));
    tally
        .closing_lines(&archive, is_shadowed)
        .iter()
        .chain(&advice)
        .for_each(|line| output::note(format_args!("pleat: {line}")));
    if code == 0 { Ok(()) } else { Err(CliError::silent(code)) }
}

impl Args {
    fn client(&self) -> Result<(Program, Option<&'static KnownClient>, Arc<dyn Client>)> {
        let mut words = self.command.iter().cloned();
        let name = PathBuf::from(words.next().unwrap_or_default());
        let known = KnownClient::called(&name);
        let program = Program::find(&name).ok_or_else(|| no_such_program(&name))?;
        let kind = self.client.or(known.map(|known| known.kind)).unwrap_or(ClientKind::Any);
        let arguments: Vec<_> = words.collect();
        out_of_reach(&name, &arguments).inspect(|warning| output::warn(warning));
        let client = kind.inspect(&program, arguments)?;
        Ok((program, KNOWN_CLIENTS.iter().find(|known| known.kind == kind), client.into()))
    }

    fn handoff(&self, config: &Config) -> Result<Option<Arc<Handoff>>> {
        let Some(from) = self.from.as_deref() else { return Ok(None) };
        let name = Some(from).filter(|from| *from != "last");
        // The brief is written once now: when the client runs, nobody would see why it got none.
        let (handoff, _) = self.brief.prepare(name, &self.proxy.engine.store, config, Engine::clone)?;
        output::note(format_args!(
            "pleat: a new conversation will start from a brief of {}",
            handoff.conversation()
        ));
        Ok(Some(Arc::new(handoff)))
    }

    /// A flag overrides the client's base URL, which overrides the config: its key was made for that URL.
    fn settings(
        &self,
        config: &Config,
        known: Option<&KnownClient>,
        client: &Arc<dyn Client>,
    ) -> Result<Settings> {
        let mut settings = self.proxy.settings(config)?;
        let (flagged, client) = (self.proxy.upstreams()?, Arc::clone(client));
        let unflagged =
            |(cloud, _): &(Cloud, _)| flagged.all.is_none() && !flagged.clouds.contains_key(cloud);
        settings.upstreams.clouds.extend(client.cloud_upstreams().into_iter().filter(unflagged));
        let installable =
            Installable::ALL.into_iter().find(|it| known.is_some_and(|known| known.command == it.name()));
        let service =
            installable.map(Installable::installation).transpose()?.flatten().and_then(|it| it.service);
        settings.upstreams.hook = Some(Arc::new(move |dialect, headers| {
            // An installed service is left out, or it would fold what has been folded.
            let own = || match (client.upstream(dialect, headers), &service) {
                (Some(upstream), Some(service)) if service.is(&upstream) => service.upstream(headers),
                (upstream, _) => upstream,
            };
            flagged.set_for(dialect).cloned().or_else(own)
        }));
        // The config's address is that of `pleat serve`, which may be running.
        if !self.proxy.names_an_address() {
            settings.listen = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        }
        if !settings.listen.ip().to_canonical().is_loopback() {
            let message = format!("`pleat run` listens on loopback only, and {} is not", settings.listen);
            return Err(CliError::bad_input(message).help("use `pleat serve` for other machines"));
        }
        settings.access = Access::Private;
        settings.project = std::env::current_dir().ok().map(|folder| folder.to_string_lossy().into_owned());
        settings.limits.drain = settings.limits.drain.min(LONGEST_DRAIN);
        Ok(settings)
    }
}

fn command(program: &Program, launch: &Launch, link: &ProxyLink, store: &str) -> Command {
    let mut command = Command::new(program.path());
    command
        .args(&launch.arguments)
        .envs(launch.variables.iter().cloned())
        .env(child::MCP_URL, link.mcp_url());
    // So that `pleat read` works in the agent's shell. A URL may hold a password, and is not passed on.
    if Path::new(store).is_file() {
        command.envs(path::absolute(store).ok().map(|store| ("PLEAT_STORE", store)));
    }
    command.envs(exemption_from_web_proxies(link));
    command
}

/// A web proxy on another machine cannot reach this one's loopback.
fn exemption_from_web_proxies(link: &ProxyLink) -> Vec<(&'static str, String)> {
    let either_case = |name: &str| variable(name).or_else(|| variable(&name.to_uppercase()));
    let exempt = either_case("no_proxy");
    let has_one =
        ["http_proxy", "https_proxy", "all_proxy"].into_iter().any(|name| either_case(name).is_some());
    if !has_one || exempt.as_deref() == Some("*") {
        return Vec::new();
    }
    let host = link.url.trim_start_matches("http://").rsplit_once(':').map_or("", |(host, _)| host);
    let host = host.trim_matches(['[', ']']);
    let hosts = exempt.map_or_else(|| host.to_owned(), |exempt| format!("{exempt},{host}"));
    vec![("no_proxy", hosts.clone()), ("NO_PROXY", hosts)]
}
