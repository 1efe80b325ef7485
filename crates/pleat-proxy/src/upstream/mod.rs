//! Where requests go.

mod clients;
mod cloud;
mod probe;
mod windows;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use axum::http::{HeaderMap, Uri};
use pleat_context::Dialect;
use pleat_core::dialect::api;
use reqwest::Url;

pub(crate) use self::clients::{Clients, UpstreamEndpoint, read_up_to};
pub use self::cloud::Cloud;
pub(crate) use self::windows::Windows;

/// Chooses a request's upstream from its dialect and headers, or with `None` leaves it to the settings.
pub type UpstreamHook = Arc<dyn Fn(Dialect, &HeaderMap) -> Option<Upstream> + Send + Sync>;

/// The upstream of each dialect. One that is not set is that of the dialect's own provider.
#[derive(Clone, Default)]
pub struct Upstreams {
    /// For every dialect that has none of its own.
    pub all: Option<Upstream>,
    /// For Chat Completions.
    pub chat: Option<Upstream>,
    /// For Responses.
    pub responses: Option<Upstream>,
    /// For Messages.
    pub messages: Option<Upstream>,
    /// For Gemini.
    pub gemini: Option<Upstream>,
    /// Asked before any of the above, except about the routes of a cloud.
    pub hook: Option<UpstreamHook>,
    /// For the routes of a cloud, before all else. Where nothing above is set either, they go to the cloud's own host.
    pub clouds: BTreeMap<Cloud, Upstream>,
}

impl Upstreams {
    /// One upstream for everything.
    pub fn all(upstream: Upstream) -> Self {
        Self { all: Some(upstream), ..Self::default() }
    }

    /// The upstream of `dialect`, the hook aside.
    pub fn of(&self, dialect: Dialect) -> Upstream {
        self.set_for(dialect).cloned().unwrap_or_else(|| Upstream::provider(api::provider(dialect).origin))
    }

    /// The upstream of `dialect`, if one was set.
    pub fn set_for(&self, dialect: Dialect) -> Option<&Upstream> {
        let own = match dialect {
            Dialect::Messages => &self.messages,
            Dialect::Responses => &self.responses,
            Dialect::Chat => &self.chat,
            Dialect::Gemini => &self.gemini,
            _ => &None,
        };
        own.as_ref().or(self.all.as_ref())
    }

    /// `None` for the route of a cloud that has no upstream, and no host that the route would show.
    pub(crate) fn choose(&self, dialect: Dialect, path: &str, headers: &HeaderMap) -> Option<Upstream> {
        let Some(cloud) = Cloud::of(path) else {
            let hooked = self.hook.as_ref().and_then(|hook| hook(dialect, headers));
            return Some(hooked.unwrap_or_else(|| self.of(dialect)));
        };
        self.clouds.get(&cloud).or(self.set_for(dialect)).cloned().or_else(|| cloud.usual_upstream(path))
    }

    /// Whose upstream gets the routes that OpenAI's two dialects share, such as the list of models.
    pub(crate) fn openai_dialect(&self) -> Dialect {
        if self.responses.is_some() && self.chat.is_none() && self.all.is_none() {
            Dialect::Responses
        } else {
            Dialect::Chat
        }
    }
}

/// A base URL, to which each request's path is appended. It prints without its credentials and query.
#[derive(Clone, PartialEq, Eq)]
pub struct Upstream {
    base: Url,
    stands_for_v1: bool,
}

/// A text that is no base URL. It is not repeated, since it may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected an http:// or https:// URL, such as http://127.0.0.1:8080")]
pub struct InvalidUpstream;

impl Upstream {
    #[expect(clippy::expect_used, reason = "the providers' URLs are constants, and a test reads them")]
    fn provider(url: &'static str) -> Self {
        url.parse().expect("a valid URL")
    }

    /// Takes the URL as OpenAI's clients do: it stands for a request's leading `/v1`, however it ends.
    #[must_use]
    pub fn standing_for_v1(self) -> Self {
        Self { stands_for_v1: true, ..self }
    }

    /// The base URL, with its credentials and query.
    pub fn whole_url(&self) -> &str {
        self.base.as_str()
    }

    /// Where a request for `uri` goes; nowhere if its path would climb out of the base.
    pub(crate) fn locate(&self, uri: &Uri) -> Option<Url> {
        let base = self.path_before(uri.path());
        let path = match uri.path().strip_prefix("/v1") {
            Some(rest) if self.replaces_v1_in(uri.path()) && (rest.is_empty() || rest.starts_with('/')) => {
                rest
            }
            _ => Some(uri.path()).filter(|path| path.starts_with('/'))?,
        };
        let mut url = self.base.clone();
        url.set_path(&format!("{base}{path}"));
        let query = [self.base.query(), uri.query()].into_iter().flatten().collect::<Vec<_>>();
        url.set_query((!query.is_empty()).then(|| query.join("&")).as_deref());
        let rest = url.path().strip_prefix(base)?;
        (rest.is_empty() || rest.starts_with('/')).then_some(url)
    }

    /// Google's clients choose among versions, and write their bodies to match, so theirs replaces the base's.
    fn path_before(&self, route: &str) -> &str {
        match self.path().rsplit_once('/') {
            Some((rest, "v1" | "v1beta" | "v1beta1")) if route.starts_with("/v1beta") => rest,
            _ => self.path(),
        }
    }

    fn replaces_v1_in(&self, path: &str) -> bool {
        let of_the_base = || api::dialect_of_base_url(self.base.host_str().unwrap_or_default(), self.path());
        let dialect = api::route(path).map_or_else(of_the_base, |(dialect, _)| dialect);
        self.stands_for_v1 || api::stands_for_version(dialect, self.path())
    }

    /// A route of the server itself, which lies beside its `/v1`.
    fn beside_v1(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.path().strip_suffix("/v1").unwrap_or(self.path())));
        url
    }

    fn path(&self) -> &str {
        self.base.path().trim_end_matches('/')
    }
}

impl FromStr for Upstream {
    type Err = InvalidUpstream;

    fn from_str(text: &str) -> Result<Self, InvalidUpstream> {
        let base = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.ok_or(InvalidUpstream)?;
        Ok(Self { stands_for_v1: base.path().trim_end_matches('/').ends_with("/v1"), base })
    }
}

impl fmt::Display for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.base.origin().ascii_serialization(), self.path())
    }
}

impl fmt::Debug for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Upstream({self})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn upstream(url: &str) -> Upstream {
        url.parse().unwrap()
    }

    fn locate(upstream: &Upstream, uri: &str) -> Option<String> {
        upstream.locate(&uri.parse().unwrap()).map(String::from)
    }

    #[test]
    fn the_route_of_a_cloud_never_goes_to_anthropic() {
        let choose = |path| Upstreams::default().choose(Dialect::Messages, path, &HeaderMap::new());
        assert_eq!(choose("/model/m/invoke"), None);
        let vertex = choose("/v1/projects/p/locations/global/publishers/anthropic/models/m:rawPredict");
        assert_eq!(vertex.unwrap().to_string(), "https://aiplatform.googleapis.com");
    }

    #[test]
    fn the_defaults_are_the_providers() {
        let urls: Vec<_> = Dialect::ALL.iter().map(|&d| Upstreams::default().of(d).to_string()).collect();
        let hosts =
            ["api.openai.com", "api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com"];
        assert_eq!(urls, hosts.map(|host| format!("https://{host}")));
    }

    #[test]
    fn a_path_is_appended_without_doubling_v1() {
        for (base, uri, expected) in [
            ("http://h", "/v1/messages?beta=true", "http://h/v1/messages?beta=true"),
            ("http://h/v1/", "/v1/messages", "http://h/v1/messages"),
            ("http://h/api/v1", "/chat/completions", "http://h/api/v1/chat/completions"),
            ("http://h/v1", "/v10/models", "http://h/v1/v10/models"),
            ("http://h/anthropic", "/v1/messages", "http://h/anthropic/v1/messages"),
            ("http://h/d?version=1", "/responses?a=b", "http://h/d/responses?version=1&a=b"),
            ("http://h", "//other/x", "http://h//other/x"),
        ] {
            assert_eq!(locate(&upstream(base), uri).as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_base_with_a_version_of_its_own_gets_no_second() {
        let bases = [
            "/v1beta/openai",
            "/api/paas/v4",
            "/openai/deployments/d",
            "/v1/projects/p/locations/global/endpoints/openapi",
            "/backend-api/codex",
        ];
        for (base, route) in
            bases.iter().flat_map(|base| ["/chat/completions", "/models"].map(|it| (base, it)))
        {
            let found = locate(&upstream(&format!("http://h{base}?a=1")), &format!("/v1{route}"));
            assert_eq!(found, Some(format!("http://h{base}{route}?a=1")));
        }
    }

    #[test]
    fn geminis_routes_keep_their_own_version() {
        let route = "/v1beta/models/m:streamGenerateContent?alt=sse";
        for base in ["", "/v1", "/v1beta/"] {
            let found = locate(&upstream(&format!("http://h/google{base}")), route);
            assert_eq!(found, Some(format!("http://h/google{route}")));
        }
    }

    #[test]
    fn the_version_of_a_gateway_is_not_anthropics() {
        for route in ["/v1/messages", "/v1/models"] {
            let found = locate(&upstream("http://h/v1/account/gateway/anthropic"), route);
            assert_eq!(found, Some(format!("http://h/v1/account/gateway/anthropic{route}")));
        }
    }

    #[test]
    fn a_base_can_stand_for_v1_under_another_name() {
        let codex = upstream("http://h/codex").standing_for_v1();
        assert_eq!(locate(&codex, "/v1/responses").unwrap(), "http://h/codex/responses");
    }

    #[test]
    fn a_path_cannot_climb_out_of_the_base() {
        for uri in ["/../admin", "/%2e%2e/admin", "/../team-b/v1/messages", "*"] {
            assert_eq!(locate(&upstream("http://h/team"), uri), None, "{uri}");
        }
    }

    #[test]
    fn an_upstream_prints_without_its_secrets() {
        assert_eq!(upstream("https://me:secret@h:8443/v1?key=secret").to_string(), "https://h:8443/v1");
    }

    #[test]
    fn only_http_urls_are_upstreams() {
        for text in ["localhost:8080", "ftp://h", "", "http://"] {
            assert_eq!(text.parse::<Upstream>(), Err(InvalidUpstream), "{text}");
        }
    }
}
