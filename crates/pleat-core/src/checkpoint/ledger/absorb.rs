//! Reads retired items into the ledger: what each speaker said, and each call with its result.

use std::collections::{BTreeMap, HashSet};

use super::Ledger;
use super::dialogue::{Author, Entry};
use super::record::FinishedCall;
use crate::checkpoint::Retired;
use crate::checkpoint::read::prose::statement;
use crate::checkpoint::read::tools::{Operation, Outcome, ToolShapes, addressed_text, background, describe};
use crate::history::message::{Call, Message, Part, Role, ToolEvent};
use crate::history::speakers::{Occasion, Speaker, Speakers, Topic, Utterance};
use crate::history::written_call;
use crate::id::Handle;

/// A call with this many newer ones open is taken to have no result.
const MAX_OPEN_CALLS: usize = 512;

/// Reads one span of items, oldest first.
pub(super) struct SpanReader<'a> {
    ledger: &'a mut Ledger,
    shapes: &'a ToolShapes,
    speakers: &'a Speakers,
    /// Calls without a result yet, in the order in which they were made.
    open_calls: BTreeMap<usize, OpenCall>,
    previous: Option<Retired>,
}

struct OpenCall {
    call: Call,
    operations: Vec<Operation>,
    /// That of the item that made the call.
    handle: Handle,
}

impl<'a> SpanReader<'a> {
    pub(super) fn new(ledger: &'a mut Ledger, shapes: &'a ToolShapes, speakers: &'a Speakers) -> Self {
        Self { ledger, shapes, speakers, open_calls: BTreeMap::new(), previous: None }
    }

    pub(super) fn read(&mut self, item: Retired) {
        let previous = self.previous.take();
        for result in item.message.results() {
            let key =
                self.open_calls.iter().find(|(_, open)| result.could_answer(&open.call)).map(|(key, _)| *key);
            let open = key.and_then(|key| self.open_calls.remove(&key));
            let utterances = self.speakers.in_result(open.as_ref().map(|open| &*open.call.name), result);
            self.read_result(open.as_ref(), &utterances, result.is_error == Some(true), &item);
        }
        item.tool_events.iter().for_each(|event| self.read_tool_event(event, &item));
        match item.message.role {
            Role::Assistant => self.read_reply(&item),
            _ => self.read_texts(previous.as_ref(), &item),
        }
        self.previous = Some(item);
    }

    pub(super) fn finish(mut self) {
        self.abandon_calls(0);
        self.ledger.trim();
    }

    fn read_tool_event(&mut self, event: &ToolEvent, item: &Retired) {
        match event {
            ToolEvent::Loaded(name) => self.ledger.standing.load_tool(name),
            ToolEvent::Annotated(name, is_read_only) => self.ledger.actions.annotate(name, *is_read_only),
            ToolEvent::Called(call, result) => {
                let operations =
                    self.shapes.hosted_operations(call, self.ledger.actions.is_read_only(&call.name));
                let open = OpenCall { call: call.clone(), operations, handle: item.handle.clone() };
                self.ledger
                    .record(&open.finished(&Outcome::of(&result.text, result.is_error == Some(true)), false));
            }
        }
    }

    fn read_reply(&mut self, item: &Retired) {
        for part in &item.message.parts {
            match part {
                Part::Text(text) => {
                    let (said, call) = written_call::split_xml(text)
                        .map_or((&**text, None), |(said, call)| (said, Some(call)));
                    self.note_own_words(&statement(said), item);
                    if let Some(call) = call {
                        self.note_call(&call, item);
                    }
                }
                Part::Call(call) => {
                    let open = self.note_call(call, item);
                    let key = self.open_calls.last_key_value().map_or(0, |(key, _)| key + 1);
                    self.open_calls.insert(key, open);
                    self.abandon_calls(MAX_OPEN_CALLS);
                }
                _ => {}
            }
        }
    }

    fn note_call(&mut self, call: &Call, item: &Retired) -> OpenCall {
        let open = self.opened(call.clone(), item);
        match open.operations[..] {
            [Operation::Address] => self.note_own_words(&addressed_text(call), item),
            _ => self.ledger.dialogue.note_call(),
        }
        open
    }

    fn opened(&self, call: Call, item: &Retired) -> OpenCall {
        let asks = self.speakers.asks_the_person(&call.name);
        let operations = if asks { vec![Operation::Address] } else { self.shapes.operations(&call) };
        OpenCall { call, operations, handle: item.handle.clone() }
    }

    fn note_own_words(&mut self, text: &str, item: &Retired) {
        if !text.is_empty() {
            let entry = Entry::new(Author::Own, item.message.name.as_deref(), self.ledger.now, &item.handle);
            self.ledger.dialogue.add_statement(text, entry);
            self.ledger.note_mentioned_names(text);
        }
    }

    fn read_texts(&mut self, previous: Option<&Retired>, item: &Retired) {
        let utterances = self.speakers.in_texts(previous.map(|it| &it.message), &item.message);
        if utterances.first().is_some_and(|first| first.speaker == Speaker::Tool) {
            let written =
                previous.and_then(|it| Some(self.opened(written_call::in_message(&it.message)?, it)));
            if written.as_ref().is_some_and(|open| open.operations != [Operation::Address]) {
                self.ledger.dialogue.note_call();
            }
            self.read_result(written.as_ref(), &utterances, false, item);
        } else {
            utterances.iter().for_each(|utterance| self.read_utterance(utterance, None, item));
        }
    }

    /// Reads a call's output, which is the first of `utterances`, and what others say beside it.
    fn read_result(
        &mut self,
        open: Option<&OpenCall>,
        utterances: &[Utterance<'_>],
        is_error: bool,
        item: &Retired,
    ) {
        let Some((output, others)) = utterances.split_first() else { return };
        let is_refused = others.iter().any(|utterance| utterance.occasion == Occasion::Refusal);
        let outcome = Outcome::of(&output.text, is_error || is_refused);
        // An agent that was only launched has reported nothing yet.
        let is_launch = open.is_some_and(|open| background::started(&open.call, &outcome).is_some());
        let others: Vec<_> =
            others.iter().filter(|it| !(is_launch && it.speaker == Speaker::Agent)).collect();
        match open {
            Some(open) => {
                let is_quoted =
                    others.iter().any(|it| it.occasion != Occasion::Aside && it.speaker != Speaker::Client);
                self.ledger.record(&open.finished(&outcome, is_quoted));
            }
            None => self.ledger.note_mentioned_names(&outcome.output),
        }
        others.into_iter().for_each(|utterance| self.read_utterance(utterance, open, item));
    }

    /// Reads an utterance of `item`, which came with the result of `open` if it is in one.
    fn read_utterance(&mut self, utterance: &Utterance<'_>, open: Option<&OpenCall>, item: &Retired) {
        let (ledger, text, handle) = (&mut *self.ledger, &*utterance.text, &item.handle);
        let argument = |names: &[&str]| names.iter().find_map(|name| open?.call.argument(name));
        if matches!(utterance.speaker, Speaker::Client | Speaker::Agent) {
            ledger.standing.background.retain(|work| !background::is_ended_by_notice(&work.id, text));
        }
        match (utterance.speaker, utterance.topic()) {
            (Speaker::Person, _) => self.read_typed(utterance, open, item),
            (Speaker::Agent, _) => {
                let name = argument(&["description", "subagent_type"]).or(utterance.name());
                ledger.dialogue.add_statement(
                    utterance.report(),
                    Entry::new(Author::OtherAgent, name, ledger.now, handle),
                );
            }
            (Speaker::Summary, _) => {
                ledger.dialogue.add_statement(text, Entry::new(Author::Client, None, ledger.now, handle))
            }
            (Speaker::Skill, _) => {
                let name =
                    argument(&["skill", "name", "skill_name"]).or(utterance.name()).or(text.lines().next());
                ledger.skills.set(name.unwrap_or_default(), text, handle);
            }
            (_, Some(Topic::ModeEnds(mode))) => ledger.standing.end_mode(mode),
            // A tool's output may have forged a note at its end, so none of that is quoted as the client's.
            (_, Some(Topic::ModeBegins(mode))) if utterance.occasion == Occasion::Aside => {
                ledger.standing.begin_mode(mode, "")
            }
            (_, Some(Topic::ModeBegins(mode))) => ledger.standing.begin_mode(mode, text),
            (_, Some(Topic::Standing(topic))) if utterance.occasion != Occasion::Aside => {
                ledger.client_context.set(topic, text, handle)
            }
            _ => {}
        }
        if utterance.occasion == Occasion::Message {
            self.ledger.note_mentioned_names(text);
        }
    }

    fn read_typed(&mut self, typed: &Utterance<'_>, open: Option<&OpenCall>, item: &Retired) {
        let is_about_the_call = matches!(typed.occasion, Occasion::Refusal | Occasion::Aside);
        let call = open.filter(|_| is_about_the_call).map(|open| describe(&open.call, &open.operations));
        let author = Author::Person(typed.occasion, call.unwrap_or_default());
        let entry = Entry::new(author, typed.name(), self.ledger.now, &item.handle);
        let number = self.ledger.dialogue.add_typed(&typed.text, entry);
        if typed.is_request() {
            let sent = item.sent.as_ref().map(|sent| with_injections(&typed.text, &item.message, sent));
            self.ledger.dialogue.set_live_request(
                number,
                sent.as_deref().unwrap_or(&typed.text),
                &item.handle,
            );
        }
        self.ledger.step();
    }

    /// Records all but the newest `keep` open calls as having no result.
    fn abandon_calls(&mut self, keep: usize) {
        while self.open_calls.len() > keep
            && let Some((_, open)) = self.open_calls.pop_first()
        {
            self.ledger.record(&open.finished(&Outcome::UNANSWERED, false));
        }
    }
}

impl OpenCall {
    fn finished<'a>(&'a self, outcome: &'a Outcome<'a>, is_quoted: bool) -> FinishedCall<'a> {
        FinishedCall {
            call: &self.call,
            operations: &self.operations,
            handle: &self.handle,
            outcome,
            is_quoted,
        }
    }
}

/// The `typed` text of `original`, as the model got it in `sent`: with what pleat added, or as pleat capped it.
fn with_injections(typed: &str, original: &Message, sent: &Message) -> String {
    let is_typed = |text: &&str| typed.contains(text.trim()) || text.contains(typed);
    let clients: HashSet<&str> = original.texts().filter(|text| !is_typed(text)).collect();
    let pieces = sent.parts.iter().filter(|part| match part {
        Part::Text(text) => !clients.contains(text.as_str()),
        part => matches!(part, Part::Media(_)),
    });
    let text = pieces.map(Part::text).collect::<Vec<_>>().join("\n");
    // A slash command is not typed as its client sends it.
    if original.texts().any(|text| is_typed(&text)) { text } else { format!("{typed}\n{text}") }
}
