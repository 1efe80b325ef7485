//! MCP's streamable HTTP, without sessions.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use pleat_context::archive::Asker;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::Server;
use crate::access::Caller;
use crate::app::App;
use crate::{Access, headers};

/// Each request gets a server of its own, which sees the caller's tenant and no other.
pub(crate) async fn serve(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Response {
    let asker = match headers::session(request.headers()) {
        Some(session) => Asker::Session(session),
        None if app.settings.access != Access::Private => Asker::Active,
        None => app.latest_conversation.lock().clone().map_or(Asker::Unknown, Asker::Conversation),
    };
    let server = Server(caller.engine.archive().asked_by(asker));
    // The proxy's guard has checked `Host` and `Origin`, against names that the user can add to.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let sessions = Arc::new(NeverSessionManager::default());
    StreamableHttpService::new(move || Ok(server.clone()), sessions, config)
        .handle(request)
        .await
        .into_response()
}
