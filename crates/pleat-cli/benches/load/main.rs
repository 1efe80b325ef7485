//! Puts one load straight on a fake provider, through nginx, and through `pleat serve` with each store.
//!
//! It fails if any call does, and with `--soak` also if pleat's memory is not flat. It needs Linux's `/proc`.

mod conversation;
mod drive;
mod process;
mod target;

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Parser;
use pleat_testkit::FakeProvider;

use self::drive::{Clients, Tally};
use self::target::{Route, Target};

/// How much more memory the end of a soak may take than its middle.
const MOST_GROWTH: f64 = 1.10;
/// The most processor time for a call, as a share of an earlier build's.
const MOST_CPU: f64 = 0.5;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Parser)]
struct Args {
    /// Where to send the load [default: everywhere; in a soak, through both stores]
    routes: Vec<Route>,

    /// Keep up a fixed rate, and check that memory stays flat
    #[arg(long)]
    soak: bool,

    /// The length of each measurement [default: 15; in a soak, 600]
    #[arg(long, value_parser = clap::value_parser!(u64).range(5..=86_400))]
    seconds: Option<u64>,

    /// Calls a second in a soak, and while delay is measured
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(40..))]
    rate: u32,

    /// The binary to measure
    #[arg(long, value_name = "PATH", default_value = env!("CARGO_BIN_EXE_pleat"))]
    pleat: PathBuf,

    /// An earlier build to measure too, on SQLite. The run fails unless a call now takes at most half its processor time
    #[arg(long, value_name = "PATH", conflicts_with = "soak")]
    beside: Option<PathBuf>,

    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Args { mut routes, soak, seconds, rate, pleat, beside, .. } = Args::parse();
    if routes.is_empty() {
        routes.extend([Route::Straight, Route::Nginx].iter().filter(|_| !soak));
        routes.extend([Route::Sqlite, Route::Postgres]);
    }
    let length = Duration::from_secs(seconds.unwrap_or(if soak { 600 } else { 15 }));
    let provider = FakeProvider::builder().light().serve();
    let mut rows = Vec::new();
    for route in routes {
        match Target::start(route, &provider, &pleat)? {
            None => println!("left out {route:?}, which is not installed"),
            Some(target) if soak => run_soak(&target, length, rate)?,
            Some(target) => rows.push(Row::measure(&target, length, rate)?),
        }
    }
    if !soak {
        print_table(&rows, rate);
    }
    let now = rows.iter().find(|row| row.route == Route::Sqlite);
    beside.zip(now).map_or(Ok(()), |(earlier, now)| compare(&earlier, now, &provider, length, rate))
}

fn compare(earlier: &Path, now: &Row, provider: &FakeProvider, length: Duration, rate: u32) -> Result<()> {
    let target = Target::start(Route::Sqlite, provider, earlier)?.ok_or("the earlier build did not start")?;
    let earlier = Row::measure(&target, length, rate)?;
    let share = now.cpu_per_call.div_duration_f64(earlier.cpu_per_call);
    println!(
        "The earlier build: {:.0} calls/s and {:.2?} a call. This one takes {share:.2} of that (at most {MOST_CPU}).",
        earlier.flat_out.rate(),
        earlier.cpu_per_call
    );
    if share <= MOST_CPU { Ok(()) } else { Err("a call takes too much processor time".into()) }
}

struct Row {
    route: Route,
    flat_out: Tally,
    paced: Tally,
    cpu_per_call: Duration,
    peak_megabytes: f64,
    load_average: String,
}

impl Row {
    fn measure(target: &Target, length: Duration, rate: u32) -> Result<Self> {
        let load_average = process::load_average()?;
        let mut clients = Clients::connect(&target.url)?;
        let paced = clients.run(length, Some(rate))?;
        let cpu_before = target.processes.cpu()?;
        let flat_out = clients.run(length, None)?;
        let cpu_per_call = (target.processes.cpu()? - cpu_before).div_f64(flat_out.calls() as f64);
        let peak_megabytes = target.processes.peak_megabytes()?;
        Ok(Self { route: target.route, flat_out, paced, cpu_per_call, peak_megabytes, load_average })
    }
}

fn print_table(rows: &[Row], rate: u32) {
    let find = |route| rows.iter().find(|row| row.route == route);
    println!("Rates are flat out. Delay is at {rate} calls a second, less that of the straight route.");
    println!(
        "route     calls/s  of nginx  CPU ms/call  p50 ms  p99 ms  peak MB  KB/call  folds  load before"
    );
    for row in rows {
        let Row { route, flat_out, peak_megabytes, load_average, .. } = row;
        let share = find(Route::Nginx).map_or(f64::NAN, |nginx| flat_out.rate() / nginx.flat_out.rate());
        let straight = find(Route::Straight).filter(|_| *route != Route::Straight);
        let [p50, p99] = [0.5, 0.99]
            .map(|at| row.paced.delay_ms(at) - straight.map_or(0.0, |straight| straight.paced.delay_ms(at)));
        println!(
            "{:9} {:7.0} {share:9.2} {:12.2} {p50:7.2} {p99:7.2} {peak_megabytes:8.0} {:8.0} {:6}  {load_average}",
            format!("{route:?}"),
            flat_out.rate(),
            row.cpu_per_call.as_secs_f64() * 1e3,
            flat_out.mean_kilobytes(),
            flat_out.folds,
        );
    }
}

/// The first part of a soak fills pleat's caches, so the end is compared with the middle.
fn run_soak(target: &Target, length: Duration, rate: u32) -> Result<()> {
    let mut clients = Clients::connect(&target.url)?;
    let (mut total, mut memory) = (Tally::default(), Vec::new());
    for _ in 0..10 {
        total.add(clients.run(length / 10, Some(rate))?);
        memory.push(target.processes.megabytes()?);
    }
    let growth = memory[8..].iter().sum::<f64>() / memory[4..6].iter().sum::<f64>();
    println!(
        "{:?}: {} calls and {} folds in {length:?}, none failed",
        target.route,
        total.calls(),
        total.folds
    );
    println!("  MB after each tenth: {memory:.0?}, at the peak {:.0}", target.processes.peak_megabytes()?);
    println!("  the last fifth takes {growth:.3} times the middle one (at most {MOST_GROWTH})");
    if growth <= MOST_GROWTH { Ok(()) } else { Err("memory is not flat".into()) }
}
