//! What an assembly yields: fenced text for the head and for the user's item, and the events.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{AssemblyEvent, Block, BlockKind, Turn, fence};

/// The context for one turn.
#[derive(Clone, Debug, Serialize)]
pub struct Assembly {
    blocks: Vec<RenderedBlock>,
    events: Vec<AssemblyEvent>,
    #[serde(skip)]
    has_callers_blocks: bool,
}

/// A block as it is sent.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RenderedBlock {
    /// What it is.
    pub kind: BlockKind,
    /// Where it came from. For a skill, its name.
    pub source: Option<String>,
    /// Its priority.
    pub priority: i32,
    /// Whether it is part of the head, rather than the suffix.
    pub standing: bool,
    /// The length of `text`.
    pub bytes: u64,
    /// The tokens of `text`.
    pub tokens: u64,
    /// What the model reads, fence included.
    pub text: String,
    /// What its provider and the planners noted. It is not sent.
    pub metadata: BTreeMap<String, Value>,
    #[serde(skip)]
    fingerprint: String,
}

/// A skill whose body is in the suffix, and which must stay in view across folds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct InvokedSkill {
    pub(crate) name: String,
    pub(crate) fingerprint: String,
    /// The whole `<skill>` element.
    pub(crate) text: String,
}

impl Assembly {
    pub(super) fn new(
        blocks: Vec<Block>,
        has_callers_blocks: bool,
        turn: &Turn,
        mut events: Vec<AssemblyEvent>,
    ) -> Self {
        let blocks: Vec<_> = blocks.into_iter().map(|block| RenderedBlock::new(block, turn)).collect();
        for block in &blocks {
            events.push(block.added());
            events.extend(block.event_of_its_kind());
        }
        events.push(AssemblyEvent::AssemblyCompleted {
            blocks: blocks.len(),
            bytes: blocks.iter().map(|block| block.bytes).sum(),
            tokens: blocks.iter().map(|block| block.tokens).sum(),
        });
        Self { blocks, events, has_callers_blocks }
    }

    /// The standing blocks and the index of skills: text for the system prompt.
    pub fn head(&self) -> Option<String> {
        join(self.blocks.iter().filter(|block| block.standing))
    }

    /// This turn's blocks: text to follow what the person wrote.
    pub fn suffix(&self) -> Option<String> {
        join(self.turn_blocks())
    }

    /// The blocks of the head and then those of the suffix, with their sizes.
    pub fn blocks(&self) -> &[RenderedBlock] {
        &self.blocks
    }

    /// What happened, including whatever failed or was left out.
    pub fn events(&self) -> &[AssemblyEvent] {
        &self.events
    }

    /// Whether any block may be for this caller's eyes only.
    pub(crate) fn has_callers_blocks(&self) -> bool {
        self.has_callers_blocks
    }

    /// One for each block of the suffix, to be passed back for as long as the model sees that block.
    pub(crate) fn fingerprints(&self) -> Vec<String> {
        self.turn_blocks().map(|block| block.fingerprint.clone()).collect()
    }

    pub(crate) fn invoked_skills(&self) -> Vec<InvokedSkill> {
        let skills = self.turn_blocks().filter(|block| block.kind == BlockKind::Skill);
        skills
            .map(|block| InvokedSkill {
                name: block.source.clone().unwrap_or_default(),
                fingerprint: block.fingerprint.clone(),
                text: block.text.clone(),
            })
            .collect()
    }

    fn turn_blocks(&self) -> impl Iterator<Item = &RenderedBlock> {
        self.blocks.iter().filter(|block| !block.standing)
    }
}

fn join<'a>(blocks: impl Iterator<Item = &'a RenderedBlock>) -> Option<String> {
    let texts: Vec<_> = blocks.map(|block| block.text.as_str()).collect();
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}

impl RenderedBlock {
    fn new(block: Block, turn: &Turn) -> Self {
        let (text, fingerprint) = (fence::render(&block), block.fingerprint());
        let (bytes, tokens) = (text.len() as u64, turn.counter.count(&text));
        let Block { kind, source, priority, standing, metadata, .. } = block;
        Self { kind, source, priority, standing, bytes, tokens, text, metadata, fingerprint }
    }

    fn added(&self) -> AssemblyEvent {
        let Self { kind, bytes, tokens, priority, .. } = *self;
        AssemblyEvent::BlockAdded { kind, source: self.source.clone(), bytes, tokens, priority }
    }

    /// Made here, not by the providers, so that nothing is announced that a planner then left out.
    fn event_of_its_kind(&self) -> Option<AssemblyEvent> {
        Some(match self.kind {
            BlockKind::Skill => AssemblyEvent::SkillInvoked { name: self.source.clone()? },
            BlockKind::EntrypointHint => AssemblyEvent::EntrypointsInjected { paths: self.noted("paths")? },
            BlockKind::RetrievalHint => {
                AssemblyEvent::RoutePlanned { route: self.noted("route")?, tool: self.noted("tool")? }
            }
            _ => return None,
        })
    }

    fn noted<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        T::deserialize(self.metadata.get(key)?).ok()
    }
}
