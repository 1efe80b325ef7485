//! Builds an Engine from the keywords of `pleat_context.Engine`.

use std::path::PathBuf;
use std::time::Duration;

use pleat_context::assembly::{Assembler, MemoryNotes};
use pleat_context::internal::key_named;
use pleat_context::{Config, Engine, store};
use pyo3::prelude::*;
use serde::Deserialize;
use toml::Value;

use crate::callbacks;
use crate::error::{misconfigured, raised};

/// The size of a store that the user cannot reach, and so could never empty.
const PRIVATE_STORE_BYTES: u64 = 128 << 20;

#[derive(Deserialize)]
pub(crate) struct Setup {
    config: Option<PathBuf>,
    settings: serde_json::Map<String, serde_json::Value>,
    has_summarizer: bool,
    has_listener: bool,
    /// Whether pleat made the Engine for its own use.
    is_private: bool,
    /// Their names.
    providers: Vec<String>,
    provider_deadline: Option<f64>,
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
        if let Some(assembler) = self.assembler(config)? {
            builder = builder.assembler(assembler);
        }
        if let Some(location) = &sections.store {
            builder = builder.store(store::open(location).map_err(|cause| raised(cause.into()))?);
        }
        if self.is_private {
            builder = builder.evict_above(PRIVATE_STORE_BYTES);
        }
        builder.build().map_err(raised)
    }

    /// Whether the Engine's work may wait for anything but the store.
    pub(crate) fn calls_out(&self, config: &Config) -> bool {
        let summarizer = &config.sections().summarizer;
        let has_endpoint = summarizer.url.is_some() && !summarizer.is_off();
        self.has_summarizer || self.has_listener || has_endpoint || !self.providers.is_empty()
    }

    /// `None` if nothing is to be added to a turn.
    fn assembler(&self, config: &Config) -> PyResult<Option<Assembler>> {
        let (roots, memory) = (&config.sections().skills.roots, &config.sections().memory);
        if let Some(missing) = roots.iter().chain(memory).find(|folder| !folder.is_dir()) {
            return Err(misconfigured(format!("there is no folder at {}", missing.display())));
        }
        if roots.is_empty() && memory.is_none() && self.providers.is_empty() {
            return Ok(None);
        }
        let mut assembler = memory.iter().map(MemoryNotes::new).fold(Assembler::new(), Assembler::provider);
        if !roots.is_empty() {
            assembler = assembler.skills(config.skills_in(roots));
        }
        if let Some(seconds) = self.provider_deadline {
            let deadline = Duration::try_from_secs_f64(seconds);
            assembler = assembler
                .deadline(deadline.map_err(|cause| misconfigured(format!("provider_deadline: {cause}")))?);
        }
        let providers = self
            .providers
            .iter()
            .cloned()
            .enumerate()
            .map(|(index, name)| callbacks::Provider { index, name });
        Ok(Some(providers.fold(assembler, Assembler::provider)))
    }
}
