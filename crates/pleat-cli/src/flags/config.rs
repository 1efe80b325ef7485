//! Finds `pleat.toml`, and lays the environment and `--set` over it.

use std::env;
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;

use etcetera::BaseStrategy;
use pleat_context::{Config, ConfigError};

use crate::error::{CliError, Result};
use crate::output;

const FILE_NAME: &str = "pleat.toml";

#[derive(clap::Args, Clone, Debug, Default)]
pub(crate) struct ConfigFlags {
    /// The config file [default: pleat.toml in your config folder, under that in the working folder]
    #[arg(id = "config", long = "config", value_name = "FILE", help_heading = "Settings")]
    file: Option<PathBuf>,

    /// Set any key of the config, such as summarizer.wait=5s
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment, help_heading = "Settings")]
    assignments: Vec<(String, String)>,

    /// Set once the user has been told which files are read.
    #[arg(skip)]
    announced: OnceLock<()>,
}

struct ConfigFiles {
    /// The user named it, or keeps it in their config folder.
    trusted: Option<PathBuf>,
    /// It lies in the working folder, which may be a stranger's repository.
    found: Option<PathBuf>,
}

impl ConfigFlags {
    /// The user may not know of a file that was found, so every command says that it read one.
    pub(crate) fn load(&self) -> Result<Config> {
        let ConfigFiles { trusted, found } = self.files();
        let mut config = trusted.map(Config::from_file).transpose()?.unwrap_or_default();
        if let Some(found) = found {
            config = config.with_found_file(&found).map_err(with_advice)?;
            self.announce(|files| output::note(format_args!("note: settings from {files}")));
        }
        let mut config = config.with_env(variables()?)?;
        self.assignments.iter().try_for_each(|(key, value)| config.set(key, value))?;
        Ok(config)
    }

    /// Gives `say` the names of the files that are read, unless there are none or they have been announced.
    pub(crate) fn announce(&self, say: impl FnOnce(&str)) {
        if self.announced.set(()).is_ok() {
            self.file_names().inspect(|names| say(names));
        }
    }

    /// The whole paths of the files that are read, the weaker first.
    pub(crate) fn file_names(&self) -> Option<String> {
        let ConfigFiles { trusted, found } = self.files();
        let paths = trusted.into_iter().chain(found).map(|path| path::absolute(&path).unwrap_or(path));
        paths.map(|path| path.display().to_string()).reduce(|first, second| format!("{first} and {second}"))
    }

    pub(super) fn as_arguments(&self) -> Result<Vec<String>> {
        let file = self.named_file().map(|file| output::path_as_text(&file)).transpose()?;
        let assignments = self.assignments.iter().map(|(key, value)| format!("--set={key}={value}"));
        Ok(file.map(|file| format!("--config={file}")).into_iter().chain(assignments).collect())
    }

    /// The file of `--config` or `PLEAT_CONFIG`.
    pub(crate) fn named_file(&self) -> Option<PathBuf> {
        let variable = || env::var_os("PLEAT_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from);
        self.file.clone().or_else(variable)
    }

    fn files(&self) -> ConfigFiles {
        if let Some(named) = self.named_file() {
            return ConfigFiles { trusted: Some(named), found: None };
        }
        let folders = etcetera::choose_base_strategy().ok();
        let own = folders
            .map(|folders| folders.config_dir().join("pleat").join(FILE_NAME))
            .filter(|path| path.exists());
        let local = Path::new(FILE_NAME);
        let is_own = own.as_ref().is_some_and(|own| own.canonicalize().ok() == local.canonicalize().ok());
        ConfigFiles { trusted: own, found: (local.exists() && !is_own).then(|| local.to_owned()) }
    }
}

fn with_advice(error: ConfigError) -> CliError {
    let advice = "if you trust the file, name it with `--config pleat.toml` or PLEAT_CONFIG";
    if error.needs_trust() { CliError::from(error).help(advice) } else { error.into() }
}

/// The `PLEAT_*` variables. `env::vars` would panic on any variable that is not UTF-8.
fn variables() -> Result<Vec<(String, String)>> {
    let named = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let ours = named.filter(|(name, _)| name.starts_with("PLEAT_") && name != "PLEAT_CONFIG");
    ours.map(|(name, value)| match value.into_string() {
        Ok(value) => Ok((name, value)),
        Err(_) => Err(CliError::bad_input(format!("{name}: its value is not UTF-8"))),
    })
    .collect()
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected a key, `=` and a value")?;
    Ok((key.trim().to_owned(), value.trim().to_owned()))
}
