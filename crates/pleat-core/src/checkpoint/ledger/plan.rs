//! The latest plan or todo list.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::checkpoint::abridged::one_line;

const MAX_STEPS: usize = 80;
const STEP_CHARS: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Plan(Vec<PlanStep>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PlanStep {
    /// Empty unless the client numbers its tasks.
    pub(crate) id: String,
    /// Empty for a line of prose.
    pub(crate) status: String,
    pub(crate) text: String,
}

impl Plan {
    /// Replaces the plan by a JSON list of steps, or by the lines of a text.
    pub(crate) fn replace(&mut self, plan: &str) {
        let prose = |line: &str| PlanStep { text: one_line(line, STEP_CHARS), ..PlanStep::default() };
        let step = |value: &Value| {
            let field = |names: &[&str]| names.iter().find_map(|name| value.get(name)?.as_str());
            let text =
                value.as_str().or_else(|| field(&["content", "step", "title", "description", "text"]))?;
            Some(PlanStep { status: one_line(field(&["status"]).unwrap_or_default(), 20), ..prose(text) })
        };
        self.0 = match serde_json::from_str::<Vec<Value>>(plan) {
            Ok(steps) => steps.iter().filter_map(step).take(MAX_STEPS).collect(),
            Err(_) => {
                plan.lines().filter(|line| !line.trim().is_empty()).map(prose).take(MAX_STEPS).collect()
            }
        };
    }

    /// Adds a task, whose id the tool's `answer` gives as `#7`.
    pub(crate) fn add(&mut self, subject: &str, answer: &str) {
        let digits =
            answer.split_once('#').map_or("", |(_, rest)| rest).chars().take_while(char::is_ascii_digit);
        self.0.retain(|step| !step.id.is_empty());
        let (id, text) = (digits.take(9).collect(), one_line(subject, STEP_CHARS));
        self.0.push(PlanStep { id, status: "pending".to_owned(), text });
        if self.0.len() > MAX_STEPS {
            self.0.remove(self.0.iter().position(PlanStep::is_done).unwrap_or(0));
        }
    }

    pub(crate) fn update(&mut self, id: &str, status: &str) {
        if let Some(step) = self.0.iter_mut().rfind(|step| step.id == id) {
            step.status = one_line(status, 20);
        }
    }

    pub(crate) fn steps(&self) -> &[PlanStep] {
        &self.0
    }
}

impl PlanStep {
    pub(crate) fn is_done(&self) -> bool {
        ["completed", "done", "cancelled", "deleted"].contains(&self.status.as_str())
    }
}
