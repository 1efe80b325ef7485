//! The user's messages as the first release stored them, each with the start of the last reply to it.

use serde::Deserialize;

use super::{Author, Dialogue, Entry, LiveRequest};
use crate::checkpoint::abridged::Abridged;
use crate::checkpoint::ledger::Step;
use crate::history::speakers::Occasion;
use crate::id::Handle;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct UserMessages {
    said: Vec<UserMessage>,
    live: Abridged,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct UserMessage {
    number: usize,
    text: Abridged,
    handle: Option<Handle>,
    reply: String,
    ended_in_call: bool,
}

impl UserMessages {
    /// The same as a dialogue. The messages have no times, and are spread evenly up to `now`.
    pub(crate) fn into_dialogue(self, now: Step) -> Dialogue {
        let (mut dialogue, count) = (Dialogue::default(), self.said.len());
        for (index, UserMessage { number, text, handle, reply, ended_in_call }) in
            self.said.into_iter().enumerate()
        {
            let at = (f64::from(now) * (index + 1) as f64 / count as f64) as Step;
            let dropped = number.saturating_sub(dialogue.typed + 1);
            (dialogue.typed, dialogue.forgotten.0) =
                (dialogue.typed + dropped, dialogue.forgotten.0 + dropped);

            let author = Author::Person(Occasion::Message, String::new());
            let entry = Entry { author, at, handle: handle.clone(), ..Entry::default() };
            let number = dialogue.add_typed(&text.show(""), entry);
            if let Some(index) = dialogue.position_of_message(number) {
                dialogue.entries[index].text = text;
            }
            dialogue.live_request = Some(LiveRequest { number, text: Abridged::default(), handle });
            if !reply.is_empty() {
                dialogue
                    .add_statement(&reply, Entry { at, precedes_a_call: ended_in_call, ..Entry::default() });
            }
        }
        dialogue.live_request = dialogue.live_request.map(|live| LiveRequest { text: self.live, ..live });
        dialogue
    }
}
