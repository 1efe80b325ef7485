//! `pleat doctor`: checks what a run depends on, and says how to mend it.

mod checks;
mod finding;
mod installations;

use serde_json::json;

use self::finding::{Finding, Status};
use crate::error::{CliError, FAILED, Result};
use crate::flags::ProxyFlags;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also check every hash and reference in the store
    #[arg(long)]
    verify: bool,

    /// Call no upstream
    #[arg(long)]
    offline: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    proxy: ProxyFlags,
}

pub(crate) fn run(args: Args) -> Result {
    let findings = examine(&args);
    let is_healthy = findings.iter().all(|finding| finding.status != Status::Fault);
    if args.json {
        output::json(&json!({"ok": is_healthy, "checks": findings}))?;
    } else {
        findings.iter().try_for_each(output::line)?;
    }
    if is_healthy { Ok(()) } else { Err(CliError::silent(FAILED)) }
}

fn examine(Args { verify, offline, proxy, .. }: &Args) -> Vec<Finding> {
    let mut findings = Vec::new();
    match checks::config(proxy) {
        Ok((config, upstreams, finding)) => {
            findings.push(finding);
            findings.extend(checks::store(&proxy.engine.store, &config, *verify));
            findings.extend(checks::upstreams(&upstreams, *offline));
        }
        Err(fault) => {
            findings.push(fault);
            let unchecked =
                |subject| Finding::new(subject, Status::Skipped, "the config must be mended first");
            findings.extend(["store", "upstream"].map(unchecked));
        }
    }
    findings.extend(checks::clients(*offline));
    findings.extend(installations::all());
    findings
}
