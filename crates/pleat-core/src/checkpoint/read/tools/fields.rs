//! JSON as a flat list of fields, and the few of them that say how a call came out.

use std::cmp::Reverse;

use serde_json::Value;

use crate::checkpoint::abridged::one_line;
use crate::history::message::Call;

/// A larger result is data, and parsing it would hold up the fold.
const LARGEST_RESULT: usize = 200_000;
const MAX_FIELDS: usize = 400;
const TELLING_FIELDS: usize = 7;
const VALUE_CHARS: usize = 90;

/// A value that is neither a list nor an object, with its path, such as `refund.amount` or `legs.0.date`.
pub(crate) type Field = (String, String);

/// The arguments of `call`, with those that are JSON taken apart.
pub(crate) fn of_arguments(call: &Call) -> Vec<Field> {
    let mut fields = Vec::new();
    for (name, text) in &call.arguments {
        match structure(text) {
            Some(value) => flatten(name, &value, &mut fields),
            None => fields.push((name.clone(), text.clone())),
        }
    }
    fields
}

/// The status, ids, amounts and errors in `output`, but for those that repeat `arguments`. `None` if it is not JSON.
pub(crate) fn telling(output: &str, arguments: &[Field]) -> Option<String> {
    let value = structure(output)?;
    let mut fields = Vec::new();
    flatten("", &value, &mut fields);
    fields.retain(|(path, value)| {
        !value.is_empty() && (rank(path) >= 4 || arguments.iter().all(|(_, given)| given != value))
    });

    // Of two fields that tell as much, the one nearer the top is about the whole; and in a list, the last is newest.
    let mut best: Vec<usize> = (0..fields.len()).collect();
    let is_listed = |path: &str| path.split('.').any(|step| step.parse::<usize>().is_ok());
    best.sort_by_cached_key(|&index| {
        let path = &fields[index].0;
        let depth = path.matches('.').count();
        (
            Reverse(rank(path).saturating_sub(u8::from(is_listed(path)))),
            depth,
            Reverse(if is_listed(path) { index } else { 0 }),
        )
    });
    let is_small = fields.len() <= TELLING_FIELDS;
    let has_telling = fields.iter().any(|(path, _)| rank(path) > 0);
    let mut kinds = Vec::new();
    best.retain(|&index| {
        let (path, value) = &fields[index];
        let kind = path.replace(|c: char| c.is_ascii_digit(), "");
        let is_new = is_small || !kinds.contains(&kind);
        kinds.push(kind);
        is_new && (rank(path) > 0 || !has_telling || (is_small && value.len() <= VALUE_CHARS))
    });
    best.truncate(TELLING_FIELDS);
    best.sort_unstable();
    let shown =
        best.iter().map(|index| format!("{}={}", fields[*index].0, one_line(&fields[*index].1, VALUE_CHARS)));
    let count = value.as_array().map(|items| format!("({} items)", items.len()));
    Some(count.into_iter().chain(shown).collect::<Vec<_>>().join(" "))
}

/// How much a field with this path tells of an outcome, from 0 to 5.
fn rank(path: &str) -> u8 {
    let name = path.rsplit('.').find(|step| step.parse::<usize>().is_err()).unwrap_or_default();
    let lower = name.to_ascii_lowercase();
    let ends_in = |words: &str| words.split(' ').any(|word| lower.ends_with(word));
    if path.to_ascii_lowercase().contains("error") || ends_in("failure reason") {
        5
    } else if path.to_ascii_lowercase().contains("address") {
        0
    } else if ends_in("status state success outcome result") || lower == "ok" {
        4
    } else if ends_in(
        "amount total balance refund refunded difference identifier number reference confirmation",
    ) || ["id", "code", "key"].contains(&&*lower)
    {
        3
    } else if ends_in("_id _code message url price currency sha _type") || name.ends_with("Id") {
        2
    } else {
        u8::from(["name", "title", "date"].contains(&&*lower))
    }
}

fn structure(text: &str) -> Option<Value> {
    let text =
        Some(text.trim()).filter(|text| text.starts_with(['{', '[']) && text.len() <= LARGEST_RESULT)?;
    serde_json::from_str(text).ok()
}

fn flatten(path: &str, value: &Value, fields: &mut Vec<Field>) {
    let below = |step: &str| if path.is_empty() { step.to_owned() } else { format!("{path}.{step}") };
    let is_plain = |value: &Value| !value.is_array() && !value.is_object();
    match value {
        Value::Null => {}
        // Fields at the top are always taken, so that a long list cannot hide a status after it.
        _ if fields.len() >= MAX_FIELDS && path.matches('.').count() > 1 => {}
        Value::Object(object) => object.iter().for_each(|(name, value)| flatten(&below(name), value, fields)),
        Value::Array(items) if items.is_empty() => {}
        Value::Array(items) if !items.iter().all(is_plain) => {
            items
                .iter()
                .enumerate()
                .take(MAX_FIELDS)
                .for_each(|(index, item)| flatten(&below(&index.to_string()), item, fields));
        }
        Value::String(text) => fields.push((path.to_owned(), text.clone())),
        value => fields.push((path.to_owned(), value.to_string())),
    }
}
