//! This replica's copy of the tokens, so that a request costs no look-up in the store.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use pleat_context::store::Store;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use super::tokens::{TokenError, TokenHash, TokenRecord, TokenStore};

/// How soon a revocation takes effect.
const REFRESH_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Keyring(Arc<Shared>);

struct Shared {
    store: Arc<dyn Store>,
    tokens: RwLock<HashMap<TokenHash, TokenRecord>>,
    latest_read: Arc<Mutex<LatestRead>>,
}

/// The latest attempt to read the tokens.
struct LatestRead {
    began: Instant,
    succeeded: bool,
}

impl Keyring {
    pub(crate) fn load(store: Arc<dyn Store>) -> Result<Self, TokenError> {
        let latest_read = Arc::new(Mutex::new(LatestRead { began: Instant::now(), succeeded: true }));
        let keyring = Self(Arc::new(Shared { store, tokens: RwLock::default(), latest_read }));
        keyring.read()?;
        Ok(keyring)
    }

    pub(super) fn tenant(&self, token: &TokenHash) -> Option<String> {
        self.0.tokens.read().get(token).map(|record| record.tenant.clone())
    }

    pub(super) fn opens_all_metrics(&self, token: &TokenHash) -> bool {
        self.0.tokens.read().get(token).is_some_and(|record| record.all_metrics)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.tokens.read().is_empty()
    }

    pub(crate) async fn follow_store(&self) {
        loop {
            tokio::time::sleep(REFRESH_EVERY).await;
            self.refresh().await;
        }
    }

    /// Reads the tokens again, and says whether the store answered. If not, the old ones stay in force.
    ///
    /// Strangers can cause this, so one reading runs at a time and serves all who were waiting when it began.
    pub(crate) async fn refresh(&self) -> bool {
        let asked = Instant::now();
        let mut latest_read = Arc::clone(&self.0.latest_read).lock_owned().await;
        if latest_read.began > asked {
            return latest_read.succeeded;
        }
        let keyring = self.clone();
        let read = move || {
            let began = Instant::now();
            let outcome = keyring.read();
            match (&outcome, latest_read.succeeded) {
                (Err(error), true) => {
                    tracing::warn!(%error, "cannot read the tokens; keeping those last read")
                }
                (Ok(()), false) => tracing::info!("the store answers again"),
                _ => {}
            }
            *latest_read = LatestRead { began, succeeded: outcome.is_ok() };
            latest_read.succeeded
        };
        spawn_blocking(read).await.unwrap_or(false)
    }

    fn read(&self) -> Result<(), TokenError> {
        let records = TokenStore(&*self.0.store).list()?;
        *self.0.tokens.write() = records.into_iter().map(|record| (record.hash.clone(), record)).collect();
        Ok(())
    }
}
