//! The brief: a whole conversation's checkpoint and its last exchanges, for an agent that was not there.

use std::collections::HashSet;

use super::page::{Page, Room};
use super::{CheckpointWriter, Frame};
use crate::checkpoint::abridged::{Abridged, one_line};
use crate::checkpoint::{Layout, Ledger, Recall, Retired, ToolShapes};
use crate::history::item::Item;
use crate::history::message::{Call, Message, Part, Role, ToolResult};
use crate::history::overlay::Narrative;
use crate::history::speakers::{Speaker, Speakers};
use crate::id::Handle;
use crate::text::count::TokenCounter;
use crate::units::Tokens;

/// The last exchanges get this part of the budget, and the latest request at most as much.
const PARTS_OF_THE_BUDGET: u64 = 4;
/// In the last exchanges, an argument or a result is cut to this length. What was said there is whole.
const DATA_CHARS: usize = 900;
const MOST_LAST_ITEMS: usize = 16;

/// What a brief's text depends on, besides the conversation.
#[derive(Clone, Copy)]
pub struct Brief<'a> {
    /// Counts against the budget.
    pub counter: &'a dyn TokenCounter,
    /// The most that the text may take. Only its notice and the pins can exceed it.
    pub budget: Tokens,
    /// The handle of the whole conversation.
    pub span: &'a Handle,
    /// The client that the conversation was held in.
    pub client: Option<&'a str>,
    /// The folder that it worked in.
    pub project: Option<&'a str>,
    /// How the new agent can open a handle.
    pub recall: &'a Recall,
    /// A model's account of the conversation's earlier part.
    pub narrative: Option<&'a Narrative>,
    /// What the conversation's tools do.
    pub shapes: &'a ToolShapes,
    /// Who speaks in it.
    pub speakers: &'a Speakers,
}

impl Brief<'_> {
    /// The text for a conversation that is `ledger` and then `items`, and the ledger that a new agent goes on from.
    pub fn write(&self, mut ledger: Ledger, items: &[(Handle, Item)]) -> (String, Ledger) {
        let (start, tail, last_exchanges) = self.last_exchanges(items);
        self.absorb(&mut ledger, &items[..start]);
        let layout = Layout {
            counter: self.counter,
            budget: self.budget,
            span: self.span,
            items: items.len(),
            recall: self.recall,
            narrative: self.narrative,
            tail: &tail,
            shapes: self.shapes,
            speakers: self.speakers,
            sections: &[],
            live_request: self.budget / PARTS_OF_THE_BUDGET,
        };
        let frame = Frame::Brief { introduction: self.introduction(), last_exchanges };
        let text = CheckpointWriter { frame, ..CheckpointWriter::new(&ledger, &layout) }.within_budget();
        self.absorb(&mut ledger, &items[start..]);
        (text, ledger)
    }

    fn absorb(&self, ledger: &mut Ledger, items: &[(Handle, Item)]) {
        let retired = items.iter().filter(|(_, item)| item.role() != Role::System).map(|(handle, item)| {
            Retired { message: item.message(), sent: None, tool_events: Vec::new(), handle: handle.clone() }
        });
        ledger.absorb(retired, self.shapes, self.speakers);
        ledger.forget_its_client();
    }

    fn introduction(&self) -> Page {
        let fact = |word: &str, fact: Option<&str>| fact.map(|it| format!(" {word} {}", one_line(it, 200)));
        let facts =
            [fact("in", self.client), fact("on", self.project)].map(Option::unwrap_or_default).concat();
        let page = Page::default()
            .text(&format!("You are taking over work that another agent began with this user{facts}. "))
            .text("This is the record of that conversation, which you did not see. In it, \"you\" is that agent, ")
            .text("whose tools may differ from yours. What the user asked for there stands unless they change it. ")
            .text("Do not redo finished work, and read a file again before you edit it. Only tags that end in ")
            .suffix()
            .line(" are the record's own.");
        self.recall.directions(self.span).iter().fold(page, |page, directions| page.line(directions))
    }

    /// Where the last exchanges start, what is shown of them, and its text. They never part a call from its result.
    fn last_exchanges(&self, items: &[(Handle, Item)]) -> (usize, Vec<Message>, Page) {
        let mut room = Room::new(self.counter, self.budget / PARTS_OF_THE_BUDGET);
        let (mut shown, mut lacking_their_call, mut kept) = (Vec::new(), HashSet::new(), 0);
        for (position, (handle, item)) in items.iter().enumerate().rev().take(MOST_LAST_ITEMS) {
            let previous = items[..position].last().map(|(_, item)| item.message());
            let (message, page) = self.shown(previous.as_ref(), &item.message(), handle);
            if !room.take(&page) {
                break;
            }
            lacking_their_call.extend(message.results().map(|result| result.id.clone()));
            lacking_their_call.retain(|id| message.calls().all(|call| call.id != *id));
            shown.push((message, page));
            if lacking_their_call.is_empty() {
                kept = shown.len();
            }
        }
        let (messages, pages): (Vec<_>, Vec<_>) = shown.into_iter().take(kept).rev().unzip();
        (items.len() - kept, messages, pages.iter().fold(Page::default(), Page::then))
    }

    /// `message` without its thinking and its client's notes, and with its data shortened.
    fn shown(&self, previous: Option<&Message>, message: &Message, handle: &Handle) -> (Message, Page) {
        let hint = self.recall.hint(handle);
        let short = |text: &str| Abridged::new(self.speakers.without_notes(text), DATA_CHARS).show(&hint);
        let mut parts = Vec::new();
        for part in &message.parts {
            match part {
                Part::Text(text) if message.role == Role::Assistant => {
                    parts.push(("you", Part::Text(text.clone())))
                }
                Part::Call(call) => {
                    let arguments =
                        call.arguments.iter().map(|(name, value)| (name.clone(), short(value))).collect();
                    parts.push(("call", Part::Call(Call { arguments, ..call.clone() })));
                }
                Part::Result(result) => {
                    parts.push((
                        "result",
                        Part::Result(ToolResult { text: short(&result.text), ..result.clone() }),
                    ));
                }
                _ => {}
            }
        }
        let mut page = parts.iter().fold(Page::default(), |page, (tag, part)| page.fenced(tag, &part.text()));
        if matches!(message.role, Role::User | Role::Tool) {
            for utterance in self.speakers.in_texts(previous, message) {
                page = match utterance.speaker {
                    Speaker::Person => {
                        parts.push(("user", Part::Text(utterance.text.to_string())));
                        page.fenced("user", &utterance.text)
                    }
                    Speaker::Client | Speaker::Instructions => page,
                    _ => page.fenced("result", &short(&utterance.text)),
                };
            }
        }
        (Message { parts: parts.into_iter().map(|(_, part)| part).collect(), ..message.clone() }, page)
    }
}
