//! Settings from `pleat.toml`, `PLEAT_*` variables and flags, in layers.
//!
//! Each layer is TOML. A change is checked when it is made, so a
//! [`Config`] is always valid, and an error is always about the change that caused it.

mod assignments;
mod containment;
mod duration;
mod environment;
mod error;
mod file;
mod found;
#[cfg(test)]
mod found_tests;
mod layer;
mod models;
mod sections;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pleat_core::checkpoint::ToolShapes;
use pleat_core::history::speakers::Speakers;
use pleat_core::plan::settings::Settings;
use pleat_core::summary::DEFAULT_PROMPT;

use self::assignments::Assignments;
pub use self::duration::parse_duration;
pub use self::environment::key_named;
pub use self::error::ConfigError;
use self::error::Fault;
use self::file::File;
use self::models::PerModel;
pub use self::sections::{Sections, ServeSection, SkillsSection, SummarizerSection};
use crate::assembly::Skills;
use crate::{Endpoint, EndpointError};

/// Everything that a user can set. It is cheap to clone.
///
/// From weakest to strongest, a value comes from the defaults, the file, the file's table for the model,
/// a `PLEAT_*` variable, or [`set`](Self::set), in whatever order these are given.
///
/// ```
/// use pleat_context::Config;
///
/// let mut config = Config::from_toml("[models.\"qwen*\"]\nwindow = \"32k\"")?;
/// config.set("policy", "thrifty")?;
///
/// let error = config.set("windw", "64k").unwrap_err();
/// assert_eq!(error.to_string(), "unknown key `windw`; did you mean `window`?");
/// # Ok::<(), pleat_context::ConfigError>(())
/// ```
#[derive(Clone, Default)]
pub struct Config(Arc<Resolved>);

#[derive(Default)]
struct Resolved {
    layers: Layers,
    sections: Sections,
    shapes: ToolShapes,
    speakers: Speakers,
    prompt: Option<String>,
    per_model: PerModel,
}

#[derive(Clone, Default)]
struct Layers {
    /// What a command finds suitable, as TOML.
    defaults: String,
    file: File,
    /// A file that nobody named, which may do less than `file`.
    found: File,
    environment: Assignments,
    explicit: Assignments,
}

impl Config {
    /// Reads the text of a `pleat.toml`. Its relative paths start from the working folder.
    pub fn from_toml(text: &str) -> Result<Self, ConfigError> {
        Self::of_file(File::of_text(text))
    }

    /// Reads a `pleat.toml`. Its relative paths start from the folder that it is in.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Self::of_file(File::read(path.as_ref())?)
    }

    /// Takes settings from variables such as `PLEAT_WINDOW` and `PLEAT_SUMMARIZER_MODEL`, and ignores the rest.
    pub fn with_env(mut self, vars: impl IntoIterator<Item = (String, String)>) -> Result<Self, ConfigError> {
        for (name, value) in vars.into_iter().filter(|(_, value)| !value.is_empty()) {
            if let Some(key) = environment::key_of(&name) {
                let changed = self.with(|layers| &mut layers.environment, &key, &value);
                self = changed.map_err(|fault| fault.in_variable(&name))?;
            }
        }
        Ok(self)
    }

    /// Sets one key, such as `window` or `summarizer.wait`. After an error nothing has changed.
    ///
    /// The value is written as in TOML, except that text needs no quotes and a list no brackets.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), ConfigError> {
        *self = self.with(|layers| &mut layers.explicit, key, value).map_err(|fault| fault.in_key(key))?;
        Ok(())
    }

    fn of_file(file: File) -> Result<Self, ConfigError> {
        Self::resolve(Layers { file: file.clone(), ..Layers::default() }).map_err(|fault| file.locate(fault))
    }

    /// This config with the first reading of `text` that suits `key`.
    fn with(&self, layer: fn(&mut Layers) -> &mut Assignments, key: &str, text: &str) -> Result<Self, Fault> {
        let attempt = |value| {
            let mut layers = self.0.layers.clone();
            layer(&mut layers).set(key, value)?;
            Self::resolve(layers)
        };
        let (likeliest, others) = assignments::readings(text);
        attempt(likeliest)
            .or_else(|fault| others.into_iter().find_map(|value| attempt(value).ok()).ok_or(fault))
    }

    fn resolve(layers: Layers) -> Result<Self, Fault> {
        let (environment, explicit) = (layers.environment.to_toml(), layers.explicit.to_toml());
        let defaults = layer::parse(&layers.defaults)?;
        let (file, mut found) = (layers.file.table()?, layers.found.table()?);
        found::append_skill_rules(&mut found, &file);
        let stack = [defaults, file, found, layer::parse(&environment)?, layer::parse(&explicit)?];
        let per_model = PerModel::of(&stack)?;
        let sections = Sections::of(&stack)?;
        let mut shapes = ToolShapes::default();
        sections.tools.iter().for_each(|(name, shape)| shapes.extend(name, shape.clone()));
        let mut speakers = Speakers::default();
        sections.speakers.iter().for_each(|(name, convention)| speakers.extend(name, convention.clone()));
        let prompt = sections.summarizer.read_prompt()?;
        Ok(Self(Arc::new(Resolved { layers, sections, shapes, speakers, prompt, per_model })))
    }
}

/// What pleat's own crates read. No part of the public interface.
#[doc(hidden)]
impl Config {
    /// This config over other `defaults`, so that whatever the user has set still holds.
    pub fn with_defaults(&self, defaults: &toml::Table) -> Result<Self, ConfigError> {
        let layers = Layers { defaults: defaults.to_string(), ..self.0.layers.clone() };
        Self::resolve(layers).map_err(|fault| fault.in_key("the client's settings"))
    }

    /// This config with a file that was merely found, laid over the user's own. Fails if the file sets a key
    /// that takes trust, or reaches outside its folder.
    pub fn with_found_file(&self, path: &Path) -> Result<Self, ConfigError> {
        let found = File::read_found(path)?;
        let checked = || {
            // A mistake is reported as one, and no file that this one names is read before the checks.
            let alone = [found.table()?];
            PerModel::of(&alone)?;
            Sections::of(&alone)?;
            found::check_keys(&alone[0])?;
            found.check_containment()?;
            Self::resolve(Layers { found: found.clone(), ..self.0.layers.clone() })
        };
        checked().map_err(|fault| found.locate(fault))
    }

    pub fn settings_for(&self, model: &str) -> Arc<Settings> {
        self.0.per_model.settings_for(model)
    }

    pub fn sections(&self) -> &Sections {
        &self.0.sections
    }

    pub fn shapes(&self) -> &ToolShapes {
        &self.0.shapes
    }

    pub fn speakers(&self) -> &Speakers {
        &self.0.speakers
    }

    pub fn keep_originals(&self) -> bool {
        self.sections().keep_originals.unwrap_or(true)
    }

    /// Whether a model's search covers all conversations of its project, and not only its own.
    pub(crate) fn recall_project(&self) -> bool {
        self.sections().recall_project.unwrap_or(false)
    }

    /// The prices of `model`, from the settings or else from the model table.
    pub(crate) fn prices_of(&self, model: &str) -> Option<pleat_core::models::Prices> {
        self.settings_for(model).prices.or_else(|| pleat_core::models::lookup(model).prices)
    }

    pub(crate) fn recall_command(&self) -> Option<&str> {
        self.sections().recall_command.as_deref().filter(|command| !command.is_empty())
    }

    pub(crate) fn summary_prompt(&self) -> &str {
        self.0.prompt.as_deref().unwrap_or(DEFAULT_PROMPT)
    }

    pub(crate) fn summary_wait(&self) -> Duration {
        self.sections().summarizer.wait
    }

    pub fn summary_timeout(&self) -> Duration {
        self.sections().summarizer.timeout
    }

    /// The summarizer at `summarizer.url`, if one is named.
    pub fn endpoint(&self) -> Result<Option<Endpoint>, EndpointError> {
        let section = &self.sections().summarizer;
        let Some(url) = section.url.as_ref().filter(|_| !section.is_off()) else { return Ok(None) };
        let mut endpoint = Endpoint::new(url)?.key_from_env().timeout(self.summary_timeout());
        if let Some(dialect) = section.dialect {
            endpoint = endpoint.dialect(dialect);
        }
        if let Some(model) = &section.model {
            endpoint = endpoint.model(model);
        }
        if let Some(window) = section.window {
            endpoint = endpoint.window(window.0);
        }
        Ok(Some(endpoint))
    }

    /// The skills in `roots`, under the rules and the budget of `[skills]`.
    pub fn skills_in(&self, roots: &[PathBuf]) -> Skills {
        let section = &self.sections().skills;
        let skills = roots.iter().fold(Skills::new(), Skills::root);
        let skills = section.rules.iter().cloned().fold(skills, Skills::rule);
        section.index_budget.into_iter().fold(skills, |skills, budget| skills.index_budget(budget.0))
    }

    /// The phrases that confirm a dangerous action, and how long one holds. `None` if there are none.
    pub fn confirmations(&self) -> Option<(&[String], Duration)> {
        let rule = &self.sections().confirmations;
        (!rule.phrases.is_empty()).then_some((rule.phrases.as_slice(), rule.expire_after))
    }
}

/// Leaves out the URLs, which may hold passwords.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("file", &self.0.layers.file.path)
            .field("settings", &self.settings_for(""))
            .finish_non_exhaustive()
    }
}
