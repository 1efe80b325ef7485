//! Gemini CLI's log: a header, then messages, each written again whenever it grows. Old logs are one document.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use pleat_core::wire::json::Json;

use super::ConvertedLog;
use super::billing::{LoggedUsage, tokens};
use super::fields::{Fields, elements};
use super::history::{Block, BlockForm, BlockKind, MessagesHistory, Origin};
use super::records::{Records, elements_with_lines};
use crate::{Format, Session, Skip, Skipped};

pub(super) fn recognises(record: &Fields<'_>) -> bool {
    record.has("sessionId") && record.has("projectHash")
}

pub(super) fn convert(text: &[u8]) -> ConvertedLog {
    let (mut messages, mut session, mut skipped) =
        (Messages::default(), Session::default(), Skipped::default());
    Records::new(text).visit(&mut skipped, |record, line, skipped| {
        if recognises(record) {
            session.id = record.owned("sessionId");
            elements_with_lines(record, "messages", line)
                .for_each(|(message, line)| messages.put(&message, line));
        } else if let Some(id) = record.text("$rewindTo") {
            messages.rewind_to(&id, skipped);
        } else if record.has("id") && record.has("type") {
            messages.put(record, line);
        } else if messages.in_order.is_empty() && record.object("$set").has("messages") {
            record.object("$set").objects("messages").for_each(|message| messages.put(&message, line));
        } else {
            // Patches and later lists of messages are the client's masking and compression of what is logged above.
            skipped.note(if record.has("content") { Skip::Unknown } else { Skip::Bookkeeping }, line);
        }
    });
    let mut reader = MessageReader { history: MessagesHistory::default(), answered: HashSet::new(), skipped };
    for (message, line) in messages.in_order {
        let message = Fields::of(message).unwrap_or_default();
        reader.read(&message, Origin::of(&message, line));
    }
    ConvertedLog { session, ..reader.history.finish(Format::GeminiCliLog, reader.skipped) }
}

/// The latest form of each message, with the line of its first.
#[derive(Default)]
struct Messages<'a> {
    in_order: Vec<(Json<'a>, usize)>,
    positions: HashMap<Cow<'a, str>, usize>,
}

impl<'a> Messages<'a> {
    fn put(&mut self, message: &Fields<'a>, line: usize) {
        let next = self.in_order.len();
        let position = message.text("id").map_or(next, |id| *self.positions.entry(id).or_insert(next));
        match self.in_order.get_mut(position) {
            Some((earlier, _)) => *earlier = message.json(),
            None => self.in_order.push((message.json(), line)),
        }
    }

    fn rewind_to(&mut self, id: &str, skipped: &mut Skipped) {
        let Some(&first) = self.positions.get(id) else { return };
        for (message, line) in self.in_order.drain(first..) {
            skipped.note(Skip::OffBranch, line);
            message.get("id").and_then(Json::as_str).map(|id| self.positions.remove(&id));
        }
    }
}

struct MessageReader<'a> {
    history: MessagesHistory<'a>,
    /// The calls of the latest reply that have their result. It is logged with the call, and again as a message.
    answered: HashSet<Cow<'a, str>>,
    skipped: Skipped,
}

impl<'a> MessageReader<'a> {
    fn read(&mut self, message: &Fields<'a>, origin: Origin) {
        match message.text("type").as_deref() {
            Some("user") => parts(message).for_each(|part| self.user_part(part, origin)),
            Some("gemini") => self.reply(message, origin),
            Some("info" | "warning" | "error") => self.skipped.note(Skip::Bookkeeping, origin.line),
            _ => self.skipped.note(Skip::Unknown, origin.line),
        }
    }

    fn user_part(&mut self, part: Json<'a>, origin: Origin) {
        let text = part.get("text").unwrap_or(part).as_str();
        let block = match part.get("functionResponse").and_then(Fields::of) {
            Some(response) => return self.result(&response, origin),
            None if !self.history.is_empty() && text.is_some_and(|it| it.starts_with("<state_snapshot>")) => {
                Err(Skip::ClientSummary)
            }
            None => plain_block(part, origin.line),
        };
        match block {
            Ok(block) => self.history.push_user(block, origin, &mut self.skipped),
            Err(kind) => self.skipped.note(kind, origin.line),
        }
    }

    fn reply(&mut self, message: &Fields<'a>, origin: Origin) {
        self.history.model = message.string("model").or(self.history.model);
        self.history.start_reply(None);
        let counts = message.object("tokens");
        let mut logged = LoggedUsage::from_total(&counts, ["input", "cached", "", "output"]);
        logged.usage.output += tokens(&counts, "thoughts");
        self.history.note_usage(logged, origin);
        self.answered.clear();
        let (line, lists_its_calls) = (origin.line, message.has("toolCalls"));
        let content = parts(message).filter_map(|part| match part.get("functionCall").and_then(Fields::of) {
            Some(call) => (!lists_its_calls).then(|| call_block(&call, line)),
            None => Some(plain_block(part, line)),
        });
        let thoughts = message.objects("thoughts").map(|_| Err(Skip::UnusableThinking));
        for block in
            thoughts.chain(content).chain(message.objects("toolCalls").map(|call| call_block(&call, line)))
        {
            match block {
                Ok(block) => self.history.push_reply(block, origin),
                Err(kind) => self.skipped.note(kind, line),
            }
        }
        for call in message.objects("toolCalls") {
            for part in call.objects("result").filter(|part| part.has("functionResponse")) {
                self.result(&part.object("functionResponse"), Origin::of(&call, line));
            }
        }
    }

    fn result(&mut self, response: &Fields<'a>, origin: Origin) {
        let Some(id) = response.text("id") else { return self.skipped.note(Skip::OrphanResult, origin.line) };
        if self.answered.insert(id.clone()) {
            let (body, line) = (response.object("response"), origin.line);
            let content = match body.string("output").or(body.string("error")) {
                Some(text) => Block::text(Some(text), line).ok(),
                None => response
                    .get("response")
                    .map(|it| Block::plain(BlockForm::Composed(it.raw().into()), line)),
            };
            let form = BlockForm::Result { content: Vec::from_iter(content), is_error: body.has("error") };
            self.history.push_user(
                Block { kind: BlockKind::Result(id), form, line },
                origin,
                &mut self.skipped,
            );
        }
    }
}

/// A message's content is a string, one part, or a list of those.
fn parts<'a>(message: &Fields<'a>) -> impl Iterator<Item = Json<'a>> + use<'a> {
    message.get("content").into_iter().flat_map(|content| elements(content).unwrap_or_else(|| vec![content]))
}

fn plain_block(part: Json<'_>, line: usize) -> Result<Block<'_>, Skip> {
    let Some(fields) = Fields::of(part) else { return Block::text(Some(part), line) };
    let media = fields.object("inlineData");
    let is_image = media.text("mimeType").is_some_and(|kind| kind.starts_with("image/"));
    match media.string("mimeType").zip(media.string("data")) {
        Some((media_type, data)) if is_image => Ok(Block::plain(BlockForm::Image { media_type, data }, line)),
        _ if fields.flag("thought") => Err(Skip::UnusableThinking),
        _ if fields.has("text") => Block::text(fields.get("text"), line),
        _ => Err(Skip::Unknown),
    }
}

fn call_block<'a>(call: &Fields<'a>, line: usize) -> Result<Block<'a>, Skip> {
    let (id, name) = call.text("id").zip(call.string("name")).ok_or(Skip::Unknown)?;
    Ok(Block::call(id, name, call.get("args"), line))
}
