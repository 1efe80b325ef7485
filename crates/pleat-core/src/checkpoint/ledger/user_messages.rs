//! The user's messages: each as it was typed, with the start of the assistant's last reply to it.

use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::checkpoint::abridged::{Abridged, one_line};
use crate::checkpoint::read::rules::states_a_rule;
use crate::id::Handle;
use crate::text::pattern::pattern;

/// A message up to this many characters is shown whole or not at all. A longer one counts as a paste.
pub(crate) const WHOLE_MESSAGE_CHARS: usize = 2_400;
/// What is shown of an old paste.
pub(crate) const OLD_PASTE_CHARS: usize = 900;
/// How much of the reply is shown for the newest message, the one before it, and all older ones.
pub(crate) const REPLY_CHARS: [usize; 3] = [700, 240, 80];
/// What is kept of a paste that may be the task itself: the first request, a recent one, or one with rules.
const TASK_PASTE_CHARS: usize = 16_000;
const LIVE_REQUEST_CHARS: usize = 200_000;
const STORED_BYTES: usize = 100_000;

/// Markdown that would use up a short line: a link's target, and emphasis.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[([^\[\]\n]+)\]\([^()\s]+\)|\*\*"));

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct UserMessages {
    /// Oldest first. Their numbers have gaps where messages were dropped.
    #[serde(rename = "said")]
    pub(crate) kept: Vec<UserMessage>,
    /// The newest message as the model got it.
    #[serde(rename = "live")]
    pub(crate) live_request: Abridged,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct UserMessage {
    /// Its place among all typed messages, from 1.
    pub(crate) number: usize,
    pub(crate) text: Abridged,
    pub(crate) handle: Option<Handle>,
    pub(crate) is_paste: bool,
    /// Whether it has a word that often marks a rule, such as "never".
    #[serde(rename = "is_rule")]
    pub(crate) has_rule_words: bool,
    /// The assistant's last words before the next message.
    pub(crate) reply: String,
    /// Whether the assistant made a call after those words.
    pub(crate) ended_in_call: bool,
}

impl UserMessages {
    /// Adds a message. `sent` is its text with pleat's injections, where there were any.
    pub(crate) fn add(&mut self, typed: &str, sent: Option<&str>, handle: &Handle) {
        let text = Abridged::new(typed, TASK_PASTE_CHARS);
        self.live_request = Abridged::new(sent.unwrap_or(typed), LIVE_REQUEST_CHARS);
        self.kept.push(UserMessage {
            number: self.total() + 1,
            is_paste: text.chars() > WHOLE_MESSAGE_CHARS,
            has_rule_words: states_a_rule(&text.show("")),
            text,
            handle: Some(handle.clone()),
            ..UserMessage::default()
        });
        if let Some(aged) = self.kept.iter_mut().rev().nth(REPLY_CHARS.len() - 1) {
            aged.reply = one_line(&aged.reply, REPLY_CHARS[2]);
            if aged.is_paste && !aged.has_rule_words && aged.number > 1 {
                aged.text = aged.text.shortened(OLD_PASTE_CHARS);
            }
        }
        if self.total().is_multiple_of(32) {
            self.trim();
        }
    }

    pub(crate) fn note_reply(&mut self, text: &str) {
        if let Some(newest) = self.kept.last_mut().filter(|_| !text.trim().is_empty()) {
            newest.reply = one_line(&MARKUP.replace_all(text, "$1"), REPLY_CHARS[0]);
            newest.ended_in_call = false;
        }
    }

    pub(crate) fn note_call(&mut self) {
        if let Some(newest) = self.kept.last_mut() {
            newest.ended_in_call = true;
        }
    }

    /// Drops the messages of least worth once they outgrow any checkpoint.
    pub(crate) fn trim(&mut self) {
        let (mut bytes, mut keep) = (0, vec![false; self.kept.len()]);
        for index in self.indices_by_worth() {
            let message = &self.kept[index];
            bytes += message.text.bytes() + message.reply.len() + 150;
            keep[index] = bytes <= STORED_BYTES || index + 1 == keep.len();
        }
        let mut keep = keep.into_iter();
        self.kept.retain(|_| keep.next().unwrap_or(true));
    }

    /// How many messages were typed, including those that were dropped.
    pub(crate) fn total(&self) -> usize {
        self.kept.last().map_or(0, |newest| newest.number)
    }

    /// The first request, then rules, then the rest from the newest back. A word such as "never" is less
    /// likely to be a rule in a long message, so short rules come first, and a paste takes its turn by age.
    pub(crate) fn indices_by_worth(&self) -> Vec<usize> {
        let mut indices: Vec<usize> = (0..self.kept.len()).collect();
        indices.sort_by_key(|&index| {
            let message = &self.kept[index];
            let class = match message.is_standing_rule() {
                _ if message.number == 1 => 0,
                true if message.text.bytes() <= 400 => 1,
                true => 2,
                false => 3,
            };
            (class, Reverse(index))
        });
        indices
    }
}

impl UserMessage {
    pub(crate) fn is_standing_rule(&self) -> bool {
        self.has_rule_words && !self.is_paste
    }
}
