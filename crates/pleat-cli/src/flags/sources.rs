//! Which conversation files a command reads: those that are named, and clients' own logs.

use std::collections::HashSet;
use std::env;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use pleat_logs::{Client, Subagents, find_logs};

use crate::error::{CliError, Result};
use crate::{layout, output};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("clients").args(["claude", "codex", "opencode", "gemini", "cline", "pi", "all"]).multiple(true))]
pub(crate) struct Sources {
    /// Request bodies, or agents' logs; `-` is standard input
    #[arg(value_name = "FILE", required_unless_present = "clients")]
    files: Vec<PathBuf>,

    /// Take your Claude Code logs
    #[arg(long)]
    claude: bool,

    /// Take your Codex logs
    #[arg(long)]
    codex: bool,

    /// Take your OpenCode logs
    #[arg(long)]
    opencode: bool,

    /// Take your Gemini CLI logs
    #[arg(long)]
    gemini: bool,

    /// Take your Cline logs
    #[arg(long)]
    cline: bool,

    /// Take your pi logs
    #[arg(long)]
    pi: bool,

    /// Take the logs of all these clients
    #[arg(long)]
    all: bool,

    /// Take only each client's newest logs
    #[arg(long, value_name = "COUNT", requires = "clients")]
    last: Option<NonZeroUsize>,
}

pub(crate) struct Source {
    pub(crate) path: PathBuf,
    /// Whether the user named it, or it was found in a client's folder.
    pub(crate) was_named: bool,
}

impl Sources {
    /// Each file once, however it is spelled.
    pub(crate) fn list(&self, subagents: Subagents) -> Result<Vec<Source>> {
        let mut sources: Vec<_> =
            self.files.iter().map(|path| Source { path: path.clone(), was_named: true }).collect();
        let mut searched = Vec::new();
        for client in self.clients() {
            let home = etcetera::home_dir().map_err(CliError::failed)?;
            let moved = env::var_os(client.override_variable()).map(PathBuf::from);
            let logs = find_logs(client, &home, moved.as_deref(), subagents);
            let newest = logs.into_iter().take(self.last.map_or(usize::MAX, NonZeroUsize::get));
            sources.extend(newest.map(|path| Source { path, was_named: false }));
            searched.extend(
                client.log_folders(&home, moved.as_deref()).iter().map(|folder| folder.display().to_string()),
            );
        }
        if sources.is_empty() {
            let variables = Vec::from_iter(self.clients().map(Client::override_variable)).join(" or ");
            return Err(CliError::bad_input(format!("there are no logs in {}", searched.join(" or ")))
                .help(format!("name a log's file, or set {variables} to the client's folder")));
        }
        let mut seen = HashSet::new();
        sources
            .retain(|source| seen.insert(source.path.canonicalize().unwrap_or_else(|_| source.path.clone())));
        Ok(sources)
    }

    fn clients(&self) -> impl Iterator<Item = Client> {
        let flags = [
            (self.claude, Client::Claude),
            (self.codex, Client::Codex),
            (self.opencode, Client::OpenCode),
            (self.gemini, Client::Gemini),
            (self.cline, Client::Cline),
            (self.pi, Client::Pi),
        ];
        flags.into_iter().filter(|(is_named, _)| *is_named || self.all).map(|(_, client)| client)
    }
}

/// The file's name, on one line of a table.
pub(crate) fn short_name(path: &Path) -> String {
    layout::cell(&output::name_of(path.file_name().map_or(path, Path::new)), 44)
}
