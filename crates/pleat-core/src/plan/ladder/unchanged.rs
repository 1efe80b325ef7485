//! Some clients answer a second read of a file with a notice that it is unchanged. Where pleat has taken the first
//! read out of view, the notice would point at nothing, so the file takes its place.

use std::ops::Range;

use super::Scene;
use crate::checkpoint::is_unchanged_notice;
use crate::dialect::edit::{self, Replacement};
use crate::history::item::{CallId, Item};
use crate::history::message::{Call, Role};
use crate::history::overlay::{EditKind, Overlay};
use crate::text::clip::clip;
use crate::text::path::file_name;

/// Puts the file in place of each such notice at `positions`. Only the items from `cut` on are in view.
pub(super) fn restore(scene: &Scene<'_>, overlay: &mut Overlay, cut: usize, positions: Range<usize>) {
    if cut == 0 && overlay.edits.is_empty() {
        return;
    }
    for position in positions {
        let item = &scene.chain.items()[position];
        if item.role() != Role::Tool || !item.raw().contains("nchanged since") {
            continue;
        }
        let shown = overlay.shown(scene.chain, position).iter().map(Item::message).collect::<Vec<_>>();
        let notices =
            shown.iter().flat_map(|message| message.results()).filter(|it| is_unchanged_notice(&it.text));
        let files: Vec<_> = notices
            .filter_map(|notice| {
                let call = scene.call_answered(position, notice)?;
                Some((notice.key(), hidden_result(scene, overlay, cut, position, &call)?))
            })
            .collect();
        overlay.change(scene.chain, position, EditKind::Repair, |item| {
            edit::replace_results(item, |result| {
                files
                    .iter()
                    .find(|(key, _)| *key == result.key())
                    .map(|(_, file)| Replacement::Text(file.clone()))
            })
        });
    }
}

/// What the latest read like `call` returned before `position`, unless that is still in view.
fn hidden_result(
    scene: &Scene<'_>,
    overlay: &Overlay,
    cut: usize,
    position: usize,
    call: &Call,
) -> Option<String> {
    let (chain, path) = (scene.chain, scene.shapes.file_read_by(call)?);
    let name = Some(file_name(&path)).filter(|name| name.is_ascii()).unwrap_or_default();
    let may_read_it =
        |at: &usize| !chain.items()[*at].calls().is_empty() && chain.items()[*at].raw().contains(name);
    for called_at in (0..position).rev().filter(may_read_it) {
        let message = chain.items()[called_at].message();
        let is_the_same = |earlier: &&Call| {
            (earlier.id != call.id || call.id.is_empty())
                && earlier.name == call.name
                && earlier.arguments.len() == call.arguments.len()
                && earlier.arguments.iter().all(|argument| call.arguments.contains(argument))
        };
        let Some(earlier) = message.calls().filter(is_the_same).last() else { continue };
        let wanted = CallId::of_call(scene.dialect, earlier);
        let Some(at) = (called_at..position).find(|at| chain.items()[*at].answers().contains(&wanted)) else {
            continue;
        };
        let text_in = |item: &Item| {
            item.message()
                .results()
                .find(|it| it.is_error != Some(true) && scene.call_answered(at, it).as_ref() == Some(earlier))
                .map(|it| it.text.clone())
        };
        let shown = overlay.shown(chain, at).iter().filter(|_| at >= cut).find_map(text_in);
        let Some(original) = chain.uncleared(at).and_then(text_in) else { continue };
        let was_pruned = overlay.kind_at(at) == Some(EditKind::Prune) && shown.as_ref() != Some(&original);
        if shown.is_some_and(|shown| !was_pruned && !is_unchanged_notice(&shown)) {
            return None;
        } else if !is_unchanged_notice(&original) {
            let clipped = clip(
                scene.counter,
                &original,
                scene.gauge.allowance(scene.budget.cap),
                &scene.recall_hint(at),
            );
            return Some(clipped.unwrap_or(original));
        }
    }
    None
}
