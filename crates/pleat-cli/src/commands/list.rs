//! `pleat list`.

use std::num::NonZeroUsize;

use pleat_context::archive::{ConversationGroup, ConversationKind, ConversationSummary};
use pleat_context::internal::{first_line, folder_name};

use crate::error::Result;
use crate::flags::ArchiveFlags;
use crate::output;

const TITLE_WIDTH: usize = 50;
const NAME_WIDTH: usize = 20;

type Row = [String; 9];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The most conversations to list [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,

    /// List the users who have conversations, instead
    #[arg(long, conflicts_with = "limit")]
    users: bool,

    /// Give each side request a row, instead of counting them
    #[arg(long)]
    side_requests: bool,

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
    let (archive, limit) = (args.archive.open()?, args.limit.map_or(usize::MAX, NonZeroUsize::get));
    if args.json {
        return output::json(&archive.list(limit)?);
    }
    let groups = archive.list_groups(limit)?;
    if groups.is_empty() {
        output::note("the store has no conversations");
        return Ok(());
    }
    let heading = ["ID", "UPDATED (UTC)", "CLIENT", "PROJECT", "ITEMS", "CALLS", "FOLDS", "TOKENS", "TITLE"];
    let rows = groups.iter().flat_map(|group| rows(group, args.side_requests));
    let rows: Vec<Row> = [heading.map(str::to_owned)].into_iter().chain(rows).collect();
    let [id_width, client_width, project_width] =
        [0, 2, 3].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for [id, updated, client, project, items, calls, folds, tokens, title] in rows {
        output::line(format_args!(
            "{id:id_width$}  {updated:19}  {client:client_width$}  {project:project_width$}  \
             {items:>6}  {calls:>5}  {folds:>5}  {tokens:>7}  {title}"
        ))?;
    }
    Ok(())
}

fn rows(group: &ConversationGroup, with_side_requests: bool) -> Vec<Row> {
    let is_shown =
        |member: &&ConversationSummary| with_side_requests || member.kind != ConversationKind::SideRequest;
    let mut rows = vec![row(&group.conversation, "")];
    rows.extend(group.members.iter().filter(is_shown).map(|member| row(member, "  ")));
    let hidden = group.members.len() + 1 - rows.len();
    if hidden > 0 {
        let mut count = Row::default();
        count[8] = format!("  {}", output::counted(hidden, "side request"));
        rows.push(count);
    }
    rows
}

fn row(conversation: &ConversationSummary, indent: &str) -> Row {
    let label = match conversation.kind {
        ConversationKind::Subagent => "subagent: ",
        ConversationKind::SideRequest => "side request: ",
        _ => "",
    };
    [
        format!("{indent}{}", conversation.id),
        output::utc(conversation.updated),
        first_line(conversation.client.as_deref().unwrap_or("-"), NAME_WIDTH),
        first_line(conversation.project.as_deref().map_or("-", folder_name), NAME_WIDTH),
        conversation.items.to_string(),
        conversation.calls.to_string(),
        conversation.folds.to_string(),
        conversation.tokens.to_string(),
        format!("{indent}{label}{}", first_line(&conversation.title, TITLE_WIDTH)),
    ]
}
