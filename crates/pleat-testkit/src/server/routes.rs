//! Which request goes where.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::Json;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use memchr::memmem;
use serde_json::{Value, json};

use super::delivery::{Debt, deliver, whole};
use super::{Fault, Shared, control};
use crate::address::Address;
use crate::provider::Incoming;
use crate::wire::{self, Completion, Output};
use crate::{Dialect, Kind, Outcome, Received, Reply, Request, Usage};

/// The route on which a local model server states its window, for the model `fake-model`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum WindowRoute {
    /// `/props`, and `meta.n_ctx` in `/v1/models`.
    LlamaCpp,
    /// `max_model_len` in `/v1/models`.
    Vllm,
    /// `/api/ps`.
    Ollama,
}

pub(super) async fn route(State(shared): State<Arc<Shared>>, request: axum::extract::Request) -> Response {
    let (parts, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.map_err(io::Error::other);
    let body = match body.and_then(|body| decode(&parts, body)) {
        Ok(body) => body,
        Err(error) => {
            return (StatusCode::BAD_REQUEST, format!("cannot read the body: {error}")).into_response();
        }
    };
    if let Some(name) = parts.uri.path().strip_prefix("/_fake/") {
        return control::route(&shared, &parts, name, &body);
    }
    // A request to compact is held to the rules of a call, and answered like one.
    match Address::of(parts.uri.path().trim_end_matches("/compact"), parts.uri.query().unwrap_or_default()) {
        Some(address) if parts.method == Method::POST => model_call(shared, address, &parts, body).await,
        _ => other(&shared, &parts, body),
    }
}

async fn model_call(shared: Arc<Shared>, address: Address, parts: &Parts, body: Bytes) -> Response {
    let dialect = address.dialect;
    let serial = shared.calls.fetch_add(1, Ordering::SeqCst);
    if shared.light {
        return light(dialect, serial, &body);
    }
    let debt = Debt::new(&shared);
    let fault = shared.faults.lock().pop_front().unwrap_or(Fault::Pass);
    let incoming =
        Incoming { address, path: parts.uri.to_string(), headers: headers(parts), body, kind: None };
    let answering = move || (shared.provider.answer(incoming, Some(&fault)), fault);
    match tokio::task::spawn_blocking(answering).await {
        Ok((answer, fault)) => deliver(answer, fault, debt).await,
        Err(panic) => {
            debt.settle();
            whole(Output::Whole(wire::error(dialect, 500, &format!("The test's own code failed: {panic}"))))
        }
    }
}

fn light(dialect: Dialect, serial: usize, body: &[u8]) -> Response {
    let usage = Usage { prompt: body.len() as u64 / 4, output: 6, ..Usage::default() };
    let completion = Completion {
        usage,
        ..Completion::new(dialect, Reply::text("That step is done now."), serial.to_string())
    };
    let key = br#""stream":"#;
    let streamed =
        memmem::find_iter(body, key).any(|at| body[at + key.len()..].trim_ascii_start().starts_with(b"true"));
    whole(completion.output(streamed))
}

/// Counts tokens or states the window, and echoes anything else.
fn other(shared: &Shared, parts: &Parts, body: Bytes) -> Response {
    let path = parts.uri.path();
    let counted = [
        (Dialect::Messages, "/messages/count_tokens"),
        (Dialect::Messages, "/count-tokens:rawPredict"),
        (Dialect::Responses, "/responses/input_tokens"),
        (Dialect::Gemini, ":countTokens"),
    ];
    let counted = counted.iter().find(|(_, route)| path.ends_with(route)).map(|(dialect, _)| *dialect);
    if !shared.light {
        shared.others.lock().push(Arc::new(record(counted.unwrap_or(Dialect::Chat), parts, body.clone())));
    }
    if let Some(dialect) = counted {
        return match shared.provider.count(dialect, &body) {
            Ok(tokens) if dialect == Dialect::Gemini => Json(json!({"totalTokens": tokens})).into_response(),
            Ok(tokens) => {
                Json(json!({"object": "response.input_tokens", "input_tokens": tokens})).into_response()
            }
            Err(message) => whole(Output::Whole(wire::refusal(dialect, &message))),
        };
    }
    if parts.headers.contains_key("upgrade") {
        return StatusCode::UPGRADE_REQUIRED.into_response();
    }
    let stated = shared.window_route.and_then(|route| route.answer(path, shared.provider.window()));
    let echo = || json!({"method": parts.method.as_str(), "path": parts.uri.to_string(), "body": String::from_utf8_lossy(&body)});
    Json(stated.unwrap_or_else(echo)).into_response()
}

fn record(dialect: Dialect, parts: &Parts, body: Bytes) -> Received {
    let request = Request::parse(dialect, &body).unwrap_or_else(|_| Request::empty(dialect));
    Received {
        path: format!("{} {}", parts.method, parts.uri),
        headers: headers(parts),
        tokens: request.tokens(),
        usage: Usage::default(),
        kind: Kind::Side,
        outcome: Outcome::Answered,
        request,
        body,
    }
}

impl WindowRoute {
    fn answer(self, path: &str, window: u64) -> Option<Value> {
        let models = |field: &str, value| json!({"object": "list", "data": [{"id": "fake-model", "object": "model", field: value}]});
        Some(match (self, path) {
            (Self::LlamaCpp, "/props") => {
                json!({"default_generation_settings": {"n_ctx": window}, "total_slots": 1})
            }
            (Self::LlamaCpp, "/v1/models") => {
                models("meta", json!({"n_ctx": window, "n_ctx_train": window * 2}))
            }
            (Self::Vllm, "/v1/models") => models("max_model_len", json!(window)),
            (Self::Ollama, "/api/ps") => {
                json!({"models": [{"name": "fake-model", "model": "fake-model", "context_length": window}]})
            }
            _ => return None,
        })
    }
}

fn headers(parts: &Parts) -> Vec<(String, String)> {
    let text = |value: &[u8]| String::from_utf8_lossy(value).into_owned();
    parts.headers.iter().map(|(name, value)| (name.to_string(), text(value.as_bytes()))).collect()
}

fn decode(parts: &Parts, body: Bytes) -> io::Result<Bytes> {
    let mut plain = Vec::new();
    match parts.headers.get("content-encoding").map(|value| value.as_bytes()) {
        Some(b"gzip") => flate2::read::GzDecoder::new(&body[..]).read_to_end(&mut plain)?,
        Some(b"zstd") => zstd::Decoder::new(&body[..])?.read_to_end(&mut plain)?,
        _ => return Ok(body),
    };
    Ok(plain.into())
}
