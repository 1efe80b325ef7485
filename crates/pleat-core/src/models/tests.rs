use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::Usage;

fn window(name: &str) -> Option<u64> {
    lookup(name).window.map(|window| window.0)
}

fn read_prices(written: serde_json::Value) -> Result<Prices, String> {
    serde_json::from_value(written).map_err(|error| error.to_string())
}

#[test]
fn hosted_models_have_their_input_limit_and_prices() {
    let cases = [
        ("claude-opus-4-5-20251101", 200_000, 5.0),
        ("claude-opus-4-7", 1_000_000, 5.0),
        ("claude-opus-5-6", 1_000_000, 4.0),
        ("claude-sonnet-4-20250514", 200_000, 3.0),
        ("claude-sonnet-4-5-20250929", 200_000, 3.0),
        ("gpt-4o", 128_000, 2.5),
        ("gpt-4o-2024-05-13", 128_000, 5.0),
        ("gpt-4.1-mini-2025-04-14", 1_047_576, 0.4),
        ("gpt-5-2025-08-07", 272_000, 1.25),
        ("gpt-5-chat-latest", 128_000, 1.25),
        ("gpt-5-codex", 272_000, 1.25),
        ("gpt-5.1-codex-max", 272_000, 1.25),
        ("gpt-5.4", 922_000, 2.5),
        ("gpt-5.5", 922_000, 5.0),
        ("google/gemini-3-pro-preview", 1_048_576, 2.0),
        ("gemini-2.5-pro", 1_048_576, 1.25),
        ("deepseek-v4-pro", 1_000_000, 1.32),
        ("meta-llama/llama-4-maverick", 1_000_000, 0.35),
    ];
    for (name, limit, input) in cases {
        let price = lookup(name).prices.map(|prices| prices.input);
        assert_eq!((window(name), price), (Some(limit), Some(input)), "{name}");
    }
}

#[test]
fn every_spelling_of_a_name_finds_the_same_model() {
    let cases = [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5"),
        (
            "arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-opus-4-6-v1",
            "claude-opus-4-6",
        ),
        ("openrouter/anthropic/claude-4.5-haiku", "claude-haiku-4-5"),
        ("anthropic/claude-3.7-sonnet:thinking", "claude-3-7-sonnet-latest"),
        ("anthropic:claude-opus-4-0", "claude-opus-4-20250514"),
        ("anthropic/claude-opus-5.6:batch", "claude-opus-5-6"),
        ("claude-opus-4-1@20250805", "claude-opus-4-1"),
        ("databricks-claude-opus-4-7", "claude-opus-4-7"),
        (" Claude-Opus-4-7[1M] ", "claude-opus-4-7"),
        ("azure/GPT-5.4-mini-2026-03-17", "gpt-5.4-mini"),
        ("gpt-6-sol-codex", "gpt-6-sol"),
        ("models/gemini-3-pro", "gemini-3-pro-preview"),
        ("gemini-2.5-flash-lite-preview-11-2025", "gemini-2.5-flash-lite"),
        ("gemini-2.0-flash-001", "gemini-2.0-flash"),
        ("gemini-3.8-flash-latest", "gemini-3.8-flash"),
        ("~anthropic/claude-opus-latest", "claude-opus-5-6"),
        ("bedrock/claude-haiku-latest", "claude-haiku-5-5"),
    ];
    for (spelling, name) in cases {
        assert!(window(name).is_some(), "{name}");
        assert_eq!(lookup(spelling), lookup(name), "{spelling}");
    }
}

#[test]
fn an_alias_has_the_window_of_what_it_stands_for() {
    let cases = [
        ("gemini-flash-latest", 1_048_576),
        ("models/gemini-pro-latest", 1_048_576),
        ("~google/gemini-flash-lite-latest", 1_048_576),
        ("gemini-3.1-pro-preview-customtools", 1_048_576),
        ("claude-mythos-preview", 1_000_000),
        ("~openai/gpt-latest", 922_000),
        ("gpt-5.3-codex-spark", 128_000),
        ("kimi-for-coding", 262_144),
    ];
    for (alias, limit) in cases {
        assert_eq!(window(alias), Some(limit), "{alias}");
    }
    assert!(["mistral-large-latest", "devstral-latest"].map(window).iter().all(Option::is_some));
}

#[test]
fn a_listed_model_has_its_output_limit() {
    let limits = ["claude-sonnet-4-5", "gpt-4o", "my-model"].map(|name| lookup(name).max_output);
    assert_eq!(limits, [Some(Tokens(64_000)), Some(Tokens(16_384)), None]);
}

#[test]
fn open_weights_and_unknown_names_have_no_window_and_no_price() {
    let names = [
        "llama-4-maverick",
        "qwen3-coder",
        "gpt-oss-120b",
        "openai/gpt-oss-20b",
        "gemma3",
        "deepseek-r1",
        "mistral-small",
        "codestral:latest",
        "x:7b",
        "Qwen/Qwen3-Coder-30B-A3B-Instruct",
        "qwen3-14b-claude-opus-4.5-distill",
        "/models/GLM-4.6.gguf",
        "ollama/glm-4.6",
        "my-model",
        "",
    ];
    for name in names {
        assert_eq!(lookup(name), family::UNKNOWN, "{name}");
    }
}

#[test]
fn an_unlisted_model_takes_its_familys_prices_but_no_window() {
    let cases = [
        ("claude-sonnet-4-9", "claude-sonnet-5-6"),
        ("claude-haiku-9-20300101", "claude-haiku-5-5"),
        ("gpt-5.9-mini", "gpt-5.4-mini"),
        ("gpt-9", "gpt-6.2-sol"),
        ("gemini-9-flash", "gemini-3.8-flash"),
    ];
    for (unlisted, relative) in cases {
        assert_eq!(
            (window(unlisted), lookup(unlisted).prices),
            (None, lookup(relative).prices),
            "{unlisted}"
        );
    }
    assert_eq!(lookup("gpt-4o-unheard-of-2025-01-07").prices, None);
}

#[test]
fn the_rules_of_a_request_follow_family_and_version() {
    // Binds thinking, counts output, token ratio, images, minutes in the cache.
    let cases = [
        ("claude-3-5-haiku-20241022", (false, true, 1.2, 100, 5)),
        ("claude-sonnet-4-20250514", (false, true, 1.2, 100, 5)),
        ("claude-opus-4-5", (false, false, 1.2, 100, 5)),
        ("claude-opus-4-7", (false, false, 1.56, 600, 5)),
        ("claude-fable-5", (false, false, 1.56, 600, 5)),
        ("claude-fable-5-1", (true, false, 1.56, 600, 5)),
        ("claude-opus-5", (false, false, 1.56, 600, 5)),
        ("claude-haiku-5-5", (true, false, 1.56, 600, 5)),
        ("claude-sonnet-4-3", (true, false, 1.56, 100, 5)),
        ("claude-next", (true, false, 1.56, 100, 5)),
        ("gpt-35-turbo", (false, true, 1.0, 1_500, 10)),
        ("gpt-4o-2024-08-06", (false, true, 1.0, 1_500, 10)),
        ("gpt-5.6-sol", (false, false, 1.0, 1_500, 30)),
        ("gemini-3.1-pro", (false, false, 1.1, 1_500, 60)),
        ("deepseek-v4-pro", (false, true, 1.1, 1_500, 60)),
    ];
    for (name, expected) in cases {
        let facts = lookup(name);
        let minutes = facts.cache_lifetime.as_secs() / 60;
        let ModelFacts { binds_thinking, output_counts_against_window, token_ratio, max_images, .. } = facts;
        let found = (binds_thinking, output_counts_against_window, token_ratio, max_images, minutes);
        assert_eq!(found, expected, "{name}");
    }
}

#[test]
fn each_token_is_billed_once_and_a_long_prompt_reprices_the_whole_call() {
    let long_context = Some(LongContext { above: Tokens(200_000), input_factor: 2.0, output_factor: 1.5 });
    let prices = Prices { input: 4.0, output: 20.0, cache_read: 0.5, cache_write: 5.0, long_context };
    let cost = |prompt| {
        let (cache_read, cache_write, output) = (Tokens(150_000), Tokens(40_000), Tokens(1_000));
        prices.cost(&Usage { prompt: Tokens(prompt), cache_read, cache_write, output })
    };
    assert_eq!([cost(200_000), cost(210_000)], [0.335, 0.74]);
}

#[test]
fn the_table_carries_cache_prices_and_tiers() {
    let long_context = Some(LongContext { above: Tokens(272_000), input_factor: 2.0, output_factor: 1.5 });
    let expected = Prices { input: 2.5, output: 15.0, cache_read: 0.25, cache_write: 2.5, long_context };
    assert_eq!(lookup("gpt-5.4").prices, Some(expected));
    assert_eq!(read_prices(json!(expected)), Ok(expected));
}

#[test]
fn a_cache_price_that_a_user_leaves_out_is_the_input_price() {
    let expected = Prices { input: 3.0, output: 15.0, cache_read: 0.3, cache_write: 3.0, long_context: None };
    assert_eq!(read_prices(json!({"input": 3, "output": 15, "cache_read": 0.3})), Ok(expected));
}

#[test]
fn a_wrong_price_is_refused_with_its_cause() {
    let cases = [
        (json!({"input": 3, "output": 15, "cached": 1}), "unknown field `cached`"),
        (json!({"input": 3}), "missing field `output`"),
        (json!({"input": 3, "output": 15, "cache_read": -1}), "zero or more, found -1"),
    ];
    for (written, cause) in cases {
        let error = read_prices(written).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #[test]
    fn case_and_outer_space_never_matter(name in "(claude|gpt|opus|latest|[-./:@0-9]|\\[1m\\]|é){0,10}") {
        prop_assert_eq!(lookup(&format!(" {} ", name.to_ascii_uppercase())), lookup(&name));
    }
}
