//! Who spoke. A message's role does not say: clients put their notes, tools' output and other agents' messages in
//! the user's role, and the person's answers inside tool results.
//!
//! This is decided here alone, from the table of clients' conventions in `table.rs`, which the config can extend.

mod convention;
mod results;
mod table;
#[cfg(test)]
mod tests;
mod texts;
mod utterance;

use std::collections::{BTreeMap, HashMap};

use self::convention::Mark;
pub use self::convention::{Convention, Speaker};
pub use self::table::INJECTION_TAGS;
pub(crate) use self::table::{PLAN_MODE, TOPICS_OF_A_CLIENT, Topic};
pub(crate) use self::utterance::{Occasion, Utterance};
use super::message::{Message, Role};

/// The conventions of common clients, and any that a user adds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Speakers {
    added: BTreeMap<String, Convention>,
}

/// A convention, with its name if it is a user's.
#[derive(Clone, Copy)]
struct Row<'a> {
    name: Option<&'a str>,
    speaker: Speaker,
    mark: &'a Mark,
}

impl Speakers {
    /// Adds a convention, which is tried before the built-in ones.
    pub fn extend(&mut self, name: &str, convention: Convention) {
        self.added.insert(name.to_owned(), convention);
    }

    /// The request that a person typed as `message`, exactly; `None` if all of it is someone else's.
    pub fn typed_text(&self, previous: Option<&Message>, message: &Message) -> Option<String> {
        self.in_texts(previous, message)
            .into_iter()
            .find(Utterance::is_request)
            .map(|it| it.text.into_owned())
    }

    /// All that a person typed in `messages`, answers and refusals included, each with its message's index.
    pub fn all_typed(&self, messages: &[Message]) -> Vec<(usize, String)> {
        let typed = self.in_order(messages).filter(|(_, utterance)| utterance.speaker == Speaker::Person);
        typed.map(|(index, utterance)| (index, utterance.text.into_owned())).collect()
    }

    /// Whether `message` is in the user's role only because it answers a call that was written as text.
    pub(crate) fn is_output(&self, previous: Option<&Message>, message: &Message) -> bool {
        message.role == Role::User
            && self.in_texts(previous, message).first().is_some_and(|first| first.speaker == Speaker::Tool)
    }

    /// Whether `message` is in the user's role, and is data: a call's output, or an attachment with no request.
    pub(crate) fn is_data(&self, previous: Option<&Message>, message: &Message) -> bool {
        let utterances = self.in_texts(previous, message);
        let has = |speaker| utterances.iter().any(|utterance| utterance.speaker == speaker);
        has(Speaker::Tool) || (has(Speaker::Attachment) && !has(Speaker::Person))
    }

    /// A result's or an argument's `text`, without the notes that a client put at its ends.
    pub(crate) fn without_notes<'a>(&'a self, mut text: &'a str) -> &'a str {
        let is_note = |block: &Utterance<'_>| block.speaker == Speaker::Client;
        while let Some((_, rest)) = self.leading_block(text.trim_start()).filter(|(block, _)| is_note(block))
        {
            text = rest;
        }
        Some(self.split_end(text))
            .filter(|split| split.blocks.iter().all(is_note))
            .map_or(text, |split| split.rest)
    }

    /// Whether the result of `tool` is the person's answer.
    pub(crate) fn asks_the_person(&self, tool: &str) -> bool {
        let row = self
            .rows()
            .find(|row| matches!(row.mark, Mark::ResultOf(name) if name.eq_ignore_ascii_case(tool)));
        row.is_some_and(|row| row.speaker == Speaker::Person)
    }

    /// The utterances of consecutive `messages`, those inside results too, each with its message's index.
    pub(crate) fn in_order<'a>(
        &'a self,
        messages: &'a [Message],
    ) -> impl Iterator<Item = (usize, Utterance<'a>)> {
        let mut tools: HashMap<&str, &str> = HashMap::new();
        messages.iter().enumerate().flat_map(move |(index, message)| {
            tools.extend(message.calls().map(|call| (call.id.as_str(), call.name.as_str())));
            let of_results = message.results().flat_map(|result| {
                let named = result.by_name.as_ref().map(|call| call.name.as_str());
                self.in_result(named.or_else(|| tools.get(&*result.id).copied()), result)
            });
            let all: Vec<_> = of_results.chain(self.in_texts(messages[..index].last(), message)).collect();
            all.into_iter().map(move |utterance| (index, utterance))
        })
    }

    fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let added = self.added.iter().map(|(name, convention)| (Some(name.as_str()), convention));
        let built_in = table::CONVENTIONS.iter().map(|convention| (None, convention));
        added.chain(built_in).map(|(name, Convention { speaker, mark })| Row {
            name,
            speaker: *speaker,
            mark,
        })
    }
}
