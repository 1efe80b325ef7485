//! Both sides of the conversation in order: what people typed, and what the agent and other agents said.

pub(super) mod first_release;
pub(crate) mod worth;

use serde::{Deserialize, Serialize};

use super::Step;
use crate::checkpoint::abridged::{Abridged, one_line};
use crate::checkpoint::read::prose::is_answer_to;
use crate::checkpoint::read::rules::{Bearing, LaterMessage, Rules};
use crate::history::speakers::Occasion;
use crate::id::Handle;

/// A person's message up to this many characters is shown whole or not at all. A longer one counts as a paste.
pub(crate) const WHOLE_MESSAGE_CHARS: usize = 2_400;
/// What is shown of a paste at first.
pub(crate) const PASTE_ENDS_CHARS: usize = 700;
/// The most that is kept of one entry.
const ENTRY_CHARS: usize = 16_000;
const LIVE_REQUEST_CHARS: usize = 200_000;
const STORED_BYTES: usize = 140_000;
/// What a stored entry takes beyond its text.
const ENTRY_OVERHEAD: usize = 100;
/// How many later messages are tied to one rule.
const MAX_AMENDMENTS: usize = 4;
/// How many of the latest messages with rules a new message is compared with.
const RULES_COMPARED: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Dialogue {
    /// Oldest first.
    pub(crate) entries: Vec<Entry>,
    /// How many messages people typed, with repeats and those that were dropped.
    pub(crate) typed: usize,
    /// How many entries were dropped to keep the ledger within its bounds: people's, and others'.
    pub(crate) forgotten: (usize, usize),
    pub(crate) live_request: Option<LiveRequest>,
}

/// The newest request, as the model got it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LiveRequest {
    /// The number of its entry.
    pub(crate) number: usize,
    pub(crate) text: Abridged,
    pub(crate) handle: Option<Handle>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Entry {
    pub(crate) author: Author,
    /// The author's own name, where there may be several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    /// The number, from 1, of the latest message that a person had typed: its own, if it is one.
    pub(crate) number: usize,
    /// When it was last said.
    pub(crate) at: Step,
    pub(crate) text: Abridged,
    /// Where to read a text that may be shown in part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) handle: Option<Handle>,
    /// How many times more the same was said.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) repeats: usize,
    /// Whether the agent went on with a call, so that this did not end its turn.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) precedes_a_call: bool,
    /// Whether it is a short answer to the entry before it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_answer: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rules: Option<Rules>,
    /// The numbers of the later messages that bear on its rules.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) amendments: Vec<(usize, Bearing)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Author {
    /// A person, with the call whose result brought the words, if one did.
    Person(Occasion, String),
    /// The agent whose conversation this is.
    #[default]
    Own,
    OtherAgent,
    /// The client, in its summary of what came before.
    Client,
}

impl Dialogue {
    /// Adds what a person typed, whole, and returns the number of its entry.
    pub(crate) fn add_typed(&mut self, text: &str, entry: Entry) -> usize {
        self.typed += 1;
        let asked = self.entries.last().filter(|last| last.author == Author::Own);
        let is_answer = asked.is_some_and(|asked| {
            matches!(entry.author, Author::Person(Occasion::Answer, _))
                || is_answer_to(text, asked.text.end())
        });
        let mut entry = Entry { number: self.typed, is_answer, ..entry.with_text(text) };

        // "Yes" means something else after each question, so an answer is no repeat.
        let earlier = self.position_of_equal(&entry).filter(|_| !is_answer);
        let latest = self.entries.iter().rposition(Entry::is_typed);
        match earlier {
            Some(index) if earlier == latest => {
                let earlier = &mut self.entries[index];
                (earlier.repeats, earlier.at) = (earlier.repeats + 1, entry.at);
                return earlier.number;
            }
            Some(index) if self.entries[index].number > 1 => {
                let earlier = self.entries.remove(index);
                entry.repeats = earlier.repeats + 1;
                self.entries
                    .iter_mut()
                    .for_each(|it| it.amendments.retain(|(number, _)| *number != earlier.number));
            }
            _ => {}
        }
        entry.rules = Rules::of(text);
        self.tie_to_earlier_rules(&entry);
        self.entries.push(entry);
        self.typed
    }

    /// Adds what anyone but a person said.
    pub(crate) fn add_statement(&mut self, text: &str, entry: Entry) {
        let mut entry = Entry { number: self.typed, ..entry.with_text(text) };
        let is_answered = |index: &usize| self.entries.get(index + 1).is_some_and(|next| next.is_answer);
        if let Some(index) = self.position_of_equal(&entry).filter(|index| !is_answered(index)) {
            entry.repeats = self.entries.remove(index).repeats + 1;
        }
        self.entries.push(entry);
    }

    /// Makes the message with this `number` the one being worked on. `sent` is its text as the model got it.
    pub(crate) fn set_live_request(&mut self, number: usize, sent: &str, handle: &Handle) {
        let text = Abridged::new(sent, LIVE_REQUEST_CHARS);
        self.live_request = Some(LiveRequest { number, text, handle: Some(handle.clone()) });
    }

    pub(crate) fn note_call(&mut self) {
        let is_open = |entry: &&mut Entry| entry.author == Author::Own && !entry.precedes_a_call;
        self.entries.iter_mut().rev().take_while(is_open).for_each(|entry| entry.precedes_a_call = true);
    }

    /// The index of the entry of the message with this `number`, if that is still kept.
    pub(crate) fn position_of_message(&self, number: usize) -> Option<usize> {
        let index = self.entries.partition_point(|entry| entry.number < number);
        self.entries.get(index).filter(|entry| entry.number == number && entry.is_typed()).map(|_| index)
    }

    /// The index of each later message that is still kept and bears on the rules of the entry at `index`.
    pub(crate) fn amendments_of(&self, index: usize) -> impl Iterator<Item = (usize, Bearing)> {
        let amendments = self.entries[index].amendments.iter();
        amendments.filter_map(|(number, bearing)| Some((self.position_of_message(*number)?, *bearing)))
    }

    /// Once the entries outgrow any checkpoint, drops those of least worth. A paste first loses its middle.
    pub(crate) fn trim(&mut self, now: Step) {
        let mut bytes: usize = self.entries.iter().map(Entry::bytes).sum();
        if bytes <= STORED_BYTES {
            return;
        }
        let worths = self.worths_for_keeping(now);
        let is_long = |index: &usize| {
            self.entries[*index].is_paste() && self.entries[*index].text.chars() > PASTE_ENDS_CHARS
        };
        let middles =
            (0..worths.len()).filter(is_long).map(|index| (self.worth_of_middle(index, now), false, index));
        let mut losses: Vec<_> =
            (0..worths.len()).map(|index| (worths[index], true, index)).chain(middles).collect();
        losses.sort_by(|a, b| a.0.total_cmp(&b.0));

        let mut is_kept = vec![true; worths.len()];
        for (_, is_whole_entry, index) in losses {
            let entry = &mut self.entries[index];
            if bytes <= STORED_BYTES || !is_kept[index] {
                continue;
            }
            bytes -= entry.bytes();
            if is_whole_entry {
                is_kept[index] = false;
                *if entry.is_typed() { &mut self.forgotten.0 } else { &mut self.forgotten.1 } += 1;
            } else {
                entry.text = entry.text.shortened(PASTE_ENDS_CHARS);
                bytes += entry.bytes();
            }
        }
        // An answer must not seem to answer whatever now stands before it.
        self.entries
            .iter_mut()
            .skip(1)
            .zip(&is_kept)
            .for_each(|(entry, has_question)| entry.is_answer &= has_question);
        let mut is_kept = is_kept.into_iter();
        self.entries.retain(|_| is_kept.next().unwrap_or(true));
    }

    fn position_of_equal(&self, entry: &Entry) -> Option<usize> {
        let is_equal = |it: &Entry| {
            it.text == entry.text && it.author == entry.author && it.name == entry.name && !it.is_answer
        };
        self.entries.iter().rposition(is_equal).filter(|_| entry.text.is_whole())
    }

    fn tie_to_earlier_rules(&mut self, later: &Entry) {
        let mut with_rules = self.entries.iter_mut().rev().filter(|entry| entry.rules.is_some()).peekable();
        if with_rules.peek().is_none() {
            return;
        }
        // The middle of a paste has words in common with anything.
        let message = LaterMessage::new(&later.digest(), later.rules.is_some());
        for (age, Entry { rules, amendments, .. }) in with_rules.take(RULES_COMPARED).enumerate() {
            let bearing = rules.as_ref().and_then(|rules| message.bearing_on(rules, age == 0));
            amendments.extend(bearing.map(|bearing| (later.number, bearing)));
            if amendments.len() > MAX_AMENDMENTS
                && let Some(least) = (0..amendments.len()).min_by_key(|index| amendments[*index].1)
            {
                amendments.remove(least);
            }
        }
    }
}

impl Entry {
    pub(crate) fn new(author: Author, name: Option<&str>, at: Step, handle: &Handle) -> Self {
        Self {
            author,
            name: name.map(|name| one_line(name, 80)),
            at,
            handle: Some(handle.clone()),
            ..Self::default()
        }
    }

    pub(crate) fn is_typed(&self) -> bool {
        matches!(self.author, Author::Person(..))
    }

    pub(crate) fn is_paste(&self) -> bool {
        self.is_typed() && self.text.is_longer_than(WHOLE_MESSAGE_CHARS)
    }

    fn with_text(self, text: &str) -> Self {
        let text = Abridged::new(text, ENTRY_CHARS);
        let may_be_cut = text.is_longer_than(PASTE_ENDS_CHARS) || self.is_typed();
        Self { text, handle: self.handle.filter(|_| may_be_cut), ..self }
    }

    /// A message whole, or the ends and the rules of a paste.
    fn digest(&self) -> String {
        let text = self
            .text
            .shortened(if self.is_paste() { PASTE_ENDS_CHARS } else { WHOLE_MESSAGE_CHARS })
            .show("");
        self.rules.iter().flat_map(|rules| &rules.sentences).fold(text, |text, rule| text + "\n" + rule)
    }

    fn bytes(&self) -> usize {
        let rules = self.rules.iter().flat_map(|rules| &rules.sentences).map(String::len);
        self.text.bytes() + rules.sum::<usize>() + ENTRY_OVERHEAD
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
