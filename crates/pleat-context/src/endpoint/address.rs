//! What a URL says about its endpoint.

use std::net::IpAddr;

use pleat_core::Dialect;
use pleat_core::dialect::api::{self, Purpose};
use reqwest::Url;

use super::EndpointError;

/// An `http` or `https` URL. The error does not repeat it, since it may hold a password.
pub(crate) fn parse_url(text: &str) -> Result<Url, EndpointError> {
    let url = Url::parse(text.trim())
        .map_err(|cause| EndpointError::InvalidUrl(format!("this is not one ({cause})")))?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        _ => Err(EndpointError::InvalidUrl("it does not start with http:// or https://".to_owned())),
    }
}

/// The dialect that the path or the host suggests.
pub(super) fn dialect_of(url: &Url) -> Dialect {
    named_by_path(url)
        .unwrap_or_else(|| api::dialect_of_base_url(url.host_str().unwrap_or_default(), url.path()))
}

/// The URL to post to: `url` itself if it names a route, and else the dialect's route under it.
pub(super) fn route(url: &Url, dialect: Dialect, model: &str) -> Url {
    let mut full = url.clone();
    if named_by_path(url).is_none() {
        full.set_path(&api::call_path(dialect, url.path(), model));
    }
    full
}

/// Whether `url` names this machine, which no proxy from the environment could reach for us.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// `url` without the parts that may hold a secret.
pub(super) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

fn named_by_path(url: &Url) -> Option<Dialect> {
    api::route(url.path()).filter(|(_, route)| route.purpose == Purpose::Call).map(|(dialect, _)| dialect)
}
