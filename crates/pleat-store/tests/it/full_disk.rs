//! On a full disk a store says so, can still forget, and works again once there is room.

use std::fs;
use std::path::PathBuf;

use pleat_core::Timestamp;
use pleat_store::{SqliteStore, Store, StoreError};
use pleat_testkit::SmallDisk;

use crate::build::*;

fn small_disk(megabytes: u64) -> (SmallDisk, PathBuf) {
    let disk = SmallDisk::mount(megabytes);
    let path = disk.path().join("pleat.db");
    (disk, path)
}

/// Writes conversations called 0, 1, 2 and so on until one is refused, and returns how many were not.
fn write_until_full(store: &dyn Store, items: usize, bytes: usize) -> usize {
    for count in 0.. {
        if let Err(error) = store.commit(&[talk(&count.to_string(), items, bytes)]) {
            assert!(
                ["disk is full", "No space left"].iter().any(|words| error.to_string().contains(words)),
                "{error}"
            );
            return count;
        }
    }
    unreachable!()
}

fn holds(disk: &SmallDisk, text: &str) -> bool {
    let mut files = fs::read_dir(disk.path()).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap());
    files.any(|file| memchr::memmem::find(&file, text.as_bytes()).is_some())
}

#[pleat_testkit::needs(tmpfs)]
#[test]
fn a_store_that_fills_its_own_disk_uses_most_of_it_and_recovers_by_forgetting() {
    for (items, bytes) in [(2, 3_000), (10, 20_000), (1, 700_000)] {
        let (_disk, path) = small_disk(8);
        let store = SqliteStore::open(&path).unwrap();
        assert!(store.has_room().unwrap());
        let written = write_until_full(&store, items, bytes);
        assert!(!store.has_room().unwrap() && store.used_bytes().unwrap() > 5 << 20, "{items} of {bytes}");

        // Through another connection, as a command beside a running proxy.
        let command = SqliteStore::open(&path).unwrap();
        (0..written / 4).for_each(|n| assert!(command.forget(&key(&n.to_string()), None).unwrap()));
        assert!(store.has_room().unwrap());
        store.commit(&[talk("next", items, bytes)]).unwrap();
        assert_eq!(store.verify().unwrap(), []);
    }
}

#[pleat_testkit::needs(tmpfs)]
#[test]
fn a_conversation_of_any_size_is_forgotten_on_a_disk_that_something_else_keeps_full() {
    for (items, bytes, stays_open) in
        [(3, 900, false), (3, 900, true), (4_000, 600, false), (2, 3 << 20, false)]
    {
        let (disk, path) = small_disk(24);
        let first = SqliteStore::open(&path).unwrap();
        for write in [talk("secret", items, bytes), talk("also", 9, 900), talk("kept", 50, 30_000)] {
            first.commit(&[write]).unwrap();
        }
        assert_eq!(found(&first, "secret").len(), items.min(5));
        let _first = stays_open.then_some(first);

        for name in ["secret", "also"] {
            disk.fill();
            let store = SqliteStore::open(&path).unwrap();
            assert!(!store.has_room().unwrap() && store.commit(&[talk("new", 1, 9)]).is_err());
            assert!(!store.forget(&key(name), Some(Timestamp(0))).unwrap(), "it is not idle");
            assert!(store.forget(&key(name), None).unwrap());
            assert_eq!((store.conversation(&key(name)).unwrap(), store.verify().unwrap()), (None, vec![]));
        }
        assert_eq!(["secret", "also", "kept"].map(|text| holds(&disk, text)), [false, false, true]);
    }
}

#[pleat_testkit::needs(tmpfs)]
#[test]
fn a_store_that_cannot_shrink_forgets_too_and_reuses_the_room() {
    let (disk, path) = small_disk(12);
    drop(SqliteStore::open(&path).unwrap());
    rusqlite::Connection::open(&path).unwrap().execute_batch("PRAGMA auto_vacuum = NONE; VACUUM").unwrap();
    let store = SqliteStore::open(&path).unwrap();
    store.commit(&[talk("secret", 100, 30_000)]).unwrap();
    write_until_full(&store, 5, 10_000);
    assert!(!store.has_room().unwrap());

    assert!(store.forget(&key("secret"), None).unwrap() && store.has_room().unwrap());
    (0..30).for_each(|n| store.commit(&[talk(&format!("next{n}"), 5, 10_000)]).unwrap());
    assert_eq!((store.verify().unwrap(), holds(&disk, "secret")), (vec![], false));
}

#[pleat_testkit::needs(tmpfs)]
#[test]
fn a_commit_that_the_log_could_take_and_the_file_could_not_leaves_the_disk_as_it_was() {
    let (_disk, path) = small_disk(12);
    let store = SqliteStore::open(&path).unwrap();
    assert!(matches!(store.commit(&[talk("large", 70, 100_000)]), Err(StoreError::Backend(_))));
    store.commit(&[talk("smaller", 40, 100_000)]).unwrap();
}

#[pleat_testkit::needs(postgres, tmpfs)]
#[test]
#[cfg(feature = "postgres")]
fn postgres_forgets_with_no_room_for_a_new_row() {
    let server = pleat_testkit::postgres::Postgres::start();
    let disk = SmallDisk::mount(24);
    let store = pleat_store::PostgresStore::connect(&server.fresh_database_in(disk.path())).unwrap();
    let mut twin = talk("secret", 2, 9_000);
    (twin.conversation, twin.send) = (key("twin"), None);
    store.commit(&[talk("secret", 30, 9_000), twin.clone()]).unwrap();
    assert_eq!(found(&store, "secret").len(), 5);

    disk.fill();
    write_until_full(&store, 2, 9_000);
    assert!(!store.has_room().unwrap());
    assert!(!store.forget(&key("secret"), Some(Timestamp(0))).unwrap(), "it is not idle");
    assert!(store.forget(&key("secret"), None).unwrap());
    assert_eq!(store.entries(&key("twin"), twin.entries[0].kind).unwrap(), twin.entries);
    assert_eq!((store.conversation(&key("secret")).unwrap(), store.verify().unwrap()), (None, vec![]));

    disk.make_room();
    assert!(store.has_room().unwrap());
    assert_eq!(store.verify().unwrap(), []);
}
