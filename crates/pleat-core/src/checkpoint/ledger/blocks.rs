//! Texts that a client sends once and that hold from then on, so that they would vanish with the first fold: its
//! standing instructions, and the skills that it loaded.

use serde::{Deserialize, Serialize};

use crate::checkpoint::abridged::{Abridged, one_line};
use crate::id::Handle;

const BLOCK_CHARS: usize = 48_000;
const STORED_BYTES: usize = 100_000;

/// The latest block on each topic.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Blocks(Vec<Block>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Block {
    pub(crate) topic: String,
    pub(crate) text: Abridged,
    pub(crate) handle: Option<Handle>,
}

impl Blocks {
    /// Keeps `text` in place of an earlier block on its topic.
    pub(crate) fn set(&mut self, topic: &str, text: &str, handle: &Handle) {
        let topic = one_line(topic, 200);
        self.0.retain(|kept| kept.topic != topic);
        self.0.push(Block { topic, text: Abridged::new(text, BLOCK_CHARS), handle: Some(handle.clone()) });
        while self.0.len() > 1
            && self.0.iter().map(|block| block.text.bytes() + 200).sum::<usize>() > STORED_BYTES
        {
            self.0.remove(0);
        }
    }

    pub(crate) fn retain(&mut self, keeps_topic: impl Fn(&str) -> bool) {
        self.0.retain(|block| keeps_topic(&block.topic));
    }

    /// Oldest first.
    pub(crate) fn all(&self) -> &[Block] {
        &self.0
    }
}
