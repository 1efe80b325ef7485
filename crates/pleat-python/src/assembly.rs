//! Context providers and planners: Python's own as questions, and those that ship with pleat.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pleat_context::assembly::{
    self, Assembler, Block, BlockKind, EntrypointHints, InstructionFiles, MemoryNotes, ProviderError,
    RetrievalRouting, Turn,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::callbacks::ask;

/// An element of the keyword `providers`.
#[derive(Deserialize)]
#[serde(tag = "type")]
pub(crate) enum ProviderSetup {
    Callable { name: String, is_shared: bool },
    InstructionFiles { also: Vec<String> },
    MemoryNotes { folder: PathBuf, limit: usize },
    EntrypointHints { limit: usize },
    RetrievalRouting,
}

impl ProviderSetup {
    /// `index` is its place in `providers`.
    pub(crate) fn add_to(&self, assembler: Assembler, index: usize) -> Assembler {
        match self {
            Self::Callable { name, is_shared } => {
                assembler.provider(Provider { index, name: name.clone(), is_shared: *is_shared })
            }
            Self::InstructionFiles { also } => {
                assembler.provider(also.iter().fold(InstructionFiles::new(), InstructionFiles::also))
            }
            Self::MemoryNotes { folder, limit } => assembler.provider(MemoryNotes::new(folder).limit(*limit)),
            Self::EntrypointHints { limit } => assembler.provider(EntrypointHints::new().limit(*limit)),
            Self::RetrievalRouting => assembler.provider(RetrievalRouting::new()),
        }
    }

    pub(crate) fn folder(&self) -> Option<&PathBuf> {
        if let Self::MemoryNotes { folder, .. } = self { Some(folder) } else { None }
    }

    pub(crate) fn needs_a_workspace(&self) -> bool {
        matches!(self, Self::InstructionFiles { .. } | Self::EntrypointHints { .. })
    }
}

struct Provider {
    index: usize,
    name: String,
    is_shared: bool,
}

impl assembly::Provider for Provider {
    fn name(&self) -> &str {
        &self.name
    }

    fn provide(&self, turn: &Turn) -> Result<Vec<Block>, ProviderError> {
        blocks_from("provide", &json!([self.index, turn_json(turn)]))
    }

    fn is_shared(&self) -> bool {
        self.is_shared
    }
}

/// The planner at this place in the keyword `planners`.
pub(crate) struct Planner(pub(crate) usize);

impl assembly::Planner for Planner {
    fn plan(&self, turn: &Turn, blocks: &mut Vec<Block>) {
        let offered: Vec<_> = blocks.drain(..).map(PythonBlock::from).collect();
        match blocks_from("plan", &json!([self.0, turn_json(turn), offered])) {
            Ok(planned) => *blocks = planned,
            // It may have been there to redact, so nothing goes out that it has not passed.
            Err(cause) => turn.warn(format_args!("a planner failed, so no block is sent: {cause}")),
        }
    }
}

fn blocks_from(kind: &'static str, question: &Value) -> Result<Vec<Block>, ProviderError> {
    let answer = ask(kind, question.to_string())?;
    Ok(serde_json::from_slice::<Vec<PythonBlock>>(&answer)?.into_iter().map(Block::from).collect())
}

fn turn_json(turn: &Turn) -> Value {
    json!({
        "prompt": turn.prompt(),
        "tools": turn.tools(),
        "budget": turn.budget(),
        "user": turn.user(),
        "session": turn.session(),
        "workspace": turn.workspace().map(|folder| folder.to_string_lossy()),
    })
}

/// A `pleat_context.Block`.
#[derive(Serialize, Deserialize)]
struct PythonBlock {
    text: String,
    kind: BlockKind,
    source: Option<String>,
    priority: Option<i32>,
    standing: bool,
    metadata: BTreeMap<String, Value>,
}

impl From<PythonBlock> for Block {
    fn from(given: PythonBlock) -> Self {
        let mut block = Self::new(given.kind, given.text);
        block.priority = given.priority.unwrap_or(block.priority);
        (block.source, block.standing, block.metadata) = (given.source, given.standing, given.metadata);
        block
    }
}

impl From<Block> for PythonBlock {
    fn from(Block { text, kind, source, priority, standing, metadata, .. }: Block) -> Self {
        Self { text, kind, source, priority: Some(priority), standing, metadata }
    }
}
