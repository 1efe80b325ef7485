//! Where one conversation stands. A status bar asks every few seconds, so no item is read.

use std::path::Path;

use pleat_core::{Tokens, models};
use serde::Serialize;

use super::Archive;
use super::stored::Stored;
use crate::Error;

/// How many of the latest conversations are searched for those of a folder: at first, and at most.
const LOOKS: [usize; 2] = [64, 4_096];

/// Where a conversation stands after its latest request.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The conversation's id.
    pub conversation: String,
    /// The client's id for its session.
    pub session: Option<String>,
    /// Whether another agent started it.
    pub is_subagent: bool,
    /// The model of that request.
    pub model: String,
    /// The size of the view: the provider's count, or else an estimate.
    pub tokens: Tokens,
    /// The window in force.
    pub window: Tokens,
    /// An estimate of the size of the whole history.
    pub tokens_without_pleat: Tokens,
    /// Whether its client keeps a history that no longer fits the window.
    pub needs_pleat: bool,
    /// Its folds and prunes.
    pub folds: usize,
    /// For how long the provider is expected to keep the latest prompt; 0 if it is cold, and unknown before a call.
    pub cache_warm_seconds: Option<u64>,
    /// The dollars saved, net of summaries, as in [`Totals`](super::Totals). A loss is negative.
    pub saving: Option<f64>,
}

impl Archive {
    /// Where a conversation stands.
    pub fn status(&self, conversation: &str) -> Result<Status, Error> {
        let stored = self.open(conversation)?;
        let totals = self.totals_of(conversation)?;
        // A plugin's fold is recorded before the request that carries it.
        let sends = stored.latest_sends(2)?;
        let (latest, call) = (sends.last(), sends.iter().rfind(|send| !send.state.unsent));
        let state = latest.map(|send| send.state.clone()).unwrap_or_default();

        let reported = latest.and_then(|send| send.answer?.usage()).filter(|_| !stored.state.shadow);
        let tokens = reported.map_or(state.estimated, |usage| usage.prompt);
        let tokens_without_pleat = state.unfolded.scaled(tokens.as_f64() / state.counted.as_f64().max(1.0));
        let cache_warm_seconds = call.map(|call| {
            let usual = models::lookup(&call.state.model).cache_lifetime;
            let lifetime = usual.max(call.state.cache_lifetime.unwrap_or_default());
            lifetime.saturating_sub(self.clock.now().since(call.at)).as_secs()
        });
        let keeps_it_whole = stored.state.owned.is_none() && !stored.state.has_plugin && !stored.state.shadow;
        let origin = stored.origin();
        Ok(Status {
            session: latest.and_then(|send| send.session.clone()).or(origin.session),
            is_subagent: origin.parent_session.is_some(),
            tokens,
            window: state.window,
            tokens_without_pleat,
            needs_pleat: keeps_it_whole && state.decision.is_some() && tokens_without_pleat > state.window,
            folds: totals.folds,
            cache_warm_seconds,
            saving: totals.saving,
            model: state.model,
            conversation: stored.key.id,
        })
    }

    /// The id of the latest main conversation in the project `folder`, or else in the nearest project that holds it.
    pub fn of_folder(&self, folder: &Path) -> Result<Option<String>, Error> {
        let mut nearest = None;
        for look in LOOKS {
            let records = self.records(look)?;
            let is_all = records.len() < look;
            let all = records.into_iter().map(|record| Stored::new(&*self.store, record));
            let origins =
                all.map(|stored| stored.map(|it| (it.origin(), it.key.id))).collect::<Result<Vec<_>, _>>()?;
            let holding =
                origins.into_iter().filter(|(origin, _)| origin.parent_session.is_none()).filter_map(|it| {
                    Some((folder.strip_prefix(it.0.project.as_ref()?).ok()?.components().count(), it))
                });
            nearest = holding.min_by_key(|(depth, _)| *depth);
            if is_all || nearest.as_ref().is_some_and(|(depth, _)| *depth == 0) {
                break;
            }
        }
        let Some((_, (origin, id))) = nearest else { return Ok(None) };
        // The latest may be a request for a title.
        let main = origin.session.map(|session| self.of_session(&session)).transpose()?;
        Ok(main.flatten().or(Some(id)))
    }

    /// The folder that a conversation's agent worked in.
    #[doc(hidden)]
    pub fn project_of(&self, conversation: &str) -> Result<Option<String>, Error> {
        Ok(self.open(conversation)?.origin().project)
    }
}
