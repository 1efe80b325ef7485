//! The checks. Each does what `pleat run` would do first, and sends no key.

use std::path::Path;
use std::sync::Arc;

use pleat_context::store::Store;
use pleat_context::{Config, Dialect, Engine};
use pleat_proxy::{Cloud, HeaderMap, Upstream, Upstreams};

use super::finding::{Finding, Status};
use crate::clients::{ClientKind, KNOWN_CLIENTS, KnownClient, Program};
use crate::error::Result;
use crate::flags::{ProxyFlags, StoreFlags};
use crate::output::counted;

/// More faults than these say nothing new.
const MOST_FAULTS: usize = 20;

pub(super) fn config(flags: &ProxyFlags) -> Result<(Config, Upstreams, Finding), Finding> {
    let load = || -> Result<_> {
        let config = flags.config()?;
        flags.engine.builder(&config)?.build()?;
        Ok((flags.settings(&config)?.upstreams, config))
    };
    let fault =
        |error| Finding::of_error("config", Status::Fault, error, "correct that setting, or remove it");
    let (upstreams, config) = load().map_err(fault)?;
    let files = flags.engine.store.config.file_names();
    let detail = files.unwrap_or_else(|| "no file, so the defaults hold".to_owned());
    Ok((config, upstreams, Finding::new("config", Status::Ok, detail)))
}

pub(super) fn store(flags: &StoreFlags, config: &Config, verify: bool) -> Vec<Finding> {
    let examine = || -> Result<_> {
        let location = flags.location(config)?;
        let is_url = location.contains("://");
        if !is_url && !Path::new(&location).exists() {
            return Ok(vec![absent_store(Path::new(&location))]);
        }
        let store = flags.open(config)?;
        if !store.has_room()? {
            let full = Finding::new("store", Status::Fault, "its disk is full");
            return Ok(vec![full.fix("make room there, or remove conversations with `pleat forget`")]);
        }
        // Removing what is not there takes the same rights as any write, and changes nothing.
        store.remove_note("doctor")?;
        let name = if is_url { "PostgreSQL" } else { &location };
        let held = counted(store.conversations(None, usize::MAX)?.len(), "conversation");
        let summary = Finding::new("store", Status::Ok, format!("{name}, {held}"));
        Ok([summary].into_iter().chain(if verify { contents(store)? } else { Vec::new() }).collect())
    };
    let fix = "check its path, permissions and server, or name another with --store";
    examine().unwrap_or_else(|error| vec![Finding::of_error("store", Status::Fault, error, fix)])
}

fn absent_store(path: &Path) -> Finding {
    let nearest = path.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
    match tempfile::tempfile_in(nearest) {
        Ok(_) => Finding::new("store", Status::Ok, format!("{} will be made at first use", path.display())),
        Err(cause) => {
            Finding::new("store", Status::Fault, format!("cannot make {}: {cause}", path.display()))
                .fix(format!("make {} a folder that you can write to, or use --store", nearest.display()))
        }
    }
}

fn contents(store: Arc<dyn Store>) -> Result<Vec<Finding>> {
    let faults = Engine::builder().store(store).build()?.archive().verify()?;
    let shown = faults.iter().take(MOST_FAULTS).map(|fault| {
        let tenant =
            fault.tenant.iter().filter(|name| !name.is_empty()).map(|name| format!(" --tenant {name}"));
        let forget = fault
            .conversation
            .as_ref()
            .map(|id| format!(", or `pleat forget {id}{}`", String::from_iter(tenant)));
        Finding::new("contents", Status::Fault, &fault.description)
            .fix(format!("restore the store from a backup{}", forget.unwrap_or_default()))
    });
    let last = match faults.len() {
        0 => Some(Finding::new("contents", Status::Ok, "every hash and reference holds")),
        1..=MOST_FAULTS => None,
        all => Some(Finding::new("contents", Status::Fault, format!("and {} more", all - MOST_FAULTS))),
    };
    Ok(shown.chain(last).collect())
}

/// A provider that the user never chose may be one that they do not use, so its silence is no fault.
pub(super) fn upstreams(upstreams: &Upstreams, offline: bool) -> Vec<Finding> {
    let mut distinct: Vec<(Upstream, Vec<Dialect>)> = Vec::new();
    for &dialect in Dialect::ALL {
        let upstream = upstreams.of(dialect);
        match distinct.iter_mut().find(|(seen, _)| *seen == upstream) {
            Some((_, dialects)) => dialects.push(dialect),
            None => distinct.push((upstream, vec![dialect])),
        }
    }
    let check = |(upstream, dialects): (Upstream, Vec<Dialect>)| {
        let is_chosen = dialects.iter().any(|dialect| upstreams.set_for(*dialect).is_some());
        let purpose = Vec::from_iter(dialects.iter().map(|dialect| dialect.as_str())).join(", ");
        reach(&upstream, &purpose, if is_chosen { Status::Fault } else { Status::Warning }, offline)
    };
    let check_cloud = |(cloud, upstream): (&Cloud, _)| reach(upstream, cloud.name(), Status::Fault, offline);
    distinct.into_iter().map(check).chain(upstreams.clouds.iter().map(check_cloud)).collect()
}

fn reach(upstream: &Upstream, purpose: &str, if_silent: Status, offline: bool) -> Finding {
    let found =
        |status, what: &str| Finding::new("upstream", status, format!("{upstream} ({purpose}) {what}"));
    match (!offline).then(|| upstream.probe()) {
        None => found(Status::Skipped, "was not called"),
        Some(Ok(status @ 500..)) => {
            found(Status::Warning, &format!("answers with status {status}")).fix("look at that server's log")
        }
        Some(Ok(_)) => found(Status::Ok, "answers"),
        Some(Err(cause)) => found(if_silent, &format!("does not answer: {cause}"))
            .fix("start that server, check the network and HTTPS_PROXY, or correct the URL"),
    }
}

pub(super) fn clients(offline: bool) -> Vec<Finding> {
    KNOWN_CLIENTS.iter().flat_map(|known| client(known, offline)).collect()
}

fn client(known: &KnownClient, offline: bool) -> Vec<Finding> {
    let subject = known.command;
    let Some(program) = Program::find(Path::new(subject)) else {
        return vec![Finding::new(subject, Status::Skipped, "not on PATH").fix(known.how_to_install())];
    };
    let path = program.path().display();
    let installed = match program.ask(&["--version"], Path::new(".")) {
        Ok(version) => format!("{} at {path}", version.lines().next().unwrap_or("some version").trim()),
        Err(cause) => {
            let detail = format!("`{path} --version` failed: {cause}");
            return vec![Finding::new(subject, Status::Fault, detail).fix(known.how_to_install())];
        }
    };
    let mut findings = vec![Finding::new(subject, Status::Ok, installed)];
    // Asked for its providers, OpenCode fetches its catalogue.
    if !(offline && known.kind == ClientKind::Opencode) {
        findings.extend(set_up(known, &program, offline));
    }
    findings
}

fn set_up(known: &KnownClient, program: &Program, offline: bool) -> Vec<Finding> {
    let client = match known.kind.inspect(program, Vec::new()) {
        Ok(client) => client,
        Err(error) => {
            return vec![Finding::of_error(known.command, Status::Fault, error, "correct that setting")];
        }
    };
    let own = client.upstream(Dialect::Chat, &HeaderMap::new());
    let own = own.into_iter().chain(client.cloud_upstreams().into_iter().map(|(_, upstream)| upstream));
    own.map(|upstream| reach(&upstream, known.command, Status::Fault, offline))
        .chain(client.warning().map(|text| Finding::new(known.command, Status::Warning, text)))
        .collect()
}
