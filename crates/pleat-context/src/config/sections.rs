//! The keys that are the same for every model. A field here is a key of the file, a variable and a `set` key.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use pleat_core::checkpoint::ToolShape;
use pleat_core::history::speakers::Convention;
use pleat_core::plan::settings::{Settings, some_size};
use pleat_core::{Dialect, Tokens};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Spanned;
use toml::de::DeTable;

use super::duration;
use super::error::Fault;
use super::file::read_text;
use super::layer::{keys_of, merge, only, read};
use crate::assembly::SkillRule;
use crate::endpoint::parse_url;

/// The top level, without the [`Settings`].
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Sections {
    /// A path or a URL.
    pub store: Option<String>,
    /// A folder of Markdown notes.
    pub memory: Option<PathBuf>,
    /// A `tokenizer.json` that counts text.
    pub tokenizer: Option<PathBuf>,
    /// `[summarizer]`.
    pub summarizer: SummarizerSection,
    /// `[skills]`.
    pub skills: SkillsSection,
    /// `[serve]`.
    pub serve: ServeSection,
    pub(super) keep_originals: Option<bool>,
    pub(super) recall_project: Option<bool>,
    pub(super) recall_command: Option<String>,
    pub(super) confirmations: ConfirmationsSection,
    pub(super) tools: BTreeMap<String, ToolShape>,
    pub(super) speakers: BTreeMap<String, Convention>,
}

/// Who writes narratives.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, such as [summarizer] with a `url`")]
pub struct SummarizerSection {
    /// An endpoint's URL, or `none`.
    #[serde(deserialize_with = "url_or_none")]
    pub url: Option<String>,
    /// The model to ask.
    pub model: Option<String>,
    /// The endpoint's dialect, where its URL does not show it.
    pub dialect: Option<Dialect>,
    /// The model's window.
    #[serde(deserialize_with = "some_size")]
    pub window: Option<Tokens>,
    prompt: Option<Spanned<String>>,
    prompt_file: Option<Spanned<PathBuf>>,
    #[serde(with = "duration")]
    pub(super) wait: Duration,
    #[serde(with = "duration")]
    pub(super) timeout: Duration,
}

/// Where skills come from.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, such as [skills] with `roots`")]
pub struct SkillsSection {
    /// Folders of skills, nearest first.
    pub roots: Vec<PathBuf>,
    /// Rules, of which the later overrides the earlier.
    pub rules: Vec<SkillRule>,
    /// The most that the index may take.
    #[serde(deserialize_with = "some_size")]
    pub index_budget: Option<Tokens>,
}

/// The proxy.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, such as [serve] with an `upstream`")]
pub struct ServeSection {
    /// The address to listen on.
    pub listen: Option<String>,
    /// Where requests go, unless their dialect has an upstream of its own.
    #[serde(deserialize_with = "url")]
    pub upstream: Option<String>,
    /// Where Chat Completions requests go.
    #[serde(deserialize_with = "url")]
    pub chat_upstream: Option<String>,
    /// Where Responses requests go.
    #[serde(deserialize_with = "url")]
    pub responses_upstream: Option<String>,
    /// Where Messages requests go.
    #[serde(deserialize_with = "url")]
    pub messages_upstream: Option<String>,
    /// Where Gemini requests go.
    #[serde(deserialize_with = "url")]
    pub gemini_upstream: Option<String>,
    /// Where requests to Vertex AI's routes go, whatever their dialect.
    #[serde(deserialize_with = "url")]
    pub vertex_upstream: Option<String>,
    /// Where requests to Bedrock's routes go.
    #[serde(deserialize_with = "url")]
    pub bedrock_upstream: Option<String>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, such as [confirmations] with `phrases`")]
pub(super) struct ConfirmationsSection {
    pub(super) phrases: Vec<String>,
    #[serde(with = "duration")]
    pub(super) expire_after: Duration,
}

impl Sections {
    pub(super) fn of(layers: &[DeTable<'_>]) -> Result<Self, Fault> {
        let known = [keys_of::<Settings>(), keys_of::<Self>(), &["models"]].concat();
        let mut merged = DeTable::new();
        for layer in layers {
            if let Some(key) = layer.keys().find(|key| !known.contains(&key.get_ref().as_ref())) {
                return Err(Fault::unknown_key(key.span(), key.get_ref(), &known));
            }
            drop_replaced_prompt(&mut merged, layer);
            merge(&mut merged, &only(layer, keys_of::<Self>()));
        }
        read(merged)
    }
}

/// `prompt` and `prompt_file` are one setting, so either replaces both of a weaker layer.
fn drop_replaced_prompt(merged: &mut DeTable<'_>, stronger: &DeTable<'_>) {
    const KEYS: [&str; 2] = ["prompt", "prompt_file"];
    let section = stronger.get("summarizer").and_then(|section| section.get_ref().as_table());
    if section.is_some_and(|section| KEYS.iter().any(|key| section.contains_key(*key)))
        && let Some(toml::de::DeValue::Table(weaker)) = merged.get_mut("summarizer").map(Spanned::get_mut)
    {
        for key in KEYS {
            weaker.remove(key);
        }
    }
}

impl SummarizerSection {
    /// Whether narratives are turned off.
    pub fn is_off(&self) -> bool {
        self.url.as_deref() == Some("none")
    }

    pub(super) fn read_prompt(&self) -> Result<Option<String>, Fault> {
        let (span, prompt) = match (&self.prompt, &self.prompt_file) {
            (None, None) => return Ok(None),
            (Some(_), Some(file)) => {
                return Err(Fault::at(file.span(), "set `prompt` or `prompt_file`, not both"));
            }
            (Some(prompt), None) => (prompt.span(), prompt.get_ref().clone()),
            (None, Some(file)) => {
                let unreadable = |cause| {
                    Fault::at(file.span(), format!("cannot read {}: {cause}", file.get_ref().display()))
                };
                (file.span(), read_text(file.get_ref()).map_err(unreadable)?)
            }
        };
        if prompt.trim().is_empty() { Err(Fault::at(span, "the prompt is empty")) } else { Ok(Some(prompt)) }
    }
}

impl Default for SummarizerSection {
    fn default() -> Self {
        Self {
            url: None,
            model: None,
            dialect: None,
            window: None,
            prompt: None,
            prompt_file: None,
            wait: Duration::from_secs(10),
            timeout: crate::endpoint::DEFAULT_TIMEOUT,
        }
    }
}

impl Default for ConfirmationsSection {
    fn default() -> Self {
        Self { phrases: Vec::new(), expire_after: Duration::from_mins(10) }
    }
}

fn url<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    checked_url(String::deserialize(deserializer)?)
}

fn url_or_none<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let text = String::deserialize(deserializer)?;
    if text == "none" { Ok(Some(text)) } else { checked_url(text) }
}

fn checked_url<E: Error>(text: String) -> Result<Option<String>, E> {
    parse_url(&text).map(|_| Some(text)).map_err(E::custom)
}
