//! Recorded conversations, which are kept beside the repository and not in it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Dialect;

/// The corpus's folder. A test that reads it is marked `#[needs(corpus)]`.
///
/// # Panics
/// If it is absent, so that a loop over it cannot pass for a test.
pub fn corpus_folder() -> PathBuf {
    crate::locate::corpus_folder().expect("there is no ../shared/corpus")
}

/// The name, dialect and body of each recorded request in [`corpus_folder`], in order of name.
pub fn corpus() -> Vec<(String, Dialect, Vec<u8>)> {
    let files = fs::read_dir(corpus_folder().join("requests")).expect("the corpus has requests");
    let mut requests: Vec<_> = files.filter_map(|file| read(&file.unwrap().path())).collect();
    assert!(!requests.is_empty(), "the corpus has no requests");
    requests.sort_by(|a, b| a.0.cmp(&b.0));
    requests
}

/// Reads a file named `NAME.DIALECT.json`.
fn read(path: &Path) -> Option<(String, Dialect, Vec<u8>)> {
    let (name, dialect) = path.file_stem()?.to_str()?.rsplit_once('.')?;
    let dialect = *Dialect::ALL.iter().find(|known| known.as_str() == dialect)?;
    Some((name.to_owned(), dialect, fs::read(path).expect("a corpus file is readable")))
}
