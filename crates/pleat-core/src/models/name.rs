//! Reduces the many spellings of a model's name to one key.

use std::iter;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern::pattern;

/// Marks of a name that stands for a set of weights, whose window and price are up to whoever serves them.
const WEIGHTS: &str = r"(?x)
      ^(ollama|ollama_chat|hosted_vllm|lm_studio|llamafile)/
    | \.gguf$
    | [-_x.][ae]?[0-9]+b([^a-z0-9]|$)  # A parameter count.
    | :                                # A tag, as in Ollama.
    # Open-weight families, unless a vendor's prefix shows that a router hosts them.
    | ^(llama|qwen|gpt-oss|gemma|deepseek-r1|mistral-nemo)[^/]*$
    | ^(mistral-small|devstral|codestral|magistral)$";

/// How a gateway is to route the call, or Bedrock's revision: nothing that changes the model.
const ROUTING: &str = r"(?x)
      ^arn:[^/]*/ | ^(anthropic|openai|openrouter|bedrock|google[a-z-]*):
    | ((-v[0-9]+)?:[0-9]+(:[0-9]+k)? | :(beta|exacto|floor|nitro|online|thinking))? (\[1m\])? $";

/// A path of providers (`openrouter/google/`), then Bedrock's region and vendor (`us.anthropic.`).
const PROVIDER: &str = r"^(.*/)?([a-z-]+\.)*";

/// Claude's tier and version in either order, wherever a gateway has put them in a name of its own.
const CLAUDE: &str = r"(?x) claude-
    (?: (?<tier>[a-z]+) (?<version>(-[0-9]{1,2})+) | (?<early>[0-9](-[0-9])?) - (?<late>[a-z]+) ) (-|$)";

/// An ending that names a release or a variant of the model before it.
const VARIANT: &str = r"(?x)
    -( latest | preview | exp | beta | codex(-max)?
     | [0-9]{4}-[0-9]{2}-[0-9]{2} | [0-9]{2}-[0-9]{2}([0-9]{2})? | [0-9]{3,4} | [0-9]{8} )$";

/// More endings than any real name has.
const MOST_VARIANTS: usize = 4;

/// What a name in a request refers to.
pub(super) enum Name {
    /// Perhaps a provider's model, with this [`key`].
    Hosted(String),
    /// Open weights, on a server that the name says nothing about.
    Weights,
}

impl Name {
    pub(super) fn parse(name: &str) -> Self {
        static ROUTING_MARKS: LazyLock<Regex> = LazyLock::new(|| pattern(ROUTING));
        static WEIGHTS_MARKS: LazyLock<Regex> = LazyLock::new(|| pattern(WEIGHTS));

        let name = name.trim().to_ascii_lowercase();
        let name = ROUTING_MARKS.replace_all(&name, "");
        // Claude's weights are not published, and a tag must not hide the rules that keep its requests valid.
        let is_claude = without_provider(&name).starts_with("claude");
        if !is_claude && WEIGHTS_MARKS.is_match(&name) { Self::Weights } else { Self::Hosted(key(&name)) }
    }
}

/// A lower-case name without its provider, and with dashes for its other punctuation: `gpt-4-1-mini`.
pub(super) fn key(name: &str) -> String {
    let key = without_provider(name).replace(['.', '@', ':', '_', ' '], "-");
    claude_key(&key).unwrap_or(key)
}

fn without_provider(name: &str) -> &str {
    static PREFIX: LazyLock<Regex> = LazyLock::new(|| pattern(PROVIDER));

    PREFIX.find(name).map_or(name, |prefix| &name[prefix.end()..])
}

/// A tier and a version settle which Claude it is: `claude-4-0-opus-v1` is `claude-opus-4`.
fn claude_key(key: &str) -> Option<String> {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| pattern(CLAUDE));

    let parts = PARTS.captures(key)?;
    let tier = parts.name("tier").or(parts.name("late"))?.as_str();
    let version = parts.name("version").or(parts.name("early"))?.as_str();
    Some(format!("claude-{tier}-{}", version.trim_start_matches('-').trim_end_matches("-0")))
}

/// The key, then what is left as each date or variant is taken off its end.
pub(super) fn ever_more_general(key: &str) -> impl Iterator<Item = &str> {
    static ENDING: LazyLock<Regex> = LazyLock::new(|| pattern(VARIANT));

    iter::successors(Some(key), |key| ENDING.find(key).map(|ending| &key[..ending.start()]))
        .take(1 + MOST_VARIANTS)
}
