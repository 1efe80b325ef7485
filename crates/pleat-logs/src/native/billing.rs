//! Gathers a log's usage by line, and places it in the history once that is written.

use pleat_core::wire::json::Json;
use pleat_core::{Tokens, Usage};

use super::fields::Fields;
use super::history::HistoryJson;
use crate::{BilledCall, Billing, Compaction};

#[derive(Default)]
pub(super) struct LoggedBilling {
    /// Each with the line at which its reply starts.
    calls: Vec<(usize, BilledCall)>,
    compactions: Vec<(usize, Compaction)>,
    pub(super) window: Option<Tokens>,
}

/// The usage of one call, as a reader finds it.
#[derive(Clone, Copy, Default)]
pub(super) struct LoggedUsage {
    pub(super) usage: Usage,
    pub(super) long_cache_write: Tokens,
}

impl LoggedUsage {
    /// For a client whose count of the input leaves out what was read from the cache and written to it.
    pub(super) fn from_parts(usage: &Fields<'_>, [fresh, read, written, output]: [&str; 4]) -> Self {
        let (cache_read, cache_write) = (tokens(usage, read), tokens(usage, written));
        let prompt = tokens(usage, fresh) + cache_read + cache_write;
        let usage = Usage { prompt, cache_read, cache_write, output: tokens(usage, output) };
        Self { usage, long_cache_write: Tokens::ZERO }
    }

    /// For a client whose count of the input includes those.
    pub(super) fn from_total(usage: &Fields<'_>, names: [&str; 4]) -> Self {
        let [prompt, cache_read, cache_write, output] = names.map(|name| tokens(usage, name));
        Self { usage: Usage { prompt, cache_read, cache_write, output }, long_cache_write: Tokens::ZERO }
    }
}

impl LoggedBilling {
    /// Notes the call whose reply starts at `line`, in place of what was known of it. A call that was cut off
    /// before its prompt was counted is logged with zeros, and is none.
    pub(super) fn note_call(&mut self, line: usize, model: Option<Json<'_>>, logged: LoggedUsage) {
        let LoggedUsage { usage, long_cache_write } = logged;
        if usage.prompt > Tokens::ZERO {
            self.calls.pop_if(|(start, _)| *start == line);
            let model = model.and_then(Json::as_str).map(String::from);
            self.calls.push((line, BilledCall { sent: 0, model, usage, long_cache_write }));
        }
    }

    pub(super) fn note_compaction(&mut self, line: usize, summary: Option<String>) {
        let summary = summary.filter(|summary| !summary.is_empty());
        self.compactions.push((line, Compaction { after: 0, summary }));
    }

    /// Forgets the calls from `line` on, whose items were taken back.
    pub(super) fn rewind_to(&mut self, line: usize) {
        self.calls.retain(|(start, _)| *start < line);
    }

    pub(super) fn largest_prompt(&self) -> Option<Tokens> {
        self.calls.iter().map(|(_, call)| call.usage.prompt).max()
    }

    pub(super) fn placed_in(self, history: [&HistoryJson; 2]) -> Billing {
        // A record that was written ahead of its parent stands later in the history than in the file.
        let lines = history.iter().flat_map(|part| &part.items).scan(0, |furthest, (_, origin)| {
            *furthest = origin.line.max(*furthest);
            Some(*furthest)
        });
        let lines: Vec<_> = lines.collect();
        if lines.len() > 1 && lines.first() == lines.last() {
            // In a document of one line, nothing shows which items a call sent.
            return Billing::default();
        }
        let before = |line| lines.partition_point(|own| *own < line);
        let calls = self.calls.into_iter().map(|(line, call)| BilledCall { sent: before(line), ..call });
        let compactions = self.compactions.into_iter();
        Billing {
            calls: calls.collect(),
            compactions: compactions.map(|(line, it)| Compaction { after: before(line), ..it }).collect(),
            window: self.window,
        }
    }
}

/// A count that is missing or negative is zero. A tool that rewrote the log may have left `12.0` or `"12"`.
pub(super) fn tokens(fields: &Fields<'_>, name: &str) -> Tokens {
    let count = fields.get(name).and_then(|count| count.raw().trim_matches('"').parse::<f64>().ok());
    Tokens(count.filter(|count| count.is_finite()).map_or(0, |count| count as u64))
}
