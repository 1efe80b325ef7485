//! The few words of a call's output that say how it came out.

use std::sync::LazyLock;

use regex::Regex;

use super::Outcome;
use super::fields::{self, Field};
use crate::checkpoint::abridged::one_line;
use crate::text::pattern::pattern;

/// How many lines of a failure are kept. The first often names only what failed, and the next says why.
const ERROR_LINES: usize = 3;

static ERROR_LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:[Ee]rror|ERROR|Exception|fatal|panic)[:\[ ]|FAIL|panicked|No such file|not found|denied|\.[a-z]+:[0-9]+:(?:[0-9]+:)? ",
    )
});

static TOTALS_LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[0-9] (?:pass|fail|errors?|files? changed)|Tests run: |error(?:\[| TS)|^FAIL")
});

impl Outcome<'_> {
    /// Of a command: the first errors of a failure, or else the last line of totals, or else the last line.
    pub(crate) fn key_line(&self) -> String {
        let is_failure = self.status.is_failure();
        let mut from_error =
            self.lines().take_while(|_| is_failure).skip_while(|line| !ERROR_LINE.is_match(line));
        if let Some(first) = from_error.next() {
            let more = from_error.take(ERROR_LINES - 1).take_while(|line| line.starts_with([' ', '\t']));
            return [first]
                .into_iter()
                .chain(more)
                .map(|line| one_line(line, 200))
                .collect::<Vec<_>>()
                .join(" ⏎ ");
        }
        let totals = self.lines().rev().take(40).find(|line| TOTALS_LINE.is_match(line));
        one_line(
            totals.or_else(|| self.lines().next_back()).unwrap_or_default(),
            if is_failure { 200 } else { 90 },
        )
    }

    /// Of a command that changed something: the lines that name what it made, such as a commit or a URL.
    pub(crate) fn receipt(&self) -> String {
        let is_receipt = |line: &&str| {
            line.starts_with("http")
                || line.contains(" -> ")
                || (line.starts_with('[') && line.contains("] ") && names_a_commit(line))
        };
        let lines: Vec<String> = self
            .lines()
            .filter(is_receipt)
            .take(2)
            .map(|line| {
                // The command has the commit's message already.
                one_line(
                    line.split_inclusive(']').next().filter(|_| names_a_commit(line)).unwrap_or(line),
                    130,
                )
            })
            .collect();
        if self.status.is_failure() || lines.is_empty() {
            fields::telling(&self.output, &[]).unwrap_or_else(|| self.key_line())
        } else {
            lines.join(" ⏎ ")
        }
    }

    /// Of any other tool: the telling fields of JSON, or else its first `max_chars`.
    pub(crate) fn gist(&self, arguments: &[Field], max_chars: usize) -> String {
        fields::telling(&self.output, arguments).unwrap_or_else(|| {
            let output =
                self.output.trim_start_matches("<tool_use_error>").trim_end_matches("</tool_use_error>");
            one_line(output, max_chars)
        })
    }

    fn lines(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.output
            .split(['\n', '\r'])
            .filter(|line| line.contains(char::is_alphanumeric) && !["(no output)", "(empty)"].contains(line))
    }
}

/// Whether `line` opens like `[main 1a2b3c4] Fix it`.
fn names_a_commit(line: &str) -> bool {
    let hash = line.split(']').next().and_then(|label| label.rsplit(' ').next()).unwrap_or_default();
    hash.len() >= 7 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
}
