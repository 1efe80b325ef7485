//! Names the few files of the workspace that best match the prompt.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::git;
use super::query::{self, Corpus, Hits, Query};
use crate::assembly::{Block, BlockKind, Provider, ProviderError, Turn, files};

const MAX_ENTRIES: usize = 20_000;
const MAX_FILES_READ: usize = 500;
const BYTES_READ_PER_FILE: usize = 24 * 1024;

const PATH_WEIGHT: f64 = 2.0;
const NAMED_BONUS: f64 = 12.0;
const CHANGED_FACTOR: f64 = 1.5;
const CHANGED_BONUS: f64 = 6.0;

/// With one of these in the prompt, a changed file is of interest whatever it contains.
const ABOUT_CHANGES: [&str; 5] = ["changes", "diff", "uncommitted", "unstaged", "commit"];

/// Tells the model which files to look at first, judged by their paths, their content and Git's status.
///
/// Hidden and ignored files are passed over, links are not followed, and only paths are sent. At most 20,000
/// entries are listed, and only the start of the 500 likeliest files is read.
#[derive(Clone, Debug)]
pub struct EntrypointHints {
    limit: usize,
}

impl EntrypointHints {
    /// Names up to five files.
    pub fn new() -> Self {
        Self { limit: 5 }
    }

    /// Sets the most files that one hint names.
    #[must_use]
    pub fn limit(self, files: usize) -> Self {
        Self { limit: files }
    }
}

impl Default for EntrypointHints {
    fn default() -> Self {
        Self::new()
    }
}

impl Provider for EntrypointHints {
    fn name(&self) -> &str {
        "entrypoints"
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn provide(&self, turn: &Turn) -> Result<Vec<Block>, ProviderError> {
        let query = Query::new(turn.prompt());
        let Some(workspace) = turn.workspace().filter(|_| query.terms() > 0) else { return Ok(Vec::new()) };
        let workspace =
            workspace.canonicalize().map_err(|error| format!("{}: {error}", workspace.display()))?;

        let mut candidates = by_path(&workspace, &query, turn);
        candidates.truncate(MAX_FILES_READ);
        let best = query::best(by_content(candidates, &query, turn), self.limit);
        Ok(hint(best.into_iter().map(|(_, file)| file).collect()).into_iter().collect())
    }
}

struct Candidate {
    path: PathBuf,
    relative: String,
    is_changed: bool,
    /// What it scores before it is read.
    score: f64,
}

/// Every file, likeliest first.
fn by_path(workspace: &Path, query: &Query, turn: &Turn) -> Vec<Candidate> {
    let changed = git::changed_files(workspace, turn.time_left() / 4);
    let spelled = spelled_out(turn.prompt());
    let is_about_changes = ABOUT_CHANGES.iter().any(|word| spelled.contains(*word));

    let mut corpus = Corpus::default();
    let weigh = |path: PathBuf| {
        let relative = files::relative(&path, workspace);
        // Without the extension, or a prompt about "main.rs" would match every Rust file.
        let hits = query.hits(relative.rsplit_once('.').map_or(&relative, |(stem, _)| stem));
        corpus.add(&hits);
        (path, relative, hits)
    };
    let weighed: Vec<_> = list(workspace, turn).map(weigh).collect();

    let candidate = |(path, relative, hits): (PathBuf, String, Hits)| {
        let is_changed = changed.contains(&path);
        let named = if is_named(&relative, &spelled) { NAMED_BONUS } else { 0.0 };
        let asked_for = if is_changed && is_about_changes { CHANGED_BONUS } else { 0.0 };
        Candidate { score: PATH_WEIGHT * corpus.score(&hits) + named + asked_for, path, relative, is_changed }
    };
    let mut candidates: Vec<_> = weighed.into_iter().map(candidate).collect();
    candidates.sort_by_cached_key(|file| (!file.is_changed, file.relative.matches('/').count()));
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    candidates
}

fn list(workspace: &Path, turn: &Turn) -> impl Iterator<Item = PathBuf> {
    let walk = WalkBuilder::new(workspace)
        // In a repository, rules from above its top must not apply. Outside one, a .gitignore still should.
        .require_git(files::repository_root(workspace).is_some())
        .filter_entry(|entry| entry.file_name() != "node_modules")
        .sort_by_file_name(Ord::cmp)
        .build();
    let entries = walk.take(MAX_ENTRIES).take_while(|_| !turn.is_late()).flatten();
    entries
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .map(ignore::DirEntry::into_path)
}

/// The prompt's words in lower case, with paths and file names kept whole.
fn spelled_out(prompt: &str) -> HashSet<String> {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '/' | '_' | '-');
    let words = query::ends(prompt).into_iter().flat_map(|end| end.split(is_separator));
    words.map(|word| word.trim_start_matches("./").trim_end_matches('.').to_lowercase()).collect()
}

fn is_named(relative: &str, spelled: &HashSet<String>) -> bool {
    let path = relative.to_lowercase();
    let tails = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
    tails.chain([path.as_str()]).any(|tail| tail.contains(['.', '/']) && spelled.contains(tail))
}

fn by_content(candidates: Vec<Candidate>, query: &Query, turn: &Turn) -> Vec<(f64, Candidate)> {
    let mut corpus = Corpus::default();
    let mut read = |file: Candidate| {
        let hits = if turn.is_late() { Hits::default() } else { query.hits(&text_of(&file.path)?) };
        corpus.add(&hits);
        Some((hits, file))
    };
    let readable: Vec<_> = candidates.into_iter().filter_map(&mut read).collect();

    // One word in common is chance, unless the prompt has little else.
    let needed = if query.terms() <= 2 { 1 } else { 2 };
    let relevant = readable.into_iter().filter(|(hits, file)| file.score > 0.0 || hits.terms() >= needed);
    let factor = |file: &Candidate| if file.is_changed { CHANGED_FACTOR } else { 1.0 };
    relevant.map(|(hits, file)| ((file.score + corpus.score(&hits)) * factor(&file), file)).collect()
}

/// `None` for a file that is binary or cannot be read, since the agent could not read it either.
fn text_of(path: &Path) -> Option<String> {
    let bytes = files::read_bytes(path, BYTES_READ_PER_FILE).ok()?;
    // Source in a legacy encoding, or cut inside a character, still has words to match.
    let text = files::decode(bytes.clone()).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned());
    (!text.contains('\0')).then_some(text)
}

fn hint(best: Vec<Candidate>) -> Option<Block> {
    let mut text =
        "These files look most relevant to the request. This is a guess from a quick search:".to_owned();
    for file in &best {
        let status = if file.is_changed { " (uncommitted changes)" } else { "" };
        text += &format!("\n- {}{status}", file.relative.replace(char::is_control, " "));
    }
    let paths: Vec<_> = best.into_iter().map(|file| file.relative).collect();
    (!paths.is_empty()).then(|| Block::new(BlockKind::EntrypointHint, text).metadata("paths", paths))
}
