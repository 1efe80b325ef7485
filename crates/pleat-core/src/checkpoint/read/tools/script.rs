//! Finds the tool calls in a JavaScript wrapper, such as `text(await tools.exec_command({cmd: "ls"}))`.

use std::sync::LazyLock;

use regex::Regex;

use super::{Operation, patch, shapes};
use crate::history::message::Call;
use crate::text::pattern::pattern;

static CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r"tools\.([A-Za-z_]+)\(\s*"));
static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^[{,\s]+["']?([A-Za-z_]+)["']?\s*:\s*"#));

pub(super) fn operations(source: &str) -> Vec<Operation> {
    let (mut operations, mut calls, mut rest) = (Vec::new(), 0, source);
    while let Some(found) = CALL.captures(rest) {
        let (name, after) = (found[1].to_owned(), &rest[found.get_match().end()..]);
        let arguments;
        (arguments, rest) = self::arguments(after);
        calls += 1;
        if name != "exec" {
            operations
                .extend(shapes::built_in(&Call { id: String::new(), name, arguments }).unwrap_or_default());
        }
    }
    if operations.is_empty() {
        return patch_in_variable(source).unwrap_or_default();
    }
    for operation in &mut operations {
        // The output of several calls cannot be told apart.
        if let Operation::Read { range, .. } = operation
            && calls > 1
        {
            *range = None;
        }
    }
    operations
}

fn patch_in_variable(source: &str) -> Option<Vec<Operation>> {
    let quote = source.find("*** Begin Patch")?.checked_sub(1)?;
    Some(patch::operations(&string(source.get(quote..)?)?.0, None))
}

/// The fields of an object literal, or a lone string as `input`; and the source after them.
fn arguments(mut source: &str) -> (Vec<(String, String)>, &str) {
    if let Some((text, rest)) = string(source) {
        return (vec![("input".to_owned(), text)], rest);
    }
    let mut fields = Vec::new();
    while let Some(found) = FIELD.captures(source) {
        let after = &source[found.get_match().end()..];
        let value;
        (value, source) = string(after)
            .or_else(|| json(after))
            .unwrap_or_else(|| (String::new(), &after[after.find([',', '}']).unwrap_or(after.len())..]));
        fields.push((found[1].to_owned(), value));
    }
    fields.retain(|(_, value)| !value.is_empty());
    (fields, source)
}

fn json(source: &str) -> Option<(String, &str)> {
    let mut values = serde_json::Deserializer::from_str(source).into_iter::<serde_json::Value>();
    let value = values.next()?.ok()?;
    Some((value.to_string(), source.get(values.byte_offset()..)?))
}

/// The string literal that `source` starts with, decoded, and the source after it.
fn string(source: &str) -> Option<(String, &str)> {
    let mut chars = source.chars();
    let quote = chars.next().filter(|c| ['"', '\'', '`'].contains(c))?;
    let mut text = String::new();
    while let Some(c) = chars.next().filter(|c| *c != quote) {
        text.push(match (c == '\\').then(|| chars.next()).flatten() {
            None => c,
            Some('n') => '\n',
            Some('t') => '\t',
            Some('r') => '\r',
            Some('u') => {
                let code = u32::from_str_radix(&chars.by_ref().take(4).collect::<String>(), 16);
                code.ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER)
            }
            Some(escaped) => escaped,
        });
    }
    Some((text, chars.as_str()))
}
