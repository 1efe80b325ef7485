//! Looks for what some tests need. The test harness takes `#[ignore]` at compile time only.

#[path = "../src/locate.rs"]
mod locate;

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=PATH");
    for (need, found) in [
        ("CORPUS", locate::corpus_folder()),
        ("POSTGRES", locate::postgres_programs()),
        ("BROWSER", locate::chromium()),
    ] {
        let variable = format!("PLEAT_TEST_{need}");
        println!("cargo::rerun-if-env-changed={variable}");
        let is_required = env::var(variable).is_ok_and(|value| value == "required");
        println!("cargo::rustc-env=RUNS_WITH_{need}={}", is_required || found.is_some());
        // Cargo takes a missing path for a changed one, and would build every test again at each run.
        found.inspect(|path| println!("cargo::rerun-if-changed={}", path.display()));
    }
}
