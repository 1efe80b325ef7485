//! Who writes narratives.

use pleat_context::{Config, Dialect, Endpoint, Tokens};

use super::set;
use crate::error::Result;

#[derive(clap::Args, Clone, Debug, Default)]
pub(crate) struct SummarizerFlags {
    /// The endpoint that writes narratives, or `none`. Its key is read from OPENAI_API_KEY, ANTHROPIC_API_KEY or
    /// GEMINI_API_KEY
    #[arg(long, value_name = "URL", help_heading = "Summarizer")]
    summarizer: Option<String>,

    /// The model to ask there
    #[arg(long, value_name = "NAME", help_heading = "Summarizer")]
    summarizer_model: Option<String>,

    /// Its dialect, where the URL does not show it
    #[arg(long, value_name = "DIALECT", value_parser = super::dialect(), help_heading = "Summarizer")]
    summarizer_dialect: Option<Dialect>,

    /// Its window, such as 32k
    #[arg(long, value_name = "TOKENS", help_heading = "Summarizer")]
    summarizer_window: Option<Tokens>,
}

impl SummarizerFlags {
    pub(crate) fn apply(&self, config: &mut Config) -> Result {
        set(config, "summarizer.url", self.summarizer.as_ref())?;
        set(config, "summarizer.model", self.summarizer_model.as_ref())?;
        set(config, "summarizer.dialect", self.summarizer_dialect)?;
        set(config, "summarizer.window", self.summarizer_window.map(|window| window.0))
    }

    /// The endpoint that `config` names, if it names one.
    pub(crate) fn endpoint(config: &Config) -> Result<Option<Endpoint>> {
        Ok(config.endpoint()?)
    }
}
