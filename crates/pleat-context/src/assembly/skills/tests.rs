use std::collections::BTreeSet;

use super::*;
use crate::assembly::outcome::InvokedSkill;
use crate::assembly::testing::{Folder, assembler, events, sources, utf16};
use crate::assembly::{Assembly, TurnRequest};

fn skill(description: &str) -> String {
    format!("---\ndescription: {description}\n---\nSteps for {description}.\n")
}

fn assemble(skills: Skills, prompt: &str) -> Assembly {
    assembler().skills(skills).assemble(prompt)
}

fn diagnostics(skills: &Skills, folder: &Folder) -> Vec<String> {
    skills.list().diagnostics.iter().map(|diagnostic| folder.hide(diagnostic)).collect()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = "---\nname: pdf\ndescription: >\n  Fills in\n  forms\nlicense: MIT\n---\n\nOne\n---\nTwo\n";
    let windows = text.replace('\n', "\r\n");
    for bytes in [text.into(), utf16(&windows), format!("\u{FEFF}\n{windows}").into_bytes()] {
        let Skill { name, description, body, .. } = parse_skill(&bytes, "folder").unwrap();
        assert_eq!([name, description, body], ["pdf", "Fills in forms", "One\n---\nTwo"]);
    }
}

#[test]
fn front_matter_that_other_agents_accept_is_accepted() {
    let text = "---\ndescription:\u{A0}Use when: it's late\nargument-hint: [a] [b]\ndisable-model-invocation: true\n---";
    let skill = parse_skill(text.as_bytes(), "2048").unwrap();
    assert_eq!((&*skill.name, &*skill.description), ("2048", "Use when: it's late"));
    assert_eq!(skill.exposure, Exposure::DirectOnly);
}

#[test]
fn a_broken_file_says_what_is_wrong() {
    let deep = format!("---\nx: {}\n---", "[".repeat(20_000));
    let indented = format!("---\nx:\n{}a\n---", "- ".repeat(10_000));
    for (text, cause) in [
        ("# Title", "must start with front matter"),
        ("---\ndescription: x", "no closing `---`"),
        ("---\n---\nbody", "no `description`"),
        ("---\nname: a b\ndescription: x\n---", "the name \"a b\" must be"),
        ("---\ndescription: x\nexposure: secret\n---", "line 3"),
        (&deep, "invalid front matter"),
        (&indented, "invalid front matter"),
        (&"x".repeat(600_000), "larger than 512 KiB"),
    ] {
        let error = parse_skill(text.as_bytes(), "a").unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_nearer_skill_shadows_the_farther() {
    let folder = Folder::new()
        .with("app/.claude/skills/lint/SKILL.md", skill("near"))
        .with(".agents/skills/lint/SKILL.md", skill("far"))
        .with(".agents/skills/team/recall/SKILL.md", skill("ours"))
        .with("me/.agents/skills/mail/SKILL.md", skill("home"));
    let skills = Skills::new().discover(folder.join("app")).home(folder.join("me"));

    let descriptions: Vec<_> = skills.list().skills.into_iter().map(|skill| skill.description).collect();
    assert_eq!(descriptions, ["near", "ours", "home"]);
    assert_eq!(
        diagnostics(&skills, &folder),
        [".agents/skills/lint/SKILL.md: shadowed by app/.claude/skills/lint/SKILL.md"]
    );

    let without_near = skills.rule(SkillRule::under(folder.join("app")).enabled(false));
    assert!(assemble(without_near, "$lint").suffix().unwrap().contains("Steps for far."));
}

#[cfg(unix)]
#[test]
fn loops_and_broken_links_cost_no_other_skill() {
    use std::os::unix::fs::symlink;

    let folder = Folder::new().with("good/SKILL.md", skill("good")).with("bad/SKILL.md", b"caf\xE9");
    symlink(&*folder, folder.join("again")).unwrap();
    symlink("knot", folder.join("knot")).unwrap();
    let skills = Skills::new().root(&*folder).root(folder.join("missing"));

    let found = diagnostics(&skills, &folder);
    assert_eq!(found[0], "bad/SKILL.md: invalid UTF-8 at byte 3");
    assert!(
        found.len() == 3 && found[1].starts_with("knot: ") && found[2].starts_with("missing: "),
        "{found:?}"
    );

    let assembly = assemble(skills, "$good $bad");
    assert_eq!(sources(&assembly), ["good"]);
    assert_eq!(folder.hide(&events(&assembly, "skill_skipped")[0]), format!("bad | broken | {}", found[0]));
}

#[test]
fn a_skill_is_injected_once_even_if_it_is_edited_and_a_new_conversation_sees_the_edit() {
    let folder = Folder::new().with("lint/SKILL.md", skill("one"));
    let assembler = assembler().skills(Skills::new().root(&*folder));
    let first = assembler.assemble("$lint and ${lint} in $HOME for $5, $unknown");
    let [InvokedSkill { name, fingerprint, text }] = &first.invoked_skills()[..] else { panic!("{first:?}") };
    assert_eq!((name.as_str(), first.suffix().as_ref()), ("lint", Some(text)));
    assert_eq!(
        folder.hide(text),
        "<skill name=\"lint\">\n[This skill's own files are in lint]\nSteps for one.\n</skill>"
    );
    assert_eq!(events(&first, "skill_invoked"), ["lint"]);

    folder.write("lint/SKILL.md", skill("two"));
    let in_view = &BTreeSet::from([fingerprint.clone()]);
    let request = TurnRequest {
        user: None,
        session: None,
        prompt: "$lint",
        tools: &[],
        in_view,
        with_standing: false,
        max_tokens: 999,
    };
    assert_eq!(events(&assembler.assemble_turn(request), "skill_skipped"), ["lint | already_in_view"]);
    assert!(assembler.assemble("$lint").suffix().unwrap().contains("Steps for two."));
}

#[test]
fn rules_disable_and_hide_and_the_later_one_wins() {
    let folder = ["a", "b", "c"]
        .iter()
        .fold(Folder::new(), |f, name| f.with(&format!("{name}/SKILL.md"), skill(name)));
    let skills = Skills::new()
        .root(&*folder)
        .rule(SkillRule::under(&*folder).exposure(Exposure::DirectOnly))
        .rule(SkillRule::named("a").exposure(Exposure::Global))
        .rule(toml::from_str("name = 'c'\nenabled = false").unwrap());
    let assembly = assemble(skills, "$b $c");

    assert!(
        folder.hide(assembly.head().unwrap()).ends_with("message.\n- a: a (file: a/SKILL.md)\n</skills>")
    );
    assert_eq!(sources(&assembly), ["b"]);
    assert_eq!(events(&assembly, "skill_skipped"), ["c | disabled | the rule for the name c"]);
}

#[test]
fn a_rule_that_could_do_nothing_is_refused() {
    for (text, cause) in [
        ("enabled = false", "needs `name` or `path`"),
        ("name = 'a'", "needs `enabled` or `exposure`"),
        ("name = 'a'\nenable = false", "unknown field `enable`"),
    ] {
        assert!(toml::from_str::<SkillRule>(text).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn the_index_shortens_descriptions_before_it_hides_skills() {
    let folder = Folder::new();
    (0..10).for_each(|n| folder.write(&format!("s{n}/SKILL.md"), skill(&"word ".repeat(100))));
    for (budget, counts) in [(2_000, "10 | 0"), (400, "10 | 0"), (130, "3 | 7"), (10, "0 | 10")] {
        let assembly = assemble(Skills::new().root(&*folder).index_budget(budget), "hello");
        assert_eq!(events(&assembly, "skill_index_rendered"), [counts]);
        assert!(assembly.blocks().iter().all(|index| index.tokens <= budget));
    }
}

#[test]
fn the_recall_skill_is_listed_only_for_an_agent_with_the_tools() {
    let assembler = assembler().skills(Skills::new());
    assert_eq!(assembler.assemble("hello").head(), None);

    let assembly = assembler.assemble_with_tools("$recall", &["mcp__pleat__pleat_search".to_owned()]);
    assert!(assembly.head().unwrap().contains("- recall: Gets back exact text"));
    assert!(assembly.suffix().unwrap().contains("`pleat_grep` with `handle` and `pattern`"));
}
