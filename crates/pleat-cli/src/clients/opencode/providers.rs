//! Sorts OpenCode's providers into those that can be pointed at pleat and those that cannot.

use std::collections::{BTreeMap, BTreeSet};

use pleat_proxy::Upstream;
use serde_json::Value;

use super::ROUTE_HEADER;
use crate::clients::{ProxyLink, Setting, variable};

/// The packages that speak one of pleat's dialects.
const PACKAGES: [&str; 4] =
    ["@ai-sdk/anthropic", "@ai-sdk/openai", "@ai-sdk/openai-compatible", "@openrouter/ai-sdk-provider"];

#[derive(Debug, Default)]
pub(super) struct Providers {
    pub(super) routes: Vec<Route>,
    pub(super) out_of_reach: BTreeSet<String>,
    /// The windows that the user's config states, by the name that a request gives the model.
    pub(super) windows: BTreeMap<String, u64>,
}

/// Where the requests of a provider go, or those of one model where its models differ.
#[derive(Debug)]
pub(super) struct Route {
    pub(super) provider: String,
    pub(super) model: Option<String>,
    /// None for Anthropic's and OpenAI's usual addresses.
    pub(super) upstream: Option<Upstream>,
}

/// Where a model is served.
#[derive(Clone, PartialEq)]
enum Address {
    Usual,
    At(Upstream),
    OutOfReach,
}

impl Providers {
    pub(super) fn sort(config: &Value, models: &[Value], logins: &Value) -> Self {
        let mut sorted = Self::default();
        for id in models.iter().map(|model| text(&model["providerID"])).collect::<BTreeSet<_>>() {
            let models: Vec<_> = models.iter().filter(|model| model["providerID"] == id).collect();
            // The plugin behind a login chooses the URL itself, whatever the config says.
            if logins[id]["type"] == "oauth" && id != "anthropic" {
                sorted.out_of_reach.insert(id.to_owned());
            } else {
                sorted.add_provider(id, &config["provider"][id], &models);
            }
        }
        sorted
    }

    fn add_provider(&mut self, id: &str, config: &Value, models: &[&Value]) {
        let addresses: Vec<_> = models.iter().map(|model| Address::of(id, config, model)).collect();
        let is_shared =
            config["options"]["baseURL"].is_string() || addresses.windows(2).all(|two| two[0] == two[1]);
        for (model, address) in models.iter().zip(addresses) {
            let (name, sent_as) = (text(&model["id"]), text(&model["api"]["id"]));
            let limit = &config["models"][name]["limit"];
            let window = limit["input"].as_u64().or(limit["context"].as_u64()).filter(|size| *size > 0);
            self.windows.extend(window.map(|window| (sent_as.to_owned(), window)));

            let upstream = match address {
                Address::Usual => None,
                Address::At(upstream) => Some(upstream),
                Address::OutOfReach => {
                    self.out_of_reach.insert(id.to_owned());
                    continue;
                }
            };
            if !is_shared || self.routes.last().is_none_or(|last| last.provider != id) {
                let model = (!is_shared).then(|| name.to_owned());
                self.routes.push(Route { provider: id.to_owned(), model, upstream });
            }
        }
    }
}

impl Route {
    /// What its requests say in their header.
    pub(super) fn name(&self) -> String {
        let name =
            self.model.as_ref().map_or(self.provider.clone(), |model| format!("{}/{model}", self.provider));
        name.escape_default().to_string()
    }

    /// What has its requests sent to `link`.
    pub(super) fn settings(&self, link: &ProxyLink) -> [Setting; 2] {
        let (holder, url) = match &self.model {
            None => (vec!["provider", &self.provider, "options"], &["baseURL"][..]),
            Some(model) => (vec!["provider", &self.provider, "models", model], &["provider", "api"][..]),
        };
        [
            Setting::new(&[&holder, url].concat(), link.v1()),
            Setting::new(&[&holder[..], &["headers", ROUTE_HEADER]].concat(), self.name()),
        ]
    }
}

impl Address {
    fn of(provider: &str, config: &Value, model: &Value) -> Self {
        let package = text(&model["api"]["npm"]);
        let inherited = match package {
            "@ai-sdk/anthropic" => variable("ANTHROPIC_BASE_URL"),
            "@ai-sdk/openai" => variable("OPENAI_BASE_URL"),
            _ => None,
        };
        let urls = [text(&config["options"]["baseURL"]), text(&model["api"]["url"])];
        match urls.into_iter().find(|url| !url.is_empty()).or(inherited.as_deref()) {
            _ if !PACKAGES.contains(&package) => Self::OutOfReach,
            None if ["anthropic", "openai"].contains(&provider) => Self::Usual,
            // OpenCode fills in `${NAME}` from sources that only it knows.
            Some(url) if !url.contains("${") => url
                .parse()
                .map_or(Self::OutOfReach, |upstream: Upstream| Self::At(upstream.standing_for_v1())),
            _ => Self::OutOfReach,
        }
    }
}

/// The JSON objects that begin at the start of a line of `printed`.
pub(super) fn objects_in(printed: &str) -> Vec<Value> {
    let starts = [0].into_iter().chain(printed.match_indices("\n{").map(|(at, _)| at + 1));
    let first = |text| serde_json::Deserializer::from_str(text).into_iter::<Value>().next()?.ok();
    starts.filter_map(|at| first(printed.get(at..)?)).filter(Value::is_object).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
