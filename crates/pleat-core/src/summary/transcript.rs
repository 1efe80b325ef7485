//! Writes items out for a summarizer: who said what, with no thinking, no secrets and no way to forge a fence.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::Tokens;
use crate::history::item::Item;
use crate::history::message::{Call, Message, Part, Role};
use crate::text::clip::clip;
use crate::text::count::{TokenCounter, tokens};
use crate::text::pattern::pattern;
use crate::text::secrets::mask;

/// A narrative needs what a tool was asked and how it answered, not all that it printed.
const RESULT_BUDGET: Tokens = Tokens(1_000);
const ARGUMENT_BUDGET: Tokens = Tokens(400);
/// Under this, an entry is little but its fence and the mark of its gap.
const SMALLEST_ENTRY: Tokens = Tokens(100);
const GAP_NOTE: &str = "not shown";

/// About the size of the transcript of `items`, found without writing it.
pub fn transcript_size(counter: &dyn TokenCounter, items: &[Item]) -> Tokens {
    let size = |item: &Item| match item.answers().len() {
        0 => item.tokens(counter) - item.media_tokens(),
        results => item.tokens(counter).min(RESULT_BUDGET * results as u64),
    };
    items.iter().map(size).sum()
}

/// The transcript of `messages`, in order, in pieces of at most `chunk` tokens.
pub fn transcripts(
    counter: &dyn TokenCounter,
    messages: impl Iterator<Item = Message>,
    chunk: Tokens,
) -> Vec<String> {
    let writer = Writer { counter, entry_budget: chunk };
    let (mut chunks, mut room) = (Vec::<String>::new(), Tokens::ZERO);
    for (entry, size) in messages.flat_map(|message| writer.entries(&message)) {
        match chunks.last_mut() {
            Some(last) if size <= room => last.push_str(&entry),
            _ => {
                chunks.push(entry);
                room = chunk;
            }
        }
        room = room - size;
    }
    chunks
}

/// One transcript of at most `budget` tokens. Whole entries go, so that every fence closes: first tools' output,
/// and then the middle.
pub fn excerpt(counter: &dyn TokenCounter, messages: &[Message], budget: Tokens) -> Option<String> {
    let gap = |count: usize| format!("[{count} entries {GAP_NOTE}]\n");
    let room = budget - tokens(counter, &gap(usize::MAX));
    let share = (room * 2 / messages.len() as u64).max(SMALLEST_ENTRY).min(room / 3);
    let writer = Writer { counter, entry_budget: share };
    let mut entries: Vec<_> = messages.iter().flat_map(|message| writer.entries(message)).collect();
    let (all, mut excess) = (entries.len(), entries.iter().map(|(_, size)| *size).sum::<Tokens>() - room);
    entries.retain(|(text, size)| {
        let goes = excess > Tokens::ZERO && text.starts_with("<entry from=\"tool output\"");
        excess = excess - if goes { *size } else { Tokens::ZERO };
        !goes
    });
    let (first, rest) = entries.split_at(fitting(entries.iter(), room / 3));
    let room = room - first.iter().map(|&(_, size)| size).sum();
    let (middle, last) = rest.split_at(rest.len() - fitting(rest.iter().rev(), room));
    let join = |entries: &[Entry]| entries.iter().map(|(text, _)| text.as_str()).collect::<String>();
    let gap =
        Some(all - entries.len() + middle.len()).filter(|count| *count > 0).map(gap).unwrap_or_default();
    (all > 0).then(|| join(first) + &gap + &join(last))
}

/// A fenced part of an item, and its size.
type Entry = (String, Tokens);

/// How many of `entries` fit in `room`.
fn fitting<'a>(entries: impl Iterator<Item = &'a Entry>, room: Tokens) -> usize {
    let totals = entries.scan(Tokens::ZERO, |total, &(_, size)| {
        *total += size;
        Some(*total)
    });
    totals.take_while(|&total| total <= room).count()
}

struct Writer<'a> {
    counter: &'a dyn TokenCounter,
    entry_budget: Tokens,
}

impl Writer<'_> {
    fn entries(&self, message: &Message) -> Vec<Entry> {
        message.parts.iter().filter_map(|part| self.entry(message.role, part)).collect()
    }

    fn entry(&self, role: Role, part: &Part) -> Option<Entry> {
        // Text beside a result is the user's.
        let speaker = if role == Role::Tool { Role::User } else { role }.as_str();
        let (source, text) = match part {
            Part::Thinking { .. } => return None,
            Part::Text(_) | Part::Media(_) => (speaker, mask(&part.text()).into_owned()),
            Part::Call(call) => ("assistant's tool call", self.call(call)),
            Part::Result(result) if result.is_error == Some(true) => {
                ("tool error", self.shown(&part.text(), RESULT_BUDGET))
            }
            Part::Result(_) | Part::Other { .. } => ("tool output", self.shown(&part.text(), RESULT_BUDGET)),
        };
        if text.trim().is_empty() { None } else { self.fitted(source, &text) }
    }

    fn call(&self, call: &Call) -> String {
        // The name goes with the value, since it may be what shows the value to be a secret.
        let argument =
            |(name, value): &(String, String)| self.shown(&format!("{name}: {value}"), ARGUMENT_BUDGET);
        let lines = std::iter::once(call.name.clone()).chain(call.arguments.iter().map(argument));
        lines.collect::<Vec<_>>().join("\n")
    }

    /// Masks before it clips: half of a key is no longer recognised, and still half of a key.
    fn shown(&self, text: &str, budget: Tokens) -> String {
        let masked = mask(text);
        let budget = budget.min(self.entry_budget / 4).max(SMALLEST_ENTRY);
        clip(self.counter, &masked, budget, GAP_NOTE).unwrap_or_else(|| masked.into_owned())
    }

    /// `None` only if the budget cannot hold even a fence and the mark of a gap.
    fn fitted(&self, source: &str, text: &str) -> Option<Entry> {
        let attributes = format!(" from=\"{source}\"");
        let mut budget = self.entry_budget;
        while budget > Tokens::ZERO {
            let clipped = clip(self.counter, text, budget, GAP_NOTE);
            let entry = fenced("entry", &attributes, clipped.as_deref().unwrap_or(text)) + "\n";
            // One more for the seam, where tokens need not add up.
            let size = tokens(self.counter, &entry) + Tokens(1);
            if size <= self.entry_budget {
                return Some((entry, size));
            }
            budget = budget - (size - self.entry_budget).max(budget / 16).min(budget / 2 + Tokens(1));
        }
        None
    }
}

/// `text` between tags that nothing in it can close or imitate.
pub(super) fn fenced(tag: &str, attributes: &str, text: &str) -> String {
    static ANY_FENCE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)<([\s/\p{Cf}]*(?:entry|transcript|earlier-narrative))"));
    format!("<{tag}{attributes}>\n{}\n</{tag}>", defused(&ANY_FENCE, text))
}

/// A transcript between its tags, with its entries' fences intact.
pub(super) fn enclosed(transcript: &str) -> String {
    static OUTER_FENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)<([\s/]*transcript)"));
    format!("<transcript>\n{}\n</transcript>", defused(&OUTER_FENCE, transcript.trim_end()))
}

fn defused<'a>(fence: &Regex, text: &'a str) -> Cow<'a, str> {
    fence.replace_all(text, "&lt;$1")
}
