//! `pleat show`.

use pleat_context::archive::{BranchTip, ConversationSummary, Overview, RecordedFold, Shown, ViewItem};
use pleat_context::internal::first_line;
use pleat_context::{FoldReport, NarrativeReach, Strategy};

use crate::error::Result;
use crate::flags::ConversationFlags;
use crate::output::{self, counted, utc};

const LINE_WIDTH: usize = 72;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print every item in view whole, and not only the checkpoint
    #[arg(long)]
    full: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    conversation: ConversationFlags,
}

pub(crate) fn run(args: Args) -> Result {
    let (archive, id) = args.conversation.open()?;
    let overview = archive.show(&id)?;
    if args.json {
        return output::json(&overview);
    }
    let Overview { conversation, folds, branches, pins, view, .. } = &overview;
    output::line(heading(conversation))?;
    section("Folds", folds.iter().map(fold))?;
    section("Other branches", branches.iter().map(branch))?;
    section("Pinned", pins.iter().map(ToString::to_string))?;
    let tools = (!view.tools.is_empty()).then(|| format!("[tools] {}", view.tools.join(", ")));
    let items = view.items.iter().map(|shown| item(shown, args.full));
    section("What the model sees", tools.into_iter().chain(items))
}

fn heading(conversation: &ConversationSummary) -> String {
    let ConversationSummary { id, title, dialect, model, updated, items, calls, tokens, .. } = conversation;
    let lines = [
        Some(format!("{id}: {}", first_line(title, LINE_WIDTH))),
        conversation.client.as_ref().map(|client| format!("Client: {client}")),
        conversation.session.as_ref().map(|session| format!("Session: {session}")),
        conversation.project.as_ref().map(|folder| format!("Project: {folder}")),
        conversation.belongs_to.as_ref().map(|served| format!("Serves {served}")),
        Some(format!("{dialect} dialect, model {model:?}, last written {} UTC", utc(*updated))),
        Some(format!("{}, {}, {tokens} tokens in view", counted(*items, "item"), counted(*calls, "call"))),
        conversation.shadow.then(|| "In shadow mode: its requests were sent as they came".to_owned()),
        conversation.parent.as_ref().map(|parent| format!("Goes on from {parent}")),
        conversation.continued_in.as_ref().map(|child| format!("Continued in {child}")),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

fn section(title: &str, lines: impl Iterator<Item = String>) -> Result {
    let mut lines = lines.peekable();
    if lines.peek().is_some() {
        output::line(format_args!("\n{title}"))?;
    }
    lines.try_for_each(|line| output::stored(&format!("{line}\n")))
}

fn fold(RecordedFold { at, on_main_line, report, .. }: &RecordedFold) -> String {
    format!("{}  {}{}", utc(*at), described(report), if *on_main_line { "" } else { ", on another branch" })
}

/// A fold in one line.
pub(super) fn described(fold: &FoldReport) -> String {
    let FoldReport { reason, strategy, tokens_before, tokens_after, items_before, items_after, .. } = fold;
    let handle = fold.handle.as_ref().map(|handle| format!(", {handle}")).unwrap_or_default();
    let narrative = match fold.narrative {
        Some(NarrativeReach { covered, folded, .. }) => {
            format!("; the narrative covers {covered} of {folded} folded items")
        }
        None if matches!(strategy, Strategy::Ledger) => "; no narrative".to_owned(),
        None => String::new(),
    };
    let failure = fold.summary_failure.as_ref().map(|failure| format!(" ({failure})")).unwrap_or_default();
    format!(
        "{strategy} ({reason}): {tokens_before} -> {tokens_after} tokens, {items_before} -> {items_after} items{handle}{narrative}{failure}"
    )
}

fn branch(BranchTip { handle, items, at, .. }: &BranchTip) -> String {
    format!("{}  {}, ending with {handle}", utc(*at), counted(*items, "item"))
}

fn item(ViewItem { handle, role, shown, text, .. }: &ViewItem, full: bool) -> String {
    let handle = handle.as_ref().map(|handle| format!("{handle} ")).unwrap_or_default();
    let how = if *shown == Shown::Whole { String::new() } else { format!(", {}", shown.as_str()) };
    let label = format!("[{handle}{}{how}]", role.as_str());
    if full || *shown == Shown::Checkpoint {
        return format!("{label}\n{text}\n");
    }
    let words: Vec<_> = text.split_whitespace().take(LINE_WIDTH).collect();
    format!("{label} {}", first_line(&words.join(" "), LINE_WIDTH))
}
