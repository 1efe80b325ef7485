//! Finds the logs that a client keeps on this machine.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pleat_core::Timestamp;

use crate::{Format, Input, database};

/// The history of a task of Cline's editor extension: a plain array, in a folder that is named by the task's start.
const CLINES_TASK: &str = "api_conversation_history.json";
/// Where editors keep their settings under the home folder, on Linux, macOS and Windows.
const SETTINGS_FOLDERS: [&str; 3] = [".config", "Library/Application Support", "AppData/Roaming"];
const EDITORS: [&str; 5] = ["Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"];
/// No client files a log under more folders than this.
const DEEPEST: usize = 5;

/// A client whose logs have a known home.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
    /// OpenCode.
    OpenCode,
    /// Gemini CLI.
    Gemini,
    /// Cline, on the command line or in an editor.
    Cline,
    /// pi.
    Pi,
}

/// Whether the logs of subagents are wanted, where a client keeps them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subagents {
    /// They are.
    Included,
    /// They are not.
    LeftOut,
}

struct FoundLog {
    path: PathBuf,
    changed: SystemTime,
    is_subagent: bool,
}

impl Client {
    /// The environment variable that moves the client's folder.
    pub fn override_variable(self) -> &'static str {
        match self {
            Self::Claude => "CLAUDE_CONFIG_DIR",
            Self::Codex => "CODEX_HOME",
            Self::OpenCode => "XDG_DATA_HOME",
            Self::Gemini => "GEMINI_CLI_HOME",
            Self::Cline => "CLINE_DATA_DIR",
            Self::Pi => "PI_CODING_AGENT_DIR",
        }
    }

    /// The client's own folders that [`find_logs`] searches.
    pub fn log_folders(self, home: &Path, override_dir: Option<&Path>) -> Vec<PathBuf> {
        let (default, folders): (_, &[_]) = match self {
            Self::Claude => (".claude", &["projects"]),
            Self::Codex => (".codex", &["sessions", "archived_sessions"]),
            Self::OpenCode => (".local/share", &["opencode"]),
            Self::Gemini => ("", &[".gemini/tmp"]),
            Self::Cline => (".cline/data", &["sessions", "tasks"]),
            Self::Pi => (".pi/agent", &["sessions"]),
        };
        let chosen = override_dir.filter(|dir| !dir.as_os_str().is_empty());
        let root = chosen.map_or_else(|| home.join(default), Path::to_owned);
        folders.iter().map(|folder| root.join(folder)).collect()
    }

    fn editors_folders(self, home: &Path) -> Vec<PathBuf> {
        let settings = SETTINGS_FOLDERS.iter().filter(|_| self == Self::Cline);
        let editors = settings.flat_map(|settings| EDITORS.map(|editor| home.join(settings).join(editor)));
        editors.map(|editor| editor.join("User/globalStorage/saoudrizwan.claude-dev/tasks")).collect()
    }

    /// Whether the file at `place` under a log folder is a subagent's log; `None` if it is no log.
    fn is_subagents_log(self, place: &[&str]) -> Option<bool> {
        let (name, is_lines) = (*place.last()?, place.last()?.ends_with(".jsonl"));
        match (self, place) {
            (Self::Claude, [_] | [_, _]) if is_lines => Some(name.starts_with("agent-")),
            (Self::Claude, _) if is_lines && name.starts_with("agent-") => Some(true),
            (Self::Codex, _) if is_lines && name.starts_with("rollout-") => Some(false),
            (Self::Gemini, [_, "chats", rest @ ..]) if is_lines || name.ends_with(".json") => {
                Some(rest.len() > 1)
            }
            (Self::Cline, _) if name.ends_with(".messages.json") || name == CLINES_TASK => Some(false),
            (Self::Pi, _) if is_lines => Some(false),
            _ => None,
        }
    }

    /// Adds the logs in `folder`, which is at `place` under a log folder.
    fn collect(self, folder: &Path, place: &[&str], logs: &mut Vec<FoundLog>) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (path, name) = (entry.path(), entry.file_name());
            let Ok(metadata) = path.metadata() else { continue };
            let name = name.to_string_lossy();
            let place = [place, &[&*name]].concat();
            if self == Self::OpenCode {
                logs.extend(name.ends_with(".db").then(|| sessions_in(&path)).into_iter().flatten());
            } else if metadata.is_dir() && place.len() <= DEEPEST {
                self.collect(&path, &place, logs);
            } else if let Some(is_subagent) = self.is_subagents_log(&place)
                && metadata.is_file()
                && metadata.len() > 0
            {
                logs.push(FoundLog {
                    path,
                    changed: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH),
                    is_subagent,
                });
            }
        }
    }
}

/// The client's session logs, newest first. `override_dir` is the value of [`Client::override_variable`].
///
/// Empty files and folders that cannot be listed are passed over.
pub fn find_logs(
    client: Client,
    home: &Path,
    override_dir: Option<&Path>,
    subagents: Subagents,
) -> Vec<PathBuf> {
    let mut logs = Vec::new();
    for folder in client.log_folders(home, override_dir).into_iter().chain(client.editors_folders(home)) {
        client.collect(&folder, &[], &mut logs);
    }
    logs.retain(|log| !log.is_subagent || subagents == Subagents::Included);
    logs.sort_by(|a, b| (Reverse(a.changed), &a.path).cmp(&(Reverse(b.changed), &b.path)));
    logs.into_iter().map(|log| log.path).collect()
}

/// A database that cannot be listed stands for itself, so that reading it reports the fault.
fn sessions_in(path: &Path) -> Vec<FoundLog> {
    let Ok(sessions) = database::sessions_in(path) else {
        return vec![FoundLog { path: path.to_owned(), changed: SystemTime::UNIX_EPOCH, is_subagent: false }];
    };
    let found = |session: database::ListedSession| {
        let age = Duration::from_millis(session.updated.0.unsigned_abs());
        let changed = SystemTime::UNIX_EPOCH.checked_add(age).unwrap_or(SystemTime::UNIX_EPOCH);
        FoundLog { path: session.path, changed, is_subagent: session.is_subagent }
    };
    sessions.into_iter().map(found).collect()
}

/// Some clients say by a log's folder what they leave out of the log.
pub(crate) fn note_what_its_path_says(path: &Path, input: &mut Input) {
    let mut names = path.iter().rev().map(OsStr::to_str);
    let (name, folder, above) = (names.next().flatten(), names.next().flatten(), names.next().flatten());
    if name == Some(CLINES_TASK) && above == Some("tasks") {
        input.session.client = Format::ClineLog.client();
        input.session.id = folder.map(str::to_owned);
        input.session.began = folder.and_then(|millis| millis.parse().ok()).map(Timestamp);
    } else if input.format == Format::GeminiCliLog && above == Some("chats") {
        input.session.parent = folder.map(str::to_owned);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A home that holds `files`, each a second newer than the one before.
    fn home_with(files: &[&str]) -> tempfile::TempDir {
        let home = tempfile::tempdir().unwrap();
        for (age, file) in (0..).zip(files) {
            let path = home.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, "{}").unwrap();
            let file = fs::File::options().write(true).open(path).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(age)).unwrap();
        }
        home
    }

    #[test]
    fn claude_logs_come_newest_first_without_subagents() {
        let files = [
            ".claude/projects/shop/a.jsonl",
            ".claude/projects/blog/b.jsonl",
            ".claude/projects/shop/c.jsonl",
            ".claude/projects/shop/agent-1.jsonl",
            ".claude/projects/shop/a/subagents/d.jsonl",
            ".claude/history.jsonl",
        ];
        let home = home_with(&files);
        let expected = [2, 1, 0].map(|index| home.path().join(files[index]));
        assert_eq!(find_logs(Client::Claude, home.path(), None, Subagents::LeftOut), expected);
        assert_eq!(find_logs(Client::Claude, home.path(), Some(Path::new("")), Subagents::LeftOut), expected);
        assert!(find_logs(Client::Codex, home.path(), None, Subagents::LeftOut).is_empty());
    }

    #[test]
    fn each_clients_logs_are_told_from_its_other_files() {
        let logs = [
            (Client::Claude, ".claude/projects/shop/a/subagents/agent-1.jsonl"),
            (Client::Gemini, ".gemini/tmp/shop/chats/s1/s2.jsonl"),
            (
                Client::Cline,
                ".config/Code/User/globalStorage/saoudrizwan.claude-dev/tasks/1/api_conversation_history.json",
            ),
            (Client::Pi, ".pi/agent/sessions/shop/a.jsonl"),
        ];
        let others = [
            ".claude/projects/shop/a/journal.jsonl",
            ".gemini/tmp/shop/logs.json",
            ".cline/data/sessions/1/1.json",
        ];
        let home = home_with(&[&logs.map(|(_, file)| file)[..], &others].concat());
        for (client, file) in logs {
            assert_eq!(find_logs(client, home.path(), None, Subagents::Included), [home.path().join(file)]);
        }
    }

    #[test]
    fn an_override_replaces_the_default_folder() {
        let files = [
            "moved/archived_sessions/rollout-a.jsonl",
            "moved/sessions/2026/01/02/rollout-b.jsonl",
            ".codex/sessions/rollout-c.jsonl",
        ];
        let home = home_with(&files);
        let found =
            find_logs(Client::Codex, home.path(), Some(&home.path().join("moved")), Subagents::LeftOut);
        assert_eq!(found, [1, 0].map(|index| home.path().join(files[index])));
    }
}
