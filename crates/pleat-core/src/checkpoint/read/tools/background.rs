//! Work that goes on after its call has returned: background shells and agents.

use std::sync::LazyLock;

use regex::Regex;

use super::{Outcome, Status};
use crate::history::message::Call;
use crate::text::pattern::pattern;

/// A client says within this many bytes that work has begun or ended.
const HEADING_BYTES: usize = 600;

static ID: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i-u)(?:(?:agent|shell|task|job|session|process)[_ ]?id|\bid|\bpids?)"?(?:[:=] ?| )"?([a-z0-9][\w-]*)"#,
    )
});

/// The id of the work that `call` left running, if it did.
pub(crate) fn started(call: &Call, outcome: &Outcome<'_>) -> Option<String> {
    match &outcome.status {
        Status::Running(id) => return Some(id.clone()),
        Status::Returned | Status::Exited(0) => {}
        _ => return None,
    }
    let is_set = |name: &&str| call.argument(name) == Some("true");
    let was_asked = ["run_in_background", "background", "is_background", "detach"].iter().any(is_set)
        || matches!(call.argument("mode"), Some("background" | "async"))
        || call.name.contains("spawn");
    let heading = heading(&outcome.output);
    let first_line = heading.lines().next().unwrap_or_default();
    let says_so = ["Command ", "Async agent ", "Agent started ", "Workflow launched ", "<command "]
        .iter()
        .any(|start| first_line.starts_with(start))
        && ["background", "launched"].iter().any(|word| first_line.contains(word));
    (was_asked || says_so).then(|| Some(ID.captures(heading)?[1].to_owned()))?
}

/// Whether `call` was about the work with this `id`, and it is over.
pub(crate) fn is_ended_by_call(id: &str, call: &Call, outcome: &Outcome<'_>) -> bool {
    let names_it = |(name, value): &(String, String)| {
        let name = name.to_ascii_lowercase();
        (name.ends_with("id") || name.ends_with("ids") || name.starts_with("target")) && has_word(value, id)
    };
    let tool = call.name.to_ascii_lowercase();
    let stops_it = ["kill", "stop", "close", "cancel"].iter().any(|verb| tool.contains(verb))
        && !outcome.status.is_failure();
    // The todo list numbers its tasks too.
    let is_about_it = tool != "taskupdate" && call.arguments.iter().any(names_it);
    is_about_it
        && match outcome.status {
            Status::Running(_) | Status::Unanswered => false,
            Status::Exited(_) => true,
            _ => stops_it || reports_an_end(&outcome.output),
        }
}

/// Whether a client's `notice` says that the work with this `id` is over.
pub(crate) fn is_ended_by_notice(id: &str, notice: &str) -> bool {
    // A short number may stand in a notice for any reason.
    let is_named = if id.len() >= 5 {
        has_word(heading(notice), id)
    } else {
        ID.captures_iter(heading(notice)).any(|found| &found[1] == id)
    };
    is_named && reports_an_end(notice)
}

/// Whether the first word of status in `text` is one of an end.
fn reports_an_end(text: &str) -> bool {
    let ends = ["completed", "finished", "failed", "killed", "stopped", "exited", "errored", "shutdown"];
    let words = heading(text).split(|c: char| !c.is_ascii_alphabetic());
    let mut statuses = words.filter(|word| ends.contains(word) || ["running", "pending"].contains(word));
    statuses.next().is_some_and(|status| ends.contains(&status))
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && !['-', '_'].contains(&c)).any(|found| found == word)
}

fn heading(text: &str) -> &str {
    &text[..text.floor_char_boundary(HEADING_BYTES)]
}
