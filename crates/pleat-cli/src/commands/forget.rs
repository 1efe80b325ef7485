//! `pleat forget`.

use std::time::Duration;

use pleat_context::internal::parse_duration;
use serde_json::json;

use crate::error::Result;
use crate::flags::ArchiveFlags;
use crate::output;

/// Forgetting cannot be undone, so it has no default.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).args(["conversation", "older_than", "all"]))]
pub(crate) struct Args {
    /// The conversation's id, the start of its id, or a handle in it
    conversation: Option<String>,

    /// Forget every conversation that was last written longer ago than this, such as 30d
    #[arg(long, value_name = "AGE", value_parser = parse_duration)]
    older_than: Option<Duration>,

    /// Forget all that the user named by --user has stored
    #[arg(long, requires = "user")]
    all: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    archive: ArchiveFlags,
}

pub(crate) fn run(args: Args) -> Result {
    let archive = args.archive.open()?;
    let forgotten = match (args.older_than, args.archive.user.as_deref().filter(|_| args.all)) {
        (Some(age), _) => archive.forget_older_than(age)?,
        (None, Some(user)) => archive.forget_user(user)?,
        (None, None) => {
            let id = archive.resolve(args.conversation.as_deref())?;
            let (parent, children) = archive.relatives(&id)?;
            archive.forget(&id)?;
            if let Some(parent) = parent {
                output::warn(format_args!("it went on from {parent}, which still holds the earlier text"));
            }
            for child in children {
                output::warn(format_args!(
                    "{child} went on from it, and now has only pleat's view of that part"
                ));
            }
            vec![id]
        }
    };
    if args.json {
        return output::json(&json!({"forgotten": forgotten}));
    }
    forgotten.iter().try_for_each(output::line)?;
    output::note(format_args!("forgot {}", output::counted(forgotten.len(), "conversation")));
    Ok(())
}
