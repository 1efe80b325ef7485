//! Which files to replay.

use std::collections::HashSet;
use std::env;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use pleat_logs::{Client, find_logs};

use crate::error::{CliError, Result};
use crate::{layout, output};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("clients").args(["claude", "codex"]).multiple(true))]
pub(super) struct Sources {
    /// Request bodies, or logs of Claude Code, Codex or pi; `-` is standard input
    #[arg(value_name = "FILE", required_unless_present = "clients")]
    files: Vec<PathBuf>,

    /// Replay your Claude Code logs
    #[arg(long)]
    claude: bool,

    /// Replay your Codex logs
    #[arg(long)]
    codex: bool,

    /// Take only each client's newest logs
    #[arg(long, value_name = "COUNT", requires = "clients")]
    last: Option<NonZeroUsize>,
}

pub(super) struct Source {
    pub(super) path: PathBuf,
    /// Whether the user named it, or it was found in a client's folder.
    pub(super) was_named: bool,
}

impl Sources {
    /// Each file once, however it is spelled.
    pub(super) fn list(&self) -> Result<Vec<Source>> {
        let mut sources: Vec<_> =
            self.files.iter().map(|path| Source { path: path.clone(), was_named: true }).collect();
        let mut searched = Vec::new();
        for (_, client) in
            [(self.claude, Client::Claude), (self.codex, Client::Codex)].iter().filter(|(on, _)| *on)
        {
            let home = etcetera::home_dir().map_err(CliError::failed)?;
            let moved = env::var_os(client.override_variable()).map(PathBuf::from);
            let logs = find_logs(*client, &home, moved.as_deref());
            let newest = logs.into_iter().take(self.last.map_or(usize::MAX, NonZeroUsize::get));
            sources.extend(newest.map(|path| Source { path, was_named: false }));
            searched.extend(
                client.log_folders(&home, moved.as_deref()).iter().map(|folder| folder.display().to_string()),
            );
        }
        if sources.is_empty() {
            return Err(CliError::bad_input(format!("there are no logs in {}", searched.join(" or ")))
                .help("name a log's file, or set CLAUDE_CONFIG_DIR or CODEX_HOME to the client's folder"));
        }
        let mut seen = HashSet::new();
        sources
            .retain(|source| seen.insert(source.path.canonicalize().unwrap_or_else(|_| source.path.clone())));
        Ok(sources)
    }
}

/// The file's name, on one line of a table.
pub(super) fn short_name(path: &Path) -> String {
    layout::cell(&output::name_of(path.file_name().map_or(path, Path::new)), 44)
}
