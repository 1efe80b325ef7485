//! One request, with all that is needed to measure and to edit it.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::checkpoint::{Recall, ToolShapes};
use crate::dialect::ties;
use crate::history::chain::Chain;
use crate::history::exchange;
use crate::history::item::Item;
use crate::history::message::{Call, Role, ToolResult};
use crate::history::overlay::Overlay;
use crate::history::speakers::{Occasion, Speaker, Speakers, Utterance};
use crate::history::view::{self, Source};
use crate::plan::budget::{Budget, Size};
use crate::plan::gauge::Gauge;
use crate::plan::settings::Settings;
use crate::text::count::{self, TokenCounter};
use crate::{Dialect, Tokens};

/// One request, with all that is needed to measure and to edit it.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    /// Its dialect.
    pub dialect: Dialect,
    /// Its history.
    pub chain: Chain<'a>,
    /// The size of its head, by pleat's count.
    pub head: Size,
    /// The part of the head's tokens that its tools take.
    pub tools: Tokens,
    /// Its limits and aims.
    pub budget: Budget,
    /// From pleat's count to the provider's.
    pub gauge: Gauge,
    /// What counts its text.
    pub counter: &'a dyn TokenCounter,
    /// The settings for its model.
    pub settings: &'a Settings,
    /// How its tools name files and commands.
    pub shapes: &'a ToolShapes,
    /// Who speaks in its messages.
    pub speakers: &'a Speakers,
    /// How its agent can get an original back.
    pub recall: &'a Recall,
    /// The positions of its pinned items.
    pub pins: &'a BTreeSet<usize>,
    /// Whether its model binds thinking to the history before it.
    pub binds_thinking: bool,
    /// Whether its final assistant turn must open with thinking.
    pub opens_with_thinking: bool,
}

impl Scene<'_> {
    /// The size of the view, by pleat's count.
    pub fn counted(&self, overlay: &Overlay) -> Size {
        let items = view::slots(self.chain, overlay).into_iter().map(|slot| match slot.source {
            Source::At(position) => Size::at(self.chain, position, slot.item, self.counter),
            Source::Checkpoint | Source::Carried => Size::of(slot.item, self.counter),
        });
        items.sum::<Size>() + self.instructions(overlay) + self.head
    }

    /// The size of the text that joins the system prompt, by pleat's count.
    pub(super) fn instructions(&self, overlay: &Overlay) -> Size {
        // Twice its length leaves room for escapes.
        let size = |text: &str| Size::of_text(count::tokens(self.counter, text), 2 * text.len());
        overlay.instructions.as_deref().map(size).unwrap_or_default()
    }

    /// The size of the view, in the provider's tokens.
    pub fn size(&self, overlay: &Overlay) -> Size {
        self.gauge.prompt(self.counted(overlay))
    }

    /// This scene, for measuring a view that no longer extends what the provider last counted.
    #[must_use]
    pub fn rewritten(&self) -> Self {
        Self { gauge: self.gauge.unanchored(), ..*self }
    }

    /// The size of `items`, in the provider's tokens.
    pub(super) fn size_of<'i>(&self, items: impl IntoIterator<Item = &'i Item>) -> Size {
        self.gauge.part(items.into_iter().map(|item| Size::of(item, self.counter)).sum())
    }

    /// The size of what is shown at `positions`, in the provider's tokens.
    pub(super) fn size_at(&self, overlay: &Overlay, positions: Range<usize>) -> Size {
        let sizes = positions.flat_map(|position| {
            let shown = overlay.shown(self.chain, position).iter();
            shown.map(move |item| Size::at(self.chain, position, item, self.counter))
        });
        self.gauge.part(sizes.sum())
    }

    pub(super) fn weight_at(&self, overlay: &Overlay, position: usize) -> Tokens {
        self.budget.weight(self.size_at(overlay, position..position + 1))
    }

    /// Whether the view ends in a tool loop that its provider would refuse without the thinking that opened it.
    pub fn needs_its_thinking(&self) -> bool {
        let mut newest_first = self.chain.items().iter().rev().map(Item::role);
        self.opens_with_thinking && newest_first.find(|role| *role != Role::System) == Some(Role::Tool)
    }

    /// Whether a change to the history leaves no valid view but the checkpoint alone, which starts a new turn.
    pub(super) fn must_restart_turn(&self) -> bool {
        self.binds_thinking && self.needs_its_thinking()
    }

    /// The position of the model's first item, or the end.
    pub(super) fn first_reply(&self) -> usize {
        self.chain.items().iter().position(|item| item.role() == Role::Assistant).unwrap_or(self.chain.len())
    }

    /// The position after the model's latest item. No provider has seen what follows it.
    pub(super) fn after_last_reply(&self) -> usize {
        self.chain.items().iter().rposition(|item| item.role() == Role::Assistant).map_or(0, |last| last + 1)
    }

    pub(super) fn is_pinned(&self, position: usize) -> bool {
        position < self.settings.protect_first || self.pins.contains(&position)
    }

    /// Whether the results at `position` may be shortened. A program would fail on them, or go wrong unseen.
    pub(super) fn may_shorten(&self, position: usize) -> bool {
        !self.is_pinned(position) && !ties::is_program_input(self.chain.items(), position)
    }

    /// Whether the `result` of `call` stays whole while the request fits: its tool is exempt, or it holds the
    /// person's words or a skill.
    pub(super) fn is_exempt(&self, call: Option<&Call>, result: &ToolResult) -> bool {
        let utterances = self.speakers.in_result(call.map(|call| &*call.name), result);
        let is_kept = |it: &Utterance<'_>| {
            matches!(it.speaker, Speaker::Person | Speaker::Skill) && it.occasion != Occasion::Aside
        };
        call.is_some_and(|call| self.settings.exempt_tools.contains(&call.name))
            || utterances.iter().any(is_kept)
    }

    /// The call that a result at `position` answers, if it is near enough to be part of the same exchange.
    pub(super) fn call_answered(&self, position: usize, result: &ToolResult) -> Option<Call> {
        exchange::call_answered(&self.chain.items()[..position], result)
    }

    /// How to get the item at `position` back, in a few words; empty if there is no way.
    pub(super) fn recall_hint(&self, position: usize) -> String {
        self.recall.hint(&self.chain.handle(position))
    }
}
