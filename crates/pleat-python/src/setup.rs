//! Builds an Engine from the keywords of `pleat_context.Engine`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pleat_context::assembly::{Assembler, MemoryNotes};
use pleat_context::internal::{Sections, key_named};
use pleat_context::{Config, Engine, Error, store};
use pyo3::prelude::*;
use serde::Deserialize;
use toml::Value;

use crate::assembly::{Planner, ProviderSetup};
use crate::callbacks;
use crate::error::{misconfigured, raised};

/// The size of a store that the user cannot reach, and so could never empty.
const PRIVATE_STORE_BYTES: u64 = 128 << 20;

#[derive(Deserialize)]
pub(crate) struct Setup {
    config: Option<PathBuf>,
    settings: serde_json::Map<String, serde_json::Value>,
    pub(crate) has_summarizer: bool,
    has_listener: bool,
    has_clock: bool,
    has_counter: bool,
    summarize_in_background: bool,
    /// Their titles.
    sections: Vec<String>,
    /// Whether pleat made the Engine for its own use.
    is_private: bool,
    workspace: Option<PathBuf>,
    providers: Vec<ProviderSetup>,
    /// How many there are.
    planners: usize,
    provider_deadline: Option<f64>,
    context_budget: Option<u64>,
}

impl Setup {
    pub(crate) fn config(&self) -> PyResult<Config> {
        let file = self.config.as_ref().map(Config::from_file).transpose().map_err(misconfigured)?;
        let mut config = file.unwrap_or_default();
        // A table replaces its whole section, so it must not come after a single key of that section.
        let (tables, others): (Vec<_>, Vec<_>) =
            self.settings.iter().partition(|(_, value)| value.is_object());
        for (name, value) in tables.into_iter().chain(others) {
            let key = key_named(name).filter(|_| !value.is_object()).unwrap_or_else(|| name.clone());
            let text =
                match Value::deserialize(value).map_err(|cause| misconfigured(format!("{name}: {cause}")))? {
                    Value::String(text) => text,
                    typed => typed.to_string(),
                };
            config.set(&key, &text).map_err(misconfigured)?;
        }
        Ok(config)
    }

    pub(crate) fn engine(&self, config: &Config) -> PyResult<Engine> {
        let (mut builder, sections) = (Engine::builder().config(config.clone()), config.sections());
        if self.has_summarizer {
            let (window, model) = (sections.summarizer.window, sections.summarizer.model.clone());
            builder = builder.summarizer(callbacks::Summarizer { window, model });
        } else if let Some(endpoint) = config.endpoint().map_err(misconfigured)? {
            builder = builder.summarizer(endpoint);
        }
        if self.has_listener {
            builder = builder.on_event(callbacks::listener);
        }
        if self.has_clock {
            builder = builder.clock(callbacks::clock);
        }
        if self.has_counter {
            builder = builder.counter(Arc::new(callbacks::Counter));
        }
        for (index, title) in self.sections.iter().enumerate() {
            builder = builder.section(title, move |conversation| callbacks::section(index, conversation));
        }
        if let Some(assembler) = self.assembler(config)? {
            builder = builder.assembler(assembler);
        }
        if let Some(location) = &sections.store {
            builder = builder.store(store::open(location).map_err(|cause| raised(cause.into()))?);
        }
        if self.is_private {
            builder = builder.evict_above(PRIVATE_STORE_BYTES);
        }
        builder.summarize_in_background(self.summarize_in_background).build().map_err(|error| match error {
            Error::Invalid(cause) => misconfigured(cause),
            error => raised(error),
        })
    }

    /// Whether the Engine's work may wait for anything but the store.
    pub(crate) fn calls_out(&self, config: &Config) -> bool {
        let summarizer = &config.sections().summarizer;
        let has_endpoint = summarizer.url.is_some() && !summarizer.is_off();
        let has_callbacks = self.has_summarizer || self.has_listener || self.has_clock || self.has_counter;
        has_callbacks || has_endpoint || self.providers.len() + self.planners + self.sections.len() > 0
    }

    /// A warning for each setting that has no effect. A file may be shared with the proxy, so its `[serve]` is none.
    pub(crate) fn warnings(&self, config: &Config) -> Vec<String> {
        let Sections { summarizer, skills, tokenizer, .. } = config.sections();
        let is_given = |prefix: &str| self.settings.keys().any(|name| name.starts_with(prefix));
        let waits = is_given("summarizer_wait")
            || self.settings.get("summarizer").is_some_and(|section| section.get("wait").is_some());
        let shapes_assembly =
            self.workspace.is_some() || self.provider_deadline.is_some() || self.context_budget.is_some();
        let ignored = [
            (is_given("serve"), "the `serve` settings have no effect: they are the proxy's"),
            (
                self.has_summarizer && summarizer.url.is_some(),
                "`summarizer.url` has no effect beside a callable summarizer",
            ),
            (
                waits && !self.summarize_in_background,
                "`summarizer.wait` has no effect without `summarize_in_background`",
            ),
            (self.has_counter && tokenizer.is_some(), "`tokenizer` has no effect beside a `counter`"),
            (
                skills.roots.is_empty() && (!skills.rules.is_empty() || skills.index_budget.is_some()),
                "the `skills` settings have no effect without `skills.roots`",
            ),
            (
                shapes_assembly && !self.assembles(config),
                "`workspace`, `provider_deadline` and `context_budget` have no effect without providers",
            ),
        ];
        ignored.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.to_owned()).collect()
    }

    fn assembles(&self, config: &Config) -> bool {
        let Sections { skills, memory, .. } = config.sections();
        !skills.roots.is_empty() || memory.is_some() || self.providers.len() + self.planners > 0
    }

    /// `None` if nothing is to be added to a turn.
    fn assembler(&self, config: &Config) -> PyResult<Option<Assembler>> {
        let (roots, memory) = (&config.sections().skills.roots, &config.sections().memory);
        let notes = self.providers.iter().filter_map(ProviderSetup::folder);
        let mut folders = roots.iter().chain(memory).chain(&self.workspace).chain(notes);
        if let Some(missing) = folders.find(|folder| !folder.is_dir()) {
            return Err(misconfigured(format!("there is no folder at {}", missing.display())));
        }
        if self.workspace.is_none() && self.providers.iter().any(ProviderSetup::needs_a_workspace) {
            return Err(misconfigured("InstructionFiles and EntrypointHints need a `workspace`"));
        }
        if !self.assembles(config) {
            return Ok(None);
        }
        let mut assembler = memory.iter().map(MemoryNotes::new).fold(Assembler::new(), Assembler::provider);
        assembler = self.workspace.iter().fold(assembler, Assembler::workspace);
        assembler = self.context_budget.into_iter().fold(assembler, Assembler::budget);
        if !roots.is_empty() {
            assembler = assembler.skills(config.skills_in(roots));
        }
        if let Some(seconds) = self.provider_deadline {
            let deadline = Duration::try_from_secs_f64(seconds);
            assembler = assembler
                .deadline(deadline.map_err(|cause| misconfigured(format!("provider_deadline: {cause}")))?);
        }
        for (index, provider) in self.providers.iter().enumerate() {
            assembler = provider.add_to(assembler, index);
        }
        Ok(Some((0..self.planners).map(Planner).fold(assembler, Assembler::planner)))
    }
}
