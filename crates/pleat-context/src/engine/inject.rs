//! Injections: the assembler is asked once for each turn, and what it gave is stored and replayed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pleat_core::Tokens;
use pleat_core::dialect::edit;
use pleat_core::dialect::head::Head;
use pleat_core::history::item::Item;
use pleat_core::plan::ladder::Attachment;

use super::Engine;
use crate::EventKind;
use crate::assembly::{Assembler, Assembly, Block, BlockKind, TurnRequest};
use crate::log::records::{ActiveSkill, Injected, Kept};

/// The share of the room that one turn's context, or the standing context, may take.
const SHARE_OF_ROOM: u64 = 4;

/// What the assembler needs to know of a conversation.
pub(crate) struct Surroundings<'a> {
    pub(crate) session: Option<&'a str>,
    pub(crate) tools: &'a [String],
    pub(crate) room: Tokens,
    /// The fingerprints of the blocks that the model already sees.
    pub(crate) in_view: BTreeSet<String>,
}

/// Context for one user item.
pub(crate) struct Injection {
    pub(crate) text: String,
    pub(crate) record: Injected,
    /// Whether any of it is from the caller's own providers.
    pub(crate) is_callers: bool,
}

/// Context that joins the system prompt.
pub(crate) struct Standing {
    pub(crate) text: Arc<str>,
    /// Whether any of it is from the caller's own providers.
    pub(crate) is_callers: bool,
}

/// What a conversation keeps from the one that its client summarized, and the item that it is added to.
pub(crate) struct Handover {
    pub(crate) position: usize,
    pub(crate) kept: Vec<Kept>,
}

impl Injection {
    pub(crate) fn added_to(&self, item: &Item) -> Item {
        edit::with_text_after(item, &self.text)
    }
}

impl Handover {
    pub(crate) fn text(&self) -> String {
        let blocks = self.kept.iter().map(|Kept { label, text, is_data }| {
            let kind = if *is_data { BlockKind::PriorSummary } else { BlockKind::Instruction };
            Block::new(kind, text).source(label).fenced()
        });
        blocks.collect::<Vec<_>>().join("\n\n")
    }
}

impl Engine {
    pub(crate) fn assembles(&self) -> bool {
        self.shared.assembler.is_some()
    }

    /// Whether a turn's context can differ from one caller to the next.
    pub(crate) fn asks_callers_providers(&self) -> bool {
        self.shared.assembler.as_ref().is_some_and(Assembler::depends_on_the_caller)
    }

    /// The context for `item`, if a person typed it and there is any.
    pub(crate) fn context_for(
        &self,
        item: &Item,
        previous: Option<&Item>,
        around: &Surroundings<'_>,
        events: &mut Vec<EventKind>,
    ) -> Option<Injection> {
        let prompt =
            self.config().speakers().typed_text(previous.map(Item::message).as_ref(), &item.message())?;
        let assembly = self.assemble(&prompt, false, around, events)?;
        let skills = assembly.invoked_skills().into_iter();
        let skills = skills.map(|skill| ActiveSkill {
            name: skill.name,
            fingerprint: skill.fingerprint,
            text: skill.text,
        });
        Some(Injection {
            text: assembly.suffix()?,
            record: Injected {
                fingerprints: assembly.fingerprints(),
                skills: skills.collect(),
                ..Injected::default()
            },
            is_callers: assembly.has_callers_blocks(),
        })
    }

    /// The context that joins the system prompt, as it is now, unless `head` has it already.
    pub(crate) fn standing_context(
        &self,
        head: &Head,
        around: &Surroundings<'_>,
        events: &mut Vec<EventKind>,
    ) -> Option<Standing> {
        let assembly = self.assemble("", true, around, events)?;
        let text = assembly.head().filter(|text| !head.says(text))?;
        Some(Standing { text: text.into(), is_callers: assembly.has_callers_blocks() })
    }

    fn assemble(
        &self,
        prompt: &str,
        with_standing: bool,
        around: &Surroundings<'_>,
        events: &mut Vec<EventKind>,
    ) -> Option<Assembly> {
        let assembly = self.shared.assembler.as_ref()?.assemble_turn(TurnRequest {
            prompt,
            user: self.user(),
            session: around.session,
            tools: around.tools,
            in_view: &around.in_view,
            with_standing,
            max_tokens: (around.room / SHARE_OF_ROOM).0,
        });
        events.extend(assembly.events().iter().cloned().map(EventKind::Assembly));
        Some(assembly)
    }
}

/// The fingerprints of the blocks of the items that are `shown`, and of the skills of `all`: a skill stays in view
/// when its item is folded, since the checkpoint pins it.
pub(crate) fn fingerprints_in_view<'a>(
    shown: impl Iterator<Item = (&'a usize, &'a Injected)>,
    all: impl Iterator<Item = (&'a usize, &'a Injected)>,
) -> BTreeSet<String> {
    let skills = all.flat_map(|(_, injected)| &injected.skills).map(|skill| &skill.fingerprint);
    shown.flat_map(|(_, injected)| &injected.fingerprints).chain(skills).cloned().collect()
}

/// What must outlast the item that it came with, for a fold to pin.
pub(crate) fn attachments(injected: &BTreeMap<usize, Injected>) -> Vec<Attachment> {
    let of_item = |(&position, injected): (&usize, &Injected)| {
        let skills = injected.skills.iter().map(|skill| (format!("skill {}", skill.name), &skill.text));
        let kept = injected.kept.iter().map(|kept| (kept.label.clone(), &kept.text));
        skills
            .chain(kept)
            .map(|(label, text)| Attachment { position, label, text: text.clone() })
            .collect::<Vec<_>>()
    };
    injected.iter().flat_map(of_item).collect()
}
