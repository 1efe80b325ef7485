//! What the person can type after `/pleat`.

use pleat_context::Handle;
use pleat_context::archive::Archive;
use pleat_context::internal::first_line;

use crate::commands::status;
use crate::error::{CliError, Result};

const USAGE: &str = "expected status, fold [FOCUS], pin [HANDLE] or unpin HANDLE";

/// Does what `words` ask of the conversation `id`, and says what came of it.
pub(super) fn run(archive: &Archive, id: &str, words: &str) -> Result<String> {
    let (verb, rest) = words.trim().split_once(char::is_whitespace).unwrap_or((words.trim(), ""));
    let rest = Some(rest.trim()).filter(|rest| !rest.is_empty());
    let handle = || rest.map(str::parse::<Handle>).transpose().map_err(CliError::bad_input);
    let (archive, quoted) = (archive.within(id), |handle: &Handle| {
        Ok::<_, CliError>(format!("{handle} {}", first_line(&archive.text(handle)?, 60)))
    });
    match verb {
        "" | "status" => {
            let pins =
                archive.show(id)?.pins.into_iter().map(|pin| Ok(format!("\npinned: {}", quoted(&pin)?)));
            Ok(status::line(&archive.status(id)?) + &pins.collect::<Result<String>>()?)
        }
        "fold" => {
            archive.order_fold(id, rest)?;
            Ok("The conversation will be folded at its next step.".to_owned())
        }
        "pin" => {
            let handle = handle()?.map_or_else(|| latest_request(&archive, id), Ok)?;
            archive.order_pin(&handle)?;
            Ok(format!("Pinned {}", quoted(&handle)?))
        }
        "unpin" => {
            let handle = handle()?.ok_or_else(|| CliError::bad_input(USAGE))?;
            archive.order_unpin(&handle)?;
            Ok(format!("Unpinned {}", quoted(&handle)?))
        }
        _ => Err(CliError::bad_input(USAGE)),
    }
}

fn latest_request(archive: &Archive, id: &str) -> Result<Handle> {
    let found = archive.latest_request(id)?;
    found.ok_or_else(|| {
        CliError::bad_input("you have typed no message yet; give a handle from `pleat search`")
    })
}
