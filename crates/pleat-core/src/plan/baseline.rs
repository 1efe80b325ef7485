//! What a client does without pleat: it lets its history grow to a threshold, and then replaces it by a summary.
//! Every saving is measured against that, since no client sends a history without end.

use crate::Tokens;
use crate::plan::settings::Settings;

/// The largest window that a client was seen to work in by default, whatever its model takes.
const LARGEST_CLIENT_WINDOW: Tokens = Tokens(400_000);
/// Claude Code compacts this far below its window. Codex, at a tenth of its own, comes to much the same.
const RESERVE: Tokens = Tokens(33_000);
/// The usual length of a summary in Claude Code's logs.
const SUMMARY: Tokens = Tokens(4_000);
/// The usual size of that summary with the files that the client reads again.
const HISTORY_LEFT: Tokens = Tokens(12_000);

/// When and how deeply a client compacts by itself, in the provider's tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClientCompaction {
    /// It compacts in place of sending a larger prompt.
    pub threshold: Tokens,
    /// The summary that it pays for.
    pub summary: Tokens,
    /// The size of the prompt afterwards, head included.
    pub prompt_left: Tokens,
}

impl ClientCompaction {
    /// For a client with a head of this size, whose model has this `window`.
    pub fn new(settings: &Settings, window: Tokens, head: Tokens) -> Self {
        let window = window.min(LARGEST_CLIENT_WINDOW);
        let threshold = settings.client_threshold.unwrap_or(window - RESERVE.min(window / 6));
        let history_left = HISTORY_LEFT.min((threshold - head) / 3);
        Self { threshold, summary: SUMMARY.min(history_left / 3), prompt_left: head + history_left }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_threshold_follows_the_window_up_to_the_largest_that_clients_use() {
        let threshold =
            |window| ClientCompaction::new(&Settings::default(), Tokens(window), Tokens::ZERO).threshold.0;
        assert_eq!([12_000, 200_000, 272_000, 1_000_000].map(threshold), [10_000, 167_000, 239_000, 367_000]);
    }
}
