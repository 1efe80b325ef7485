//! The unit of context that providers make and planners arrange.

use std::collections::BTreeMap;
use std::fmt;

use pleat_core::Digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A piece of context, before it is fenced.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Block {
    /// What it is, which decides its fence and its place.
    pub kind: BlockKind,
    /// What the model reads.
    pub text: String,
    /// When the budget is short, higher priorities are kept first.
    pub priority: i32,
    /// Where the text came from, such as a path. The model sees it. For a skill, its name.
    pub source: Option<String>,
    /// Whether it belongs in the head, rather than with one turn's user item.
    pub standing: bool,
    /// Facts for planners and for the caller. The model never sees them.
    pub metadata: BTreeMap<String, Value>,
}

impl Block {
    /// A block for one turn, with the usual priority of its kind.
    pub fn new(kind: BlockKind, text: impl Into<String>) -> Self {
        let (text, priority) = (text.into(), kind.usual_priority());
        Self { kind, text, priority, source: None, standing: false, metadata: BTreeMap::new() }
    }

    /// Sets the priority. The usual ones run from 20, for a retrieval hint, to 100, for a skill.
    #[must_use]
    pub fn priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// Says where the text came from.
    #[must_use]
    pub fn source(self, source: impl Into<String>) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    /// Puts the block in the head, where it stays as it is until the next fold.
    #[must_use]
    pub fn standing(self) -> Self {
        Self { standing: true, ..self }
    }

    /// Adds an entry to the metadata.
    #[must_use]
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// The block as the model reads it.
    pub(crate) fn fenced(&self) -> String {
        super::fence::render(self)
    }

    /// Tells whether the model already sees this block. Fingerprints are stored, so this must not change.
    pub(super) fn fingerprint(&self) -> String {
        let source = self.source.as_deref().unwrap_or_default();
        // A skill is known by its name, so that editing it does not put a second copy in view.
        let text = if self.kind == BlockKind::Skill && !source.is_empty() { "" } else { &self.text };
        Digest::of_fields(&[self.kind.as_str().as_bytes(), source.as_bytes(), text.as_bytes()]).short(14)
    }
}

/// What a block is. Blocks are sent in the order of their kinds, as listed here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BlockKind {
    /// Directions that the model should follow.
    Instruction,
    /// The list of skills that the model may use.
    SkillIndex,
    /// The body of a skill that the prompt invoked. It stays pinned across folds.
    Skill,
    /// Something remembered from earlier work.
    Memory,
    /// General reference material.
    Knowledge,
    /// A fact about the repository, such as its branch or its build command.
    RepositoryFact,
    /// A document that a search found.
    RetrievedDocument,
    /// The summary of an earlier conversation.
    PriorSummary,
    /// Files that are a good place to start.
    EntrypointHint,
    /// Advice on which tool suits the question.
    RetrievalHint,
}

impl BlockKind {
    fn as_str(self) -> &'static str {
        match self {
            Self::Instruction => "instruction",
            Self::SkillIndex => "skill_index",
            Self::Skill => "skill",
            Self::Memory => "memory",
            Self::Knowledge => "knowledge",
            Self::RepositoryFact => "repository_fact",
            Self::RetrievedDocument => "retrieved_document",
            Self::PriorSummary => "prior_summary",
            Self::EntrypointHint => "entrypoint_hint",
            Self::RetrievalHint => "retrieval_hint",
        }
    }

    fn usual_priority(self) -> i32 {
        match self {
            Self::Skill => 100,
            Self::Instruction => 90,
            Self::SkillIndex => 80,
            Self::Memory | Self::PriorSummary => 60,
            Self::Knowledge | Self::RepositoryFact => 50,
            Self::RetrievedDocument => 40,
            Self::EntrypointHint => 30,
            Self::RetrievalHint => 20,
        }
    }
}

/// Prints as it is serialized: `repository_fact`.
impl fmt::Display for BlockKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
