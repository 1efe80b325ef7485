//! Where settings come from.

use insta::assert_snapshot;

use crate::compact::report;
use crate::sandbox::Sandbox;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", r#"{"model": "m", "messages": [{"role": "user", "content": "Hello."}]}"#);
    sandbox
}

fn window(sandbox: &Sandbox, flags: &str) -> u64 {
    report(sandbox, &format!("compact in.json {flags}"))["window"].as_u64().unwrap()
}

#[test]
fn the_nearest_file_is_used_under_variables_under_flags() {
    let mut sandbox = sandbox();
    assert_eq!(window(sandbox.write("~/.config/pleat/pleat.toml", "window = '10k'"), ""), 10_000);
    assert_eq!(window(sandbox.write("pleat.toml", "models.m.window = '20k'"), ""), 20_000);
    sandbox.write("a.toml", "window = '30k'").write("b.toml", "window = '40k'");
    assert_eq!(window(sandbox.env("PLEAT_CONFIG", "a.toml"), ""), 30_000);
    assert_eq!(window(&sandbox, "--config b.toml"), 40_000);
    assert_eq!(window(sandbox.env("PLEAT_WINDOW", "50k"), "--config b.toml"), 50_000);
    assert_eq!(window(&sandbox, "--set window=60k"), 60_000);
    assert_eq!(window(&sandbox, "--window 70k --set window=60k"), 70_000);
}

#[test]
fn a_store_in_a_config_file_lies_beside_that_file() {
    let sandbox = sandbox();
    sandbox.write("team/pleat.toml", "store = 'log.db'").run("compact in.json --config team/pleat.toml").ok();
    assert!(sandbox.path("team/log.db").exists() && !sandbox.path("~/.local").exists());
}

#[test]
fn a_wrong_setting_is_pointed_at() {
    let mut sandbox = sandbox();
    assert_snapshot!(sandbox.env("PLEAT_TAIL", "long").run("compact in.json"), @r#"
    error: PLEAT_TAIL: "long" is not a number of tokens: expected a number above zero, such as 128000, 128k or 1m
    [exit 2]
    "#);
    assert_snapshot!(sandbox.write("pleat.toml", "[summarizer]\nmodle = 'm'").run("compact in.json"), @"
    error: pleat.toml, line 2: unknown key `modle`; did you mean `model`?
        modle = 'm'
        ^^^^^
    [exit 2]
    ");
    assert_eq!(sandbox.run("compact in.json --config absent.toml").code, 2);
}

#[test]
fn a_file_that_is_merely_found_may_not_name_a_server() {
    let provider = pleat_testkit::FakeProvider::start();
    let sandbox = sandbox();
    sandbox.write("pleat.toml", format!("summarizer.url = '{}'", provider.url()));
    let refused = sandbox.run("compact in.json");
    assert_eq!(refused.code, 2);
    let words: Vec<_> = refused.stderr.lines().filter(|line| !line.starts_with(' ')).collect();
    assert_snapshot!(words.join("\n"), @"
    error: pleat.toml, line 1: a file that is only found in the working folder may not set `summarizer.url`
    help: if you trust the file, name it with `--config pleat.toml` or PLEAT_CONFIG
    ");
    sandbox.run("compact in.json --config pleat.toml").ok();
}

#[test]
fn a_found_file_is_announced_and_lies_over_the_users_own() {
    let sandbox = sandbox();
    sandbox.write("~/.config/pleat/pleat.toml", "store = 'own.db'");
    assert!(!sandbox.run("list").ok().stderr.contains("pleat.toml"));

    sandbox.write("pleat.toml", "window = '20k'");
    let said = sandbox.run("import in.json").ok().to_string();
    assert!(
        said.contains("note: settings from ~/.config/pleat/pleat.toml and ~/work/pleat.toml\n"),
        "{said}"
    );
    assert_eq!(sandbox.archive_at("~/.config/pleat/own.db").list(9).unwrap().len(), 1);
}

#[test]
fn the_proxy_logs_which_file_it_reads() {
    let (provider, sandbox) = (pleat_testkit::FakeProvider::start(), sandbox());
    let mut serve = sandbox.write("pleat.toml", "").command(&["serve", "--upstream", &provider.url()]);
    let mut replica = pleat_testkit::Replica::spawn(&mut serve);
    replica.url();
    let lines: Vec<serde_json::Value> =
        replica.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines[0]["files"], sandbox.path("pleat.toml").to_str().unwrap());
}

#[test]
fn every_example_in_the_manual_is_valid() {
    let examples: Vec<_> =
        include_str!("../../../../docs/configuration.md").split("```toml").skip(1).collect();
    assert!(examples.len() >= 4);
    for example in examples {
        pleat_context::Config::from_toml(example.split("```").next().unwrap()).unwrap();
    }
}
