//! What a query asks for, and how a text answers it.

use std::collections::BTreeMap;
use std::ops::Range;

use pleat_core::text::words::is_filler;

use super::terms::{Term, each_term, fold_case, is_word_character};

/// A longer query is looked up by its first terms; it is still compared whole.
const MOST_TERMS: usize = 256;
const EXCERPT_BYTES: usize = 240;

/// A query's text and terms.
pub(super) struct Query<'a> {
    text: &'a str,
    folded: String,
    /// Sorted, each once.
    pub(super) terms: Vec<Term>,
    /// For each term, whether a text must have it to hold the query. A word at either end may be half a word.
    pub(super) essential: Vec<bool>,
    /// For each term, whether it is mere filler. A query of nothing else has none.
    pub(super) filler: Vec<bool>,
}

/// How literally a text holds a query, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MatchQuality {
    Absent,
    IgnoringCase,
    InsideWord,
    Exact,
}

impl<'a> Query<'a> {
    /// `None` if there is nothing but white space to look for.
    pub(super) fn new(text: &'a str) -> Option<Self> {
        let text = Some(text.trim()).filter(|text| !text.is_empty())?;
        let (mut essential, mut filler) = (BTreeMap::<Term, bool>::new(), BTreeMap::<Term, bool>::new());
        each_term(text, |word, source| {
            if essential.len() < MOST_TERMS {
                let (term, at_an_end) = (Term::of(word), source.start == 0 || source.end == text.len());
                *essential.entry(term).or_default() |= !at_an_end || !word.starts_with(is_word_character);
                // The `is` of `is_open` is part of a name.
                let stands_alone = source.len() == word.len();
                *filler.entry(term).or_insert(true) &= stands_alone && is_filler(&word.to_lowercase());
            }
        });
        let (terms, essential) = essential.into_iter().unzip();
        let has_a_subject = filler.values().any(|is_filler| !is_filler);
        let filler = filler.into_values().map(|is_filler| is_filler && has_a_subject).collect();
        Some(Self { text, folded: text.chars().map(fold_case).collect(), terms, essential, filler })
    }

    /// Whether it reads like a question or a sentence, and not like a name or a list of keywords.
    pub(super) fn is_prose(&self) -> bool {
        self.filler.contains(&true) && self.text.contains(|c: char| c.is_whitespace() || !c.is_ascii())
    }

    /// The most literal occurrence of the query in `text`.
    pub(super) fn find_in(&self, text: &str) -> Option<(MatchQuality, usize)> {
        let joined = |left: &str, right: &str| {
            left.ends_with(is_word_character) && right.starts_with(is_word_character)
        };
        let mut inside_word = None;
        for (at, _) in text.match_indices(self.text) {
            if !joined(&text[..at], self.text) && !joined(self.text, &text[at + self.text.len()..]) {
                return Some((MatchQuality::Exact, at));
            }
            inside_word.get_or_insert((MatchQuality::InsideWord, at));
        }
        inside_word.or_else(|| {
            let folded: String = if text.is_ascii() {
                text.to_ascii_lowercase()
            } else {
                text.chars().map(fold_case).collect()
            };
            folded.find(&self.folded).map(|at| (MatchQuality::IgnoringCase, at))
        })
    }

    /// The passage of `text` that answers best, and the number of its line. `weights` has one for each term.
    pub(super) fn excerpt(&self, text: &str, weights: &[f64]) -> (String, usize) {
        let focus = match self.find_in(text) {
            Some((_, at)) => at..at + self.text.len(),
            None => self.rarest_term_of_best_line(text, weights),
        };
        let start = text[..focus.start].rfind('\n').map_or(0, |at| at + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        let lead = EXCERPT_BYTES.saturating_sub(focus.len()) / 2;
        let from = (focus.start - start).saturating_sub(lead).min(line.len().saturating_sub(EXCERPT_BYTES));
        let passage = &line[line.floor_char_boundary(from)..line.ceil_char_boundary(from + EXCERPT_BYTES)];
        (passage.trim().to_owned(), text[..start].matches('\n').count() + 1)
    }

    fn rarest_term_of_best_line(&self, text: &str, weights: &[f64]) -> Range<usize> {
        let opening = text.len() - text.trim_start().len();
        let (mut best, mut best_weight, mut start) = (opening..opening, 0.0, 0);
        for line in text.split_inclusive('\n') {
            let mut found = BTreeMap::new();
            each_term(line, |term, source| {
                if let Ok(index) = self.terms.binary_search(&Term::of(term)) {
                    found.entry(index).or_insert((weights[index], source));
                }
            });
            let weight: f64 = found.values().map(|(weight, _)| weight).sum();
            let rarest = found.into_values().max_by(|a, b| a.0.total_cmp(&b.0));
            if let Some((_, source)) = rarest.filter(|_| weight > best_weight) {
                (best, best_weight) = (start + source.start..start + source.end, weight);
            }
            start += line.len();
        }
        best
    }
}
