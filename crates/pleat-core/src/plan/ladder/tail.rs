//! Chooses the cut: how much of the newest history stays verbatim.

use super::{Demand, FoldReason, Scene};
use crate::Tokens;
use crate::history::message::Role;
use crate::history::overlay::Overlay;
use crate::plan::cut::{Cut, Cuts};

/// An agent works from what it has read for about this many calls.
const CALLS_IN_USE: usize = 8;
/// It may read all that a task needs first, and come to it later in the turn: within this many calls, and this likely.
const CALLS_READ_AHEAD: usize = 32;
const CHANCE_OF_READING_AHEAD: f64 = 0.15;
/// A checkpoint has room for about this much of each thing that was read last.
const EXCERPT: Tokens = Tokens(1_500);

/// The cut for a fold, or `None` if there is nothing to fold and the request can go as it is.
pub(super) fn choose(
    scene: &Scene<'_>,
    overlay: &Overlay,
    reason: FoldReason,
    demand: Option<Demand>,
) -> Option<Cut> {
    let cuts = Cuts::new(scene.chain, overlay.cut(), scene.speakers);
    if scene.must_restart_turn() {
        return Some(cuts.end());
    }
    let latest = scene.chain.len().saturating_sub(scene.settings.protect_last);
    let chosen = match demand {
        Some(Demand::Rewrite { cut }) if cut >= scene.chain.len() => return Some(cuts.end()),
        Some(Demand::Rewrite { cut }) => return cuts.back_from(cut).next().or(Some(cuts.current())),
        Some(Demand::Order { keep_from: Some(position) }) => cuts.back_from(position).next(),
        // A conversation far below the trigger may fit the usual tail whole, and the user asked for a fold.
        Some(Demand::Order { keep_from: None }) => {
            let in_view = scene.size_at(overlay, overlay.cut()..scene.chain.len()).tokens;
            within(scene, overlay, &cuts, latest, scene.budget.tail.min(in_view / 4))
        }
        Some(Demand::Overflow) | None => within(scene, overlay, &cuts, latest, scene.budget.tail),
    };
    let folds_a_reply = |cut: &Cut| {
        scene.chain.items()[overlay.cut()..cut.position()].iter().any(|item| item.role() == Role::Assistant)
    };
    let must_shrink = reason == FoldReason::Overflow || !scene.budget.fits(scene.size(overlay));
    if must_shrink { chosen.or(Some(cuts.current())) } else { chosen.filter(folds_a_reply) }
}

/// The earliest start of a turn whose tail is within `budget`; failing that the earliest such cut inside the
/// turn; failing that the cut before the newest exchange.
fn within(
    scene: &Scene<'_>,
    overlay: &Overlay,
    cuts: &Cuts<'_>,
    latest: usize,
    budget: Tokens,
) -> Option<Cut> {
    let (mut weight, mut weighed_from) = (Tokens::ZERO, scene.chain.len());
    let is_within = |cut: &Cut| {
        weight += (cut.position()..weighed_from).map(|position| scene.weight_at(overlay, position)).sum();
        weighed_from = cut.position();
        weight <= budget
    };
    let candidates: Vec<_> = cuts.back_from(latest).take_while(is_within).collect();
    // A message that is still to be answered may say no more than "do the second", so the reply before it stays.
    let answered = scene.after_last_reply();
    let turn_start = candidates.iter().rfind(|cut| cuts.starts_turn(**cut) && cut.position() < answered);
    turn_start.or(candidates.last()).copied().or_else(|| cuts.back_from(latest).next())
}

/// How much of what the agent has just read lies before the tail, and is too long for a checkpoint to carry.
pub(super) fn in_use_before(scene: &Scene<'_>, overlay: &Overlay) -> Tokens {
    let is_reply = |position: usize| scene.chain.items()[position].role() == Role::Assistant;
    let (mut calls, mut passed, mut in_use) = (0, Tokens::ZERO, Tokens::ZERO);
    let mut is_in_this_turn = true;
    for position in (overlay.cut()..scene.chain.len()).rev() {
        let ends_a_reply =
            is_reply(position) && (position + 1 == scene.chain.len() || !is_reply(position + 1));
        calls += usize::from(ends_a_reply);
        is_in_this_turn &= scene.chain.items()[position].role() != Role::User;
        let chance = match calls {
            ..CALLS_IN_USE => 1.0,
            CALLS_IN_USE..CALLS_READ_AHEAD if is_in_this_turn => CHANCE_OF_READING_AHEAD,
            _ => break,
        };
        let size = scene.size_at(overlay, position..position + 1).tokens;
        passed += size;
        if passed > scene.budget.tail && !is_reply(position) {
            in_use += (size - EXCERPT).scaled(chance);
        }
    }
    in_use
}
