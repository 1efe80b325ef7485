//! One fold: why it was made, what the model saw after it, and what it took away.

use pleat_context::archive::{Call, FoldDetail};
use pleat_context::{FoldReason, FoldReport, Strategy};

use crate::excerpt::Excerpts;
use crate::numbers::counted;

#[derive(Clone, Debug)]
pub(crate) struct FoldRow {
    /// The place of its call in the timeline, from 0.
    pub(crate) index: usize,
    /// The number of its call in the store.
    pub(crate) sequence: u64,
    pub(crate) report: FoldReport,
    pub(crate) contents: Option<FoldContents>,
}

/// What the model saw after a fold, beside what the fold took away.
#[derive(Clone, Debug)]
pub(crate) struct FoldContents {
    pub(crate) seen: Excerpts,
    pub(crate) seen_count: String,
    pub(crate) folded: Excerpts,
    pub(crate) folded_count: String,
}

impl FoldRow {
    pub(crate) fn all(calls: &[Call]) -> Vec<Self> {
        calls.iter().enumerate().filter_map(|(index, call)| Self::of(index, call)).collect()
    }

    fn of(index: usize, call: &Call) -> Option<Self> {
        Some(Self { index, sequence: call.sequence, report: call.fold.clone()?, contents: None })
    }

    pub(crate) fn describe(
        &mut self,
        detail: &FoldDetail,
        bytes: usize,
        clean_text: &impl Fn(&str) -> String,
    ) {
        self.contents = Some(FoldContents {
            seen: Excerpts::of(&detail.view.items, bytes / 4 * 3, clean_text),
            seen_count: counted(detail.view.items.len(), "item"),
            folded: Excerpts::of(&detail.folded, bytes / 4, clean_text),
            folded_count: counted(detail.folded.len(), "item"),
        });
    }

    pub(crate) fn label(&self) -> String {
        let FoldReport { tokens_before, tokens_after, .. } = self.report;
        format!("Call {}: {tokens_before} to {tokens_after} tokens. {}", self.index + 1, self.why())
    }

    /// What is left of the view, in percent.
    pub(crate) fn kept(&self) -> u64 {
        (self.report.tokens_after * 100 / self.report.tokens_before.0).0.min(100)
    }

    pub(crate) fn why(&self) -> String {
        let what = match self.report.strategy {
            Strategy::PruneSufficient => format!("Pruned {}", counted(self.report.results_pruned, "result")),
            Strategy::CapSufficient => "Capped".to_owned(),
            Strategy::Squeeze => "Folded and squeezed".to_owned(),
            _ => "Folded".to_owned(),
        };
        let reason = match self.report.reason {
            FoldReason::Trigger => "the window was filling up",
            FoldReason::DoesNotFit => "the request did not fit",
            FoldReason::Overflow => "the provider refused the request",
            FoldReason::Price => "keeping the old history had come to cost more",
            FoldReason::ColdCache => "the cache had expired anyway",
            FoldReason::LastResort => "the provider refused the last view as invalid",
            FoldReason::Ordered => "you asked",
            other => other.as_str(),
        };
        format!("{what} because {reason}")
    }
}
