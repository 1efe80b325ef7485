//! What pleat knows of each agent: where it sends its requests, and how to have them sent to pleat instead.
//!
//! Invariant: a client is steered by its arguments and its environment. Its files are only read here.

mod any;
mod arguments;
mod claude;
mod codex;
mod gemini;
mod lasting;
pub(crate) mod layers;
mod modes;
mod opencode;
mod program;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pleat_context::Dialect;
use pleat_context::internal::Settings;
use pleat_proxy::{Cloud, HeaderMap, Upstream, mcp};
use tempfile::NamedTempFile;

pub(crate) use self::arguments::Arguments;
pub(crate) use self::lasting::{LastingSetUp, Route, Setting};
pub(crate) use self::modes::out_of_reach;
pub(crate) use self::program::Program;
use crate::error::{CliError, Result};

/// The clients that have a module of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum ClientKind {
    Claude,
    Codex,
    Gemini,
    Opencode,
    /// Any program that reads OPENAI_BASE_URL, ANTHROPIC_BASE_URL or GOOGLE_GEMINI_BASE_URL
    Any,
}

/// A client, as its user has set it up.
pub(crate) trait Client: Send + Sync {
    /// Where it would have sent this request by itself, unless that is the provider's usual address.
    fn upstream(&self, dialect: Dialect, headers: &HeaderMap) -> Option<Upstream>;

    /// The same for the routes of clouds.
    fn cloud_upstreams(&self) -> Vec<(Cloud, Upstream)> {
        Vec::new()
    }

    /// How to start it so that it calls `link`.
    fn launch(&self, link: &ProxyLink) -> Result<Launch>;

    /// What has it call `link` whoever starts it.
    fn lasting_set_up(&self, _link: &ProxyLink) -> Result<LastingSetUp> {
        Err(CliError::bad_input("this client cannot be pointed at a service"))
    }

    /// Settings of pleat's that suit it. Whatever the user has set overrides them.
    fn defaults(&self) -> toml::Table {
        toml::Table::new()
    }

    /// What the user should know before it starts.
    fn warning(&self) -> Option<String> {
        None
    }
}

/// The proxy that a client is to call.
pub(crate) struct ProxyLink {
    /// Its origin, without `/v1`.
    pub(crate) url: String,
    /// Whether it folds. If not, the client must go on compacting by itself.
    pub(crate) folds: bool,
}

/// A client's whole argument list, and what is added to its environment.
#[derive(Default)]
pub(crate) struct Launch {
    pub(crate) arguments: Vec<OsString>,
    pub(crate) variables: Vec<(&'static str, String)>,
    /// A file that the arguments name. It is removed when this is dropped.
    pub(crate) file: Option<NamedTempFile>,
}

/// The facts about a client that are known without looking at it.
pub(crate) struct KnownClient {
    pub(crate) kind: ClientKind,
    pub(crate) command: &'static str,
    pub(crate) package: &'static str,
}

pub(crate) const KNOWN_CLIENTS: [KnownClient; 4] = [
    KnownClient { kind: ClientKind::Claude, command: "claude", package: "@anthropic-ai/claude-code" },
    KnownClient { kind: ClientKind::Codex, command: "codex", package: "@openai/codex" },
    KnownClient { kind: ClientKind::Gemini, command: "gemini", package: "@google/gemini-cli" },
    KnownClient { kind: ClientKind::Opencode, command: "opencode", package: "opencode-ai" },
];

impl KnownClient {
    /// The client that goes by the name of `program`.
    pub(crate) fn called(program: &Path) -> Option<&'static Self> {
        KNOWN_CLIENTS.iter().find(|known| program.file_stem().is_some_and(|stem| stem == known.command))
    }

    /// The client with the command `name`, and its program.
    pub(crate) fn find(name: &str) -> Result<(Program, &'static Self)> {
        let name = Path::new(name);
        Program::find(name).zip(Self::called(name)).ok_or_else(|| no_such_program(name))
    }

    /// The arguments that resume `session`, with those of the `earlier` ones that choose its provider and model.
    pub(crate) fn resume(&self, session: &str, earlier: &[OsString]) -> Vec<String> {
        let (verb, kept): (_, &[_]) = match self.kind {
            ClientKind::Codex => ("resume", &["-c", "--config", "-p", "--profile", "-m", "--model"]),
            ClientKind::Opencode => ("--session", &["-m", "--model"]),
            _ => ("--resume", &["--settings", "--model"]),
        };
        let arguments = Arguments::new(earlier.to_vec());
        let kept = arguments.find(kept).into_iter().flat_map(|found| &earlier[found.place]);
        let kept = kept.map(|word| word.to_string_lossy().into_owned());
        [verb, session].map(str::to_owned).into_iter().chain(kept).collect()
    }

    pub(crate) fn how_to_install(&self) -> String {
        format!("install it with `npm install -g {}`", self.package)
    }
}

impl ClientKind {
    /// Reads the set-up that `program` would have with these arguments.
    pub(crate) fn inspect(self, program: &Program, arguments: Vec<OsString>) -> Result<Box<dyn Client>> {
        let arguments = Arguments::new(arguments);
        self.check_attached(&arguments)?;
        self.inspect_with(program, arguments, Path::new("."))
    }

    /// Reads the set-up that `program` would have in `folder`, with no arguments.
    pub(crate) fn inspect_in(self, program: &Program, folder: &Path) -> Result<Box<dyn Client>> {
        self.inspect_with(program, Arguments::new(Vec::new()), folder)
    }

    fn inspect_with(self, program: &Program, arguments: Arguments, folder: &Path) -> Result<Box<dyn Client>> {
        Ok(match self {
            Self::Claude => Box::new(claude::Claude::inspect(arguments)?),
            Self::Codex => Box::new(codex::Codex::inspect(arguments)?),
            Self::Gemini => Box::new(gemini::Gemini::inspect(arguments)?),
            Self::Opencode => Box::new(opencode::OpenCode::inspect(program, arguments, folder)?),
            Self::Any => Box::new(any::GenericClient::inspect(arguments)?),
        })
    }
}

impl ProxyLink {
    pub(crate) fn mcp_url(&self) -> String {
        format!("{}{}", self.url, mcp::PATH)
    }

    pub(crate) fn page_url(&self) -> String {
        format!("{}/_pleat/", self.url)
    }

    fn v1(&self) -> String {
        format!("{}/v1", self.url)
    }
}

/// The error for a `name` under which no program was found.
pub(crate) fn no_such_program(name: &Path) -> CliError {
    if name.components().count() > 1 && name.is_file() {
        return CliError::cannot_run(format!("{name:?} is not executable"));
    }
    let advice =
        KnownClient::called(name).map_or("check its name, and PATH".to_owned(), KnownClient::how_to_install);
    CliError::cannot_run(format!("there is no program called {name:?}")).help(advice)
}

/// The settings with which pleat folds well before a client's own compaction is `due`, at so many tokens.
fn folding_before(due: u64) -> toml::Table {
    let cap = (due / 9 * 8).clamp(1, Settings::default().trigger_cap.0);
    toml::Table::from_iter([("trigger_cap".to_owned(), cap.to_string().into())])
}

/// A variable that is set to something.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// The folder that `variable` names, or else `usual` in the user's home.
pub(crate) fn folder(variable: &str, usual: &str) -> Option<PathBuf> {
    let named = env::var_os(variable).filter(|path| !path.is_empty());
    named.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(usual)))
}

/// The base URL that the user gave in `setting`.
fn base_url(setting: &str, url: Option<impl AsRef<str>>) -> Result<Option<Upstream>> {
    let parsed = url.map(|url| url.as_ref().parse()).transpose();
    parsed.map_err(|error| CliError::bad_input(format!("{setting}: {error}")))
}
