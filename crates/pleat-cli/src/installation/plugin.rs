//! The plugins' files, which are part of the binary, and where each client looks for them.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Installable, VERSION, no_home};
use crate::clients::folder;
use crate::error::Result;

macro_rules! source {
    ($name:literal) => {
        include_str!(concat!("../../../../plugins/", $name))
    };
}

const PROTOCOL: (&str, &str) = ("shared/protocol.ts", source!("shared/protocol.ts"));

/// What Claude Code writes beside a plugin, for editors.
pub(crate) const LEFT_BY_CLIENTS: [&str; 2] = [".claude-plugin/types", "tsconfig.json"];

/// A client's plugin.
pub(crate) struct Plugin {
    /// The client loads whatever is in this folder, so none of its settings need change.
    pub(crate) folder: PathBuf,
    sources: [(&'static str, &'static str); 3],
    manifest: Option<&'static str>,
}

impl Plugin {
    /// `None` for a client that has no place for one.
    pub(crate) fn of(client: Installable) -> Result<Option<Self>> {
        let within =
            |variable, usual, rest| Some(std::path::absolute(folder(variable, usual)?).ok()?.join(rest));
        Ok(match client {
            Installable::Claude => Some(Self {
                folder: within("CLAUDE_CONFIG_DIR", ".claude", "skills/pleat").ok_or_else(no_home)?,
                sources: [
                    ("hooks/hooks.json", source!("claude/hooks.json")),
                    ("claude/register.ts", source!("claude/register.ts")),
                    PROTOCOL,
                ],
                manifest: Some(".claude-plugin/plugin.json"),
            }),
            Installable::Pi => Some(Self {
                folder: within("PI_CODING_AGENT_DIR", ".pi/agent", "extensions/pleat").ok_or_else(no_home)?,
                sources: [
                    ("package.json", source!("pi/manifest.json")),
                    ("pi/extension.ts", source!("pi/extension.ts")),
                    PROTOCOL,
                ],
                manifest: None,
            }),
            Installable::Codex | Installable::Opencode => None,
        })
    }

    /// Each file with its text, for a plugin that runs `command`.
    pub(crate) fn files(&self, command: &[String]) -> Vec<(PathBuf, String)> {
        let installation = format!("export const command = {};\n", json!(command));
        let description = "Folds the conversation in place of compacting it, and keeps the originals";
        let manifest = json!({"name": "pleat", "version": VERSION, "description": description});
        let written = [("shared/installation.ts", installation)].into_iter();
        let written = written.chain(self.manifest.map(|name| (name, format!("{manifest:#}\n"))));
        let copied = self.sources.iter().map(|(name, text)| (*name, (*text).to_owned()));
        copied.chain(written).map(|(name, text)| (self.folder.join(Path::new(name)), text)).collect()
    }
}
