//! The SQLite file: who may read it, what is refused, and what is left in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use pleat_store::{SqliteStore, Store, StoreError};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::build::*;

fn place() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pleat.db");
    (folder, path)
}

/// Every file beside `path`, and itself, with its bytes.
fn files(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(path.parent().unwrap()).unwrap().map(|file| file.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    files(path).values().any(|file| memchr::memmem::find(file, bytes).is_some())
}

#[track_caller]
fn refusal(path: &Path) -> String {
    let before = files(path);
    let error = SqliteStore::open(path).unwrap_err();
    assert!(files(path) == before, "a refused file was changed");
    error.to_string()
}

#[test]
#[cfg(unix)]
fn a_new_store_and_its_folders_are_for_the_owner_only() {
    use std::os::unix::fs::PermissionsExt;
    let (folder, empty) = place();
    fs::write(&empty, "").unwrap();
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    for path in [empty, folder.path().join("new/deep/pleat.db")] {
        let store = pleat_store::open(path.to_str().unwrap()).unwrap();
        fill(&*store, "a", &["text"]);
        assert_eq!(
            ["db", "db-wal", "db-shm", "db-reserve"].map(|end| mode(&path.with_extension(end))),
            [0o600; 4]
        );
    }
    assert_eq!(mode(&folder.path().join("new/deep")), 0o700);
}

#[test]
fn what_is_not_a_store_is_refused_untouched() {
    for garbage in ["x", "a shopping list", &"long text ".repeat(999)] {
        let (_folder, path) = place();
        fs::write(&path, garbage).unwrap();
        assert!(refusal(&path).ends_with("pleat.db: the file is not a pleat store"));
    }
    for journal in ["DELETE", "WAL"] {
        let (_folder, path) = place();
        let setup = format!("PRAGMA journal_mode = {journal}; CREATE TABLE recipes (name)");
        Connection::open(&path).unwrap().execute_batch(&setup).unwrap();
        assert!(refusal(&path).ends_with("it is another application's database"));
    }
    assert!(SqliteStore::open(place().0.path()).unwrap_err().to_string().contains("it is a folder"));
}

#[test]
fn a_mistyped_url_is_not_taken_for_a_path() {
    let error = pleat_store::open("postgresq://ann:secret@db/log").err().unwrap().to_string();
    assert!(error.starts_with("cannot open the store at postgresq://...: ") && !error.contains("secret"));
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let (_folder, path) = place();
    SqliteStore::open(&path).unwrap();
    Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    assert_eq!(
        refusal(&path),
        "the store has format 99, but this pleat reads formats up to 2: upgrade pleat"
    );
}

#[test]
fn many_may_create_and_share_one_store_at_once() {
    for _ in 0..5 {
        let (_folder, path) = place();
        winners(|n| {
            fill(&SqliteStore::open(&path).unwrap(), &n.to_string(), &["held once"]);
            true
        });
        let store = SqliteStore::open(&path).unwrap();
        assert_eq!((store.conversations(None, 99).unwrap().len(), store.stored_bytes().unwrap()), (8, 9));
    }
}

#[test]
fn a_locked_store_can_be_read_and_fails_to_write_until_it_is_free() {
    let (_folder, path) = place();
    let store = SqliteStore::open(&path).unwrap();
    fill(&store, "a", &["text"]);
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| store.commit(&[create("b", 1, |_| ())]));
        assert_eq!(store.entry(&key("a"), &handle("0")).unwrap(), Some(artifact("0", "text")));
        assert_eq!(SqliteStore::open(&path).unwrap().stored_bytes().unwrap(), 4);
        assert_eq!(writer.join().unwrap().unwrap_err().to_string(), "the store failed: database is locked");
    });
    drop(other);
    store.commit(&[create("b", 1, |_| ())]).unwrap();
}

#[test]
fn removed_text_leaves_the_file_the_log_and_the_index() {
    type Removal = fn(&dyn Store);
    let removals: [Removal; 3] = [
        |store| assert!(store.forget(&key("a"), None).unwrap()),
        |store| store.commit(&[change("a", 2, |w| w.erase.entries = vec![handle("0")])]).unwrap(),
        |store| store.commit(&[change("a", 2, |w| w.replaced_entries = vec![artifact("0", "-")])]).unwrap(),
    ];
    for remove in removals {
        let (_folder, path) = place();
        let store = SqliteStore::open(&path).unwrap();
        fill(&store, "a", &["hunter2 ".repeat(3000).as_str(), "!!!"]);
        fill(&store, "b", &["!!!"]);
        assert_eq!(found(&store, "hunter2"), ["0"]);
        let block = "SELECT block FROM postings WHERE bucket < 128";
        let postings: Vec<u8> =
            Connection::open(&path).unwrap().query_one(block, [], |row| row.get(0)).unwrap();
        let traces = || [b"hunter2", &postings[..8], b"!!!"].map(|trace| holds(&path, trace));
        assert_eq!(traces(), [true, true, true]);
        remove(&store);
        assert_eq!(traces(), [false, false, true]);
    }
}

#[test]
fn a_removal_gives_its_room_back_to_the_disk() {
    let (_folder, path) = place();
    let store = SqliteStore::open(&path).unwrap();
    store.commit(&[talk("a", 100, 20_000), talk("b", 10, 20_000)]).unwrap();
    store.forget(&key("a"), None).unwrap();
    let length = fs::metadata(&path).unwrap().len();
    assert!(length == store.used_bytes().unwrap() && length < 400_000, "{length}");
    assert_eq!(store.verify().unwrap(), []);
}

#[test]
fn a_forget_says_so_when_a_reader_keeps_the_text_on_disk() {
    let (_folder, path) = place();
    let store = SqliteStore::open(&path).unwrap();
    fill(&store, "a", &["hunter2"]);
    let reader = Connection::open(&path).unwrap();
    reader.execute_batch("BEGIN; SELECT 1 FROM notes").unwrap();
    assert!(
        store.forget(&key("a"), None).unwrap_err().to_string().contains("keeps the removed text on disk")
    );
    drop(reader);
    assert!(!store.forget(&key("a"), None).unwrap() && !holds(&path, b"hunter2"));
}

/// Removing rows makes SQLite move their neighbours between pages, which can leave copies of those behind.
#[test]
fn text_that_was_moved_about_before_its_removal_leaves_no_copy() {
    let (_folder, path) = place();
    let store = SqliteStore::open(&path).unwrap();
    let names: Vec<_> = (0..24).map(|n| format!("owner{n}x")).collect();
    store.commit(&names.iter().map(|name| create(name, 1, |_| ())).collect::<Vec<_>>()).unwrap();
    let write = |n: usize| {
        let [owner, size, ..] = digest(&n.to_string()).0.map(usize::from);
        let name = &names[owner % names.len()];
        let text = format!("{n} {}", format!("said by {name} ").repeat([1, 3, 8, 20, 60, 150][size % 6]));
        change(name, 2, |w| w.entries = vec![artifact(&n.to_string(), &text)])
    };
    store.commit(&(0..3000).map(write).collect::<Vec<_>>()).unwrap();
    for name in &names {
        assert!(holds(&path, name.as_bytes()) && store.forget(&key(name), None).unwrap());
        assert!(!holds(&path, name.as_bytes()), "{name} left a trace");
    }
    assert_eq!(store.verify().unwrap(), []);
}

#[test]
fn damage_is_reported_and_never_skipped() {
    let (_folder, path) = place();
    let store = SqliteStore::open(&path).unwrap();
    fill(&store, "a", &["altered", "lost", "first"]);
    store.commit(&[change("a", 2, |w| w.entries = vec![item("3", Some("2"), "second")])]).unwrap();
    let harm = "UPDATE blobs SET bytes = x'00' WHERE bytes = CAST('altered' AS BLOB);
                DELETE FROM blobs WHERE bytes = CAST('lost' AS BLOB);
                DELETE FROM entries WHERE handle = CAST('pleat:2' AS BLOB)";
    Connection::open(&path).unwrap().execute_batch(harm).unwrap();

    let damage: Vec<_> =
        store.verify().unwrap().into_iter().map(|d| (d.conversation, d.description)).collect();
    let expected = [
        (Some(key("a")), "the content of pleat:0 does not match its hash"),
        (Some(key("a")), "the text of pleat:1 is missing"),
        (Some(key("a")), "the entry before pleat:3 is missing"),
        (None, "blobs that nothing refers to: 1"),
    ];
    assert_eq!(damage, expected.map(|(conversation, text)| (conversation, text.to_owned())));
    assert!(matches!(store.entry(&key("a"), &handle("1")), Err(StoreError::Backend(_))));
}

#[test]
fn a_backup_of_a_running_store_is_a_store() {
    let (_folder, path) = place();
    let (store, backup) = (SqliteStore::open(&path).unwrap(), path.with_extension("backup"));
    fill(&store, "a", &["some words"]);
    assert_eq!(found(&store, "words"), ["0"]);
    Connection::open(&path).unwrap().execute("VACUUM INTO ?1", [backup.to_str().unwrap()]).unwrap();
    let restored = SqliteStore::open(&backup).unwrap();
    assert_eq!((search(&restored, "words"), restored.verify().unwrap()), (search(&store, "words"), vec![]));
}
