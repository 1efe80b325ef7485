//! A model behind an HTTP endpoint.

mod address;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, fmt, io, iter};

use pleat_core::dialect::api;
use pleat_core::summary::{SummaryFailure, accept, request_body};
use pleat_core::text::clip::first_line;
use pleat_core::text::secrets::mask;
use pleat_core::wire::reply::ReplyReader;
use pleat_core::{Dialect, Tokens, models};
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{StatusCode, Url, redirect};

pub use self::address::is_loopback;
pub(crate) use self::address::parse_url;
use crate::{AgentModel, Summarizer, Summary, SummaryRequest};

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REPLY_BYTES: u64 = 16 << 20;
/// The window assumed of a model that the table does not know, which is most often a local one.
const MODEST_WINDOW: Tokens = Tokens(16_000);
/// Enough of a provider's error to hold the sizes that it states.
const LONGEST_COMPLAINT: usize = 800;

/// A model's HTTP endpoint, in any dialect. It serves as a [`Summarizer`] or as the [`AgentModel`].
///
/// ```
/// use pleat_context::{Dialect, Endpoint};
///
/// let endpoint = Endpoint::new("https://api.anthropic.com")?.model("claude-haiku-4-5").key_from_env();
/// assert_eq!(endpoint.speaks(), Dialect::Messages);
/// # Ok::<(), pleat_context::EndpointError>(())
/// ```
#[derive(Clone)]
pub struct Endpoint {
    url: Url,
    dialect: Dialect,
    model: Option<String>,
    key: Key,
    window: Option<Tokens>,
    timeout: Duration,
    /// Built at the first call, because a blocking client cannot be built inside an async runtime.
    client: OnceLock<Client>,
}

#[derive(Clone)]
enum Key {
    None,
    Given(String),
    FromEnvironment,
}

/// Why an [`Endpoint`] gave no reply. It never holds a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EndpointError {
    /// The text is no HTTP URL, for the reason given.
    #[error("expected a URL such as http://localhost:8080/v1, but {0}")]
    InvalidUrl(String),
    /// The key cannot be sent in a header.
    #[error("the key holds a character that a header cannot carry")]
    InvalidKey,
    /// The reply did not end in time.
    #[error("no reply came in time")]
    TimedOut,
    /// The reply is larger than 16 MiB.
    #[error("the reply is larger than 16 MiB")]
    ReplyTooLarge,
    /// The connection failed, for the reason given.
    #[error("{0}")]
    Unreachable(String),
}

impl Endpoint {
    /// The endpoint at `url`: a base such as `http://localhost:8080/v1`, or a whole route.
    ///
    /// The dialect is taken from the path or the host, and is otherwise Chat Completions. Nothing is sent yet.
    pub fn new(url: impl AsRef<str>) -> Result<Self, EndpointError> {
        let url = parse_url(url.as_ref())?;
        let dialect = address::dialect_of(&url);
        Ok(Self {
            url,
            dialect,
            model: None,
            key: Key::None,
            window: None,
            timeout: DEFAULT_TIMEOUT,
            client: OnceLock::new(),
        })
    }

    /// Sets the dialect.
    #[must_use]
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Sets the model that writes summaries. A server with one model needs none.
    #[must_use]
    pub fn model(self, model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Sets the key.
    #[must_use]
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Key::Given(key.into()), ..self }
    }

    /// Uses the key in `ANTHROPIC_API_KEY` for Messages, in `GEMINI_API_KEY` for Gemini, and in `OPENAI_API_KEY`
    /// otherwise, if there is one.
    #[must_use]
    pub fn key_from_env(self) -> Self {
        Self { key: Key::FromEnvironment, ..self }
    }

    /// Sets the model's window, in place of the model table's, or of 16,000 for a model that is not in it.
    #[must_use]
    pub fn window(self, tokens: u64) -> Self {
        Self { window: Some(Tokens(tokens)), ..self }
    }

    /// Sets how long a call may take, in place of 120 seconds.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The dialect that it speaks.
    pub fn speaks(&self) -> Dialect {
        self.dialect
    }

    /// Posts a request, and returns the reply's status and whole body. It blocks, so keep it out of async code.
    pub fn send(&self, body: impl Into<Vec<u8>>) -> Result<(u16, Vec<u8>), EndpointError> {
        let request = self.client()?.post(address::route(&self.url, self.dialect, self.model_name()));
        let request =
            request.timeout(self.timeout).header(CONTENT_TYPE, "application/json").body(body.into());
        let response = self.authorized(request)?.send().map_err(|error| self.failure(error))?;
        let (status, mut reply) = (response.status().as_u16(), Vec::new());
        let size =
            response.take(MAX_REPLY_BYTES + 1).read_to_end(&mut reply).map_err(|error| self.broken(error))?;
        if size as u64 > MAX_REPLY_BYTES { Err(EndpointError::ReplyTooLarge) } else { Ok((status, reply)) }
    }

    fn client(&self) -> Result<&Client, EndpointError> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        install_tls();
        // A redirect could carry the key to another host.
        let mut builder = Client::builder().redirect(redirect::Policy::none());
        if is_loopback(&self.url) {
            builder = builder.no_proxy();
        }
        if self.url.scheme() == "http" {
            // A machine with no root certificates can still reach a local server.
            builder = builder.tls_certs_only([]);
        }
        let client = builder.build().map_err(|error| self.failure(error))?;
        Ok(self.client.get_or_init(|| client))
    }

    fn authorized(&self, mut request: RequestBuilder) -> Result<RequestBuilder, EndpointError> {
        let provider = api::provider(self.dialect);
        for &(name, value) in provider.headers {
            request = request.header(name, value);
        }
        let Some(key) = self.secret() else { return Ok(request) };
        let value = format!("{}{key}", provider.key_prefix);
        let mut value = HeaderValue::try_from(value).map_err(|_| EndpointError::InvalidKey)?;
        value.set_sensitive(true);
        Ok(request.header(provider.key_header, value))
    }

    fn model_name(&self) -> &str {
        self.model.as_deref().unwrap_or("default")
    }

    fn secret(&self) -> Option<String> {
        let key = match &self.key {
            Key::None => return None,
            Key::Given(key) => key.clone(),
            Key::FromEnvironment => env::var(api::provider(self.dialect).key_variable).ok()?,
        };
        Some(key.trim().to_owned()).filter(|key| !key.is_empty())
    }

    fn failure(&self, error: reqwest::Error) -> EndpointError {
        if error.is_timeout() {
            return EndpointError::TimedOut;
        }
        let error = error.without_url();
        let cause = iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
        self.unreachable(cause.unwrap_or(&error))
    }

    fn broken(&self, error: io::Error) -> EndpointError {
        error.downcast().map_or_else(|error| self.unreachable(error), |error| self.failure(error))
    }

    fn unreachable(&self, cause: impl fmt::Display) -> EndpointError {
        EndpointError::Unreachable(format!("{}: {cause}", address::shown(&self.url)))
    }

    /// A provider's error on one line. Some quote the key that they refuse.
    fn complaint(&self, status: u16, body: &[u8]) -> String {
        let mut said = String::from_utf8_lossy(body).replace(char::is_control, " ");
        // A placeholder such as `x`, which local servers are given, would be found in every word.
        if let Some(key) = self.secret().filter(|key| key.len() >= 8) {
            said = said.replace(&key, "[key]");
        }
        let reason = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
        let said = if said.trim().is_empty() { reason.unwrap_or("no reason given") } else { &said };
        format!("HTTP {status}: {}", first_line(&mask(said), LONGEST_COMPLAINT))
    }
}

impl AgentModel for Endpoint {
    fn call(&self, body: Vec<u8>) -> Result<Vec<u8>, SummaryFailure> {
        match self.send(body) {
            Ok((200..300, reply)) => Ok(reply),
            Ok((status, reply)) => Err(SummaryFailure::Unavailable(self.complaint(status, &reply))),
            Err(EndpointError::TimedOut) => Err(SummaryFailure::TimedOut),
            Err(error) => Err(SummaryFailure::Unavailable(error.to_string())),
        }
    }
}

impl Summarizer for Endpoint {
    fn summarize(&self, request: &SummaryRequest) -> Result<Summary, SummaryFailure> {
        let model = self.model_name();
        let mut reader = ReplyReader::new(self.dialect, false).keeping_text();
        reader.feed(&self.call(request_body(self.dialect, model, &request.prompt, request.max_output))?);
        let reply = reader.finish();
        let usage = reply.usage;
        Ok(Summary::new(accept(reply)?).with_usage(usage))
    }

    fn window(&self) -> Option<Tokens> {
        self.window.or_else(|| models::lookup(self.model.as_deref()?).window).or(Some(MODEST_WINDOW))
    }

    fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("url", &address::shown(&self.url))
            .field("dialect", &self.dialect)
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}

/// Gives rustls its cryptography, unless the program has chosen its own. Call it before building an HTTP client.
pub fn install_tls() {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it builds with a C compiler alone"
    )]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
}
