//! The cost of counting, clipping and looking up a model: `cargo bench -p pleat-core --bench count`.

#![allow(clippy::disallowed_methods, reason = "a benchmark reads the clock")]

use std::hint::black_box;
use std::time::Instant;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use pleat_core::text::count::O200k;
use pleat_core::{TokenCounter, Tokens, models, text::clip};

const MEGABYTE: usize = 1_000_000;

fn main() {
    let before = peak_memory();
    let load = seconds(|| O200k.count("hello"));
    println!(
        "tokenizer: loads in {:.0} ms; peak memory {before} before, {} after",
        load * 1e3,
        peak_memory()
    );

    let first = seconds(|| models::lookup("gpt-5-2025-08-07"));
    let later =
        seconds(|| (0..1_000).filter_map(|_| models::lookup("claude-opus-4-5-20251101").window).count());
    println!("model table: loads in {:.1} ms, then {:.1} µs a name", first * 1e3, later * 1e3);

    report("source code", |bytes| repeated(include_str!("../src/history/message.rs"), bytes));
    report("Chinese", |bytes| repeated("把舊的對話摺起來，什麼都不會遺失。", bytes));
    report("spaces", |bytes| repeated(" ", bytes));
    report("base64", |bytes| STANDARD.encode(noise(bytes / 4 * 3)));
    report("random letters", |bytes| noise(bytes).iter().map(|byte| char::from(b'a' + byte % 26)).collect());
    println!("peak memory at the end: {}", peak_memory());
}

fn report(name: &str, text_of: impl Fn(usize) -> String) {
    let (small, large) = (text_of(MEGABYTE), text_of(10 * MEGABYTE));
    let count = [&small, &large].map(|text| seconds(|| O200k.count(text)));
    let clip = [&small, &large].map(|text| seconds(|| clip::clip(&O200k, text, Tokens(2_000), "")) * 1e3);
    println!(
        "{name}: counts {:.1} MB/s; 10 MB takes {:.1} times as long as 1 MB; clips them in {:.0} and {:.0} ms",
        10.0 / count[1],
        count[1] / count[0],
        clip[1],
        clip[0],
    );
}

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64()
}

fn repeated(unit: &str, bytes: usize) -> String {
    unit.repeat(bytes / unit.len())
}

fn noise(bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    noise
}

/// Known on Linux only.
fn peak_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown").trim().to_owned()
}
