//! A proxy for one client, which the system's service manager keeps running.

use std::env;
use std::fmt::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use pleat_proxy::{HeaderMap, Upstream};
use serde::{Deserialize, Serialize};

use super::no_home;
use crate::clients::{Program, ProxyLink, Route, folder};
use crate::error::{CliError, Result};
use crate::pages;

const START_PATIENCE: Duration = Duration::from_secs(20);

/// A service has none of the shell's variables. These say where the config, the store and the network are.
const VARIABLES: [&str; 8] = [
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

/// What a client's proxy must know, now that the client's settings point at it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Service {
    pub(crate) listen: SocketAddr,
    /// Where the client sent its requests before.
    pub(crate) routes: Vec<Route>,
    /// Settings of pleat's that suit the client.
    pub(crate) defaults: toml::Table,
}

/// One service, as its manager knows it.
pub(crate) struct Unit {
    manager: Manager,
    name: String,
    pub(crate) path: PathBuf,
}

#[derive(Clone, Copy)]
enum Manager {
    Systemd,
    Launchd,
}

impl Service {
    pub(crate) fn link(&self) -> ProxyLink {
        ProxyLink { url: format!("http://{}", self.listen), folds: true }
    }

    /// Whether `upstream` is this very service.
    pub(crate) fn is(&self, upstream: &Upstream) -> bool {
        upstream.to_string().trim_end_matches("/v1") == self.link().url
    }

    pub(crate) fn upstream(&self, headers: &HeaderMap) -> Option<Upstream> {
        Route::choose(&self.routes, headers)
    }
}

impl Unit {
    pub(crate) fn of(client: &str) -> Result<Self> {
        let (manager, name, place) = if cfg!(target_os = "macos") {
            let place =
                env::home_dir().map(|home| home.join(format!("Library/LaunchAgents/pleat.{client}.plist")));
            (Manager::Launchd, format!("pleat.{client}"), place)
        } else {
            let name = format!("pleat-{client}.service");
            let place =
                folder("XDG_CONFIG_HOME", ".config").map(|config| config.join("systemd/user").join(&name));
            (Manager::Systemd, name, place)
        };
        Ok(Self { manager, name, path: place.ok_or_else(no_home)? })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Fails unless there is a manager that runs this user's services.
    pub(crate) fn check_manager(&self) -> Result {
        match self.manager {
            Manager::Systemd => self.tell(&["show-environment"]),
            Manager::Launchd => self.tell(&["print", &domain()]),
        }
    }

    /// The file that has `command` run from login on, and again whenever it ends.
    pub(crate) fn text(&self, command: &[String]) -> String {
        let is_needed = |name: &str| {
            (name.starts_with("PLEAT_") && name != "PLEAT_MCP_URL")
                || VARIABLES.contains(&&*name.to_uppercase())
        };
        let variables =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut variables: Vec<_> = variables.filter(|(name, _)| is_needed(name)).collect();
        variables.sort();
        match self.manager {
            Manager::Systemd => systemd_unit(command, &variables),
            Manager::Launchd => launchd_job(&self.name, command, &variables),
        }
    }

    /// Starts it, or starts it again, as its file now says, and waits until it listens.
    pub(crate) fn start(&self, service: &Service) -> Result {
        match self.manager {
            Manager::Systemd => {
                self.tell(&["daemon-reload"])?;
                self.tell(&["enable", &self.name])?;
                self.tell(&["restart", &self.name])?;
            }
            Manager::Launchd => {
                let _it_was_not_loaded = self.stop();
                self.tell(&["bootstrap", &domain(), &self.path.to_string_lossy()])?;
            }
        }
        let began = Instant::now();
        while !pages::is_listening(&service.listen) {
            if began.elapsed() > START_PATIENCE {
                let message = format!("{} was started, but does not listen on {}", self.name, service.listen);
                return Err(CliError::failed(message).help(self.how_to_inspect()));
            }
            thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }

    /// Stops it for good.
    pub(crate) fn stop(&self) -> Result {
        match self.manager {
            Manager::Systemd => self.tell(&["disable", "--now", &self.name]),
            Manager::Launchd => self.tell(&["bootout", &format!("{}/{}", domain(), self.name)]),
        }
    }

    /// Removes what a manager that is not running would have, and lets one that is forget the file, which is gone.
    pub(crate) fn forget(&self) {
        if let (Manager::Systemd, Some(folder)) = (self.manager, self.path.parent()) {
            let wanted = folder.join("default.target.wants");
            let _it_was_disabled = std::fs::remove_file(wanted.join(&self.name));
            let _others_are_enabled = std::fs::remove_dir(wanted);
            let _it_is_not_running = self.tell(&["daemon-reload"]);
        }
    }

    pub(crate) fn how_to_inspect(&self) -> String {
        match self.manager {
            Manager::Systemd => format!("see `journalctl --user --unit {}`", self.name),
            Manager::Launchd => format!("see `launchctl print {}/{}`", domain(), self.name),
        }
    }

    fn tell(&self, words: &[&str]) -> Result {
        let (name, scope) = match self.manager {
            Manager::Systemd => ("systemctl", &["--user"][..]),
            Manager::Launchd => ("launchctl", &[][..]),
        };
        let program =
            Program::find(Path::new(name)).ok_or_else(|| CliError::failed(format!("there is no {name}")))?;
        let words = [scope, words].concat();
        let ended = Command::new(program.path()).args(&words).stdin(Stdio::null()).output()?;
        let complaint = String::from_utf8_lossy(&ended.stderr);
        let failure =
            || CliError::failed(format!("`{name} {}` failed: {}", words.join(" "), complaint.trim()));
        ended.status.success().then_some(()).ok_or_else(failure)
    }
}

/// launchd's name for the user's login session.
fn domain() -> String {
    #[cfg(unix)]
    return format!("gui/{}", nix::unistd::getuid());
    #[cfg(not(unix))]
    return String::new();
}

fn systemd_unit(command: &[String], variables: &[(String, String)]) -> String {
    let quoted = |text: &str| {
        format!(
            "\"{}\"",
            text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n").replace('%', "%%")
        )
    };
    // Variables are expanded in the arguments, but not in the program's name.
    let words = command
        .iter()
        .enumerate()
        .map(|(at, word)| quoted(&word.replace('$', if at == 0 { "$" } else { "$$" })));
    let mut unit = format!(
        "# Written by `pleat install`, and removed by `pleat uninstall`.\n\
         [Unit]\nDescription=pleat, the proxy of one coding agent\nStartLimitIntervalSec=0\n\n\
         [Service]\nExecStart={}\nRestart=always\nRestartSec=1\n",
        words.collect::<Vec<_>>().join(" ")
    );
    for (name, value) in variables {
        let _infallible = writeln!(unit, "Environment={}", quoted(&format!("{name}={value}")));
    }
    unit + "\n[Install]\nWantedBy=default.target\n"
}

fn launchd_job(label: &str, command: &[String], variables: &[(String, String)]) -> String {
    let tag = |name: &str, text: &str| {
        format!("<{name}>{}</{name}>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    };
    let words: String = command.iter().map(|word| tag("string", word)).collect();
    let variables: String =
        variables.iter().map(|(name, value)| tag("key", name) + &tag("string", value)).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n\
         <key>Label</key>{}\n\
         <key>ProgramArguments</key><array>{words}</array>\n\
         <key>EnvironmentVariables</key><dict>{variables}</dict>\n\
         <key>RunAtLoad</key><true/>\n<key>KeepAlive</key><true/>\n</dict></plist>\n",
        tag("string", label)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn awkward() -> (Vec<String>, Vec<(String, String)>) {
        let command = ["/my $tools/pleat", "--set", "a=\"100%\" $b <c> & \\\n"].map(str::to_owned);
        (command.into(), vec![("HTTPS_PROXY".to_owned(), "http://me:5%&$@proxy".to_owned())])
    }

    #[test]
    fn words_stay_words_in_a_systemd_unit() {
        let (command, variables) = awkward();
        let unit = systemd_unit(&command, &variables);
        assert!(
            unit.contains(r#"ExecStart="/my $tools/pleat" "--set" "a=\"100%%\" $$b <c> & \\\n""#),
            "{unit}"
        );
        assert!(unit.contains(r#"Environment="HTTPS_PROXY=http://me:5%%&$@proxy""#), "{unit}");
    }

    #[test]
    fn words_stay_words_in_a_launchd_job() {
        let (command, variables) = awkward();
        let job = launchd_job("pleat.codex", &command, &variables);
        assert!(job.contains("<string>a=\"100%\" $b &lt;c&gt; &amp; \\\n</string></array>"), "{job}");
        assert!(job.contains("<key>HTTPS_PROXY</key><string>http://me:5%&amp;$@proxy</string>"), "{job}");
    }
}
