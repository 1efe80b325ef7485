//! Finds the logs that a client keeps on this machine.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A client whose logs have a known home.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
}

impl Client {
    /// The environment variable that moves the client's folder.
    pub fn override_variable(self) -> &'static str {
        match self {
            Self::Claude => "CLAUDE_CONFIG_DIR",
            Self::Codex => "CODEX_HOME",
        }
    }

    /// The folders that [`find_logs`] searches.
    pub fn log_folders(self, home: &Path, override_dir: Option<&Path>) -> Vec<PathBuf> {
        let (default, folders): (_, &[_]) = match self {
            Self::Claude => (".claude", &["projects"]),
            Self::Codex => (".codex", &["sessions", "archived_sessions"]),
        };
        let chosen = override_dir.filter(|dir| !dir.as_os_str().is_empty());
        let root = chosen.map_or_else(|| home.join(default), Path::to_owned);
        folders.iter().map(|folder| root.join(folder)).collect()
    }

    /// Claude Code files a log under its project, and Codex under its year, month and day.
    fn folder_depth(self) -> usize {
        match self {
            Self::Claude => 1,
            Self::Codex => 3,
        }
    }

    fn is_main_log(self, name: &str) -> bool {
        name.ends_with(".jsonl")
            && match self {
                Self::Claude => !name.starts_with("agent-"),
                Self::Codex => name.starts_with("rollout-"),
            }
    }
}

/// The client's session logs, newest first. `override_dir` is the value of [`Client::override_variable`].
///
/// Empty files, Claude Code's subagent logs and folders that cannot be listed are passed over.
pub fn find_logs(client: Client, home: &Path, override_dir: Option<&Path>) -> Vec<PathBuf> {
    let mut logs = Vec::new();
    for folder in client.log_folders(home, override_dir) {
        collect(client, &folder, client.folder_depth(), &mut logs);
    }
    logs.sort();
    logs.into_iter().map(|(_, path)| path).collect()
}

fn collect(client: Client, folder: &Path, depth: usize, logs: &mut Vec<(Reverse<SystemTime>, PathBuf)>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        let Ok(metadata) = path.metadata() else { continue };
        if metadata.is_dir() && depth > 0 {
            collect(client, &path, depth - 1, logs);
        } else if metadata.is_file()
            && metadata.len() > 0
            && client.is_main_log(&entry.file_name().to_string_lossy())
        {
            logs.push((Reverse(metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH)), path));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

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
        assert_eq!(find_logs(Client::Claude, home.path(), None), expected);
        assert_eq!(find_logs(Client::Claude, home.path(), Some(Path::new(""))), expected);
        assert!(find_logs(Client::Codex, home.path(), None).is_empty());
    }

    #[test]
    fn an_override_replaces_the_default_folder() {
        let files = [
            "moved/archived_sessions/rollout-a.jsonl",
            "moved/sessions/2026/01/02/rollout-b.jsonl",
            ".codex/sessions/rollout-c.jsonl",
        ];
        let home = home_with(&files);
        let found = find_logs(Client::Codex, home.path(), Some(&home.path().join("moved")));
        assert_eq!(found, [1, 0].map(|index| home.path().join(files[index])));
    }
}
