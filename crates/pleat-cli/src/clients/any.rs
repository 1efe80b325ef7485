//! Any program that takes its base URL from the environment, as the providers' own libraries do.

use pleat_context::Dialect;
use pleat_proxy::{HeaderMap, Upstream};

use super::gemini::GEMINI_API;
use super::{Arguments, Client, Launch, ProxyLink, base_url, variable};
use crate::error::Result;

const ANTHROPIC: &str = "ANTHROPIC_BASE_URL";
const OPENAI: &str = "OPENAI_BASE_URL";
/// The older name. A program that still reads it would go around pleat.
const OLD_OPENAI: &str = "OPENAI_API_BASE";

pub(super) struct GenericClient {
    arguments: Arguments,
    anthropic: Option<Upstream>,
    openai: Option<Upstream>,
    gemini: Option<Upstream>,
}

impl GenericClient {
    pub(super) fn inspect(arguments: Arguments) -> Result<Self> {
        let set = |name| base_url(name, variable(name));
        let openai = set(if variable(OPENAI).is_some() { OPENAI } else { OLD_OPENAI })?;
        Ok(Self {
            arguments,
            anthropic: set(ANTHROPIC)?,
            gemini: set(GEMINI_API)?,
            openai: openai.map(Upstream::standing_for_v1),
        })
    }
}

impl Client for GenericClient {
    fn upstream(&self, dialect: Dialect, _: &HeaderMap) -> Option<Upstream> {
        match dialect {
            Dialect::Messages => self.anthropic.clone(),
            Dialect::Chat | Dialect::Responses => self.openai.clone(),
            Dialect::Gemini => self.gemini.clone(),
            _ => None,
        }
    }

    fn launch(&self, link: &ProxyLink) -> Result<Launch> {
        let mut variables =
            vec![(ANTHROPIC, link.url.clone()), (OPENAI, link.v1()), (GEMINI_API, link.url.clone())];
        variables.extend(variable(OLD_OPENAI).map(|_| (OLD_OPENAI, link.v1())));
        Ok(Launch { arguments: self.arguments.unchanged(), variables, file: None })
    }
}
