//! Reduces an error to what the server itself says: no envelopes, and no echo of the request.
//!
//! A conversation may well quote an overflow error, and a validation error may quote the conversation.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::text::pattern::pattern;
use crate::wire::reply::lenient;

/// No error message is longer; what goes on past this is an echo or a stack trace.
const MAX_BYTES: usize = 8 * 1024;
const MAX_DEPTH: usize = 16;

/// Fields that hold the message, or another envelope. Any other field may hold the request.
static MESSAGE_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)^(?:(?:inner|original|provider|upstream)_?)?(?:errors?|err|status|exception)?_?",
        r"(?:message|msg|details?|description|reason|cause|title|raw|metadata|response|base_resp|body|data)?$",
    ))
});
const CODE_FIELDS: &[&str] = &["code", "type", "error_code", "error_type", "__type"];

/// The server's words in lower case, with a line for each message and code, and numbers without separators.
pub(super) fn read(body: &[u8]) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"https?://[^\s"']+|(?:request|trace)[ _-]?id[:= ]+[a-z0-9_-]+|[`"]|\\+['"]"#)
    });
    static GROUPED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b[0-9]{1,3}(?:,[0-9]{3})+\b"));
    let mut said = String::new();
    read_text(&String::from_utf8_lossy(body), 0, &mut said);
    let said = head(&said).to_lowercase().replace('’', "'");
    let said = NOISE.replace_all(&said, "");
    GROUPED.replace_all(&said, |number: &regex::Captures<'_>| number[0].replace(',', "")).into_owned()
}

fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_BYTES)]
}

/// Reads prose, JSON, or prose with JSON in it.
fn read_text(text: &str, depth: usize, said: &mut String) {
    static JSON_START: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:\[\s*)?\{\s*""#));
    if depth > MAX_DEPTH || said.len() > MAX_BYTES {
        return;
    }
    let echo = ECHO_FOLLOWS.find(head(text)).map_or(text.len(), |cue| cue.start());
    let start = JSON_START.find(text).map(|found| found.start()).filter(|&start| start <= echo);
    // JSON after an open brace is a string inside a Python dictionary, which `read_prose` takes apart.
    let start = start.filter(|&start| !text[..start].contains('{'));
    match start.and_then(|start| Some((start, lenient::parse_prefix(&text[start..])?))) {
        Some((start, (value, length))) => {
            read_prose(&text[..start], depth, said);
            read_value(&value, depth + 1, said);
            read_text(text.get(start + length..).unwrap_or_default(), depth + 1, said);
        }
        None => read_prose(head(&text[..echo]), depth, said),
    }
}

fn read_value(value: &Value, depth: usize, said: &mut String) {
    match value {
        Value::String(text) => read_text(text, depth, said),
        Value::Array(values) => values.iter().for_each(|value| read_value(value, depth + 1, said)),
        Value::Object(fields) => fields.iter().for_each(|(name, value)| read_field(name, value, depth, said)),
        _ => {}
    }
}

fn read_field(name: &str, value: &Value, depth: usize, said: &mut String) {
    match (name, value) {
        ("n_ctx" | "n_prompt_tokens", Value::Number(number)) => said.push_str(&format!("{name}: {number}\n")),
        (_, Value::String(code)) if CODE_FIELDS.contains(&name) => {
            said.push_str(&head(code).replace('_', " "));
            said.push('\n');
        }
        _ if MESSAGE_FIELD.is_match(name) => read_value(value, depth + 1, said),
        _ => {}
    }
}

/// Words after which a server prints the request, with or without quotes.
static ECHO_FOLLOWS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?i)input_value=|'input': |\b(?:request(?: body)?|payload|messages)(?: was)?\s*[:=]\s*[`'"]?[\[{]"#,
        r"|\bat pos(?:ition)? [0-9]+:|\b(?:content|text|prompt|input) was:|\boffending \w+:",
    ))
});

/// Keeps a quotation if it is introduced as an error or is the name of a field, and drops it otherwise.
fn read_prose(text: &str, depth: usize, said: &mut String) {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?s)"((?:[^"\\]|\\.)*)(?:"|$)|(?:\B|\bb)'((?:[^'\\]|\\.)*)(?:'|$)|`([^`]*)`"#)
    });
    static AS_ERROR: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)(?:^|error|exception|message|msg|detail|raw|reason|body|code|type|[0-9]{3}",
            r#"|said|returned|responded|replied|failed|with)['"]?[\s:=(-]*$"#,
        ))
    });
    static AS_VALUE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?i)(?:value|got|received|param|content|text|tool|role)['"]?[\s:=]*$"#));
    let mut done = 0;
    for found in QUOTED.captures_iter(text) {
        let (whole, [quoted]) = found.extract();
        let start = found.get(0).map_or(done, |found| found.start());
        let introduction = &text[text.floor_char_boundary(start.saturating_sub(32))..start];
        said.push_str(&text[done..start]);
        done = start + whole.len();
        let is_phrase = quoted.contains(' ');
        if is_phrase && AS_ERROR.is_match(introduction) {
            said.push('\n');
            read_text(&quoted.replace("\\'", "'").replace("\\\"", "\""), depth + 1, said);
        } else if !is_phrase && !AS_VALUE.is_match(introduction) {
            said.push_str(quoted);
        }
    }
    said.push_str(&text[done..]);
    said.push('\n');
}
