//! The files that `pleat install claude` and `pleat install pi` write.

use std::fs;

use super::home_of;
use crate::run::stand_in::Stage;

#[test]
fn a_dry_run_lists_the_files_and_writes_none() {
    let Stage { sandbox, .. } = Stage::new();
    let before = home_of(&sandbox);
    insta::assert_snapshot!(sandbox.run("install claude --dry-run"), @r"
    create  ~/.claude/skills/pleat/hooks/hooks.json
    create  ~/.claude/skills/pleat/claude/register.ts
    create  ~/.claude/skills/pleat/shared/protocol.ts
    create  ~/.claude/skills/pleat/shared/installation.ts
    create  ~/.claude/skills/pleat/.claude-plugin/plugin.json
    create  ~/.local/share/pleat/installed/claude.json
    This was a dry run: nothing was changed.
    ");
    assert_eq!(home_of(&sandbox), before);
}

#[test]
fn installing_twice_changes_nothing_more_and_uninstalling_leaves_no_trace() {
    let Stage { sandbox, .. } = Stage::new();
    sandbox.write("~/.claude/skills/mine/SKILL.md", "Mine.");
    let before = home_of(&sandbox);
    for client in ["claude", "pi"] {
        sandbox.run(&format!("install {client}")).ok();
        let installed = home_of(&sandbox);
        assert!(sandbox.run(&format!("install {client}")).ok().stderr.contains("already installed"));
        assert!(sandbox.run(&format!("uninstall {client} --dry-run")).ok().stdout.starts_with("remove"));
        assert_eq!(home_of(&sandbox), installed);
    }
    sandbox.run("uninstall --all").ok();
    assert_eq!(home_of(&sandbox), before);
    assert_eq!(sandbox.run("uninstall pi").ok().stderr, "pleat is not installed for pi.\n");
}

#[test]
fn the_plugin_gets_whole_paths_as_text() {
    let Stage { sandbox, .. } = Stage::new();
    sandbox.run_args(&["install", "pi", "--store", r#"my "own".db"#]).ok();
    let written =
        fs::read_to_string(sandbox.path("~/.pi/agent/extensions/pleat/shared/installation.ts")).unwrap();
    let words = written.trim_start_matches("export const command = ").trim_end_matches(";\n");
    let store = format!("--store={}", sandbox.path(r#"my "own".db"#).display());
    assert_eq!(
        serde_json::from_str::<Vec<String>>(words).unwrap(),
        [env!("CARGO_BIN_EXE_pleat"), "hook", &store]
    );
}

#[test]
fn a_folder_of_the_users_is_not_overwritten() {
    let Stage { sandbox, .. } = Stage::new();
    sandbox.write("~/.claude/skills/pleat/SKILL.md", "How to fold cloth.");
    let before = home_of(&sandbox);
    assert!(sandbox.run("install claude").stderr.contains("this pleat did not make it"));
    assert_eq!(home_of(&sandbox), before);
}

#[test]
fn a_failure_halfway_changes_nothing() {
    let Stage { sandbox, .. } = Stage::new();
    // The record is written last, and a file stands where its folder would be.
    sandbox.write("~/.local", "");
    let before = home_of(&sandbox);
    assert!(sandbox.run("install claude").stderr.contains("cannot change"));
    assert_eq!(home_of(&sandbox), before);
}

#[test]
fn doctor_checks_the_files_and_the_version() {
    let Stage { sandbox, .. } = Stage::new();
    let finding = || {
        let checks = sandbox.run("doctor --offline --json").stdout;
        let checks: serde_json::Value = serde_json::from_str(&checks).unwrap();
        let own =
            checks["checks"].as_array().unwrap().iter().find(|check| check["subject"] == "install").unwrap();
        format!("{} {}", own["status"].as_str().unwrap(), own["detail"].as_str().unwrap())
    };
    sandbox.run("install claude").ok();
    assert!(finding().starts_with("ok the plugin for claude is in "));

    let record = "~/.local/share/pleat/installed/claude.json";
    let older = fs::read_to_string(sandbox.path(record)).unwrap().replace(env!("CARGO_PKG_VERSION"), "0.0.1");
    sandbox.write(record, older);
    assert!(finding().starts_with("warning the plugin for claude is from pleat 0.0.1"));
    fs::remove_file(sandbox.path("~/.claude/skills/pleat/claude/register.ts")).unwrap();
    assert!(finding().starts_with("fault the plugin for claude lacks "));
    sandbox.run("install claude").ok();
    assert!(finding().starts_with("ok"));
}
