//! Tokens, and who is let in.

use pleat_context::store::Store;
use pleat_context::{Error, Timestamp};
use pleat_proxy::{Access, Grant, StartError, TOKEN_HEADER, TokenStore};
use pleat_testkit::Dialect;

use crate::rig::{Ask, Rig, Setup, events, eventually, history, opening};

fn status_with(rig: &Rig, token: &str) -> u16 {
    rig.request(&opening(Dialect::Chat)).header(TOKEN_HEADER, token).answer().status()
}

#[test]
fn once_a_token_exists_everything_but_health_and_readiness_needs_one() {
    let rig = Rig::start();
    assert_eq!(status_with(&rig, &rig.token_for("ada")), 200);
    assert_eq!((rig.send(&opening(Dialect::Chat)).status(), status_with(&rig, "pleat_wrong")), (401, 401));
    for path in ["/v1/models", "/_pleat/", "/_pleat/events", "/_pleat/metrics", "/_pleat/mcp"] {
        assert_eq!(rig.get(path).answer().status(), 401, "{path}");
    }
    assert_eq!(["/_pleat/health", "/_pleat/ready"].map(|path| rig.get(path).answer().status()), [200, 200]);
    assert_eq!((rig.provider.calls(), rig.provider.other_requests().len()), (1, 0));
}

#[test]
fn a_token_is_neither_forwarded_nor_stored() {
    let rig = Rig::start();
    let token = rig.token_for("ada");
    status_with(&rig, &token);
    rig.get("/v1/models").header(TOKEN_HEADER, &token).answer();
    for request in [rig.provider.last_request(), rig.provider.other_requests().remove(0)] {
        assert!(!format!("{:?}", request.headers).contains(&token));
    }
    for note in rig.store.notes("", Timestamp(0)).unwrap() {
        assert!(!(note.key + &String::from_utf8_lossy(&note.value)).contains(&token[6..]));
    }
}

#[test]
fn tenants_share_no_fold_and_no_handle() {
    let rig = Rig::start();
    let chat = history(Dialect::Chat, 16);
    let [ada, bob] =
        ["ada", "bob"].map(|tenant| rig.request(&chat).header(TOKEN_HEADER, rig.token_for(tenant)).answer());
    assert!(ada.folded() && bob.folded());
    let find =
        |tenant| rig.proxy.engine().for_tenant(tenant).archive().resolve(Some(ada.header("x-pleat-handle")));
    assert_eq!(find("ada").unwrap(), ada.header("x-pleat-conversation"));
    assert!(matches!(find("bob"), Err(Error::UnknownHandle(_))));
    assert_eq!(rig.request(&chat).header(TOKEN_HEADER, rig.token_for("ada")).answer().action(), "replay");
}

#[test]
fn a_revocation_reaches_every_replica_and_ends_event_streams() {
    let rig = Rig::start();
    let (token, replica) = (rig.token_for("ada"), rig.replica().start());
    let watching = events(replica.get("/_pleat/events").header(TOKEN_HEADER, &token));
    assert_eq!(status_with(&rig, &token), 200);

    let tokens = TokenStore(&*rig.store);
    tokens.revoke(&tokens.list().unwrap()[0].id).unwrap();
    assert_eq!(watching.count(), 0);
    eventually(|| status_with(&rig, &token) == 401 && status_with(&replica, &token) == 401);
}

#[test]
fn tokens_stay_in_force_while_the_store_is_down() {
    let rig = Rig::start();
    let token = rig.token_for("ada");
    assert_eq!(status_with(&rig, &token), 200);
    rig.store.fail_when(|_| true);
    assert_eq!((status_with(&rig, "pleat_wrong"), status_with(&rig, &token)), (401, 200));
    assert_eq!(rig.send(&opening(Dialect::Chat)).status(), 401);
}

#[test]
fn events_are_scoped_to_the_tenant() {
    let rig = Rig::start();
    let (ada, bob) = (rig.token_for("ada"), rig.token_for("bob"));
    let mut watching = events(rig.get("/_pleat/events").header(TOKEN_HEADER, &bob));
    rig.request(&history(Dialect::Chat, 16)).header(TOKEN_HEADER, ada).answer();
    rig.request(&opening(Dialect::Messages)).header(TOKEN_HEADER, bob).answer();
    assert_eq!(watching.next().unwrap()["dialect"], "messages");
}

#[test]
fn a_tenant_reads_its_own_metrics_and_only_an_operator_the_totals() {
    let rig = Rig::start();
    let (ada, bob) = (rig.token_for("ada"), rig.token_for("bob"));
    let grant = Grant { tenant: "ops".to_owned(), created: Timestamp(0), all_metrics: true };
    let (operator, _) = TokenStore(&*rig.store).issue(grant).unwrap();
    rig.request(&history(Dialect::Chat, 16)).header(TOKEN_HEADER, &ada).answer();
    rig.get("/_pleat/nothing").header(TOKEN_HEADER, &ada).answer();
    rig.request(&opening(Dialect::Messages)).header(TOKEN_HEADER, &bob).answer();
    assert_eq!(status_with(&rig, "pleat_wrong"), 401);

    let series =
        ["dialect=\"chat\"", "pleat_folds_total{", "\"404\"", "dialect=\"messages\"", "\"401\"", "in_flight"];
    let seen_by = |token: &str| {
        let metrics = rig.get("/_pleat/metrics").bearer_auth(token).answer().text();
        series.map(|series| metrics.contains(series))
    };
    assert_eq!(seen_by(&ada), [true, true, true, false, false, false]);
    assert_eq!(seen_by(&bob), [false, false, false, true, false, false]);
    assert_eq!(seen_by(&operator), [true; 6]);
}

#[test]
fn authorization_holds_a_token_on_pleats_own_routes_only() {
    let rig = Rig::start();
    let token = rig.token_for("ada");
    assert_eq!(rig.get("/_pleat/metrics").basic_auth("anyone", Some(&token)).answer().status(), 200);
    assert_eq!(rig.get("/_pleat/metrics").bearer_auth(&token).answer().status(), 200);
    assert!(rig.get("/_pleat/").answer().header("www-authenticate").starts_with("Basic "));

    let relayed = rig.get("/v1/models").basic_auth("anyone", Some(&token)).answer();
    assert_eq!((relayed.status(), relayed.header("www-authenticate")), (401, ""));
}

#[test]
fn a_private_proxy_ignores_the_stores_tokens() {
    let rig = Rig::start();
    rig.token_for("ada");
    let private = rig.replica().with(|settings| settings.access = Access::Private).start();
    assert_eq!(private.send(&opening(Dialect::Chat)).status(), 200);
}

#[test]
fn listening_beyond_loopback_needs_a_token_or_plain_words() {
    // An address that is reserved for documentation: no machine has it, so nothing is ever exposed.
    let start = |setup: Setup, access| {
        let setup = setup.with(|settings| settings.listen = ([192, 0, 2, 1], 0).into());
        setup.with(|settings| settings.access = access).try_start().err()
    };
    assert!(matches!(start(Setup::new(), Access::Guarded), Some(StartError::Unguarded(_))));
    assert!(!matches!(start(Setup::new(), Access::OpenUntilTokens), Some(StartError::Unguarded(_))));

    let rig = Rig::start();
    rig.token_for("ada");
    assert!(!matches!(start(rig.replica(), Access::Guarded), Some(StartError::Unguarded(_))));
    assert!(matches!(start(rig.replica(), Access::Private), Some(StartError::Unguarded(_))));
}

#[test]
fn on_loopback_a_foreign_host_or_origin_is_refused() {
    let rig = Setup::new().with(|settings| settings.allowed_hosts = vec!["pleat.test".to_owned()]).start();
    for (path, header, value, status) in [
        ("/v1/models", "host", "evil.test", 403),
        ("/v1/models", "host", "127.0.0.1.evil.test", 403),
        ("/_pleat/health", "host", "evil.test", 403),
        ("/v1/models", "origin", "https://evil.test", 403),
        ("/v1/models", "origin", "null", 403),
        ("/_pleat/metrics", "origin", "http://localhost:3000", 403),
        ("/_pleat/metrics", "origin", &rig.proxy.url(), 200),
        ("/v1/models", "origin", "http://localhost:3000", 200),
        ("/v1/models", "host", "[::1]:80", 200),
        ("/v1/models", "host", "pleat.test:8443", 200),
    ] {
        assert_eq!(rig.get(path).header(header, value).answer().status(), status, "{path} {header}: {value}");
    }
}

#[test]
fn a_user_shares_no_decisions_and_is_not_named_upstream() {
    let (rig, chat) = (Rig::start(), history(Dialect::Chat, 40));
    let of = |user: &str| rig.request(&chat).header("x-pleat-user", user.as_bytes()).answer();
    assert!(of("ann").folded() && !of("ann").folded() && of("björn").folded() && rig.send(&chat).folded());
    assert_eq!(rig.provider.agent_requests()[0].header("x-pleat-user"), None);
}
