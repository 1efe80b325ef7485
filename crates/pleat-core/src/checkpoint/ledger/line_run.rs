//! A run of exact lines from a file, and the replacement of text within it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize, Serializer};

use super::Step;
use crate::checkpoint::read::tools::HunkMatch;

/// The most that is kept of one file.
pub(crate) const FILE_BYTES: usize = 120_000;

/// Lines that follow one another in the file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LineRun {
    pub(crate) first_line: Option<usize>,
    /// Whether a change that could not be followed may have moved it from `first_line`.
    pub(crate) may_have_moved: bool,
    pub(crate) lines: Vec<FileLine>,
    pub(crate) may_be_outdated: bool,
}

/// One line of a file. It is stored as a bare list, since there are thousands.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct FileLine {
    pub(crate) text: String,
    /// When it was last in view.
    pub(crate) seen: Step,
    /// When an edit last touched it; 0 for never.
    pub(crate) edited: Step,
}

impl FileLine {
    pub(crate) fn new(text: &str, seen: Step, edited: Step) -> Self {
        Self { text: text.to_owned(), seen, edited }
    }
}

impl Serialize for FileLine {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.text, self.seen, self.edited).serialize(serializer)
    }
}

/// Whether a line is likely to occur only once, so that finding it locates a place in the file.
pub(crate) fn is_distinctive_line(line: &str) -> bool {
    line.trim().len() >= 20
}

impl LineRun {
    /// What a stored line takes beyond its text.
    pub(crate) const LINE_OVERHEAD: usize = 12;

    pub(crate) fn bytes(&self) -> usize {
        self.lines.iter().map(|line| line.text.len() + Self::LINE_OVERHEAD).sum()
    }

    pub(crate) fn last_seen(&self) -> Step {
        self.lines.iter().map(|line| line.seen).max().unwrap_or(0)
    }

    pub(crate) fn split_off(&mut self, at: usize) -> Self {
        let first_line = self.first_line.map(|first| first.saturating_add(at));
        Self { first_line, lines: self.lines.split_off(at), ..*self }
    }

    /// Whether its line numbers are known for certain.
    pub(crate) fn is_placed(&self) -> bool {
        self.first_line.is_some() && !self.may_have_moved
    }

    /// Whether `old` could reach into this run from before it or from after it, or span it.
    pub(crate) fn holds_part_of(&self, old: &[&str]) -> bool {
        let agree = |lines: &[FileLine], old: &[&str]| {
            let holds = |(line, old): (&FileLine, &&str)| line.text.contains(old.trim());
            lines.iter().zip(old).all(holds) && old.iter().take(lines.len()).any(|old| !old.trim().is_empty())
        };
        (1..old.len()).any(|split| {
            let end = self.lines.len().checked_sub(split).map(|from| &self.lines[from..]);
            end.is_some_and(|end| agree(end, old)) || agree(&self.lines, &old[split..])
        })
    }

    /// The index of the first line, at or after `from`, at which `old` matches.
    pub(crate) fn find(&self, matching: HunkMatch, old: &[&str], from: usize) -> Option<usize> {
        let last = old.len().checked_sub(1)?;
        let matches = |(at, (line, old)): (usize, (&FileLine, &&str))| match at {
            _ if matching == HunkMatch::NextLines => line.text.trim() == old.trim(),
            0 if last == 0 => line.text.contains(old),
            0 => line.text.ends_with(old),
            _ if at == last => line.text.starts_with(old),
            _ => line.text == *old,
        };
        let mut windows = self.lines.get(from..)?.windows(old.len());
        windows.position(|lines| lines.iter().zip(old).enumerate().all(matches)).map(|at| from + at)
    }

    /// Replaces the match that starts in line `at`, and returns the index of the line after it.
    pub(crate) fn replace(
        &mut self,
        matching: HunkMatch,
        at: usize,
        old: &[&str],
        new: &[&str],
        now: Step,
    ) -> usize {
        let end = if matching == HunkMatch::Everywhere { self.lines.len() } else { at + old.len() };
        let before: Vec<FileLine> = self.lines.drain(at..end).collect();
        let joined = before.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
        let (old_text, new_text) = (old.join("\n"), new.join("\n"));
        let most = if matching == HunkMatch::Everywhere { FILE_BYTES / new_text.len().max(1) + 1 } else { 1 };
        let replaced = joined.replacen(&old_text, &new_text, most);
        let texts: Vec<&str> = match matching {
            HunkMatch::NextLines if old == new => joined.split('\n').collect(),
            HunkMatch::NextLines => new.to_vec(),
            _ => replaced.split('\n').collect(),
        };
        // A replacement everywhere leaves most lines as they were, and no fresher.
        let untouched: HashMap<&str, &FileLine> = before
            .iter()
            .filter(|_| matching == HunkMatch::Everywhere)
            .map(|line| (line.text.as_str(), line))
            .collect();
        let line = |text: &&str| {
            untouched.get(text).map_or_else(|| FileLine::new(text, now, now), |line| (*line).clone())
        };
        self.lines.splice(at..at, texts.iter().map(line));
        at + texts.len()
    }
}
