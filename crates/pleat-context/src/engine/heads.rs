//! What is known of a head. It comes with every request and seldom changes, so it is counted once.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use pleat_core::checkpoint::{Recall, ToolShapes};
use pleat_core::dialect::head::{Head, HeadId};
use pleat_core::history::item::Item;
use pleat_core::history::message::Role;
use pleat_core::plan::budget::Size;
use pleat_core::{Digest, Tokens, recall_tools};

use super::Engine;

const MOST_HEADS: NonZeroUsize = NonZeroUsize::MIN.saturating_add(1_023);

/// A head, and the items that open its history.
type Key = (HeadId, Option<Digest>);

pub(super) struct Heads(Mutex<LruCache<Key, Arc<HeadFacts>>>);

impl Default for Heads {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(MOST_HEADS)))
    }
}

#[derive(Debug)]
pub(crate) struct HeadFacts {
    pub(crate) id: HeadId,
    pub(crate) system: Tokens,
    pub(crate) tools: Tokens,
    pub(crate) tool_names: Vec<String>,
    pub(crate) recall: Recall,
    pub(crate) shapes: ToolShapes,
}

impl HeadFacts {
    pub(crate) fn size(&self, head: &Head) -> Size {
        Size::of_text(self.system + self.tools, head.bytes())
    }
}

impl Engine {
    pub(crate) fn head_facts(&self, head: &Head, chain: &[Item]) -> Arc<HeadFacts> {
        // Some clients list their deferred tools at the start of the history, before the model's first reply.
        let opening =
            &chain[..chain.iter().take(4).take_while(|item| item.role() != Role::Assistant).count()];
        let key = (head.id(), opening.iter().map(|item| *item.id()).reduce(|link, id| link.chain(&id)));
        if let Some(known) = self.shared.heads.0.lock().get(&key) {
            return Arc::clone(known);
        }
        let (system, tools) = head.tokens(self.counter());
        let recall = match (self.config().keep_originals(), self.config().recall_command()) {
            (false, _) => Recall::None,
            (true, command) => recall_tools::offered(head, opening).unwrap_or_else(|| {
                command.map_or(Recall::Handles, |command| Recall::Command(command.to_owned()))
            }),
        };
        let shapes = self.config().shapes().with_annotations(head.read_only_hints());
        let facts = Arc::new(HeadFacts {
            id: key.0.clone(),
            system,
            tools,
            tool_names: head.tool_names(),
            recall,
            shapes,
        });
        self.shared.heads.0.lock().put(key, Arc::clone(&facts));
        facts
    }
}
