//! Estimates what a call would have used with its whole history.

use pleat_core::{Tokens, Usage};

use super::CacheBreak;
use super::stored::Sent;

/// The sizes of a send's view and of its whole history, on the provider's scale.
pub(super) fn sizes(send: &Sent, shadow: bool) -> (Tokens, Tokens) {
    let (view, whole) = (send.state.counted, send.state.unfolded);
    match send.usage().map(|usage| usage.prompt).filter(|prompt| *prompt > Tokens::ZERO) {
        Some(reported) if shadow => (rescaled(view, whole, reported), reported),
        Some(reported) => (reported, rescaled(whole, view, reported)),
        None => (send.state.estimated, rescaled(whole, view, send.state.estimated)),
    }
}

/// The usage of `send` had nothing been folded. What was out of view is read from the cache, unless the cache
/// was cold for a reason that is not pleat's. With nothing out of view, it is `usage` itself.
pub(super) fn without_pleat(
    send: &Sent,
    usage: Usage,
    previous: Option<&Sent>,
    breaks: &[CacheBreak],
) -> Usage {
    let scaled = |counted| rescaled(counted, send.state.counted, usage.prompt);
    let pleat_broke_it = breaks.iter().any(|cause| cause.is_pleats());
    let client_broke_it = breaks.iter().any(|cause| !cause.is_pleats() && !cause.is_within_the_history());
    let cache_read = match previous.filter(|_| !client_broke_it) {
        Some(previous) if pleat_broke_it && (uses_cache(send) || uses_cache(previous)) => {
            scaled(previous.state.unfolded)
        }
        Some(previous) if usage.cache_read * 2 > scaled(previous.state.counted) => {
            usage.cache_read + scaled(previous.state.unfolded) - scaled(previous.state.counted)
        }
        _ => usage.cache_read,
    };
    let prompt = scaled(send.state.unfolded);
    let cache_read = cache_read.min(prompt);
    let pays_to_write = usage.cache_write > Tokens::ZERO;
    let cache_write = if pays_to_write { prompt - cache_read - usage.uncached() } else { Tokens::ZERO };
    Usage { prompt, cache_read, cache_write, output: usage.output }
}

fn uses_cache(send: &Sent) -> bool {
    send.usage().is_some_and(|usage| usage.uncached() < usage.prompt)
}

/// `size`, on the scale where `counted` is `reported`.
fn rescaled(size: Tokens, counted: Tokens, reported: Tokens) -> Tokens {
    let scaled = (u128::from(size.0) * u128::from(reported.0)).checked_div(u128::from(counted.0));
    scaled.map_or(reported, |scaled| Tokens(u64::try_from(scaled).unwrap_or(u64::MAX)))
}
