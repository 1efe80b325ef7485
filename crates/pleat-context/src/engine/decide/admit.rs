//! Deals with the items that no provider has seen, which costs the cache nothing: caps, repairs and added context.

use std::sync::Arc;

use pleat_core::dialect::edit;
use pleat_core::history::message::Role;
use pleat_core::history::overlay::EditKind;
use pleat_core::plan::ladder;

use super::{ClientHistory, Context, State};
use crate::EventKind;
use crate::engine::resent::Briefing;
use crate::log::InForce;
use crate::log::records::{Branch, CallerBlocks, FetchedTurn};

/// What was done to the new items.
#[derive(Default)]
pub(super) struct Admitted {
    pub(super) capped: bool,
    pub(super) events: Vec<EventKind>,
}

pub(super) fn admit(context: &Context<'_>, mut state: State) -> (State, Admitted) {
    let mut events = Vec::new();
    if context.decided_base().is_none() {
        state.in_force.overlay.instructions = standing_context(context, &mut state, &mut events);
    }
    let overlay = &mut state.in_force.overlay;
    // A plugin changes its client's history only at a fold or a prune, which cap too.
    let may_cap = !context.server_compacts() && context.input.options.holding.is_none();
    let capped = may_cap && ladder::admit(&context.scene, overlay, context.seen()) > 0;
    match context.client() {
        None => ladder::answer_open_calls(context.scene.chain, overlay),
        Some(client) => {
            if context.input.engine.assembles() {
                state.in_force.injected.extend(client.stand_ins.injected.clone());
                inject(context, client, &mut state, &mut events);
            }
            if let Some(Briefing { text, briefed, .. }) = &client.briefing {
                add_text(context, &mut state.in_force, briefed.position, text);
                state.branch.briefed = Some(briefed.clone());
            }
            if let Some(handover) = &client.handover {
                add_text(context, &mut state.in_force, handover.position, &handover.text());
                state.in_force.injected.entry(handover.position).or_default().kept.clone_from(&handover.kept);
            }
        }
    }
    (state, Admitted { capped, events })
}

/// The context that joins the system prompt, as it is now.
pub(super) fn standing_context(
    context: &Context<'_>,
    state: &mut State,
    events: &mut Vec<EventKind>,
) -> Option<Arc<str>> {
    let input = context.input;
    let standing =
        input.engine.standing_context(input.head, &context.surroundings(&state.in_force), events)?;
    note_blocks(&mut state.branch, standing.is_callers);
    Some(standing.text)
}

/// Adds context to the newest message that a person typed, if no provider has seen it yet.
fn inject(context: &Context<'_>, client: &ClientHistory, state: &mut State, events: &mut Vec<EventKind>) {
    let (items, injected) = (context.scene.chain.items(), &state.in_force.injected);
    let is_reply = |position: &usize| items[*position].role() == Role::Assistant;
    // A request that was refused its turn's blocks needs its own, though the model may have begun to answer.
    let turn = items.iter().rposition(|item| item.role() == Role::User).filter(|_| client.starts_afresh);
    let unanswered = (context.seen()..items.len()).rev().take_while(|position| !is_reply(position));
    let candidates = unanswered.chain(turn.filter(|turn| (*turn..items.len()).any(|later| is_reply(&later))));
    let around = context.surroundings(&state.in_force);
    let found = candidates.take_while(|position| !injected.contains_key(position)).find_map(|position| {
        Some((
            position,
            context.input.engine.context_for(&items[position], items[..position].last(), &around, events)?,
        ))
    });
    let Some((position, injection)) = found else { return };

    note_blocks(&mut state.branch, injection.is_callers);
    if context.input.engine.asks_callers_providers() {
        let (followed_by, fingerprints) = (items.len() - 1 - position, injection.record.fingerprints.clone());
        state.branch.fetched = Some(FetchedTurn { followed_by, fingerprints });
    }
    state.in_force.injected.insert(position, injection.record);
    add_text(context, &mut state.in_force, position, &injection.text);
}

fn add_text(context: &Context<'_>, in_force: &mut InForce, position: usize, text: &str) {
    let add = |item: &_| Some(edit::with_text_after(item, text));
    in_force.overlay.change(context.scene.chain, position, EditKind::Injection, add);
    let added = &mut in_force.injected.entry(position).or_default().text;
    *added = Some(added.take().map_or_else(|| text.to_owned(), |earlier| format!("{earlier}\n\n{text}")));
}

fn note_blocks(branch: &mut Branch, is_callers: bool) {
    if is_callers {
        branch.caller_blocks = branch.caller_blocks.max(Some(CallerBlocks::Fresh));
    }
}
