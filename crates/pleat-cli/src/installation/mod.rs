//! What `pleat install` does to a machine, and how to take it back.
//!
//! Invariant: all that was changed is in one record for each client, and undoing it needs nothing else: no client, no
//! service and no store.

mod changes;
pub(crate) mod plugin;
pub(crate) mod service;
pub(crate) mod settings;

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

pub(crate) use self::changes::{Changes, read, remove_if_empty};
use self::service::Service;
use self::settings::EditedFile;
use crate::error::{CliError, Result};

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The clients that pleat can be installed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Installable {
    /// Claude Code, as a plugin
    Claude,
    /// pi, as a plugin
    Pi,
    /// Codex, as a service
    Codex,
    /// OpenCode, as a service
    Opencode,
}

/// The record of one installation. Later releases read it, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Installation {
    /// That of the pleat which made it.
    pub(crate) version: String,
    /// The `pleat` that the plugin or the service runs.
    pub(crate) program: String,
    /// The flags that it gets, for its store and its config.
    pub(crate) flags: Vec<String>,
    /// The files that are pleat's own.
    pub(crate) files: Vec<PathBuf>,
    /// The folders that were made for them, the outermost first.
    pub(crate) folders: Vec<PathBuf>,
    /// The folder of the plugin, if it is one.
    pub(crate) plugin: Option<PathBuf>,
    pub(crate) service: Option<Service>,
    /// The client's own settings, if they were changed.
    pub(crate) settings: Option<EditedFile>,
}

impl Installable {
    pub(crate) const ALL: [Self; 4] = [Self::Claude, Self::Pi, Self::Codex, Self::Opencode];

    /// Its command, which is also its name on pleat's command line.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Pi => "pi",
            Self::Codex => "codex",
            Self::Opencode => "opencode",
        }
    }

    pub(crate) fn record_path(self) -> Result<PathBuf> {
        let data = etcetera::choose_base_strategy().map_err(|_| no_home())?.data_dir();
        Ok(data.join("pleat").join("installed").join(format!("{}.json", self.name())))
    }

    /// Its installation, if there is one.
    pub(crate) fn installation(self) -> Result<Option<Installation>> {
        self.record_path().map_or(Ok(None), |path| Installation::at(&path))
    }
}

impl Installation {
    pub(crate) fn at(path: &Path) -> Result<Option<Self>> {
        let parsed = read(path)?.map(|text| serde_json::from_str(&text)).transpose();
        parsed.map_err(|cause| {
            CliError::failed(format!(
                "the record of an installation, {}, is damaged: {cause}",
                path.display()
            ))
            .help("remove it, and undo by hand what docs/install.md lists")
        })
    }

    /// The whole command that runs pleat with `words`.
    pub(crate) fn command(&self, words: &[&str]) -> Vec<String> {
        let words = words.iter().map(|word| (*word).to_owned());
        [self.program.clone()].into_iter().chain(words).chain(self.flags.iter().cloned()).collect()
    }

    /// Adds the writing of this record to `changes`, which must hold all the rest: it lists the folders that they make.
    pub(crate) fn record(mut self, path: &Path, changes: &mut Changes) -> Result {
        self.folders.extend(changes.missing_folders(path));
        self.folders.sort();
        self.folders.dedup();
        changes.write(path, serde_json::to_string_pretty(&self).map_err(CliError::failed)? + "\n")
    }
}

pub(crate) fn no_home() -> CliError {
    CliError::bad_input("there is no home folder to install in").help("set HOME")
}
