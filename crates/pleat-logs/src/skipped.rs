//! The account of what a log held that its request does not.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// How many line numbers are kept for each kind.
const LINES_KEPT: usize = 5;

/// Why a line of a log, or a part of one, is not in the request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    /// Not JSON, as a crash in the middle of a write leaves it.
    Torn,
    /// A record or block of a type or shape that the reader does not know.
    Unknown,
    /// A record whose parent is missing or is its own descendant. It is joined to the record before it.
    BrokenLink,
    /// A second copy of a record or a result.
    Duplicate,
    /// On a branch that the user left by rewinding.
    OffBranch,
    /// Part of a subagent's conversation.
    Sidechain,
    /// The client's own summary of history that the request holds in full.
    ClientSummary,
    /// A call that never got its result.
    UnansweredCall,
    /// A result without its call.
    OrphanResult,
    /// Thinking that a provider would refuse: unsigned, empty, or followed by nothing.
    UnusableThinking,
    /// A message or text block with nothing in it.
    Empty,
    /// The assistant's last words, which a request cannot end with.
    ClosingReply,
    /// The client's own records: events, settings, snapshots, hook output, error notices.
    Bookkeeping,
}

impl Skip {
    /// Whether this points at a damaged or unfamiliar log, and so deserves a warning.
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Torn | Self::Unknown | Self::BrokenLink)
    }

    fn label(self) -> &'static str {
        match self {
            Self::Torn => "torn lines",
            Self::Unknown => "unknown records",
            Self::BrokenLink => "broken parent links",
            Self::Duplicate => "duplicates",
            Self::OffBranch => "records off the main branch",
            Self::Sidechain => "subagent records",
            Self::ClientSummary => "client summaries",
            Self::UnansweredCall => "calls without a result",
            Self::OrphanResult => "results without a call",
            Self::UnusableThinking => "unusable thinking",
            Self::Empty => "empty content",
            Self::ClosingReply => "closing reply",
            Self::Bookkeeping => "bookkeeping records",
        }
    }
}

/// How often one kind was met, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Occurrences {
    /// How many records or blocks.
    count: usize,
    /// The first few lines that hold one, in order.
    first_lines: Vec<usize>,
    #[serde(skip)]
    has_more_lines: bool,
}

/// What was left out of a log, by kind. Prints one line for each kind, faults first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Skipped(BTreeMap<Skip, Occurrences>);

impl Skipped {
    /// Whether nothing was left out.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many of one kind were left out.
    pub fn count(&self, kind: Skip) -> usize {
        self.0.get(&kind).map_or(0, |occurrences| occurrences.count)
    }

    /// Only the kinds that deserve a warning.
    pub fn faults(&self) -> Self {
        let mut faults = self.clone();
        faults.0.retain(|kind, _| kind.is_fault());
        faults
    }

    /// What is left out of a body that has its closing reply.
    #[must_use]
    pub fn but_for_closing_reply(mut self) -> Self {
        self.0.remove(&Skip::ClosingReply);
        self
    }

    pub(crate) fn note(&mut self, kind: Skip, line: usize) {
        let occurrences = self.0.entry(kind).or_default();
        occurrences.count += 1;
        if let Err(at) = occurrences.first_lines.binary_search(&line) {
            occurrences.first_lines.insert(at, line);
            occurrences.has_more_lines |= occurrences.first_lines.len() > LINES_KEPT;
            occurrences.first_lines.truncate(LINES_KEPT);
        }
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (kind, occurrences)) in self.0.iter().enumerate() {
            let lines: Vec<String> = occurrences.first_lines.iter().map(usize::to_string).collect();
            let separator = if index == 0 { "" } else { "\n" };
            let noun = if lines.len() == 1 { "line" } else { "lines" };
            let more = if occurrences.has_more_lines { ", …" } else { "" };
            write!(
                f,
                "{separator}{}: {} ({noun} {}{more})",
                kind.label(),
                occurrences.count,
                lines.join(", ")
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_report_counts_everything_and_names_the_first_lines() {
        let mut skipped = Skipped::default();
        (1..=7).rev().for_each(|line| skipped.note(Skip::Bookkeeping, line));
        skipped.note(Skip::Torn, 9);
        assert_eq!(
            skipped.to_string(),
            "torn lines: 1 (line 9)\nbookkeeping records: 7 (lines 1, 2, 3, 4, 5, …)"
        );
        assert_eq!(
            serde_json::to_string(&skipped.faults()).unwrap(),
            r#"{"torn":{"count":1,"first_lines":[9]}}"#
        );
    }
}
