//! Signals, the terminal, and what is left when something dies.

use std::io::{BufRead, BufReader, Read};
use std::process::Child;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::stand_in::{Stage, install};

/// Starts `script` as the client, and waits for its first line.
fn started(stage: &Stage, script: &str) -> Child {
    install(&stage.sandbox, "script", script);
    let mut pleat = stage.spawn("run script");
    read_past(pleat.stdout.as_mut().unwrap(), "\n");
    pleat
}

fn read_past(stream: impl Read, wanted: &str) -> String {
    let (mut stream, mut seen) = (BufReader::with_capacity(1, stream), String::new());
    while !seen.contains(wanted) {
        assert_ne!(stream.read_line(&mut seen).unwrap(), 0, "no {wanted:?} in {seen:?}");
    }
    seen
}

fn send(pleat: &Child, signal: Signal) {
    kill(Pid::from_raw(pleat.id().cast_signed()), signal).unwrap();
}

#[test]
fn the_exit_status_passes_through() {
    let stage = Stage::new();
    assert_eq!(stage.start("run agent").end(42).code, 42);
    assert_eq!(started(&stage, "echo; kill -s KILL $$").wait().unwrap().code(), Some(137));
}

#[test]
fn signals_are_the_clients_to_answer() {
    let stage = Stage::new();
    let traps = "trap 'echo interrupted' INT; trap 'exit 7' TERM";
    let mut pleat = started(&stage, &format!("{traps}; echo; while :; do sleep 0.05; done"));
    send(&pleat, Signal::SIGINT);
    read_past(pleat.stdout.as_mut().unwrap(), "interrupted");
    send(&pleat, Signal::SIGTERM);
    assert_eq!(pleat.wait().unwrap().code(), Some(7));
}

/// Standard output ends only when every process that holds it has gone.
#[test]
fn a_killed_pleat_takes_the_client_with_it() {
    let stage = Stage::new();
    let pleat = started(&stage, "echo; for second in $(seq 30); do sleep 1; done; echo survived");
    send(&pleat, Signal::SIGKILL);
    assert_eq!(stage.sandbox.ended(pleat.wait_with_output().unwrap()).stdout, "");
}

#[test]
fn a_client_is_watched_from_its_first_instruction() {
    let stage = Stage::new();
    install(&stage.sandbox, "script", "kill -s KILL $PPID; sleep 30 >/dev/null 2>&1; echo survived");
    for _ in 0..10 {
        assert_eq!(stage.spawn("run script").wait_with_output().unwrap().stdout, b"");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_crash_of_the_client_leaves_no_process() {
    let stage = Stage::new();
    for (crash, code) in [("kill -s KILL $$", 137), ("exit 1", 1)] {
        let pleat = started(&stage, &format!("(sleep 30; echo survived) & echo; sleep 0.1; {crash}"));
        let run = stage.sandbox.ended(pleat.wait_with_output().unwrap());
        assert_eq!((run.stdout.as_str(), run.code), ("", code));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn on_a_terminal_ctrl_c_is_the_clients_alone_and_a_crash_leaves_no_raw_mode() {
    use std::fs::File;
    use std::io::Write;
    use std::process::Command;

    let stage = Stage::new();
    let script = r#"trap 'count=$((count + 1))' INT; echo "at $PLEAT_MCP_URL"
        until [ "$count" ]; do sleep 0.05; done; echo interrupted; read line </dev/tty; echo "$line $count"
        stty raw; kill -s KILL $$"#;
    install(&stage.sandbox, "script", script);
    let (plain, pty) = (stage.sandbox.command(&["run", "script"]), nix::pty::openpty(None, None).unwrap());
    let mut pleat = Command::new("setsid")
        .arg("--ctty")
        .arg(plain.get_program())
        .args(plain.get_args())
        .current_dir(stage.sandbox.path(""))
        .env_clear()
        .envs(plain.get_envs().map(|(name, value)| (name, value.unwrap())))
        .stdin(pty.slave.try_clone().unwrap())
        .stdout(pty.slave.try_clone().unwrap())
        .stderr(pty.slave)
        .spawn()
        .unwrap();
    let mut terminal = File::from(pty.master);

    assert!(read_past(&terminal, "pleat: ").starts_with("pleat: the live page is http://127.0.0.1:"));
    let url = read_past(&terminal, "at ").replace("at ", "");
    terminal.write_all(b"\x03").unwrap();
    read_past(&terminal, "interrupted");
    assert!(
        super::post(url.trim(), "", br#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#).contains("grep")
    );
    terminal.write_all(b"typed\n").unwrap();
    assert!(
        read_past(&terminal, "pleat: ").ends_with("typed 1\r\npleat: no model call came through pleat\r\n")
    );
    assert_eq!(pleat.wait().unwrap().code(), Some(137));
}
