//! The page of `pleat replay --html`, in headless Chromium.

use pleat_testkit::{Browser, Dialect, HOSTILE, Transcript, code, json, log};

use crate::replay::PRICES;
use crate::sandbox::Sandbox;

fn open(browser: &mut Browser, sandbox: &Sandbox, args: &[&str]) -> serde_json::Value {
    let report = sandbox.run_args(&[&["replay", "--json", "--html", "page.html"], args].concat()).json();
    browser.open(&format!("file://{}", sandbox.path("page.html").display()));
    report
}

fn coding_session(model: &str, request: &str, modules: u64) -> Vec<u8> {
    let mut chat = Transcript::new(Dialect::Messages);
    chat.model(model).system("You are a coding agent.").user(request);
    for module in 0..modules {
        let (path, source) = (format!("src/part_{module}.rs"), code(module, 600));
        chat.exchange("Read", json!({"file_path": path}), format!("// {request}\n{source}"));
        chat.exchange("Bash", json!({"command": format!("cargo test part_{module}")}), log(module, 300));
    }
    chat.body()
}

#[pleat_testkit::needs(browser)]
#[test]
fn in_chromium_the_page_draws_each_policy_and_opens_its_folds() {
    let mut browser = Browser::start();
    let sandbox = Sandbox::new();
    sandbox.write("pleat.toml", PRICES).write("work.json", coding_session("priced", "Tidy each part.", 24));
    let report = open(&mut browser, &sandbox, &["work.json", "--window", "10k"]);
    let folds = report["recordings"][0]["policies"]["balanced"]["folds"].as_u64().unwrap() as usize;
    assert!(folds > 1);

    assert_eq!(browser.texts("figcaption b"), ["Context size", "Cumulative cost"]);
    assert_eq!((browser.texts("circle").len(), browser.texts(".fold").len()), (folds, folds));
    assert_eq!(browser.texts(".legend .own"), ["balanced", "balanced"]);
    browser.screenshot("replay-light");

    browser.click("label[for=tab-0-3]");
    assert_eq!(browser.texts(".legend .own"), ["thrifty", "thrifty"]);
    assert!(browser.texts("pre").is_empty());
    browser.click(":checked + label + .panel .plot a");
    assert!(browser.texts(".checkpoint pre")[0].contains("Tidy each part."));
    assert_eq!(browser.texts(".sides > :nth-child(2) summary bdi")[0].trim(), "Tidy each part.");
    browser.assert_sound();
    browser.screenshot("replay-fold");

    let paper = "getComputedStyle(document.body).backgroundColor";
    assert_eq!(browser.eval(paper), "rgb(247, 246, 242)");
    browser.show_as(360, 2200, "dark");
    assert_eq!(browser.eval(paper), "rgb(18, 22, 21)");
    browser.assert_sound();
    browser.screenshot("replay-narrow");
    browser.show_as(390, 800, "light");
    let beyond_the_screen =
        "[...document.querySelectorAll('td')].filter(td => td.getBoundingClientRect().right > 390)";
    assert_eq!(browser.eval(&format!("{beyond_the_screen}.length")), 0);
    assert_eq!(browser.texts("td[data-column='lines missed']").len(), 5);

    // The policy would hold even if text did get in as markup.
    let inject = "document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'})); typeof ran";
    assert_eq!(browser.eval(inject), "undefined");
}

#[pleat_testkit::needs(browser)]
#[test]
fn in_chromium_hostile_messages_titles_models_and_file_names_stay_text() {
    let mut browser = Browser::start();
    let (sandbox, name) = (Sandbox::new(), "\"><img id=owned src=x>.json");
    sandbox
        .write(name, coding_session(HOSTILE, HOSTILE, 12))
        .write("other.json", coding_session("m", "Hi.", 1));
    open(&mut browser, &sandbox, &[name, "other.json", "--window", "10k"]);
    browser.eval("document.querySelectorAll('details').forEach(part => part.open = true)");

    assert!(browser.texts("article h1")[0].starts_with(&HOSTILE[..60]));
    assert_eq!(browser.texts(".facts li")[..3], [name, "request body", HOSTILE]);
    assert!(browser.texts("pre").contains(&HOSTILE.to_owned()));
    browser.assert_sound();
    browser.screenshot("replay-many");
    browser.show_as(360, 800, "light");
    browser.assert_sound();
}
