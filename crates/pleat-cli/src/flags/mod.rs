//! Groups of flags that several commands share, and what they build.

mod archive;
mod assembly;
mod config;
mod engine;
mod log;
mod proxy;
pub(crate) mod sources;
mod store;
mod summarizer;
mod workspace;

pub(crate) use self::archive::{ArchiveFlags, ConversationFlags, in_working_folder};
pub(crate) use self::assembly::AssemblyFlags;
pub(crate) use self::config::ConfigFlags;
pub(crate) use self::engine::{EngineFlags, policy};
pub(crate) use self::log::LogFlags;
pub(crate) use self::proxy::ProxyFlags;
pub(crate) use self::store::StoreFlags;
pub(crate) use self::summarizer::SummarizerFlags;
pub(crate) use self::workspace::WorkspaceFlags;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use pleat_context::{Config, Dialect};

use crate::error::Result;

/// Parses `--dialect`, and lists the choices in the help.
pub(crate) fn dialect() -> impl TypedValueParser<Value = Dialect> {
    PossibleValuesParser::new(Dialect::ALL.iter().map(|dialect| dialect.as_str()))
        .try_map(|name| name.parse::<Dialect>())
}

/// Lays a flag over the config, if it was given.
pub(crate) fn set(config: &mut Config, key: &str, flag: Option<impl ToString>) -> Result {
    Ok(flag.map_or(Ok(()), |value| config.set(key, &value.to_string()))?)
}
