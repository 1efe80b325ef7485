//! What is said of a cost, in the same words in a terminal and on the page.

use pleat_context::archive::{CacheBreak, CostParts, Totals};

use crate::numbers::{counted, saving};

/// What a saving is measured against.
const BASELINE: &str = "Costs are at list prices. A saving is an estimate, net of summaries, against a client that \
    compacts at its own threshold.";

/// The parts of a cost by name, in the order in which they are shown.
pub fn parts(parts: &CostParts) -> [(&'static str, f64); 5] {
    [
        ("cache reads", parts.cache_reads),
        ("new input", parts.new_input),
        ("cache breaks", parts.all_cache_breaks()),
        ("output", parts.output),
        ("summaries", parts.summaries),
    ]
}

/// The causes of cache breaks with their costs, the dearest first.
pub fn causes(parts: &CostParts) -> Vec<(CacheBreak, f64)> {
    let mut causes: Vec<_> = parts.cache_breaks.iter().map(|(cause, cost)| (*cause, *cost)).collect();
    causes.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    causes
}

/// What a reader must know of the costs and the saving in `totals`.
pub fn notes(totals: &Totals) -> Vec<String> {
    let shadowed = |amount| format!("Had the calls in shadow mode gone out folded: {}.", saving(amount));
    left_out(totals)
        .into_iter()
        .chain(totals.shadow_saving.map(shadowed))
        .chain([BASELINE.to_owned()])
        .collect()
}

/// A sentence on the requests that the costs in `totals` do not include, if there are any.
pub(crate) fn left_out(totals: &Totals) -> Option<String> {
    let kinds = [
        (totals.unpriced_calls, "call", "to a model without prices"),
        (totals.unreported_calls, "call", "with no reported usage"),
        (totals.unpriced_summaries, "summary request", "of unknown cost"),
    ];
    let kinds = kinds.into_iter().filter(|(count, ..)| *count > 0);
    let kinds: Vec<_> = kinds.map(|(count, noun, why)| format!("{} {why}", counted(count, noun))).collect();
    (!kinds.is_empty()).then(|| format!("The costs leave out {}.", kinds.join(", and ")))
}
