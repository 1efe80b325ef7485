//! The facts that follow from a model's maker and version.

use std::time::Duration;

use super::ModelFacts;
use super::table::{self, Row};
use crate::Tokens;

/// What to assume when the name says nothing.
pub(super) const UNKNOWN: ModelFacts = ModelFacts {
    window: None,
    max_output: None,
    prices: None,
    binds_thinking: false,
    // As on vLLM, DeepSeek and OpenRouter.
    output_counts_against_window: true,
    token_ratio: 1.0,
    // OpenAI's limit, whose API the other servers imitate.
    max_images: 1_500,
    // Taking a warm cache for cold is the dearer mistake.
    cache_lifetime: Duration::from_hours(1),
};

/// o200k counts 15 to 20% fewer tokens than Claude, and from version 4.7 Claude counts 30% more again.
const EARLY_CLAUDE_RATIO: f64 = 1.2;
const CLAUDE_RATIO: f64 = 1.56;

/// DeepSeek's tokenizer gives up to 12% more tokens than o200k on code and JSON. It stands in for the others.
const OTHER_RATIO: f64 = 1.1;

/// The listed model whose prices an unlisted one takes: the first whose word is in its name.
type StandIns = &'static [(&'static str, &'static str)];

const CLAUDE_STAND_INS: StandIns = &[
    ("haiku", "claude-haiku-5-5"),
    ("sonnet", "claude-sonnet-5-6"),
    ("fable", "claude-fable-5-2"),
    ("mythos", "claude-mythos-5-2"),
    ("", "claude-opus-5-6"),
];
const GPT_STAND_INS: StandIns = &[
    ("nano", "gpt-5-4-nano"),
    ("mini", "gpt-5-4-mini"),
    ("luna", "gpt-6-luna"),
    ("terra", "gpt-6-1-terra"),
    ("astra", "gpt-6-3-astra"),
    ("", "gpt-6-2-sol"),
];
const GEMINI_STAND_INS: StandIns =
    &[("lite", "gemini-3-5-flash-lite"), ("flash", "gemini-3-8-flash"), ("", "gemini-3-1-pro")];

/// Major, then minor.
type Version = (u8, u8);

#[derive(Clone, Copy)]
pub(super) enum Family {
    Claude,
    /// GPT-5 and later, whose input has a limit of its own.
    Gpt,
    /// OpenAI's models before those.
    EarlyOpenAi,
    Gemini,
    Other,
}

impl Family {
    pub(super) fn of(key: &str) -> Self {
        match key.split('-').next().unwrap_or_default() {
            "claude" => Self::Claude,
            "gpt" if version(key).map_or(key.ends_with("-latest"), |version| version >= (5, 0)) => Self::Gpt,
            "gpt" | "chatgpt" | "codex" | "o1" | "o3" | "o4" => Self::EarlyOpenAi,
            "gemini" => Self::Gemini,
            _ => Self::Other,
        }
    }

    /// The facts for the member called `key`, given its row if it has one.
    pub(super) fn facts(self, key: &str, row: Option<Row>) -> ModelFacts {
        // An alias with no version, such as `claude-opus-latest`, stands for the newest of its tier.
        let is_alias = key.ends_with("-latest") && version(key).is_none();
        let row = row.or_else(|| self.stand_in(key).filter(|_| is_alias));
        let listed = ModelFacts {
            window: row.and_then(|row| row.window),
            max_output: row.and_then(|row| row.max_output),
            prices: row.and_then(|row| row.prices).or_else(|| self.stand_in(key)?.prices),
            ..UNKNOWN
        };
        match self {
            // The number in an unlisted name proves nothing, so such a model is taken for the newest.
            Self::Claude => claude(key, row.and(version(key)).unwrap_or((u8::MAX, 0)), listed),
            Self::Gpt => ModelFacts {
                // The models behind ChatGPT kept the shared window.
                output_counts_against_window: key.contains("-chat"),
                cache_lifetime: Duration::from_mins(30),
                ..listed
            },
            Self::EarlyOpenAi => ModelFacts { cache_lifetime: Duration::from_mins(10), ..listed },
            Self::Gemini => {
                ModelFacts { output_counts_against_window: false, token_ratio: OTHER_RATIO, ..listed }
            }
            Self::Other if row.is_some() => ModelFacts { token_ratio: OTHER_RATIO, ..listed },
            Self::Other => listed,
        }
    }

    fn stand_in(self, key: &str) -> Option<Row> {
        let stand_ins = match self {
            Self::Claude => CLAUDE_STAND_INS,
            Self::Gpt => GPT_STAND_INS,
            Self::Gemini => GEMINI_STAND_INS,
            Self::EarlyOpenAi | Self::Other => return None,
        };
        let (_, stand_in) = stand_ins.iter().find(|(word, _)| key.contains(word))?;
        table::find(stand_in)
    }
}

fn claude(key: &str, version: Version, listed: ModelFacts) -> ModelFacts {
    let first_to_bind = if key.contains("fable") || key.contains("mythos") { (5, 1) } else { (5, 5) };
    ModelFacts {
        binds_thinking: version >= first_to_bind,
        output_counts_against_window: version < (4, 5),
        token_ratio: if version < (4, 7) { EARLY_CLAUDE_RATIO } else { CLAUDE_RATIO },
        max_images: if listed.window > Some(Tokens(200_000)) { 600 } else { 100 },
        cache_lifetime: Duration::from_mins(5),
        ..listed
    }
}

/// The version in a key such as `claude-opus-4-5` or `gpt-5-mini`. Azure writes GPT-3.5 as `35`.
fn version(key: &str) -> Option<Version> {
    let is_name = |word: &&str| !word.starts_with(|first: char| first.is_ascii_digit());
    let mut numbers = key.split('-').skip_while(is_name).map_while(|word| word.parse().ok());
    match numbers.next()? {
        35 => Some((3, 5)),
        major => Some((major, numbers.next().unwrap_or(0))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stand_in_has_prices() {
        for (_, key) in [CLAUDE_STAND_INS, GPT_STAND_INS, GEMINI_STAND_INS].concat() {
            assert!(table::find(key).is_some_and(|row| row.prices.is_some()), "{key}");
        }
    }
}
