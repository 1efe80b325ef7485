//! The files that the agent read or changed, over all folds.

use serde::{Deserialize, Serialize};

use super::file_text::FileText;
use super::{Step, recency_weight};
use crate::checkpoint::read::tools::{Operation, Outcome, has_extension, is_unchanged_notice};

const MAX_FILES: usize = 400;
const PATH_BYTES: usize = 400;
/// About twice what the largest working set shows.
const CONTENT_BYTES: usize = 200_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Files {
    /// The most recently used is last.
    known: Vec<File>,
    forgotten: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct File {
    pub(crate) path: String,
    pub(crate) is_deleted: bool,
    pub(crate) contents: FileText,
    /// The latest steps at which it was read, and changed.
    reads: Vec<Step>,
    changes: Vec<Step>,
}

impl Files {
    /// Records what `operation` did, given that the call was not refused.
    pub(crate) fn apply(&mut self, operation: &Operation, outcome: &Outcome<'_>, now: Step) {
        if operation.path().is_some_and(|path| path.len() > PATH_BYTES || path.contains('\n')) {
            return;
        }
        match operation {
            Operation::Read { path, range } => {
                let file = self.move_to_newest(path);
                push_recent(&mut file.reads, now);
                if is_unchanged_notice(&outcome.output) {
                    file.contents.see_again(now);
                } else if let Some((passages, is_whole)) = range.map(|range| range.passages(&outcome.output))
                {
                    file.contents.read(&passages, is_whole, now);
                }
            }
            Operation::Write { path, text } => self.change(path, now).contents.write(text, now),
            Operation::Edit { path, hunks } => {
                if let Some(path) = path.clone().or_else(|| Some(self.known.last()?.path.clone())) {
                    self.change(&path, now).contents.edit(hunks, now);
                }
            }
            Operation::Move { from, to } => self.rename(from, to, now),
            Operation::Delete { path } => {
                for file in
                    self.known.iter_mut().filter(|file| file.is_at(path) || file.below(path).is_some())
                {
                    (file.is_deleted, file.contents) = (true, FileText::default());
                    push_recent(&mut file.changes, now);
                }
            }
            _ => {}
        }
        if self.known.len() > MAX_FILES {
            let least = self.known[..MAX_FILES].iter().position(|file| !file.is_changed() || file.is_deleted);
            self.known.remove(least.unwrap_or(0));
            self.forgotten += 1;
        }
    }

    /// Records a change that may or may not have been made: one in a script that failed, or with no result.
    pub(crate) fn mark_uncertain(&mut self, operation: &Operation) {
        let path = operation.path().filter(|_| !matches!(operation, Operation::Read { .. }));
        if let Some(at) = path.and_then(|path| self.position(path)) {
            self.known[at].contents.mark_uncertain();
        }
    }

    /// Forgets the text of the files of least interest, until the rest is within the limit.
    pub(crate) fn trim(&mut self, now: Step) {
        let mut files: Vec<&mut File> =
            self.known.iter_mut().filter(|file| !file.contents.runs.is_empty()).collect();
        // Interest is never negative, so its bits sort as it does.
        files.sort_by_cached_key(|file| std::cmp::Reverse(file.interest(now).to_bits()));
        let mut left = CONTENT_BYTES;
        for file in files {
            file.contents.runs.retain(|run| left.checked_sub(run.bytes()).map(|rest| left = rest).is_some());
        }
    }

    pub(crate) fn newest_first(&self) -> impl Iterator<Item = &File> {
        self.known.iter().rev()
    }

    /// How many files were dropped to keep the ledger within its bounds.
    pub(crate) fn forgotten(&self) -> usize {
        self.forgotten
    }

    /// The fullest known spelling of `path`.
    pub(crate) fn spelling<'a>(&'a self, path: &'a str) -> &'a str {
        self.position(path).map_or(path, |at| &self.known[at].path)
    }

    fn position(&self, path: &str) -> Option<usize> {
        let exact = self.known.iter().rposition(|file| file.path == path);
        exact.or_else(|| self.known.iter().rposition(|file| file.is_at(path)))
    }

    fn move_to_newest(&mut self, path: &str) -> &mut File {
        let mut file = self.position(path).map(|at| self.known.remove(at)).unwrap_or_default();
        if path.len() > file.path.len() {
            file.path = path.to_owned();
        }
        file.is_deleted = false;
        self.known.push_mut(file)
    }

    fn change(&mut self, path: &str, now: Step) -> &mut File {
        let file = self.move_to_newest(path);
        push_recent(&mut file.changes, now);
        file
    }

    fn rename(&mut self, from: &str, to: &str, now: Step) {
        let mut is_directory = false;
        for file in &mut self.known {
            if let Some(path) = file.below(from).map(|rest| format!("{to}/{rest}")) {
                (file.path, is_directory) = (path, true);
            }
        }
        if !is_directory && (has_extension(to) || self.position(from).is_some()) {
            let moved = self.position(from).map(|at| self.known.remove(at)).unwrap_or_default();
            self.change(to, now).contents = moved.contents;
        }
    }
}

/// Adds `now` to a list of the latest few steps.
fn push_recent(steps: &mut Vec<Step>, now: Step) {
    if steps.len() >= 8 {
        steps.remove(0);
    }
    steps.push(now);
}

impl File {
    pub(crate) fn is_changed(&self) -> bool {
        !self.changes.is_empty()
    }

    /// How likely the agent is to come back to the file: each use counts, a change more, and all fade.
    pub(crate) fn interest(&self, now: Step) -> f64 {
        let sum = |steps: &[Step]| steps.iter().map(|step| recency_weight(now, *step, 20.0)).sum::<f64>();
        sum(&self.changes) + 0.5 * sum(&self.reads)
    }

    /// Whether `path` names this file. An agent spells one file both in full and from its working directory.
    pub(crate) fn is_at(&self, path: &str) -> bool {
        let ends_with = |full: &str, relative: &str| {
            full.starts_with('/') && full.strip_suffix(relative).is_some_and(|rest| rest.ends_with('/'))
        };
        self.path == path || ends_with(&self.path, path) || ends_with(path, &self.path)
    }

    fn below(&self, directory: &str) -> Option<&str> {
        self.path.strip_prefix(directory)?.strip_prefix('/')
    }
}
