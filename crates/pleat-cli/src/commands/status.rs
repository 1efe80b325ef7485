//! `pleat status`.

use std::env;

use pleat_context::Tokens;
use pleat_context::archive::Status;

use crate::error::{CliError, Result};
use crate::flags::ConversationFlags;
use crate::{output, pages};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON; `null` if there is no conversation
    #[arg(long)]
    json: bool,

    /// Print the address of the live page instead, while `pleat run` or a service runs
    #[arg(long, conflicts_with = "json")]
    page: bool,

    #[command(flatten)]
    conversation: ConversationFlags,
}

pub(crate) fn run(args: Args) -> Result {
    if args.page {
        let page = pages::find(&*args.conversation.archive.store()?, &env::current_dir()?)?;
        return output::line(page.ok_or_else(|| {
            CliError::failed("neither `pleat run` nor a service of `pleat install` is running")
                .help("`pleat serve` shows the page at /_pleat/")
        })?);
    }
    // A status bar asks before the first call too, and must then show no other folder's conversation, nor an error.
    let (archive, id) = args.conversation.open_if_any()?;
    let status = id.map(|id| archive.status(&id)).transpose()?;
    match (args.json, status) {
        (true, status) => output::json(&status),
        (false, Some(status)) => output::line(line(&status)),
        (false, None) => output::line("pleat: no conversation yet"),
    }
}

/// `pleat: 62k of 200k · 3 folds · cache warm 4m · saved $1.20`.
pub(super) fn line(status: &Status) -> String {
    let cache = status.cache_warm_seconds.map(|seconds| match seconds {
        0 => "cache cold".to_owned(),
        1..60 => format!("cache warm {seconds}s"),
        _ => format!("cache warm {}m", seconds / 60),
    });
    let saving = status.saving.filter(|dollars| dollars.abs() >= 0.005);
    let saving = saving
        .map(|dollars| format!("{} ${:.2}", if dollars > 0.0 { "saved" } else { "lost" }, dollars.abs()));
    let size = format!("{} of {}", short(status.tokens), short(status.window));
    let parts = [size, output::counted(status.folds, "fold")].into_iter().chain(cache).chain(saving);
    format!("pleat: {}", parts.collect::<Vec<_>>().join(" · "))
}

fn short(tokens: Tokens) -> String {
    match tokens.0 {
        0..1_000 => tokens.0.to_string(),
        1_000..999_500 => format!("{:.0}k", tokens.as_f64() / 1e3),
        _ => format!("{}M", (tokens.as_f64() / 1e5).round() / 10.0),
    }
}
