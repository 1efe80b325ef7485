//! Changes single values in a client's settings, and takes them back, without touching the rest of the file.

mod json;
mod toml;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::clients::{Setting, layers};
use crate::error::{CliError, Result};

/// A file of the user's, and what pleat set in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct EditedFile {
    pub(crate) path: PathBuf,
    /// Its text without pleat; `None` if there was no file.
    before: Option<String>,
    /// Its text as pleat left it.
    pub(crate) after: String,
    pub(crate) settings: Vec<Setting>,
}

impl EditedFile {
    /// The file at `path`, whose text is `before`, with `settings`.
    pub(crate) fn new(path: PathBuf, before: Option<String>, settings: Vec<Setting>) -> Result<Self> {
        let mut after = before.clone().unwrap_or_default();
        for Setting { keys, value } in &settings {
            after = with_value(&path, &after, keys, Some(value))?;
        }
        Ok(Self { path, before, after, settings })
    }

    /// Those of pleat's settings that the text `current` still has.
    pub(crate) fn in_force(&self, current: Option<&str>) -> Result<Vec<Setting>> {
        let values = parse(&self.path, current)?;
        Ok(self.settings.iter().filter(|it| lookup(&values, &it.keys) == Some(&it.value)).cloned().collect())
    }

    /// The text `current` without pleat's settings, and with all that the user has changed since.
    pub(crate) fn taken_back(&self, current: Option<String>) -> Result<Option<String>> {
        let Some(mut text) = current else { return Ok(None) };
        if text == self.after {
            return Ok(self.before.clone());
        }
        let (path, before) = (&self.path, parse(&self.path, self.before.as_deref())?);
        for Setting { keys, value } in self.settings.iter().rev() {
            let (own, values) = (lookup(&before, keys), parse(path, Some(&text))?);
            // A table that pleat added names its service, whatever else has been put there.
            let is_pleats = |now: &Value| now == value || (value.is_object() && own.is_none());
            if lookup(&values, keys).is_some_and(is_pleats) {
                text = with_value(path, &text, keys, own)?;
            }
            for parent in (1..keys.len()).rev().map(|depth| &keys[..depth]) {
                let values = parse(path, Some(&text))?;
                let is_empty =
                    lookup(&values, parent).and_then(Value::as_object).is_some_and(|it| it.is_empty());
                if is_empty && lookup(&before, parent).is_none() {
                    text = with_value(path, &text, parent, None)?;
                }
            }
        }
        Ok(Some(text))
    }
}

fn lookup<'a>(values: &'a Value, keys: &[String]) -> Option<&'a Value> {
    keys.iter().try_fold(values, |table, key| table.get(key))
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml")
}

fn parse(path: &Path, text: Option<&str>) -> Result<Value> {
    layers::parse(path, text.unwrap_or_default(), if is_toml(path) { layers::toml } else { layers::json })
}

/// `text` with `value` under `keys`, or with nothing there.
fn with_value(path: &Path, text: &str, keys: &[String], value: Option<&Value>) -> Result<String> {
    let body = text.trim_start_matches('\u{feff}');
    let edited =
        if is_toml(path) { toml::with_value(body, keys, value) } else { json::with_value(body, keys, value) };
    let edited = edited.ok_or_else(|| {
        CliError::bad_input(format!("cannot set {} in {}", keys.join("."), path.display()))
            .help("each key before the last must name a table")
    })?;
    let edited =
        if body.contains("\r\n") { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited };
    Ok(format!("{}{edited}", text.strip_suffix(body).unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Installs in `before`, lets the user replace one text by another, and uninstalls.
    #[track_caller]
    fn check(name: &str, before: &str, (from, to): (&str, &str)) -> String {
        let settings = vec![
            Setting::new(&["provider", "my.own", "url"], "pleat's"),
            Setting::new(&["servers", "pleat"], json!({"url": "pleat's", "tools": ["all"]})),
        ];
        let file = EditedFile::new(name.into(), Some(before.to_owned()), settings).unwrap();
        assert_eq!(file.in_force(Some(&file.after)).unwrap(), file.settings);
        assert!(file.after.contains(from), "{}", file.after);
        let left = file.taken_back(Some(file.after.replace(from, to))).unwrap().unwrap();
        assert_eq!(left, before.replace(from, to));
        file.after
    }

    #[test]
    fn toml_keeps_its_comments_and_later_edits() {
        let before = "# Mine\nmodel = 'a'  # why\n\n[provider.\"my.own\"]\nurl = \"mine\" # the gateway\n";
        let after = check("config.toml", before, ("'a'", "'b'"));
        assert!(after.starts_with(&before.replace("mine", "pleat's")), "{after}");
        check("config.toml", &format!("\u{feff}{}", before.replace('\n', "\r\n")), ("'a'", "'b'"));
        check("config.toml", "provider = { \"my.own\" = { url = \"mine\" } }\nmodel = 1\n", ("= 1", "= 2"));
        check("config.toml", "model = 1\n", ("= 1", "= 2"));
    }

    #[test]
    fn json_keeps_its_comments_and_later_edits() {
        let before =
            "// Mine\n{\n\t\"model\": \"a\", // why\n\t\"provider\": {\"my.own\": {\"url\": \"mine\"}},\n}\n";
        check("opencode.jsonc", before, ("\"a\"", "\"b\""));
        check("opencode.json", &format!("\u{feff}{}", before.replace('\n', "\r\n")), ("\"a\"", "\"b\""));
        check("opencode.json", "{\n  \"model\": 1\n}", (": 1", ": 2"));
    }

    #[test]
    fn a_value_that_the_user_has_replaced_stays() {
        let setting = Setting::new(&["url"], "pleat's");
        let file = EditedFile::new("c.toml".into(), Some("url = 'old'\n".to_owned()), vec![setting]).unwrap();
        let current = "url = 'new'\n".to_owned();
        assert_eq!(file.in_force(Some(&current)).unwrap(), []);
        assert_eq!(file.taken_back(Some(current.clone())).unwrap(), Some(current));
    }

    #[test]
    fn a_value_is_not_put_under_one_that_is_no_table() {
        for (name, before) in [("c.toml", "a = 1"), ("c.json", r#"{"a": 1}"#)] {
            let refused =
                EditedFile::new(name.into(), Some(before.to_owned()), vec![Setting::new(&["a", "b"], 2)]);
            assert_eq!(refused.unwrap_err().into_words().0, format!("cannot set a.b in {name}"));
        }
    }
}
