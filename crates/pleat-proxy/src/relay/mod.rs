//! Carries a request to its upstream and the reply back.

mod agent_model;
mod exchange;
mod record;
mod reply;
mod route;

use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::response::Response;
use pleat_context::{Dialect, PrepareOptions};
use reqwest::Url;

use self::exchange::Exchange;
use self::record::Record;
use self::route::{Purpose, Route};
use crate::access::Caller;
use crate::app::App;
use crate::failure::Failure;
use crate::{headers, payload, routes};

pub(crate) async fn relay(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Response {
    if headers::ask_for_websocket(request.headers()) {
        return turn_away(&app, request, &Failure::Upgrade);
    }
    if headers::are_signed(request.headers()) {
        return turn_away(&app, request, &Failure::Signed);
    }
    let route = Route::of(&request, &app.settings.upstreams);
    let Some(upstream) =
        app.settings.upstreams.choose(route.dialect, request.uri().path(), request.headers())
    else {
        return turn_away(&app, request, &Failure::NoUpstream);
    };
    let Some(url) = upstream.locate(request.uri()).filter(|_| !routes::is_own(request.uri())) else {
        return turn_away(&app, request, &Failure::NoRoute);
    };
    let (parts, body) = request.into_parts();
    if route.purpose == Purpose::Other {
        if let Some(reason) = route::unknown_api(&parts) {
            app.engine.warn_of_unfolded(&PrepareOptions::new(), reason, reason);
        }
        let passed = pass_through(&app, url, parts, body).await;
        return passed.unwrap_or_else(|failure| refuse(&app, Some(&caller.tenant), route.dialect, &failure));
    }

    let mut record = Record::begin(&app, &caller, route);
    let answered = async {
        let exchange =
            Exchange::read(&app, caller.engine, route, (&upstream, url), parts.headers, body).await?;
        exchange.run(&mut record).await
    };
    match answered.await {
        Ok(reply) => reply.deliver(record).await,
        Err(failure) => record.stamp(refuse(&app, Some(&caller.tenant), route.dialect, &failure)),
    }
}

/// Streams both ways, and holds nothing.
async fn pass_through(app: &App, url: Url, parts: Parts, body: Body) -> Result<Response, Failure> {
    let mut request = app.clients.for_url(&url)?.request(parts.method, url);
    request = request.headers(headers::for_upstream(parts.headers));
    if !body.is_end_stream() {
        request = request.body(reqwest::Body::wrap_stream(body.into_data_stream()));
    }
    let mut response = axum::http::Response::from(request.send().await?).map(Body::new);
    headers::remove_hop_by_hop(response.headers_mut());
    // The version belongs to the upstream's connection, and would set that of the client's.
    *response.version_mut() = parts.version;
    Ok(response)
}

/// Refuses a request whose body has not been read.
pub(crate) fn turn_away(app: &App, request: Request, failure: &Failure) -> Response {
    let dialect = Route::of(&request, &app.settings.upstreams).dialect;
    let (parts, body) = request.into_parts();
    payload::discard(body);
    refuse(app, parts.extensions.get::<Caller>().map(|caller| caller.tenant.as_str()), dialect, failure)
}

fn refuse(app: &App, tenant: Option<&str>, dialect: Dialect, failure: &Failure) -> Response {
    let status = failure.status();
    app.monitor.metrics.count_refusal(tenant, status);
    match failure {
        Failure::Upgrade | Failure::NoRoute => tracing::debug!(status = status.as_u16(), "{failure}"),
        _ => tracing::warn!(status = status.as_u16(), "{failure}"),
    }
    failure.response(dialect)
}
