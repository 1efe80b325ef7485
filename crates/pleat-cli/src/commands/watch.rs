//! `pleat watch`.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use pleat_context::Usage;
use pleat_context::archive::{Archive, Call, Outcome};

use crate::error::{CliError, Result};
use crate::flags::{ArchiveFlags, in_working_folder};
use crate::output;

const POLL: Duration = Duration::from_millis(250);
/// How long an answer is looked for. Some calls never get one.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A conversation's id, the start of its id, a handle in it, or its client's session id [default: those of the
    /// working folder, or all if it has none]
    conversation: Option<String>,

    /// Watch every conversation, whatever the working folder
    #[arg(long, conflicts_with = "conversation")]
    all: bool,

    /// How many earlier calls to start with
    #[arg(long, value_name = "N", default_value = "10")]
    last: usize,

    /// Print JSON Lines: each call when it is sent, and again if its answer comes later
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    archive: ArchiveFlags,
}

pub(crate) fn run(args: Args) -> Result {
    let mut archive = args.open()?;
    let folder = args.folder(&archive)?;
    let mut watch = Watch { json: args.json, folder, seen: 0, unanswered: BTreeMap::new() };
    let earlier = archive.calls_after(0, args.last.max(1))?;
    output::note("watching; press Ctrl-C to stop");
    watch.seen = earlier.last().filter(|_| args.last == 0).map_or(0, |call| call.sequence);
    watch.print_news(&archive, &earlier)?;
    loop {
        thread::sleep(POLL);
        if watch.seen == 0 {
            // The store may not have existed yet.
            archive = args.open()?;
        }
        watch.print_news(&archive, &archive.calls_after(watch.settled(), usize::MAX)?)?;
    }
}

impl Args {
    /// The project to keep to. A conversation that begins there later shows too.
    fn folder(&self, archive: &Archive) -> Result<Option<String>> {
        let latest =
            (self.conversation.is_none() && !self.all).then(|| in_working_folder(archive)).transpose()?;
        let folder = latest.flatten().map(|id| archive.project_of(&id)).transpose()?.flatten();
        folder
            .iter()
            .for_each(|folder| output::note(format_args!("only {folder}; --all shows every conversation")));
        Ok(folder)
    }

    fn open(&self) -> Result<Archive> {
        let archive = self.archive.open()?;
        let Some(name) = &self.conversation else { return Ok(archive) };
        Ok(archive.within(&archive.resolve(Some(name))?))
    }
}

struct Watch {
    json: bool,
    /// The one project whose calls are printed.
    folder: Option<String>,
    /// The sequence number of the latest call that was printed.
    seen: u64,
    /// The calls that were printed without an answer, and when.
    unanswered: BTreeMap<u64, Instant>,
}

impl Watch {
    /// The sequence number up to which there is nothing more to print.
    fn settled(&self) -> u64 {
        self.unanswered.keys().next().map_or(self.seen, |first| first.saturating_sub(1))
    }

    fn print_news(&mut self, archive: &Archive, calls: &[Call]) -> Result {
        self.unanswered.retain(|_, since| since.elapsed() < PATIENCE);
        for call in calls {
            let is_pending = call.outcome == Outcome::Pending;
            if self.folder.is_some() && archive.project_of(&call.conversation).ok().flatten() != self.folder {
                self.seen = self.seen.max(call.sequence);
            } else if call.sequence > self.seen {
                self.seen = call.sequence;
                self.unanswered.extend(is_pending.then(|| (call.sequence, Instant::now())));
                self.print(call, [decision(call), request(call), answer(call)])?;
            } else if !is_pending && self.unanswered.remove(&call.sequence).is_some() {
                self.print(call, [answer(call)])?;
            }
        }
        Ok(())
    }

    fn print(&self, call: &Call, lines: impl IntoIterator<Item = Option<String>>) -> Result {
        if self.json {
            return output::bytes((serde_json::to_string(call).map_err(CliError::failed)? + "\n").as_bytes());
        }
        let prefix = format!("{}  {}  #{}", output::utc(call.at), call.conversation, call.sequence);
        lines.into_iter().flatten().try_for_each(|line| output::line(format_args!("{prefix}  {line}")))
    }
}

fn decision(call: &Call) -> Option<String> {
    match &call.fold {
        Some(fold) => Some(format!("folded    {}", super::show::described(fold))),
        None if call.unfolded => Some("unfolded".to_owned()),
        None => call.skip.filter(|skip| !skip.is_silent()).map(|skip| format!("no fold   {skip}")),
    }
}

fn request(call: &Call) -> Option<String> {
    let Call { model, tokens, window, tokens_without_pleat: whole, .. } = call;
    let hidden = if whole > tokens { format!(" ({whole} unfolded)") } else { String::new() };
    let verb = if call.shadow { "shadowed" } else { "sent" };
    (call.outcome != Outcome::Unsent)
        .then(|| format!("{verb:8}  {model}, {tokens} of {window} tokens{hidden}"))
}

fn answer(call: &Call) -> Option<String> {
    let usage =
        |Usage { prompt, cache_read, output, .. }| format!("{prompt} in, {cache_read} cached, {output} out");
    let cost = call.cost.map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
    let causes: Vec<_> = call.cache_breaks.iter().map(|cause| cause.describe()).collect();
    let missed =
        if causes.is_empty() { String::new() } else { format!("; cache break: {}", causes.join(", ")) };
    match call.outcome {
        Outcome::Accepted => Some(format!(
            "answered  {}{cost}{missed}",
            call.usage.map_or("no usage reported".to_owned(), usage)
        )),
        Outcome::Refused => Some("refused".to_owned()),
        Outcome::Failed => {
            Some(call.error_status.map_or("failed".to_owned(), |status| format!("failed    HTTP {status}")))
        }
        _ => None,
    }
}
