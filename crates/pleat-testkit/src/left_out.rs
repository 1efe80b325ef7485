//! Says that a test could not run on this machine, where that shows only once it has started. What can be
//! known before is for [`needs`](crate::needs), since the harness counts such a test as passed.

use std::io::{self, Write};
use std::thread;

/// Prints that the current test was left out, and why.
pub fn left_out(why: &str) {
    let line = format!("left out {}: {why}\n", thread::current().name().unwrap_or("a test"));
    // Not `eprintln!`, which the test harness hides for a test that passes.
    io::stderr().write_all(line.as_bytes()).unwrap();
}
