//! Whose log a command reads or administers.

use std::sync::Arc;

use clap::builder::NonEmptyStringValueParser;
use pleat_context::archive::Archive;
use pleat_context::internal::{O200k, owner_of};
use pleat_context::store::Store;
use pleat_context::{Config, Engine};

use super::StoreFlags;
use crate::error::Result;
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
    store: StoreFlags,
}

/// One conversation of a log.
#[derive(clap::Args, Clone, Debug, Default)]
pub(crate) struct ConversationFlags {
    /// Its id, the start of its id, or a handle in it [default: the most recent]
    conversation: Option<String>,

    #[command(flatten)]
    pub(crate) archive: ArchiveFlags,
}

impl ArchiveFlags {
    /// Never creates a store: one that does not exist reads as empty.
    pub(crate) fn open(&self) -> Result<Archive> {
        self.open_by(StoreFlags::open_existing)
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
        Ok(engine.for_tenant(tenant).for_user(self.user.as_deref().unwrap_or_default()).archive())
    }
}

impl ConversationFlags {
    /// The archive, and the conversation's id.
    pub(crate) fn open(&self) -> Result<(Archive, String)> {
        let archive = self.archive.open()?;
        let id = archive.resolve(self.conversation.as_deref())?;
        Ok((archive, id))
    }
}
