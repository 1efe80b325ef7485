//! Health, readiness and metrics.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::access::Caller;
use crate::app::App;

const STORE_PATIENCE: Duration = Duration::from_secs(3);

pub(super) async fn health() -> Json<Value> {
    Json(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")}))
}

pub(super) async fn ready(State(app): State<Arc<App>>) -> (StatusCode, Json<Value>) {
    let (code, status) = match timeout(STORE_PATIENCE, has_room(app)).await {
        Ok(Some(true)) => (StatusCode::OK, "ready"),
        Ok(Some(false)) => (StatusCode::SERVICE_UNAVAILABLE, "store_full"),
        Ok(None) | Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "store_unavailable"),
    };
    (code, Json(json!({"status": status})))
}

/// `None` if the store does not answer.
async fn has_room(app: Arc<App>) -> Option<bool> {
    app.keyring.refresh().await.then_some(())?;
    spawn_blocking(move || app.store.has_room()).await.ok()?.ok()
}

pub(super) async fn metrics(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
) -> impl IntoResponse {
    let content_type = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    let metrics = &app.monitor.metrics;
    let text = if caller.reads_all_metrics(&app) {
        metrics.render_totals(app.in_flight.bytes())
    } else {
        metrics.render_for(&caller.tenant)
    };
    text.map(|text| (content_type, text)).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}
