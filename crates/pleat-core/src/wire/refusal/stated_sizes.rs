//! Reads the sizes that an error states. Each number takes its meaning from the words on either side of it.

use std::sync::LazyLock;

use regex::Regex;

use crate::Tokens;
use crate::text::pattern::pattern;

/// No model has a smaller window, so a smaller limit is on something else.
const SMALLEST_WINDOW: Tokens = Tokens(128);

/// The token counts in an error.
pub(super) struct StatedSizes {
    pub(super) limit: Option<Tokens>,
    pub(super) used: Option<Tokens>,
    output: Option<Tokens>,
}

#[derive(Clone, Copy, PartialEq)]
enum NumberMeaning {
    Unrelated,
    Limit,
    /// The whole prompt.
    Input,
    /// One term of the prompt, such as its tools.
    InputPart,
    Output,
    /// The prompt, with or without the output limit.
    Size,
}

/// Patterns over a number's surroundings, with `#` in its place. The first that matches decides.
const NUMBER_RULES: &[(NumberMeaning, &str)] = &[
    (NumberMeaning::Unrelated, r"#\)? ?(?:char|bytes|[kmg]i?b\b|draft|sec|%)|#[.-][0-9]|[a-z0-9][-./\[]#"),
    (NumberMeaning::Unrelated, r"\b(?:by|code|status|error|value|bound for)[:= ]*#|\[#,|(?:^|\n)#\n| -#"),
    (
        NumberMeaning::InputPart,
        r"# (?:tokens )?(?:of \w+ input|(?:in|from) (?:the|your) (?:mess|prompt|input|func|tool)|messages \+)",
    ),
    (
        NumberMeaning::Output,
        r"# (?:tokens )?(?:in|for) the (?:completion|output)|# (?:output|completion|max_\w*tokens)",
    ),
    (NumberMeaning::Limit, r"(?:[>≤]|<=?) ?#|\[[0-9]+, ?#\]"),
    (
        NumberMeaning::Output,
        r"max_(?:completion_|output_|new_)?tokens(?: is too large| of)?[:= (]*#|[0-9] \+ #",
    ),
    (NumberMeaning::Input, r"# \+ [0-9]|prompt_tokens[:= ]*#"),
    (
        NumberMeaning::Size,
        r"#(?: tokens)?\)?,? (?:>|exceed|(?:is|which is) (?:longer|greater|larger|more|over|too))",
    ),
    (NumberMeaning::Limit, r"#[ -](?:tokens?[ -])?(?:maximum|max\b|limit|context|window)"),
    (
        NumberMeaning::Limit,
        concat!(
            r"(?:context[ _](?:length|size|window)|context|limit|allowed|maximum|max|at most|up to|than|n_ctx",
            r"|supports|holds|max\w*_(?:len|length|input_tokens)|exceeds?|最大长度|上限|限制)",
            r"(?:[ :=(]|\b(?:is|of|only|the|for|this|model|input|prompt|sequence|length|size|number|tokens?)\b)*#",
        ),
    ),
    (NumberMeaning::Input, r"# (?:inputs?|prompt) tokens"),
    (
        NumberMeaning::Size,
        r"# tokens|(?:requested|resulted in|contains|has|got|given|count|long|length|tokens|n_keep)(?:[ :=(]|is|of|about)*#",
    ),
];

impl StatedSizes {
    pub(super) fn read(said: &str) -> Self {
        let numbers = numbers(said);
        let all = |wanted| numbers.iter().filter(move |(meaning, _)| *meaning == wanted).map(|&(_, n)| n);
        let mut parts: Vec<_> = all(NumberMeaning::InputPart).collect();
        // A gateway may repeat the message that it wraps.
        parts.sort_unstable();
        parts.dedup();
        let parts = parts.into_iter().reduce(|sum, part| sum + part);
        Self {
            limit: all(NumberMeaning::Limit).find(|&limit| limit >= SMALLEST_WINDOW),
            used: parts.or_else(|| all(NumberMeaning::Input).chain(all(NumberMeaning::Size)).next()),
            output: all(NumberMeaning::Output).next(),
        }
    }

    pub(super) fn exceed_limit(&self) -> bool {
        self.used.zip(self.limit).is_some_and(|(used, limit)| used + self.output.unwrap_or_default() > limit)
    }

    /// Whether even an empty history would be refused.
    pub(super) fn output_alone_fills_limit(&self) -> bool {
        self.output.zip(self.limit).is_some_and(|(output, limit)| output >= limit)
    }
}

fn numbers(said: &str) -> Vec<(NumberMeaning, Tokens)> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u:\b)([0-9]+)(k?)(?-u:\b)"));
    static RULES: LazyLock<Vec<(NumberMeaning, Regex)>> =
        LazyLock::new(|| NUMBER_RULES.iter().map(|&(meaning, rule)| (meaning, pattern(rule))).collect());
    // MiniMax ends its message with an error code, just where others put the limit.
    let said = said.replace("(2013)", "").replace('#', " ");
    let read = |found: regex::Captures<'_>| {
        let place = found.get(0)?;
        let before = &said[said.floor_char_boundary(place.start().saturating_sub(72))..place.start()];
        let after = &said[place.end()..said.floor_char_boundary(place.end() + 40)];
        let surroundings = format!("{before}#{after}");
        let (meaning, _) = RULES.iter().find(|(_, rule)| rule.is_match(&surroundings))?;
        Some((*meaning, Tokens(found[1].parse().ok()?) * if found[2].is_empty() { 1 } else { 1_000 }))
    };
    NUMBER.captures_iter(&said).filter_map(read).collect()
}

/// The limit in an error about bytes. Where the body's size is stated too, the limit is the smaller.
pub(super) fn byte_limit(said: &str) -> Option<u64> {
    static SIZE: LazyLock<Regex> = LazyLock::new(|| pattern(r"([0-9]+(?:\.[0-9]+)?) ?(bytes|[kmg]i?b)\b"));
    static LIMIT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:limit|max|exceed|than|allowed|>)[^0-9]*[0-9]"));
    let bytes = |found: regex::Captures<'_>| {
        let base: f64 = if found[2].contains('i') { 1024.0 } else { 1000.0 };
        let power = found[2].chars().next().and_then(|prefix| "bkmg".find(prefix))?;
        Some((found[1].parse::<f64>().ok()? * base.powi(power as i32)) as u64)
    };
    SIZE.captures_iter(said).filter_map(bytes).min().filter(|&limit| limit > 0 && LIMIT.is_match(said))
}
