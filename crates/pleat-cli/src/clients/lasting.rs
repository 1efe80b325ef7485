//! How a client is set up to call pleat without being started by it.

use std::path::PathBuf;

use pleat_proxy::{HeaderMap, Upstream};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What to write in a client's own settings, and what those then no longer say.
pub(crate) struct LastingSetUp {
    pub(crate) file: PathBuf,
    pub(crate) settings: Vec<Setting>,
    pub(crate) routes: Vec<Route>,
}

/// One value of a client's settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setting {
    pub(crate) keys: Vec<String>,
    pub(crate) value: Value,
}

/// Where some of a client's requests go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Route {
    /// The header that they have; `None` for all requests.
    pub(crate) header: Option<String>,
    /// Its value, if that matters.
    pub(crate) value: Option<String>,
    /// A URL that stands for `/v1`.
    pub(crate) upstream: String,
}

impl Setting {
    pub(crate) fn new(keys: &[&str], value: impl Into<Value>) -> Self {
        Self { keys: keys.iter().map(|key| (*key).to_owned()).collect(), value: value.into() }
    }
}

impl Route {
    pub(super) fn new(header: Option<&str>, value: Option<String>, upstream: &Upstream) -> Self {
        Self { header: header.map(str::to_owned), value, upstream: upstream.whole_url().to_owned() }
    }

    /// The upstream of the first of `routes` that takes a request with these `headers`.
    pub(crate) fn choose(routes: &[Self], headers: &HeaderMap) -> Option<Upstream> {
        let takes = |route: &&Self| {
            let has_the_value = |sent| route.value.as_ref().is_none_or(|value| sent == value);
            route.header.as_ref().is_none_or(|name| headers.get(name).is_some_and(has_the_value))
        };
        routes.iter().find(takes)?.upstream.parse().ok().map(Upstream::standing_for_v1)
    }
}
