//! A client's settings, from all the places where it looks.

use std::fmt::Display;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;

use crate::error::{CliError, Result};

type Syntax = fn(&str) -> Result<Value, String>;

/// Strongest first.
pub(super) struct Layers(pub(super) Vec<Value>);

impl Layers {
    pub(super) fn get(&self, keys: &[&str]) -> Option<&Value> {
        self.0.iter().find_map(|layer| keys.iter().try_fold(layer, |value, key| value.get(key)))
    }

    pub(super) fn text(&self, keys: &[&str]) -> Option<&str> {
        self.get(keys)?.as_str().filter(|text| !text.is_empty())
    }
}

/// A file of settings; null if there is none. One that cannot be read may name a base URL, and going on
/// without it could send a key to the wrong host.
pub(super) fn read(path: &Path, syntax: Syntax) -> Result<Value> {
    match fs::read_to_string(path) {
        Ok(text) => parse(path, &text, syntax),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Value::Null)
        }
        Err(error) => Err(unreadable(path, error)),
    }
}

/// The `text` of the file at `path`.
pub(crate) fn parse(path: &Path, text: &str, syntax: Syntax) -> Result<Value> {
    match text.trim_start_matches('\u{feff}') {
        text if text.trim().is_empty() => Ok(Value::Null),
        text => syntax(text).map_err(|cause| unreadable(path, cause)),
    }
}

fn unreadable(path: &Path, cause: impl Display) -> CliError {
    CliError::bad_input(format!("cannot read {}: {cause}", path.display()))
        .help("pleat looks there for the client's base URL; mend the file or move it away")
}

/// A JSON object, which may have comments and trailing commas.
pub(crate) fn json(text: &str) -> Result<Value, String> {
    let value: Value =
        jsonc_parser::parse_to_serde_value(text, &Default::default()).map_err(|error| error.to_string())?;
    if value.is_object() { Ok(value) } else { Err("expected a JSON object".to_owned()) }
}

/// The error does not quote the line, which may hold a key.
pub(crate) fn toml(text: &str) -> Result<Value, String> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("{} at line {}", error.message(), before.matches('\n').count() + 1)
    })
}

/// Sets the value under `keys`, and keeps all that is beside it.
pub(super) fn put(settings: &mut Value, keys: &[&str], value: impl Into<Value>) {
    let place = keys.iter().fold(settings, |table, key| {
        if !table.is_object() {
            *table = Value::Null;
        }
        &mut table[key]
    });
    *place = value.into();
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn comments_and_trailing_commas_are_dropped_outside_strings_only() {
        let text = "{ // one\n\"url\": \"http://h/*a*/\\\",]\", /* \"two\" */ \"list\": [1, ], }";
        assert_eq!(json(text), Ok(json!({"url": "http://h/*a*/\",]", "list": [1]})));
        assert_eq!(json("[]").unwrap_err(), "expected a JSON object");
    }

    #[test]
    fn a_value_is_put_beside_what_is_there() {
        let mut settings = json!({"a": {"kept": 1}, "b": 2});
        put(&mut settings, &["a", "new"], 3);
        put(&mut settings, &["b", "new"], 4);
        assert_eq!(settings, json!({"a": {"kept": 1, "new": 3}, "b": {"new": 4}}));
    }
}
