//! Looks for what some tests need. The test harness takes `#[ignore]` at compile time only.

#[path = "../src/locate.rs"]
mod locate;

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-env-changed=PATH");
    // The mount is made in a namespace of its own, and so ends with the command.
    let may_mount = output("unshare --mount mount -t tmpfs tmpfs .").is_some();
    let has_openssl_3 = output("openssl req -help").is_some_and(|help| help.contains("-CAkey"));
    for (need, is_present) in [
        ("CORPUS", is_found(locate::corpus_folder())),
        ("POSTGRES", is_found(locate::postgres_programs())),
        ("BROWSER", is_found(locate::chromium())),
        ("OPENSSL", has_openssl_3),
        ("TMPFS", may_mount),
    ] {
        let variable = format!("PLEAT_TEST_{need}");
        println!("cargo::rerun-if-env-changed={variable}");
        let is_required = env::var(variable).is_ok_and(|value| value == "required");
        println!("cargo::rustc-env=RUNS_WITH_{need}={}", is_required || is_present);
    }
}

/// Only a path that exists is watched. Cargo takes a missing one for changed, and would build every test again at each run.
fn is_found(path: Option<PathBuf>) -> bool {
    path.inspect(|path| println!("cargo::rerun-if-changed={}", path.display())).is_some()
}

/// All that the command prints, if it succeeds.
fn output(command: &str) -> Option<String> {
    let (program, arguments) = command.split_once(' ')?;
    let output =
        Command::new(program).args(arguments.split(' ')).output().ok().filter(|it| it.status.success())?;
    Some(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}
