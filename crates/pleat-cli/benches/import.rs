//! Imports 1,000 logs of Claude Code, imports them again, and searches them.
//!
//! The run fails if the second import takes a twentieth of the first one's time, if a search takes a second, or if the
//! peak of memory is half as much again as for 100 logs. It needs Linux's `/proc`.

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use pleat_testkit::{code, json, prose};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const LOGS: u64 = 1_000;
const TURNS: u64 = 10;
const QUERIES: [&str; 3] =
    ["What did we decide about the port of service 731?", "src/service_42/part_7.rs", "port"];

/// What one command took.
struct Run {
    seconds: f64,
    megabytes: f64,
}

fn main() -> Result<ExitCode> {
    let (few, all) = (home_with(LOGS / 10)?, home_with(LOGS)?);
    let import = |home: &Path| pleat(home, &["import", "--claude"]);
    let (small, first, second) = (import(few.path())?, import(all.path())?, import(all.path())?);
    let stored = fs::metadata(all.path().join(".local/share/pleat/store.db"))?.len() as f64 / 1e6;
    println!("{} logs: {:.1} s, {:.0} MB of memory", LOGS / 10, small.seconds, small.megabytes);
    println!(
        "{LOGS} logs: {:.1} s, {:.0} MB of memory, a store of {stored:.0} MB",
        first.seconds, first.megabytes
    );
    println!("again: {:.2} s, 1/{:.0} of that", second.seconds, first.seconds / second.seconds);
    let mut met = second.seconds < first.seconds / 20.0 && first.megabytes < small.megabytes * 1.5;
    for query in QUERIES {
        let search = pleat(all.path(), &["search", query])?;
        println!("search {query:?}: {:.2} s", search.seconds);
        met &= search.seconds < 1.0;
    }
    Ok(if met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn home_with(logs: u64) -> Result<tempfile::TempDir> {
    let home = tempfile::tempdir()?;
    for number in 0..logs {
        let folder = home.path().join(format!(".claude/projects/p{}", number % 20));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("{number}.jsonl")), log(number))?;
    }
    Ok(home)
}

fn log(number: u64) -> String {
    let turn = |turn: u64| {
        let (seed, id) = (number * TURNS + turn, format!("call_{number}_{turn}"));
        let input = json!({"file_path": format!("src/service_{number}/part_{turn}.rs")});
        [
            ("user", json!(format!("Which port should service {number} use? {}", prose(seed, 30)))),
            ("assistant", json!([{"type": "tool_use", "id": id, "name": "Read", "input": input}])),
            ("user", json!([{"type": "tool_result", "tool_use_id": id, "content": code(seed, 800)}])),
            ("assistant", json!(format!("We decided on port {}. {}", 8_000 + seed, prose(!seed, 100)))),
        ]
    };
    let row = |(kind, content)| {
        let session = format!("session-{number}");
        let row = json!({"type": kind, "sessionId": session, "timestamp": "2026-01-01T09:00:00Z", "message": {"content": content}});
        format!("{row}\n")
    };
    (0..TURNS).flat_map(turn).map(row).collect()
}

fn pleat(home: &Path, arguments: &[&str]) -> Result<Run> {
    let binary = env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let mut command = Command::new(binary.as_deref().unwrap_or(env!("CARGO_BIN_EXE_pleat")));
    command.args(arguments).current_dir(home).env_clear().env("HOME", home).stdout(Stdio::null());
    let (start, mut child, mut kibibytes) = (Instant::now(), command.spawn()?, 0.0);
    while child.try_wait()?.is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        kibibytes = peak.map_or(Ok(kibibytes), str::parse)?;
        thread::sleep(Duration::from_millis(5));
    }
    if !child.wait()?.success() {
        return Err(format!("pleat {arguments:?} failed").into());
    }
    Ok(Run { seconds: start.elapsed().as_secs_f64(), megabytes: kibibytes * 1024.0 / 1e6 })
}
