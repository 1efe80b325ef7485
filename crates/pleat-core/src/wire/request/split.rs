//! Splits a body at its history. An agent resends everything with each call, so an item or an envelope that was
//! seen before costs one comparison of bytes here, and nothing more.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::{Envelope, MAX_ITEMS, Request, RequestError, validate};
use crate::dialect::Dialect;
use crate::dialect::api::UrlFields;
use crate::dialect::format::HistoryPlace;
use crate::history::item::Item;
use crate::wire::json::IndexedObject;
use crate::wire::json::scan::{self, skip_space};

pub(super) fn split(
    dialect: Dialect,
    body: &[u8],
    like: Option<&Envelope>,
    earlier: impl FnOnce(&[u8]) -> Option<Request>,
) -> Result<Request, RequestError> {
    let like = like.filter(|like| like.dialect == dialect && like.opens(body));
    let bracket = like.map(|like| HistoryPlace::Array(body[..like.gap].trim_ascii_end().len() - 1));
    match bracket.or_else(|| dialect.format().find_history(body)).ok_or(RequestError::NoHistory(dialect))? {
        HistoryPlace::Array(start) => {
            let first = skip_space(body, start + 1);
            let earlier = earlier(&body[first..]);
            let parsed = read_items(dialect, body, first, earlier.as_ref().map_or(&[], |it| &it.items))?;
            let (before, after) = (&body[..first], &body[parsed.end..]);
            let is_same = |known: &&Envelope| {
                let (own_before, own_after) = known.body.text().as_bytes().split_at(known.gap);
                (known.dialect, own_after, known.separator.as_bytes(), own_before)
                    == (dialect, after, parsed.separator, before)
            };
            let envelope = match earlier.iter().map(Request::envelope).chain(like).find(is_same) {
                Some(known) => Envelope { url_fields: UrlFields::default(), ..known.clone() },
                None => envelope(dialect, &[before], &[after], parsed.separator)?,
            };
            Ok(Request { envelope, items: parsed.items.into() })
        }
        HistoryPlace::Shorthand { span, item } => {
            let envelope = envelope(dialect, &[&body[..span.start], b"["], &[b"]", &body[span.end..]], b",")?;
            Ok(Request { envelope, items: [read_item(dialect, &item, 0, span.start)?].into() })
        }
    }
}

/// The elements of a history array, what the client writes between them, and the offset past the last.
struct ParsedItems<'a> {
    items: Vec<Item>,
    separator: &'a [u8],
    end: usize,
}

fn read_items<'a>(
    dialect: Dialect,
    body: &'a [u8],
    first: usize,
    known: &[Item],
) -> Result<ParsedItems<'a>, RequestError> {
    let mut parsed = ParsedItems { items: Vec::with_capacity(known.len() + 4), separator: b",", end: first };
    let mut next = (body.get(first) != Some(&b']')).then_some(first);

    let places: LazyCell<HashMap<_, _>, _> =
        LazyCell::new(|| known.iter().enumerate().map(|(place, item)| (item.id(), place)).collect());
    let mut expected = 0;
    while let Some(start) = next {
        let index = parsed.items.len();
        if index == MAX_ITEMS {
            return Err(RequestError::TooManyItems);
        }
        if index == 1 {
            parsed.separator = &body[parsed.end..start];
        }
        let item = match known.get(expected).filter(|item| body[start..].starts_with(item.raw().as_bytes())) {
            Some(item) => item.clone(),
            None => {
                let end = scan::value(body, start).ok_or(RequestError::NoHistory(dialect))?.end;
                let item = read_item(dialect, &body[start..end], index, start)?;
                // The client may have dropped or inserted items, and a moved cache mark changes no count.
                if known.get(expected).is_some_and(|other| other.id() != item.id()) {
                    expected = places.get(item.id()).copied().unwrap_or(expected);
                }
                known.get(expected).into_iter().for_each(|other| item.take_count_of(other));
                item
            }
        };
        expected += 1;
        parsed.end = start + item.raw().len();
        parsed.items.push(item);
        let after = skip_space(body, parsed.end);
        next = match body.get(after) {
            Some(b',') => Some(skip_space(body, after + 1)),
            Some(b']') => None,
            _ => return Err(RequestError::NoHistory(dialect)),
        };
    }
    Ok(parsed)
}

fn read_item(dialect: Dialect, raw: &[u8], index: usize, offset: usize) -> Result<Item, RequestError> {
    let raw = str::from_utf8(raw)
        .map_err(|error| RequestError::Encoding { offset: offset + error.valid_up_to() })?;
    Item::parse(dialect, raw).map_err(|source| RequestError::Item { index, offset, source })
}

fn envelope(
    dialect: Dialect,
    before: &[&[u8]],
    after: &[&[u8]],
    separator: &[u8],
) -> Result<Envelope, RequestError> {
    let gap = before.iter().map(|piece| piece.len()).sum();
    let text = [before, after].concat().concat();
    validate(&text)?;
    let body = IndexedObject::new(String::from_utf8(text).map_err(|_| RequestError::NoHistory(dialect))?);
    // With its field twice, pleat and the provider could each read a different history.
    if !body.is_in_unique_member(gap) {
        return Err(RequestError::NoHistory(dialect));
    }
    let separator = String::from_utf8_lossy(separator).into_owned();
    Ok(Envelope {
        dialect,
        body: Arc::new(body),
        gap,
        separator,
        url_fields: UrlFields::default(),
        findings: Arc::default(),
    })
}
