//! Indexes what was said while the proxy has nothing else to do, so that no search has to wait for that.

use std::sync::Arc;
use std::time::Duration;

use pleat_context::Timestamp;
use pleat_context::internal::system_time;
use tokio::task::spawn_blocking;

use crate::app::{App, Phase};

const EVERY: Duration = Duration::from_mins(1);
/// An index that grows by many small steps takes more room, so a conversation is left until it pauses.
const PAUSE_MILLIS: i64 = 5 * 60_000;

pub(crate) async fn index_when_idle(app: Arc<App>) {
    loop {
        tokio::time::sleep(EVERY).await;
        let app = Arc::clone(&app);
        let indexed = spawn_blocking(move || {
            let mut is_idle = |_| app.in_flight.bytes() == 0 && *app.phase.borrow() == Phase::Serving;
            app.store.index_ahead(Timestamp(system_time().0 - PAUSE_MILLIS), &mut is_idle)
        });
        if let Ok(Err(error)) = indexed.await {
            tracing::debug!(%error, "indexing failed, and is left to the next search");
        }
    }
}
