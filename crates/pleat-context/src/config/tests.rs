use std::fs;

use pleat_core::Tokens;
use pleat_core::plan::policy::Policy;

use super::*;

fn config(text: &str) -> Config {
    Config::from_toml(text).unwrap()
}

fn error(text: &str) -> String {
    Config::from_toml(text).unwrap_err().to_string()
}

fn vars(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn window(config: &Config, model: &str) -> Option<u64> {
    config.settings_for(model).window.map(|window| window.0)
}

#[test]
fn an_empty_file_gives_the_defaults() {
    for config in [Config::default(), config("")] {
        assert_eq!(*config.settings_for("any"), Settings::default());
        assert_eq!((config.summary_wait().as_secs(), config.summary_timeout().as_secs()), (10, 120));
        assert_eq!(config.summary_prompt(), DEFAULT_PROMPT);
        assert!(config.keep_originals());
        assert_eq!((config.confirmations(), config.recall_command()), (None, None));
    }
}

#[test]
fn each_layer_overrides_the_weaker_ones_in_whatever_order_they_are_given() {
    let file = config("window = 1000\ntail = 7\n[models.m]\nwindow = 2000");
    assert_eq!((window(&file, "other"), window(&file, "m")), (Some(1000), Some(2000)));

    let environment = vars(&[("PLEAT_WINDOW", "3k")]);
    assert_eq!(window(&file.clone().with_env(environment.clone()).unwrap(), "m"), Some(3000));

    let mut flagged = file.clone();
    flagged.set("window", "4k").unwrap();
    let settings = flagged.with_env(environment).unwrap().settings_for("m");
    assert_eq!((settings.window, settings.tail), (Some(Tokens(4000)), Some(Tokens(7))));
    assert_eq!(window(&file, "m"), Some(2000));
}

#[test]
fn the_most_precise_pattern_wins_and_the_others_fill_in() {
    let config = config(
        r#"models."gpt-4.1" = { window = 1 }
           models."gpt-4.1*" = { window = 2 }
           models."gpt*" = { window = 3, policy = "thrifty" }
           models."*qwen*coder" = { window = 4 }"#,
    );
    let names = ["gpt-4.1", "gpt-4.1-mini", "gpt-5", "org/qwen3-coder", "qwen3-coder-7b", "a-gpt"];
    assert_eq!(names.map(|name| window(&config, name)), [Some(1), Some(2), Some(3), Some(4), None, None]);
    assert_eq!(config.settings_for("gpt-4.1").policy, Policy::Thrifty);
    assert!(Arc::ptr_eq(&config.settings_for("gpt-5"), &config.settings_for("gpt-6")));
}

#[test]
fn a_models_prices_replace_the_general_ones_whole() {
    let config = config(
        "prices = { input = 9, output = 9, cache_read = 9 }\n[models.m.prices]\ninput = 1\noutput = 2",
    );
    assert_eq!(config.settings_for("m").prices.map(|prices| prices.cache_read), Some(1.0));
}

#[test]
fn a_wrong_key_is_pointed_at_with_the_key_that_was_meant() {
    insta::assert_snapshot!(error("auto = true\r\nwindw = 5\r\n"), @"
    the config, line 2: unknown key `windw`; did you mean `window`?
        windw = 5
        ^^^^^
    ");
}

#[test]
fn every_kind_of_mistake_names_its_line() {
    for (text, expected) in [
        ("[models.m]\npolcy = 'window'", "did you mean `policy`?"),
        ("\npolicy = 'thrifti'", "unknown value `thrifti`; did you mean `thrifty`?"),
        ("[summarizer]\nzzz = 1", "expected one of url, model"),
        ("[summarizer]\nwait = 'soon'", "not a length of time"),
        ("[summarizer]\nurl = 'localhost:8080'", "does not start with http://"),
        ("[summarizer]\nprompt_file = 'no/such.md'", "cannot read"),
        ("[serve]\nupstrem = 'http://a'", "did you mean `upstream`?"),
        ("[tools.Save]\nkind = 'writ'", "did you mean `write`?"),
        ("\n[[skills.rules]]\nname = 'a'", "needs `enabled` or `exposure`"),
        ("\n[models.gpt-4.1]\nwindow = 5", "needs quotes: [models.\"gpt-4.1\"]"),
        ("[models]\nwindow = 5", "a table of settings for a model"),
        ("\nsummarizer = 'http://a'", "such as [summarizer]"),
        ("\nwindow = 0", "not a number of tokens"),
        ("\ntrigger_share = '0.5'", "expected a number"),
        ("\nprotect_last = -1", "expected a whole number"),
        ("\ntrigger_share = 80", "at most 1"),
        ("# 一\nwindow = 128k", ""),
    ] {
        let error = Config::from_toml(text).unwrap_err();
        assert!(error.line() == Some(2) && error.to_string().contains(expected), "{text}\n{error}");
    }
}

#[test]
fn variables_reach_every_section_and_unknown_ones_are_ignored() {
    let environment = vars(&[
        ("PLEAT_SUMMARIZER", "http://localhost:1/v1"),
        ("PLEAT_SUMMARIZER_MODEL", "4.1"),
        ("PLEAT_SUMMARIZER_WAIT", "1m 30s"),
        ("PLEAT_SERVE_CHAT_UPSTREAM", "http://localhost:2"),
        ("PLEAT_EXEMPT_TOOLS", "Read, Grep"),
        ("PLEAT_KEEP_ORIGINALS", "False"),
        ("PLEAT_CONFIRMATIONS_PHRASES", r#"["yes, delete it"]"#),
        ("PLEAT_WINDOW", ""),
        ("PLEAT_CONFIG", "elsewhere.toml"),
        ("PLEAT_SERVE_NOTHING", "1"),
        ("WINDOW", "nonsense"),
    ]);
    let config = config("summarizer.timeout = 5").with_env(environment).unwrap();
    let Sections { summarizer, serve, .. } = config.sections();
    assert_eq!(
        (summarizer.url.as_deref(), summarizer.model.as_deref()),
        (Some("http://localhost:1/v1"), Some("4.1"))
    );
    assert_eq!((config.summary_wait().as_secs(), config.summary_timeout().as_secs()), (90, 5));
    assert_eq!(serve.chat_upstream.as_deref(), Some("http://localhost:2"));
    assert_eq!(config.settings_for("").exempt_tools, ["Read", "Grep"]);
    assert_eq!(config.confirmations(), Some((&["yes, delete it".to_owned()][..], Duration::from_mins(10))));
    assert!(!config.keep_originals());
}

#[test]
fn a_bad_value_names_its_variable_or_key_and_changes_nothing() {
    let error = Config::default().with_env(vars(&[("PLEAT_AUTO", "maybe")])).unwrap_err();
    assert_eq!(error.to_string(), "PLEAT_AUTO: invalid type: string \"maybe\", expected a boolean");

    let mut config = config("window = 5");
    for (key, value) in
        [("window", "wide"), ("window.x", "1"), ("", "1"), ("a = 1\nb", "1"), ("auto = 1 #", "true")]
    {
        assert!(config.set(key, value).unwrap_err().to_string().contains(key), "{key}");
    }
    assert_eq!(window(&config, ""), Some(5));
}

#[test]
fn set_takes_quoted_keys_tables_and_any_text() {
    let mut config = config("summarizer.prompt = 'Old.'");
    config.set("models.\"gpt-4.1\".window", "9k").unwrap();
    config.set("prices", "{ input = 1, output = 2 }").unwrap();
    config.set("recall_command", "C:\\bin\\pleat \"x\"\n").unwrap();
    assert_eq!(window(&config, "gpt-4.1"), Some(9000));
    assert_eq!(config.settings_for("").prices.map(|prices| prices.output), Some(2.0));
    assert_eq!(config.recall_command(), Some("C:\\bin\\pleat \"x\"\n"));

    let prompt = tempfile::NamedTempFile::new().unwrap();
    fs::write(&prompt, "New.").unwrap();
    config.set("summarizer.prompt_file", prompt.path().to_str().unwrap()).unwrap();
    assert_eq!(config.summary_prompt(), "New.");
}

#[test]
fn paths_start_from_the_file_in_any_encoding() {
    let folder = tempfile::tempdir().unwrap();
    let text = "\u{FEFF}store = 'a.db'\r\nmemory = 'notes'\r\nskills.roots = ['s']\r\nsummarizer.prompt_file = 'p.md'\r\n";
    fs::write(folder.path().join("p.md"), "Sum up.").unwrap();
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        fs::write(folder.path().join("pleat.toml"), bytes).unwrap();
        let config = Config::from_file(folder.path().join("pleat.toml")).unwrap();
        let sections = config.sections();
        assert_eq!(sections.store.as_deref(), folder.path().join("a.db").to_str());
        assert_eq!(sections.memory, Some(folder.path().join("notes")));
        assert_eq!(sections.skills.roots, [folder.path().join("s")]);
        assert_eq!(config.summary_prompt(), "Sum up.");
    }
}

#[test]
fn a_password_is_not_shown_in_debug_output() {
    assert!(!format!("{:?}", config("store = 'postgres://me:hunter2@a/b'")).contains("hunter2"));
}

#[test]
fn lengths_of_time_are_read_as_people_write_them() {
    let read = |text| parse_duration(text).ok().map(|duration| duration.as_millis());
    assert_eq!(["500ms", "1.5", "2 min", "1d"].map(read), [500, 1_500, 120_000, 86_400_000].map(Some));
    assert_eq!(["", "-1s", "nan", "1e30", "3 months"].map(read), [None; 5]);
}

#[test]
fn a_commands_defaults_yield_to_all_that_the_user_set() {
    let config = Config::from_toml("[models.small]\ntrigger_cap = 500").unwrap();
    let config = config.with_defaults(&"trigger_cap = 900".parse().unwrap()).unwrap();
    assert_eq!(["small", "large"].map(|model| config.settings_for(model).trigger_cap.0), [500, 900]);
}
