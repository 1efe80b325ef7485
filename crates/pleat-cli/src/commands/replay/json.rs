//! The results for a program. Fields may be added, and none may change.

use serde_json::{Map, Value, json};

use super::notes;
use super::results::{Comparison, FileResult, ReplayResults};
use crate::replay::Tally;

pub(super) fn of(results: &ReplayResults) -> Value {
    let total = |total: &Comparison| with_comparison(json!({"recordings": total.recordings}), total);
    let failures = results.failures.iter();
    let failures =
        failures.map(|failure| json!({"file": failure.path.to_string_lossy(), "error": failure.cause}));
    json!({
        "recordings": results.recordings.iter().map(recording).collect::<Value>(),
        "totals": results.totals().iter().map(total).collect::<Value>(),
        "failures": failures.collect::<Value>(),
        "notes": notes::of(results),
    })
}

fn recording(result: &FileResult) -> Value {
    let facts = json!({
        "file": result.path.to_string_lossy(),
        "format": result.format,
        "model": result.model,
        "window": result.window,
        "window_source": result.window_source,
        "timed": result.is_timed,
        "has_system_prompt": result.has_system_prompt,
        "skipped": result.skipped,
    });
    with_comparison(facts, &result.comparison)
}

fn with_comparison(mut object: Value, comparison: &Comparison) -> Value {
    let policies =
        comparison.policies.iter().map(|(policy, own)| (policy.to_string(), tally(own, comparison)));
    object["calls"] = comparison.full.calls.into();
    object["priced"] = comparison.is_priced.into();
    object["full_history"] = tally(&comparison.full, comparison);
    object["policies"] = policies.collect::<Map<_, _>>().into();
    object
}

fn tally(tally: &Tally, comparison: &Comparison) -> Value {
    json!({
        "cost": comparison.is_priced.then_some(tally.cost),
        "summary_cost": comparison.is_priced.then_some(tally.summary_cost),
        "relative_cost": tally.cost_beside(&comparison.full),
        "peak_context": tally.peak_context,
        "mean_context": tally.mean_context(),
        "calls_over_window": tally.calls_over_window,
        "folds": tally.folds,
        "names": tally.names,
        "lines": tally.lines,
        "typed": tally.typed,
    })
}
