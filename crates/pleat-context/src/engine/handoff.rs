//! Hands the work of one conversation to another agent.

use std::sync::OnceLock;

use pleat_core::Tokens;
use pleat_core::checkpoint::Recall;
use pleat_core::text::count::tokens;

use super::Engine;
use crate::Error;

/// A brief that waits for the conversation that a client is about to start.
#[derive(Debug)]
pub struct Handoff {
    pub(crate) from: String,
    pub(super) budget: Tokens,
    pub(crate) last_reply: Option<String>,
    /// The session and the tools of the first request that got it.
    taker: OnceLock<(Option<String>, String)>,
}

impl Handoff {
    /// Of the conversation `from`, in at most `budget` tokens.
    pub fn new(from: &str, budget: Tokens) -> Self {
        Self { from: from.to_owned(), budget, last_reply: None, taker: OnceLock::new() }
    }

    /// Adds the old agent's last words. They are in no request, so a proxy has not stored them.
    #[must_use]
    pub fn with_last_reply(self, last_reply: Option<String>) -> Self {
        Self { last_reply, ..self }
    }

    /// The id of the conversation that it tells of.
    pub fn conversation(&self) -> &str {
        &self.from
    }

    /// The brief for an agent that recalls with the `pleat` command.
    pub fn text(&self, engine: &Engine) -> Result<String, Error> {
        let recall = Recall::Command(engine.config().recall_command().unwrap_or("pleat").to_owned());
        let (text, _) = engine.archive().brief(self, engine.counter(), &recall, self.budget)?;
        match tokens(engine.counter(), &text) {
            size if size <= self.budget => Ok(text),
            size => {
                Err(Error::Invalid(format!("the budget is too small: the least brief takes {size} tokens")))
            }
        }
    }

    /// Whether it is for the first request of this agent. A later session of the same client starts clean.
    pub(super) fn is_taken_by(&self, session: Option<&str>, tools: &str) -> bool {
        let asker = (session.map(str::to_owned), tools.to_owned());
        *self.taker.get_or_init(|| asker.clone()) == asker
    }
}

impl Engine {
    /// A brief of a stored conversation for an agent that was not there: the checkpoint of all of it, and its last
    /// exchanges, in at most `budget` tokens. No model is asked.
    pub fn handoff(&self, conversation: &str, budget: u64) -> Result<String, Error> {
        Handoff::new(conversation, Tokens(budget)).text(self)
    }
}
