//! Squeeze: what a fold gives up, step by step, when the usual tail and checkpoint would not fit.

use super::cap::{self, Spare};
use super::{DoesNotFit, PlannedFold, prune};
use crate::Tokens;
use crate::history::message::Role;
use crate::plan::budget::Size;
use crate::plan::cut::Cuts;

/// About the size of a stub or of a gap's marker.
const STUB: Tokens = Tokens(40);

/// Leaves `planned` measured.
pub(super) fn until_it_fits(planned: &mut PlannedFold<'_>) -> Result<(), DoesNotFit> {
    planned.measure();
    // From the least loss to the greatest. A long tail gives way to a useful checkpoint, results give way to
    // the user's rules, and the rest only to the window.
    let useful =
        planned.size_without_checkpoint().tokens + planned.usual_checkpoint() / 3 - planned.smallest.tokens;
    make_room(planned, useful.max(planned.rules()), keep_newest_exchange_only);
    make_room(planned, planned.rules(), |planned| planned.live_media = None);
    make_room(planned, Tokens::ZERO, drop_oldest_media);
    make_room(planned, planned.rules(), cap_newest_results);
    make_room(planned, Tokens::ZERO, cap_newest_texts);
    make_room(planned, Tokens::ZERO, retire_newest_exchange);

    let budget = planned.scene.budget;
    if !budget.can_be_sent(planned.smallest) {
        planned.live_request = planned.live_request / 4;
        planned.measure();
    }
    if budget.can_be_sent(planned.smallest) {
        Ok(())
    } else {
        Err(DoesNotFit::new(&planned.scene, planned.smallest, planned.standing().tokens))
    }
}

/// Takes `step`, unless the request fits with `spare` tokens to spare.
fn make_room(planned: &mut PlannedFold<'_>, spare: Tokens, step: fn(&mut PlannedFold<'_>)) {
    if !planned.scene.budget.fits(planned.smallest + Size::of_text(spare, 0)) {
        planned.shrunk.squeezed = true;
        step(planned);
        planned.measure();
    }
}

fn keep_newest_exchange_only(planned: &mut PlannedFold<'_>) {
    let cuts = Cuts::new(planned.scene.chain, planned.cut, planned.scene.speakers);
    if let Some(cut) = cuts.back_from(usize::MAX).next() {
        planned.retire(cut);
    }
}

fn drop_oldest_media(planned: &mut PlannedFold<'_>) {
    let scene = planned.scene;
    let has_media = |position: &usize| {
        scene.chain.items()[*position].role() != Role::Assistant && !scene.is_pinned(*position)
    };
    let mut size = planned.smallest;
    // Aims under the trigger, or the next call would have to squeeze again.
    let is_too_large = |size: Size| {
        !scene.budget.fits(size)
            || scene.budget.weight(Size { tokens: Tokens::ZERO, ..size }) > scene.budget.trigger
    };
    for position in (planned.cut..scene.chain.len()).filter(has_media) {
        planned.shrunk.pruned += prune::media(&scene, &mut planned.shrunk.overlay, position, |media| {
            let goes = is_too_large(size);
            if goes {
                size.tokens = size.tokens + STUB - scene.dialect.format().media_tokens(media);
                size.bytes = size.bytes.saturating_sub(media.encoded_bytes as u64);
                size.images = size.images.saturating_sub(1);
            }
            goes
        });
    }
}

fn cap_newest_results(planned: &mut PlannedFold<'_>) {
    let scene = planned.scene;
    let results = (planned.cut..scene.chain.len())
        .filter(|position| scene.chain.items()[*position].role() == Role::Tool);
    let taken =
        results.map(|position| scene.size_at(&planned.shrunk.overlay, position..position + 1).tokens).sum();
    let left = left_for(planned, taken) - planned.rules();
    planned.shrunk.capped +=
        cap::batch(&scene, &mut planned.shrunk.overlay, planned.cut..scene.chain.len(), left, Spare::Pinned);
}

fn cap_newest_texts(planned: &mut PlannedFold<'_>) {
    let scene = planned.scene;
    let size_at = |planned: &PlannedFold<'_>, position: usize| {
        scene.size_at(&planned.shrunk.overlay, position..position + 1).tokens
    };
    let from_user =
        |position: &usize| matches!(scene.chain.items()[*position].role(), Role::User | Role::Tool);
    if let Some(position) =
        (planned.cut..scene.chain.len()).filter(from_user).max_by_key(|position| size_at(planned, *position))
    {
        // Where capping cannot be enough, the person's words stay whole for the next step to repeat.
        let left = left_for(planned, size_at(planned, position));
        if left > STUB * 4 {
            planned.shrunk.capped +=
                usize::from(cap::texts(&scene, &mut planned.shrunk.overlay, position, left));
        }
    }
}

fn retire_newest_exchange(planned: &mut PlannedFold<'_>) {
    // A checkpoint in place of one short message would only add its notice.
    let is_only_the_request =
        planned.scene.chain.items()[planned.cut..].iter().all(|item| item.role() == Role::User);
    if !(is_only_the_request && planned.scene.budget.can_be_sent(planned.smallest)) {
        planned.retire(Cuts::new(planned.scene.chain, planned.cut, planned.scene.speakers).end());
    }
}

/// What some part of the tail that now takes `taken` may keep, leaving a fifth of the space to the checkpoint.
fn left_for(planned: &PlannedFold<'_>, taken: Tokens) -> Tokens {
    (planned.scene.budget.ceiling - (planned.smallest.tokens - taken)).scaled(0.8)
}
