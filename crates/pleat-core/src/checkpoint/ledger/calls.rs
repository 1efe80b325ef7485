//! Commands and look-ups, each once, with how it last ended.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Step;
use crate::checkpoint::abridged::one_line;
use crate::checkpoint::read::tools::{Outcome, Status};

const MAX_CALLS: usize = 80;
const MAX_TOOLS: usize = 100;
const COMMAND_CHARS: usize = 220;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Calls {
    /// Oldest first.
    #[serde(rename = "made")]
    records: Vec<CallRecord>,
    forgotten: usize,
    /// How often each tool was called.
    tools: BTreeMap<String, usize>,
}

/// A call, with all its repeats.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CallRecord {
    /// The command, or the tool with its arguments.
    pub(crate) line: String,
    pub(crate) status: Status,
    /// The line of the output that says most.
    #[serde(rename = "gist")]
    pub(crate) key_line: String,
    last: Step,
    times: u32,
    #[serde(rename = "only_looks")]
    is_read_only: bool,
}

impl Calls {
    pub(crate) fn count_tool(&mut self, name: &str) {
        let name = one_line(name, 80);
        if self.tools.len() < MAX_TOOLS || self.tools.contains_key(&name) {
            *self.tools.entry(name).or_default() += 1;
        }
    }

    pub(crate) fn note_command(
        &mut self,
        command: &str,
        is_read_only: bool,
        outcome: &Outcome<'_>,
        now: Step,
    ) {
        let line = command_line(command);
        let key_line =
            if is_read_only && !outcome.status.is_failure() { String::new() } else { outcome.key_line() };
        self.note(CallRecord {
            line,
            status: outcome.status.clone(),
            key_line,
            last: now,
            times: 1,
            is_read_only,
        });
    }

    /// Notes a call that is not a command and changed nothing.
    pub(crate) fn note_other(&mut self, line: String, status: Status, key_line: String, now: Step) {
        self.note(CallRecord { line, status, key_line, last: now, times: 1, is_read_only: true });
    }

    /// Brings a command that was left running up to date.
    pub(crate) fn note_poll(&mut self, session: &str, outcome: &Outcome<'_>) {
        let running = Status::Running(session.to_owned());
        if let Some(record) = self.records.iter_mut().rfind(|record| record.status == running) {
            (record.status, record.key_line) = (outcome.status.clone(), outcome.key_line());
        }
    }

    fn note(&mut self, mut record: CallRecord) {
        let plain = without_output_filters(&record.line);
        let is_the_same =
            |it: &CallRecord| it.line.starts_with(plain) && without_output_filters(&it.line) == plain;
        if let Some(at) = self.records.iter().position(is_the_same) {
            record.times = self.records.remove(at).times.saturating_add(1);
        }
        self.records.push(record);
        if self.records.len() > MAX_CALLS
            && let Some(least) = (0..MAX_CALLS).min_by_key(|at| self.records[*at].worth())
        {
            self.records.remove(least);
            self.forgotten += 1;
        }
    }

    pub(crate) fn newest_first(&self) -> impl Iterator<Item = &CallRecord> {
        self.records.iter().rev()
    }

    /// How many calls were dropped to keep the ledger within its bounds.
    pub(crate) fn forgotten(&self) -> usize {
        self.forgotten
    }

    pub(crate) fn counts_by_tool(&self) -> &BTreeMap<String, usize> {
        &self.tools
    }
}

impl CallRecord {
    /// Whether it only says that the agent looked somewhere. What it found there is among the names.
    pub(crate) fn says_little(&self) -> bool {
        self.is_read_only && self.key_line.is_empty() && !self.status.is_failure()
    }

    /// Recency, with credit for the commands that an agent comes back to (the build, the tests) and none for
    /// a read-only one, whose findings are among the names.
    pub(crate) fn worth(&self) -> u64 {
        let credit = if self.is_read_only { 0 } else { 60 + 40 * u64::from(self.times.clamp(1, 6) - 1) };
        u64::from(self.last) + credit
    }
}

/// A command on one line, after a prompt.
pub(super) fn command_line(command: &str) -> String {
    let command = without_commit_body(command).unwrap_or_else(|| command.to_owned());
    // These lines only quote a commit's message.
    let command = command.replace("\"$(cat <<'EOF'\n", "\"").replace("\nEOF\n)\"", "\"");
    let lines: Vec<&str> = command.lines().filter(|line| !line.trim().is_empty()).take(20).collect();
    let line = lines.join(" ⏎ ");
    // The files that a commit stages are listed elsewhere, and would leave no room for its message.
    let staged = line
        .split_once("git add ")
        .and_then(|(before, rest)| Some((before, rest.split_once(" && git commit")?)));
    match staged.filter(|(_, (files, _))| files.len() > 40 && !files.contains('&')) {
        Some((before, (_, rest))) => {
            format!("$ {}", one_line(&format!("{before}git add … && git commit{rest}"), COMMAND_CHARS))
        }
        None => format!("$ {}", one_line(&line, COMMAND_CHARS)),
    }
}

/// `command` with only the subject of its commit's message, so that what it does after the commit can be seen.
fn without_commit_body(command: &str) -> Option<String> {
    let (before, rest) = command.split_once("<<'EOF'\n")?;
    let (message, after) = rest.split_once("\nEOF")?;
    let (subject, _) = message.split_once('\n')?;
    before
        .lines()
        .next_back()?
        .contains(" commit ")
        .then(|| format!("{before}<<'EOF'\n{subject} …\nEOF{after}"))
}

/// A command without what only filters its output, so that `make | tail -5` and `make | head` are one.
fn without_output_filters(line: &str) -> &str {
    let end = [" 2>&1", " | tail", " | head"].iter().filter_map(|filter| line.find(filter)).min();
    end.filter(|end| !line[*end..].contains(['⏎', ';']) && !line[*end..].contains("&&"))
        .map_or(line, |end| &line[..end])
}
