//! Tenants' tokens. Each is a note in the store, under its hash.

use pleat_context::Timestamp;
use pleat_context::store::{Note, Store, StoreError};
use pleat_core::Digest;
use serde::{Deserialize, Serialize};

const NOTE_PREFIX: &str = "token/";
const ID_LENGTH: usize = 12;
const LONGEST_TENANT: usize = 64;
/// Tokens do not expire, so any time will do for reading them.
const ANY_TIME: Timestamp = Timestamp(0);

/// The tokens in a store.
pub struct TokenStore<'a>(pub &'a dyn Store);

/// What is known of a token. The token itself is not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TokenRecord {
    /// The start of its hash, by which it is revoked.
    pub id: String,
    /// Whose it is.
    pub tenant: String,
    /// When it was made.
    pub created: Timestamp,
    /// Whether it opens the metrics of all tenants.
    pub all_metrics: bool,
    #[serde(skip)]
    pub(super) hash: TokenHash,
}

/// What a token stands for. It is the value of the token's note.
#[derive(Debug, Serialize, Deserialize)]
pub struct Grant {
    /// Whose it is.
    pub tenant: String,
    /// When it was made.
    pub created: Timestamp,
    /// Whether it opens the metrics of all tenants, and not only those of its own.
    #[serde(default)]
    pub all_metrics: bool,
}

/// Why tokens could not be read or changed.
#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    /// The name cannot be a tenant's.
    #[error("{0:?} cannot name a tenant: use 1 to {LONGEST_TENANT} letters, digits and . _ @ -")]
    InvalidTenant(String),
    /// There is nothing to revoke. It is not repeated, since it may be a mistyped secret.
    #[error("there is no such token")]
    Unknown,
    /// A record cannot be read or written.
    #[error("the record of token {id} is damaged: {source}")]
    Damaged {
        /// The token's id.
        id: String,
        /// The cause.
        source: serde_json::Error,
    },
    /// The system gave no random bytes.
    #[error("cannot draw a random token: {0}")]
    Random(getrandom::Error),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl TokenStore<'_> {
    /// Makes a token for `tenant`. This is the only time that it is seen.
    pub fn create(&self, tenant: &str, now: Timestamp) -> Result<(String, TokenRecord), TokenError> {
        self.issue(Grant { tenant: tenant.to_owned(), created: now, all_metrics: false })
    }

    /// Like [`create`](Self::create), for any grant.
    pub fn issue(&self, grant: Grant) -> Result<(String, TokenRecord), TokenError> {
        let tenant = &grant.tenant;
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._@-".contains(c);
        if !(1..=LONGEST_TENANT).contains(&tenant.len()) || !tenant.chars().all(is_allowed) {
            return Err(TokenError::InvalidTenant(grant.tenant));
        }
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(TokenError::Random)?;
        let token = format!("pleat_{}", Digest(secret).short(secret.len()));
        let hash = TokenHash::of(token.as_bytes());
        let value = serde_json::to_vec(&grant).map_err(|source| hash.damaged(source))?;
        self.0.put_note(&Note { key: hash.note_key(), value, expires: None })?;
        Ok((token, TokenRecord::new(hash, grant)))
    }

    /// Every token, the oldest first.
    pub fn list(&self) -> Result<Vec<TokenRecord>, TokenError> {
        let read = |(hash, value): (TokenHash, Vec<u8>)| match serde_json::from_slice(&value) {
            Ok(grant) => Ok(TokenRecord::new(hash, grant)),
            Err(source) => Err(hash.damaged(source)),
        };
        let mut records = self.notes()?.map(read).collect::<Result<Vec<_>, _>>()?;
        records.sort_by_key(|record| record.created);
        Ok(records)
    }

    /// Revokes a token, given its id or the token itself, and returns its id.
    pub fn revoke(&self, id_or_token: &str) -> Result<String, TokenError> {
        let given = TokenHash::of(id_or_token.as_bytes());
        let found = self.notes()?.find(|(hash, _)| *hash == given || hash.id() == id_or_token);
        let (hash, _) = found.ok_or(TokenError::Unknown)?;
        self.0.remove_note(&hash.note_key())?;
        Ok(hash.id())
    }

    fn notes(&self) -> Result<impl Iterator<Item = (TokenHash, Vec<u8>)>, StoreError> {
        let split = |note: Note| (TokenHash(note.key.replacen(NOTE_PREFIX, "", 1)), note.value);
        Ok(self.0.notes(NOTE_PREFIX, ANY_TIME)?.into_iter().map(split))
    }
}

impl TokenRecord {
    fn new(hash: TokenHash, Grant { tenant, created, all_metrics }: Grant) -> Self {
        Self { id: hash.id(), tenant, created, all_metrics, hash }
    }
}

/// A token holds 160 random bits, so a fast hash without salt protects it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct TokenHash(String);

impl TokenHash {
    pub(super) fn of(token: &[u8]) -> Self {
        Self(Digest::of(token).to_string())
    }

    fn id(&self) -> String {
        self.0.chars().take(ID_LENGTH).collect()
    }

    fn note_key(&self) -> String {
        format!("{NOTE_PREFIX}{}", self.0)
    }

    fn damaged(&self, source: serde_json::Error) -> TokenError {
        TokenError::Damaged { id: self.id(), source }
    }
}
