//! Recalls the passages of a folder of notes that best match the prompt.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::passages::{Passage, passages};
use super::query::{self, Corpus, Hits, Query};
use crate::assembly::{Block, BlockKind, Provider, ProviderError, Turn, files};

const EXTENSIONS: [&str; 4] = ["md", "markdown", "mdx", "txt"];
const MAX_NOTE_BYTES: usize = 2 * 1024 * 1024;
const MAX_ENTRIES: usize = 20_000;

/// A prompt with more terms than this shares one with most passages by chance, so it must share two.
const SHORT_PROMPT_TERMS: usize = 8;

/// Injects the passages from a folder of Markdown notes that best match the prompt, and nothing if none does.
///
/// Matching is by words, or by pairs of characters in Chinese, Japanese, Korean and Thai. The folder is read
/// at each turn, so a new note counts at once.
#[derive(Clone, Debug)]
pub struct MemoryNotes {
    folder: PathBuf,
    limit: usize,
}

impl MemoryNotes {
    /// Recalls up to three passages a turn from the notes in `folder` and below it.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self { folder: files::absolute(folder.as_ref()), limit: 3 }
    }

    /// Sets the most passages that one turn gets.
    #[must_use]
    pub fn limit(self, passages: usize) -> Self {
        Self { limit: passages, ..self }
    }

    /// Ignore files do not apply: private notes are just what people keep out of Git.
    fn search(&self, search: &mut Search, turn: &Turn) {
        let mut walk = WalkBuilder::new(&self.folder);
        walk.standard_filters(false).hidden(true).follow_links(true).sort_by_file_name(Ord::cmp);
        for (seen, entry) in walk.build().enumerate() {
            if seen == MAX_ENTRIES || turn.is_late() {
                return turn
                    .warn(format_args!("{}: only {seen} entries were searched", self.folder.display()));
            }
            match entry {
                Ok(entry) if is_note(entry.path()) => {
                    let note = read(entry.path(), turn).unwrap_or_default();
                    let name = files::relative(entry.path(), &self.folder);
                    passages(&note).iter().for_each(|passage| search.consider(&name, passage));
                }
                Ok(_) => {}
                Err(error) => turn.warn(error),
            }
        }
    }
}

impl Provider for MemoryNotes {
    fn name(&self) -> &str {
        "memory"
    }

    fn origin(&self) -> String {
        self.folder.to_string_lossy().into_owned()
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn provide(&self, turn: &Turn) -> Result<Vec<Block>, ProviderError> {
        self.folder.read_dir().map_err(|error| format!("{}: {error}", self.folder.display()))?;
        let mut search =
            Search { query: Query::new(turn.prompt()), corpus: Corpus::default(), matches: Vec::new() };
        if search.query.terms() > 0 {
            self.search(&mut search, turn);
        }
        let scored = search.matches.into_iter().map(|(hits, block)| (search.corpus.score(&hits), block));
        let best = query::best(scored.collect(), self.limit);
        Ok(best.into_iter().map(|(score, block)| block.metadata("score", score)).collect())
    }
}

struct Search {
    query: Query,
    corpus: Corpus,
    matches: Vec<(Hits, Block)>,
}

impl Search {
    fn consider(&mut self, file: &str, Passage { heading, text }: &Passage<'_>) {
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let title = self.query.hits(&format!("{stem} {heading}"));
        let hits = self.query.hits(text).with_title(&title);
        self.corpus.add(&hits);

        let needed = if self.query.terms() <= SHORT_PROMPT_TERMS || title.terms() > 0 { 1 } else { 2 };
        if hits.terms() >= needed {
            let shows_heading = heading.is_empty() || text.starts_with('#');
            let source = if shows_heading { file.to_owned() } else { format!("{file}, under {heading}") };
            self.matches.push((hits, Block::new(BlockKind::Memory, *text).source(source)));
        }
    }
}

fn is_note(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) && !path.is_dir()
}

fn read(path: &Path, turn: &Turn) -> Option<String> {
    let excerpt = files::read_text(path, MAX_NOTE_BYTES);
    let excerpt = excerpt.inspect_err(|error| turn.warn(format_args!("{}: {error}", path.display()))).ok()?;
    if !excerpt.is_whole {
        turn.warn(format_args!(
            "{}: only the first {} MiB were searched",
            path.display(),
            MAX_NOTE_BYTES >> 20
        ));
    }
    Some(excerpt.text)
}
