//! Scores entries from the index alone: by BM25, and by their place in the conversation.

use std::collections::HashMap;

use super::index::{Found, Index};
use super::postings::Posting;
use super::query::Query;

/// BM25's usual constants: how soon repeats stop counting, and how much length counts against an entry.
const SATURATION: f64 = 1.2;
const LENGTH_PENALTY: f64 = 0.75;
/// The terms in a message of ordinary length.
const USUAL_LENGTH_OF_SPEECH: f64 = 120.0;
/// What a match counts for outside of what a person or an agent said: in a call, a result, thinking or a client's note.
const WORTH_OF_OUTPUT: f64 = 0.5;
/// An answer seldom repeats its question, nor a result its call. So an item gets this share of the score before it,
/// unless it is a call or thinking, which answer nothing.
const SHARE_FOR_AN_ANSWER: f64 = 0.5;
/// What an entry keeps of its score if it lacks any word of the query's subject.
const WORTH_OF_A_PART: f64 = 0.5;
/// What a conversation's last item gains over its first, since what is said later corrects what was said before.
const GAIN_OF_THE_LAST: f64 = 0.3;

/// An entry that may answer a query.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) conversation: i64,
    pub(super) entry: i64,
    /// From 0 up to, but not including, 1.
    pub(super) score: f64,
    pub(super) likelihood: MatchLikelihood,
}

/// What an entry's terms say of its holding the query literally, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MatchLikelihood {
    /// It has every term.
    Likely,
    /// It lacks only terms from the query's ends.
    Possible,
    RuledOut,
}

/// What an entry has of a query.
#[derive(Clone, Copy, Default)]
struct Tally {
    bm25_of_speech: f64,
    bm25_of_all: f64,
    terms: usize,
    essential_terms: usize,
    /// Those that are not filler.
    subject_terms: usize,
}

/// The weight of each of the query's terms: the fewer entries have it, the more. They add up to 1.
pub(super) fn weights(query: &Query<'_>, indexes: &[Index], found: &HashMap<i64, Found>) -> Vec<f64> {
    let entries: f64 = indexes.iter().map(|index| index.entries as f64).sum();
    let mut holders = vec![0.0; query.terms.len()];
    for (term, _) in found.values().flat_map(|found| &found.postings) {
        holders[*term] += 1.0;
    }
    let rarity = |holders: f64| (((entries - holders).max(0.0) + 0.5) / (holders + 0.5)).ln_1p();
    let weights = holders.into_iter().zip(&query.filler);
    let weights: Vec<_> =
        weights.map(|(holders, &is_filler)| if is_filler { 0.0 } else { rarity(holders) }).collect();
    let sum: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / sum).collect()
}

/// The entries that may answer the query, best first, and the newer of two equals first.
pub(super) fn candidates(
    query: &Query<'_>,
    indexes: &[Index],
    found: &HashMap<i64, Found>,
    weights: &[f64],
) -> Vec<Candidate> {
    let total =
        |count: fn(&Index) -> u64| indexes.iter().map(|index| count(index) as f64).sum::<f64>().max(1.0);
    let scorer = Scorer {
        query,
        weights,
        usual_length: total(|index| index.terms) / total(|index| index.entries),
        essential_terms: query.essential.iter().filter(|&&essential| essential).count(),
        subject_terms: query.filler.iter().filter(|&&is_filler| !is_filler).count(),
    };
    let mut candidates: Vec<_> = found.iter().flat_map(|(id, found)| scorer.candidates(*id, found)).collect();
    candidates.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(b.entry.cmp(&a.entry)));
    candidates
}

struct Scorer<'a> {
    query: &'a Query<'a>,
    weights: &'a [f64],
    usual_length: f64,
    essential_terms: usize,
    subject_terms: usize,
}

impl Scorer<'_> {
    fn candidates(&self, conversation: i64, found: &Found) -> Vec<Candidate> {
        let share_for_an_answer = if self.query.is_prose() { SHARE_FOR_AN_ANSWER } else { 0.0 };
        let mut candidates = Vec::new();
        let mut add = |entry: &Posting, tally: Tally, score: f64| {
            let likelihood = self.likelihood(tally);
            let score =
                if tally.subject_terms == self.subject_terms { score } else { WORTH_OF_A_PART * score };
            if score > 0.0 || (tally.terms > 0 && likelihood != MatchLikelihood::RuledOut) {
                // Rounded, so that the order in which blocks arrive cannot break a tie.
                let score =
                    f64::from((score / (1.0 + SHARE_FOR_AN_ANSWER) / (1.0 + GAIN_OF_THE_LAST)) as f32);
                candidates.push(Candidate { conversation, entry: entry.entry, score, likelihood });
            }
        };
        let mut previous = 0.0;
        for (position, (item, tally)) in found.items.iter().zip(self.tallies(&found.items, found)).enumerate()
        {
            let gain = GAIN_OF_THE_LAST * position as f64 / found.items.len() as f64;
            let inherited =
                if found.steps.contains(&item.entry) { 0.0 } else { share_for_an_answer * previous };
            add(item, tally, (tally.score() + inherited) * (1.0 + gain));
            previous = tally.score();
        }
        for (artifact, tally) in found.artifacts.iter().zip(self.tallies(&found.artifacts, found)) {
            add(artifact, tally, tally.score());
        }
        candidates
    }

    /// One for each of `entries`.
    fn tallies(&self, entries: &[Posting], found: &Found) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); entries.len()];
        for &(term, posting) in &found.postings {
            let Ok(at) = entries.binary_search_by_key(&posting.entry, |entry| entry.entry) else { continue };
            let (tally, lengths, weight) = (&mut tallies[at], entries[at], self.weights[term]);
            tally.bm25_of_speech += weight * saturated(posting.said, lengths.said, USUAL_LENGTH_OF_SPEECH);
            tally.bm25_of_all += weight * saturated(posting.count, lengths.count, self.usual_length);
            tally.terms += 1;
            tally.subject_terms += usize::from(!self.query.filler[term]);
            tally.essential_terms += usize::from(self.query.essential[term]);
        }
        tallies
    }

    fn likelihood(&self, tally: Tally) -> MatchLikelihood {
        match (tally.terms == self.query.terms.len(), tally.essential_terms == self.essential_terms) {
            (true, _) => MatchLikelihood::Likely,
            (false, true) => MatchLikelihood::Possible,
            (false, false) => MatchLikelihood::RuledOut,
        }
    }
}

impl Tally {
    fn score(self) -> f64 {
        self.bm25_of_speech.max(WORTH_OF_OUTPUT * self.bm25_of_all)
    }
}

/// What `count` uses of a term are worth in a text of `length` terms, from 0 up to 1.
fn saturated(count: u64, length: u64, usual_length: f64) -> f64 {
    let damping = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * length as f64 / usual_length;
    count as f64 / (count as f64 + SATURATION * damping)
}
