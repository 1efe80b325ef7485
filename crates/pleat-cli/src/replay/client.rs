//! The client's own run, without pleat: what every policy is measured against.

use pleat_context::internal::ClientCompaction;
use pleat_context::{Tokens, Usage};

use super::{Recording, ReplayRun};

/// The prompts and the compactions that the log shows. Without usage in it, those of a client that compacts at
/// its threshold.
pub(crate) fn client_alone(recording: &Recording) -> ReplayRun {
    let Recording { cache, sizes, request, .. } = recording;
    let client = ClientCompaction::new(
        &recording.config.settings_for(&recording.model),
        recording.profile.window,
        cache.head,
    );
    let (mut run, mut previous, mut sent) = (ReplayRun::default(), None, request.head_and_chain().0.len());
    for call in &recording.calls {
        let grown = previous.unwrap_or(cache.head) + sizes.of_items(&request.items()[sent..call.sent]);
        let is_due = !recording.has_usage() && grown > client.threshold;
        let compacted = previous.filter(|_| call.compaction.is_some() || is_due);
        let summary = compacted.map(|prompt| {
            let logged = call.compaction.and_then(|compaction| compaction.summary);
            let output = logged.map_or(client.summary, |size| size.scaled(sizes.ratio));
            Usage { cache_write: Tokens::ZERO, ..cache.usage(call.cache, prompt, prompt, output) }
        });
        let estimated = if compacted.is_some() { grown.min(client.prompt_left) } else { grown };
        let prompt = call.logged.map_or(estimated, |usage| usage.prompt);
        let shared = compacted.map(|_| cache.head).or(previous).unwrap_or_default().min(prompt);

        run.bill(recording, call, cache.usage(call.cache, prompt, shared, call.output), summary.as_slice());
        run.tally.folds += usize::from(compacted.is_some());
        (previous, sent) = (Some(prompt), call.sent);
    }
    run
}
