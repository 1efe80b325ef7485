//! OpenCode's session, as `opencode export` prints it: one document of messages, each with its parts.

use pleat_core::Timestamp;

use super::ConvertedLog;
use super::billing::{LoggedUsage, tokens};
use super::fields::Fields;
use super::history::{Block, BlockForm, BlockKind, MessagesHistory, Origin};
use super::records::Document;
use crate::{Format, Session, Skip, Skipped};

pub(super) fn recognises(record: &Fields<'_>) -> bool {
    record.has("messages") && record.object("info").has("directory")
}

pub(super) fn convert(text: &[u8]) -> ConvertedLog {
    let (mut history, mut skipped) = (MessagesHistory::default(), Skipped::default());
    let document = Document::read(text, recognises, &mut skipped);
    let info = document.fields.object("info");
    let (first_undone, mut is_undone) = (info.object("revert").text("messageID"), false);
    for (message, line) in document.messages() {
        let about = message.object("info");
        is_undone |= first_undone.is_some() && first_undone == about.text("id");
        let origin = Origin { line, time: about.object("time").number("created").map(Timestamp) };
        match about.text("role").as_deref() {
            _ if is_undone => skipped.note(Skip::OffBranch, line),
            Some("assistant") if about.flag("summary") => {
                let texts = message.objects("parts").filter(|part| part.is("type", "text"));
                history
                    .billing
                    .note_compaction(line, Some(texts.filter_map(|part| part.text("text")).collect()));
                skipped.note(Skip::ClientSummary, line);
            }
            Some("assistant") => {
                history.model = about.string("modelID").or(history.model);
                history.start_reply(None);
                history.note_usage(usage(&about.object("tokens")), origin);
                for part in message.objects("parts") {
                    let pushed = push_reply_part(&part, origin, &mut history, &mut skipped);
                    pushed.unwrap_or_else(|kind| skipped.note(kind, line));
                }
            }
            Some("user") => message.objects("parts").for_each(|part| match plain_block(&part, line) {
                Ok(block) => history.push_user(block, origin, &mut skipped),
                Err(kind) => skipped.note(kind, line),
            }),
            _ => skipped.note(Skip::Unknown, line),
        }
    }
    let (id, folder, parent) = (info.owned("id"), info.owned("directory"), info.owned("parentID"));
    let session = Session { id, folder, parent, ..Session::default() };
    ConvertedLog { session, ..history.finish(Format::OpencodeLog, skipped) }
}

fn usage(counts: &Fields<'_>) -> LoggedUsage {
    let mut logged = LoggedUsage::from_parts(&counts.object("cache"), ["", "read", "write", ""]);
    logged.usage.prompt += tokens(counts, "input");
    logged.usage.output = tokens(counts, "output") + tokens(counts, "reasoning");
    logged
}

/// A tool's part holds both the call and its result.
fn push_reply_part<'a>(
    part: &Fields<'a>,
    origin: Origin,
    history: &mut MessagesHistory<'a>,
    skipped: &mut Skipped,
) -> Result<(), Skip> {
    if !part.is("type", "tool") {
        return plain_block(part, origin.line).map(|block| history.push_reply(block, origin));
    }
    let ((id, name), state) =
        (part.text("callID").zip(part.string("tool")).ok_or(Skip::Unknown)?, part.object("state"));
    history.push_reply(Block::call(id.clone(), name, state.get("input"), origin.line), origin);
    if let Some(output) = state.string("output").or(state.string("error")) {
        let content = Vec::from_iter(Block::text(Some(output), origin.line));
        let form = BlockForm::Result { content, is_error: state.is("status", "error") };
        let time = state.object("time").number("end").map(Timestamp).or(origin.time);
        let result = Block { kind: BlockKind::Result(id), form, line: origin.line };
        history.push_user(result, Origin { time, ..origin }, skipped);
    }
    Ok(())
}

fn plain_block<'a>(part: &Fields<'a>, line: usize) -> Result<Block<'a>, Skip> {
    match part.text("type").ok_or(Skip::Unknown)?.as_ref() {
        "text" if part.flag("ignored") => Err(Skip::Bookkeeping),
        "text" => Block::text(part.get("text"), line),
        "reasoning" => Err(Skip::UnusableThinking),
        "file" => {
            let name = part.text("filename").or(part.text("mime")).unwrap_or_default();
            Ok(Block::plain(BlockForm::Composed(format!("[file: {name}]")), line))
        }
        _ if part.has("text") => Err(Skip::Unknown),
        _ => Err(Skip::Bookkeeping),
    }
}
