//! Claude Code. A claude.ai login needs nothing of its own: it is sent to the same API as a key is.

mod services;

use std::env;
use std::io::Write;
use std::path::{self, Path, PathBuf};

use pleat_context::Dialect;
use pleat_proxy::{Cloud, HeaderMap, Upstream, mcp};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use self::services::{FOUNDRY_RESOURCE, Service};
use super::layers::{self, Layers};
use super::{Arguments, Client, Launch, ProxyLink, folder, variable};
use crate::error::{CliError, Result};

const SETTINGS: &[&str] = &["--settings"];
/// Without the second, it gives up by itself at the window that it assumes, which may be less than pleat's.
const NO_COMPACTION: [(&str, &str); 2] =
    [("DISABLE_AUTO_COMPACT", "1"), ("CLAUDE_CODE_BLOCKING_LIMIT_OVERRIDE", "100000000")];
const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode\managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

pub(super) struct Claude {
    arguments: Arguments,
    settings: Layers,
    services: Vec<Service>,
}

impl Claude {
    pub(super) fn inspect(arguments: Arguments) -> Result<Self> {
        let managed = layers::read(Path::new(MANAGED_SETTINGS), layers::json)?;
        let files = settings_files(&arguments).into_iter().map(|path| layers::read(&path, layers::json));
        let settings = [Ok(managed.clone()), given_settings(&arguments)].into_iter().chain(files);
        let claude =
            Self { settings: Layers(settings.collect::<Result<_>>()?), arguments, services: Vec::new() };

        let services = services::in_use(&|name| claude.variable(name))?;
        if let Some(fixed) = services.iter().find(|service| managed["env"][service.variable].is_string()) {
            let message =
                format!("{MANAGED_SETTINGS} sets {}, and nothing overrides that file", fixed.variable);
            return Err(
                CliError::bad_input(message).help("ask whoever manages it to point it at `pleat serve`")
            );
        }
        Ok(Self { services, ..claude })
    }

    /// The variables that have it call `link`.
    fn leading_to(&self, link: &ProxyLink) -> Vec<(&'static str, String)> {
        let bases = self.services.iter().map(|service| (service.variable, service.base_at(link)));
        bases.chain(self.variable(FOUNDRY_RESOURCE).map(|_| (FOUNDRY_RESOURCE, String::new()))).collect()
    }

    /// A variable as Claude Code sees it: its settings override its environment.
    fn variable(&self, name: &str) -> Option<String> {
        let Some(set) = self.settings.get(&["env", name]) else { return variable(name) };
        Some(set.as_str().map_or_else(|| set.to_string(), str::to_owned)).filter(|value| !value.is_empty())
    }

    /// Only `--settings` overrides a base URL in a settings file, and only the last `--settings` counts.
    fn overriding_settings(&self, variables: &[(&str, String)]) -> Result<Launch> {
        let mut settings = given_settings(&self.arguments)?;
        for (name, value) in variables {
            layers::put(&mut settings, &["env", name], value.as_str());
        }
        let Some(given) = self.arguments.find(SETTINGS).pop() else {
            let arguments = self.arguments.replacing(0..0, [format!("--settings={settings}")]);
            return Ok(Launch { arguments, ..Launch::default() });
        };
        // The user's settings may hold keys, which must not show in a list of processes.
        let home = path::absolute(if is_inline(given.value) { "inline" } else { given.value })?;
        anchor_paths(&mut settings, home.parent().unwrap_or(&home));
        let mut file = NamedTempFile::with_suffix(".json")?;
        file.write_all(settings.to_string().as_bytes())?;
        let arguments =
            self.arguments.replacing(given.place, [format!("--settings={}", file.path().display())]);
        Ok(Launch { arguments, file: Some(file), ..Launch::default() })
    }
}

impl Client for Claude {
    fn upstream(&self, _: Dialect, _: &HeaderMap) -> Option<Upstream> {
        self.services.iter().find(|service| service.cloud.is_none())?.upstream.clone()
    }

    fn cloud_upstreams(&self) -> Vec<(Cloud, Upstream)> {
        self.services.iter().filter_map(|service| service.cloud.zip(service.upstream.clone())).collect()
    }

    fn launch(&self, link: &ProxyLink) -> Result<Launch> {
        let leading = self.leading_to(link);
        let mut launch = if leading.iter().any(|(name, _)| self.settings.get(&["env", name]).is_some()) {
            self.overriding_settings(&leading)?
        } else {
            Launch { arguments: self.arguments.unchanged(), ..Launch::default() }
        };
        // Loaded at once, so that recall takes no search for the tool first.
        let server = json!({"type": "http", "url": link.mcp_url(), "alwaysLoad": true});
        // Both options add to the user's own. Without the `=`, each would take the prompt for a second value.
        let recall = [
            format!("--mcp-config={}", json!({"mcpServers": {mcp::NAME: server}})),
            format!("--allowedTools=mcp__{}", mcp::NAME),
        ];
        launch.arguments.splice(0..0, recall.map(Into::into));

        let unset = NO_COMPACTION.into_iter().filter(|(name, _)| link.folds && self.variable(name).is_none());
        launch.variables.extend(unset.map(|(name, value)| (name, value.to_owned())));
        // Sending a session to the background would start a daemon that keeps this run's address.
        launch.variables.push(("CLAUDE_CODE_DISABLE_AGENT_VIEW", "1".to_owned()));
        launch.variables.extend(leading);
        Ok(launch)
    }
}

fn given_settings(arguments: &Arguments) -> Result<Value> {
    let wrong = |cause: String| CliError::bad_input(format!("--settings: {cause}"));
    match arguments.value(SETTINGS) {
        None => Ok(Value::Null),
        Some(text) if is_inline(text) => layers::json(text).map_err(wrong),
        Some(path) if Path::new(path).is_file() => layers::read(Path::new(path), layers::json),
        Some(path) => Err(wrong(format!("{path} is not a regular file"))),
    }
}

fn is_inline(settings: &str) -> bool {
    settings.trim_start().starts_with('{')
}

/// The files of the sources that are switched on, strongest first.
fn settings_files(arguments: &Arguments) -> Vec<PathBuf> {
    let here = env::current_dir().unwrap_or_default();
    let repository = here.ancestors().find(|folder| folder.join(".git").exists());
    let files = [
        ("local", repository.map(|root| root.join(".claude/settings.local.json"))),
        ("local", Some(here.join(".claude/settings.local.json"))),
        ("project", Some(here.join(".claude/settings.json"))),
        ("user", folder("CLAUDE_CONFIG_DIR", ".claude").map(|own| own.join("settings.json"))),
        ("user", folder("CLAUDE_CONFIG_DIR", "").map(|own| own.join(".claude.json"))),
    ];
    let sources = arguments.value(&["--setting-sources"]).unwrap_or("local,project,user");
    let is_on = |source: &str| sources.split(',').any(|on| on.trim() == source);
    files.into_iter().filter(|(source, _)| is_on(source)).filter_map(|(_, file)| file).collect()
}

/// `Read(/secrets)` starts from the folder of its settings file, and must mean the same in a copy elsewhere.
fn anchor_paths(settings: &mut Value, folder: &Path) {
    let folder = folder.to_string_lossy().replace(":\\", "/").replace('\\', "/");
    let lists = settings.get_mut("permissions").and_then(Value::as_object_mut).into_iter().flatten();
    for rule in lists.filter_map(|(_, list)| list.as_array_mut()).flatten() {
        if let Some((tool @ ("Read" | "Edit" | "Write"), path)) =
            rule.as_str().and_then(|rule| rule.split_once("(/"))
            && !path.starts_with('/')
        {
            *rule = format!("{tool}(//{}", format!("{folder}/{path}").trim_start_matches('/')).into();
        }
    }
}
