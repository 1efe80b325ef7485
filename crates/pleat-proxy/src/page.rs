//! Serves the live page, which shows a tenant's stored conversations.

use axum::Extension;
use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use pleat_context::Error;
use pleat_page::live::{self, ViewQuery};
use pleat_page::{RenderError, content_security_policy};

use crate::access::Caller;

pub(crate) async fn serve(
    Extension(caller): Extension<Caller>,
    query: Result<Query<ViewQuery>, QueryRejection>,
) -> Response {
    let archive = caller.engine.archive();
    let answer = match query {
        Ok(Query(query)) => tokio::task::spawn_blocking(move || live::view(&archive, &query)).await,
        Err(rejection) => Ok(Err(Error::Invalid(rejection.body_text()))),
    };
    let (status, html) = match answer {
        Ok(Ok(html)) => (StatusCode::OK, html),
        Ok(Err(error)) => problem(&error),
        Err(_) => return StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    };
    let headers = [
        (header::CONTENT_SECURITY_POLICY, format!("{}; frame-ancestors 'none'", content_security_policy())),
        (header::CACHE_CONTROL, "no-store".to_owned()),
        (header::REFERRER_POLICY, "no-referrer".to_owned()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
    ];
    (status, headers, html.map(Html).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)).into_response()
}

fn problem(error: &Error) -> (StatusCode, Result<String, RenderError>) {
    let (status, message) = match error {
        Error::UnknownConversation(_) | Error::UnknownHandle(_) => (StatusCode::NOT_FOUND, error.to_string()),
        Error::Invalid(_) => (StatusCode::BAD_REQUEST, error.to_string()),
        // A store's error may name its host or its path.
        _ => {
            tracing::warn!(%error, "the page could not read the store");
            (
                StatusCode::SERVICE_UNAVAILABLE,
                "the store could not be read; the proxy's log says why".to_owned(),
            )
        }
    };
    (status, live::problem(status.canonical_reason().unwrap_or_default(), message))
}
