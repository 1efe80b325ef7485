//! Scores entries by their terms alone: BM25, scaled by how much of the query each one covers.

use std::collections::HashMap;

use super::index::{BlockPostings, Index};
use super::query::Query;

/// BM25's usual constants: how soon repeats stop counting, and how much length counts against an entry.
const SATURATION: f64 = 1.2;
const LENGTH_PENALTY: f64 = 0.75;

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

#[derive(Default)]
struct Tally {
    bm25: f64,
    weight: f64,
    terms: usize,
    essential_terms: usize,
}

/// The weight of each of the query's terms: the fewer entries have it, the more.
pub(super) fn weights(query: &Query<'_>, indexes: &[Index], found: &[BlockPostings]) -> Vec<f64> {
    let entries: f64 = indexes.iter().map(|index| index.entries as f64).sum();
    let mut holders = vec![0.0; query.terms.len()];
    for (term, _) in found.iter().flat_map(|found| &found.postings) {
        holders[*term] += 1.0;
    }
    holders
        .into_iter()
        .map(|holders| (((entries - holders).max(0.0) + 0.5) / (holders + 0.5)).ln_1p())
        .collect()
}

/// The entries that have any of the query's terms, best first, and the newer of two equals first.
pub(super) fn candidates(
    query: &Query<'_>,
    indexes: &[Index],
    found: &[BlockPostings],
    weights: &[f64],
) -> Vec<Candidate> {
    let total =
        |count: fn(&Index) -> u64| indexes.iter().map(|index| count(index) as f64).sum::<f64>().max(1.0);
    let usual_length = total(|index| index.terms) / total(|index| index.entries);
    let mut tallies = HashMap::<(i64, i64), Tally>::new();
    for BlockPostings { conversation, postings } in found {
        for &(term, posting) in postings {
            let damping = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * posting.length as f64 / usual_length;
            let count = posting.count as f64;
            let tally = tallies.entry((*conversation, posting.entry)).or_default();
            tally.bm25 += weights[term] * count / (count + SATURATION * damping);
            tally.weight += weights[term];
            tally.terms += 1;
            tally.essential_terms += usize::from(query.essential[term]);
        }
    }
    let full_weight: f64 = weights.iter().sum();
    let essential_terms = query.essential.iter().filter(|&&essential| essential).count();
    let judge = |((conversation, entry), tally): (_, Tally)| {
        let likelihood = match (tally.terms == query.terms.len(), tally.essential_terms == essential_terms) {
            (true, _) => MatchLikelihood::Likely,
            (false, true) => MatchLikelihood::Possible,
            (false, false) => MatchLikelihood::RuledOut,
        };
        // Rounded, so that the order in which blocks arrive cannot break a tie.
        let score = f64::from((tally.bm25 / full_weight * tally.weight / full_weight) as f32);
        Candidate { conversation, entry, score, likelihood }
    };
    let mut candidates: Vec<_> = tallies.into_iter().map(judge).collect();
    candidates.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(b.entry.cmp(&a.entry)));
    candidates
}
