//! Whether reading a path could lead out of a folder.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

/// `path`, or a link below it, if that does not resolve inside `folder`. Both are absolute.
///
/// Hidden entries below `path` are passed over, as they are by the readers of notes and skills.
pub(super) fn find_way_out(folder: &Path, path: &Path) -> Option<PathBuf> {
    // Checked by name first: on Windows, merely resolving a path can call a file server.
    let Some(folder) = path.starts_with(folder).then(|| folder.canonicalize().ok()).flatten() else {
        return Some(path.to_owned());
    };
    let (mut unvisited, mut visited) = (vec![path.to_owned()], HashSet::new());
    while let Some(path) = unvisited.pop() {
        let Some(target) = resolve(&path).filter(|target| target.starts_with(&folder)) else {
            return Some(path);
        };
        if visited.insert(target) {
            unvisited.extend(folders_and_links_in(&path));
        }
    }
    None
}

/// `path` without links and `..`, whether or not its end exists yet. `None` if there is no telling where it will
/// lead, as with a broken link.
fn resolve(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let missing = path.strip_prefix(existing).ok()?;
    let mut resolved = existing.canonicalize().ok()?;
    resolved.extend(missing);
    missing.components().all(|part| part != Component::ParentDir).then_some(resolved)
}

fn folders_and_links_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .filter(|entry| !entry.file_type().is_ok_and(|kind| kind.is_file()))
        .map(|entry| entry.path())
}
