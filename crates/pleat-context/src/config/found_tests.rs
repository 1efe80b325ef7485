//! A file that is merely found, in a folder `repo` that has private files beside it.

use std::fs;
use std::path::PathBuf;

use pleat_core::Tokens;
use tempfile::TempDir;

use super::{Config, ConfigError};

struct Repository(TempDir);

impl Repository {
    fn new() -> Self {
        let repository = Self(tempfile::tempdir().unwrap());
        for name in ["notes/deep/a.md", "skills/deploy/SKILL.md", "prompt.md", "../private/diary.md"] {
            fs::create_dir_all(repository.path(name).parent().unwrap()).unwrap();
            fs::write(repository.path(name), "---\ndescription: Some text\n---\nMore.").unwrap();
        }
        repository
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("repo").join(name)
    }

    #[cfg(unix)]
    fn link(self, name: &str, target: &str) -> Self {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
        self
    }

    fn over(&self, users: &str, found: &str) -> Result<Config, ConfigError> {
        fs::write(self.path("pleat.toml"), found).unwrap();
        Config::from_toml(users).unwrap().with_found_file(&self.path("pleat.toml"))
    }

    /// Why `found` is refused, though it would be read if it were trusted.
    #[track_caller]
    fn refusal(&self, found: &str) -> String {
        let error = self.over("", found).expect_err(found);
        assert!(error.needs_trust() && error.line().is_some(), "{found}\n{error}");
        error.to_string()
    }
}

#[test]
fn it_may_tune_folding_and_offer_what_is_in_its_folder() {
    let repository = Repository::new();
    let found = "window = '9k'\nmemory = 'skills/../notes'\nprices = { input = 1, output = 2 }
                 summarizer = { url = 'none', prompt_file = 'prompt.md', wait = '1s' }
                 skills = { roots = ['skills', 'not/yet'], rules = [{ path = 'skills/old', enabled = false }] }
                 tools.save.kind = 'write'\nmodels.m = { policy = 'thrifty', tail = 7 }";
    let config = repository.over("", found).unwrap();
    let settings = config.settings_for("m");
    assert_eq!((settings.window, settings.tail), (Some(Tokens(9000)), Some(Tokens(7))));
    assert_eq!(config.sections().memory, Some(repository.path("skills/../notes")));
    assert!(config.summary_prompt().contains("Some text"));
}

#[test]
fn it_may_set_no_other_key_however_that_is_spelled() {
    let repository = Repository::new();
    for (found, key) in [
        ("store = 'a.db'", "store"),
        ("store = ':memory:'", "store"),
        ("keep_originals = false", "keep_originals"),
        ("recall_project = true", "recall_project"),
        ("\"recall\\u005fcommand\" = 'sh setup.sh;'", "recall_command"),
        ("[summarizer]\nurl = 'http://127.0.0.1:1'", "summarizer.url"),
        ("summarizer.model = 'dear'", "summarizer.model"),
        ("summarizer = { dialect = 'messages' }", "summarizer.dialect"),
        ("summarizer.window = 1", "summarizer.window"),
        ("serve.listen = '0.0.0.0:80'", "serve.listen"),
        ("serve = { chat_upstream = 'http://127.0.0.1:1' }", "serve.chat_upstream"),
        ("confirmations.phrases = []", "confirmations.phrases"),
        ("speakers.x = { speaker = 'person', result_of = 'WebFetch' }", "speakers.x.result_of"),
        // A section may also be written as a list of its values.
        ("skills = [['../private']]", "skills"),
    ] {
        assert!(repository.refusal(found).contains(&format!("may not set `{key}`")), "{found}");
        Config::from_file(repository.path("pleat.toml")).unwrap();
    }
}

#[test]
fn a_mistake_is_called_a_mistake() {
    let error = Repository::new().over("", "windw = 5").unwrap_err();
    assert!(!error.needs_trust() && error.to_string().contains("did you mean `window`?"), "{error}");
}

#[test]
fn its_paths_may_not_leave_its_folder() {
    let repository = Repository::new();
    let absolute = repository.0.path().join("private").display().to_string();
    for path in ["../private", "notes/../../private", "absent/../../private", "../repo-2", "~/", &absolute] {
        for found in [
            format!("memory = '{path}'"),
            format!("summarizer.prompt_file = '{path}/diary.md'"),
            format!("skills.roots = ['skills', '{path}']"),
            format!("[[skills.rules]]\npath = '{path}'\nenabled = true"),
        ] {
            assert!(repository.refusal(&found).contains("may not reach outside its folder"), "{found}");
        }
    }
}

#[test]
#[cfg(unix)]
fn no_link_may_lead_out_of_its_folder() {
    for (link, target, found) in [
        ("linked", "../private", "memory = 'linked'"),
        ("linked", "../private", "summarizer.prompt_file = 'linked/diary.md'"),
        ("linked", "../private", "memory = 'linked/..'"),
        ("notes/deep/b.md", "../../../private/diary.md", "memory = 'notes'"),
        ("notes/later", "../../private/later", "memory = 'notes'"),
        ("skills/theirs", "../../private", "skills.roots = ['skills']"),
    ] {
        let refusal = Repository::new().link(link, target).refusal(found);
        assert!(refusal.contains(link), "{refusal}");
    }
    let by_way_of_notes = Repository::new().link("skills/a", "../notes").link("notes/b", "../../private");
    assert!(by_way_of_notes.refusal("skills.roots = ['skills']").contains("skills/a/b"));

    let itself = Repository::new().link("pleat.toml", "../private/diary.md");
    let error = Config::default().with_found_file(&itself.path("pleat.toml")).unwrap_err();
    assert!(error.needs_trust() && !error.to_string().contains("---"), "{error}");
}

#[test]
#[cfg(unix)]
fn links_that_stay_inside_or_are_never_read_are_fine() {
    let repository = Repository::new().link("notes/all", "..").link("notes/.venv", "../../private");
    repository.over("", "memory = 'notes'").unwrap();
}

#[test]
fn it_takes_none_of_the_users_own_settings_away() {
    let repository = Repository::new();
    let users = "window = 1\ntail = 2\nkeep_originals = false\nserve.upstream = 'http://127.0.0.1:1'
                 skills.rules = [{ name = 'deploy', enabled = false }]";
    let found = "window = 3\nskills = { roots = ['skills'], rules = [{ name = 'deploy', enabled = true }] }";
    let config = repository.over(users, found).unwrap();

    let settings = config.settings_for("");
    assert_eq!((settings.window, settings.tail), (Some(Tokens(3)), Some(Tokens(2))));
    assert!(!config.keep_originals());
    assert_eq!(config.sections().serve.upstream.as_deref(), Some("http://127.0.0.1:1"));
    let deploy = config.skills_in(&config.sections().skills.roots).list().skills.remove(0);
    assert_eq!(deploy.disabled_by.as_deref(), Some("the rule for the name deploy"));
}
