//! Tells what a client did to one item, from its two forms.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use crate::history::item::Item;
use crate::history::message::{Message, Part, Role};
use crate::history::speakers::{Speaker, Speakers};
use crate::text::pattern::pattern;

/// The longest text that a client puts in place of something that it took out.
const LONGEST_PLACEHOLDER: usize = 200;

/// A time after its label, or a date with a time of day.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?imx)
        (?: ^\W*(?:the\ )?(?:today's\ |local\ )? | <|\bcurrent[-_\ ]? )
        (?:date[-_\ ]?time|date\ and\ time|date|timestamp|time|clock|today|now) [*_\ ]* (?:[:>=]|\ is\b) [^<\n]{1,60}
        | \d{4}-\d\d-\d\d[T\ ]\d\d?:\d\d[\d:.+Z-]* | \b\d\d?:\d\d:\d\d\b",
    )
});
static CLOCK_FACE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) \d+ | \b(?: [ap]m | (?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?
        | (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* )\b",
    )
});
static SAYS_REDACTED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)redact|secret|sensitive|confidential|\*\*\*"));
static SAYS_CLEARED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)^\W*$|^[\[(<].*[\])>]$|cleared|removed|omitted|truncated|pruned|compacted|elided|expired")
});

/// What a client did at one position, from what matters least to what matters most. Part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// It wrote another time.
    Clock,
    /// It changed a note of its own, such as a reminder, or a field that holds no text.
    Note,
    /// It took out thinking.
    Thinking,
    /// It took out images or documents.
    Media,
    /// It put a placeholder in place of a result, or dropped a call with its result.
    Cleared,
    /// It dropped the item with all the other old ones.
    Window,
    /// It took back text that it had sent only once, with the newest message.
    Trimmed,
    /// It added lines or messages among the old ones.
    Inserted,
    /// It made a line longer.
    Extended,
    /// It replaced or deleted text, perhaps to redact it.
    Reworded,
}

impl Change {
    /// Whether a checkpoint that stands for the item has to be written again.
    pub fn outdates_the_ledger(self) -> bool {
        self >= Self::Trimmed
    }

    /// Whether a narrative that covers the item has to go, since it may repeat what was taken away.
    pub fn outdates_the_narrative(self) -> bool {
        self == Self::Reworded
    }

    /// Whether the earlier form still says best what happened.
    pub(super) fn only_saves_room(self) -> bool {
        matches!(self, Self::Media | Self::Cleared | Self::Window)
    }
}

/// What is known of an item's past, beyond the form that it is compared with.
#[derive(Clone, Copy)]
pub(super) struct Past<'a> {
    /// Its first form, if the client changes it at every call.
    pub(super) restless_since: Option<&'a Item>,
    /// Whether it came after the model's last reply in the previous request.
    pub(super) was_newest: bool,
}

/// What turned `old` into `new`.
pub(super) fn between(old: &Item, new: &Item, past: Past<'_>, speakers: &Speakers) -> Change {
    let (before, after) = (old.message(), new.message());
    let first = past.restless_since.map(|first| first.message().text());
    let lost_media = new.media_tokens() < old.media_tokens();
    let of_text = |old: &str, new: &str| of_text(old, new, first.as_deref(), past.was_newest, lost_media);
    let of_output = |old: &str, new: &str| {
        let change = of_text(speakers.without_notes(old), speakers.without_notes(new));
        if change > Some(Change::Cleared) && is_cleared(old, new) { Some(Change::Cleared) } else { change }
    };

    let mut changes = vec![of_text(&spoken(&before, speakers), &spoken(&after, speakers))];
    changes.push(of_output(&written_output(&before, speakers), &written_output(&after, speakers)));
    changes.extend(paired(before.results(), after.results()).map(|pair| match pair {
        (Some(old), Some(new)) if old.key() == new.key() => of_output(&old.text, &new.text),
        (Some(_), None) => Some(Change::Cleared),
        _ => Some(Change::Reworded),
    }));
    changes.extend(paired(before.calls(), after.calls()).flat_map(|pair| match pair {
        (Some(old), Some(new)) if old.id == new.id && (!old.id.is_empty() || old.name == new.name) => {
            let of_argument =
                |(name, value): &(String, String)| of_output(value, new.argument(name).unwrap_or_default());
            old.arguments.iter().map(of_argument).collect()
        }
        (Some(_), None) => vec![Some(Change::Cleared)],
        _ => vec![Some(Change::Reworded)],
    }));
    changes.push(lost_media.then_some(Change::Media));
    changes.push((new.media_tokens() > old.media_tokens()).then_some(Change::Extended));
    changes.push((thinking(&before) != thinking(&after)).then_some(Change::Thinking));

    changes.into_iter().flatten().max().unwrap_or_else(|| match (before.text(), after.text()) {
        // Nothing else differs, so it may be another picture.
        (old_text, new_text) if old_text == new_text && old.media_tokens().0 > 0 => Change::Reworded,
        (old, new) if old != new && without_clocks(&old) == without_clocks(&new) => Change::Clock,
        _ => Change::Note,
    })
}

/// What anyone says in the texts of `message`, a tool included, without the notes of a client.
pub(super) fn words(message: &Message, speakers: &Speakers) -> String {
    let texts = [written_output(message, speakers), spoken(message, speakers)];
    texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}

/// What the checkpoint's dialogue may quote of the texts of `message`.
fn spoken(message: &Message, speakers: &Speakers) -> String {
    if message.role == Role::Assistant {
        return message.texts().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n");
    }
    texts_of(message, speakers, &[Speaker::Person, Speaker::Agent, Speaker::Summary])
}

/// The output in `message` of a call that was written as text.
fn written_output(message: &Message, speakers: &Speakers) -> String {
    texts_of(message, speakers, &[Speaker::Tool])
}

fn texts_of(message: &Message, speakers: &Speakers, wanted: &[Speaker]) -> String {
    // Images are compared apart from the words.
    let texts = message.texts().map(|text| Part::Text(text.to_owned())).collect();
    let message = Message { name: message.name.clone(), ..Message::new(message.role, texts) };
    let utterances = speakers.in_texts(None, &message).into_iter().filter(|it| wanted.contains(&it.speaker));
    utterances.map(|utterance| utterance.text).collect::<Vec<_>>().join("\n")
}

/// `text` with the figures of each clock in it made alike.
pub(super) fn without_clocks(text: &str) -> Cow<'_, str> {
    CLOCK.replace_all(text, |clock: &Captures<'_>| CLOCK_FACE.replace_all(&clock[0], "#").into_owned())
}

fn of_text(old: &str, new: &str, first: Option<&str>, was_newest: bool, lost_media: bool) -> Option<Change> {
    if old.trim() == new.trim() {
        return None;
    }
    let (old_masked, new_masked) = (without_clocks(old), without_clocks(new));
    let (gone, come) = (lines_only_in(&old_masked, &new_masked), lines_only_in(&new_masked, &old_masked));
    let is_restless =
        first.map(without_clocks).is_some_and(|first| gone.iter().all(|line| !first.contains(line)));
    let digits_aside = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    Some(match (&gone[..], &come[..]) {
        _ if old_masked == new_masked => Change::Clock,
        ([_, ..], _) if is_restless && digits_aside(old) == digits_aside(new) => Change::Clock,
        ([_, ..], _) if is_restless => Change::Note,
        ([], come) if lost_media && come.iter().all(|line| line.len() <= LONGEST_PLACEHOLDER) => {
            Change::Media
        }
        ([], _) => Change::Inserted,
        _ if new.contains(old.trim()) => Change::Extended,
        (_, come) if was_newest && !new.is_empty() && (come.is_empty() || old.contains(new.trim())) => {
            Change::Trimmed
        }
        _ => Change::Reworded,
    })
}

fn lines_only_in<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    let others: HashSet<_> = other.lines().map(str::trim).collect();
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !others.contains(line)).collect()
}

/// Whether `new` is `old` with all of it, or a long stretch of it, given up for a placeholder.
fn is_cleared(old: &str, new: &str) -> bool {
    let alike = |(old, new): &(u8, u8)| old == new;
    let start = old.bytes().zip(new.bytes()).take_while(alike).count();
    let end = old.bytes().skip(start).rev().zip(new.bytes().skip(start).rev()).take_while(alike).count();
    let placeholder = &new[new.floor_char_boundary(start)..new.ceil_char_boundary(new.len() - end)];
    let taken = old.len() - start - end;
    let is_whole =
        new.len() <= LONGEST_PLACEHOLDER && SAYS_CLEARED.is_match(new.trim()) && start + end <= new.len() / 2;
    let is_long_stretch = placeholder.len() <= LONGEST_PLACEHOLDER && taken > 2 * LONGEST_PLACEHOLDER;
    (is_whole || is_long_stretch) && !SAYS_REDACTED.is_match(placeholder)
}

fn thinking(message: &Message) -> Vec<&Part> {
    message.parts.iter().filter(|part| matches!(part, Part::Thinking { .. })).collect()
}

/// The elements of two lists side by side, until both have ended.
fn paired<T>(
    mut old: impl Iterator<Item = T>,
    mut new: impl Iterator<Item = T>,
) -> impl Iterator<Item = (Option<T>, Option<T>)> {
    std::iter::repeat_with(move || (old.next(), new.next()))
        .take_while(|(old, new)| old.is_some() || new.is_some())
}
