//! The directory that most of the files are in. It is stated once, and their paths are shown from there.

use std::collections::BTreeMap;

use super::page::Page;
use crate::checkpoint::ledger::files::{File, Files};

/// The default is no directory, which leaves every path as it is.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CommonDirectory<'a>(Option<&'a str>);

impl<'a> CommonDirectory<'a> {
    /// The deepest directory that holds nearly all of the changed files, or of all files if few were changed.
    pub(super) fn of(files: &'a Files) -> Self {
        let is_absolute = |file: &&File| file.path.starts_with('/') && !file.path.starts_with("/tmp/");
        let absolute = || files.newest_first().filter(is_absolute);
        let few_changed = absolute().filter(|file| file.is_changed()).count() < 4;
        let (mut counts, mut total) = (BTreeMap::<&str, usize>::new(), 0);
        for File { path, .. } in absolute().filter(|file| few_changed || file.is_changed()) {
            total += 1;
            path.match_indices('/').skip(1).for_each(|(at, _)| *counts.entry(&path[..=at]).or_default() += 1);
        }
        let common = counts.into_iter().filter(|(_, count)| *count >= 3 && count * 10 >= total * 9);
        Self(common.map(|(directory, _)| directory).max_by_key(|directory| directory.len()))
    }

    /// The line that explains the shortened paths; empty if there are none.
    pub(super) fn statement(self) -> Page {
        let line = |directory| Page::of_line("").line(&format!("Below, …/ stands for {directory}"));
        self.0.map(line).unwrap_or_default()
    }

    /// `text` with the paths in it shortened.
    pub(super) fn shorten(self, text: &str) -> String {
        match self.0.map(|directory| (directory, text.strip_prefix(directory))) {
            Some((_, Some(rest))) => format!("…/{rest}"),
            Some((directory, None)) => text.replace(&format!(" {directory}"), " …/"),
            None => text.to_owned(),
        }
    }
}
