//! Reads retired items into the ledger, pairing each call with its result.

use std::collections::BTreeMap;

use super::Ledger;
use super::names::NameSource;
use crate::checkpoint::Retired;
use crate::checkpoint::read::speech::{client_blocks, is_command_output, sent_text, typed_text};
use crate::checkpoint::read::tools::{Action, Outcome, Status, ToolShapes, fenced_command, shell_actions};
use crate::history::message::{Call, Message, Role};

/// The ledger is brought back within its bounds after this many steps, as well as at the end of a span.
const STEPS_BETWEEN_TRIMS: u32 = 128;
/// A call with this many newer ones open is taken to have no result.
const MAX_OPEN_CALLS: usize = 512;

/// Reads one span of items, oldest first.
pub(super) struct SpanReader<'a> {
    ledger: &'a mut Ledger,
    shapes: &'a ToolShapes,
    /// Calls without a result yet, in the order in which they were made.
    open_calls: BTreeMap<usize, Call>,
    previous: Option<Message>,
}

impl<'a> SpanReader<'a> {
    pub(super) fn new(ledger: &'a mut Ledger, shapes: &'a ToolShapes) -> Self {
        Self { ledger, shapes, open_calls: BTreeMap::new(), previous: None }
    }

    pub(super) fn read(&mut self, item: Retired) {
        for result in item.message.results() {
            let outcome = Outcome::of(&result.text, result.is_error);
            let key = self.open_calls.iter().find(|(_, call)| call.id == result.id).map(|(key, _)| *key);
            match key.and_then(|key| self.open_calls.remove(&key)) {
                Some(call) => self.finish_call(&call, &outcome),
                None => self.ledger.note_mentioned_names(&outcome.output),
            }
        }
        match item.message.role {
            Role::Assistant => self.read_assistant(&item.message),
            _ if is_command_output(self.previous.as_ref(), &item.message) => self.read_output(&item.message),
            _ => self.read_user(&item),
        }
        self.previous = Some(item.message);
    }

    pub(super) fn finish(mut self) {
        self.abandon_calls(0);
        self.ledger.trim();
    }

    fn read_assistant(&mut self, message: &Message) {
        for text in message.texts() {
            self.ledger.user_messages.note_reply(text);
            self.ledger.note_mentioned_names(text);
        }
        for call in message.calls() {
            self.ledger.user_messages.note_call();
            let key = self.open_calls.last_key_value().map_or(0, |(key, _)| key + 1);
            self.open_calls.insert(key, call.clone());
            self.abandon_calls(MAX_OPEN_CALLS);
        }
    }

    fn read_user(&mut self, Retired { message, sent, handle }: &Retired) {
        for block in client_blocks(message) {
            self.ledger.client_context.note(block, handle);
        }
        if let Some(typed) = typed_text(self.previous.as_ref(), message) {
            let sent = sent.as_ref().map(|sent| sent_text(message, sent));
            self.ledger.user_messages.add(&typed, sent.as_deref(), handle);
            self.ledger.step();
        }
        message.texts().for_each(|text| self.ledger.note_mentioned_names(text));
    }

    fn read_output(&mut self, message: &Message) {
        let text = message.text();
        let outcome = Outcome::of(&text, false);
        match self.previous.as_ref().and_then(fenced_command) {
            Some(command) => {
                self.ledger.user_messages.note_call();
                self.ledger.record("", &[command], &shell_actions(command, None), &outcome);
            }
            None => self.ledger.note_mentioned_names(&outcome.output),
        }
    }

    /// Records all but the newest `keep` open calls as having no result.
    fn abandon_calls(&mut self, keep: usize) {
        while self.open_calls.len() > keep
            && let Some((_, call)) = self.open_calls.pop_first()
        {
            self.finish_call(&call, &Outcome::UNANSWERED);
        }
    }

    fn finish_call(&mut self, call: &Call, outcome: &Outcome<'_>) {
        let arguments: Vec<&str> = call.arguments.iter().map(|(_, value)| value.as_str()).collect();
        self.ledger.calls.count_tool(&call.name);
        self.ledger.record(&self.shapes.describe(call), &arguments, &self.shapes.actions(call), outcome);
    }
}

impl Ledger {
    fn step(&mut self) {
        self.now = self.now.saturating_add(1);
        if self.now.is_multiple_of(STEPS_BETWEEN_TRIMS) {
            self.trim();
        }
    }

    fn trim(&mut self) {
        self.user_messages.trim();
        self.files.trim(self.now);
        self.names.trim(self.now);
    }

    fn note_mentioned_names(&mut self, text: &str) {
        self.names.note(text, &NameSource::conversation(), false, self.now);
    }

    /// Records one call, which `line` describes.
    fn record(&mut self, line: &str, arguments: &[&str], actions: &[Action], outcome: &Outcome<'_>) {
        self.step();
        let command = actions.iter().find_map(|action| match action {
            Action::Run { command, .. } => Some(command.as_str()),
            _ => None,
        });
        match command {
            Some(_) => self.record_script(actions, outcome),
            None => self.record_tool(line, actions, outcome),
        }
        let source = match (actions.iter().find_map(Action::path), command) {
            (Some(path), _) => NameSource::file(self.files.spelling(path)),
            (None, Some(command)) => NameSource::command(command),
            (None, None) => NameSource::tool(line.split(' ').next().unwrap_or(line)),
        };
        arguments.iter().for_each(|text| self.names.note(text, &source, true, self.now));
        self.names.note(&outcome.output, &source, false, self.now);
    }

    fn record_script(&mut self, actions: &[Action], outcome: &Outcome<'_>) {
        let is_done = !outcome.status.is_failure() && outcome.status != Status::Unanswered;
        let mut may_have_failed_later = false;
        for action in actions {
            match action {
                // A plain read is listed among the files.
                Action::Run { is_read_only: true, .. } if is_done && actions.len() > 1 => {}
                Action::Run { command, is_read_only, has_steps } => {
                    may_have_failed_later = *has_steps && matches!(outcome.status, Status::Exited(_));
                    self.calls.note_command(command, *is_read_only, outcome, self.now);
                }
                _ if is_done => self.apply(action, outcome),
                // Agents write a file and run it in one script, and it is the run that fails.
                Action::Write { .. } if may_have_failed_later => {
                    self.apply(action, outcome);
                    self.files.mark_uncertain(action);
                }
                Action::Edit { hunks, .. } if may_have_failed_later && hunks.is_empty() => {
                    self.apply(action, outcome)
                }
                _ => self.files.mark_uncertain(action),
            }
        }
    }

    fn record_tool(&mut self, line: &str, actions: &[Action], outcome: &Outcome<'_>) {
        let is_edit =
            actions.iter().any(|action| matches!(action, Action::Edit { .. } | Action::Write { .. }));
        let is_refused = if is_edit { outcome.is_refusal() } else { outcome.status.is_failure() };
        let status = if is_refused { Status::Failed } else { outcome.status.clone() };
        match (actions, &status) {
            ([Action::Poll { session }], _) => return self.calls.note_poll(session, outcome),
            ([Action::Other], _) | (_, Status::Failed) => {}
            (_, Status::Unanswered) => actions.iter().for_each(|action| self.files.mark_uncertain(action)),
            _ => return actions.iter().for_each(|action| self.apply(action, outcome)),
        }
        self.calls.note_other(line.to_owned(), status, &outcome.output, self.now);
    }

    fn apply(&mut self, action: &Action, outcome: &Outcome<'_>) {
        match action {
            Action::Plan(plan) => self.plan.replace(plan),
            Action::AddTask(subject) => self.plan.add(subject, &outcome.output),
            Action::UpdateTask { id, status } => self.plan.update(id, status),
            Action::Move { from, to } => {
                self.names.move_source(self.files.spelling(from), to);
                self.files.apply(action, outcome, self.now);
            }
            _ => self.files.apply(action, outcome, self.now),
        }
    }
}
