//! The results for a program. Fields may be added, and none may change.

use serde_json::{Map, Value, json};

use super::results::{Comparison, FileResult, PolicyResult, ReplayResults};
use super::{notes, verdict};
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
        "file": result.log.path.to_string_lossy(),
        "format": result.log.format,
        "title": result.title,
        "project": result.log.project,
        "model": result.model,
        "window": result.window,
        "window_source": result.window_source.map_or(json!("log"), |source| json!(source)),
        "timed": result.is_timed,
        "has_system_prompt": result.has_system_prompt,
        "skipped": result.log.skipped,
    });
    with_comparison(facts, &result.comparison)
}

fn with_comparison(mut object: Value, comparison: &Comparison) -> Value {
    let policies = comparison.policies.iter().map(|own| (own.policy.to_string(), policy(own, comparison)));
    object["calls"] = comparison.full.calls.into();
    object["priced"] = comparison.is_priced.into();
    object["client"] = client(comparison);
    object["full_history"] = tally(&comparison.full, comparison);
    object["policies"] = policies.collect::<Map<_, _>>().into();
    object["suggested_policy"] = json!(verdict::pick(comparison));
    object
}

fn client(comparison: &Comparison) -> Value {
    let Comparison { client, recorded, is_priced, .. } = comparison;
    json!({
        "cost": is_priced.then_some(client.cost),
        "summary_cost": is_priced.then_some(client.summary_cost),
        "recorded_cost": (*is_priced && recorded.recordings > 0).then_some(recorded.cost),
        "recordings_with_usage": recorded.recordings,
        "peak_context": client.peak_context,
        "mean_context": client.mean_context(),
        "compactions": client.folds,
    })
}

fn policy(result: &PolicyResult, comparison: &Comparison) -> Value {
    let mut object = tally(&result.tally, comparison);
    object["median_relative_to_client"] = result.median_share().into();
    object
}

fn tally(tally: &Tally, comparison: &Comparison) -> Value {
    json!({
        "cost": comparison.is_priced.then_some(tally.cost),
        "summary_cost": comparison.is_priced.then_some(tally.summary_cost),
        "relative_cost": tally.cost_beside(&comparison.full),
        "relative_to_client": tally.cost_beside(&comparison.client),
        "peak_context": tally.peak_context,
        "mean_context": tally.mean_context(),
        "calls_over_window": tally.calls_over_window,
        "folds": tally.folds,
        "calls_missing": tally.calls_missing,
        "names": tally.names,
        "lines": tally.lines,
        "typed": tally.typed,
    })
}
