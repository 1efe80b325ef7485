//! The live page at `/_pleat/`.

use pleat_context::{Config, Engine, NewItem, PrepareOptions, store};
use pleat_proxy::TOKEN_HEADER;
use pleat_testkit::postgres::Postgres;
use pleat_testkit::{Browser, Dialect, Fault, HOSTILE, Transcript, json, log};

use crate::rig::{Ask, Rig, Setup, TASK, history, opening, provider};
use crate::watched_store::WatchedStore;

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
        (format!("by={hostile}"), 400, "unknown variant"),
        (format!("conversation={id}&calls={}", u32::MAX), 200, "answered"),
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
    let mut browser = Browser::start();
    let (rig, mut chat) = (Rig::start(), opening(Dialect::Messages));
    rig.work(chat.model("claude-sonnet-4-5").moving_cache_mark(), 26);
    rig.send(chat.tool("search"));

    browser.open(&format!("{}/_pleat/", rig.proxy.url()));
    assert_eq!(browser.texts("tbody th"), [TASK]);
    browser.screenshot("live-list");
    browser.follow("tbody a");
    assert_eq!(browser.texts("figcaption b"), ["Context size", "Cumulative cost"]);
    let causes = browser.texts(".breaks td.words");
    assert_eq!(causes[..2], ["a fold", "pleat"]);
    assert!(causes[causes.len() - 2].contains("the tools changed"), "{causes:?}");
    browser.screenshot("live-conversation");

    browser.follow(".fold a");
    assert!(browser.texts(".checkpoint pre")[0].contains(TASK));
    browser.follow(".sides > :nth-child(2) a");
    assert_eq!(browser.texts("pre"), [TASK]);

    browser.eval("document.querySelector('[name=q]').value = 'make step21'");
    browser.follow("button");
    assert!(browser.texts(".hits > li > a")[0].contains("make step21"));
    browser.screenshot("live-search");
    browser.follow(".hits a");
    assert_eq!(browser.texts("mark")[..2], ["make", "step21"]);
    assert_eq!(browser.texts("mark:target"), ["make"]);
    browser.follow("[rel=next]");
    assert!(browser.texts("pre")[0].contains(log(21, 900).lines().next().unwrap()));
    browser.follow("[rel=prev]");
    assert!(browser.texts("pre")[0].contains("make step21"));
    browser.assert_sound();
    assert!(rig.provider.other_requests().is_empty(), "the browser asked the upstream for something");
}

#[pleat_testkit::needs(browser)]
#[test]
fn in_chromium_hostile_messages_titles_models_ids_and_queries_stay_text() {
    let mut browser = Browser::start();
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

fn priced_opening() -> Transcript {
    let mut chat = opening(Dialect::Messages);
    chat.model("claude-sonnet-4-5");
    chat
}

fn open_latest(browser: &mut Browser, rig: &Rig) {
    browser.open(&format!("{}/_pleat/?conversation={}", rig.proxy.url(), only_conversation(rig, "")));
}

#[pleat_testkit::needs(browser, postgres)]
#[test]
fn in_chromium_on_postgres_every_miss_cap_failure_and_unknown_cost_is_shown() {
    let (mut browser, postgres) = (Browser::start(), Postgres::start());
    let store = WatchedStore::around(store::open(&postgres.url()).unwrap());
    let (rig, mut chat) = (Setup::sharing(provider().serve().into(), store).start(), priced_opening());
    rig.work(chat.moving_cache_mark(), 3);
    rig.send(chat.assistant("Found it.").user("Fix it."));
    rig.send(chat.clone().assistant("Fixed.").user("Now test it."));
    rig.send(chat.assistant("Fixed.").user("Now ship it."));
    rig.provider.expire_cache();
    rig.send(chat.exchange("bash", json!({"command": "ship"}), log(1, 5_000)));
    rig.provider.queue_fault(Fault::Status(429));
    rig.send(chat.assistant("Shipped.").user("Thanks."));
    rig.send(chat.model("home-made"));

    open_latest(&mut browser, &rig);
    let edited = "the previous turn was edited, or was a side request";
    assert_eq!(browser.texts(".breaks td:nth-child(2)"), [edited, "cause unknown", "the model changed"]);
    assert_eq!(browser.texts(".calls .warning .words"), ["failed with HTTP 429"]);
    assert_eq!(browser.texts(".left-out"), ["The costs leave out 1 call to a model without prices."]);
    browser.screenshot("live-misses");
    browser.follow(".caps a");
    assert_eq!(browser.texts("pre"), [log(1, 5_000)]);

    rig.work(&mut priced_opening().user("And the weekly one.").clone(), 4);
    open_latest(&mut browser, &rig);
    assert!(browser.texts(".breaks td.words").contains(&"the client sets no cache marks".to_owned()));

    browser.open(&format!("{}/_pleat/", rig.proxy.url()));
    let totals = rig.proxy.engine().archive().totals_of(&only_conversation(&rig, "")).unwrap();
    assert!(browser.texts("tbody tr:first-child td").contains(&pleat_page::dollars(totals.cost.unwrap())));
    browser.screenshot("live-costs");
    browser.follow("a[href$=model]");
    assert_eq!(browser.texts(".bars bdi"), ["claude-sonnet-4-5", "home-made"]);
    browser.show_as(390, 800, "light");
    browser.screenshot("live-costs-narrow");
    browser.assert_sound();
}

#[pleat_testkit::needs(browser)]
#[test]
fn in_chromium_a_loss_is_called_a_loss_and_shadow_mode_shows_what_it_would_have_cost() {
    let mut browser = Browser::start();
    for (shadow, label) in [(false, "Lost"), (true, "Would have lost")] {
        let (rig, mut chat) =
            (Setup::new().with(|settings| settings.shadow = shadow).start(), priced_opening());
        rig.work(chat.moving_cache_mark(), 7);
        // A fold just before the end has no time to pay.
        rig.proxy.engine().archive().order_fold(&only_conversation(&rig, ""), None).unwrap();
        rig.work(&mut chat, 1);

        open_latest(&mut browser, &rig);
        assert_eq!(browser.texts(".figures div:has(.warning) dt"), [label]);
        assert_eq!(browser.texts("figcaption b"), ["Context size", "Cumulative cost"]);
        browser.open(&format!("{}/_pleat/", rig.proxy.url()));
        assert!(browser.texts("td.warning")[0].contains(" lost"));
    }
}

#[pleat_testkit::needs(browser)]
#[test]
fn in_chromium_the_first_of_many_folds_and_every_item_of_it_can_be_reached() {
    let mut browser = Browser::start();
    let rig = Setup::new()
        .engine(Engine::builder().config(Config::from_toml("window = 100000\ntail = 50").unwrap()))
        .start();
    let mut chat = opening(Dialect::Chat);
    for step in 0..165 {
        chat.exchange("bash", json!({"command": format!("make step{step}")}), log(step, 60));
        if step >= 100 {
            rig.proxy.engine().prepare_with(chat.body(), &PrepareOptions::new().force()).unwrap();
        }
    }
    open_latest(&mut browser, &rig);
    assert_eq!(
        (browser.texts("#folds span"), browser.texts("circle").len()),
        (vec!["6 to 65 of 65".to_owned()], 65)
    );
    browser.follow("#folds + nav [rel=prev]");
    browser.follow(".fold a");
    assert_eq!(browser.texts(".fold[open] > summary > b"), ["Call 1"]);
    browser.click(".gap summary");
    assert!(browser.texts(".gap li").iter().any(|line| line.contains("make step50")));
    browser.screenshot("live-gap");
    browser.follow(".gap a");
    browser.assert_sound();
}
