//! What the figures come to, in sentences: the saving, what each policy does, and which to take.

use pleat_context::Policy;
use pleat_page::{dollars, percent, saving};

use super::results::{Comparison, PolicyResult};
use crate::output::counted;

/// A policy that forgets more is worth that only if it saves this much more, as a share of the client's cost.
const WORTHWHILE_SAVING: f64 = 0.05;

/// The headline for `totals`, of which the first is told in full, and the policy to take.
pub(super) fn of(totals: &[Comparison]) -> Vec<String> {
    let Some((total, others)) = totals.split_first() else { return Vec::new() };
    let left_out = others.iter().map(|other| {
        let share = other.policies[other.featured_policy()].tally.cost_beside(&other.client);
        let recordings = counted(other.recordings, "recording");
        format!("That leaves out {recordings} without prices, where it would have cost {}.", percent(share))
    });
    let headline: Vec<_> = headline(total).into_iter().chain(left_out).collect();
    let choice = (total.policies.len() > 1).then(|| match pick(total) {
        Some(policy) => format!(
            "For conversations like these, take {policy}: it is the gentlest policy that no other clearly beats, \
             with each call that missed something counted twice."
        ),
        None => {
            "No policy would clearly have paid here."
                .to_owned()
        }
    });
    [headline.join(" ")].into_iter().chain(choice).collect()
}

/// The gentlest policy that no other clearly beats, or `None` if none clearly beats the client alone.
pub(super) fn pick(total: &Comparison) -> Option<Policy> {
    let (mut picked, mut share_to_beat) = (None, 1.0);
    for PolicyResult { policy, tally, .. } in &total.policies {
        let share =
            tally.cost_beside(&total.client) * (1.0 + tally.calls_missing as f64 / tally.calls as f64);
        if share <= share_to_beat - WORTHWHILE_SAVING {
            (picked, share_to_beat) = (Some(*policy), share);
        }
    }
    picked
}

/// What `policy` does, in a line.
pub(super) fn described(policy: Policy) -> String {
    let what = match policy {
        Policy::Window => "folds only when the window is nearly full, and so forgets least",
        Policy::Thrifty => "folds as soon as that pays, and deeper, and so forgets most",
        _ => "folds once that has clearly paid for itself, or when the cache is cold anyway",
    };
    format!("{policy} {what}.")
}

fn headline(total: &Comparison) -> Vec<String> {
    let featured = &total.policies[total.featured_policy()];
    let (policy, cost, own) = (featured.policy, featured.tally.cost, total.client.cost);
    let share = percent(featured.tally.cost_beside(&total.client));
    let client = if total.recorded.recordings > 0 {
        "Your client alone"
    } else {
        "A client that compacts at its own threshold"
    };
    let mut sentences = vec![match total.is_priced {
        true => format!(
            "{client} comes to {}, and with pleat's {policy} policy to {}: {share}, with {}.",
            dollars(own),
            dollars(cost),
            if dollars(own) == dollars(cost) { "nothing saved".to_owned() } else { saving(own - cost) },
        ),
        false => format!("{client} would have paid {share} as much with pleat's {policy} policy."),
    }];
    if total.recordings > 1 {
        sentences.push(format!("The median conversation comes to {}.", percent(featured.median_share())));
    }
    if total.is_priced && total.recorded.recordings > 0 {
        let logs = match total.recorded.recordings {
            all if all == total.recordings => String::new(),
            some => format!(" in {some} of the {} recordings", total.recordings),
        };
        sentences
            .push(format!("The usage that was recorded{logs} comes to {}.", dollars(total.recorded.cost)));
    }
    sentences
}
