//! `pleat list`.

use std::num::NonZeroUsize;

use pleat_context::archive::ConversationSummary;
use pleat_context::internal::first_line;

use crate::error::Result;
use crate::flags::ArchiveFlags;
use crate::output;

const TITLE_WIDTH: usize = 50;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The most conversations to list [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,

    /// List the users who have conversations, instead
    #[arg(long, conflicts_with = "limit")]
    users: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    archive: ArchiveFlags,
}

pub(crate) fn run(args: Args) -> Result {
    if args.users {
        let users = args.archive.open()?.users()?;
        return if args.json { output::json(&users) } else { users.iter().try_for_each(output::line) };
    }
    let conversations = args.archive.open()?.list(args.limit.map_or(usize::MAX, NonZeroUsize::get))?;
    if args.json {
        return output::json(&conversations);
    }
    let Some(width) = conversations.iter().map(|conversation| conversation.id.chars().count()).max() else {
        output::note("the store has no conversations");
        return Ok(());
    };
    let heading = ["ID", "UPDATED (UTC)", "ITEMS", "CALLS", "FOLDS", "TOKENS", "TITLE"].map(str::to_owned);
    for [id, updated, items, calls, folds, tokens, title] in
        [heading].into_iter().chain(conversations.iter().map(cells))
    {
        output::line(format_args!(
            "{id:width$}  {updated:19}  {items:>6}  {calls:>5}  {folds:>5}  {tokens:>7}  {title}"
        ))?;
    }
    Ok(())
}

fn cells(conversation: &ConversationSummary) -> [String; 7] {
    [
        conversation.id.clone(),
        output::utc(conversation.updated),
        conversation.items.to_string(),
        conversation.calls.to_string(),
        conversation.folds.to_string(),
        conversation.tokens.to_string(),
        first_line(&conversation.title, TITLE_WIDTH),
    ]
}
