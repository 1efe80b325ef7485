//! Cap: an oversized result or paste is shown as its first and last lines, a marked gap and a handle.

use std::collections::HashMap;
use std::ops::Range;

use super::Scene;
use crate::dialect::edit::{self, Replacement};
use crate::dialect::ties;
use crate::history::item::Item;
use crate::history::message::{Role, ToolResult};
use crate::history::overlay::{EditKind, Overlay};
use crate::text::clip::clip;
use crate::{Tokens, recall_tools, text::count};

/// Below this a result would be all gap.
const SMALLEST_CAP: Tokens = Tokens(60);

/// Whose results a cap leaves whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spare {
    /// Pinned items, exempt tools, and recall, whose pages are bounded already.
    Protected,
    /// Pinned items alone: the request has to fit.
    Pinned,
}

/// Caps each result and paste at `positions` that is too large by itself. Returns how many items changed.
pub(super) fn oversized(scene: &Scene<'_>, overlay: &mut Overlay, positions: Range<usize>) -> usize {
    let budget = &scene.budget;
    let mut cap = |position: usize| {
        let size = scene.size_at(overlay, position..position + 1).tokens;
        match scene.chain.items()[position].role() {
            _ if size <= budget.cap.min(budget.largest_request()) => false,
            Role::Tool => results(scene, overlay, position, budget.cap, Spare::Protected),
            Role::User if is_output(scene, position) => texts(scene, overlay, position, budget.cap),
            // The person's own message stays verbatim for as long as there is room to work beside it.
            Role::User if size > budget.largest_request() => texts(scene, overlay, position, budget.room / 2),
            _ => false,
        }
    };
    positions.filter(|position| cap(*position)).count()
}

/// Caps the results at `positions` so that together they take at most `total`. Small ones stay whole.
pub(super) fn batch(
    scene: &Scene<'_>,
    overlay: &mut Overlay,
    positions: Range<usize>,
    total: Tokens,
    spare: Spare,
) -> usize {
    if scene.size_at(overlay, positions.clone()).tokens <= total {
        return 0;
    }
    let for_the_model =
        positions.clone().filter(|position| !ties::is_program_input(scene.chain.items(), *position));
    let messages = for_the_model.flat_map(|position| overlay.shown(scene.chain, position)).map(Item::message);
    let sizes = messages
        .flat_map(|message| message.results().map(|result| size_of(scene, &result.text)).collect::<Vec<_>>());
    let Some(each) = fair_share(sizes.collect(), total) else { return 0 };
    positions.filter(|position| results(scene, overlay, *position, each, spare)).count()
}

/// Caps the texts of the item at `position` so that together they take at most `total`.
pub(super) fn texts(scene: &Scene<'_>, overlay: &mut Overlay, position: usize, total: Tokens) -> bool {
    let messages = overlay.shown(scene.chain, position).iter().map(Item::message);
    let sizes =
        messages.flat_map(|message| message.texts().map(|text| size_of(scene, text)).collect::<Vec<_>>());
    let Some(each) = fair_share(sizes.collect(), total).filter(|_| !scene.is_pinned(position)) else {
        return false;
    };
    overlay.change(scene.chain, position, EditKind::Cap, |item| {
        edit::replace_texts(item, |text| clipped(scene, position, text, each))
    })
}

fn results(scene: &Scene<'_>, overlay: &mut Overlay, position: usize, each: Tokens, spare: Spare) -> bool {
    let original = scene.chain.items()[position].message();
    let originals: HashMap<_, _> = original.results().map(|result| (result.key(), result)).collect();
    let mut cap = |shown: &ToolResult| {
        clipped(scene, position, &shown.text, each)?;
        let call = scene.call_answered(position, shown);
        let is_recall = call.as_ref().is_some_and(recall_tools::is_recall);
        if spare == Spare::Protected && (is_recall || scene.is_exempt(call.as_ref(), shown)) {
            return None;
        }
        // A second cap starts from the original, so that its gap counts the original's lines.
        let whole = originals
            .get(&shown.key())
            .copied()
            .filter(|it| it.text.len() > shown.text.len())
            .unwrap_or(shown);
        clipped(scene, position, &whole.text, each).map(Replacement::Text)
    };
    scene.may_shorten(position)
        && overlay.change(scene.chain, position, EditKind::Cap, |item| edit::replace_results(item, &mut cap))
}

fn clipped(scene: &Scene<'_>, position: usize, text: &str, size: Tokens) -> Option<String> {
    clip(scene.counter, text, scene.gauge.allowance(size).max(SMALLEST_CAP), &scene.recall_hint(position))
}

fn size_of(scene: &Scene<'_>, text: &str) -> Tokens {
    scene.gauge.piece(count::tokens(scene.counter, text))
}

fn is_output(scene: &Scene<'_>, position: usize) -> bool {
    let items = scene.chain.items();
    let (previous, message) = (items[..position].last().map(Item::message), items[position].message());
    scene.speakers.is_data(previous.as_ref(), &message)
}

/// The largest cap under which `sizes` add up to at most `total`; `None` if they do so already.
fn fair_share(mut sizes: Vec<Tokens>, mut total: Tokens) -> Option<Tokens> {
    sizes.sort_unstable();
    for (index, size) in sizes.iter().enumerate() {
        let share = total / (sizes.len() - index) as u64;
        if *size > share {
            return Some(share);
        }
        total = total - *size;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_results_leave_their_share_to_the_large() {
        let share = |total| fair_share([900, 10, 500, 90].map(Tokens).to_vec(), Tokens(total));
        assert_eq!(share(700), Some(Tokens(300)));
        assert_eq!(share(1_500), None);
    }
}
