//! Standing instructions from AGENTS.md files.

use std::collections::HashSet;
use std::path::Path;

use crate::assembly::{Block, BlockKind, Provider, ProviderError, Turn, files};

const MAX_FILE_BYTES: u64 = 256 * 1024;

/// Puts in the head the AGENTS.md of the workspace and of each folder above it, up to the top of its Git
/// repository if it is in one. The nearest file comes last, and is the last to go when the budget is short.
#[derive(Clone, Debug)]
pub struct InstructionFiles {
    names: Vec<String>,
}

impl InstructionFiles {
    /// Reads files called AGENTS.md.
    pub fn new() -> Self {
        Self { names: vec!["AGENTS.md".to_owned()] }
    }

    /// Also reads files called `name`, such as CLAUDE.md.
    #[must_use]
    pub fn also(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
    }
}

impl Default for InstructionFiles {
    fn default() -> Self {
        Self::new()
    }
}

impl Provider for InstructionFiles {
    fn name(&self) -> &str {
        "instructions"
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn provide(&self, turn: &Turn) -> Result<Vec<Block>, ProviderError> {
        let folders = turn.workspace().map(files::upwards).unwrap_or_default();
        let mut blocks = Vec::new();
        // One file is often a link to the other.
        let mut seen = HashSet::new();
        for (distance, folder) in folders.iter().enumerate().rev() {
            for name in &self.names {
                let path = folder.join(name);
                if path.symlink_metadata().is_err() || !seen.insert(files::resolved(&path)) {
                    continue;
                }
                let Some(text) = read(&path, turn) else { continue };
                let mut block = Block::new(BlockKind::Instruction, text).standing();
                block.priority -= distance.min(9) as i32;
                blocks.push(block.source("../".repeat(distance) + name));
            }
        }
        Ok(blocks)
    }
}

/// A file that would crowd out all else is cut to about half of the budget, since its start beats nothing.
fn read(path: &Path, turn: &Turn) -> Option<String> {
    let limit = turn.budget().saturating_mul(2).min(MAX_FILE_BYTES) as usize;
    let warn = |cause: &dyn std::fmt::Display| turn.warn(format_args!("{}: {cause}", path.display()));
    let excerpt = files::read_text(path, limit).inspect_err(|error| warn(error)).ok()?;
    if excerpt.is_whole {
        return Some(excerpt.text);
    }
    warn(&format_args!("only the first {limit} bytes fit the budget"));
    let lines = excerpt.text.rsplit_once('\n').map_or(excerpt.text.as_str(), |(whole, _)| whole);
    Some(format!("{lines}\n[The file goes on. Read it for the rest.]"))
}
