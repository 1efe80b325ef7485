//! A local model's `tokenizer.json` counts in place of o200k.

use std::fs;
use std::path::Path;

use pleat_context::{Config, Engine, Error};
use pleat_testkit::json;

/// One token for each character, and set up to cut a text at eight.
fn by_character() -> String {
    json!({
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0},
        "padding": null,
        "added_tokens": [],
        "normalizer": null,
        "pre_tokenizer": null,
        "post_processor": null,
        "decoder": null,
        "model": {"type": "BPE", "unk_token": "?", "vocab": {"?": 0, "a": 1, " ": 2}, "merges": []},
    })
    .to_string()
}

fn engine_with(file: &Path) -> Result<Engine, Error> {
    let mut config = Config::default();
    config.set("tokenizer", file.to_str().unwrap()).unwrap();
    Engine::builder().config(config).build()
}

fn size_of(engine: &Engine, text: &str) -> u64 {
    let request = json!({"model": "local", "messages": [{"role": "user", "content": text}]});
    engine.prepare(request.to_string()).unwrap().report.tokens_before.0
}

#[test]
fn the_files_counts_are_used_whole_with_or_without_a_byte_order_mark() {
    let folder = tempfile::tempdir().unwrap();
    let (file, text) = (folder.path().join("tokenizer.json"), "banana ".repeat(1_000));
    assert!(size_of(&Engine::builder().build().unwrap(), &text) < 2_000);
    for mark in ["", "\u{feff}"] {
        fs::write(&file, format!("{mark}{}", by_character())).unwrap();
        let size = size_of(&engine_with(&file).unwrap(), &text);
        assert!((7_000..10_000).contains(&size), "{size}");
    }
}

#[test]
fn a_file_that_is_missing_or_is_no_tokenizer_is_named() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("config.json"), r#"{"hidden_size": 4096}"#).unwrap();
    for name in ["missing.json", "config.json"] {
        let error = engine_with(&folder.path().join(name)).unwrap_err().to_string();
        assert!(error.contains("cannot use the tokenizer") && error.contains(name), "{error}");
    }
}
