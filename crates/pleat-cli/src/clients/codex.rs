//! Codex. Its provider keeps its id, since Codex lists the sessions to resume by provider.

use std::path::{self, Path, PathBuf};

use pleat_context::Dialect;
use pleat_proxy::{HeaderMap, Upstream, mcp};
use serde::Serialize;
use serde_json::{Value, json};
use toml_edit::ser::ValueSerializer;

use super::layers::{self, Layers};
use super::{
    Arguments, Client, LastingSetUp, Launch, ProxyLink, Route, Setting, base_url, folder, folding_before,
    variable,
};
use crate::error::{CliError, Result};
use crate::installation::no_home;

const OVERRIDE: &[&str] = &["-c", "--config"];
const LOCAL_URL: &str = "CODEX_OSS_BASE_URL";
/// Requests under a ChatGPT login carry this header, and are served at another address than a key's.
const LOGIN_HEADER: &str = "chatgpt-account-id";
const LOGIN_URL: &str = "https://chatgpt.com/backend-api/codex";
/// The window that Codex assumes. It compacts at nine tenths of it.
const USUAL_WINDOW: u64 = 272_000;

pub(super) struct Codex {
    arguments: Arguments,
    config: Layers,
    provider: Provider,
    configured: Option<Upstream>,
    inherited: Option<Upstream>,
}

/// Each kind of provider takes its base URL from another place.
enum Provider {
    OpenAi,
    Local { port: &'static str },
    Custom(String),
}

impl Codex {
    pub(super) fn inspect(arguments: Arguments) -> Result<Self> {
        let config = config(&arguments)?;
        let provider = Provider::chosen(&config, &arguments)?;
        let configured = provider.base_url(&config)?;
        let inherited = base_url("OPENAI_BASE_URL", variable("OPENAI_BASE_URL"))?;
        Ok(Self {
            arguments,
            config,
            provider,
            configured,
            inherited: inherited.map(Upstream::standing_for_v1),
        })
    }

    fn routes(&self) -> Vec<Route> {
        let for_all = |upstream| Route::new(None, None, upstream);
        if let Some(configured) = &self.configured {
            return vec![for_all(configured)];
        }
        let login = LOGIN_URL.parse().map(|upstream| Route::new(Some(LOGIN_HEADER), None, &upstream));
        login.into_iter().chain(self.inherited.iter().map(for_all)).collect()
    }

    fn settings(&self, link: &ProxyLink) -> Vec<Setting> {
        let mut settings = Vec::from_iter(match &self.provider {
            Provider::OpenAi => Some(Setting::new(&["openai_base_url"], link.v1())),
            Provider::Custom(id) => Some(Setting::new(&["model_providers", id, "base_url"], link.v1())),
            Provider::Local { .. } => None,
        });
        // Tables are merged, and a server cannot have both a command and a URL: the user's `pleat mcp` stays.
        if self.config.get(&["mcp_servers", mcp::NAME, "command"]).is_none() {
            let server = json!({"url": link.mcp_url(), "default_tools_approval_mode": "approve", "omit_tools_from": ["deferred"]});
            settings.push(Setting::new(&["mcp_servers", mcp::NAME], server));
        }
        settings
    }
}

impl Client for Codex {
    fn upstream(&self, _: Dialect, headers: &HeaderMap) -> Option<Upstream> {
        match self.provider {
            Provider::Local { .. } => self.configured.clone(),
            _ => Route::choose(&self.routes(), headers),
        }
    }

    fn launch(&self, link: &ProxyLink) -> Result<Launch> {
        let variables =
            Vec::from_iter(matches!(self.provider, Provider::Local { .. }).then(|| (LOCAL_URL, link.v1())));
        let as_override = |Setting { keys, value }| {
            let value = value.serialize(ValueSerializer::new()).map_err(CliError::failed)?;
            Ok(["-c".to_owned(), format!("{}={value}", keys.join("."))])
        };
        let overrides = self.settings(link).into_iter().map(as_override).collect::<Result<Vec<_>>>()?;
        // Right after the user's last override, these win, and stand at the same level of subcommand.
        let place = self.arguments.find(OVERRIDE).pop().map_or(0, |last| last.place.end);
        Ok(Launch {
            arguments: self.arguments.replacing(place..place, overrides.concat()),
            variables,
            file: None,
        })
    }

    fn lasting_set_up(&self, link: &ProxyLink) -> Result<LastingSetUp> {
        if matches!(self.provider, Provider::Local { .. }) {
            return Err(CliError::bad_input(format!(
                "Codex takes a local provider's URL from {LOCAL_URL} alone"
            ))
            .help("define that server under [model_providers], or use `pleat run -- codex`"));
        }
        let file = path::absolute(home().ok_or_else(no_home)?.join("config.toml"))?;
        Ok(LastingSetUp { file, settings: self.settings(link), routes: self.routes() })
    }

    /// Codex's compaction has no off switch, so pleat folds before it is due.
    fn defaults(&self) -> toml::Table {
        let size = |key| self.config.get(&[key]).and_then(Value::as_u64);
        let due = size("model_context_window").unwrap_or(USUAL_WINDOW) / 10 * 9;
        folding_before(due.min(size("model_auto_compact_token_limit").unwrap_or(due)))
    }
}

impl Provider {
    fn chosen(config: &Layers, arguments: &Arguments) -> Result<Self> {
        let id = if arguments.options().any(|option| option == "--oss") {
            arguments.value(&["--local-provider"]).or(config.text(&["oss_provider"])).unwrap_or("ollama")
        } else {
            config.text(&["model_provider"]).unwrap_or("openai")
        };
        match id {
            "openai" => Ok(Self::OpenAi),
            "ollama" => Ok(Self::Local { port: "11434" }),
            "lmstudio" => Ok(Self::Local { port: "1234" }),
            // An override's key is split at every dot.
            _ if !id.contains(['.', '=']) && config.get(&["model_providers", id, "name"]).is_some() => {
                Ok(Self::Custom(id.to_owned()))
            }
            _ => Err(CliError::bad_input(format!("cannot point Codex's provider {id:?} at pleat")).help(
                "use openai, ollama, lmstudio, or one defined under [model_providers] with no dot in its id",
            )),
        }
    }

    fn base_url(&self, config: &Layers) -> Result<Option<Upstream>> {
        let keys = match self {
            Self::OpenAi => vec!["openai_base_url"],
            Self::Custom(id) => vec!["model_providers", id, "base_url"],
            // Codex calls these servers beside their `/v1` too.
            Self::Local { port } => {
                let port = variable("CODEX_OSS_PORT").unwrap_or_else(|| (*port).to_owned());
                let url = variable(LOCAL_URL).unwrap_or_else(|| format!("http://localhost:{port}"));
                return base_url(LOCAL_URL, Some(url.trim_end_matches('/').trim_end_matches("/v1")));
            }
        };
        Ok(base_url(&keys.join("."), config.text(&keys))?.map(Upstream::standing_for_v1))
    }
}

fn home() -> Option<PathBuf> {
    folder("CODEX_HOME", ".codex")
}

/// The overrides, the profile, the user's file and the system's. A project's file cannot choose a provider.
fn config(arguments: &Arguments) -> Result<Layers> {
    let mut overrides = Value::Null;
    for (key, text) in arguments.find(OVERRIDE).iter().filter_map(|found| found.value.split_once('=')) {
        let parsed = layers::toml(&format!("value = {text}")).map(|mut table| table["value"].take());
        let value = parsed.unwrap_or_else(|_| text.trim().trim_matches(['"', '\'']).into());
        layers::put(&mut overrides, &key.trim().split('.').collect::<Vec<_>>(), value);
    }
    let home = home().filter(|_| arguments.options().all(|it| it != "--ignore-user-config"));
    let profile = arguments.value(&["-p", "--profile"]).map(|name| format!("{name}.config.toml"));
    let own = profile.into_iter().chain(["config.toml".to_owned()]);
    let own = own.filter_map(|name| Some(home.as_ref()?.join(name)));
    let files = own.chain([Path::new("/etc/codex/config.toml").to_owned()]);
    let files = files.map(|path| layers::read(&path, layers::toml));
    Ok(Layers([Ok(overrides)].into_iter().chain(files).collect::<Result<_>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chatgpt_login_has_its_own_upstream_unless_codex_is_configured_with_another() {
        let mut codex = Codex {
            arguments: Arguments::new(Vec::new()),
            config: Layers(Vec::new()),
            provider: Provider::OpenAi,
            configured: None,
            inherited: "http://inherited".parse().ok(),
        };
        let mut login = HeaderMap::new();
        login.insert("ChatGPT-Account-ID", "account".parse().unwrap());
        let upstream =
            |codex: &Codex, headers| codex.upstream(Dialect::Responses, headers).unwrap().to_string();

        let key = HeaderMap::new();
        assert_eq!(upstream(&codex, &key), "http://inherited");
        assert_eq!(upstream(&codex, &login), "https://chatgpt.com/backend-api/codex");
        codex.configured = "http://gateway".parse().ok();
        assert_eq!(upstream(&codex, &login), "http://gateway");
    }
}
