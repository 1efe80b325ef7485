//! What each entry of the dialogue is worth, for the room that it takes. A fresh reply that ends a turn is worth 1.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::{Author, Dialogue, Entry};
use crate::checkpoint::ledger::{Step, recency_weight};
use crate::checkpoint::read::prose::is_prose;
use crate::checkpoint::read::rules::Certainty;

/// A reply shorter than this is a pleasantry or an announcement, and what came before it ended the turn as well.
const SHORTEST_CONCLUSION: usize = 120;
/// What a text is still worth when all of it is said again later.
const LEAST_NOVELTY: f64 = 0.15;
/// A message is worth half once this many later ones differ from it only in their numbers.
const ALIKE_TO_HALVE: f64 = 10.0;

/// The pairs of words in the texts seen so far, to lower the worth of a text that mostly repeats them.
#[derive(Default)]
pub(crate) struct Repetition(HashSet<u64>);

impl Repetition {
    /// Up to 1, by the share of the pairs of words in `text` that are new.
    pub(crate) fn novelty(&mut self, text: &str) -> f64 {
        let (mut previous, mut new, mut all) = ("", 0, 0);
        for word in text.split_ascii_whitespace() {
            new += u32::from(self.0.insert(FixedState::default().hash_one((previous, word))));
            (previous, all) = (word, all + 1);
        }
        // Any two texts have a few pairs in common.
        (1.2 * f64::from(new) / f64::from(all.max(1))).clamp(LEAST_NOVELTY, 1.0)
    }
}

impl Dialogue {
    /// The worth of each entry. That of a paste is for its two ends, and that of a statement takes no account of repetition.
    pub(crate) fn worths(&self, now: Step) -> Vec<f64> {
        let (mut repetition, mut concluded) = (Repetition::default(), 0);
        let mut forms: HashMap<String, f64> = HashMap::default();
        let mut worth = |entry: &Entry| {
            let recency = |half_life| recency_weight(now, entry.at, half_life);
            let bytes = entry.text.bytes();
            match entry.author {
                Author::Person(..) => {
                    concluded = 0;
                    let length = if entry.is_paste() { 1_000 } else { bytes.max(300) };
                    let novelty = repetition.novelty(entry.text.opening());
                    // A short message costs little, however often its words recur.
                    let novelty = if length == 300 { novelty.sqrt() } else { novelty };
                    // A scheduler's polls differ only in their numbers, and each makes the earlier ones worth less.
                    let alike = forms.entry(entry.text.opening().replace(char::is_numeric, "")).or_default();
                    let rarity = ALIKE_TO_HALVE / (ALIKE_TO_HALVE + *alike);
                    *alike += 1.0;
                    rarity * novelty * 3.0 * recency(600.0) * (300.0 / length as f64).sqrt()
                }
                Author::Client => 1.5 * recency(300.0),
                Author::OtherAgent => 0.35 * recency(60.0),
                Author::Own => {
                    let ends_the_turn =
                        !entry.precedes_a_call || (1..SHORTEST_CONCLUSION).contains(&concluded);
                    concluded += if ends_the_turn { bytes } else { 0 };
                    let substance = if only_announces(entry) { 0.15 } else { 1.0 };
                    substance * if ends_the_turn { recency(200.0) } else { 0.8 * recency(120.0) }
                }
            }
        };
        let mut worths: Vec<f64> = self.entries.iter().rev().map(&mut worth).collect();
        worths.reverse();
        worths
    }

    /// The worth of what lies between the two ends of the paste at `index`. The first request and the newest may be
    /// the task itself, and a specification is worth more than a log.
    pub(crate) fn worth_of_middle(&self, index: usize, now: Step) -> f64 {
        let entry = &self.entries[index];
        let recency = recency_weight(now, entry.at, 200.0);
        match (is_prose(entry.text.start()), entry.number == 1 || entry.number == self.typed) {
            (true, true) => 2.0 * recency,
            (true, false) => 0.6 * recency,
            (false, true) => 0.5 * recency,
            (false, false) => 0.1 * recency,
        }
    }

    /// The worths by which the ledger forgets: the first request and the rules go last, and with each goes what it
    /// cannot be shown without.
    pub(super) fn worths_for_keeping(&self, now: Step) -> Vec<f64> {
        // Rules may fill this much of the ledger before they have to compete like other messages.
        let (mut worths, mut room_for_rules) = (self.worths(now), super::STORED_BYTES / 3);
        let mut repetition = Repetition::default();
        for (worth, entry) in
            worths.iter_mut().zip(&self.entries).rev().filter(|(_, entry)| !entry.is_typed())
        {
            *worth *= repetition.novelty(entry.text.opening());
        }
        for index in self.rules_by_worth(&worths) {
            let entry = &self.entries[index];
            if let Some(left) = room_for_rules.checked_sub(entry.bytes().min(super::WHOLE_MESSAGE_CHARS)) {
                (worths[index], room_for_rules) = (worths[index] + 10.0, left);
            }
        }
        for (index, entry) in self.entries.iter().enumerate() {
            let is_live = self.live_request.as_ref().is_some_and(|live| live.number == entry.number);
            if (entry.is_typed() && (entry.number == 1 || is_live)) || index + 1 == worths.len() {
                worths[index] = 100.0;
            }
            let amendments = self.amendments_of(index).map(|(later, _)| later);
            for needed in amendments.chain(index.checked_sub(1).filter(|_| entry.is_answer)) {
                worths[needed] = worths[needed].max(worths[index] * 1.001);
            }
        }
        worths
    }

    /// The indices of the messages that state rules: the firm ones first, and then by their `worths`.
    pub(crate) fn rules_by_worth(&self, worths: &[f64]) -> Vec<usize> {
        let is_firm = |index: usize| {
            self.entries[index].rules.as_ref().is_some_and(|it| it.certainty == Certainty::Firm)
        };
        let mut indices: Vec<usize> =
            (0..worths.len()).rev().filter(|index| self.entries[*index].rules.is_some()).collect();
        indices.sort_by(|a, b| is_firm(*b).cmp(&is_firm(*a)).then(worths[*b].total_cmp(&worths[*a])));
        indices
    }
}

/// Whether a statement only says what the next call will do, as in "Now let me run the tests:".
fn only_announces(entry: &Entry) -> bool {
    const OPENINGS: &[&str] =
        &["Let me ", "Let's ", "Now ", "Next", "I'll ", "I’ll ", "First", "Then ", "Also "];
    let text = entry.text.start();
    let is_one_sentence = !text.contains(". ") && !text.contains(['\n', '—', '。']);
    entry.precedes_a_call
        && (text.len() < SHORTEST_CONCLUSION / 3
            || (text.len() < SHORTEST_CONCLUSION
                && is_one_sentence
                && OPENINGS.iter().any(|it| text.starts_with(it))))
}
