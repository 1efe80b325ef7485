//! Whose log a command reads or administers.

use std::env;
use std::sync::Arc;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, FromArgMatches};
use pleat_context::archive::Archive;
use pleat_context::internal::{O200k, owner_of};
use pleat_context::store::Store;
use pleat_context::{Config, Engine, Error};

use super::StoreFlags;
use crate::error::{CliError, Result};
use crate::output;

/// How many conversations are looked at for other owners.
const NEWEST: usize = 64;

#[derive(clap::Args, Clone, Debug, Default)]
pub(crate) struct ArchiveFlags {
    /// The tenant, in a store that a team shares
    #[arg(long, value_name = "NAME", help_heading = "Settings")]
    tenant: Option<String>,

    /// The user, where requests name one
    #[arg(long, value_name = "NAME", help_heading = "Settings", value_parser = NonEmptyStringValueParser::new())]
    pub(crate) user: Option<String>,

    #[command(flatten)]
    pub(crate) store: StoreFlags,
}

/// One conversation of a log.
#[derive(clap::Args, Clone, Debug, Default)]
pub(crate) struct ConversationFlags {
    /// Its id, the start of its id, a handle in it, or its client's session id [default: the working folder's latest]
    conversation: Option<String>,

    #[command(flatten)]
    pub(crate) archive: ArchiveFlags,
}

impl ArchiveFlags {
    /// The flags that were kept as [`StoreFlags::as_arguments`].
    pub(crate) fn of_arguments(arguments: &[String]) -> Result<Self> {
        let command = Self::augment_args(clap::Command::new("pleat").no_binary_name(true));
        let parsed =
            command.try_get_matches_from(arguments).and_then(|matches| Self::from_arg_matches(&matches));
        parsed.map_err(CliError::failed)
    }

    /// Never creates a store: one that does not exist reads as empty.
    pub(crate) fn open(&self) -> Result<Archive> {
        self.open_by(StoreFlags::open_existing)
    }

    pub(crate) fn store(&self) -> Result<Arc<dyn Store>> {
        self.store.open_existing(&self.store.config.load()?)
    }

    pub(crate) fn open_or_create(&self) -> Result<Archive> {
        self.open_by(StoreFlags::open)
    }

    fn open_by(&self, open: fn(&StoreFlags, &Config) -> Result<Arc<dyn Store>>) -> Result<Archive> {
        let config = self.store.config.load()?;
        let store = open(&self.store, &config)?;
        let newest = store.conversations(None, NEWEST)?;
        // The archive counts nothing, and a configured tokenizer takes time to load.
        let engine = Engine::builder().store(store).config(config).counter(Arc::new(O200k)).build()?;
        let tenant = self.tenant.as_deref().unwrap_or_default();
        let owners: Vec<_> = newest.iter().map(|conversation| owner_of(&conversation.key)).collect();
        if self.tenant.is_none() && owners.iter().any(|(tenant, _)| !tenant.is_empty()) {
            output::note("note: this store has conversations of tenants, which need --tenant NAME");
        }
        if self.user.is_none() && owners.iter().any(|(own, user)| own == tenant && user.is_some()) {
            output::note(
                "note: this store has conversations of users, which need --user NAME; `pleat list --users` names them",
            );
        }
        Ok(self.scope(&engine).archive())
    }

    /// `engine`, for the tenant and the user.
    pub(crate) fn scope(&self, engine: &Engine) -> Engine {
        engine
            .for_tenant(self.tenant.as_deref().unwrap_or_default())
            .for_user(self.user.as_deref().unwrap_or_default())
    }
}

impl ConversationFlags {
    /// The archive, and the conversation's id.
    pub(crate) fn open(&self) -> Result<(Archive, String)> {
        let archive = self.archive.open()?;
        let own = self.conversation.is_none().then(|| in_working_folder(&archive)).transpose()?.flatten();
        let id = own.map_or_else(|| archive.resolve(self.conversation.as_deref()), Ok)?;
        Ok((archive, id))
    }

    /// Like [`open`](Self::open), but takes no other folder's conversation, and a name may be unknown.
    pub(crate) fn open_if_any(&self) -> Result<(Archive, Option<String>)> {
        let archive = self.archive.open()?;
        let id = match self.conversation.as_deref().map(|name| archive.resolve(Some(name))) {
            None => in_working_folder(&archive)?,
            Some(Err(Error::UnknownConversation(_))) => None,
            Some(named) => Some(named?),
        };
        Ok((archive, id))
    }
}

/// The latest conversation of the project that the working folder is in.
pub(crate) fn in_working_folder(archive: &Archive) -> Result<Option<String>> {
    Ok(env::current_dir().ok().map(|folder| archive.of_folder(&folder)).transpose()?.flatten())
}
