//! How a call ended, and its output without the wrapping that each client adds.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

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
    pattern(r"^\[?(?:The command completed|Command finished|Command exited) with (?:exit )?code (-?[0-9]+)")
});
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:<tool_use_error>|Error:|ERROR:|E[A-Z]{4,6}:|File does not exist|File not found|Command aborted",
        r"|aborted by user|Command timed out|The user doesn't want|\[Request interrupted|[a-z_]+ (?:verification )?failed)",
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
        let text = without_reminders(text);
        let stated =
            in_json(text).or_else(|| in_tags(text)).or_else(|| in_header(text)).or_else(|| in_footer(text));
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

fn without_reminders(mut text: &str) -> &str {
    while text.trim_end().ends_with("</system-reminder>")
        && let Some((before, _)) = text.rsplit_once("\n<system-reminder>")
    {
        text = before;
    }
    text
}

fn in_json(text: &str) -> Option<Outcome<'_>> {
    if !text.starts_with("{\"") || !(text.contains("\"exit_code\"") || text.contains("\"returncode\"")) {
        return None;
    }
    let value: serde_json::Value = serde_json::from_str(text).ok()?;
    let code =
        ["/metadata/exit_code", "/exit_code", "/returncode"].iter().find_map(|at| value.pointer(at))?;
    let status = Status::Exited(code.as_i64()?.try_into().ok()?);
    Some(Outcome { status, output: value.get("output")?.as_str()?.to_owned().into() })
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
    for line in text.rsplit('\n').take(5) {
        start -= line.len() + 1;
        if let Some(code) = FOOTER.captures(line).and_then(|footer| footer[1].parse().ok()) {
            found = Some(Outcome { status: Status::Exited(code), output: text[..start].into() });
        }
    }
    found
}
