//! A call's cost for each megabyte of history, up to the limit on a body. Between two calls comes a small request of
//! another conversation, as a client's for a title would. It fails if any size costs much more for each megabyte than the
//! smallest.

use std::time::Instant;

use bytes::Bytes;
use pleat_context::{Dialect, Engine, PrepareOptions};
use pleat_testkit::{json, log};

const MEGABYTES: [usize; 5] = [15, 55, 70, 140, 250];
const CALLS: usize = 7;
const MOST_RATIO: f64 = 2.5;
const SIDE_REQUEST: &str = r#"{"model":"gpt-5","messages":[{"role":"user","content":"Write a title."}]}"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (engine, options) = (Engine::builder().build()?, PrepareOptions::new().dialect(Dialect::Chat));
    let (output, mut steps) = (log(0, 4_000), 0..);
    let mut exchange = || {
        let id = format!("call_{}", steps.next().unwrap_or_default());
        let call = json!({"role": "assistant", "tool_calls": [{"id": id, "function": {"name": "run", "arguments": "{}"}}]});
        format!(",{call},{}", json!({"role": "tool", "tool_call_id": id, "content": output}))
    };
    let mut open_body = r#"{"model":"gpt-5","messages":[{"role":"user","content":"Go."}"#.to_owned();
    let mut costs = Vec::new();
    for megabytes in MEGABYTES {
        while open_body.len() < megabytes * 1_000_000 {
            open_body += &exchange();
        }
        let mut times = Vec::new();
        for _ in 0..CALLS {
            open_body += &exchange();
            let (body, began) = (Bytes::from([&open_body, "]}"].concat()), Instant::now());
            engine.prepare_with(body.clone(), &options)?;
            times.push(began.elapsed());
            engine.prepare_with(SIDE_REQUEST, &options)?;
        }
        times.sort();
        let (median, cost) = (times[CALLS / 2], times[CALLS / 2].as_secs_f64() * 1e3 / megabytes as f64);
        println!("{megabytes:4} MB: {median:7.1?} a call, {cost:.2} ms a megabyte");
        costs.push(cost);
    }
    let ratio = costs.iter().copied().fold(0.0, f64::max) / costs[0];
    println!("the dearest megabyte costs {ratio:.2} times the first (at most {MOST_RATIO})");
    if ratio <= MOST_RATIO { Ok(()) } else { Err("the cost of a call has a cliff".into()) }
}
