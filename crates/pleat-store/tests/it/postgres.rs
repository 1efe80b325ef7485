//! PostgreSQL: migrations, outages, async callers and TLS.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use pleat_store::{PostgresStore, Store, StoreError};
use pleat_testkit::postgres::Postgres;

use crate::build::*;

#[track_caller]
fn refusal(url: &str) -> String {
    let error = PostgresStore::connect(url).unwrap_err();
    let password = url.split([':', '@']).nth(2).unwrap();
    assert!(!format!("{error} {error:?}").contains(password), "{error:?}");
    error.to_string()
}

#[pleat_testkit::needs(postgres)]
#[test]
fn replicas_migrate_once_and_refuse_what_they_cannot_read() {
    let server = Postgres::start();
    let url = server.fresh_database();
    winners(|n| {
        fill(&*pleat_store::open(&url).unwrap(), &n.to_string(), &["held once"]);
        true
    });
    assert_eq!(
        server.sql(&url, "SELECT count(*), (SELECT count(*) FROM pleat.blobs) FROM pleat.entries"),
        "8|1"
    );

    server.sql(&url, "UPDATE pleat.store_format SET version = 99");
    assert_eq!(refusal(&url), "the store has format 99, but this pleat reads formats up to 2: upgrade pleat");
    server.sql(&server.url(), "CREATE SCHEMA pleat; CREATE TABLE pleat.skirts ()");
    assert!(refusal(&server.url()).ends_with("is not a pleat store: it holds other tables"));
    assert!(refusal(&url.replace('@', "wrong@")).contains("password authentication failed"));
}

#[pleat_testkit::needs(postgres)]
#[test]
fn owning_an_empty_schema_is_all_the_right_that_a_store_needs() {
    let server = Postgres::start();
    server.sql(&server.url(), "CREATE ROLE ann LOGIN PASSWORD 'secret'");
    let url = format!("postgres://ann:secret@{}", server.url().split_once('@').unwrap().1);
    assert!(refusal(&url).contains("permission denied"));
    server.sql(&server.url(), "CREATE SCHEMA pleat AUTHORIZATION ann");
    let store = PostgresStore::connect(&url).unwrap();
    fill(&store, "a", &["text"]);
    assert!(store.forget(&key("a"), None).unwrap());
}

#[pleat_testkit::needs(postgres)]
#[test]
fn a_store_outlives_a_restart_and_a_lock() {
    let server = Postgres::start();
    let store = PostgresStore::connect(&server.url()).unwrap();
    fill(&store, "a", &["before"]);
    assert_eq!(winners(|_| found(&store, "before") == ["0"]), 8);
    server.restart();
    assert_eq!(store.stored_bytes().unwrap(), 6);
    fill(&store, "b", &["after"]);

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (other, socket) =
        runtime.block_on(tokio_postgres::connect(&server.url(), tokio_postgres::NoTls)).unwrap();
    runtime.spawn(socket);
    runtime.block_on(other.batch_execute("BEGIN; SELECT FROM pleat.conversations FOR UPDATE")).unwrap();
    let write = [change("a", 2, |_| ())];
    assert!(store.commit(&write).unwrap_err().to_string().contains("lock timeout"));
    assert_eq!(store.conversation(&key("a")).unwrap().unwrap().updated.0, 1);
    runtime.block_on(other.batch_execute("ROLLBACK")).unwrap();
    store.commit(&write).unwrap();
}

#[pleat_testkit::needs(postgres)]
#[test]
fn a_reader_who_follows_the_numbers_misses_no_send_that_commits_out_of_turn() {
    let server = Postgres::start();
    let store = PostgresStore::connect(&server.url()).unwrap();
    store.commit(&[talk("first", 0, 0), create("locked", 1, |_| ())]).unwrap();
    let mut seen = Vec::<pleat_store::StoredSend>::new();
    let mut follow = || {
        seen.extend(store.sends_after("", seen.last().map_or(0, |send| send.sequence), 9).unwrap());
        seen.iter().map(|send| send.conversation.id.clone()).collect::<Vec<_>>()
    };

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (other, socket) =
        runtime.block_on(tokio_postgres::connect(&server.url(), tokio_postgres::NoTls)).unwrap();
    runtime.spawn(socket);
    runtime.block_on(other.batch_execute("BEGIN; SELECT FROM pleat.conversations FOR UPDATE")).unwrap();
    std::thread::scope(|scope| {
        // This draws its number, and then waits for the lock.
        let slow = scope.spawn(|| store.commit(&[talk("slow", 0, 0), change("locked", 2, |_| ())]));
        let waiting = "SELECT pid FROM pg_locks WHERE NOT granted";
        while !slow.is_finished() && server.sql(&server.url(), waiting).is_empty() {}
        store.commit(&[talk("quick", 0, 0)]).unwrap();
        assert_eq!(follow(), ["first"]);
        runtime.block_on(other.batch_execute("ROLLBACK")).unwrap();
        slow.join().unwrap().unwrap();
    });
    assert_eq!(follow(), ["first", "slow", "quick"]);
}

#[pleat_testkit::needs(postgres)]
#[test]
fn the_size_is_near_what_the_server_reports_for_a_store_that_has_lost_nothing() {
    let server = Postgres::start();
    for (conversations, items, bytes) in [(200, 10, 200), (20, 10, 20_000)] {
        let url = server.fresh_database();
        let store = PostgresStore::connect(&url).unwrap();
        let on_disk = || -> f64 {
            let size = "SELECT sum(pg_total_relation_size(oid)) FROM pg_class
                        WHERE relnamespace = 'pleat'::regnamespace AND relkind = 'r'";
            server.sql(&url, size).parse().unwrap()
        };
        let empty = on_disk();
        (0..conversations).for_each(|n| store.commit(&[talk(&n.to_string(), items, bytes)]).unwrap());
        let ratio = store.used_bytes().unwrap() as f64 / (on_disk() - empty);
        assert!((0.8..1.2).contains(&ratio), "{ratio}");
    }
}

#[pleat_testkit::needs(postgres)]
#[test]
fn a_conflict_at_either_end_of_a_long_commit_undoes_all_of_it() {
    let server = Postgres::start();
    let store = PostgresStore::connect(&server.url()).unwrap();
    let long = create("a", 1, |w| w.entries = (0..1100).map(|n| artifact(&n.to_string(), "text")).collect());
    let conflict = change("missing", 1, |_| ());
    for writes in [[long.clone(), conflict.clone()], [conflict, long]] {
        assert!(matches!(store.commit(&writes), Err(StoreError::Conflict)));
        assert_eq!(store.stored_bytes().unwrap(), 0);
    }
    fill(&store, "a", &["text"]);
}

#[pleat_testkit::needs(postgres)]
#[test]
fn a_store_may_be_used_and_dropped_inside_another_runtime() {
    let server = Postgres::start();
    let work = |url: String| {
        let store = PostgresStore::connect(&url).unwrap();
        fill(&store, "a", &vec!["text"; 300]);
        store.stored_bytes().unwrap()
    };
    let [first, second] = [server.url(), server.fresh_database()];
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        assert_eq!(tokio::spawn(async move { work(first) }).await.unwrap(), 4);
        assert_eq!(tokio::task::spawn_blocking(move || work(second)).await.unwrap(), 4);
    });
}

#[test]
fn a_server_that_never_answers_is_an_error() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    assert_eq!(
        refusal(&format!("postgres://ann:secret@{address}/log?connect_timeout=1")),
        format!(
            "cannot open the store at postgres://ann@{address}/log: \
             no connection to PostgreSQL: the server did not answer in time"
        )
    );
}

#[pleat_testkit::needs(postgres, openssl)]
#[test]
fn tls_checks_as_much_as_sslmode_asks() {
    let server = Postgres::start();
    let folder = certificates();
    let file = |name: &str| folder.path().join(name);
    let serve = |name| {
        let [certificate, key] = ["crt", "key"].map(|end| fs::read(file(name).with_extension(end)).unwrap());
        server.require_tls(&certificate, &key);
    };
    let plain = |mode| format!("{}?sslmode={mode}", server.url());
    let url = |mode, root| format!("{}&sslrootcert={}", plain(mode), file(root).display());
    let works = |url: String| assert_eq!(PostgresStore::connect(&url).unwrap().stored_bytes().unwrap(), 0);
    assert!(refusal(&plain("require")).contains("server does not support TLS"));

    serve("server");
    [plain("prefer"), plain("require"), url("verify-full", "issuer.crt")].into_iter().for_each(works);
    assert!(refusal(&plain("disable")).contains("no encryption"));
    assert!(refusal(&url("verify-ca", "missing.crt")).contains("missing.crt"));
    for mode in ["require", "verify-ca", "verify-full"] {
        assert!(refusal(&url(mode, "stranger.crt")).contains("UnknownIssuer"));
    }

    serve("stranger");
    works(url("verify-ca", "stranger.crt"));
    assert!(refusal(&url("verify-full", "stranger.crt")).contains("not valid for name"));
    assert!(refusal(&url("verify-ca", "issuer.crt")).contains("invalid peer certificate"));
}

/// An issuer, its certificate for 127.0.0.1, and a self-signed one for another name.
fn certificates() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, options) in [
        ("issuer", "-addext basicConstraints=CA:TRUE"),
        (
            "server",
            "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1 -CA issuer.crt -CAkey issuer.key",
        ),
        ("stranger", "-addext basicConstraints=CA:TRUE -addext subjectAltName=DNS:stranger.invalid"),
    ] {
        let arguments = format!(
            "req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} \
             -keyout {name}.key -out {name}.crt {options}"
        );
        let made = Command::new("openssl").args(arguments.split(' ')).current_dir(&folder).output().unwrap();
        assert!(made.status.success(), "{made:?}");
    }
    folder
}

#[pleat_testkit::needs(postgres)]
#[test]
fn a_store_of_format_1_is_migrated_with_its_rows() {
    let server = Postgres::start();
    let url = server.fresh_database();
    let rows = "INSERT INTO conversations (tenant, name, dialect, revision, created, updated, state)
                VALUES ('t', 'a', 'chat', 1, 1, 1, 'old');
                INSERT INTO sends (conversation, at, key, attempt, session, state) VALUES (1, 1, sha256(''), 0, 's', 'sent')";
    let schema = include_str!("../../src/postgres/format-1.sql");
    server.sql(&url, &format!("CREATE SCHEMA pleat; SET search_path = pleat; CREATE TABLE store_format AS SELECT 1 AS version; {schema} {rows}"));

    let store = PostgresStore::connect(&url).unwrap();
    store
        .commit(&[change("t/a", 2, |write| (write.send, write.anchor) = (send("next", 0, None), Some(7)))])
        .unwrap();
    assert_eq!(store.sends_of_session("t", "s", 9).unwrap()[0].record.state, b"sent");
    assert_eq!(
        (store.sends_with_anchor("t", 7, None, 9).unwrap().len(), store.verify().unwrap()),
        (1, Vec::new())
    );
}
