//! `pleat hook`: answers one event of a plugin in `plugins/`.
//!
//! Each client's module turns the history that it holds into Messages, and the Engine's replacement into the client's
//! own terms. Neither decides anything.

mod claude;
mod model;
mod pi;
mod protocol;
mod typed;

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use pleat_context::archive::{Archive, Asker, ToolSpec};
use pleat_context::internal::{HeldHistory, Item, Replacement, model_facts, usage_of};
use pleat_context::{Config, Dialect, Engine, EngineBuilder, PrepareOptions, Timestamp};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::model::ClientsModel;
use self::protocol::{Call, Event, Message, Request, Thread, Trigger, Verdict};
use super::status;
use crate::clients::variable;
use crate::error::{CliError, Result};
use crate::flags::{StoreFlags, SummarizerFlags};

/// What a fold may take, beside the wait for a narrative.
const FOLD_PATIENCE: Duration = Duration::from_secs(30);

/// A plugin is not shown its client's output limit.
const ASSUMED_OUTPUT_LIMIT: u64 = 4_096;

#[derive(clap::Args)]
pub(crate) struct Args {
    client: PluginClient,

    #[command(flatten)]
    store: StoreFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PluginClient {
    Claude,
    Pi,
}

/// A history in the form that one client's plugin reports it.
trait History: DeserializeOwned + 'static {
    /// The client's name in the store.
    const CLIENT: &str;
    /// What comes before `read` in the name that the model sees.
    const TOOL_PREFIX: &str;
    /// The same in the name that the plugin registers.
    const REGISTERED_PREFIX: &str;

    /// Where the client may be sending its requests.
    fn base_urls(thread: &Thread) -> Vec<String>;

    /// A usage of the client's, as Messages has it.
    fn usage(usage: Value) -> Value;

    /// The history as items of Messages.
    fn items(&self) -> Vec<Value>;

    /// What the plugin is to hand its client. `items` are those of this history.
    fn replaced(&self, items: &[Item], replacement: &Replacement) -> Result<Value>;
}

/// One conversation of the client that keeps histories as `H`.
struct Hook<H> {
    engine: Engine,
    config: Config,
    thread: Thread,
    client: PhantomData<H>,
}

pub(crate) fn run(args: Args) -> Result {
    let answer = match args.client {
        PluginClient::Claude => answer::<claude::ClaudeHistory>(&args.store),
        PluginClient::Pi => answer::<pi::PiHistory>(&args.store),
    };
    protocol::send(&answer.map_or_else(
        |error| {
            let (message, help) = error.into_words();
            Message::Error(help.map_or_else(|| message.clone(), |help| format!("{message}; {help}")))
        },
        Message::Answer,
    ))
}

fn answer<H: History>(flags: &StoreFlags) -> Result<Value> {
    let Request::<H> { thread, event } = protocol::receive()?;
    let window = thread
        .window
        .filter(|window| *window > 0)
        .map(|window| ("window".to_owned(), window.to_string().into()));
    let config = flags.config.load()?.with_defaults(&toml::Table::from_iter(window))?;
    let builder = Engine::builder().config(config.clone()).store(flags.open(&config)?);
    let engine =
        SummarizerFlags::endpoint(&config)?.into_iter().fold(builder, EngineBuilder::summarizer).build()?;
    let hook = Hook::<H> { engine, config, thread, client: PhantomData };
    Ok(match event {
        Event::Start => hook.start(),
        Event::Status => hook.status()?.into(),
        Event::Step { history, call } => hook.step(&history, call)?,
        Event::Compact { history, trigger, focus, can_continue } => {
            json!(hook.compact(&history, trigger, focus.as_deref(), can_continue)?)
        }
        Event::Tool { name, input } => hook.call_tool(&name, input)?.into(),
        Event::Command { words } => {
            let id = hook
                .conversation()?
                .ok_or_else(|| CliError::bad_input("pleat has seen no call of this session yet"))?;
            typed::run(&hook.engine.archive(), &id, &words)?.into()
        }
    })
}

impl<H: History> Hook<H> {
    fn start(&self) -> Value {
        let is_active = !H::base_urls(&self.thread).iter().any(|url| self.is_pleats_proxy(url));
        let tools = self.tools(H::REGISTERED_PREFIX).filter(|_| is_active);
        let has_summarizer = self.config.sections().summarizer.url.is_some();
        let patience =
            FOLD_PATIENCE + if has_summarizer { self.config.summary_timeout() } else { Duration::ZERO };
        json!({"isActive": is_active, "tools": tools.collect::<Vec<_>>(), "foldPatience": patience.as_millis()})
    }

    /// Whether `url` is that of the `pleat run` that started the client, or of `pleat serve`, which then do the folding.
    fn is_pleats_proxy(&self, url: &str) -> bool {
        let listen = self.config.sections().serve.listen.clone();
        let served = listen.unwrap_or_else(|| pleat_proxy::Settings::default().listen.to_string());
        let address = |url: &str| {
            Some(url.strip_prefix("http://")?.split('/').next()?.replace("localhost", "127.0.0.1"))
        };
        let proxies = [variable(super::run::MCP_URL), Some(format!("http://{served}"))];
        address(url)
            .is_some_and(|own| proxies.iter().flatten().any(|proxy| address(proxy).as_ref() == Some(&own)))
    }

    fn step(&self, history: &H, call: Option<Call>) -> Result<Value> {
        let held = self.held(history)?;
        if let Some(Call { usage, sent_at }) = call {
            let usage = usage_of(Dialect::Messages, H::usage(usage).to_string().as_bytes());
            held.record_call(usage.filter(|usage| usage.prompt.0 > 0), Timestamp(sent_at))?;
        }
        Ok(json!({"isDue": held.is_due()?, "status": self.status()?}))
    }

    fn compact(
        &self,
        history: &H,
        trigger: Trigger,
        focus: Option<&str>,
        can_continue: bool,
    ) -> Result<Verdict> {
        let options = |mut options: PrepareOptions| {
            if trigger != Trigger::Due {
                options = options.force();
            }
            if let Some(focus) = focus.filter(|focus| !focus.trim().is_empty()) {
                options = options.focus(focus);
            }
            options.agent_model(Arc::new(ClientsModel::<H>(PhantomData)))
        };
        let held = self.held(history)?;
        Ok(match held.fold(options, can_continue)? {
            Some(replacement) => Verdict::Replace { history: history.replaced(held.items(), &replacement)? },
            // The client knows of a limit that it has reached, and must get under it somehow.
            None if trigger == Trigger::Limit => Verdict::Native,
            None => Verdict::Skip,
        })
    }

    fn call_tool(&self, name: &str, input: Value) -> Result<String> {
        let result = self.models_archive().run_tool(name, &input.to_string());
        result.ok_or_else(|| CliError::bad_input(format!("there is no tool called {name:?}")))
    }

    /// The archive as this thread's model recalls from it.
    fn models_archive(&self) -> Archive {
        self.engine.archive().asked_by(Asker::Session(self.own_session()))
    }

    /// A subagent has a session of its own, below that of its parent.
    fn own_session(&self) -> String {
        let Thread { session, agent, .. } = &self.thread;
        agent.as_ref().map_or_else(|| session.clone(), |agent| format!("{session}/{agent}"))
    }

    /// The status line of the session's main conversation; empty before its first call.
    fn status(&self) -> Result<String> {
        let status = self.conversation()?.map(|id| self.engine.archive().status(&id)).transpose()?;
        Ok(status.as_ref().map(status::line).unwrap_or_default())
    }

    fn conversation(&self) -> Result<Option<String>> {
        Ok(self.engine.archive().of_session(&self.thread.session)?)
    }

    fn held(&self, history: &H) -> Result<HeldHistory> {
        let Thread { session, agent, folder, model, cache_lifetime, .. } = &self.thread;
        let tools = self.tools(H::TOOL_PREFIX).map(|tool| json!({"name": tool.name, "input_schema": {}}));
        let mut body =
            json!({"model": model, "tools": tools.collect::<Vec<_>>(), "messages": history.items()});
        body["max_tokens"] = ASSUMED_OUTPUT_LIMIT.into();
        if self.has_thinking_budget(&body) {
            body["thinking"] = json!({"type": "enabled", "budget_tokens": ASSUMED_OUTPUT_LIMIT / 2});
        }
        if let Some(lifetime) = cache_lifetime {
            body["cache_control"] = json!({"type": "ephemeral", "ttl": lifetime});
        }
        // What is learned of a model's counts here includes a guess at the head, and must not reach the proxy.
        let options = PrepareOptions::new().dialect(Dialect::Messages).scope("plugin").upstream(H::CLIENT);
        let options = options.model(model).client(H::CLIENT).project(folder).session(&self.own_session());
        let options = if agent.is_some() { options.subagent_of(session) } else { options };
        Ok(HeldHistory::new(&self.engine, body.to_string().as_bytes(), options)?)
    }

    /// With a budget, a tool loop must open with thinking. The models that bind their thinking need no budget.
    fn has_thinking_budget(&self, body: &Value) -> bool {
        self.thread.has_thinking_budget.unwrap_or_else(|| {
            let mut items = body["messages"].as_array().into_iter().flatten();
            items.any(|item| item["content"][0]["type"] == "thinking")
                && !model_facts(&self.thread.model).binds_thinking
        })
    }

    fn tools(&self, prefix: &str) -> impl Iterator<Item = ToolSpec> {
        self.models_archive().recall_tools().specs().into_iter().map(move |mut tool| {
            tool.name = tool.name.replacen("pleat_", prefix, 1);
            tool
        })
    }
}
