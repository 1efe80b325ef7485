//! The shortened forms of a person's message. Each has all of its rules.

use super::GAP;
use crate::checkpoint::ledger::dialogue::{Entry, PASTE_ENDS_CHARS};
use crate::checkpoint::read::rules::Bearing;

/// A message of up to this many bytes is shown whole even where only its rule is needed.
pub(super) const SHORT_MESSAGE_BYTES: usize = 300;

/// How much of a person's message is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    /// Only its rules.
    Least,
    /// All of it, or the ends and the rules of a paste.
    Usual,
    /// As much of a paste as there is room for.
    Most,
    /// It is the live request.
    Elsewhere,
}

impl Extent {
    /// How much must be shown of a later message that bears on a rule. A change need not be worded as a rule itself.
    pub(super) fn needed_for(bearing: Bearing) -> Self {
        match bearing {
            Bearing::Related => Self::Least,
            Bearing::Changes => Self::Usual,
        }
    }

    /// So much of `entry`, but of a paste no more than its ends.
    pub(super) fn text_of(self, entry: &Entry, hint: &str) -> String {
        match entry.rules.as_ref().filter(|_| self == Self::Least && entry.text.bytes() > SHORT_MESSAGE_BYTES)
        {
            Some(rules) => format!("{GAP} {} {GAP}", rules.sentences.join(" […] ")),
            None => usual_text(entry, hint),
        }
    }
}

/// A message whole, or the two ends of a paste.
pub(super) fn usual_text(entry: &Entry, hint: &str) -> String {
    with_hidden_rules(
        entry,
        entry.text.shortened(if entry.is_paste() { PASTE_ENDS_CHARS } else { usize::MAX }).show(hint),
    )
}

/// `text`, which is `entry` without its middle, with the rules of that middle after the line that marks the gap.
pub(super) fn with_hidden_rules(entry: &Entry, mut text: String) -> String {
    let hidden = entry.rules.iter().flat_map(|rules| &rules.sentences).filter(|rule| !text.contains(*rule));
    let lines: String = hidden.flat_map(|rule| [rule, "\n[…]\n"]).collect();
    let gap_end = text.rfind(" characters left out").and_then(|at| Some(at + text[at..].find("]\n")? + 2));
    text.insert_str(gap_end.unwrap_or(text.len()), &lines);
    text
}
