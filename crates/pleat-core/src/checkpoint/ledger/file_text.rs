//! What is known of one file's text: runs of exact lines, kept up to date as it is read and edited.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::Step;
use super::line_run::{FILE_BYTES, FileLine, LineRun, is_distinctive_line};
use crate::checkpoint::read::tools::{Hunk, HunkMatch, Passage};

/// Longer lines are data or generated code, and end a run.
const LINE_BYTES: usize = 1_000;
const MAX_RUNS: usize = 48;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct FileText {
    pub(crate) runs: Vec<LineRun>,
}

impl FileText {
    /// Replaces all that is known by `text`.
    pub(crate) fn write(&mut self, text: &str, now: Step) {
        let whole = Passage { first_line: Some(1), lines: text.split_terminator('\n').collect() };
        self.read(&[whole], true, now);
    }

    /// Takes in what a read showed. If that was the whole file, nothing older is kept.
    pub(crate) fn read(&mut self, passages: &[Passage<'_>], is_whole: bool, now: Step) {
        let edited = self.lines().filter(|line| line.edited > 0 && is_distinctive_line(&line.text));
        let edited: HashMap<&str, Step> = edited.map(|line| (line.text.as_str(), line.edited)).collect();
        let line = |text: &str| FileLine::new(text, now, edited.get(text).copied().unwrap_or(0));
        let fresh = runs_of(passages, line);
        if is_whole {
            self.runs.clear();
        }
        fresh.into_iter().for_each(|run| self.insert(run));
        self.trim();
    }

    /// Notes that a client has vouched for the known lines instead of showing them again.
    pub(crate) fn see_again(&mut self, now: Step) {
        self.runs.iter_mut().flat_map(|run| &mut run.lines).for_each(|line| line.seen = now);
    }

    /// Applies an edit to the known lines. With no hunks, the change is unknown.
    pub(crate) fn edit(&mut self, hunks: &[Hunk], now: Step) {
        if hunks.is_empty() {
            self.mark_uncertain();
        }
        let mut cursor = (0, 0);
        for hunk in hunks {
            let (old, new) = (hunk.lines(&hunk.old), hunk.lines(&hunk.new));
            match self.apply(hunk.matching, &old, &new, cursor, now) {
                Some(end) if hunk.matching == HunkMatch::NextLines => cursor = end,
                Some(_) => {}
                None if old == new => {}
                None => self.apply_unlocated(&old, &new, now),
            }
            self.trim();
        }
    }

    /// Notes that the file may have changed anywhere.
    pub(crate) fn mark_uncertain(&mut self) {
        self.runs.iter_mut().for_each(|run| (run.may_be_outdated, run.may_have_moved) = (true, true));
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = &FileLine> {
        self.runs.iter().flat_map(|run| &run.lines)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.runs.iter().map(LineRun::bytes).sum()
    }

    /// Puts `fresh` in the place of what older runs say about the same lines, joined to those that agree.
    fn insert(&mut self, mut fresh: LineRun) {
        let texts: HashSet<&str> = fresh.lines.iter().map(|line| line.text.as_str()).collect();
        self.runs.retain(|old| {
            old.first_line.is_some() || old.lines.iter().any(|line| !texts.contains(&*line.text))
        });
        for mut old in std::mem::take(&mut self.runs) {
            let Some((old_start, start)) = old.first_line.zip(fresh.first_line) else {
                self.runs.push(old);
                continue;
            };
            let from = start.saturating_sub(old_start).min(old.lines.len());
            let to = start.saturating_add(fresh.lines.len()).saturating_sub(old_start).min(old.lines.len());
            let adjoins = old_start.saturating_add(old.lines.len()) == start
                || start.saturating_add(fresh.lines.len()) == old_start;
            if from == to && (!adjoins || old.may_have_moved) {
                self.runs.push(old);
                continue;
            }
            let mut overlap = old.lines[from..to].iter().zip(&fresh.lines[old_start.saturating_sub(start)..]);
            let agrees = !old.may_be_outdated && overlap.all(|(old, new)| old.text == new.text);
            let is_confirmed =
                !old.may_have_moved || old.lines[from..to].iter().any(|line| is_distinctive_line(&line.text));
            let after = old.split_off(to);
            old.lines.truncate(from);
            if agrees && is_confirmed {
                fresh.lines.splice(..0, old.lines);
                fresh.lines.extend(after.lines);
                fresh.first_line = Some(start.min(old_start));
            } else {
                self.runs.extend([old, after].into_iter().filter(|run| !run.lines.is_empty()));
            }
        }
        self.runs.push(fresh);
        self.runs.sort_by_key(|run| run.first_line.unwrap_or(usize::MAX));
    }

    /// Makes the replacement in the runs that hold all of `old`, and returns where the first one ends.
    fn apply(
        &mut self,
        matching: HunkMatch,
        old: &[&str],
        new: &[&str],
        cursor: LinePosition,
        now: Step,
    ) -> Option<LinePosition> {
        let mut changed: Vec<LinePosition> = Vec::new();
        let (mut growth, mut is_placed, mut is_numbered) = (0, false, false);
        for (index, run) in self.runs.iter_mut().enumerate() {
            run.first_line = run.first_line.map(|line| line.saturating_add_signed(growth));
            // A patch changes one place, after the hunk before. A run with no number may be a copy of that place.
            if matching == HunkMatch::NextLines
                && run.first_line.is_some()
                && (index < cursor.0 || is_numbered)
            {
                continue;
            }
            let Some(at) = run.find(matching, old, if index == cursor.0 { cursor.1 } else { 0 }) else {
                continue;
            };
            // A few common lines may as well stand in a part of the file that was never read.
            let is_vague =
                matching == HunkMatch::NextLines && !old.iter().any(|line| is_distinctive_line(line));
            run.may_be_outdated |= is_vague && run.first_line != Some(1) && old != new;
            let length = run.lines.len();
            changed.push((index, run.replace(matching, at, old, new, now)));
            is_numbered |= run.first_line.is_some();
            if run.is_placed() {
                (growth, is_placed) = (growth + run.lines.len() as isize - length as isize, true);
            }
        }
        for (index, run) in self.runs.iter_mut().enumerate().filter(|_| old != new) {
            let may_overlap = !(is_placed && run.is_placed()) && changed.iter().all(|place| place.0 != index);
            run.may_be_outdated |= may_overlap && run.holds_part_of(old);
            run.may_have_moved |= old.len() != new.len() && (!is_placed || matching == HunkMatch::Everywhere);
        }
        changed.first().copied()
    }

    /// Records an edit whose place was not found: the new text is certain, and any run that shares a line with
    /// the old text may be outdated.
    fn apply_unlocated(&mut self, old: &[&str], new: &[&str], now: Step) {
        let replaced: HashSet<&str> =
            old.iter().copied().filter(|line| is_distinctive_line(line)).map(str::trim).collect();
        for run in &mut self.runs {
            run.may_be_outdated |=
                old.is_empty() || run.lines.iter().any(|line| replaced.contains(line.text.trim()));
        }
        let passage = Passage { first_line: None, lines: new.to_vec() };
        self.runs.extend(runs_of(&[passage], |text| FileLine::new(text, now, now)));
    }

    /// Drops the runs that were seen longest ago, until the rest is within the limits.
    fn trim(&mut self) {
        self.runs.retain(|run| !run.lines.is_empty());
        while self.runs.len() > MAX_RUNS || self.bytes() > FILE_BYTES + FILE_BYTES / 2 {
            let Some(oldest) = (0..self.runs.len()).min_by_key(|at| self.runs[*at].last_seen()) else {
                break;
            };
            self.runs.remove(oldest);
        }
    }
}

/// A run's index, and a line's index in it.
type LinePosition = (usize, usize);

/// The passages as runs, without overlong lines and up to the limit for one file.
fn runs_of(passages: &[Passage<'_>], line: impl Fn(&str) -> FileLine) -> Vec<LineRun> {
    let (mut runs, mut bytes) = (Vec::new(), 0);
    for passage in passages {
        let mut first_line = passage.first_line;
        for texts in passage.lines.split(|text| text.len() > LINE_BYTES) {
            let kept = texts.iter().take_while(|text| {
                bytes += text.len() + LineRun::LINE_OVERHEAD;
                bytes <= FILE_BYTES
            });
            let lines: Vec<FileLine> = kept.map(|text| line(text)).collect();
            if !lines.is_empty() && runs.len() < MAX_RUNS {
                runs.push(LineRun { first_line, lines, ..LineRun::default() });
            }
            first_line = first_line.map(|first| first.saturating_add(texts.len() + 1));
        }
    }
    runs
}

impl Hunk {
    /// One side of the hunk as lines. Outside a patch, the first and the last may be parts of lines.
    fn lines<'a>(&self, side: &'a str) -> Vec<&'a str> {
        match self.matching {
            HunkMatch::NextLines => side.split_terminator('\n').collect(),
            _ if side.is_empty() => Vec::new(),
            _ => side.split('\n').collect(),
        }
    }
}
