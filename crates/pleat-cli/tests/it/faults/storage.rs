//! A store that is there, and takes no writes.

use std::thread;

use pleat_testkit::postgres::Postgres;
use pleat_testkit::{Dialect, SmallDisk};

use super::agent::Agent;
use super::rig::Rig;

with_each_store!(
    a_full_disk_loses_nothing needs tmpfs,
    a_full_disk_fails_readiness_and_not_forget needs tmpfs,
    a_locked_database_loses_nothing
);

fn move_to_small_disk(rig: &mut Rig) -> SmallDisk {
    let disk = SmallDisk::mount(32);
    rig.store = match &rig.postgres {
        Some(postgres) => postgres.fresh_database_in(disk.path()),
        None => disk.path().join("store.db").display().to_string(),
    };
    disk
}

fn a_full_disk_loses_nothing(mut rig: Rig) {
    let disk = move_to_small_disk(&mut rig);
    outlasts(&rig, |meanwhile| {
        disk.fill();
        meanwhile();
        disk.make_room();
    });
}

fn a_full_disk_fails_readiness_and_not_forget(mut rig: Rig) {
    let disk = move_to_small_disk(&mut rig);
    let (replica, url) = rig.serve();
    let mut agents = Agent::team(&rig);
    agents.iter().for_each(|agent| _ = agent.succeed(&url));
    let run = |line: &str| rig.sandbox.run(&format!("{line} --store {}", rig.store));
    let listed = || run("list --json").json().as_array().unwrap().clone();
    let forget_one = || run(&format!("forget {}", listed()[0]["id"].as_str().unwrap())).ok();
    let (team, mut agent) = (agents.len(), agents.remove(0));

    disk.fill();
    assert_eq!(agent.overflow().call(&url).unwrap().response.status, 503);
    assert_eq!(agent.readiness(&url), (503, r#"{"status":"store_full"}"#.to_owned()));
    forget_one();
    disk.make_room();
    assert_eq!(agent.readiness(&url).0, 200);

    drop(replica);
    assert_eq!(listed().len(), team - 1);
    disk.fill();
    forget_one();
    assert_eq!(listed().len(), team - 2);
}

fn a_locked_database_loses_nothing(rig: Rig) {
    outlasts(&rig, |meanwhile| match &rig.postgres {
        Some(postgres) => while_postgres_is_locked(postgres, meanwhile),
        None => {
            let other_program = rusqlite::Connection::open(&rig.store).unwrap();
            other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
            meanwhile();
        }
    });
}

/// During `fault`, what fits goes as it came, and a fold that cannot be stored is not sent. After it the same
/// replica folds again.
fn outlasts(rig: &Rig, fault: impl FnOnce(&dyn Fn())) {
    let (_replica, url) = rig.serve();
    let (mut long, mut short) = (Agent::new(rig, Dialect::Messages), Agent::new(rig, Dialect::Chat));
    long.overflow().succeed(&url);
    long.overflow();
    (0..8).for_each(|_| _ = short.work());

    fault(&|| {
        let (refused, passed) = thread::scope(|scope| {
            let refused = scope.spawn(|| long.call(&url).unwrap());
            let passed = short.succeed(&url);
            (refused.join().unwrap(), passed)
        });
        assert_eq!((refused.response.status, &*refused.retry_after), (503, "1"), "{refused:?}");
        assert_eq!(passed.action, "bypass");
        assert_eq!(rig.folds_received().len(), 1);
    });

    long.succeed(&url);
    short.overflow().succeed(&url);
    assert_eq!(rig.audit(), 3);
}

fn while_postgres_is_locked(postgres: &Postgres, meanwhile: &dyn Fn()) {
    const HOLD: &str = "DO $$ BEGIN LOCK pleat.conversations, pleat.notes; PERFORM pg_sleep(100);
                        EXCEPTION WHEN query_canceled THEN END $$";
    const HOLDER: &str = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    let sql = |sql: &str| postgres.sql(&postgres.url(), sql);
    thread::scope(|scope| {
        let holder = scope.spawn(|| sql(HOLD));
        while !holder.is_finished() && sql(&format!("SELECT pid {HOLDER}")).is_empty() {}
        meanwhile();
        sql(&format!("SELECT pg_cancel_backend(pid) {HOLDER}"));
    });
}
