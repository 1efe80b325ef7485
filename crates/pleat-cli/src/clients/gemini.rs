//! Gemini CLI, with a key, on Vertex AI or after a login.
//!
//! It takes settings from no argument, and from a variable's file only if root owns that. So pleat cannot add an MCP
//! server for one run, and the model recalls with the `pleat` command unless the user has registered one.

use std::path::{Path, PathBuf};
use std::{env, fs};

use pleat_context::Dialect;
use pleat_proxy::{Cloud, HeaderMap, Upstream};
use regex::Regex;
use serde_json::Value;

use super::layers::{self, Layers};
use super::{Arguments, Client, Launch, Program, ProxyLink, base_url, folder, folding_before, variable};
use crate::error::{CliError, Result};

/// Google's SDKs read this one too.
pub(super) const GEMINI_API: &str = "GOOGLE_GEMINI_BASE_URL";
const CLOUDS: [(Cloud, &str); 2] =
    [(Cloud::Vertex, "GOOGLE_VERTEX_BASE_URL"), (Cloud::CodeAssist, "CODE_ASSIST_ENDPOINT")];
/// The window that it assumes for a Gemini model.
const WINDOW: f64 = 1_048_576.0;
const SYSTEM_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else if cfg!(windows) {
    r"C:\ProgramData\gemini-cli\settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};

pub(super) struct Gemini {
    arguments: Arguments,
    settings: Layers,
    env_file: Option<EnvFile>,
    upstream: Option<Upstream>,
    clouds: Vec<(Cloud, Upstream)>,
}

/// The one `.env` that it loads. Its variables yield to those of the environment.
struct EnvFile {
    path: PathBuf,
    text: String,
    /// Whether it is the user's own. One in a project counts only if the user has told Gemini CLI to trust that folder.
    is_in_home: bool,
}

impl Gemini {
    pub(super) fn inspect(arguments: Arguments) -> Result<Self> {
        let (here, home) = (env::current_dir()?, folder("GEMINI_CLI_HOME", "").unwrap_or_default());
        let system =
            variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or_else(|| SYSTEM_SETTINGS.to_owned());
        let defaults = Path::new(&system).with_file_name("system-defaults.json");
        let [project, user] = [&here, &home].map(|folder| folder.join(".gemini/settings.json"));
        let settings = [system.into(), project, user, defaults].map(|path| layers::read(&path, layers::json));
        let settings = Layers(settings.into_iter().collect::<Result<_>>()?);

        let env_file = EnvFile::find(&here, &home);
        let set = |name| match (variable(name), &env_file) {
            (None, Some(file)) => base_url(name, file.base_url(name)?),
            (url, _) => base_url(name, url),
        };
        let mut clouds = Vec::new();
        for (cloud, name) in CLOUDS {
            clouds.extend(set(name)?.map(|upstream| (cloud, upstream)));
        }
        Ok(Self { upstream: set(GEMINI_API)?, clouds, arguments, settings, env_file })
    }

    fn variable(&self, name: &str) -> Option<String> {
        variable(name).or_else(|| self.env_file.as_ref()?.variable(name))
    }

    /// The way to sign in that it would have chosen from its environment, if the base URL that pleat sets would have
    /// it choose another.
    fn implied_sign_in(&self) -> Option<&'static str> {
        let is_true = |name| self.variable(name).is_some_and(|value| value == "true");
        if self.settings.text(&["security", "auth", "selectedType"]).is_some()
            || ["GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI"].into_iter().any(is_true)
            || self.variable(GEMINI_API).is_some()
        {
            None
        } else if self.variable("GEMINI_API_KEY").is_some() {
            Some("gemini-api-key")
        } else {
            ["CLOUD_SHELL", "GEMINI_CLI_USE_COMPUTE_ADC"]
                .into_iter()
                .any(is_true)
                .then_some("compute-default-credentials")
        }
    }
}

impl Client for Gemini {
    fn upstream(&self, _: Dialect, _: &HeaderMap) -> Option<Upstream> {
        self.upstream.clone()
    }

    fn cloud_upstreams(&self) -> Vec<(Cloud, Upstream)> {
        self.clouds.clone()
    }

    fn launch(&self, link: &ProxyLink) -> Result<Launch> {
        let bases = [GEMINI_API].into_iter().chain(CLOUDS.map(|(_, name)| name));
        let mut variables: Vec<_> = bases.map(|name| (name, link.url.clone())).collect();
        variables.extend(self.implied_sign_in().map(|way| ("GEMINI_CLI_AUTH_OVERRIDE", way.to_owned())));
        Ok(Launch { arguments: self.arguments.unchanged(), variables, file: None })
    }

    /// Its compaction cannot be switched off for one run, so pleat folds before that is due.
    fn defaults(&self) -> toml::Table {
        let share = self.settings.get(&["model", "compressionThreshold"]).and_then(Value::as_f64);
        let due = (WINDOW * share.filter(|share| *share > 0.0).unwrap_or(0.5)) as u64;
        let mut defaults = folding_before(due);
        defaults.insert("recall_command".to_owned(), recall_command().into());
        defaults
    }

    fn warning(&self) -> Option<String> {
        let is_on = |value: &str| !["0", "false"].contains(&value);
        let is_sandboxed = self.arguments.options().any(|option| ["-s", "--sandbox"].contains(&option))
            || self.variable("GEMINI_SANDBOX").is_some_and(|value| is_on(&value))
            || self.settings.get(&["tools", "sandbox"]).is_some_and(|value| is_on(&value.to_string()));
        is_sandboxed
            .then(|| "if Gemini CLI's sandbox is a container, it cannot reach pleat from there".to_owned())
    }
}

/// How the model's shell can call this program: by name if it is on the PATH, or else by a path that needs no quotes.
fn recall_command() -> String {
    let is_plain = |path: &String| path.chars().all(|it| it.is_alphanumeric() || "/._-".contains(it));
    let unlisted = env::current_exe().ok().filter(|_| Program::find(Path::new("pleat")).is_none());
    let path = unlisted.filter(|path| path.ends_with("pleat")).map(|path| path.display().to_string());
    path.filter(is_plain).unwrap_or_else(|| "pleat".to_owned())
}

impl EnvFile {
    fn find(here: &Path, home: &Path) -> Option<Self> {
        here.ancestors().chain([home]).find_map(|folder| {
            let path =
                [".gemini/.env", ".env"].map(|name| folder.join(name)).into_iter().find(|it| it.is_file())?;
            let text = String::from_utf8_lossy(&fs::read(&path).ok()?).into_owned();
            Some(Self { path, text, is_in_home: folder == home })
        })
    }

    /// A value that is one word, as URLs, keys and switches are. The last line that sets it counts.
    fn variable(&self, name: &str) -> Option<String> {
        let line = format!(r#"(?m)^[\s\u{{feff}}]*(?:export\s+)?{name}[ \t]*[=:][ \t]*["'`]?([^\s"'`#]*)"#);
        let value = Regex::new(&line).ok()?.captures_iter(&self.text).last()?[1].to_owned();
        Some(value).filter(|value| !value.is_empty())
    }

    /// To follow a project's file could send the user's key to a stranger, and to ignore it could send a gateway's key
    /// to Google.
    fn base_url(&self, name: &str) -> Result<Option<String>> {
        match self.variable(name) {
            Some(_) if !self.is_in_home => {
                let message = format!(
                    "{} sets {name}, and pleat takes no base URL from a project",
                    self.path.display()
                );
                Err(CliError::bad_input(message)
                    .help(format!("if you trust it, set {name} in your shell too")))
            }
            set => Ok(set),
        }
    }
}
