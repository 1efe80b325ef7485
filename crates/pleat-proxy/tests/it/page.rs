//! The live page at `/_pleat/`.

use pleat_context::NewItem;
use pleat_proxy::TOKEN_HEADER;
use pleat_testkit::{Browser, Dialect, HOSTILE, Transcript};

use crate::rig::{Ask, Rig, TASK, history, opening};

fn only_conversation(rig: &Rig, tenant: &str) -> String {
    rig.proxy.engine().for_tenant(tenant).archive().resolve(None).unwrap()
}

fn encoded(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}

#[test]
fn the_page_is_served_under_a_policy_and_never_cached() {
    let page = Rig::start().get("/_pleat/").answer();
    assert_eq!((page.status(), page.header("cache-control")), (200, "no-store"));
    let policy = page.header("content-security-policy");
    assert!(
        policy.starts_with("default-src 'none'; style-src 'sha256-")
            && policy.ends_with("frame-ancestors 'none'")
    );
    assert!(page.text().contains("There are none yet."));
}

#[test]
fn a_tenant_sees_nothing_of_another_by_list_id_handle_or_search() {
    let rig = Rig::start();
    let (ours, theirs) = (rig.token_for("ours"), rig.token_for("theirs"));
    let sent = rig.request(&history(Dialect::Chat, 20)).header(TOKEN_HEADER, &ours).answer();
    let (id, handle) = (only_conversation(&rig, "ours"), sent.header("x-pleat-handle"));

    let queries = [
        String::new(),
        "q=nightly".into(),
        format!("conversation={id}"),
        format!("handle={handle}"),
        format!("q={handle}"),
    ];
    for (query, status) in queries.iter().zip([200, 200, 404, 404, 404]) {
        let ask = || rig.get(&format!("/_pleat/?{query}"));
        assert!(ask().header(TOKEN_HEADER, &ours).answer().text().contains(TASK), "{query}");
        let other = ask().header(TOKEN_HEADER, &theirs).answer();
        assert_eq!((other.status(), other.text().contains(TASK)), (status, false), "{query}");
        assert_eq!(ask().answer().status(), 401);
    }
}

#[test]
fn a_bad_query_gets_a_page_that_names_the_cause_as_text() {
    let rig = Rig::start();
    rig.send(&opening(Dialect::Chat));
    let (id, hostile) = (only_conversation(&rig, ""), encoded(HOSTILE));
    for (query, status, words) in [
        (format!("conversation={hostile}"), 404, "there is no conversation"),
        (format!("handle={hostile}"), 400, "handle"),
        (format!("conversation={id}&fold=99"), 400, "has no fold at call 99"),
        (format!("skip={hostile}"), 400, "invalid digit"),
        (format!("q={hostile}&skip={}", u32::MAX), 200, "Nothing matches."),
    ] {
        let page = rig.get(&format!("/_pleat/?{query}")).answer();
        assert_eq!(page.status(), status, "{query}");
        assert!(page.text().contains(words) && !page.text().contains("<script"), "{}", page.text());
    }
}

#[pleat_testkit::needs(browser)]
#[test]
fn in_chromium_a_reader_goes_from_the_list_to_a_fold_its_originals_and_a_search() {
    let Some(mut browser) = Browser::start() else { return };
    let (rig, mut chat) = (Rig::start(), opening(Dialect::Messages));
    rig.work(chat.model("claude-sonnet-4-5").moving_cache_mark(), 26);
    rig.send(chat.tool("search"));

    browser.open(&format!("{}/_pleat/", rig.proxy.url()));
    assert_eq!(browser.texts("tbody th"), [TASK]);
    browser.screenshot("live-list");
    browser.follow("tbody a");
    assert_eq!(browser.texts("figcaption b"), ["Context size", "Cumulative cost"]);
    let causes = browser.texts("td.words");
    assert_eq!(causes[..2], ["a fold", "pleat"]);
    assert!(causes[causes.len() - 2].contains("the tools changed"), "{causes:?}");
    browser.screenshot("live-conversation");

    browser.follow(".fold a");
    assert!(browser.texts(".checkpoint pre")[0].contains(TASK));
    browser.follow(".sides > :nth-child(2) a");
    assert_eq!(browser.texts("pre"), [TASK]);

    browser.eval("document.querySelector('[name=q]').value = 'make step2'");
    browser.follow("button");
    assert!(browser.texts(".hits > li > a")[0].contains("make step2"));
    browser.screenshot("live-search");
    browser.assert_sound();
    assert!(rig.provider.other_requests().is_empty(), "the browser asked the upstream for something");
}

#[pleat_testkit::needs(browser)]
#[test]
fn in_chromium_hostile_messages_titles_models_ids_and_queries_stay_text() {
    let Some(mut browser) = Browser::start() else { return };
    let (rig, mut chat) = (Rig::start(), Transcript::new(Dialect::Chat));
    rig.work(chat.model(HOSTILE).tool("bash").user(HOSTILE), 14);
    let (sent, id) = (only_conversation(&rig, ""), format!("&q=#{}", &HOSTILE[..50]));
    rig.proxy.engine().conversation(&id, Dialect::Chat).unwrap().append(NewItem::user(HOSTILE)).unwrap();

    browser.show_as(360, 800, "dark");
    let open = |browser: &mut Browser, query: &str| {
        browser.open(&format!("{}/_pleat/?{query}", rig.proxy.url()));
        browser.assert_sound();
    };
    open(&mut browser, "");
    browser.follow("tbody a[href*='%26']");
    assert_eq!(browser.texts(".facts li")[0], id);
    browser.assert_sound();

    open(&mut browser, &format!("conversation={sent}"));
    assert_eq!(browser.texts(".facts li")[1], HOSTILE);
    browser.follow(".fold a");
    browser.assert_sound();

    open(&mut browser, &format!("q={}&conversation={}", encoded(HOSTILE), encoded(&id)));
    assert_eq!(browser.eval("document.querySelector('[name=q]').value"), HOSTILE);
    browser.follow(".hits a");
    assert_eq!(browser.texts("pre"), [HOSTILE]);
    browser.assert_sound();
}
