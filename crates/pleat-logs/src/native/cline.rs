//! The log of Cline's command line: one document of messages, in nearly the form of the Messages dialect.

use pleat_core::Timestamp;
use pleat_core::wire::json::Json;

use super::billing::LoggedUsage;
use super::fields::{Fields, elements};
use super::history::{Block, BlockForm, BlockKind, MessagesHistory, Origin};
use super::records::Document;
use super::{ConvertedLog, claude};
use crate::{Format, Session, Skip, Skipped};

pub(super) fn recognises(record: &Fields<'_>) -> bool {
    ["messages", "version", "updated_at"].iter().all(|key| record.has(key))
}

pub(super) fn convert(text: &[u8]) -> ConvertedLog {
    let (mut history, mut skipped) = (MessagesHistory::default(), Skipped::default());
    let document = Document::read(text, recognises, &mut skipped);
    for (message, line) in document.messages() {
        let origin = Origin { line, time: message.number("ts").map(Timestamp) };
        let is_reply = message.is("role", "assistant");
        if is_reply {
            history.model = message.object("modelInfo").string("id").or(history.model);
            history.start_reply(None);
            let names = ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"];
            history.note_usage(LoggedUsage::from_total(&message.object("metrics"), names), origin);
        } else if !message.is("role", "user") {
            skipped.note(Skip::Unknown, line);
            continue;
        }
        for block in blocks(message.get("content"), line, message_block) {
            match block {
                Ok(block) if is_reply => history.push_reply(block, origin),
                Ok(block) => history.push_user(block, origin, &mut skipped),
                Err(kind) => skipped.note(kind, line),
            }
        }
    }
    let prompt = document.fields.text("system_prompt").unwrap_or_default();
    let folder = prompt.lines().find_map(|line| Some(line.split_once("Working Directory: ")?.1.to_owned()));
    let session = Session { id: document.fields.owned("sessionId"), folder, ..Session::default() };
    ConvertedLog { session, ..history.finish(Format::ClineLog, skipped) }
}

type BlockReader = for<'a> fn(Json<'a>, usize) -> Result<Block<'a>, Skip>;

/// `content` is a string or a list.
fn blocks(content: Option<Json<'_>>, line: usize, read: BlockReader) -> Vec<Result<Block<'_>, Skip>> {
    match content.and_then(elements) {
        Some(list) => list.into_iter().map(|json| read(json, line)).collect(),
        None => vec![Block::text(content, line)],
    }
}

fn message_block(json: Json<'_>, line: usize) -> Result<Block<'_>, Skip> {
    let fields = Fields::of(json).ok_or(Skip::Unknown)?;
    match fields.text("type").as_deref() {
        Some("tool_result") => {
            let content = blocks(fields.get("content"), line, result_block).into_iter().flatten().collect();
            let has_failed = |outcome: Fields<'_>| outcome.has("success") && !outcome.flag("success");
            let is_error = fields.flag("is_error") || fields.objects("content").any(has_failed);
            let id = fields.text("tool_use_id").ok_or(Skip::OrphanResult)?;
            Ok(Block { kind: BlockKind::Result(id), form: BlockForm::Result { content, is_error }, line })
        }
        Some("image") if !fields.has("source") => {
            let (media_type, data) =
                fields.string("mediaType").zip(fields.string("data")).ok_or(Skip::Unknown)?;
            Ok(Block::plain(BlockForm::Image { media_type, data }, line))
        }
        _ => claude::block(json, line),
    }
}

/// A tool takes a list of commands or files, and answers with an outcome for each.
fn result_block(json: Json<'_>, line: usize) -> Result<Block<'_>, Skip> {
    let fields = Fields::of(json).unwrap_or_default();
    if fields.has("type") {
        return message_block(json, line);
    }
    let texts: Vec<_> = ["result", "error"].iter().filter_map(|key| fields.owned(key)).collect();
    let text = if texts.is_empty() { json.raw().to_owned() } else { texts.join("\n") };
    Ok(Block::plain(BlockForm::Composed(text), line))
}
