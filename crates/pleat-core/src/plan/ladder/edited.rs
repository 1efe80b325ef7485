//! Keeps a view true to a client that has edited items in it. An edit goes out as the client made it.

use super::{Scene, cap, repair};
use crate::dialect::edit;
use crate::history::continuity::{Change, Revision};
use crate::history::overlay::{EditKind, Overlay};

/// Makes anew whatever stood in for the revised items that are in view. `injection` gives the text that was added
/// to the item at a position. Returns the first change that the provider will see.
pub fn follow_edits<'t>(
    scene: &Scene<'_>,
    overlay: &mut Overlay,
    revisions: &[Revision],
    injection: impl Fn(usize) -> Option<&'t str>,
) -> Option<Change> {
    let (chain, first_apart) = (scene.chain, overlay.first_apart());
    let mut first_seen = None;
    for Revision { position, change, own, .. } in revisions.iter().filter(|it| it.position >= first_apart) {
        let earlier = overlay.edits.remove(position);
        if let Some(earlier) = earlier.as_ref().filter(|_| own.is_some()) {
            // A stub hides more than the client took out, so it stays, and so does the provider's cache.
            if earlier.kind == EditKind::Prune && matches!(change, Change::Cleared | Change::Media) {
                overlay.edits.insert(*position, earlier.clone());
                continue;
            }
            if !earlier.items.iter().any(|item| item.has_thinking()) {
                repair::remove_thinking_at(chain, overlay, *position);
            }
            cap::oversized(scene, overlay, *position..position + 1);
        }
        repair::lone_surrogates(scene, overlay, *position..position + 1);
        if let Some(text) = injection(*position) {
            let role = chain.items()[*position].role();
            let mut text = Some(text);
            overlay.change(chain, *position, EditKind::Injection, |item| {
                text.take_if(|_| item.role() == role).map(|text| edit::with_text_after(item, text))
            });
        }
        if earlier.is_none_or(|earlier| earlier.items != overlay.shown(chain, *position)) {
            first_seen = first_seen.or(Some(*change));
        }
    }
    repair::separate_user_turns(scene, overlay);
    first_seen
}
