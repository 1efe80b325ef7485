//! What stays in view after the checkpoint. It need not be repeated, and it shows where the work is heading.

use foldhash::HashSet;

use crate::checkpoint::Layout;
use crate::checkpoint::ledger::files::File;
use crate::checkpoint::ledger::line_run::is_distinctive_line;
use crate::checkpoint::read::tools::Operation;
use crate::history::message::Part;
use crate::history::written_call;
use crate::text::path::file_name;

pub(super) struct Tail<'a> {
    pub(super) texts: Vec<&'a str>,
    /// Whether a person typed a request in it.
    pub(super) has_request: bool,
    /// That request, if it is the first message.
    pub(super) opening_message: Option<String>,
    lines: HashSet<&'a str>,
    operations: Vec<Operation>,
}

impl<'a> Tail<'a> {
    pub(super) fn new(layout: &Layout<'a>) -> Self {
        let Layout { tail: messages, shapes, speakers, .. } = *layout;
        let texts: Vec<&str> =
            messages.iter().flat_map(|message| &message.parts).flat_map(readable).collect();
        let lines =
            texts.iter().flat_map(|text| text.lines()).flat_map(|line| [line.trim(), undecorated(line)]);
        let called =
            messages.iter().flat_map(|message| message.calls()).flat_map(|call| shapes.operations(call));
        let written =
            messages.iter().filter_map(written_call::in_message).flat_map(|call| shapes.operations(&call));
        let request = speakers.in_order(messages).find(|(_, utterance)| utterance.is_request());
        Self {
            lines: lines.filter(|line| is_distinctive_line(line)).collect(),
            has_request: request.is_some(),
            opening_message: request
                .filter(|(index, _)| *index == 0)
                .map(|(_, request)| request.text.into_owned()),
            operations: called.chain(written).filter(|operation| operation.path().is_some()).collect(),
            texts,
        }
    }

    pub(super) fn shows_line(&self, trimmed: &str) -> bool {
        self.lines.contains(trimmed)
    }

    /// Whether the tail writes `file` anew, so that its earlier text would mislead.
    pub(super) fn replaces(&self, file: &File) -> bool {
        self.operations
            .iter()
            .any(|operation| matches!(operation, Operation::Write { path, .. } if file.is_at(path)))
    }

    /// Whether the tail uses another file with the same name as `file`.
    pub(super) fn uses_a_namesake_of(&self, file: &File) -> bool {
        let mut paths = self.operations.iter().filter_map(Operation::path);
        paths.any(|path| file_name(path) == file_name(&file.path) && !file.is_at(path))
    }

    /// What the tail adds to [`File::interest`].
    pub(super) fn interest_in(&self, file: &File) -> f64 {
        let uses =
            self.operations.iter().filter(|operation| operation.path().is_some_and(|path| file.is_at(path)));
        uses.take(4)
            .map(|operation| if matches!(operation, Operation::Read { .. }) { 1.0 } else { 2.0 })
            .sum()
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
