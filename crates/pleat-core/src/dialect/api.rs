//! Where a dialect is served: its routes, its provider, and the headers of a call.

use percent_encoding::percent_decode_str;

use super::Dialect;

/// What a POST to one of a dialect's paths asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// What the server is to do with the body.
    pub purpose: Purpose,
    /// What the path says in the body's place.
    pub url_fields: UrlFields,
}

/// What a server is asked to do with a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To have a model answer it.
    Call,
    /// To count its tokens.
    Count,
    /// To have a model compact its history.
    Compact,
}

/// What some APIs take from the URL, and others from the body.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UrlFields {
    /// The model's name.
    pub model: Option<String>,
    /// Whether the reply is a stream.
    pub streamed: Option<bool>,
}

/// A company's own API.
#[derive(Debug)]
pub struct Provider {
    /// Its scheme and host.
    pub origin: &'static str,
    /// Whether the base URL that its SDKs take includes the API's version, wherever in the path that is.
    pub base_has_version: bool,
    /// The environment variable in which its SDKs look for a key.
    pub key_variable: &'static str,
    /// The header that carries a key.
    pub key_header: &'static str,
    /// What comes before the key in that header.
    pub key_prefix: &'static str,
    /// The headers that every call needs.
    pub headers: &'static [(&'static str, &'static str)],
}

/// The dialect and route that `path` names, under any base.
pub fn route(path: &str) -> Option<(Dialect, Route)> {
    let path = path.trim_end_matches('/');
    Dialect::ALL.iter().find_map(|&dialect| Some((dialect, dialect.format().route(path)?)))
}

/// The dialect that a base URL suggests. Most servers that say nothing speak Chat Completions.
pub fn dialect_of_base_url(host: &str, path: &str) -> Dialect {
    let claimed = Dialect::ALL.iter().find(|dialect| dialect.format().claims_base_url(host, path));
    claimed.copied().unwrap_or(Dialect::Chat)
}

/// The path of an unstreamed call to `model` under the path `base`, which may name the API's version itself.
pub fn call_path(dialect: Dialect, base: &str, model: &str) -> String {
    let versions_to_skip = usize::from(stands_for_version(dialect, base));
    let segments: Vec<_> = dialect.path().split('/').skip(1 + versions_to_skip).collect();
    let model = model.trim_start_matches("models/");
    format!("{}/{}", base.trim_end_matches('/'), segments.join("/").replace("{model}", model))
}

/// Whether the routes of `dialect` lie right under the path `base`, with no version between.
pub fn stands_for_version(dialect: Dialect, base: &str) -> bool {
    // Azure's deployments and ChatGPT's backend have no version in their paths at all.
    const UNVERSIONED: [&str; 2] = ["deployments", "backend-api"];
    let is_version =
        |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric));
    let mut segments = base.trim_end_matches('/').rsplit('/');
    if provider(dialect).base_has_version {
        segments.any(|segment| is_version(segment) || UNVERSIONED.contains(&segment))
    } else {
        // An earlier version is a gateway's own, as in `/v1/ACCOUNT/GATEWAY/anthropic`.
        segments.next().is_some_and(is_version)
    }
}

/// The company whose format `dialect` is.
pub fn provider(dialect: Dialect) -> &'static Provider {
    dialect.format().provider()
}

impl UrlFields {
    /// The fields of a path in which one segment may be the name of the `model`.
    pub(super) fn of_segment(model: Option<&str>, streamed: Option<bool>) -> Self {
        Self { model: model.map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned()), streamed }
    }
}

impl Route {
    /// The route of the first of `endings` that `path` has. Matching the end serves every base URL.
    pub(super) fn by_ending(path: &str, endings: &[(&str, Purpose)]) -> Option<Self> {
        let &(_, purpose) = endings.iter().find(|(ending, _)| path.ends_with(ending))?;
        Some(Self { purpose, url_fields: UrlFields::default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_of_a_call_is_routed_to_its_own_dialect() {
        for &dialect in Dialect::ALL {
            for base in ["", "/", "/api/v4/", "/gateway"] {
                let (found, route) = route(&call_path(dialect, base, "m")).unwrap();
                assert_eq!((found, route.purpose), (dialect, Purpose::Call), "{base}");
            }
        }
    }
}
