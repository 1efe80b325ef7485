//! Enters a finished call in the ledger: among the files, the actions, the commands or what is still standing.

use super::Ledger;
use super::actions::ActionRecord;
use super::calls::command_line;
use super::names::NameSource;
use crate::checkpoint::abridged::one_line;
use crate::checkpoint::read::tools::{Effect, Operation, Outcome, Status, background, describe, fields};
use crate::history::message::Call;
use crate::history::speakers::PLAN_MODE;
use crate::id::Handle;

/// How much is kept of an answer that is not JSON: of an action's, and of any other.
const ACTION_ANSWER_CHARS: usize = 200;
const ANSWER_CHARS: usize = 160;

/// A call with how it ended.
pub(super) struct FinishedCall<'a> {
    pub(super) call: &'a Call,
    pub(super) operations: &'a [Operation],
    /// That of the item that made the call.
    pub(super) handle: &'a Handle,
    pub(super) outcome: &'a Outcome<'a>,
    /// Whether the checkpoint has the result elsewhere, as someone's words or as a skill.
    pub(super) is_quoted: bool,
}

impl Ledger {
    pub(super) fn record(&mut self, finished: &FinishedCall<'_>) {
        let FinishedCall { call, operations, outcome, .. } = *finished;
        self.step();
        self.calls.count_tool(&call.name);
        let command = operations.iter().find_map(|operation| match operation {
            Operation::Run { command, .. } => Some(command.as_str()),
            _ => None,
        });
        let is_left_running = self.follow_background_work(finished, command);
        match command {
            Some(_) => self.record_script(operations, outcome),
            None if is_left_running => {}
            None => self.record_tool(finished),
        }
        let path = operations.iter().find_map(Operation::path);
        // What goes into a file is kept with that file.
        if !operations.iter().any(|it| matches!(it, Operation::Write { .. } | Operation::Edit { .. })) {
            call.arguments.iter().for_each(|(_, text)| self.habits.note(text, self.now));
        }
        let source = match (path, command) {
            (Some(path), _) => NameSource::file(self.files.spelling(path)),
            (None, Some(command)) => NameSource::command(command),
            (None, None) => NameSource::tool(&call.name),
        };
        call.arguments.iter().for_each(|(_, text)| self.names.note(text, &source, true, self.now));
        self.names.note(&outcome.output, &source, false, self.now);
    }

    /// Says whether the call began any.
    fn follow_background_work(&mut self, finished: &FinishedCall<'_>, command: Option<&str>) -> bool {
        let FinishedCall { call, operations, outcome, .. } = *finished;
        self.standing.background.retain(|work| !background::is_ended_by_call(&work.id, call, outcome));
        let may_begin_any =
            command.is_some() || matches!(operations, [Operation::Other(Effect::Unknown | Effect::Changes)]);
        let is_known =
            |id: &String| command.is_none() && self.standing.background.iter().any(|work| work.id == *id);
        let Some(id) = background::started(call, outcome).filter(|id| may_begin_any && !is_known(id)) else {
            return false;
        };
        let told = ["description", "name", "prompt", "message", "task"]
            .iter()
            .filter_map(|name| call.argument(name));
        let told: Vec<String> = told.map(|text| one_line(text, 160)).collect();
        let task = match command {
            Some(command) => command_line(command),
            None if told.is_empty() => describe(call, operations),
            None => format!("{}: {}", call.name, told.join(": ")),
        };
        self.standing.start(&id, &task);
        true
    }

    fn record_script(&mut self, operations: &[Operation], outcome: &Outcome<'_>) {
        let is_done = !outcome.status.is_failure() && outcome.status != Status::Unanswered;
        let mut may_have_failed_later = false;
        for operation in operations {
            match operation {
                // A plain read is listed among the files.
                Operation::Run { effect: Effect::Looks, .. } if is_done && operations.len() > 1 => {}
                Operation::Run { command, effect, has_steps } => {
                    may_have_failed_later = *has_steps && matches!(outcome.status, Status::Exited(_));
                    match effect {
                        Effect::Changes => self.add_action(
                            command_line(command),
                            Vec::new(),
                            *effect,
                            outcome,
                            outcome.receipt(),
                        ),
                        _ => self.calls.note_command(command, *effect == Effect::Looks, outcome, self.now),
                    }
                }
                _ if is_done => self.apply(operation, outcome),
                // Agents write a file and run it in one script, and it is the run that fails.
                Operation::Write { .. } if may_have_failed_later => {
                    self.apply(operation, outcome);
                    self.files.mark_uncertain(operation);
                }
                Operation::Edit { hunks, .. } if may_have_failed_later && hunks.is_empty() => {
                    self.apply(operation, outcome)
                }
                _ => self.files.mark_uncertain(operation),
            }
        }
    }

    fn record_tool(&mut self, finished: &FinishedCall<'_>) {
        let FinishedCall { call, operations, outcome, is_quoted, .. } = *finished;
        let is_edit =
            operations.iter().any(|it| matches!(it, Operation::Edit { .. } | Operation::Write { .. }));
        let is_refused = if is_edit { outcome.is_refusal() } else { outcome.status.is_failure() };
        let status = if is_refused { Status::Failed } else { outcome.status.clone() };
        let gist = |arguments, chars| if is_quoted { String::new() } else { outcome.gist(arguments, chars) };
        match (operations, &status) {
            ([Operation::Address], _) => return,
            ([Operation::Poll { session }], _) => {
                self.actions.note_poll(session, outcome);
                return self.calls.note_poll(session, outcome);
            }
            ([Operation::Other(Effect::Unknown)], Status::Returned) if is_quoted => return,
            ([Operation::Other(effect @ (Effect::Changes | Effect::Unknown))], _) => {
                let arguments = fields::of_arguments(call);
                let gist = gist(&arguments, ACTION_ANSWER_CHARS);
                return self.add_action(one_line(&call.name, 80), arguments.clone(), *effect, outcome, gist);
            }
            ([Operation::ProposePlan(plan)], Status::Returned) => {
                return self.follow_proposal(plan, finished);
            }
            ([Operation::Other(_)], _) | (_, Status::Failed) => {}
            (_, Status::Unanswered) => {
                operations.iter().for_each(|operation| self.files.mark_uncertain(operation))
            }
            _ => return operations.iter().for_each(|operation| self.apply(operation, outcome)),
        }
        // What a search of files found is among the names.
        let searches_files = status == Status::Returned && call.argument("pattern").is_some();
        let gist = if searches_files { String::new() } else { gist(&call.arguments, ANSWER_CHARS) };
        self.calls.note_other(describe(call, operations), status, gist, self.now);
    }

    fn add_action(
        &mut self,
        name: String,
        arguments: Vec<fields::Field>,
        effect: Effect,
        outcome: &Outcome<'_>,
        gist: String,
    ) {
        let (status, after_message) = (outcome.status.clone(), self.dialogue.typed);
        self.actions.add(ActionRecord { name, arguments, status, outcome: gist, effect, after_message });
    }

    /// The plan is in the answer if the person edited it, and otherwise in the call or in a file.
    fn follow_proposal(&mut self, proposed: &str, finished: &FinishedCall<'_>) {
        let answer = &*finished.outcome.output;
        let verdict = answer.lines().next().unwrap_or_default().to_lowercase();
        if ["rejected", "not approve", "declined", "cancelled"].iter().any(|word| verdict.contains(word)) {
            return;
        }
        let repeated = answer.split_once("## Approved Plan").and_then(|(_, rest)| rest.split_once('\n'));
        let in_file =
            self.files.newest_first().find(|file| file.is_changed() && file.path.contains("/plans/"));
        let in_file = in_file.map(|file| {
            file.contents.lines().fold(format!("{}:\n", file.path), |text, line| text + &line.text + "\n")
        });
        let plan = repeated
            .map(|(_, plan)| plan)
            .or(Some(proposed).filter(|plan| !plan.is_empty()))
            .or(in_file.as_deref());
        self.standing.approve_plan(plan.unwrap_or(answer), finished.handle, self.dialogue.typed);
        self.standing.end_mode(PLAN_MODE);
    }

    fn apply(&mut self, operation: &Operation, outcome: &Outcome<'_>) {
        match operation {
            Operation::Plan(plan) => self.plan.replace(plan),
            Operation::EnterPlanMode => self.standing.begin_mode(PLAN_MODE, &outcome.output),
            Operation::AddTask(subject) => self.plan.add(subject, &outcome.output),
            Operation::UpdateTask { id, status } => self.plan.update(id, status),
            Operation::Move { from, to } => {
                self.names.move_source(self.files.spelling(from), to);
                self.files.apply(operation, outcome, self.now);
            }
            _ => self.files.apply(operation, outcome, self.now),
        }
    }
}
