//! A view, as the changes that turn a held history into it.

use std::collections::BTreeMap;

use pleat_core::history::chain::Chain;
use pleat_core::history::message::{Message, Role};
use pleat_core::history::overlay::{EditKind, Overlay};

use super::{HeldHistory, checkpoint_alone};

/// How a client is to change the history that it holds. Indexes are those of [`HeldHistory::items`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replacement {
    /// The text of a user's message that takes the place of all before the cut. Without one, the cut is 0.
    pub checkpoint: Option<String>,
    /// The index of the first item that stays; their number, if none does.
    pub cut: usize,
    /// What stands in for a result, by the id of its call.
    pub stubs: BTreeMap<String, String>,
    /// What stands in for the text of a user's message, by its index.
    pub shortened: BTreeMap<usize, String>,
    /// Whether the replies that stay lose their thinking, which is bound to the old history.
    pub drops_thinking: bool,
}

impl Replacement {
    pub(super) fn of(held: &HeldHistory, chain: Chain<'_>, overlay: &Overlay) -> Self {
        let view = held.outline.after_replacement(&held.engine, chain, overlay);
        // Both end with the same landmarks, whatever notes stand between them.
        let kept = view.landmarks.iter().rev().zip(held.outline.landmarks.iter().rev());
        let mut replacement = Self { cut: held.items().len(), ..Self::default() };
        for (position, index) in kept.map(|(in_chain, in_held)| (in_chain.index, in_held.index)) {
            replacement.cut = index;
            let (Some(shown), original) = (overlay.shown(chain, position).first(), &chain.items()[position])
            else {
                continue;
            };
            replacement.drops_thinking |= original.has_thinking() && !shown.has_thinking();
            if overlay.kind_at(position) >= Some(EditKind::Cap) {
                replacement.add_stand_ins(index, &original.message(), &shown.message());
            }
        }
        match overlay.fold.as_deref().filter(|_| held.outline.lacks_the_checkpoint_of(overlay)) {
            Some(fold) => Self { checkpoint: Some(checkpoint_alone(fold).message().text()), ..replacement },
            None => Self { cut: 0, ..replacement },
        }
    }

    fn add_stand_ins(&mut self, index: usize, original: &Message, shown: &Message) {
        let changed = shown.results().filter(|result| original.results().all(|own| own != *result));
        self.stubs.extend(changed.map(|result| (result.id.clone(), result.text.clone())));
        if shown.role == Role::User {
            self.shortened.insert(index, shown.text());
        }
    }
}
