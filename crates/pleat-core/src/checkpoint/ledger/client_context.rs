//! Standing instructions that a client injected: project files, the environment, lists of tools and skills.
//! A client sends them once, so they would vanish with the first fold. Mere reminders are not kept.

use serde::{Deserialize, Serialize};

use crate::checkpoint::abridged::{Abridged, one_line};
use crate::id::Handle;

const BLOCK_CHARS: usize = 32_000;
const STORED_BYTES: usize = 100_000;
/// A block says what it is within this many characters.
const HEADING_CHARS: usize = 400;

/// What marks a block as standing, and the topic on which it replaces an earlier block.
const TOPICS: &[(&str, &str)] = &[
    ("<environment_context>", "environment"),
    ("# Environment", "environment"),
    ("# claudeMd", "project"),
    ("<user_instructions>", "project"),
    ("deferred tools", "tools"),
    ("<available-deferred-tools>", "tools"),
    ("skills are available", "skills"),
    ("MCP Server Instructions", "servers"),
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct ClientContext(Vec<ContextBlock>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ContextBlock {
    topic: String,
    pub(crate) text: Abridged,
    pub(crate) handle: Option<Handle>,
}

impl ClientContext {
    /// Keeps `block` if it is a standing one, in place of an earlier block on its topic.
    pub(crate) fn note(&mut self, block: &str, handle: &Handle) {
        let Some(topic) = topic(block) else { return };
        self.0.retain(|kept| kept.topic != topic);
        self.0.push(ContextBlock {
            topic,
            text: Abridged::new(block, BLOCK_CHARS),
            handle: Some(handle.clone()),
        });
        while self.0.len() > 1
            && self.0.iter().map(|block| block.text.bytes() + 200).sum::<usize>() > STORED_BYTES
        {
            self.0.remove(0);
        }
    }

    /// Oldest first.
    pub(crate) fn blocks(&self) -> &[ContextBlock] {
        &self.0
    }
}

/// The topic of a standing block; `None` for a mere reminder.
fn topic(block: &str) -> Option<String> {
    if ["<ide_", "<bash-", "<local-command", "<user_shell", "<task-", "Ran `"]
        .iter()
        .any(|tag| block.starts_with(tag))
    {
        return None;
    }
    let heading = one_line(block, HEADING_CHARS);
    if let Some((_, topic)) = TOPICS.iter().find(|(mark, _)| heading.contains(mark)) {
        // A later environment block may hold only what changed, and must not displace the one with the directory.
        let is_update = block.starts_with("<environment_context>") && !block.contains("<cwd>");
        return Some(if is_update { "environment update" } else { topic }.to_owned());
    }
    // Each directory's instruction file is a topic of its own.
    let names_a_file = |line: &&str| {
        line.starts_with("# AGENTS.md instructions")
            || (["Contents of ", "Instructions from"].iter().any(|prefix| line.starts_with(prefix))
                && ["CLAUDE", "AGENTS", "GEMINI", "/rules/"].iter().any(|name| line.contains(name)))
    };
    block.lines().take(12).find(names_a_file).map(|line| one_line(line, 200))
}
