//! Every call that changed something outside the files, with its arguments and its outcome. None is merged with another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::checkpoint::abridged::one_line;
use crate::checkpoint::read::tools::fields::Field;
use crate::checkpoint::read::tools::{Effect, Outcome, Status};

const STORED_BYTES: usize = 80_000;
const MAX_ANNOTATIONS: usize = 400;
const MAX_ARGUMENTS: usize = 32;
/// Far more than is shown, so that two values can be told apart by a late difference.
const VALUE_CHARS: usize = 600;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Actions {
    /// Oldest first.
    pub(crate) records: Vec<ActionRecord>,
    /// How many were dropped to keep the ledger within its bounds.
    pub(crate) forgotten: usize,
    /// Whether a tool only reads, where an MCP server's list in the history said.
    annotations: BTreeMap<String, bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ActionRecord {
    /// The tool's name, or `$` and a command.
    pub(crate) name: String,
    pub(crate) arguments: Vec<Field>,
    pub(crate) status: Status,
    pub(crate) outcome: String,
    pub(crate) effect: Effect,
    /// The number of the latest message that a person had typed.
    pub(crate) after_message: usize,
}

impl Actions {
    pub(crate) fn add(&mut self, mut record: ActionRecord) {
        let shortened =
            record.arguments.iter().map(|(name, value)| (one_line(name, 60), one_line(value, VALUE_CHARS)));
        record.arguments = shortened.take(MAX_ARGUMENTS).collect();
        self.records.push(record);
    }

    pub(crate) fn annotate(&mut self, tool: &str, is_read_only: bool) {
        if self.annotations.len() < MAX_ANNOTATIONS {
            self.annotations.insert(one_line(tool, 128), is_read_only);
        }
    }

    pub(crate) fn is_read_only(&self, tool: &str) -> Option<bool> {
        self.annotations.get(tool).copied()
    }

    /// Brings a command that was left running up to date.
    pub(crate) fn note_poll(&mut self, session: &str, outcome: &Outcome<'_>) {
        let running = Status::Running(session.to_owned());
        if let Some(record) = self.records.iter_mut().rfind(|record| record.status == running) {
            (record.status, record.outcome) = (outcome.status.clone(), outcome.receipt());
        }
    }

    /// Drops the oldest records until the rest are within the limit, first those that may have changed nothing.
    pub(crate) fn trim(&mut self) {
        let mut excess =
            self.records.iter().map(ActionRecord::bytes).sum::<usize>().saturating_sub(STORED_BYTES);
        let before = self.records.len();
        for effect in [Effect::Unknown, Effect::Changes] {
            self.records.retain(|record| {
                let goes = excess > 0 && record.effect == effect;
                excess = excess.saturating_sub(if goes { record.bytes() } else { 0 });
                !goes
            });
        }
        self.forgotten += before - self.records.len();
    }
}

impl ActionRecord {
    fn bytes(&self) -> usize {
        let arguments = self.arguments.iter().map(|(name, value)| name.len() + value.len() + 8);
        self.name.len() + self.outcome.len() + arguments.sum::<usize>() + 90
    }
}
