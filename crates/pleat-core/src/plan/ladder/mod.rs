//! The ladder: cap, prune, fold, squeeze. Each rung is tried only if those above it were not enough.
//!
//! [`admit`] deals with items as they arrive, at no cost to the cache. [`plan`] then says whether what the
//! provider has already seen must change. A fold is made in two steps, [`PlannedFold::new`] and [`PlannedFold::finish`],
//! so that the caller can fetch a narrative between them, and pays for none if the request cannot fit.

mod cap;
mod edited;
mod fold;
mod outcome;
mod prune;
mod repair;
mod retiring;
mod scene;
mod squeeze;
mod tail;
mod unchanged;

pub use self::edited::follow_edits;
pub use self::fold::{Attachment, FirstItem, Inheritance, PlannedFold};
pub use self::outcome::{DoesNotFit, FoldReason, Rung, Shrunk, Strategy};
pub use self::repair::{answer_open_calls, remove_thinking};
pub use self::retiring::RetiringSpan;
pub use self::scene::Scene;
use crate::history::overlay::Overlay;
use crate::plan::cut::Cut;
use crate::plan::guards::{Guards, SkipReason};
use crate::plan::policy::{Account, Advice};
use crate::{Timestamp, Tokens};

/// A prune breaks the cache as a fold does, so alone it must free at least this much.
const LEAST_PRUNE: Tokens = Tokens(20_000);

/// What bears on whether to fold, apart from the request itself.
#[derive(Clone, Copy, Debug)]
pub struct Circumstances {
    /// The time.
    pub now: Timestamp,
    /// The branch's guards.
    pub guards: Guards,
    /// The money at stake, where the conversation is running and its tokens have a price.
    pub account: Option<Account>,
    /// A fold that is called for whatever the request's size.
    pub demand: Option<Demand>,
    /// Whether the provider compacts this conversation by itself.
    pub server_compacts: bool,
    /// The length of the chain at its last fold.
    pub folded_at: Option<usize>,
}

/// A fold that is called for whatever the request's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    /// The user asked for one.
    Order {
        /// The position of an item that must stay, with all after it.
        keep_from: Option<usize>,
    },
    /// The checkpoint must be written again, for an item in it that was pinned or rewritten.
    Rewrite {
        /// Where the checkpoint ends.
        cut: usize,
    },
    /// The provider refused the last attempt as too large.
    Overflow,
}

/// What to do with a request.
#[derive(Debug)]
#[must_use]
pub enum Step {
    /// Send it as it stands.
    Leave {
        /// Why it is not folded.
        reason: SkipReason,
        /// Whether a fold is expected within a few calls.
        fold_is_near: bool,
    },
    /// Caps and stubs are enough.
    Trim(FoldReason, Shrunk),
    /// Fold it at this cut, or later if it would not fit.
    Fold(FoldReason, Cut),
}

impl Step {
    /// Whether it makes a change without which the request could not be sent, or that was ordered.
    pub fn is_needed(&self) -> bool {
        matches!(self, Self::Trim(reason, _) | Self::Fold(reason, _) if !reason.is_optional())
    }
}

/// Repairs and caps the items from position `new` on, which pleat has not sent before. Returns how many it
/// capped.
pub fn admit(scene: &Scene<'_>, overlay: &mut Overlay, new: usize) -> usize {
    let unseen = new.max(scene.after_last_reply())..scene.chain.len();
    unchanged::restore(scene, overlay, overlay.cut(), unseen.clone());
    let capped = cap::oversized(scene, overlay, unseen.clone())
        + cap::batch(scene, overlay, unseen, scene.budget.largest_request(), cap::Spare::Protected);
    repair::new_items(scene, overlay, new);
    capped
}

/// Repairs and caps the items from position `from` on, which an undone fold brings back into view.
pub fn readmit(scene: &Scene<'_>, overlay: &mut Overlay, from: usize) {
    cap::oversized(scene, overlay, from..scene.chain.len());
    repair::new_items(scene, overlay, from);
    repair::rewritten_view(scene, overlay);
}

/// The overlay that shows the history as it came, if that fits. It mends only what no provider would read.
pub fn as_it_came(scene: &Scene<'_>) -> Option<Overlay> {
    let mut overlay = Overlay::default();
    repair::lone_surrogates(scene, &mut overlay, 0..scene.chain.len());
    scene.budget.fits(scene.rewritten().size(&overlay)).then_some(overlay)
}

/// Decides whether the view must shrink, and how.
pub fn plan(scene: &Scene<'_>, overlay: &Overlay, circumstances: &Circumstances) -> Result<Step, DoesNotFit> {
    let reason = match reason_to_shrink(scene, overlay, circumstances) {
        Ok(reason) => reason,
        Err(SkipReason::Disabled) if !scene.budget.fits(scene.size(overlay)) => {
            return Err(DoesNotFit::unfolded(scene, overlay));
        }
        Err(reason) => {
            let fold_is_near =
                reason == SkipReason::UnderTrigger && fold_is_near(scene, overlay, circumstances);
            return Ok(Step::Leave { reason, fold_is_near });
        }
    };
    if matches!(reason, FoldReason::Trigger | FoldReason::DoesNotFit)
        && !scene.must_restart_turn()
        && let Some(trimmed) = trim(scene, overlay, circumstances.account.is_some())
    {
        return Ok(Step::Trim(reason, trimmed));
    }
    Ok(match tail::choose(scene, overlay, reason, circumstances.demand) {
        Some(cut) => Step::Fold(reason, cut),
        None => Step::Leave { reason: SkipReason::NothingToFold, fold_is_near: false },
    })
}

/// Where a fold would cut now. One that comes a few calls later cuts there, or further on.
pub fn present_cut(scene: &Scene<'_>, overlay: &Overlay) -> Option<Cut> {
    tail::choose(scene, overlay, FoldReason::Price, None)
}

fn reason_to_shrink(
    scene: &Scene<'_>,
    overlay: &Overlay,
    given: &Circumstances,
) -> Result<FoldReason, SkipReason> {
    let (budget, size) = (&scene.budget, scene.size(overlay));
    let has_grown = given.folded_at.is_none_or(|length| length < scene.chain.len());
    // A view that a squeeze left above the ceiling would come out of another squeeze the same.
    let fits = budget.fits(size) || (!has_grown && budget.can_be_sent(size));
    match given.demand {
        Some(Demand::Overflow) => return Ok(FoldReason::Overflow),
        Some(Demand::Order { keep_from: None }) if !has_grown && fits => {
            return Err(SkipReason::NothingToFold);
        }
        Some(Demand::Order { .. } | Demand::Rewrite { .. }) => return Ok(FoldReason::Ordered),
        None if given.server_compacts => return Err(SkipReason::ServerCompaction),
        None => {}
    }
    let reason = match advice(scene, overlay, given) {
        _ if !fits => FoldReason::DoesNotFit,
        Some(Advice::Cold) => FoldReason::ColdCache,
        _ if budget.weight(size) > budget.trigger => FoldReason::Trigger,
        Some(Advice::Paid) => FoldReason::Price,
        _ => return Err(SkipReason::UnderTrigger),
    };
    match given.guards.objection(budget.weight(size), given.now) {
        _ if !scene.settings.auto => Err(SkipReason::Disabled),
        Some(objection) if fits => Err(objection),
        _ => Ok(reason),
    }
}

fn fold_is_near(scene: &Scene<'_>, overlay: &Overlay, given: &Circumstances) -> bool {
    let (budget, size) = (&scene.budget, scene.size(overlay));
    let nears_trigger = budget.weight(size) + budget.notice() > budget.trigger;
    scene.settings.auto
        && match advice(scene, overlay, given) {
            Some(advice) => nears_trigger || advice == Advice::Soon,
            None => nears_trigger && prune::prospect(scene, overlay) < LEAST_PRUNE,
        }
}

fn advice(scene: &Scene<'_>, overlay: &Overlay, given: &Circumstances) -> Option<Advice> {
    let account = given.account?;
    let (size, in_use) = (scene.size(overlay).tokens, || tail::in_use_before(scene, overlay));
    Some(account.advice(scene.settings.policy, &scene.budget, size, given.folded_at.is_some(), in_use))
}

/// The first two rungs, if they get the view under the trigger. Both cost a cache break as a fold does, so
/// where rent is paid (`is_priced`) they must also leave the view as small as a fold would.
fn trim(scene: &Scene<'_>, overlay: &Overlay, is_priced: bool) -> Option<Shrunk> {
    let (scene, budget) = (&scene.rewritten(), &scene.budget);
    let goal = if is_priced { budget.trigger.min(budget.head + budget.target) } else { budget.trigger };
    let weight = |overlay: &Overlay| budget.weight(scene.size(overlay));

    let mut trimmed = Shrunk::of(overlay.clone());
    trimmed.capped = cap::oversized(scene, &mut trimmed.overlay, overlay.first_apart()..scene.chain.len());
    let capped_to = weight(&trimmed.overlay);
    if trimmed.capped == 0 || capped_to > goal {
        let prospect = prune::prospect(scene, &trimmed.overlay);
        if prospect < LEAST_PRUNE || capped_to - prospect > goal {
            return None;
        }
        trimmed.pruned = prune::old_results(scene, &mut trimmed.overlay);
        let pruned_to = weight(&trimmed.overlay);
        if pruned_to > goal || capped_to - pruned_to < LEAST_PRUNE {
            return None;
        }
    }
    repair::rewritten_view(scene, &mut trimmed.overlay);
    Some(trimmed)
}
