//! Changes to several files that happen whole or not at all.

use std::fmt::{self, Display};
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{CliError, Result};

/// Planned changes, in order. Those that were made are undone when this is dropped, unless they are kept.
#[derive(Default)]
pub(crate) struct Changes {
    files: Vec<FileChange>,
    /// The indexes of those that were made.
    made: Vec<usize>,
    made_folders: Vec<PathBuf>,
}

/// `None` stands for no file.
struct FileChange {
    path: PathBuf,
    before: Option<String>,
    after: Option<String>,
}

/// The text of a file, if there is one.
pub(crate) fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(CliError::failed(format!("cannot read {}: {error}", path.display()))),
    }
}

impl Changes {
    pub(crate) fn write(&mut self, path: &Path, text: String) -> Result {
        self.set(path, Some(text))
    }

    /// Plans for `path` to hold `after`, or with `None` to go, unless that is so already.
    pub(crate) fn set(&mut self, path: &Path, after: Option<String>) -> Result {
        let before = read(path)?;
        if before != after {
            self.files.push(FileChange { path: path.to_owned(), before, after });
        }
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The folders that these changes, and one to `also`, will make.
    pub(crate) fn missing_folders(&self, also: &Path) -> Vec<PathBuf> {
        self.files.iter().map(|file| &*file.path).chain([also]).flat_map(missing_above).collect()
    }

    /// Makes the changes to the files that `is_meant` chooses, as far as they are not made yet.
    pub(crate) fn make(&mut self, is_meant: impl Fn(&Path) -> bool) -> Result {
        for (index, FileChange { path, before, after }) in self.files.iter().enumerate() {
            if self.made.contains(&index) || !is_meant(path) {
                continue;
            } else if read(path)? != *before {
                return Err(
                    CliError::failed(format!("{} changed meanwhile", path.display())).help("try again")
                );
            }
            self.made_folders.extend(missing_above(path));
            put(path, after.as_deref())
                .map_err(|cause| CliError::failed(format!("cannot change {}: {cause}", path.display())))?;
            self.made.push(index);
        }
        Ok(())
    }

    pub(crate) fn keep(&mut self) {
        self.made.clear();
        self.made_folders.clear();
    }

    pub(crate) fn undo(&mut self) {
        for FileChange { path, before, .. } in self.made.drain(..).rev().map(|index| &self.files[index]) {
            if let Err(cause) = put(path, before.as_deref()) {
                crate::output::warn(format_args!("cannot put {} back: {cause}", path.display()));
            }
        }
        remove_if_empty(&std::mem::take(&mut self.made_folders));
    }
}

impl Drop for Changes {
    fn drop(&mut self) {
        self.undo();
    }
}

/// One line for each file.
impl Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|FileChange { path, before, after }| {
            let verb = match (before, after) {
                (None, _) => "create",
                (_, None) => "remove",
                _ => "change",
            };
            writeln!(f, "{verb:8}{}", path.display())
        })
    }
}

/// Removes those of `folders` that hold nothing, or only each other.
pub(crate) fn remove_if_empty(folders: &[PathBuf]) {
    let mut innermost_first = folders.to_vec();
    innermost_first.sort_by(|first, second| second.cmp(first));
    for folder in innermost_first {
        let _it_is_in_use = fs::remove_dir(folder);
    }
}

fn missing_above(path: &Path) -> impl Iterator<Item = PathBuf> {
    path.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Path::to_owned)
}

/// Replaces a file in one step. A link stays a link, and the file keeps its permissions. A new one is for its owner
/// alone, since settings and addresses may hold keys.
fn put(path: &Path, text: Option<&str>) -> io::Result<()> {
    let Some(text) = text else { return fs::remove_file(path) };
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(metadata) = fs::metadata(&path) {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}
