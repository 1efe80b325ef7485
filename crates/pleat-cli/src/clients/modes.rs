//! The ways to start an agent in which its requests would not come to a proxy that ends with it.

use std::ffi::OsString;
use std::path::Path;

use super::{Arguments, ClientKind, KNOWN_CLIENTS, KnownClient};
use crate::error::{CliError, Result};

/// Agents that take their base URL from a file of their own, or call their maker's service.
const OUT_OF_REACH: [(&str, &str); 5] = [
    ("pi", "`pleat install pi` puts pleat inside it"),
    ("amp", "it calls its maker's service"),
    ("copilot", "it calls its maker's service"),
    ("cursor-agent", "it calls its maker's service"),
    ("kiro-cli", "it calls its maker's service"),
];

/// Programs that fetch and start a package.
const LAUNCHERS: [&str; 5] = ["npx", "bunx", "pnpx", "pnpm", "yarn"];

impl ClientKind {
    /// The options and the subcommands with which the model is called by another process, or on another machine.
    fn detached_modes(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Claude => (
                &["--bg", "--background", "--cloud", "--desktop", "--environment"],
                &["agents", "attach", "respawn"],
            ),
            Self::Codex => {
                (&["--remote", "--cloud"], &["agents", "queue", "remote-control", "app-server daemon"])
            }
            Self::Opencode => (&["--attach"], &["attach"]),
            _ => (&[], &[]),
        }
    }

    /// Fails if the client would outlive `pleat run`, or never call it.
    pub(super) fn check_attached(self, arguments: &Arguments) -> Result {
        let (options, subcommands) = self.detached_modes();
        let option =
            arguments.options().filter_map(|given| given.split('=').next()).find(|it| options.contains(it));
        let words = arguments.words();
        let subcommand = subcommands.iter().find(|name| words.starts_with(&Vec::from_iter(name.split(' '))));
        let known = KNOWN_CLIENTS.iter().find(|known| known.kind == self);
        let Some((mode, KnownClient { command, .. })) = option.or(subcommand.copied()).zip(known) else {
            return Ok(());
        };
        Err(CliError::bad_input(format!(
            "with `{mode}`, {command} calls the model from another process, and `pleat run` ends with this one"
        ))
        .help(format!("run `pleat install {command}` on the machine where that process runs, and start it without `pleat run`")))
    }
}

/// Why a program that is run as any other will not go through pleat, if it is known that it will not.
pub(crate) fn out_of_reach(program: &Path, arguments: &[OsString]) -> Option<String> {
    let name = program.file_stem()?.to_str()?;
    if let Some((_, reason)) = OUT_OF_REACH.iter().find(|(known, _)| *known == name) {
        return Some(format!(
            "{name} takes no base URL from `pleat run`, so its calls will not go through it: {reason}"
        ));
    }
    let is_named =
        |known: &&KnownClient| arguments.iter().any(|word| word.to_string_lossy().starts_with(known.package));
    let known = KNOWN_CLIENTS.iter().find(is_named).filter(|_| LAUNCHERS.contains(&name))?;
    Some(format!(
        "pleat cannot set {} up behind {name}, so its calls may not go through it: {}, and run it by name",
        known.command,
        known.how_to_install()
    ))
}
