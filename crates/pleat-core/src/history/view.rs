//! The view: a chain with its overlay applied. This is what the model sees.

use std::borrow::Cow;

use crate::dialect::marks::{self, Mark};
use crate::dialect::standing;
use crate::history::chain::Chain;
use crate::history::item::Item;
use crate::history::message::Role;
use crate::history::overlay::Overlay;

/// One item of a view.
#[derive(Clone, Copy, Debug)]
pub struct Slot<'a> {
    /// What it stands for.
    pub source: Source,
    /// What is sent, before cache marks are put back.
    pub item: &'a Item,
}

/// Where an item of a view comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// It is the checkpoint, perhaps joined to the item at the cut.
    Checkpoint,
    /// It was carried across the fold.
    Carried,
    /// It is the item at this position, or stands in for it.
    At(usize),
}

/// The items that follow the head.
pub fn slots<'a>(chain: Chain<'a>, overlay: &'a Overlay) -> Vec<Slot<'a>> {
    let at = |position| {
        overlay.shown(chain, position).iter().map(move |item| Slot { source: Source::At(position), item })
    };
    let checkpoint =
        overlay.fold.iter().map(|fold| Slot { source: Source::Checkpoint, item: &fold.checkpoint });
    let mut slots: Vec<_> = checkpoint.chain((overlay.first_apart()..chain.len()).flat_map(at)).collect();

    if let Some(fold) = &overlay.fold {
        let opening_turn = slots.iter().take_while(|slot| slot.item.role() == Role::User).count();
        let place = if standing::follows_user_turn(fold.checkpoint.dialect()) { opening_turn } else { 0 };
        let carried =
            fold.carried.iter().map(|carried| Slot { source: Source::Carried, item: &carried.item });
        // A provider ignores all that comes before its own summary.
        let (summary, settings): (Vec<_>, Vec<_>) =
            carried.partition(|slot| slot.item.role() == Role::Assistant);
        slots.splice(place..place, settings);
        slots.splice(..0, summary);
    }
    slots
}

/// The first cache mark among `items`. It has the longest lifetime, as providers demand that order.
pub fn first_mark<'a>(items: impl IntoIterator<Item = &'a Item>) -> Option<Mark<'a>> {
    items.into_iter().flat_map(marks::of).next()
}

/// The bytes of each slot. The marks of a replaced item go on what replaces it, and `folded_mark` goes on
/// the checkpoint, so the view never has more marks than the client sent, nor another order of them.
pub fn render<'a>(
    chain: Chain<'a>,
    overlay: &'a Overlay,
    folded_mark: Option<Mark<'a>>,
) -> Vec<Cow<'a, str>> {
    let marks_at = |position: usize| chain.sent(position).iter().flat_map(marks::of).collect::<Vec<_>>();
    let slots = slots(chain, overlay);
    let rendered = slots.iter().enumerate().map(|(index, slot)| {
        let is_first_of_source = index == 0 || slots[index - 1].source != slot.source;
        let marks = match slot.source {
            Source::Checkpoint => folded_mark
                .into_iter()
                .chain((overlay.cut()..overlay.first_apart()).flat_map(marks_at))
                .collect(),
            Source::At(position) if is_first_of_source && overlay.edits.contains_key(&position) => {
                marks_at(position)
            }
            Source::At(_) | Source::Carried => Vec::new(),
        };
        if marks.is_empty() {
            Cow::Borrowed(slot.item.raw())
        } else {
            Cow::Owned(marks::placed(slot.item, &marks))
        }
    });
    rendered.collect()
}
