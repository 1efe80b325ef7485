//! Repairs: what a provider would refuse is made acceptable, the same way each time.

use std::collections::HashMap;
use std::ops::Range;

use super::Scene;
use crate::dialect::edit;
use crate::history::chain::Chain;
use crate::history::item::{CallId, Item};
use crate::history::message::{Call, Message, Role};
use crate::history::overlay::{EditKind, Overlay};

const OUTCOME_UNKNOWN: &str = "Outcome unknown: this call was interrupted before its result was recorded. \
                               It may or may not have taken effect; check before repeating it.";

const ARRIVED_LATE: &str = "[Tool output that arrived late, for an earlier call]";
const DROPPED: &str = "[Some messages are left out here.]";

/// Repairs the items from position `new` on.
pub(super) fn new_items(scene: &Scene<'_>, overlay: &mut Overlay, new: usize) {
    let chain = scene.chain;
    lone_surrogates(scene, overlay, new..chain.len());
    // Where nothing was ever changed, an orphan is the client's own.
    if overlay.is_empty() {
        return;
    }
    late_results(chain, overlay, new);
}

pub(super) fn lone_surrogates(scene: &Scene<'_>, overlay: &mut Overlay, positions: Range<usize>) {
    let has_any = |position: &usize| scene.chain.items()[*position].has_lone_surrogate();
    if edit::refuses_lone_surrogates(scene.dialect) {
        for position in positions.filter(has_any) {
            overlay.change(scene.chain, position, EditKind::Repair, |item| {
                Some(edit::without_lone_surrogates(item))
            });
        }
    }
}

/// Turns the results from position `from` on into text, where their calls were folded away or given up on.
fn late_results(chain: Chain<'_>, overlay: &mut Overlay, from: usize) {
    for position in from..chain.len() {
        let answers = overlay.shown(chain, position).first().map_or(&[][..], Item::answers);
        let late: Vec<_> =
            answers.iter().copied().filter(|id| !is_awaited(chain, overlay, position, id)).collect();
        if !late.is_empty() {
            overlay.change(chain, position, EditKind::Repair, |item| {
                item.answers()
                    .iter()
                    .any(|id| late.contains(id))
                    .then(|| edit::results_as_text(item, &late, ARRIVED_LATE))?
            });
        }
    }
}

/// Whether the view before `position` has the call `id`, and no final result for it.
fn is_awaited(chain: Chain<'_>, overlay: &Overlay, position: usize, id: &CallId) -> bool {
    let mut earlier = (overlay.cut()..position).rev().flat_map(|at| overlay.shown(chain, at).iter().rev());
    let ends_it = |item: &Item| item.answers().contains(id) && !item.ties().leaves_running.contains(id);
    earlier
        .find(|item| item.calls().contains(id) || ends_it(item))
        .is_some_and(|item| item.role() != Role::Tool)
}

/// A citation names its source by that one's place in the request, so it holds only for the view that the model saw.
fn remove_citations(chain: Chain<'_>, overlay: &mut Overlay) {
    for position in (overlay.first_apart()..chain.len()).filter(|at| chain.items()[*at].ties().has_citations)
    {
        overlay.change(chain, position, EditKind::Repair, edit::without_citations);
    }
}

/// Keeps a view valid after something in it changed that the provider had seen.
pub(super) fn rewritten_view(scene: &Scene<'_>, overlay: &mut Overlay) {
    lone_surrogates(scene, overlay, overlay.first_apart()..scene.chain.len());
    separate_user_turns(scene, overlay);
    remove_citations(scene.chain, overlay);
    // A cut may part a call that was left running from its later results.
    if scene.chain.items()[..overlay.cut()].iter().any(|item| !item.ties().leaves_running.is_empty()) {
        late_results(scene.chain, overlay, overlay.first_apart());
    }
    // Calls that end the history may yet be answered by the client.
    let waiting = scene.chain.items().iter().rev().take_while(|item| item.role() == Role::Assistant).count();
    answer_open_calls(scene.chain.prefix(scene.chain.len() - waiting), overlay);
    if scene.binds_thinking {
        remove_thinking(scene.chain, overlay);
    } else if scene.opens_with_thinking {
        reopen_with_thinking(scene.chain, overlay);
    }
}

/// Removes all signed thinking from the view, for good. Says whether there was any.
pub fn remove_thinking(chain: Chain<'_>, overlay: &mut Overlay) -> bool {
    (overlay.first_apart()..chain.len())
        .filter(|position| remove_thinking_at(chain, overlay, *position))
        .count()
        > 0
}

pub(super) fn remove_thinking_at(chain: Chain<'_>, overlay: &mut Overlay, position: usize) -> bool {
    let shown = overlay.shown(chain, position);
    let has_any = shown.iter().any(|item| item.has_thinking() && edit::signs_thinking(item.dialect()));
    if has_any {
        let rest: Vec<_> = shown.iter().filter_map(edit::without_thinking).collect();
        overlay.show(position, EditKind::Repair, &rest);
    }
    has_any
}

/// Where the client has dropped what followed the checkpoint, a user's message may come next. Strict chat templates
/// want a reply between the two.
pub(super) fn separate_user_turns(scene: &Scene<'_>, overlay: &mut Overlay) {
    let (chain, first) = (scene.chain, overlay.first_apart());
    if overlay.fold.is_none() || first == chain.len() || !chain.sent(first).is_empty() {
        return;
    }
    overlay.edits.remove(&first);
    let next = (first..chain.len()).find_map(|position| overlay.shown(chain, position).first());
    if edit::roles_must_alternate(scene.dialect) && next.is_some_and(|next| next.role() == Role::User) {
        overlay.show(first, EditKind::Repair, &[edit::text_message(scene.dialect, Role::Assistant, DROPPED)]);
    }
}

/// A cut inside the final turn takes the thinking that opened it; the first reply that stays gets it back.
fn reopen_with_thinking(chain: Chain<'_>, overlay: &mut Overlay) {
    let items = chain.items();
    let turn = items.iter().rposition(|item| item.role() == Role::User).unwrap_or(0);
    let lender =
        items.get(turn..overlay.cut()).and_then(|folded| folded.iter().rfind(|item| item.has_thinking()));
    if let Some(lender) = lender.filter(|_| overlay.cut() < chain.len()) {
        let lacks_it = |item: &Item| item.role() == Role::Assistant && !item.has_thinking();
        overlay.change(chain, overlay.cut(), EditKind::Repair, |item| {
            lacks_it(item).then(|| edit::with_thinking_of(item, lender))
        });
    }
}

/// Gives each call in view that has no result a fixed one, at the end of its exchange.
pub fn answer_open_calls(chain: Chain<'_>, overlay: &mut Overlay) {
    for (position, id) in open_calls(chain, overlay) {
        let items = chain.items();
        let end_of = |role: Role, from: usize| {
            from + items[from + 1..].iter().take_while(|item| item.role() == role).count()
        };
        let last = end_of(Role::Tool, end_of(Role::Assistant, position));
        let message = items[position].message();
        let mut shown = overlay.shown(chain, last).to_vec();
        let answers: Vec<_> = shown.iter().map(Item::message).collect();
        let is_answered_by_id = |call: &Call| {
            !call.id.is_empty()
                && answers.iter().flat_map(Message::results).any(|result| result.id == call.id)
        };
        let alike = message.calls().zip(items[position].calls()).filter(|(_, own)| **own == id);
        if let Some((call, _)) = alike.min_by_key(|(call, _)| is_answered_by_id(call))
            && edit::add_result(&mut shown, &items[position], call, OUTCOME_UNKNOWN)
        {
            overlay.show(last, EditKind::Repair, &shown);
        }
    }
}

fn open_calls(chain: Chain<'_>, overlay: &Overlay) -> Vec<(usize, CallId)> {
    let mut calls = Vec::new();
    let mut awaited = HashMap::<_, Vec<_>>::new();
    for position in overlay.first_apart()..chain.len() {
        for item in overlay.shown(chain, position) {
            for index in item.answers().iter().filter_map(|id| awaited.get_mut(id)?.pop()) {
                calls[index] = None;
            }
            for id in item.calls() {
                awaited.entry(*id).or_default().push(calls.len());
                calls.push(Some((position, *id)));
            }
        }
    }
    calls.into_iter().flatten().collect()
}
