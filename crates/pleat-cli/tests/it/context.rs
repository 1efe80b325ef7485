//! `skills`, `assemble` and `completions`.

use insta::assert_snapshot;
use pleat_testkit::{json, prose};

use crate::sandbox::Sandbox;

fn workspace() -> Sandbox {
    let sandbox = Sandbox::new();
    let release = "---\ndescription: Cuts a release\n---\nTag, then publish.";
    sandbox
        .write(".agents/skills/release/SKILL.md", release)
        .write("~/.claude/skills/release/SKILL.md", release)
        .write(".claude/skills/deploy/SKILL.md", "---\ndescription: Deploys\n---\nShip it.")
        .write(".claude/skills/broken/SKILL.md", "No front matter.")
        .write("AGENTS.md", "Run the tests first.")
        .write("~/notes/staging.md", "The staging database listens on port 6432.")
        .write("pleat.toml", "[[skills.rules]]\nname = 'deploy'\nenabled = false");
    sandbox
}

#[test]
fn skills_lists_what_is_in_reach_and_why_the_rest_is_not() {
    let sandbox = workspace();
    assert_snapshot!(sandbox.run("skills"), @"
    release (global)
        Cuts a release
        ~/work/.agents/skills/release/SKILL.md
    deploy (disabled by the rule for the name deploy)
        Deploys
        ~/work/.claude/skills/deploy/SKILL.md
    recall (global)
        Gets back exact text that has left this conversation. When you need a detail that a checkpoint or a gap only mentions, call pleat_search with a query, or pleat_read with its pleat: handle, instead of guessing.
        built in
    note: settings from ~/work/pleat.toml
    warning: ~/work/.claude/skills/broken/SKILL.md: the file must start with front matter: a `---` line, `description: ...`, and `---`
    note: ~/.claude/skills/release/SKILL.md: shadowed by ~/work/.agents/skills/release/SKILL.md
    ");
    assert_eq!(sandbox.run("skills --json").json()["skills"][0]["name"], "release");
}

#[test]
fn assemble_shows_each_block_with_its_size() {
    let prompt = "$release and $deploy to the staging database";
    let run = workspace().run_args(&["assemble", prompt, "--memory", "../notes", "--json"]).json();
    let kinds: Vec<_> =
        run["blocks"].as_array().unwrap().iter().map(|block| block["kind"].as_str().unwrap()).collect();
    assert_snapshot!(kinds.join(" "), @"instruction skill_index skill memory");

    let sandbox = Sandbox::new();
    assert_snapshot!(sandbox.write("AGENTS.md", "Be \x1b[1mbrief.").run("assemble hello"), @"
    --- head: instruction AGENTS.md (25 tokens, 80 bytes)
    <project-instructions>
    [Source: AGENTS.md]
    Be �[1mbrief.
    </project-instructions>

    1 block, 25 tokens, 80 bytes
    ");
    assert!(
        workspace()
            .run("assemble $deploy")
            .stderr
            .contains("the skill deploy is left out: it is disabled by")
    );
}

#[test]
fn a_folder_that_is_not_there_is_bad_input() {
    assert_snapshot!(Sandbox::new().run("assemble hello --memory nots"), @"
    error: there is no folder at nots
    [exit 2]
    ");
}

#[test]
fn completions_name_the_commands() {
    assert!(Sandbox::new().run("completions fish").ok().stdout.contains("assemble"));
}

#[test]
fn its_own_output_keeps_one_index_and_the_skill_that_was_invoked() {
    let (sandbox, compact) = (workspace(), "compact in.json --window 8k --skills .agents/skills");
    let mut body = json!({"model": "m", "messages": [{"role": "user", "content": "Use $release"}]});
    for round in 0..3 {
        body = sandbox.write("in.json", body.to_string()).run(compact).json();
        let text = body.to_string();
        assert_eq!((text.matches("<skills>").count(), text.contains("<pinned")), (1, round > 0), "{text}");
        assert!(text.contains("Tag, then publish."));
        for turn in 0..10 {
            let items = [("assistant", prose(turn, 1_000)), ("user", "More.".to_owned())];
            body["messages"]
                .as_array_mut()
                .unwrap()
                .extend(items.map(|(role, text)| json!({"role": role, "content": text})));
        }
    }
}

#[test]
fn a_dry_run_warns_of_a_skill_that_is_left_out() {
    let sandbox = workspace();
    sandbox.write("in.json", json!([{"role": "user", "content": "$deploy"}]).to_string());
    let run = sandbox.run("compact in.json --dry-run --skills .claude/skills").ok();
    assert!(run.stderr.contains("the skill deploy is left out"), "{run}");
}
