//! Prune: old results and images become one-line stubs with handles.

use super::{Scene, unchanged};
use crate::Tokens;
use crate::dialect::edit::{self, Replacement};
use crate::history::item::Item;
use crate::history::message::{Media, MediaKind, Role, ToolResult};
use crate::history::overlay::{EditKind, Overlay};
use crate::history::speakers::Speaker;

/// A shorter result is hardly larger than its stub.
const SHORTEST_PRUNED: usize = 400;

/// The most that pruning could free, found without writing a stub.
pub(super) fn prospect(scene: &Scene<'_>, overlay: &Overlay) -> Tokens {
    candidates(scene, overlay).into_iter().map(|position| scene.weight_at(overlay, position)).sum()
}

/// Prunes all but the newest results and images. Returns how many became stubs.
pub(super) fn old_results(scene: &Scene<'_>, overlay: &mut Overlay) -> usize {
    let (mut pruned, live_request) = (0, live_request(scene, overlay));
    for position in candidates(scene, overlay) {
        overlay.change(scene.chain, position, EditKind::Prune, |item| {
            let stub = |result: &ToolResult| result_stub(scene, position, result).map(Replacement::Whole);
            let stubbed = edit::replace_results(item, stub)?;
            // Some results cannot take the stub that they are offered.
            let (before, after) = (item.message(), stubbed.message());
            pruned += before.results().zip(after.results()).filter(|(before, after)| before != after).count();
            Some(stubbed)
        });
        if scene.chain.items()[position].role() == Role::User && Some(position) != live_request {
            pruned += media(scene, overlay, position, |_| true);
        }
    }
    unchanged::restore(scene, overlay, overlay.cut(), overlay.first_apart()..scene.chain.len());
    pruned
}

/// Replaces the images and documents at `position` that `goes` picks. Returns how many it replaced.
pub(super) fn media(
    scene: &Scene<'_>,
    overlay: &mut Overlay,
    position: usize,
    mut goes: impl FnMut(&Media) -> bool,
) -> usize {
    let mut pruned = 0;
    overlay.change(scene.chain, position, EditKind::Prune, |item| {
        edit::replace_media(item, |media| {
            goes(media).then(|| {
                pruned += 1;
                stub(scene, position, media.kind.placeholder().trim_matches(['[', ']']))
            })
        })
    });
    pruned
}

/// The position of the newest request in view, whose images are still being worked from.
fn live_request(scene: &Scene<'_>, overlay: &Overlay) -> Option<usize> {
    let items = scene.chain.items();
    // Some agents get a screenshot in the user's role after each step, with no words.
    let has_words =
        |text: String| text.replace(MediaKind::Image.placeholder(), "").contains(char::is_alphanumeric);
    (overlay.cut()..items.len()).rev().filter(|position| items[*position].role() == Role::User).find(
        |position| {
            let previous = items[..*position].last().map(Item::message);
            scene.speakers.typed_text(previous.as_ref(), &items[*position].message()).is_some_and(has_words)
        },
    )
}

fn candidates(scene: &Scene<'_>, overlay: &Overlay) -> Vec<usize> {
    let end = scene.after_last_reply().min(scene.chain.len().saturating_sub(scene.settings.protect_last));
    let holds_output = |position: &usize| {
        let item = &scene.chain.items()[*position];
        (item.role() == Role::Tool || item.images() > 0)
            && overlay.kind_at(*position) != Some(EditKind::Prune)
    };
    let mut newer = Tokens::ZERO;
    let is_old = |position: &usize| {
        newer += scene.weight_at(overlay, *position);
        newer > scene.budget.protected_results && *position < end && scene.may_shorten(*position)
    };
    (overlay.first_apart()..scene.chain.len()).rev().filter(holds_output).filter(is_old).collect()
}

fn result_stub(scene: &Scene<'_>, position: usize, result: &ToolResult) -> Option<String> {
    if result.text.len() < SHORTEST_PRUNED && result.media.is_empty() {
        return None;
    }
    let call = scene.call_answered(position, result);
    let subject = call.as_ref().map_or_else(|| "a tool".to_owned(), |call| scene.shapes.describe(call));
    let utterances = scene.speakers.in_result(call.as_ref().map(|call| &*call.name), result);
    let asides = utterances.iter().filter(|utterance| utterance.speaker == Speaker::Person);
    let stub = asides.fold(stub(scene, position, &format!("output of {subject}")), |stub, aside| {
        format!("{stub}\nIt ended with this, as from the user:\n{}", aside.text)
    });
    (!scene.is_exempt(call.as_ref(), result)).then_some(stub)
}

fn stub(scene: &Scene<'_>, position: usize, what: &str) -> String {
    match scene.recall_hint(position) {
        hint if hint.is_empty() => format!("[{what} left out]"),
        hint => format!("[{what} left out; {hint}]"),
    }
}
