//! What stays in view after the checkpoint. It need not be repeated, and it shows where the work is heading.

use std::collections::HashSet;

use crate::checkpoint::ledger::files::File;
use crate::checkpoint::ledger::line_run::is_distinctive_line;
use crate::checkpoint::read::speech::typed_text;
use crate::checkpoint::read::tools::{Action, ToolShapes, fenced_command, shell_actions};
use crate::history::message::{Message, Part};

pub(super) struct Tail<'a> {
    pub(super) texts: Vec<&'a str>,
    pub(super) has_typed_message: bool,
    lines: HashSet<&'a str>,
    actions: Vec<Action>,
}

impl<'a> Tail<'a> {
    pub(super) fn new(messages: &'a [Message], shapes: &ToolShapes) -> Self {
        let texts: Vec<&str> =
            messages.iter().flat_map(|message| &message.parts).flat_map(readable).collect();
        let lines =
            texts.iter().flat_map(|text| text.lines()).flat_map(|line| [line.trim(), undecorated(line)]);
        let previous = [None].into_iter().chain(messages.iter().map(Some));
        let called = messages.iter().flat_map(Message::calls).flat_map(|call| shapes.actions(call));
        let fenced =
            messages.iter().filter_map(fenced_command).flat_map(|command| shell_actions(command, None));
        Self {
            lines: lines.filter(|line| is_distinctive_line(line)).collect(),
            has_typed_message: previous
                .zip(messages)
                .any(|(previous, message)| typed_text(previous, message).is_some()),
            actions: called.chain(fenced).filter(|action| action.path().is_some()).collect(),
            texts,
        }
    }

    pub(super) fn shows_line(&self, trimmed: &str) -> bool {
        self.lines.contains(trimmed)
    }

    /// Whether the tail writes `file` anew, so that its earlier text would mislead.
    pub(super) fn replaces(&self, file: &File) -> bool {
        self.actions.iter().any(|action| matches!(action, Action::Write { path, .. } if file.is_at(path)))
    }

    /// What the tail adds to [`File::interest`].
    pub(super) fn interest_in(&self, file: &File) -> f64 {
        let uses = self.actions.iter().filter(|action| action.path().is_some_and(|path| file.is_at(path)));
        uses.take(4).map(|action| if matches!(action, Action::Read { .. }) { 1.0 } else { 2.0 }).sum()
    }
}

/// What a later request can count on seeing of `part`. Thinking is not among it.
fn readable(part: &Part) -> Vec<&str> {
    match part {
        Part::Text(text) | Part::Other { text, .. } => vec![text],
        Part::Call(call) => call.arguments.iter().map(|(_, value)| value.as_str()).collect(),
        Part::Result(result) => vec![&result.text],
        Part::Media(_) | Part::Thinking { .. } => Vec::new(),
    }
}

/// A line without the number or the sign that a listing or a patch puts before it.
fn undecorated(line: &str) -> &str {
    let rest = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix(['→', ':', '|', '+', '-']).unwrap_or(rest).trim()
}
