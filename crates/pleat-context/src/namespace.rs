//! Whose conversations something works on: a tenant's, or those of one of its users.

use std::sync::Arc;

use pleat_store::ConversationKey;

use crate::{Event, EventKind};

/// Stands between a tenant's name and a user's. Part of the stored format.
const SEPARATOR: &str = "\0user\0";

/// A tenant, and perhaps a user. To the store each user is a tenant, so whatever parts tenants parts users too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Namespace(Arc<str>);

impl Namespace {
    pub(crate) fn of_tenant(tenant: &str) -> Self {
        Self(tenant.into())
    }

    /// The namespace of a stored conversation.
    pub(crate) fn of(conversation: &ConversationKey) -> Self {
        Self(conversation.tenant.as_str().into())
    }

    /// That of `user` under the same tenant. An empty name is no user's.
    pub(crate) fn with_user(&self, user: &str) -> Self {
        let separator = if user.is_empty() { "" } else { SEPARATOR };
        Self([self.tenant(), separator, user].concat().into())
    }

    pub(crate) fn tenant(&self) -> &str {
        self.0.split_once(SEPARATOR).map_or(&self.0, |(tenant, _)| tenant)
    }

    pub(crate) fn user(&self) -> Option<&str> {
        self.0.split_once(SEPARATOR).map(|(_, user)| user)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn key(&self, id: &str) -> ConversationKey {
        ConversationKey { tenant: self.0.to_string(), id: id.to_owned() }
    }

    pub(crate) fn event(&self, conversation: &str, kind: EventKind) -> Event {
        let (tenant, user) = (self.tenant().to_owned(), self.user().map(str::to_owned));
        Event { tenant, user, conversation: conversation.to_owned(), kind }
    }
}

/// The tenant and the user of a stored conversation.
pub fn owner_of(conversation: &ConversationKey) -> (String, Option<String>) {
    let owner = Namespace::of(conversation);
    (owner.tenant().to_owned(), owner.user().map(str::to_owned))
}
