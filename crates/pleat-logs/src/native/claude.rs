//! Claude Code's log: a tree of rows, with one row for each block of a reply.

use std::borrow::Cow;
use std::collections::HashSet;

use pleat_core::Tokens;
use pleat_core::wire::json::Json;

use super::ConvertedLog;
use super::billing::{LoggedUsage, tokens};
use super::fields::{Fields, elements, is_blank};
use super::history::{Block, BlockForm, BlockKind, MessagesHistory, Origin};
use super::records::Records;
use super::tree::{OrderedRecord, Parent, Tree};
use crate::{Format, Session, Skip, Skipped};

/// The windows that the client works in. A log shows the larger only by its use.
const WINDOWS: [Tokens; 2] = [Tokens(200_000), Tokens(1_000_000)];

struct Row<'a> {
    speaker: Speaker<'a>,
    blocks: Vec<Result<Block<'a>, Skip>>,
    origin: Origin,
    is_sidechain: bool,
}

enum Speaker<'a> {
    User,
    Assistant {
        reply_id: Option<Cow<'a, str>>,
        model: Option<Json<'a>>,
        usage: LoggedUsage,
    },
    /// The summary that the client wrote when it compacted.
    Summary(Option<String>),
    /// The row only links the others.
    Nobody(Skip),
}

pub(super) fn recognises(record: &Fields<'_>) -> bool {
    record.has("type")
        && ["parentUuid", "leafUuid", "sessionId", "session_id"].iter().any(|key| record.has(key))
}

pub(super) fn convert(text: &[u8]) -> ConvertedLog {
    let mut skipped = Skipped::default();
    let (rows, session) = read_rows(text, &mut skipped);
    let parallel = ParallelRows::of(&rows);
    let mut history = MessagesHistory::default();
    for OrderedRecord { value: row, is_main } in rows {
        match row.speaker {
            Speaker::Nobody(kind) => skipped.note(kind, row.origin.line),
            _ if row.is_sidechain => skipped.note(Skip::Sidechain, row.origin.line),
            _ if !is_main && !parallel.include(&row) => skipped.note(Skip::OffBranch, row.origin.line),
            // A summary that opens the log is all that is left of what came before.
            Speaker::Summary(text) if !history.is_empty() => {
                history.billing.note_compaction(row.origin.line, text);
                skipped.note(Skip::ClientSummary, row.origin.line);
            }
            _ => push(row, &mut history, &mut skipped),
        }
    }
    let largest = history.billing.largest_prompt();
    history.billing.window = largest.and_then(|prompt| WINDOWS.into_iter().find(|window| prompt <= *window));
    ConvertedLog { session, ..history.finish(Format::ClaudeCodeLog, skipped) }
}

fn read_rows<'a>(text: &'a [u8], skipped: &mut Skipped) -> (Vec<OrderedRecord<Row<'a>>>, Session) {
    let mut tree = Tree::new();
    let (mut session, mut agent) = (Session::default(), None);
    let mut has_main_thread = false;
    Records::new(text).visit(skipped, |record, line, skipped| {
        let (row, id) = (Row::read(record, line), record.text("uuid"));
        match (&id, &row.speaker) {
            (Some(id), _) if tree.contains(id) => skipped.note(Skip::Duplicate, line),
            (None, Speaker::Nobody(kind)) => skipped.note(*kind, line),
            _ => {
                has_main_thread |= row.has_speaker() && !row.is_sidechain;
                if row.has_speaker() {
                    // A session that was forked opens with rows of the one that it came from.
                    session.id =
                        record.owned("sessionId").or(record.owned("session_id")).or(session.id.take());
                    session.folder = session.folder.take().or_else(|| record.owned("cwd"));
                    agent = agent.take().or_else(|| record.owned("agentId"));
                }
                tree.push(id, parent(record), line, row);
            }
        }
    });
    // In a subagent's own log, the sidechain is the conversation.
    let mut rows =
        tree.into_ordered(|row| row.has_speaker() && !(row.is_sidechain && has_main_thread), skipped);
    rows.iter_mut().for_each(|row| row.value.is_sidechain &= has_main_thread);
    if let Some(agent) = agent.filter(|_| !has_main_thread) {
        session.parent = session.id.take();
        session.id = session.parent.as_ref().map(|parent| format!("{parent}/{agent}"));
    }
    (rows, session)
}

/// A compaction starts a new root, which names the row that it really follows.
fn parent<'a>(record: &Fields<'a>) -> Parent<'a> {
    match record.text("parentUuid").or_else(|| record.text("logicalParentUuid")) {
        Some(id) => Parent::Id(id),
        None if record.is("subtype", "compact_boundary") || record.flag("isCompactSummary") => {
            Parent::Previous
        }
        None if record.has("parentUuid") => Parent::Root,
        None => Parent::Previous,
    }
}

fn push<'a>(row: Row<'a>, history: &mut MessagesHistory<'a>, skipped: &mut Skipped) {
    let is_reply = matches!(row.speaker, Speaker::Assistant { .. });
    if let Speaker::Assistant { reply_id, model, usage } = row.speaker {
        history.model = model.or(history.model);
        history.start_reply(reply_id);
        history.note_usage(usage, row.origin);
    }
    for block in row.blocks {
        match block {
            Ok(block) if is_reply => history.push_reply(block, row.origin),
            Ok(block) => history.push_user(block, row.origin, skipped),
            Err(kind) => skipped.note(kind, row.origin.line),
        }
    }
}

/// Parallel calls fork the log although nobody rewound: each result hangs from its own call, and the
/// conversation goes on from just one. These are the replies and calls whose rows count from any branch.
struct ParallelRows<'a> {
    replies: HashSet<Cow<'a, str>>,
    unanswered_calls: HashSet<Cow<'a, str>>,
}

impl<'a> ParallelRows<'a> {
    fn of(rows: &[OrderedRecord<Row<'a>>]) -> Self {
        let main = || rows.iter().filter(|row| row.is_main).map(|row| &row.value);
        let replies = main().filter_map(Row::reply_id).cloned().collect();
        let mut parallel = Self { replies, unanswered_calls: HashSet::new() };
        for row in rows {
            if row.is_main || row.value.reply_id().is_some_and(|id| parallel.replies.contains(id)) {
                parallel.unanswered_calls.extend(row.value.calls().cloned());
            }
        }
        for id in main().flat_map(Row::results) {
            parallel.unanswered_calls.remove(id);
        }
        parallel
    }

    fn include(&self, row: &Row<'a>) -> bool {
        row.reply_id().is_some_and(|id| self.replies.contains(id))
            || row.results().any(|id| self.unanswered_calls.contains(id))
    }
}

impl<'a> Row<'a> {
    fn read(record: &Fields<'a>, line: usize) -> Self {
        let (speaker, content) = speaker_and_content(record);
        let blocks = match content.map(|content| (content, elements(content))) {
            None => Vec::new(),
            Some((_, Some(blocks))) if blocks.is_empty() => vec![Err(Skip::Empty)],
            Some((_, Some(blocks))) => blocks.into_iter().map(|json| block(json, line)).collect(),
            Some((text, None)) => vec![Block::text(Some(text), line)],
        };
        let is_sidechain = record.flag("isSidechain") || record.text("parent_tool_use_id").is_some();
        Self { speaker, blocks, origin: Origin::of(record, line), is_sidechain }
    }

    fn has_speaker(&self) -> bool {
        !matches!(self.speaker, Speaker::Nobody(_))
    }

    fn reply_id(&self) -> Option<&Cow<'a, str>> {
        if let Speaker::Assistant { reply_id, .. } = &self.speaker { reply_id.as_ref() } else { None }
    }

    fn calls(&self) -> impl Iterator<Item = &Cow<'a, str>> {
        self.blocks
            .iter()
            .flatten()
            .filter_map(|block| if let BlockKind::Call(id) = &block.kind { Some(id) } else { None })
    }

    fn results(&self) -> impl Iterator<Item = &Cow<'a, str>> {
        self.blocks
            .iter()
            .flatten()
            .filter_map(|block| if let BlockKind::Result(id) = &block.kind { Some(id) } else { None })
    }
}

/// Who speaks in a row, and the content.
fn speaker_and_content<'a>(record: &Fields<'a>) -> (Speaker<'a>, Option<Json<'a>>) {
    let (message, attachment) = (record.object("message"), record.object("attachment"));
    let content = message.get("content");
    match record.text("type").as_deref().unwrap_or_default() {
        "user" | "assistant" if content.is_none() => (Speaker::Nobody(Skip::Unknown), None),
        "user" if record.flag("isCompactSummary") => (Speaker::Summary(content.map(text_of)), content),
        "user" => (Speaker::User, content),
        // The client writes its own error notices as replies of this model.
        "assistant" if message.is("model", "<synthetic>") => (Speaker::Nobody(Skip::Bookkeeping), None),
        "assistant" => {
            let (reply_id, model) = (message.text("id"), message.string("model"));
            (Speaker::Assistant { reply_id, model, usage: usage(&message.object("usage")) }, content)
        }
        // What the user typed while the agent was working is logged nowhere else on the branch.
        "attachment" if attachment.is("type", "queued_command") && attachment.has("prompt") => {
            (Speaker::User, attachment.get("prompt"))
        }
        // Each release brings new kinds of record, and only one with a message could hold a part of the conversation.
        kind if !kind.is_empty() && !message.has("content") => (Speaker::Nobody(Skip::Bookkeeping), None),
        _ => (Speaker::Nobody(Skip::Unknown), None),
    }
}

fn usage(usage: &Fields<'_>) -> LoggedUsage {
    let parts = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
    let long_cache_write = tokens(&usage.object("cache_creation"), "ephemeral_1h_input_tokens");
    LoggedUsage { long_cache_write, ..LoggedUsage::from_parts(usage, parts) }
}

/// The text of content that is a string or a list of blocks.
fn text_of(content: Json<'_>) -> String {
    let texts = content.elements().filter_map(|block| block.get("text"));
    [content].into_iter().chain(texts).filter_map(Json::as_str).collect()
}

pub(super) fn block(json: Json<'_>, line: usize) -> Result<Block<'_>, Skip> {
    let fields = Fields::of(json).ok_or(Skip::Unknown)?;
    let id = |key| fields.text(key).ok_or(Skip::Unknown);
    let kind = match fields.text("type").ok_or(Skip::Unknown)?.as_ref() {
        "text" if fields.get("text").is_none_or(is_blank) => return Err(Skip::Empty),
        "thinking" if fields.get("signature").is_none_or(is_blank) => return Err(Skip::UnusableThinking),
        "thinking" | "redacted_thinking" => BlockKind::Thinking,
        "tool_use" => BlockKind::Call(id("id")?),
        "tool_result" => BlockKind::Result(id("tool_use_id")?),
        "server_tool_use" | "mcp_tool_use" => BlockKind::ServerCall(id("id")?),
        _ => fields.text("tool_use_id").map_or(BlockKind::Plain, BlockKind::ServerResult),
    };
    Ok(Block { kind, form: BlockForm::Logged(json), line })
}
