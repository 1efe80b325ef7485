//! How a call ended, and its output without the wrapping that each client adds.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::text::pattern::pattern;

/// A result, unwrapped.
#[derive(Debug)]
pub(crate) struct Outcome<'a> {
    pub(crate) status: Status,
    pub(crate) output: Cow<'a, str>,
}

/// What a result says of its own success.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    /// It returned and reported no failure.
    #[default]
    Returned,
    Exited(i32),
    Failed,
    /// It goes on in the session with this id.
    Running(String),
    Unanswered,
}

static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^(?:(?:Process exited with code|Exit code:?) (-?[0-9]+)|Process running with session ID ([0-9]+))$",
    )
});
static FOOTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^[\[<]?(?:The command completed|Command finished|Command exited|exited|shellId: \S+ completed) with (?:exit )?code:? (-?[0-9]+)",
    )
});
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:<tool_use_error>|Error:|ERROR:|E[A-Z]{4,6}:|File does not exist|File not found|Command aborted",
        r"|aborted by user|Command timed out|The user (?:doesn't want|rejected|denied)|\[Operation Cancelled\]|The tool execution failed|\{.status.:.denied|\[Request interrupted|[a-z_]+ (?:verification )?failed)",
    ))
});
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u)(?:^|\s)(?:error|failed|could not|couldn't|cannot|unable to|not found|no changes|no replacement",
        r"|invalid|rejected|denied|aborted|must be unique|has not been|has been modified|syntax error)(?:$|[\s.:,(])",
    ))
});

impl Status {
    pub(crate) fn is_failure(&self) -> bool {
        matches!(self, Self::Failed | Self::Exited(_)) && *self != Self::Exited(0)
    }
}

impl<'a> Outcome<'a> {
    pub(crate) const UNANSWERED: Self = Self { status: Status::Unanswered, output: Cow::Borrowed("") };

    /// Reads a result. Only one dialect has an error flag, so the text is consulted too.
    pub(crate) fn of(text: &'a str, is_error: bool) -> Self {
        let readers = [in_json, in_tags, in_labelled_lines, in_header, in_footer];
        let stated = readers.iter().find_map(|read| read(text));
        stated.unwrap_or_else(|| {
            let status = if is_error || FAILURE.is_match(text) { Status::Failed } else { Status::Returned };
            Self { status, output: text.into() }
        })
    }

    /// Whether a write or an edit was turned down. Its answer is the tool's own prose, unlike that of a read,
    /// so any word of refusal in the first line counts.
    pub(crate) fn is_refusal(&self) -> bool {
        let first_line = self.output.trim_start().lines().next().unwrap_or_default();
        self.status.is_failure() || (self.status == Status::Returned && REFUSAL.is_match(first_line))
    }
}

/// An object with an exit code, or Gemini CLI's `{"output": …}` around any result.
fn in_json(text: &str) -> Option<Outcome<'_>> {
    const CODES: [&str; 7] =
        ["exit_code", "exitCode", "returncode", "return_code", "returnCode", "exit_status", "exitStatus"];
    let object = text.trim_start().strip_prefix('{')?.trim_start();
    if !object.starts_with("\"output\"") && !CODES.iter().any(|name| text.contains(name)) {
        return None;
    }
    let fields: Map<String, Value> = serde_json::from_str(text).ok()?;
    let holders = || [&fields].into_iter().chain(fields.values().filter_map(Value::as_object));
    let field = |name: &&str| holders().find_map(|holder| holder.get(*name));
    let Some(code) = CODES.iter().find_map(field) else {
        let Outcome { status, output } =
            Outcome::of(fields.get("output").filter(|_| fields.len() == 1)?.as_str()?, false);
        return Some(Outcome { status, output: output.into_owned().into() });
    };
    let code = code.as_i64().or_else(|| code.as_str()?.parse().ok())?;
    let streams: Vec<&str> = ["output", "stdout", "stderr", "error"]
        .iter()
        .filter_map(field)
        .filter_map(Value::as_str)
        .filter(|text| !text.is_empty())
        .collect();
    Some(Outcome { status: Status::Exited(code.try_into().ok()?), output: streams.join("\n").into() })
}

/// Gemini CLI's lines of `Output:`, `Exit Code:` and the like. It leaves out an exit code of 0.
fn in_labelled_lines(text: &str) -> Option<Outcome<'_>> {
    let text =
        text.trim().trim_start_matches("<untrusted_context>").trim_end_matches("</untrusted_context>").trim();
    let labels = ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: ", "Error: (none)"];
    let (mut body, mut status) = (text, None);
    while let Some((before, line)) = body.rsplit_once('\n')
        && let Some(label) = labels.iter().find(|label| line.starts_with(**label))
    {
        let value = &line[label.len()..];
        status = match *label {
            _ if value == "(none)" => status.or(Some(Status::Returned)),
            "Background PIDs: " => Some(Status::Running(value.to_owned())),
            "Exit Code: " if !matches!(status, Some(Status::Running(_))) => {
                Some(Status::Exited(value.parse().ok()?))
            }
            "Signal: " => Some(Status::Failed),
            _ => status.or(Some(Status::Exited(0))),
        };
        body = before;
    }
    let after_command = || {
        Some(body.strip_prefix("Command: ")?)
            .and_then(|rest| rest.split_once("\nOutput: ").or(rest.split_once("\nStdout: ")))
    };
    let output = body.strip_prefix("Output: ").or_else(|| Some(after_command()?.1))?;
    Some(Outcome { status: status?, output: output.into() })
}

fn in_tags(text: &str) -> Option<Outcome<'_>> {
    let (code, rest) = text.strip_prefix("<returncode>")?.split_once("</returncode>")?;
    let inner = rest.trim().strip_prefix("<output>\n").and_then(|rest| rest.strip_suffix("</output>"));
    Some(Outcome { status: Status::Exited(code.parse().ok()?), output: inner.unwrap_or(rest).into() })
}

fn in_header(text: &str) -> Option<Outcome<'_>> {
    let starts = ["Command: ", "Chunk ID: ", "Wall time", "Exit code", "Script completed"];
    starts.iter().find(|start| text.starts_with(**start))?;
    let (header, output) =
        text.split_once("\nOutput:\n").or_else(|| text.split_once('\n')).unwrap_or((text, ""));
    let status = match HEADER.captures(header) {
        Some(found) => match found.get(1) {
            Some(code) => Status::Exited(code.as_str().parse().ok()?),
            None => Status::Running(found[2].to_owned()),
        },
        None if header.contains("Wall time") => Status::Returned,
        None => return None,
    };
    Some(Outcome { status, output: output.into() })
}

fn in_footer(text: &str) -> Option<Outcome<'_>> {
    let mut start = text.len() + 1;
    let mut found = None;
    if let Some((output, id)) = text.trim_end().rsplit_once("<command with shellId: ")
        && let Some((id, _)) = id.split_once(" is still running")
    {
        return Some(Outcome { status: Status::Running(id.to_owned()), output: output.into() });
    }
    for line in text.rsplit('\n').take(5) {
        start -= line.len() + 1;
        if let Some(code) = FOOTER.captures(line).and_then(|footer| footer[1].parse().ok()) {
            found = Some(Outcome { status: Status::Exited(code), output: text[..start].into() });
        }
    }
    found
}
