//! Reads users' files with bounded work, whatever they turn out to be.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use pleat_core::text::encoding::{self, EncodingError};

/// The start of a file, or all of it.
pub(super) struct Excerpt {
    pub(super) text: String,
    pub(super) is_whole: bool,
}

/// The text in the first `limit` bytes of a file.
pub(super) fn read_text(path: &Path, limit: usize) -> io::Result<Excerpt> {
    let mut bytes = read_bytes(path, limit + 1)?;
    let is_whole = bytes.len() <= limit;
    bytes.truncate(limit);
    let text = match decode(bytes.clone()) {
        // The limit fell inside a character, and none is longer than four bytes.
        Err(error) if !is_whole && error.offset + 4 > limit => {
            bytes.truncate(error.offset);
            decode(bytes)
        }
        decoded => decoded,
    };
    Ok(Excerpt { text: text.map_err(io::Error::other)?, is_whole })
}

pub(super) fn read_bytes(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    // Opening a named pipe would wait for a writer.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The same text whichever encoding and line ending it was saved with.
pub(super) fn decode(bytes: Vec<u8>) -> Result<String, EncodingError> {
    let text = encoding::to_utf8(bytes)?;
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

/// `path` from the file system's root, with no `.` and no trailing slash. Links are not resolved, so the
/// result stays the same when one is pointed at a new release.
pub(super) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).as_deref().unwrap_or(path).components().collect()
}

/// `path` with links and `..` resolved, if it exists.
pub(super) fn resolved(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| absolute(path))
}

/// The nearest folder at or above `folder` that is the top of a Git repository.
pub(super) fn repository_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// `folder` and those above it, nearest first, up to the top of its repository if it is in one.
pub(super) fn upwards(folder: &Path) -> Vec<PathBuf> {
    let folder = resolved(folder);
    let top = repository_root(&folder);
    let inside = folder.ancestors().take_while(|above| top.is_none_or(|top| above.starts_with(top)));
    inside.map(Path::to_owned).collect()
}

/// `path` below `root`, with forward slashes on every system.
pub(super) fn relative(path: &Path, root: &Path) -> String {
    let below = path.strip_prefix(root).unwrap_or(path);
    below.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

#[cfg(test)]
mod tests {
    use super::super::testing::{Folder, utf16};
    use super::*;

    #[test]
    fn a_limit_inside_a_character_drops_only_that_character() {
        let folder = Folder::new().with("8", "ab🦀c").with("16", utf16("a🦀c"));
        for (name, limits, expected) in [("8", 2..6, "ab"), ("16", 4..8, "a")] {
            for limit in limits {
                let excerpt = read_text(&folder.join(name), limit).unwrap();
                assert_eq!((excerpt.text.as_str(), excerpt.is_whole), (expected, false));
            }
        }
        assert!(read_text(&folder.join("8"), 7).unwrap().is_whole);
    }
}
