//! pi's log: entries in pi's own message form, as a list in old logs and as a tree in newer ones.

use pleat_core::wire::json::Json;

use super::ConvertedLog;
use super::billing::{LoggedUsage, tokens};
use super::fields::{Fields, elements, is_blank};
use super::history::{Block, BlockForm, BlockKind, MessagesHistory, Origin};
use super::records::Records;
use super::tree::{OrderedRecord, Parent, Tree};
use crate::{Format, Session, Skip, Skipped};

struct Entry<'a> {
    kind: EntryKind<'a>,
    origin: Origin,
}

enum EntryKind<'a> {
    Message(Json<'a>),
    /// Content that an extension showed the model.
    Injected(Json<'a>),
    /// The summary of a branch that the user left, which is all that the main branch has of it.
    BranchSummary(Json<'a>),
    Compaction(Option<Json<'a>>),
    Other(Skip),
}

pub(super) fn recognises(record: &Fields<'_>) -> bool {
    record.has("timestamp")
        && (record.is("type", "session")
            || record.is("type", "message") && record.object("message").has("role"))
}

pub(super) fn convert(text: &[u8]) -> ConvertedLog {
    let mut skipped = Skipped::default();
    let mut tree = Tree::new();
    Records::new(text).visit(&mut skipped, |record, line, skipped| match (record.text("id"), kind(record)) {
        (Some(id), _) if tree.contains(&id) => skipped.note(Skip::Duplicate, line),
        (None, EntryKind::Other(kind)) => skipped.note(kind, line),
        (id, kind) => tree.push(id, parent(record), line, Entry { kind, origin: Origin::of(record, line) }),
    });
    let mut history = MessagesHistory::default();
    for OrderedRecord { value: Entry { kind, origin }, is_main } in tree.into_ordered(|_| true, &mut skipped)
    {
        let mut reader = EntryReader { history: &mut history, skipped: &mut skipped, origin };
        match kind {
            EntryKind::Other(kind) => reader.skip(kind),
            _ if !is_main => reader.skip(Skip::OffBranch),
            EntryKind::Message(message) => reader.message(&Fields::of(message).unwrap_or_default()),
            EntryKind::Injected(content) | EntryKind::BranchSummary(content) => {
                reader.user_content(Some(content))
            }
            EntryKind::Compaction(summary) if reader.history.is_empty() => reader.user_content(summary),
            EntryKind::Compaction(summary) => reader.compaction(summary),
        }
    }
    ConvertedLog { session: session(text), ..history.finish(Format::PiLog, skipped) }
}

fn session(text: &[u8]) -> Session {
    let first = Records::new(text).next().and_then(|record| record.fields.ok());
    let header = first.filter(|record| record.is("type", "session")).unwrap_or_default();
    Session { id: header.owned("id"), folder: header.owned("cwd"), ..Session::default() }
}

fn parent<'a>(record: &Fields<'a>) -> Parent<'a> {
    match record.text("parentId") {
        Some(id) => Parent::Id(id),
        None if record.has("parentId") => Parent::Root,
        None => Parent::Previous,
    }
}

fn kind<'a>(record: &Fields<'a>) -> EntryKind<'a> {
    let known = match record.text("type").as_deref().unwrap_or_default() {
        "message" => record.get("message").map(EntryKind::Message),
        "custom_message" => record.get("content").map(EntryKind::Injected),
        "branch_summary" => record.get("summary").map(EntryKind::BranchSummary),
        "compaction" => Some(EntryKind::Compaction(record.get("summary"))),
        _ => (record.has("type") && !record.has("message") && !record.has("content"))
            .then_some(EntryKind::Other(Skip::Bookkeeping)),
    };
    known.unwrap_or(EntryKind::Other(Skip::Unknown))
}

/// Reads one entry into the history.
struct EntryReader<'r, 'a> {
    history: &'r mut MessagesHistory<'a>,
    skipped: &'r mut Skipped,
    origin: Origin,
}

impl<'a> EntryReader<'_, 'a> {
    fn message(&mut self, message: &Fields<'a>) {
        match message.text("role").as_deref().unwrap_or_default() {
            "user" | "custom" | "hookMessage" => self.user_content(message.get("content")),
            "assistant" => self.reply(message),
            "toolResult" => self.result(message),
            "bashExecution" if message.flag("excludeFromContext") => self.skip(Skip::Bookkeeping),
            "bashExecution" => {
                self.push_user(Block::plain(BlockForm::Composed(shell_run(message)), self.origin.line))
            }
            _ => self.skip(Skip::Unknown),
        }
    }

    fn user_content(&mut self, content: Option<Json<'a>>) {
        self.blocks(content, text_or_image_block).into_iter().for_each(|block| self.push_user(block));
    }

    fn reply(&mut self, message: &Fields<'a>) {
        // Only Anthropic's signatures mean anything in a Messages request.
        let is_foreign = message.text("api").is_some_and(|api| api != "anthropic-messages");
        self.history.model = message.string("model").or(self.history.model);
        self.history.start_reply(None);
        self.history.note_usage(usage(&message.object("usage")), self.origin);
        for block in self.blocks(message.get("content"), |fields, line| reply_block(fields, is_foreign, line))
        {
            self.history.push_reply(block, self.origin);
        }
    }

    fn compaction(&mut self, summary: Option<Json<'a>>) {
        let summary = summary.and_then(Json::as_str).map(String::from);
        self.history.billing.note_compaction(self.origin.line, summary);
        self.skip(Skip::ClientSummary);
    }

    fn result(&mut self, message: &Fields<'a>) {
        let Some(id) = message.text("toolCallId") else { return self.skip(Skip::OrphanResult) };
        let content = self.blocks(message.get("content"), text_or_image_block);
        let form = BlockForm::Result { content, is_error: message.flag("isError") };
        self.push_user(Block { kind: BlockKind::Result(id), form, line: self.origin.line });
    }

    /// The usable blocks of `content`, which is a string or a list.
    fn blocks(
        &mut self,
        content: Option<Json<'a>>,
        read: impl Fn(&Fields<'a>, usize) -> Result<Block<'a>, Skip>,
    ) -> Vec<Block<'a>> {
        let line = self.origin.line;
        let blocks = match content.and_then(elements).filter(|list| !list.is_empty()) {
            Some(list) => {
                list.into_iter().map(|json| read(&Fields::of(json).unwrap_or_default(), line)).collect()
            }
            None => vec![Block::text(content, line)],
        };
        blocks.into_iter().filter_map(|block| block.map_err(|kind| self.skip(kind)).ok()).collect()
    }

    fn push_user(&mut self, block: Block<'a>) {
        self.history.push_user(block, self.origin, self.skipped);
    }

    fn skip(&mut self, kind: Skip) {
        self.skipped.note(kind, self.origin.line);
    }
}

fn usage(usage: &Fields<'_>) -> LoggedUsage {
    let parts = LoggedUsage::from_parts(usage, ["input", "cacheRead", "cacheWrite", "output"]);
    LoggedUsage { long_cache_write: tokens(usage, "cacheWrite1h"), ..parts }
}

fn text_or_image_block<'a>(fields: &Fields<'a>, line: usize) -> Result<Block<'a>, Skip> {
    match (fields.text("type").as_deref(), fields.string("mimeType"), fields.string("data")) {
        (Some("text"), ..) => Block::text(fields.get("text"), line),
        (Some("image"), Some(media_type), Some(data)) => {
            Ok(Block::plain(BlockForm::Image { media_type, data }, line))
        }
        _ => Err(Skip::Unknown),
    }
}

fn reply_block<'a>(fields: &Fields<'a>, is_foreign: bool, line: usize) -> Result<Block<'a>, Skip> {
    let (kind, form) = match fields.text("type").as_deref() {
        Some("thinking") => {
            (BlockKind::Thinking, thinking(fields).filter(|_| !is_foreign).ok_or(Skip::UnusableThinking)?)
        }
        Some("toolCall") => {
            let (id, name) = fields.text("id").zip(fields.string("name")).ok_or(Skip::Unknown)?;
            return Ok(Block::call(id, name, fields.get("arguments"), line));
        }
        _ => return text_or_image_block(fields, line),
    };
    Ok(Block { kind, form, line })
}

fn thinking<'a>(fields: &Fields<'a>) -> Option<BlockForm<'a>> {
    let signature = fields.get("thinkingSignature").filter(|&signature| !is_blank(signature))?;
    if fields.flag("redacted") {
        return Some(BlockForm::RedactedThinking(signature));
    }
    Some(BlockForm::Thinking { text: fields.string("thinking")?, signature })
}

/// A command that the user ran with `!`, as text for the model.
fn shell_run(message: &Fields<'_>) -> String {
    let [command, output] = ["command", "output"].map(|key| message.text(key).unwrap_or_default());
    let ending = match message.number("exitCode") {
        _ if message.flag("cancelled") => "\nCancelled.".to_owned(),
        Some(0) | None => String::new(),
        Some(code) => format!("\nExit code {code}."),
    };
    format!("Ran `{command}`\n```\n{output}\n```{ending}")
}
