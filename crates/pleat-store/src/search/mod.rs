//! Ranked search, the same for every backend.
//!
//! The index scores entries by their terms. Those that may hold the query literally are then read, and any that
//! does goes above all that do not.

mod index;
mod postings;
mod query;
mod rank;
mod terms;

use std::collections::{HashMap, HashSet};

use index::Index;
pub(crate) use index::index_ahead;
use query::{MatchQuality, Query};
use rank::{Candidate, MatchLikelihood};

use crate::Result;
use crate::records::{Entry, Hit, SearchQuery};
use crate::sql::{Backend, entries_by_id};

/// How much is read in search of the literal query: of entries that have all its terms, and of others.
const LIKELY_BYTES: usize = 256 << 20;
const UNLIKELY_BYTES: usize = 16 << 20;
/// What reading an entry costs beyond its bytes.
const ENTRY_OVERHEAD: usize = 512;
const ENTRIES_PER_READ: usize = 16;

pub(crate) fn search(db: &impl Backend, request: &SearchQuery<'_>) -> Result<Vec<Hit>> {
    let Some(query) = Query::new(request.text).filter(|_| request.limit > 0) else { return Ok(Vec::new()) };
    let (indexes, found) = index::look_up(db, request, &query.terms)?;
    let conversations: Vec<_> = indexes.iter().map(|index| index.id).collect();
    let weights = rank::weights(&query, &indexes, &found);
    let candidates = rank::candidates(&query, &indexes, &found, &weights);

    let indexes = indexes.iter().map(|index| (index.id, index)).collect();
    let mut search = Search { db, query, indexes, limit: request.limit, literal: Vec::new() };
    let with =
        |likelihood| candidates.iter().copied().filter(|c| c.likelihood == likelihood).collect::<Vec<_>>();
    search.find_literal(&with(MatchLikelihood::Likely), MatchQuality::Exact, LIKELY_BYTES)?;
    search.find_literal(&with(MatchLikelihood::Possible), MatchQuality::IgnoringCase, UNLIKELY_BYTES)?;
    if search.literal.is_empty() && !search.query.essential.contains(&true) {
        // Punctuation, or part of a word: the index cannot say where it is.
        let unread = unindexed_candidates(db, &conversations, &candidates)?;
        search.find_literal(&unread, MatchQuality::Exact, UNLIKELY_BYTES)?;
    }
    search.hits(&candidates, &weights)
}

/// The newest entries that are not among `known`.
fn unindexed_candidates(
    db: &impl Backend,
    conversations: &[i64],
    known: &[Candidate],
) -> Result<Vec<Candidate>> {
    let known: HashSet<_> = known.iter().map(|candidate| candidate.entry).collect();
    let newest = index::newest_entries(db, conversations, UNLIKELY_BYTES / ENTRY_OVERHEAD)?;
    let unknown = newest.into_iter().filter(|(_, entry)| !known.contains(entry));
    let likelihood = MatchLikelihood::Possible;
    Ok(unknown
        .map(|(conversation, entry)| Candidate { conversation, entry, score: 0.0, likelihood })
        .collect())
}

struct Search<'a, B> {
    db: &'a B,
    query: Query<'a>,
    indexes: HashMap<i64, &'a Index>,
    limit: usize,
    /// The entries found so far to hold the query.
    literal: Vec<(MatchQuality, Candidate)>,
}

impl<'a, B: Backend> Search<'a, B> {
    /// Reads `candidates` in order, until there are enough of the `wanted` quality or `budget` bytes are read.
    fn find_literal(
        &mut self,
        candidates: &[Candidate],
        wanted: MatchQuality,
        mut budget: usize,
    ) -> Result<()> {
        let mut good = self.literal.iter().filter(|(quality, _)| *quality >= wanted).count();
        for some in candidates.chunks(ENTRIES_PER_READ) {
            if good >= self.limit || budget == 0 {
                break;
            }
            for (candidate, index, entry) in self.read(some)? {
                budget = budget.saturating_sub(entry.body.len() + ENTRY_OVERHEAD);
                if let Some((quality, _)) = self.query.find_in(&index.text_of(&entry)) {
                    good += usize::from(quality >= wanted);
                    self.literal.push((quality, candidate));
                }
            }
        }
        Ok(())
    }

    fn hits(mut self, candidates: &[Candidate], weights: &[f64]) -> Result<Vec<Hit>> {
        self.literal.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.score.total_cmp(&a.1.score)));
        let literal: HashSet<_> = self.literal.iter().map(|(_, candidate)| candidate.entry).collect();
        let others = candidates.iter().filter(|it| it.score > 0.0 && !literal.contains(&it.entry));
        let best = self.literal.iter().map(|(_, candidate)| candidate).chain(others).take(self.limit);
        let mut hits = Vec::new();
        for (candidate, index, entry) in self.read(&best.copied().collect::<Vec<_>>())? {
            let text = index.text_of(&entry);
            let quality = self.query.find_in(&text).map_or(MatchQuality::Absent, |(quality, _)| quality);
            let (excerpt, line) = self.query.excerpt(&text, weights);
            let score = f64::from(quality as u8) + candidate.score;
            hits.push(Hit { conversation: index.conversation.clone(), entry, score, excerpt, line });
        }
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(hits)
    }

    /// Those of `candidates` that still exist, in the same order.
    fn read(&self, candidates: &[Candidate]) -> Result<Vec<(Candidate, &'a Index, Entry)>> {
        let ids: Vec<_> = candidates.iter().map(|candidate| candidate.entry).collect();
        let mut entries: HashMap<_, _> = entries_by_id(self.db, &ids)?.into_iter().collect();
        let complete = |candidate: &Candidate| {
            Some((*candidate, *self.indexes.get(&candidate.conversation)?, entries.remove(&candidate.entry)?))
        };
        Ok(candidates.iter().filter_map(complete).collect())
    }
}
