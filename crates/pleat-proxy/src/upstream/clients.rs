//! The HTTP clients that call upstreams.

use std::sync::OnceLock;
use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue, header};
use bytes::Bytes;
use pleat_context::internal::{install_tls, is_loopback};
use reqwest::{Client, Response, Url, redirect};

use crate::failure::Failure;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Each is built at its first use, so that a machine without root certificates can still serve a local model.
pub(crate) struct Clients {
    silence: Duration,
    /// By whether they speak TLS, then by whether they call this machine.
    built: [[OnceLock<Client>; 2]; 2],
}

impl Clients {
    pub(crate) fn new(silence: Duration) -> Self {
        Self { silence, built: Default::default() }
    }

    pub(crate) fn for_url(&self, url: &Url) -> Result<&Client, Failure> {
        let (is_tls, is_local) = (url.scheme() == "https", is_loopback(url));
        let slot = &self.built[usize::from(is_tls)][usize::from(is_local)];
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        install_tls();
        // A redirect is the client's to follow: its key must not travel to a host that it did not choose.
        let builder = Client::builder()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(self.silence);
        let builder = if is_tls { builder } else { builder.tls_certs_only([]) };
        let client = if is_local { builder.no_proxy() } else { builder }.build()?;
        Ok(slot.get_or_init(|| client))
    }
}

/// One caller's way to one endpoint of an upstream.
pub(crate) struct UpstreamEndpoint {
    client: Client,
    url: Url,
    headers: HeaderMap,
}

impl UpstreamEndpoint {
    pub(crate) fn new(clients: &Clients, url: Url, mut headers: HeaderMap) -> Result<Self, Failure> {
        headers.remove(header::CONTENT_LENGTH);
        // Usage and errors must be readable here, and clients accept encodings that are not.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        Ok(Self { client: clients.for_url(&url)?.clone(), url, headers })
    }

    /// Sends the caller's own bytes.
    pub(crate) async fn forward(&self, wire: Bytes) -> Result<Response, Failure> {
        self.post(wire, self.headers.clone()).await
    }

    /// Sends another body in the caller's name, without the headers that describe the caller's own.
    pub(crate) async fn send(&self, body: Bytes) -> Result<Response, Failure> {
        let mut headers = self.headers.clone();
        for name in ["content-encoding", "content-digest", "content-md5", "idempotency-key"] {
            headers.remove(name);
        }
        self.post(body, headers).await
    }

    /// Fetches another route of the same upstream with the caller's key.
    pub(super) async fn get(&self, url: Url) -> Result<Response, Failure> {
        let key = self
            .headers
            .iter()
            .filter(|(name, _)| ["authorization", "x-api-key", "x-goog-api-key"].contains(&name.as_str()));
        let key = key.map(|(name, value)| (name.clone(), value.clone())).collect();
        Ok(self.client.get(url).headers(key).send().await?)
    }

    async fn post(&self, body: Bytes, headers: HeaderMap) -> Result<Response, Failure> {
        Ok(self.client.post(self.url.clone()).headers(headers).body(body).send().await?)
    }
}

/// Reads a reply to its end, or until more than `limit` bytes have come.
pub(crate) async fn read_up_to(response: &mut Response, limit: usize) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
