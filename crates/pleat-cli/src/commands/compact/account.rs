//! The short report that `pleat compact` gives a person.

use pleat_context::{Report, SkipReason, WindowSource};
use pleat_logs::Skipped;

use crate::output;

pub(super) fn give(report: &Report, left_out: &Skipped, is_dry_run: bool) {
    if report.window_source == WindowSource::Assumed {
        let cause = match report.model.as_str() {
            "" => "the input names no model".to_owned(),
            model => format!("the window of the model {model:?} is unknown"),
        };
        output::warn(format_args!("{cause}, so {} tokens are assumed; set --window", report.window));
    }
    let limits = format!("window {}, trigger {}", report.window, report.trigger);
    row("tokens", format!("{} -> {} ({limits})", report.tokens_before, report.tokens_after));
    row("items", format!("{} -> {}", report.items_before, report.items_after));
    row("rungs", rungs(report));
    if !left_out.is_empty() {
        row("left out", left_out.to_string().replace('\n', "; "));
    }
    if let Some(limit) = report.lowered_output_limit {
        row("output", format!("its limit is lowered to {limit}, to leave room for the prompt"));
    }
    if is_dry_run {
        row("dry run", "nothing was stored".to_owned());
    } else if let Some(handle) = &report.handle {
        row("handle", handle.to_string());
    }
}

fn row(label: &str, value: String) {
    output::note(format_args!("{label:<8} {value}"));
}

fn rungs(report: &Report) -> String {
    let names: Vec<_> = report.rungs.iter().map(|rung| rung.as_str()).collect();
    let ran = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    let remarks = [
        report.fold.as_ref().map(|fold| fold.strategy.as_str()),
        (report.replayed && report.fold.is_none()).then_some("replayed from the store"),
        report.skip.filter(|skip| !(skip.is_silent() && report.changed)).map(why_not),
    ];
    let remarks: Vec<_> = remarks.into_iter().flatten().collect();
    if remarks.is_empty() { ran } else { format!("{ran} ({})", remarks.join("; ")) }
}

fn why_not(skip: SkipReason) -> &'static str {
    match skip {
        SkipReason::UnderTrigger => "under the trigger",
        SkipReason::NothingToFold | SkipReason::Deferred => "nothing to fold",
        SkipReason::Ineffective | SkipReason::BreakerOpen => "a fold would save too little",
        SkipReason::Disabled => "automatic folding is off",
        SkipReason::ServerCompaction => "it asks the provider to compact it; --force folds it here",
        SkipReason::PartialHistory => "the provider holds part of its history",
        SkipReason::SummaryFailed => "kept whole for want of a narrative",
        other => other.as_str(),
    }
}
