//! Moves the bytes of one model call between HTTP and the Engine's [`Call`].

use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::http::HeaderMap;
use parking_lot::Mutex;
use pleat_context::{Bypass, Call, Engine, Error, PrepareOptions};
use pleat_core::dialect::api;
use reqwest::Url;

use super::agent_model::CallersModel;
use super::record::Record;
use super::reply::{Driver, Reply};
use super::route::{Purpose, Route};
use crate::app::App;
use crate::encoding::Encoding;
use crate::failure::Failure;
use crate::payload::Payload;
use crate::upstream::UpstreamEndpoint;
use crate::{Upstream, headers};

const UNDECODABLE: &str =
    "its body cannot be decompressed: have the client send it plain, or with gzip or zstd";

pub(super) struct Exchange {
    payload: Payload,
    target: Arc<UpstreamEndpoint>,
    /// None for a body that cannot be decompressed.
    driver: Option<Driver>,
    received: Instant,
}

impl Exchange {
    pub(super) async fn read(
        app: &App,
        engine: Engine,
        route: Route,
        (upstream, url): (&Upstream, Url),
        headers: HeaderMap,
        body: Body,
    ) -> Result<Self, Failure> {
        let settings = &app.settings;
        let payload = Payload::read(app, body, Encoding::of(&headers)).await?;
        let (received, worker) = (Instant::now(), app.workers.worker());

        let model_in_url = api::route(url.path()).and_then(|(_, route)| route.url_fields.model);
        let waiting = worker.clone();
        let mut options = PrepareOptions::new()
            .dialect(route.dialect)
            .path(url.path())
            .upstream(&upstream.to_string())
            .before_waiting(move || waiting.give_up_its_place());
        options = headers::describe(&headers, options);
        options = settings.project.as_deref().into_iter().fold(options, PrepareOptions::default_project);
        options = settings.handoff.iter().cloned().fold(options, PrepareOptions::handoff);
        let target = Arc::new(UpstreamEndpoint::new(&app.clients, url, headers::for_upstream(headers))?);
        if settings.agent_summarizes {
            options = options.agent_model(Arc::new(CallersModel::new(&target, settings.limits.summary)));
        }
        if settings.shadow {
            options = options.shadow();
        }
        options = match route.purpose {
            Purpose::Count => options.dry_run(),
            Purpose::Compact => options.for_compaction(),
            Purpose::Call | Purpose::Other => options,
        };
        if let Some(body) = payload.plain.as_ref().filter(|_| settings.discover_windows) {
            let (stated, body) = (app.windows.stated_by(upstream, &target).await, body.clone());
            let window = match stated.depends_on_the_model() {
                true => worker.run(move || stated.window_for(model_in_url, &body)).await.ok().flatten(),
                false => stated.window_for(model_in_url, &body),
            };
            options = window.into_iter().fold(options, PrepareOptions::server_window);
        }

        if payload.plain.is_none() {
            engine.warn_of_unfolded(&options, UNDECODABLE, UNDECODABLE);
        }
        let call: Option<Call> = payload
            .plain
            .clone()
            .map(|body| engine.call(body, &options).holding_back_for(settings.limits.hold));
        let driver = call.map(|call| Driver { call: Arc::new(Mutex::new(call)), worker });
        Ok(Self { payload, target, driver, received })
    }

    /// Sends the request until there is a reply for the client. Dropping this future cancels the call.
    pub(super) async fn run(self, record: &mut Record) -> Result<Reply, Failure> {
        let Some(driver) = &self.driver else { return self.forward(Bypass::Unreadable, record).await };
        loop {
            let attempt = match driver.on_a_worker(Call::prepare).await {
                Some(Ok(attempt)) => attempt,
                Some(Err(Error::DoesNotFit(sizes))) => return Err(Failure::DoesNotFit(sizes)),
                Some(Err(error @ (Error::Store(_) | Error::Damaged { .. }))) => {
                    return Err(Failure::Store(error));
                }
                failed => {
                    tracing::error!(error = ?failed.and_then(Result::err), "sending a request as it came");
                    return self.forward(Bypass::InternalError, record).await;
                }
            };
            record.note_delay(self.received.elapsed());
            record.note_plan(attempt.plan);
            let response = match attempt.is_changed {
                true => self.target.send(attempt.body).await?,
                false => self.target.forward(self.payload.wire.clone()).await?,
            };
            if !record.is_call() {
                return Ok(Reply::unread(response));
            }
            match Reply::open(response, driver.clone()).await? {
                Some(reply) => return Ok(reply),
                None => record.note_retry(),
            }
        }
    }

    async fn forward(&self, bypass: Bypass, record: &mut Record) -> Result<Reply, Failure> {
        record.note_delay(self.received.elapsed());
        record.note_plan(Err(bypass));
        Ok(Reply::unread(self.target.forward(self.payload.wire.clone()).await?))
    }
}
