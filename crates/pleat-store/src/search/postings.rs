//! The stored form of the index.
//!
//! Terms are spread over a fixed number of buckets. Indexing a batch of entries adds one block to each bucket of
//! their conversation, so a search reads one bucket for each of its terms, and nothing of other conversations.
//! A block is a list of: a term (8 bytes), the size of its postings, and those postings. A posting is an entry's
//! id less the one before it, the term's count there, and how much of that count is in what a person or an agent
//! said. Numbers are LEB128.

use std::collections::{BTreeMap, HashMap};

use super::terms::{Term, each_term};

/// One entry's use of one term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Posting {
    pub(super) entry: i64,
    pub(super) count: u64,
    /// The part of `count` that a person or an agent said.
    pub(super) said: u64,
}

/// One of 128, or one more for the lists of entries, which every search reads.
pub(super) fn bucket(term: Term) -> i64 {
    match term {
        Term::ITEM | Term::STEP | Term::ARTIFACT => 128,
        // The multiplication spreads the terms that differ only in their last character.
        _ => (term.0.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 57).cast_signed(),
    }
}

/// The postings of some entries, on their way into the store.
#[derive(Default)]
pub(super) struct Batch {
    lists: HashMap<Term, List>,
    pub(super) entries: u64,
    pub(super) terms: u64,
}

#[derive(Default)]
struct List {
    last_entry: i64,
    bytes: Vec<u8>,
}

impl Batch {
    /// Entries are added in the order of their ids. `kind` is one of the terms that list entries, and `said` is a part
    /// of `text`.
    pub(super) fn add(&mut self, entry: i64, kind: Term, text: &str, said: &str) {
        let mut counts = HashMap::<Term, (u64, u64)>::new();
        each_term(text, |term, _| counts.entry(Term::of(term)).or_default().0 += 1);
        each_term(said, |term, _| counts.get_mut(&Term::of(term)).into_iter().for_each(|count| count.1 += 1));
        let lengths = counts.values().fold((0, 0), |sum, count| (sum.0 + count.0, sum.1 + count.1));
        for (term, (count, said)) in counts.into_iter().chain([(kind, lengths)]) {
            let list = self.lists.entry(term).or_default();
            for number in [entry.abs_diff(list.last_entry), count, said] {
                write_number(&mut list.bytes, number);
            }
            list.last_entry = entry;
        }
        self.entries += 1;
        self.terms += lengths.0;
    }

    /// The block for each bucket that has any terms.
    pub(super) fn blocks(&self) -> BTreeMap<i64, Vec<u8>> {
        let mut blocks = BTreeMap::<i64, Vec<u8>>::new();
        for (term, list) in &self.lists {
            let block = blocks.entry(bucket(*term)).or_default();
            block.extend(term.0.to_le_bytes());
            write_number(block, list.bytes.len() as u64);
            block.extend(&list.bytes);
        }
        blocks
    }
}

/// The postings in `block` of the sorted `terms`, each with its term's index. `None` if the block is damaged.
pub(super) fn read(mut block: &[u8], terms: &[Term]) -> Option<Vec<(usize, Posting)>> {
    let mut found = Vec::new();
    while !block.is_empty() {
        let term = Term(u64::from_le_bytes(block.split_off(..8)?.try_into().ok()?));
        let size = usize::try_from(read_number(&mut block)?).ok()?;
        let mut list = block.split_off(..size)?;
        let Ok(index) = terms.binary_search(&term) else { continue };
        let mut entry = 0_i64;
        while !list.is_empty() {
            entry = entry.checked_add_unsigned(read_number(&mut list)?)?;
            let (count, said) = (read_number(&mut list)?, read_number(&mut list)?);
            found.push((index, Posting { entry, count, said }));
        }
    }
    Some(found)
}

fn write_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn read_number(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_of_a_term_is_fixed() {
        let mut batch = Batch::default();
        batch.add(300, Term::ITEM, "a A", "a");
        batch.add(305, Term::ITEM, "a", "");
        let list = [7, 0xAC, 2, 2, 1, 5, 1, 0];
        let [expected, items] =
            [0xAF63_DC4C_8601_EC8C_u64, 0].map(|term| [term.to_le_bytes(), list].concat());
        assert_eq!(batch.blocks().into_values().collect::<Vec<_>>(), [expected.clone(), items]);

        let postings = [Posting { entry: 300, count: 2, said: 1 }, Posting { entry: 305, count: 1, said: 0 }];
        assert_eq!(read(&expected, &[Term::of("a")]), Some(postings.map(|posting| (0, posting)).to_vec()));
        assert_eq!(read(&expected, &[Term::of("b")]), Some(Vec::new()));
        assert_eq!(read(&expected[..12], &[Term::of("a")]), None);
    }
}
