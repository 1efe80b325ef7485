//! Finds who speaks inside a tool's result.
//!
//! A tool's output can say anything. So the person's words are believed only in the result of a tool that asks the
//! person, or in a result that is a refusal from its first byte. At the end of any other they are an
//! [`Occasion::Aside`].

use std::borrow::Cow;

use serde_json::Value;

use super::convention::{Mark, Place};
use super::texts::SplitText;
use super::{Occasion, Row, Speaker, Speakers, Utterance};
use crate::history::message::ToolResult;

impl Speakers {
    /// The utterances in a `result` of `tool`. The first is the tool's own output, without the client's notes.
    pub(crate) fn in_result<'a>(
        &'a self,
        tool: Option<&'a str>,
        result: &'a ToolResult,
    ) -> Vec<Utterance<'a>> {
        match result_heading(&result.text).filter(|(named, _)| tool.is_none_or(|tool| tool == *named)) {
            Some((tool, output)) => self.in_written_result(tool, output),
            None => self.in_output(tool.unwrap_or_default(), &result.text, result.is_error),
        }
    }

    /// The same for the `output` under a [`result_heading`].
    pub(super) fn in_written_result<'a>(&'a self, tool: &str, output: &'a str) -> Vec<Utterance<'a>> {
        self.in_output(tool, output, None)
    }

    fn in_output<'a>(&'a self, tool: &str, text: &'a str, is_error: Option<bool>) -> Vec<Utterance<'a>> {
        let SplitText { mut blocks, rest } = self.split_end(text);
        // Clients add only notes of their own to a result. Any other block is part of what the tool printed.
        let output = if blocks.iter().all(|block| block.speaker == Speaker::Client) {
            rest
        } else {
            blocks.clear();
            text
        };
        let notes = blocks.into_iter().map(|note| self.unwrapped(note).on(Occasion::Aside));
        let own = self
            .refusal(output, is_error)
            .or_else(|| self.by_tool(tool, output).filter(|_| is_error != Some(true)));
        let own = own.or_else(|| self.aside(output));
        [Utterance::new(Speaker::Tool, output)].into_iter().chain(own).chain(notes).collect()
    }

    fn refusal<'a>(&'a self, output: &'a str, is_error: Option<bool>) -> Option<Utterance<'a>> {
        let output = output.strip_prefix("Error: ").unwrap_or(output);
        let reason = self.rows().find_map(|row| match row.mark {
            Mark::Wrapped(Place::Refusal(opening), start, end) if output.starts_with(opening) => {
                // Only Claude Code is known to flag every refusal as an error.
                let is_forged = is_error == Some(false) && opening.starts_with("The user doesn't");
                wrapped_words(output, start, end).filter(|_| !is_forged)
            }
            _ => None,
        })?;
        let decoded =
            output.starts_with('{').then(|| serde_json::from_str::<String>(&format!("\"{reason}\"")).ok());
        let reason = decoded.flatten().map_or(Cow::Borrowed(reason), Cow::Owned);
        Some(Utterance::new(Speaker::Person, reason).on(Occasion::Refusal))
    }

    /// `output` as the words of whoever `tool` speaks for.
    fn by_tool<'a>(&'a self, tool: &str, output: &'a str) -> Option<Utterance<'a>> {
        let is_of_tool = |row: &Row<'_>| matches!(row.mark, Mark::ResultOf(name) | Mark::WrappedResultOf(name) if name.eq_ignore_ascii_case(tool));
        let Some(row) = self.rows().find(is_of_tool) else { return self.skill(tool, output) };
        let wrappings = self.rows().filter_map(|row| match row.mark {
            Mark::Wrapped(Place::Answer, start, end)
                if end.ends_with('>') || output.starts_with(&**start) =>
            {
                Some((output.find(&**start)?, wrapped_words(output, start, end)?))
            }
            _ => None,
        });
        let words = || wrappings.min().map(|(_, words)| Cow::Borrowed(words));
        match (row.speaker, row.mark) {
            // What follows a report of finished work is the next request.
            (_, Mark::WrappedResultOf(_)) => Some(Utterance::new(Speaker::Person, words()?)),
            (Speaker::Person, _) => {
                let answer = words().or_else(|| answers_in_json(output)).unwrap_or(output.into());
                (!answer.trim().is_empty())
                    .then(|| Utterance::new(Speaker::Person, answer).on(Occasion::Answer))
            }
            (Speaker::Tool, _) => None,
            _ => Some(Utterance::by(row, output).on(Occasion::Answer)),
        }
    }

    /// `output` as a skill, if `tool` loads skills and did not leave that to the next message.
    fn skill<'a>(&'a self, tool: &str, output: &'a str) -> Option<Utterance<'a>> {
        let loads_skills = tool.to_ascii_lowercase().ends_with("skill") || tool == "skill_view";
        let is_marked =
            || self.leading_block(output).is_some_and(|(block, _)| block.speaker == Speaker::Skill);
        let is_long = || tool.eq_ignore_ascii_case("skill") && output.lines().nth(3).is_some();
        (loads_skills && (is_marked() || is_long()))
            .then(|| Utterance::new(Speaker::Skill, output).on(Occasion::Answer))
    }

    fn aside<'a>(&'a self, output: &'a str) -> Option<Utterance<'a>> {
        let words = self.rows().find_map(|row| match row.mark {
            Mark::Wrapped(Place::Aside, start, end) if output.trim_end().ends_with(&**end) => {
                wrapped_words(output, start, end)
            }
            _ => None,
        })?;
        Some(Utterance::new(Speaker::Person, words).on(Occasion::Aside))
    }
}

/// The tool that `text` names in the heading of Cline and Roo, `[read_file for 'a.rs'] Result:`, and what follows it.
pub(super) fn result_heading(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix('[')?;
    let (tool, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_lowercase() && c != '_')?);
    let is_heading = tool.contains('_') && rest.starts_with([']', ' ']);
    let (_, output) = is_heading.then(|| rest.split_once("] Result:"))??;
    Some((tool, output.trim_start_matches(['\r', '\n'])))
}

/// What `text` has after the first `start`, up to the last `end` if there is one.
pub(super) fn wrapped_words<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(start)?;
    Some(rest.rsplit_once(end).map_or(rest, |(words, _)| words)).filter(|words| !words.trim().is_empty())
}

/// The strings of an `answers` field, one to a line.
fn answers_in_json(output: &str) -> Option<Cow<'_, str>> {
    fn strings(value: &Value) -> Vec<&str> {
        match value {
            Value::Array(values) => values.iter().flat_map(strings).collect(),
            Value::Object(fields) => fields.values().flat_map(strings).collect(),
            value => value.as_str().into_iter().collect(),
        }
    }
    Some(strings(serde_json::from_str::<Value>(output).ok()?.get("answers")?).join("\n").into())
}
