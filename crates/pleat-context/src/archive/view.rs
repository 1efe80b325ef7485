//! What a model sees, in words.

use pleat_core::Handle;
use pleat_core::dialect::head::Head;
use pleat_core::history::chain::Chain;
use pleat_core::history::item::Item;
use pleat_core::history::message::Role;
use pleat_core::history::overlay::{EditKind, Overlay};
use pleat_core::history::view::{self, Slot, Source};
use serde::Serialize;

/// What a model sees.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct View {
    /// The names of its tools.
    pub tools: Vec<String>,
    /// The system prompt and all that follows. Where originals are not kept, it ends with the checkpoint.
    pub items: Vec<ViewItem>,
}

/// One item, as text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ViewItem {
    /// The handle of the original, or of the span that a checkpoint stands for.
    pub handle: Option<Handle>,
    /// Who it speaks for.
    pub role: Role,
    /// How it relates to the original.
    pub shown: Shown,
    /// Its text.
    pub text: String,
}

/// How an item in view relates to the history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Shown {
    /// It is the system prompt or a leading item, which is never folded.
    Head,
    /// It stands for a folded span.
    Checkpoint,
    /// It sets tools or settings, and so crossed a fold.
    Carried,
    /// It is as it came.
    Whole,
    /// It was changed so that the provider accepts it.
    Repaired,
    /// Context was added to it.
    Injected,
    /// It is shown by its first and last lines.
    Capped,
    /// Its results or images became stubs.
    Pruned,
}

impl Shown {
    /// Its name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Head => "head",
            Self::Checkpoint => "checkpoint",
            Self::Carried => "carried",
            Self::Whole => "whole",
            Self::Repaired => "repaired",
            Self::Injected => "injected",
            Self::Capped => "capped",
            Self::Pruned => "pruned",
        }
    }

    fn at(chain: Chain<'_>, overlay: &Overlay, position: usize) -> Self {
        match overlay.kind_at(position) {
            None if *chain.display(position) == chain.items()[position] => Self::Whole,
            None | Some(EditKind::Injection) => Self::Injected,
            Some(EditKind::Cap) => Self::Capped,
            Some(EditKind::Prune) => Self::Pruned,
            Some(_) => Self::Repaired,
        }
    }
}

impl View {
    pub(super) fn of(head: &Head, chain: Chain<'_>, overlay: &Overlay) -> Self {
        let head =
            overlay.instructions.as_ref().map_or_else(|| head.clone(), |text| head.with_instructions(text));
        let prompt = Some(head.prompt()).filter(|text| !text.is_empty());
        let prompt =
            prompt.map(|text| ViewItem { handle: None, role: Role::System, shown: Shown::Head, text });
        let leading = head.items.iter().map(|item| ViewItem::of(item, None, Shown::Head));

        let span = overlay.fold.as_ref().filter(|_| !chain.is_empty()).map(|fold| &fold.span);
        let rest = view::slots(chain, overlay).into_iter().map(|Slot { source, item }| match source {
            Source::Checkpoint => ViewItem::of(item, span.cloned(), Shown::Checkpoint),
            Source::Carried => ViewItem::of(item, None, Shown::Carried),
            Source::At(at) => ViewItem::of(item, Some(chain.handle(at)), Shown::at(chain, overlay, at)),
        });
        Self { tools: head.tool_names(), items: prompt.into_iter().chain(leading).chain(rest).collect() }
    }
}

impl ViewItem {
    pub(super) fn of(item: &Item, handle: Option<Handle>, shown: Shown) -> Self {
        Self { handle, role: item.role(), shown, text: item.message().text() }
    }
}
