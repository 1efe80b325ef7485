//! A `pleat.toml`: its text, and the folder that its paths start from.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use pleat_core::text::encoding::to_utf8;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::containment::find_way_out;
use super::error::{ConfigError, Fault};
use super::layer;

const MAX_BYTES: u64 = 1 << 20;

/// The keys whose values are paths.
const PATHS: &[&str] =
    &["store", "memory", "tokenizer", "summarizer.prompt_file", "skills.roots", "skills.rules.path"];

#[derive(Clone, Default)]
pub(super) struct File {
    pub(super) path: Option<PathBuf>,
    folder: PathBuf,
    text: Arc<str>,
}

impl File {
    pub(super) fn of_text(text: &str) -> Self {
        Self { text: text.trim_start_matches('\u{FEFF}').into(), ..Self::default() }
    }

    pub(super) fn read(path: &Path) -> Result<Self, ConfigError> {
        let text = read_text(path).map_err(|cause| ConfigError::unreadable(path, cause))?;
        Ok(Self { path: Some(path.to_owned()), folder: folder_of(path)?, text: text.into() })
    }

    /// An error quotes the file, so one that nobody named may not be a link to a file elsewhere.
    pub(super) fn read_found(path: &Path) -> Result<Self, ConfigError> {
        let folder = folder_of(path)?;
        match find_way_out(&folder, &folder.join(path.file_name().unwrap_or_default())) {
            Some(_) => Err(ConfigError::untrusted(path, "may not be a link that leads out of it")),
            None => Self::read(path),
        }
    }

    /// Its keys, with each path made to start from its folder.
    pub(super) fn table(&self) -> Result<DeTable<'_>, Fault> {
        let mut table = layer::parse(&self.text)?;
        each_text(&mut table, "", &mut |key, text, span| {
            if PATHS.contains(&key) && !(key == "store" && (is_url(text) || text == ":memory:")) {
                *text = self
                    .anchored(text)
                    .ok_or_else(|| Fault::at(span, "the path of this file's folder is not UTF-8"))?;
            }
            Ok(())
        })?;
        Ok(table)
    }

    /// Fails at the first of its paths that leads out of its folder.
    pub(super) fn check_containment(&self) -> Result<(), Fault> {
        each_text(&mut self.table()?, "", &mut |key, text, span| {
            let path = PATHS.contains(&key).then(|| self.folder.join(text));
            path.and_then(|path| find_way_out(&self.folder, &path)).map_or(Ok(()), |way_out| {
                let reason =
                    format!("may not reach outside its folder, as `{key}` does by {}", way_out.display());
                Err(Fault::untrusted(span, reason))
            })
        })
    }

    pub(super) fn locate(&self, fault: Fault) -> ConfigError {
        let name = self.path.as_deref().map_or("the config".into(), Path::to_string_lossy);
        fault.in_text(&name, &self.text)
    }

    fn anchored(&self, path: &str) -> Option<String> {
        let path = match path.strip_prefix("~/").zip(env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None if path.is_empty() => PathBuf::new(),
            None => self.folder.join(path),
        };
        path.into_os_string().into_string().ok()
    }
}

/// The text of a small file, in any encoding that an editor may have saved it in.
pub(super) fn read_text(path: &Path) -> Result<String, Box<dyn std::error::Error>> {
    let mut bytes = Vec::new();
    if fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err("it is larger than 1 MiB".into());
    }
    Ok(to_utf8(bytes)?.replace("\r\n", "\n"))
}

fn folder_of(file: &Path) -> Result<PathBuf, ConfigError> {
    let mut folder = std::path::absolute(file).map_err(|cause| ConfigError::unreadable(file, cause))?;
    folder.pop();
    Ok(folder)
}

fn is_url(text: &str) -> bool {
    text.contains("://")
}

type Visit<'a> = dyn FnMut(&str, &mut String, Range<usize>) -> Result<(), Fault> + 'a;

/// Visits each string with its dotted key and its place. The members of a list have the list's key.
fn each_text(table: &mut DeTable<'_>, prefix: &str, visit: &mut Visit<'_>) -> Result<(), Fault> {
    table.iter_mut().try_for_each(|(key, value)| each_text_in(value, &format!("{prefix}{key}"), visit))
}

fn each_text_in(value: &mut Spanned<DeValue<'_>>, key: &str, visit: &mut Visit<'_>) -> Result<(), Fault> {
    let span = value.span();
    match value.get_mut() {
        DeValue::String(text) => visit(key, text.to_mut(), span),
        DeValue::Array(values) => values.iter_mut().try_for_each(|value| each_text_in(value, key, visit)),
        DeValue::Table(table) => each_text(table, &format!("{key}."), visit),
        _ => Ok(()),
    }
}
