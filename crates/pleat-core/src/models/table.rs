//! The windows and prices that ship with pleat.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{LongContext, Prices, name};
use crate::Tokens;

/// In order of precedence.
const FILES: [&str; 2] = [include_str!("supplement.txt"), include_str!("snapshot.txt")];

static TABLE: LazyLock<HashMap<String, Row>> = LazyLock::new(load);

/// What the table says of one model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Row {
    pub window: Option<Tokens>,
    pub max_output: Option<Tokens>,
    pub prices: Option<Prices>,
}

/// The row for `key`, or for the model that it is a release or a variant of.
pub(super) fn find(key: &str) -> Option<Row> {
    name::ever_more_general(key).find_map(|key| TABLE.get(key).copied())
}

fn load() -> HashMap<String, Row> {
    let rows: Vec<_> = lines().filter_map(parse).map(|(name, row)| (name::key(name), row)).collect();
    let mut table = HashMap::new();
    for (key, row) in &rows {
        let known: &mut Row = table.entry(key.clone()).or_insert(*row);
        known.window = known.window.or(row.window);
        known.max_output = known.max_output.or(row.max_output);
        known.prices = known.prices.or(row.prices);
    }
    // A model that is listed only as a preview, or as the latest release, answers to its plain name too.
    for (key, _) in &rows {
        let plain = key.strip_suffix("-preview").or(key.strip_suffix("-latest"));
        if let Some((plain, row)) = plain.zip(table.get(key).copied()) {
            table.entry(plain.to_owned()).or_insert(row);
        }
    }
    table
}

fn lines() -> impl Iterator<Item = &'static str> {
    FILES.into_iter().flat_map(str::lines).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn parse(line: &str) -> Option<(&str, Row)> {
    let mut cells = line.split_whitespace();
    let name = cells.next()?;
    let mut size = || match cells.next()? {
        "-" => Some(None),
        number => Some(Some(Tokens(number.parse().ok()?))),
    };
    let (window, max_output) = (size()?, size()?);
    let numbers: Vec<f64> = cells.map(|cell| cell.parse().ok()).collect::<Option<_>>()?;
    let prices = if numbers.is_empty() { None } else { Some(prices(&numbers)?) };
    Some((name, Row { window, max_output, prices }))
}

fn prices(numbers: &[f64]) -> Option<Prices> {
    let (&[input, output, cache_read, cache_write], tier) = numbers.split_first_chunk()?;
    let long_context = match *tier {
        [] => None,
        [above, input_factor, output_factor] => {
            Some(LongContext { above: Tokens(above as u64), input_factor, output_factor })
        }
        _ => return None,
    };
    Some(Prices { input, output, cache_read, cache_write, long_context })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::lookup;

    #[test]
    fn every_line_is_a_row_that_its_own_name_finds() {
        for line in lines() {
            let (name, row) = parse(line).unwrap_or_else(|| panic!("not a row: {line}"));
            let facts = lookup(&format!("router/{name}"));
            assert!(facts.prices.is_some() >= row.prices.is_some(), "{line}");
            assert!(facts.window.is_some() >= row.window.is_some(), "{line}");
        }
    }
}
