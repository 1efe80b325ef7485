//! Which store a command uses.

use std::path::Path;
use std::sync::Arc;

use clap::builder::NonEmptyStringValueParser;
use etcetera::BaseStrategy;
use pleat_context::Config;
use pleat_context::store::{self, Store};

use super::ConfigFlags;
use crate::clients::variable;
use crate::error::{CliError, Result};
use crate::output;

const IN_MEMORY: &str = ":memory:";

/// `--store`, with the config that may name one instead.
#[derive(clap::Args, Clone, Debug, Default)]
pub(crate) struct StoreFlags {
    /// The store: a file or a postgres:// URL [default: pleat/store.db in your data folder]
    #[arg(long, value_name = "PATH", value_parser = NonEmptyStringValueParser::new(), help_heading = "Settings")]
    store: Option<String>,

    #[command(flatten)]
    pub(crate) config: ConfigFlags,
}

impl StoreFlags {
    /// Opens the store, and creates it if need be.
    pub(crate) fn open(&self, config: &Config) -> Result<Arc<dyn Store>> {
        Ok(store::open(&self.location(config)?)?)
    }

    /// Opens the store for a command that adds nothing to it. One that does not exist reads as empty.
    pub(crate) fn open_existing(&self, config: &Config) -> Result<Arc<dyn Store>> {
        let location = self.location(config)?;
        let is_absent = !location.contains("://") && matches!(Path::new(&location).try_exists(), Ok(false));
        Ok(store::open(if is_absent { IN_MEMORY } else { &location })?)
    }

    /// These flags, for a program that is started later, in any folder and without this shell's variables.
    pub(crate) fn as_arguments(&self) -> Result<Vec<String>> {
        let is_file = |store: &String| !store.contains("://") && store != IN_MEMORY;
        let store = self.store.clone().or_else(|| variable("PLEAT_STORE").filter(is_file));
        let store =
            store.map(|store| if is_file(&store) { output::path_as_text(store.as_ref()) } else { Ok(store) });
        Ok(store
            .transpose()?
            .map(|store| format!("--store={store}"))
            .into_iter()
            .chain(self.config.as_arguments()?)
            .collect())
    }

    /// A path, or a URL that may hold a password.
    pub(crate) fn location(&self, config: &Config) -> Result<String> {
        let configured = config.sections().store.as_ref().filter(|store| !store.is_empty());
        self.store.as_ref().or(configured).cloned().or_else(default_location).ok_or_else(|| {
            CliError::bad_input("there is no data folder to keep the store in")
                .help("name a file with --store")
        })
    }
}

fn default_location() -> Option<String> {
    let folder = etcetera::choose_base_strategy().ok()?.data_dir();
    folder.join("pleat").join("store.db").into_os_string().into_string().ok()
}
