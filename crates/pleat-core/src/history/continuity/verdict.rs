//! Whether an alignment shows one conversation, or two that look alike.
//!
//! Two histories that differ only in a client's notes and clearings are as alike as two equal ones. Any greater
//! difference needs proof: something distinctive that the model said *after* it, and that both have. A model does
//! not answer two different histories with the same call ids or the same paragraph.

use std::sync::LazyLock;

use regex::Regex;

use super::{Alignment, Change, EditedHistory, Revision};
use crate::history::item::Item;
use crate::history::message::{Part, Role};
use crate::text::pattern::pattern;

/// The bytes of the model's own that prove two histories to be one.
const PROOF: usize = 100;
/// A call id of this length is random, and so is proof by itself.
const RANDOM_ID: usize = 16;
/// A client says within this many bytes that a text is its summary.
const INTRODUCTION: usize = 400;

static INTRODUCES_A_SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) being\ continued | (?:previous|earlier|prior)\ (?:conversation|context|messages|session)
        | conversation[_\ ](?:so\ far|history|summary) | ^\W*summary\b | summary\ of\ (?:the|our|earlier|previous)
        | <summary> | <state_snapshot> | what\ did\ we\ do\ so\ far | started\ to\ solve\ this\ problem",
    )
});

/// What a request is to an earlier history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Its next request.
    Continues,
    /// Its next request, after the client put a summary of its own in place of the old part.
    Summarizes,
    /// Perhaps its next request, but nothing proves that.
    Unproven,
    /// Another conversation, or another branch.
    Differs,
}

impl Alignment {
    /// What the request is to `history`. Replies before the position `witnessed` came with the history's first
    /// request, so they may be examples that many share. With `demands_proof`, even a slight difference needs it.
    pub fn verdict(&self, history: &EditedHistory, witnessed: usize, demands_proof: bool) -> Verdict {
        let first = |least: Change| self.revisions.iter().find(|revision| revision.change >= least);
        let slid = self.revisions.iter().rfind(|revision| revision.change == Change::Window);
        let last_reply = history.items.iter().rposition(|item| item.reply_id().is_some());
        let rewords_the_newest = self.revisions.last().is_some_and(|last| Some(last.position) > last_reply)
            && self
                .revisions
                .iter()
                .any(|it| it.change >= Change::Extended && Some(it.position) > last_reply);
        if self.pairs.is_empty() || rewords_the_newest {
            return Verdict::Differs;
        }

        let is_proven_from = |position: usize| self.proof(history, position) >= PROOF;
        if let Some(slid) = slid
            && self
                .revisions
                .iter()
                .any(|revision| revision.position <= slid.position + 1 && adds_a_summary(revision))
        {
            return if is_proven_from(witnessed) { Verdict::Summarizes } else { Verdict::Differs };
        }
        let proof_needed_from = match (first(Change::Extended), slid) {
            (Some(reworded), _) if self.keeps_most_inputs(history) => Some(reworded.position.max(witnessed)),
            (Some(_), _) => return Verdict::Differs,
            (None, _) if demands_proof => Some(witnessed),
            (None, Some(_)) => Some(0),
            (None, None) => first(Change::Inserted).map(|_| 0),
        };
        if proof_needed_from.is_none_or(is_proven_from) { Verdict::Continues } else { Verdict::Unproven }
    }

    /// How far the request is from the history. Of several that it could continue, it continues the nearest.
    pub fn distance(&self) -> (usize, usize) {
        let serious = self.revisions.iter().filter(|revision| revision.change.outdates_the_ledger());
        (serious.count(), self.revisions.len())
    }

    /// How much that both have was made by the model, from `position` on. It stops counting once that is enough.
    fn proof(&self, history: &EditedHistory, position: usize) -> usize {
        let is_reworded = |at: &usize| {
            let found = self.revisions.binary_search_by_key(at, |revision| revision.position);
            found.map(|index| &self.revisions[index]).is_ok_and(|revision| {
                revision.change >= Change::Extended || is_signed_anew(revision, &history.items[*at])
            })
        };
        let shared = self.pairs.iter().rev().map(|(at, _)| *at).take_while(|at| *at >= position);
        let replies = shared.filter(|at| history.items[*at].reply_id().is_some() && !is_reworded(at));
        let (mut seen, mut bytes) = (Vec::new(), 0);
        for item in replies.map(|at| &history.items[at]).take(PROOF) {
            // A stock reply proves no more for being given twice.
            if bytes < PROOF && !seen.contains(&item.reply_id()) {
                seen.push(item.reply_id());
                bytes += item.message().parts.iter().map(distinctive_bytes).sum::<usize>();
            }
        }
        bytes
    }

    fn keeps_most_inputs(&self, history: &EditedHistory) -> bool {
        let inputs =
            self.pairs.iter().filter(|(position, _)| history.items[*position].role() != Role::Assistant);
        2 * self.revisions.iter().filter(|revision| revision.change >= Change::Extended).count()
            <= inputs.count()
    }
}

/// The index of the message with which a client introduces its own summary, before the model's first reply.
pub fn summary_position(items: &[Item]) -> Option<usize> {
    let opening = items.iter().take_while(|item| item.role() != Role::Assistant).count();
    items[..opening].iter().rposition(introduces_a_summary)
}

fn introduces_a_summary(item: &Item) -> bool {
    let introduces =
        |text: &str| INTRODUCES_A_SUMMARY.is_match(&text[..text.floor_char_boundary(INTRODUCTION)]);
    item.message().texts().any(introduces)
}

/// Whether `reply` came again with other thinking. Where calls have no ids, only that shows that the model has given
/// the same answer twice.
fn is_signed_anew(revision: &Revision, reply: &Item) -> bool {
    reply.pairs_by_name() && reply.has_thinking() && revision.sent.iter().any(Item::has_thinking)
}

fn adds_a_summary(revision: &Revision) -> bool {
    revision.change >= Change::Inserted && revision.sent.iter().any(introduces_a_summary)
}

fn distinctive_bytes(part: &Part) -> usize {
    match part {
        Part::Call(call) if call.id.len() >= RANDOM_ID => PROOF,
        Part::Call(_) | Part::Text(_) => part.text().len(),
        _ => 0,
    }
}
