//! A tenant's activity, as server-sent events.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::timeout;

use crate::Activity;
use crate::access::Caller;
use crate::app::{App, Phase};

/// How soon a quiet stream notices that its token was revoked.
const RECHECK: Duration = Duration::from_secs(1);

pub(super) async fn stream(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
) -> impl IntoResponse {
    let watcher = ActivitySubscriber { activity: app.monitor.subscribe(), app: Arc::clone(&app), caller };
    let events = stream::unfold(watcher, |mut watcher| async { Some((watcher.next().await?, watcher)) });
    // Some clients report a stream as open only at its first byte.
    let greeting = stream::iter([Ok(Event::default().comment("pleat"))]);
    let events = greeting.chain(events).take_until(async move { app.reaches(Phase::Draining).await });
    Sse::new(events).keep_alive(KeepAlive::default())
}

struct ActivitySubscriber {
    app: Arc<App>,
    caller: Caller,
    activity: Receiver<Arc<Activity>>,
}

impl ActivitySubscriber {
    async fn next(&mut self) -> Option<Result<Event, axum::Error>> {
        loop {
            match timeout(RECHECK, self.activity.recv()).await {
                _ if !self.caller.is_still_welcome(&self.app) => return None,
                Ok(Ok(activity)) if activity.tenant() == self.caller.tenant => {
                    return Some(Event::default().json_data(&*activity));
                }
                Ok(Err(RecvError::Lagged(_))) => {
                    return Some(Ok(Event::default().data(r#"{"type":"missed"}"#)));
                }
                Ok(Err(RecvError::Closed)) => return None,
                Ok(Ok(_)) | Err(_) => {}
            }
        }
    }
}
