//! Tells the user of a conversation that the client can no longer resume by itself.

use std::ffi::OsString;

use pleat_context::archive::{Archive, Status};

use crate::clients::{Arguments, KnownClient};
use crate::output;

/// They start a new conversation from a brief, and so have no place in a command that resumes one.
const BRIEF_FLAGS: [&str; 2] = ["--from", "--budget"];

/// One line for each of `conversations` that needs pleat. `words` is pleat's command line, and ends with `command`.
pub(super) fn advice(
    archive: &Archive,
    conversations: &[String],
    known: Option<&KnownClient>,
    (words, command): (&[OsString], &[OsString]),
) -> Vec<String> {
    let is_current = |status: &Status| {
        status.session.as_deref().is_none_or(|session| {
            archive.of_session(session).is_ok_and(|main| main.as_ref() == Some(&status.conversation))
        })
    };
    let statuses = conversations.iter().filter_map(|id| archive.status(id).ok()).filter(is_current);
    let lines = statuses.filter(|status| status.needs_pleat && !status.is_subagent).map(|status| {
        let sizes = format!("{} tokens in a window of {}", status.tokens_without_pleat, status.window);
        let problem = format!("the history no longer fits without pleat ({sizes})");
        let (Some((known, session)), [program, arguments @ ..]) = (known.zip(status.session), command) else {
            return format!("{problem}; resume it under `pleat run`");
        };
        let own =
            Arguments::new(words[..words.len().saturating_sub(command.len())].to_vec()).without(&BRIEF_FLAGS);
        let own = own.iter().skip(1).chain([program]).map(|word| word.to_string_lossy().into_owned());
        let line: Vec<_> =
            ["pleat".to_owned()].into_iter().chain(own).chain(known.resume(&session, arguments)).collect();
        format!("{problem}. Resume it with:\n  {}", output::command_line(&line))
    });
    lines.collect()
}
