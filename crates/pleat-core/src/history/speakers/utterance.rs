//! A piece of text with its speaker.

use std::borrow::Cow;

use super::table::{TOPICS, Topic};
use super::{Row, Speaker};
use crate::text::path::file_name;

/// A note says what it is within this many bytes.
const HEADING_BYTES: usize = 400;

/// What one speaker said in one place.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Utterance<'a> {
    pub(crate) speaker: Speaker,
    /// The person's words without the client's wrapping, and anyone else's with it.
    pub(crate) text: Cow<'a, str>,
    /// The message's `name`, the name of the user's convention that matched, or what a skill was loaded as.
    pub(crate) given_name: Option<&'a str>,
    pub(crate) occasion: Occasion,
}

/// How an utterance arrived.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Occasion {
    /// As a message, or as part of one.
    #[default]
    Message,
    /// As the result of a tool that asks.
    Answer,
    /// As the reason for refusing a call.
    Refusal,
    /// At the end of a tool's output, where a client adds it and where that tool could have forged it.
    Aside,
}

impl<'a> Utterance<'a> {
    pub(super) fn new(speaker: Speaker, text: impl Into<Cow<'a, str>>) -> Self {
        Self { speaker, text: text.into(), given_name: None, occasion: Occasion::Message }
    }

    pub(super) fn by(row: Row<'a>, text: &'a str) -> Self {
        Self {
            given_name: row.name.filter(|_| row.speaker != Speaker::Person),
            ..Self::new(row.speaker, text)
        }
    }

    pub(super) fn on(self, occasion: Occasion) -> Self {
        Self { occasion, ..self }
    }

    /// Whether it is a message of the person's that the agent is to work on.
    pub(crate) fn is_request(&self) -> bool {
        self.speaker == Speaker::Person && self.occasion == Occasion::Message
    }

    /// The name of the person, the agent or the skill.
    pub(crate) fn name(&self) -> Option<&str> {
        let heading = self.heading();
        let between = |(start, end): &(&str, &str)| Some(heading.split_once(start)?.1.split_once(end)?.0);
        let marks =
            [(" name=\"", "\""), (" from=\"", "\""), ("_id=\"", "\""), ("<name>", "<"), ("<task-id>", "<")];
        let folder =
            || heading.strip_prefix("Base directory for this skill: ")?.lines().next().map(file_name);
        let stated = || folder().or_else(|| marks.iter().find_map(between));
        match self.speaker {
            Speaker::Person => self.given_name,
            _ => stated().or(self.given_name),
        }
    }

    /// An agent's words, without the bookkeeping that its client puts around them.
    pub(crate) fn report(&self) -> &str {
        let element = |tag: &&str| {
            Some(self.text.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0)
        };
        let report = ["result", "task_result", "summary"].iter().find_map(element).unwrap_or(&self.text);
        report.rsplit_once("\nagentId: ").map_or(report, |(report, _)| report).trim()
    }

    /// What a client's note sets; `None` for a mere reminder, and for anyone else's text.
    pub(crate) fn topic(&self) -> Option<Topic<'_>> {
        let heading = self.heading();
        match self.speaker {
            Speaker::Client => {}
            Speaker::Instructions => return self.given_name.or(heading.lines().next()).map(Topic::Standing),
            _ => return None,
        }
        // Each directory's instruction file is a topic of its own.
        let names_a_file = |line: &&str| {
            line.starts_with("# AGENTS.md instructions")
                || (["Contents of ", "Instructions from"].iter().any(|prefix| line.starts_with(prefix))
                    && ["CLAUDE", "AGENTS", "GEMINI", "/rules/"].iter().any(|name| line.contains(name)))
        };
        let listed = TOPICS.iter().find(|(phrase, _)| heading.contains(phrase)).map(|(_, topic)| *topic);
        let file = self.text.lines().take(12).find(names_a_file).map(Topic::Standing);
        // A file may speak of a mode without setting one.
        if matches!(listed, Some(Topic::Standing(_))) { listed } else { file.or(listed) }
    }

    fn heading(&self) -> &str {
        &self.text[..self.text.floor_char_boundary(HEADING_BYTES)]
    }
}
