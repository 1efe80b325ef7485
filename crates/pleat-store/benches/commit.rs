//! Reports what a store adds to one proxied call, how it takes a large import, and what a removal costs.

use std::error::Error;
use std::time::Instant;

use pleat_core::{Dialect, Digest, Handle, Timestamp};
use pleat_store::{ConversationKey, Entry, EntryKind, SendRecord, StateChange, Store, Write};
use pleat_testkit::postgres::Postgres;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CALLS: usize = 3000;
const IMPORTED: usize = 200_000;
const REMOVED: usize = 60;

fn main() -> Result<()> {
    let (folder, server) = (tempfile::tempdir()?, Postgres::is_installed().then(Postgres::start));
    let file = ("SQLite", folder.path().join("pleat.db").display().to_string());
    for (name, location) in
        std::iter::once(file).chain(server.iter().map(|server| ("PostgreSQL", server.url())))
    {
        let store = pleat_store::open(&location)?;
        println!("{name}");
        calls(&*store)?;
        import(&*store)?;
        removals(&*store)?;
    }
    Ok(())
}

/// A call finds its last send among 16 keys, reads three notes, commits two items and a send, and records a reply.
fn calls(store: &dyn Store) -> Result<()> {
    store.commit(&[create("calls")])?;
    let mut times = Vec::new();
    for call in 0..CALLS {
        let keys: Vec<_> = (2 * call..2 * call + 16).map(link).collect();
        let mut write = Write::to(key("calls"), Timestamp(0));
        write.entries = vec![item(2 * call + 1), item(2 * call + 2)];
        write.send = Some(SendRecord { key: keys[15], attempt: 0, session: None, state: vec![0; 300] });
        let start = Instant::now();
        store.deepest_send(&keys, None)?;
        for note in ["limit", "ratio", "token"] {
            store.note(note, Timestamp(0))?;
        }
        store.commit(&[write])?;
        store.record_reply(&keys[15], 0, &[0; 100])?;
        times.push(start.elapsed().as_secs_f64() * 1000.0);
    }
    times.sort_by(f64::total_cmp);
    let mean = times.iter().sum::<f64>() / CALLS as f64;
    println!("  a call: median {:.2} ms, mean {mean:.2} ms", times[CALLS / 2]);
    Ok(())
}

fn import(store: &dyn Store) -> Result<()> {
    let mut write = create("import");
    write.entries = (0..IMPORTED).map(|n| item(1_000_000 + n)).collect();
    let (writes, tip) = ([write], Handle::of_item(&link(1_000_000 + IMPORTED - 1)));
    timed("commit 200,000 items of 1.2 KB", || Ok(store.commit(&writes)?))?;
    drop(writes);
    timed("read their lineage", || match store.lineage(&key("import"), &tip)?.len() {
        IMPORTED => Ok(()),
        other => Err(format!("only {other} items came back").into()),
    })?;
    timed("forget them", || Ok(store.forget(&key("import"), None).map(drop)?))
}

/// Times what retention does for each conversation, in a store of 300 and then of 3,000.
fn removals(store: &dyn Store) -> Result<()> {
    store.forget(&key("calls"), None)?;
    let mut medians = Vec::new();
    for numbers in [0..300, 300..3_000 + REMOVED] {
        for number in numbers.clone() {
            let mut write = create(&number.to_string());
            write.entries = (1..=20).map(|n| item(2_000_000 + 100 * number + n)).collect();
            store.commit(&[write])?;
        }
        let mut times = Vec::new();
        for key in numbers.take(REMOVED).map(|number| key(&number.to_string())) {
            let start = Instant::now();
            let freed = store.bytes_freed_by(&key)?;
            store.forget(&key, None)?;
            freed.map_or_else(|| store.used_bytes(), Ok)?;
            times.push(start.elapsed().as_secs_f64() * 1000.0);
        }
        times.sort_by(f64::total_cmp);
        medians.push(times[REMOVED / 2]);
    }
    println!("  a removal: median {:.1} ms among 300, {:.1} ms among 3,000", medians[0], medians[1]);
    if medians[1] > 2.5 * medians[0] { Err("a removal costs more in a larger store".into()) } else { Ok(()) }
}

fn timed(what: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    // On Linux this sets the peak back to what is in use now.
    let before = std::fs::write("/proc/self/clear_refs", "5").ok().and_then(|()| peak_megabytes());
    let start = Instant::now();
    work()?;
    let growth =
        peak_megabytes().zip(before).map(|(after, before)| format!(", peak memory +{} MB", after - before));
    println!("  {what}: {:.1} s{}", start.elapsed().as_secs_f64(), growth.unwrap_or_default());
    Ok(())
}

/// The process's peak so far. Known on Linux only.
fn peak_megabytes() -> Option<i64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let peak: i64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(peak / 1024)
}

fn key(id: &str) -> ConversationKey {
    ConversationKey { tenant: String::new(), id: id.to_owned() }
}

fn create(id: &str) -> Write {
    let mut write = Write::to(key(id), Timestamp(0));
    write.state = Some(StateChange { expected_revision: 0, dialect: Dialect::Chat, state: vec![0; 300] });
    write
}

fn link(position: usize) -> Digest {
    Digest::of(&position.to_le_bytes())
}

fn item(position: usize) -> Entry {
    Entry {
        handle: Handle::of_item(&link(position)),
        kind: EntryKind::Item,
        parent: Some(Handle::of_item(&link(position - 1))),
        body: format!(r#"{{"role":"user","content":"{}"}}"#, link(position).to_string().repeat(18)).into(),
        sent: None,
        meta: vec![0; 40],
    }
}
