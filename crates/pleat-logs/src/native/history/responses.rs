//! Builds a valid Responses history from items in the order that a log has them.

use std::borrow::Cow;
use std::collections::HashMap;

use pleat_core::wire::json::{Json, quote};

use super::{HistoryJson, MISSING_FIRST_MESSAGE, Origin, write};
use crate::native::fields::{Fields, elements, is_blank};
use crate::{Skip, Skipped};

struct LoggedItem<'a> {
    json: Json<'a>,
    kind: ItemKind<'a>,
    origin: Origin,
    left_out: Option<Skip>,
}

enum ItemKind<'a> {
    User,
    /// A system or developer message.
    Instructions,
    Reasoning,
    Call(Cow<'a, str>),
    Output(Cow<'a, str>),
    /// Anything else that the model produced.
    Reply,
}

#[derive(Default)]
pub(crate) struct ResponsesHistory<'a>(Vec<LoggedItem<'a>>);

impl<'a> ResponsesHistory<'a> {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn line_of(&self, index: usize) -> Option<usize> {
        self.0.get(index).map(|item| item.origin.line)
    }

    /// The line of the first item from `index` on that the model produced.
    pub(crate) fn first_reply_from(&self, index: usize) -> Option<usize> {
        let is_reply = |item: &&LoggedItem<'_>| {
            matches!(item.kind, ItemKind::Reasoning | ItemKind::Call(_) | ItemKind::Reply)
        };
        self.0.iter().skip(index).find(is_reply).map(|item| item.origin.line)
    }

    pub(crate) fn push(&mut self, fields: &Fields<'a>, origin: Origin) {
        let kind = kind(fields);
        // A server stores nothing for this client, so reasoning without its content refers to nothing.
        let lacks_content = fields.get("encrypted_content").is_none_or(is_blank)
            && fields.get("content").and_then(elements).is_none_or(|content| content.is_empty());
        let left_out = match kind {
            ItemKind::Reasoning if lacks_content => Some(Skip::UnusableThinking),
            _ if fields.has("role") && lacks_content && fields.string("content").is_none() => {
                Some(Skip::Empty)
            }
            _ => None,
        };
        self.0.push(LoggedItem { json: fields.json(), kind, origin, left_out });
    }

    pub(crate) fn rewind_to(&mut self, length: usize, skipped: &mut Skipped) {
        self.0.drain(length..).for_each(|item| skipped.note(Skip::OffBranch, item.origin.line));
    }

    /// Writes the request's items, and returns the closing ones.
    pub(crate) fn finish(mut self, request: &mut HistoryJson, skipped: &mut Skipped) -> HistoryJson {
        pair_calls(&mut self.0);
        let is_prompt = |item: &LoggedItem<'_>| {
            item.left_out.is_none() && matches!(item.kind, ItemKind::User | ItemKind::Output(_))
        };
        let end = self.0.iter().rposition(is_prompt).map_or(0, |last| last + 1);
        let (sent, closing_items) = self.0.split_at_mut(end);
        drop_stranded_reasoning(sent);
        let first =
            sent.iter().find(|item| item.left_out.is_none() && !matches!(item.kind, ItemKind::Instructions));
        let first_not_by_user =
            first.filter(|item| !matches!(item.kind, ItemKind::User)).map(|item| item.origin);
        if let Some(origin) = first_not_by_user {
            let message_start = r#"{"type":"message","role":"user","content":[{"type":"input_text","text":"#;
            write(request.start_item(origin), &[message_start, &quote(MISSING_FIRST_MESSAGE), "}]}"]);
        }
        write_items(sent, request, skipped);

        // A closing reply may well end in calls: their results were simply still to come.
        for item in closing_items.iter_mut() {
            item.left_out.take_if(|kind| *kind == Skip::UnansweredCall);
        }
        let mut closing = HistoryJson::default();
        write_items(closing_items, &mut closing, skipped);
        closing.items.iter().for_each(|(_, origin)| skipped.note(Skip::ClosingReply, origin.line));
        closing
    }
}

fn kind<'a>(fields: &Fields<'a>) -> ItemKind<'a> {
    let kind = fields.text("type").unwrap_or_default();
    match (fields.text("role").as_deref(), fields.text("call_id")) {
        (Some("user"), _) => ItemKind::User,
        (Some("system" | "developer"), _) => ItemKind::Instructions,
        _ if kind == "reasoning" => ItemKind::Reasoning,
        (_, Some(id)) if kind.ends_with("_output") => ItemKind::Output(id),
        (_, Some(id)) => ItemKind::Call(id),
        _ if kind == "local_shell_call_output" => ItemKind::Output(fields.text("id").unwrap_or_default()),
        _ => ItemKind::Reply,
    }
}

fn pair_calls(items: &mut [LoggedItem<'_>]) {
    let mut open = HashMap::new();
    for index in 0..items.len() {
        match &items[index].kind {
            ItemKind::Call(id) => {
                open.insert(id.clone(), index);
                items[index].left_out = Some(Skip::UnansweredCall);
            }
            ItemKind::Output(id) => match open.remove(id) {
                Some(call) => items[call].left_out = None,
                None => items[index].left_out = Some(Skip::OrphanResult),
            },
            _ => {}
        }
    }
}

/// Reasoning must be followed by something that the model produced with it.
fn drop_stranded_reasoning(items: &mut [LoggedItem<'_>]) {
    let mut has_follower = false;
    for item in items.iter_mut().rev().filter(|item| item.left_out.is_none()) {
        match item.kind {
            ItemKind::Reasoning if !has_follower => item.left_out = Some(Skip::UnusableThinking),
            ItemKind::Reasoning | ItemKind::Call(_) | ItemKind::Reply => has_follower = true,
            ItemKind::User | ItemKind::Instructions | ItemKind::Output(_) => has_follower = false,
        }
    }
}

fn write_items(items: &[LoggedItem<'_>], history: &mut HistoryJson, skipped: &mut Skipped) {
    let mut lost_reasoning = false;
    for item in items {
        match item.kind {
            ItemKind::Reasoning => lost_reasoning = item.left_out.is_some(),
            ItemKind::User | ItemKind::Instructions => lost_reasoning = false,
            _ => {}
        }
        if let Some(kind) = item.left_out {
            skipped.note(kind, item.origin.line);
        } else if lost_reasoning && needs_its_reasoning(item) {
            write(history.start_item(item.origin), &[&item.json.object().without(&["id"])]);
        } else {
            write(history.start_item(item.origin), &[item.json.raw()]);
        }
    }
}

/// A message or call that keeps its server id is refused without its reasoning.
fn needs_its_reasoning(item: &LoggedItem<'_>) -> bool {
    let fields = item.json.object();
    fields.has("id") && (fields.text("role") == "assistant" || matches!(item.kind, ItemKind::Call(_)))
}
