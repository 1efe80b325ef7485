//! One page of a list that may be long. Pages are counted from the list's end, where the news is.

#[derive(Clone, Debug)]
pub(crate) struct Listing<T> {
    pub(crate) rows: Vec<T>,
    /// Which rows these are, in words.
    pub(crate) extent: String,
    /// The numbers of the pages before and after it.
    pub(crate) earlier: Option<usize>,
    pub(crate) later: Option<usize>,
}

impl<T> Listing<T> {
    /// The page numbered `page`, or the earliest if there are not so many.
    pub(crate) fn of(mut all: Vec<T>, rows_a_page: usize, page: usize) -> Self {
        let count = all.len();
        let page = page.min(count.saturating_sub(1) / rows_a_page);
        let end = count - page * rows_a_page;
        let start = end.saturating_sub(rows_a_page);
        Self {
            rows: all.drain(start..end).collect(),
            extent: if count > rows_a_page {
                format!("{} to {end} of {count}", start + 1)
            } else {
                count.to_string()
            },
            earlier: (start > 0).then_some(page + 1),
            later: page.checked_sub(1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_go_back_from_the_end_as_far_as_the_first_row() {
        let page = |page| {
            let Listing { rows, extent, earlier, later } = Listing::of(vec![1, 2, 3, 4, 5], 2, page);
            (rows, extent, earlier, later)
        };
        assert_eq!(page(0), (vec![4, 5], "4 to 5 of 5".to_owned(), Some(1), None));
        assert_eq!(page(usize::MAX), (vec![1], "1 to 1 of 5".to_owned(), None, Some(1)));
        assert_eq!(Listing::<u8>::of(Vec::new(), 2, 3).extent, "0");
    }
}
