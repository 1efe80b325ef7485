//! Splits a body at its history. An agent resends everything with each call, so an item that was seen before
//! costs one comparison of bytes here, and nothing more.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::{Envelope, MAX_ITEMS, Request, RequestError, validate};
use crate::dialect::Dialect;
use crate::history::item::Item;
use crate::wire::json::scan::{self, skip_space};

pub(super) fn split(
    dialect: Dialect,
    body: &[u8],
    earlier: impl FnOnce(&[u8]) -> Option<Arc<[Item]>>,
) -> Result<Request, RequestError> {
    let unreadable = || RequestError::NoHistory(dialect);
    let start = history_start(dialect, body).ok_or_else(unreadable)?;
    match body.get(start) {
        Some(b'[') => {
            let first = skip_space(body, start + 1);
            let known = earlier(&body[first..]).unwrap_or_default();
            let run = read_items(dialect, body, first, &known)?;
            let envelope = envelope(dialect, &[&body[..first]], &[&body[run.end..]], run.separator)?;
            Ok(Request { envelope, items: run.items.into() })
        }
        Some(b'"') if dialect == Dialect::Responses => {
            let end = scan::value(body, start).ok_or_else(unreadable)?.end;
            let raw = [br#"{"role":"user","content":"#, &body[start..end], b"}"].concat();
            let envelope = envelope(dialect, &[&body[..start], b"["], &[b"]", &body[end..]], b",")?;
            Ok(Request { envelope, items: [read_item(dialect, &raw, 0, start)?].into() })
        }
        _ => Err(unreadable()),
    }
}

/// The offset of the history field's value.
fn history_start(dialect: Dialect, body: &[u8]) -> Option<usize> {
    let mut at = skip_space(body, 0);
    while matches!(body.get(at)?, b'{' | b',') {
        let key = skip_space(body, at + 1);
        let key_end = scan::value(body, key)?.end;
        let value = skip_space(body, skip_space(body, key_end) + 1);
        if body.get(key + 1..key_end - 1) == Some(dialect.history_field().as_bytes()) {
            return Some(value);
        }
        at = skip_space(body, scan::value(body, value)?.end);
    }
    None
}

struct Run<'a> {
    items: Vec<Item>,
    separator: &'a [u8],
    end: usize,
}

fn read_items<'a>(
    dialect: Dialect,
    body: &'a [u8],
    first: usize,
    known: &[Item],
) -> Result<Run<'a>, RequestError> {
    let mut run = Run { items: Vec::with_capacity(known.len() + 4), separator: b",", end: first };
    let mut next = (body.get(first) != Some(&b']')).then_some(first);

    let places: LazyCell<HashMap<_, _>, _> =
        LazyCell::new(|| known.iter().enumerate().map(|(place, item)| (item.id(), place)).collect());
    let mut expected = 0;
    while let Some(start) = next {
        let index = run.items.len();
        if index == MAX_ITEMS {
            return Err(RequestError::TooManyItems);
        }
        if index == 1 {
            run.separator = &body[run.end..start];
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
        run.end = start + item.raw().len();
        run.items.push(item);
        let after = skip_space(body, run.end);
        next = match body.get(after) {
            Some(b',') => Some(skip_space(body, after + 1)),
            Some(b']') => None,
            _ => return Err(RequestError::NoHistory(dialect)),
        };
    }
    Ok(run)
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
    // With the field twice, pleat and the provider could each read a different history.
    if validate(&text)?.object().iter().filter(|(name, _)| *name == dialect.history_field()).count() != 1 {
        return Err(RequestError::NoHistory(dialect));
    }
    let text = String::from_utf8(text).map_err(|_| RequestError::NoHistory(dialect))?;
    Ok(Envelope { dialect, text, gap, separator: String::from_utf8_lossy(separator).into_owned() })
}
