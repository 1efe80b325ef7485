//! What the tests of this module share.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pleat_core::text::count::TokenCounter;
use serde_json::Value;

use super::{Assembler, Assembly};

/// A temporary folder that looks like the top of a repository, so that no search goes above it.
pub(super) struct Folder {
    path: PathBuf,
    _guard: tempfile::TempDir,
}

impl Folder {
    pub(super) fn new() -> Self {
        let guard = tempfile::tempdir().unwrap();
        fs::create_dir(guard.path().join(".git")).unwrap();
        Self { path: guard.path().canonicalize().unwrap(), _guard: guard }
    }

    pub(super) fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub(super) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// `text` with this folder's path taken out.
    pub(super) fn hide(&self, text: impl ToString) -> String {
        let prefix = format!("{}{}", self.display(), std::path::MAIN_SEPARATOR);
        text.to_string().replace(&prefix, "").replace(std::path::MAIN_SEPARATOR, "/")
    }
}

impl Deref for Folder {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

struct Words;

impl TokenCounter for Words {
    fn count(&self, text: &str) -> u64 {
        text.split_whitespace().count() as u64
    }
}

/// Counts a token for each word, and waits long enough for a busy machine.
pub(super) fn assembler() -> Assembler {
    Assembler::new().counter(Arc::new(Words)).deadline(Duration::from_secs(120))
}

pub(super) fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub(super) fn sources(assembly: &Assembly) -> Vec<&str> {
    assembly.blocks().iter().filter_map(|block| block.source.as_deref()).collect()
}

/// The events of one type, each as the values of its fields.
pub(super) fn events(assembly: &Assembly, kind: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let all = assembly.events().iter().map(|event| serde_json::to_value(event).unwrap());
    all.filter(|event| event["type"] == kind)
        .map(|event| {
            let fields = event.as_object().unwrap().values().skip(1).filter(|value| !value.is_null());
            fields.map(text).collect::<Vec<_>>().join(" | ")
        })
        .collect()
}
