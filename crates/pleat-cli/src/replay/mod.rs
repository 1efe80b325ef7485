//! Plays a recorded conversation through the real Engine, call by call, against a simulated provider.
//!
//! Invariant: nothing here prints, opens a connection or touches the user's store. The agent's replies are
//! the recorded ones whatever it is shown, so a replay measures what was in view, never how a model would act.

mod cache;
mod calls;
mod client;
mod fragments;
mod needs;
mod provider;
mod recording;
mod sizes;
mod summarizer;
mod tally;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use parking_lot::Mutex;
use pleat_context::archive::Archive;
use pleat_context::internal::{Assumptions, O200k};
use pleat_context::{Config, ConfigError, Engine, Policy, PrepareOptions, Tokens, Usage};

use self::calls::RecordedCall;
pub(crate) use self::client::client_alone;
use self::needs::VisibleFragments;
use self::provider::SimulatedProvider;
pub(crate) use self::recording::Recording;
pub(crate) use self::summarizer::without_padding;
pub(crate) use self::tally::{Missed, Tally};

/// Why a conversation that could be read cannot be replayed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ReplayError {
    #[error("it has no call to replay: nothing but a system prompt or replies")]
    NoCalls,
    #[error("its history is held by the provider, so there is nothing to replay")]
    PartialHistory,
    #[error("call {number}: {source}")]
    Call { number: usize, source: Box<pleat_context::Error> },
    #[error(transparent)]
    Engine(#[from] pleat_context::Error),
    #[error(transparent)]
    Request(#[from] pleat_context::RequestError),
    #[error(transparent)]
    Config(#[from] ConfigError),
}

/// One pass over a recording.
#[derive(Debug, Default)]
pub(crate) struct ReplayRun {
    pub(crate) tally: Tally,
    pub(crate) calls: Vec<ReplayedCall>,
}

/// One call of a [`ReplayRun`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ReplayedCall {
    pub(crate) prompt: Tokens,
    /// With that of any summary that was written for it.
    pub(crate) cost: f64,
}

/// A [`ReplayRun`] under a policy, with the Engine's own record of it.
#[derive(Debug)]
pub(crate) struct PolicyRun {
    pub(crate) policy: Policy,
    pub(crate) run: ReplayRun,
    pub(crate) archive: Archive,
    pub(crate) conversation: String,
}

/// What the recording comes to when every call sends all that came before it.
pub(crate) fn full_history(recording: &Recording) -> ReplayRun {
    let (mut provider, mut run) = (SimulatedProvider::new(recording), ReplayRun::default());
    for call in &recording.calls {
        provider.move_to(call);
        let usage = provider.answer(recording.request.envelope(), recording.history(call), call.output);
        run.bill(recording, call, usage, &[]);
    }
    (run.tally.names, run.tally.lines, run.tally.typed) = recording.needs.none_missed();
    run
}

/// What the recording comes to under `policy`. `on_call` is told of each call that is done.
pub(crate) fn under_policy(
    recording: &Recording,
    policy: Policy,
    on_call: impl Fn(),
) -> Result<PolicyRun, ReplayError> {
    let provider = Arc::new(Mutex::new(SimulatedProvider::new(recording)));
    let engine = engine(&recording.config, policy, &provider)?;
    // The length of a narrative depends on the policy.
    let length = Assumptions::of(&engine, &recording.request, &recording.options()).narrative_length;
    let length = length.scaled(1.0 / recording.sizes.ratio);
    let dialect = recording.request.envelope().dialect();
    let options = recording.options().agent_model(summarizer::new(dialect, length, &provider));
    let mut agent = SimulatedAgent {
        recording,
        engine,
        options,
        provider,
        visible: VisibleFragments::default(),
        run: ReplayRun::default(),
    };

    let mut conversation = None;
    for (index, call) in recording.calls.iter().enumerate() {
        let failed = |source| ReplayError::Call { number: index + 1, source: Box::new(source) };
        conversation = agent.play(index, call).map_err(failed)?;
        on_call();
    }
    let SimulatedAgent { engine, provider, mut run, .. } = agent;
    run.tally.typed = recording.needs.typed_missing_from(provider.lock().latest());
    let conversation = conversation.ok_or(ReplayError::PartialHistory)?;
    Ok(PolicyRun { policy, run, archive: engine.archive(), conversation })
}

/// An Engine with a store in memory, whose clock is the provider's.
fn engine(
    config: &Config,
    policy: Policy,
    provider: &Arc<Mutex<SimulatedProvider>>,
) -> Result<Engine, ReplayError> {
    let (mut config, provider) = (config.clone(), Arc::clone(provider));
    config.set("policy", policy.as_str())?;
    // The simulated provider bills by this count, so a configured tokenizer would only disagree with it.
    Ok(Engine::builder()
        .config(config)
        .counter(Arc::new(O200k))
        .clock(move || provider.lock().now())
        .build()?)
}

/// The agent's side of a replay.
struct SimulatedAgent<'a> {
    recording: &'a Recording,
    engine: Engine,
    options: PrepareOptions,
    provider: Arc<Mutex<SimulatedProvider>>,
    visible: VisibleFragments,
    run: ReplayRun,
}

impl SimulatedAgent<'_> {
    /// Makes one call, and returns the id of its conversation.
    fn play(&mut self, index: usize, call: &RecordedCall) -> Result<Option<String>, pleat_context::Error> {
        self.provider.lock().move_to(call);
        let options = self.options.clone().model(&call.model);
        let prepared = self.engine.prepare_parsed(&self.recording.request.truncated(call.sent), &options)?;
        let (view, usage, summaries) = {
            let mut provider = self.provider.lock();
            let view = provider.read(&prepared.body)?;
            let usage = provider.answer(view.envelope(), view.items(), call.output);
            (view, usage, provider.take_summaries())
        };
        prepared.receipt.report_usage(Some(usage))?;

        self.run.bill(self.recording, call, usage, &summaries);
        self.visible.move_to(view.items());
        let (names, lines) = self.recording.needs.missing_at(index, &self.visible);
        self.run.tally.calls_missing += usize::from(names.missed + lines.missed > 0);
        self.run.tally.names += names;
        self.run.tally.lines += lines;
        self.run.tally.folds += usize::from(prepared.report.fold.is_some());
        Ok(prepared.report.conversation)
    }
}

impl ReplayRun {
    fn bill(&mut self, recording: &Recording, call: &RecordedCall, usage: Usage, summaries: &[Usage]) {
        let prices = recording.prices_of(call);
        let summary_cost = summaries.iter().fold(0.0, |sum, usage| sum + prices.cost(usage));
        let cost = prices.cost(&usage) + summary_cost;
        self.calls.push(ReplayedCall { prompt: usage.prompt, cost });
        self.tally += &Tally {
            calls: 1,
            cost,
            summary_cost,
            peak_context: usage.prompt,
            prompt_tokens: usage.prompt,
            calls_over_window: usize::from(usage.prompt > recording.profile.window),
            ..Tally::default()
        };
    }
}
