//! Finds what only some machines have. The build script of the `needs` attribute reads this file too.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The recorded conversations in the `shared` folder beside the repository.
pub(crate) fn corpus_folder() -> Option<PathBuf> {
    let repository =
        Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().find(|folder| folder.join("crates").is_dir())?;
    Some(repository.parent()?.join("shared/corpus")).filter(|folder| folder.is_dir())
}

/// The folder of PostgreSQL's programs: on `PATH`, or the newest of Debian's.
pub(crate) fn postgres_programs() -> Option<PathBuf> {
    let mut debian: Vec<_> = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().collect();
    debian.sort_by_key(|version| version.file_name().to_string_lossy().parse::<u32>().ok());
    let path = env::var_os("PATH").unwrap_or_default();
    let mut folders =
        env::split_paths(&path).chain(debian.iter().rev().map(|version| version.path().join("bin")));
    let initdb = folders.find_map(|folder| folder.join("initdb").canonicalize().ok())?;
    initdb.parent().map(Path::to_owned)
}

pub(crate) fn chromium() -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).map(|folder| folder.join("chromium")).find(|file| file.is_file())
}
