//! Builds a valid Messages history from blocks in the order that a log has them.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::mem;

use pleat_core::Dialect;
use pleat_core::wire::json::Json;

use super::block::{Block, BlockForm, BlockKind, write_list};
use super::{HistoryJson, MISSING_FIRST_MESSAGE, Origin, write};
use crate::native::ConvertedLog;
use crate::native::billing::{LoggedBilling, LoggedUsage};
use crate::{Format, Session, Skip, Skipped};

/// The dialect demands an output limit, and no log records one.
const MAX_TOKENS: &str = "32000";

/// One reply of the model, and what it was sent next.
#[derive(Default)]
struct Exchange<'a> {
    reply_id: Option<Cow<'a, str>>,
    /// The line of the reply's first row.
    first_line: Option<usize>,
    reply: BlockList<'a>,
    results: BlockList<'a>,
    user_content: BlockList<'a>,
}

/// The blocks of one message, or of a part of one.
#[derive(Default)]
struct BlockList<'a> {
    blocks: Vec<Block<'a>>,
    origin: Origin,
}

/// A call that waits for its result.
struct OpenCall<'a> {
    exchange: usize,
    /// The id that the request uses, which is not always the logged one.
    id: Cow<'a, str>,
}

#[derive(Default)]
pub(crate) struct MessagesHistory<'a> {
    past: Vec<Exchange<'a>>,
    current: Exchange<'a>,
    open_calls: HashMap<Cow<'a, str>, OpenCall<'a>>,
    used_ids: HashSet<Cow<'a, str>>,
    renamed: usize,
    pub(crate) model: Option<Json<'a>>,
    pub(in crate::native) billing: LoggedBilling,
}

impl<'a> MessagesHistory<'a> {
    pub(crate) fn is_empty(&self) -> bool {
        self.past.is_empty() && self.current.user_content.blocks.is_empty()
    }

    /// Starts a reply, or goes on with the last one if it has this id: a client logs a reply in several
    /// rows, and may log the results of its first calls between them.
    pub(crate) fn start_reply(&mut self, id: Option<Cow<'a, str>>) {
        if id.is_none() || id != self.current.reply_id || !self.current.user_content.blocks.is_empty() {
            self.past.push(mem::replace(&mut self.current, Exchange { reply_id: id, ..Exchange::default() }));
        }
    }

    /// Notes the usage of the reply that was started last. Each of its rows may repeat that, with more output.
    pub(in crate::native) fn note_usage(&mut self, usage: LoggedUsage, origin: Origin) {
        let line = *self.current.first_line.get_or_insert(origin.line);
        self.billing.note_call(line, self.model, usage);
    }

    pub(crate) fn push_reply(&mut self, mut block: Block<'a>, origin: Origin) {
        if let BlockKind::Call(id) = &mut block.kind {
            let unique = self.unique_id(id.clone());
            let logged = mem::replace(id, unique.clone());
            self.open_calls.insert(logged, OpenCall { exchange: self.past.len(), id: unique });
        }
        self.current.reply.push(block, origin);
    }

    /// Adds the user's block. A result goes straight after its call, wherever the log has it.
    pub(crate) fn push_user(&mut self, mut block: Block<'a>, origin: Origin, skipped: &mut Skipped) {
        let BlockKind::Result(id) = &mut block.kind else {
            return self.current.user_content.push(block, origin);
        };
        match self.open_calls.remove(id) {
            Some(call) => {
                *id = call.id;
                self.past.get_mut(call.exchange).unwrap_or(&mut self.current).results.push(block, origin);
            }
            None if self.used_ids.contains(id) => skipped.note(Skip::Duplicate, block.line),
            None => skipped.note(Skip::OrphanResult, block.line),
        }
    }

    /// Models of other providers repeat ids, and use characters that this dialect refuses.
    fn unique_id(&mut self, mut id: Cow<'a, str>) -> Cow<'a, str> {
        let is_refused = |character: char| !character.is_ascii_alphanumeric() && !"_-".contains(character);
        if id.contains(is_refused) {
            id = id.replace(is_refused, "_").into();
        }
        let mut unique = id.clone();
        while unique.is_empty() || !self.used_ids.insert(unique.clone()) {
            self.renamed += 1;
            unique = format!("{id}_{}", self.renamed).into();
        }
        unique
    }

    pub(crate) fn finish(mut self, format: Format, mut skipped: Skipped) -> ConvertedLog {
        let settings = [("model", self.model.map(Json::raw)), ("max_tokens", Some(MAX_TOKENS))];
        let mut request = HistoryJson::request_start(&settings, "messages");
        // What one side says while the other says nothing is one message.
        let (mut assistant, mut user) = (BlockList::default(), BlockList::default());
        self.past.push(self.current);
        let answered = self.past.iter().rposition(Exchange::is_answered).map_or(0, |last| last + 1);
        let closing_replies = self.past.split_off(answered);
        for mut exchange in self.past {
            exchange.drop_unfinished(&mut skipped);
            exchange.order_results();
            if !exchange.reply.blocks.is_empty() {
                write_pair(&mut assistant, &mut user, &mut request);
            }
            assistant.append(exchange.reply);
            user.append(exchange.results);
            user.append(exchange.user_content);
        }
        write_pair(&mut assistant, &mut user, &mut request);

        let mut closing = HistoryJson::default();
        closing_replies.into_iter().for_each(|exchange| assistant.append(exchange.reply));
        if !assistant.blocks.is_empty() {
            skipped.note(Skip::ClosingReply, assistant.origin.line);
            assistant.write("assistant", &mut closing);
        }
        let model = self.model.and_then(Json::as_str).map(String::from);
        ConvertedLog {
            format,
            dialect: Dialect::Messages,
            model,
            request,
            closing,
            skipped,
            session: Session::default(),
            billing: self.billing,
        }
    }
}

/// Writes a reply and the user message after it, once there is one.
fn write_pair(assistant: &mut BlockList<'_>, user: &mut BlockList<'_>, request: &mut HistoryJson) {
    if user.blocks.is_empty() {
        return;
    }
    if !assistant.blocks.is_empty() {
        if request.items.is_empty() {
            let first = Block::plain(BlockForm::Composed(MISSING_FIRST_MESSAGE.to_owned()), 0);
            BlockList { blocks: vec![first], origin: assistant.origin }.write("user", request);
        }
        mem::take(assistant).write("assistant", request);
    }
    mem::take(user).write("user", request);
}

impl Exchange<'_> {
    fn is_answered(&self) -> bool {
        !self.results.blocks.is_empty() || !self.user_content.blocks.is_empty()
    }

    /// A log has results in the order in which they finished.
    fn order_results(&mut self) {
        let calls: HashMap<_, _> = self.reply.blocks.iter().map(Block::call_id).zip(0_usize..).collect();
        self.results.blocks.sort_by_key(|result| calls.get(&result.call_id()).copied());
    }

    /// Removes what an interruption left of the reply: calls without results, and thinking that led nowhere.
    fn drop_unfinished(&mut self, skipped: &mut Skipped) {
        let blocks = self.reply.blocks.iter().chain(&self.results.blocks);
        let answered: HashSet<_> = blocks
            .filter_map(|block| match &block.kind {
                BlockKind::Result(id) | BlockKind::ServerResult(id) => Some(id.clone()),
                _ => None,
            })
            .collect();
        self.reply.blocks.retain(|block| {
            let is_unanswered =
                matches!(&block.kind, BlockKind::Call(id) | BlockKind::ServerCall(id) if !answered.contains(id));
            if is_unanswered {
                skipped.note(Skip::UnansweredCall, block.line);
            }
            !is_unanswered
        });
        while let Some(block) = self.reply.blocks.pop_if(|block| matches!(block.kind, BlockKind::Thinking)) {
            skipped.note(Skip::UnusableThinking, block.line);
        }
    }
}

impl<'a> BlockList<'a> {
    fn push(&mut self, block: Block<'a>, origin: Origin) {
        if self.blocks.is_empty() {
            // Most messages hold one block, and a log holds very many messages.
            self.blocks.reserve_exact(1);
        }
        self.extend_to(origin);
        self.blocks.push(block);
    }

    fn append(&mut self, other: Self) {
        if !other.blocks.is_empty() {
            self.extend_to(other.origin);
            self.blocks.extend(other.blocks);
        }
    }

    /// A message has the line of its first part and the time of its last, when it could first be sent.
    fn extend_to(&mut self, origin: Origin) {
        let line = if self.blocks.is_empty() { origin.line } else { self.origin.line };
        self.origin = Origin { line, time: self.origin.time.max(origin.time) };
    }

    fn write(self, role: &str, history: &mut HistoryJson) {
        let out = history.start_item(self.origin);
        write(out, &[r#"{"role":""#, role, r#"","content":"#]);
        write_list(&self.blocks, out);
        out.push(b'}');
    }
}
